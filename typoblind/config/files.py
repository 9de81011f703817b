"""Users' text files and tables, read so that every error can name a file and a line."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from typoblind.config.errors import UserError

MAX_FILE_BYTES = 2**31


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path}: larger than the limit of 2 GiB a file; use a part of it")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; check the path") from None


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[tuple[int, list[str]]]
    """Each row with its line number; as long as the header."""


def read_table(path: Path, key: str) -> Table:
    """A table whose header is the first row with a cell `key`, in any case.

    That row settles the separator, and whatever stands above it is a title.
    """
    text = read_text(path)
    top = text.split("\n", 50)[:50]
    for skipped, line in enumerate(top):
        for separator in ",\t;|":
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
            if key.lower() in map(str.lower, cells) and sum(map(bool, cells)) > 1:
                return _table(path, text.split("\n", skipped)[-1], separator, skipped)
    raise UserError(f"{path}:1: no header with a column {key!r} beside others; add a header row")


def _table(path: Path, text: str, separator: str, skipped: int) -> Table:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    start = skipped + 1
    try:
        for row in reader:
            rows.append((start, [cell.strip() for cell in row]))
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}:{start}: {error}; check the quotes in this row") from None
    (_, header), *body = (row for row in rows if any(row[1]))
    named = [column for column, name in enumerate(header) if name]
    for line, cells in body:
        if len(cells) <= named[-1] or any(cells[len(header) :]):
            raise UserError(
                f"{path}:{line}: {len(cells)} cells under a header of {len(header)}; give each row one cell a column"
            )
    return Table([header[c] for c in named], [(line, [cells[c] for c in named]) for line, cells in body])
