"""Finds each language's treebank in a folder of Universal Dependencies files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.languages import find_code
from typoblind.data.files import Files, walk

_FILE = re.compile(r"([a-z]{2,3})_(\w+)-ud-(train|dev|test)(-\w)?\.conllu", re.IGNORECASE)

DEFAULT_TREEBANKS = {
    "af": "afribooms", "ar": "padt", "bg": "btb", "bn": "bru", "de": "gsd", "el": "gdt", "en": "ewt", "es": "gsd",
    "et": "edt", "eu": "bdt", "fa": "seraji", "fi": "tdt", "fr": "gsd", "he": "htb", "hi": "hdtb", "hu": "szeged",
    "id": "gsd", "it": "isdt", "ja": "gsd", "jv": "csui", "ka": "glc", "kk": "ktb", "ko": "gsd", "ml": "ufal",
    "mr": "ufal", "nl": "alpino", "pt": "bosque", "ru": "gsd", "ta": "ttb", "te": "mtg", "th": "tud", "tl": "trg",
    "tr": "imst", "ur": "udtb", "vi": "vtb", "yo": "ytb", "zh": "gsd",
}  # fmt: skip


def find_treebanks(folder: Path, languages: Iterable[str], asked: Mapping[str, str]) -> dict[str, Files]:
    """The file's code decides its language, so Old Russian is not Russian."""
    found: dict[str, dict[str, list[tuple[re.Match[str], Path]]]] = defaultdict(lambda: defaultdict(list))
    for path in walk(folder):
        if (match := _FILE.fullmatch(path.name)) and (language := find_code(match[1])):
            found[language][match[2].lower()].append((match, path))
    chosen = {}
    for language in filter(found.__contains__, languages):
        present = found[language]
        default = next(iter(present)) if len(present) == 1 else DEFAULT_TREEBANKS.get(language, "")
        name = asked.get(language, default).lower()
        if name not in present:
            raise UserError(
                f"{folder}: {language} has the treebanks {', '.join(present)}; "
                f"name one of them under data.treebanks.{language}"
            )
        paths: dict[str, Path] = {}
        for match, path in present[name]:
            if match[4]:
                raise UserError(f"{path}: a part of a split; join the parts, as UD's release does")
            if (other := paths.setdefault(match[3].lower(), path)) != path:
                raise UserError(f"{path}: the same treebank is also at {other}; keep one of them")
        chosen[language] = Files(f"{language}_{name}", paths)
    return chosen
