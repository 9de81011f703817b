"""Reads a user's tables: of features, with a row a language, and of groups."""

import unicodedata
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.languages import language_code
from typoblind.config.reading import read_table
from typoblind.typology.features import FAMILY, GENUS, UNKNOWN, Features

# `none` is a real value of many features, so it is not among these.
_MISSING = UNKNOWN | {".", "n/a", "#n/a", "nan"}
# Missing to R or a database, but to a typologist noun-adjective order, zero marking or "does not apply".
_AMBIGUOUS = {"na", "null"}


def read_features(path: Path) -> Features:
    table = read_table(path, "language")
    header = [name.lower() if name.lower() in {"language", FAMILY, GENUS} else name for name in table.header]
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


def read_groups(path: Path) -> dict[str, list[str]]:
    """A table with a row for each feature of each group."""
    table = read_table(path, "group")
    header = [name.lower() for name in table.header]
    if "feature" not in header:
        raise UserError(f"{path}:1: no column 'feature' beside 'group'; add one")
    groups: dict[str, list[str]] = {}
    for line, cells in table.rows:
        group, feature = cells[header.index("group")], cells[header.index("feature")]
        if not (group and feature):
            raise UserError(f"{path}:{line}: an empty cell; give each row a group and a feature")
        groups.setdefault(group.lower(), []).append(feature)
    return groups


def _plain(cell: str) -> str:
    """`SVO`, `svo` and `SVO.` are one value, and so are `1` and `1.0`."""
    words = unicodedata.normalize("NFKC", cell).casefold().split()
    text = "".join(filter(str.isprintable, " ".join(words))).rstrip(".") or cell
    return text.removesuffix(".0") if text.removesuffix(".0").isdecimal() else text
