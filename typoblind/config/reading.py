"""Users' text files and tables, read so that every error can name a file and a line."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from typoblind.config.errors import UserError

MAX_FILE_BYTES = 2**31
SEPARATORS = "\t,;|"
_TOP = 50
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def check_file(path: Path) -> Path:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path}: larger than the limit of 2 GiB a file; use a part of it")
        path.open("rb").close()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; check the path") from None
    return path


def read_lines(path: Path) -> Iterator[str]:
    try:
        with check_file(path).open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        with path.open("rb") as raw:
            line = next(n for n, text in enumerate(raw, 1) if text.decode(errors="ignore").encode() != text)
        raise UserError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def read_text(path: Path) -> str:
    return "".join(read_lines(path))


@dataclass(frozen=True)
class Start:
    """Where a table starts. Whatever stands above it is a title."""

    line: int
    separator: str
    cells: list[str]


def find_start(path: Path, fits: Callable[[list[str]], bool], separators: str = SEPARATORS) -> Start | None:
    """The first line near the top that `fits` under some separator."""
    for number, line in enumerate(itertools.islice(read_lines(path), _TOP), 1):
        for separator in separators:
            if separator in "\t ":
                cells = [_unquoted(cell) for cell in _split(line, separator)]
            else:
                cells = [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator), [])]
            if fits(cells := _trimmed(cells)):
                return Start(number, separator, cells)
    return None


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(line: str, separator: str) -> list[str]:
    cells = line.rstrip("\n").split(separator)
    return [cell.strip() for cell in cells if cell or separator != " "]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def read_rows(path: Path, start: Start) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and its cells, from `start` on. An empty row has no cells.

    Tab-separated files come with CSV's quoting and without. A quote that no CSV writer would leave shows that a
    file has none, and then a field that opens with a quote must not swallow the rows below it.
    """

    def lines() -> Iterator[str]:
        return itertools.islice(read_lines(path), start.line - 1, None)

    stray = escaped = 0
    if start.separator == "\t":
        for cells in (_trimmed(_split(line, "\t")) for line in lines() if '"' in line):
            for cell in cells if len(cells) == len(start.cells) else ():
                if not _QUOTED.fullmatch(cell):
                    stray += '"' in cell
                elif '""' in cell[1:-1]:
                    escaped += 1
    if stray or start.separator == " ":
        for number, line in enumerate(lines(), start.line):
            cells = _split(line, start.separator)
            yield number, [] if not any(cells) else [*map(_unquoted, cells)] if escaped > stray else cells
        return
    reader = csv.reader(lines(), delimiter=start.separator, skipinitialspace=True, strict=True)
    number = start.line
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            yield number, cells if any(cells) else []
            number = start.line + reader.line_num
    except csv.Error as error:
        raise UserError(f"{path}:{number}: {error}; check the quotes in this row") from None


def check_width(path: Path, line: int, cells: list[str], start: Start) -> None:
    width = len(start.cells)
    if len(cells) < width or any(cells[width:]):
        raise UserError(
            f"{path}:{line}: {len(cells)} cells where line {start.line} has {width}; give each row one cell a column"
        )


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]
    """Each row with its line number; as long as the header."""


def read_table(path: Path, key: str) -> Table:
    """A table whose header is the first row with a cell `key`, in any case."""
    start = find_start(path, lambda cells: key.lower() in map(str.lower, cells) and sum(map(bool, cells)) > 1)
    if start is None:
        raise UserError(f"{path}:1: no header with a column {key!r} beside others; add a header row")
    named = [column for column, name in enumerate(start.cells) if name]

    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, cells in read_rows(path, start):
            if cells and cells[: len(start.cells)] != start.cells:  # the header, which joined files repeat
                check_width(path, line, cells, start)
                yield line, [cells[column] for column in named]

    return Table([start.cells[column] for column in named], rows())
