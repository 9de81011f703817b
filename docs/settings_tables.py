"""Rewrites the tables of docs/sweep-file.md from the settings: python docs/settings_tables.py"""

import json
from pathlib import Path

from pydantic_core import to_jsonable_python

from typoblind.config.corpora import OwnCorpus
from typoblind.config.searches import StrengthSearch
from typoblind.config.section import Section
from typoblind.config.settings import Sweep

PAGE = Path(__file__).with_name("sweep-file.md")
MARK = "<!-- The rest is written by settings_tables.py. -->\n"
_SHOWN = {"name": "", "search": "", "tasks": "", "conditions": "`paper`", "lambda": "`1.0`", "seeds": "`5`"}
_SECTIONS = {"Top level": Sweep, "A search": StrengthSearch, "A corpus": OwnCorpus}


def _table(title: str, section: type[Section]) -> str:
    lines, inner = [f"\n## {title}\n", "| Key | Default | Meaning |", "|---|---|---|"], ""
    for name, field in section.model_fields.items():
        key = field.alias or name
        if isinstance(field.default, Section) and not field.description:
            inner += _table(key, type(field.default))
        elif field.description:
            default = _SHOWN[key] if key in _SHOWN else f"`{json.dumps(to_jsonable_python(field.default))}`"
            lines.append(f"| `{key}` | {default} | {' '.join(field.description.split())} |")
    return "\n".join(lines) + "\n" + inner


def page() -> str:
    return (
        PAGE.read_text(encoding="utf-8").split(MARK)[0]
        + MARK
        + "".join(_table(*section) for section in _SECTIONS.items())
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
