"""Finds each language's treebank in a folder of Universal Dependencies files."""

import re
from collections import defaultdict
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.languages import find_code, language_name

_FILE = re.compile(r"([a-z]{2,3})_(\w+)-ud-(train|dev|test)\.conllu", re.IGNORECASE)

Treebanks = dict[str, dict[str, Path]]


def find_treebanks(folder: Path) -> dict[str, Treebanks]:
    """Files by language, treebank and split. The file's code decides, so Old Russian is not Russian."""
    found: dict[str, Treebanks] = defaultdict(lambda: defaultdict(dict))
    for path in sorted(path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth)):
        if (match := _FILE.fullmatch(path.name)) and (language := find_code(match[1])):
            other = found[language][match[2].lower()].setdefault(match[3].lower(), path)
            if other != path:
                raise UserError(f"{path}: the same treebank is also at {other}; keep one of them")
    return found


def choose_treebank(language: str, present: Treebanks, asked: str | None, folder: Path) -> dict[str, Path]:
    if not present:
        raise UserError(
            f"{folder}: no POS data for {language} ({language_name(language)}); "
            f"add {language}_NAME-ud-test.conllu and its train file, or leave it out of `languages`"
        )
    name = asked.lower() if asked else next(iter(present)) if len(present) == 1 else None
    if name not in present:
        raise UserError(
            f"{folder}: {language} has the treebanks {', '.join(present)}; "
            f"name one of them under data.treebanks.{language}"
        )
    return present[name]
