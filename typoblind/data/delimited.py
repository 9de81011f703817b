"""Reads corpora in columns: CoNLL, CSV and TSV, with a header or without."""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.languages import find_code
from typoblind.config.reading import SEPARATORS, Start, check_width, find_start, read_rows
from typoblind.config.tasks import Task
from typoblind.data.columns import find_columns, is_header, language_column, numbered, sentence_column
from typoblind.data.text import UNLABELLED, Split

Rows = Iterator[tuple[int, list[str]]]
COMMENT = re.compile(r"-DOCSTART-|# *(\w+ *=|id |newdoc|newpar)")  # a bare `#` is a word


def read_delimited(path: Path, task: Task, language: str | None) -> Split:
    """With a `language`, the file holds several and only that one's rows are read."""
    tabbed = path.suffix.lower() != ".csv" and find_start(path, lambda cells: len(cells) > 1, "\t")
    separators = "\t" if tabbed else SEPARATORS if task.pairs or path.suffix.lower() == ".csv" else " ,;"
    start = find_start(path, lambda cells: is_header(cells, task), separators)
    header = start.cells if start else []
    start = start or _first_row(path, task, separators)
    columns = find_columns(header, task, f"{path}:{start.line}") if header else _by_position(path, start, task)
    rows = _rows(path, start, header, language, comments=not task.pairs)

    split = Split(str(path))
    if task.pairs:
        for line, cells in rows:
            if cells:
                split.add_pair(line, *(cells[column] for column in columns))
    else:
        _read_words(split, rows, columns, sentence_column(header))
    if not header:
        _check_title(path, start, split)
    if not header and task.labels is None and len(split.rows) > 10:
        label = split.rows[0].labels[0]
        if sum(row.labels.count(label) for row in split.rows) == 1:
            raise UserError(
                f"{path}:{start.line}: only this row has the label {label!r}, so it may be a header; "
                "name its columns under the corpus's `columns`, or list the corpus's `labels`"
            )
    return split


def _first_row(path: Path, task: Task, separators: str) -> Start:
    """The first line, unless it is a title: a single cell, or a comment."""
    least = 3 if task.pairs else 2
    if task.columns and not numbered(task):
        raise UserError(f"{path}:1: no header with {', '.join(task.columns)}; check the corpus's `columns`")

    def fits(cells: list[str]) -> bool:
        return len(cells) >= least and not COMMENT.match(" ".join(cells))

    def even_rows(start: Start) -> int:
        """Text holds commas too, but not as many in every row."""
        count = 0
        with suppress(UserError):
            for _, cells in itertools.islice(read_rows(path, start), 50):
                count += len(cells) == len(start.cells)
        return count

    starts = [start for separator in separators if (start := find_start(path, fits, separator))]
    start = max(starts, key=even_rows) if len(starts) > 1 else next(iter(starts), None)
    if start is None:
        if find_start(path, bool, separators) is None:
            raise UserError(f"{path}:1: no sentences; fill the file or remove it")
        raise UserError(f"{path}:1: no row has {least} columns, so there are no labels; {UNLABELLED}")
    return start


def _check_title(path: Path, start: Start, split: Split) -> None:
    """What stands above the first row must not be a row that has lost its label or its separators."""
    above = find_start(path, lambda cells: bool(cells) and not COMMENT.match(" ".join(cells)), start.separator)
    if above and above.line < start.line:
        words = above.cells[0].split()
        if len(above.cells) > 1 or len(words) == 1 or words[-1] in split.labels:
            raise UserError(
                f"{path}:{above.line}: {len(above.cells)} column(s) where line {start.line} has {len(start.cells)}; "
                "mend the row, or remove it if it is a title"
            )


def _by_position(path: Path, start: Start, task: Task) -> list[int]:
    width = len(start.cells)
    columns = numbered(task)
    if columns is None:
        has_id = width > 2 + task.pairs and start.cells[0].isdecimal()
        if has_id and not task.pairs:  # or the first word is a number
            top = itertools.islice(read_rows(path, start), 50)
            has_id = all(cells[0].isdecimal() for _, cells in top if len(cells) == width)
        if not task.pairs:
            return [has_id, width - 1]
        columns = [has_id, has_id + 1, has_id + 2] if width == 3 + has_id else [width]
    if max(columns) >= width:
        raise UserError(
            f"{path}:{start.line}: {width} columns and no header to tell them apart; "
            "add a header, or check the corpus's `columns`"
        )
    return columns


def _rows(path: Path, start: Start, header: list[str], language: str | None, *, comments: bool) -> Rows:
    tells = language_column(header) if language else None
    if language and tells is None:
        raise UserError(f"{path}:{start.line}: no column `language`; use the file as it was released")
    width, between = len(start.cells), True
    for line, cells in read_rows(path, start):
        if cells:
            if (header and cells[:width] == header) or (comments and between and COMMENT.match(" ".join(cells))):
                continue
            if len(cells) != width:
                check_width(path, line, cells, start)
            if tells is not None and find_code(cells[tells]) != language:
                continue
        between = not cells
        yield line, cells


def _read_words(split: Split, rows: Rows, columns: list[int], sentence: int | None) -> None:
    """A row is a word; or a sentence, if its label cell holds several labels with spaces between."""
    word, tag = columns
    top = list(itertools.islice(rows, 50))
    rows = itertools.chain(top, rows)
    if listed := next((line for line, cells in top if cells and re.fullmatch(r"\[.+\]", cells[tag])), None):
        raise UserError(f"{split.origin}:{listed}: a cell holds a printed list; save as JSON Lines or Parquet")
    if 2 * sum(" " in cells[tag] for _, cells in top if cells) > sum(bool(cells) for _, cells in top):
        for line, cells in rows:
            if cells:
                split.add_sentence(itertools.repeat(line), cells[word].split(), cells[tag].split())
        return
    for lines, words in word_rows(rows, sentence):
        split.add_sentence(lines, [cells[word] for cells in words], [cells[tag] for cells in words])


def word_rows(rows: Rows, sentence: int | None) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Each sentence's lines and rows. It ends at an empty row, or where the column `sentence` changes."""
    lines: list[int] = []
    words: list[list[str]] = []
    current = ""
    for line, cells in itertools.chain(rows, [(0, [])]):
        # Some tables give a sentence's id on its first row only.
        name = (cells[sentence] or current) if cells and sentence is not None else current
        if words and (name != current if sentence is not None and line else not cells):
            yield lines, words
            lines, words = [], []
        current = name
        if cells:
            lines.append(line)
            words.append(cells)
