"""Reads a user's feature table: a row a language, a column a feature."""

import unicodedata
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.files import read_table
from typoblind.config.languages import language_code
from typoblind.typology.features import FAMILY, UNKNOWN, Features

# `none` is a real value of many features, so it is not among these.
_MISSING = UNKNOWN | {"n/a", "#n/a", "nan"}
# Missing to R or a database, but to a typologist noun-adjective order, zero marking or "does not apply".
_AMBIGUOUS = {"na", "null"}


def read_features(path: Path) -> Features:
    table = read_table(path, "language")
    header = [name.lower() if name.lower() in {"language", FAMILY} else name for name in table.header]
    if twice := [name for name in header if header.count(name) > 1]:
        raise UserError(f"{path}: two columns are called {twice[0]!r}; rename one")
    values: dict[str, dict[str, str]] = {name: {} for name in header if name != "language"}
    spellings: dict[tuple[str, str], str] = {}
    lines: dict[str, int] = {}
    for line, cells in table.rows:
        row = dict(zip(header, cells, strict=True))
        try:
            language = language_code(row.pop("language"))
        except ValueError as error:
            raise UserError(f"{path}:{line}: {error}") from None
        if lines.setdefault(language, line) != line:
            raise UserError(f"{path}:{line}: {language} is also on line {lines[language]}; keep one row")
        for feature, cell in row.items():
            value = _plain(cell)
            if value in _AMBIGUOUS:
                raise UserError(
                    f"{path}:{line}: {cell!r} under {feature} could be a value or a gap; "
                    "leave the cell empty for a gap, or spell the value out"
                )
            if value not in _MISSING:
                values[feature][language] = spellings.setdefault((feature, value), cell)
    return Features(values)


def _plain(cell: str) -> str:
    """`SVO` and `svo` are one value, and so are `1` and `1.0`."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return text.removesuffix(".0") if text.removesuffix(".0").isdecimal() else text
