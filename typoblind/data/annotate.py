"""Puts labels into a user's file, a line at a time. All else in the file stays as it is, to the byte."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from typoblind.config.errors import UserError
from typoblind.config.reading import SEPARATORS, Start, check_width, find_start, read_lines, read_rows
from typoblind.config.tasks import Task
from typoblind.data.columns import find_text_columns, names_texts, sentence_column
from typoblind.data.conllu import conllu_sentences
from typoblind.data.delimited import COMMENT, word_rows
from typoblind.data.records import json_records
from typoblind.data.text import MAX_SENTENCE_WORDS, too_long

NAME = "predicted"


class _Item(NamedTuple):
    lines: list[int]
    """One for each word, or one for the whole."""
    texts: list[str]


class _Layout(NamedTuple):
    items: Iterator[_Item]
    edit: Callable[[str, list[str]], str]
    """Gives a line its labels."""
    header: int | None = None


def annotate(path: Path, task: Task, label: Callable[[Iterable[list[str]]], Iterator[list[str]]]) -> Iterator[str]:
    """The file's lines with their ends. It is read through first, so that a mistake costs no labelling."""
    item = None
    for item in _layout(path, task).items:
        if len(item.texts) > MAX_SENTENCE_WORDS:
            raise too_long(f"{path}:{item.lines[0]}")
    if item is None:
        raise UserError(f"{path}:1: no {'pairs of texts' if task.pairs else 'words'}; fill the file")
    layout = _layout(path, task)
    items, ahead = itertools.tee(layout.items)

    def edits() -> Iterator[tuple[int, list[str]]]:
        if layout.header:
            yield layout.header, [NAME]
        for item, labels in zip(items, label(item.texts for item in ahead), strict=True):
            whole = len(item.lines) == 1
            yield from [(item.lines[0], labels)] if whole else zip(item.lines, ([one] for one in labels), strict=True)

    with path.open(encoding="utf-8", newline="") as file:
        done = 0
        for number, labels in edits():
            yield from itertools.islice(file, number - done - 1)
            line, done = next(file), number
            text = line.rstrip("\r\n")
            yield layout.edit(text, labels) + line[len(text) :]
        yield from file


def _layout(path: Path, task: Task) -> _Layout:
    suffix = path.suffix.lower()
    if suffix == ".conllu" and not task.pairs:
        items = (_Item(lines, [word[1] for word in words]) for lines, words in conllu_sentences(path))
        return _Layout(items, _in_misc if task.metric == "span_f1" else _in_upos)
    if suffix in {".jsonl", ".json", ".ndjson"}:
        return _Layout(_records(path, task), lambda line, labels: _in_record(line, labels[0] if task.pairs else labels))
    tabbed = suffix != ".csv" and find_start(path, lambda cells: len(cells) > 1, "\t")
    separators = SEPARATORS if suffix == ".csv" or (task.pairs and not tabbed) else "\t"
    start = find_start(path, lambda cells: names_texts(cells, task), separators)
    # Further down, `word` or `form` is just a word, unless all above it is a title.
    if start and not _rows_above(path, start):
        columns = find_text_columns(start.cells, task, f"{path}:{start.line}")
        return _table(path, start, columns, task, header=True)
    if separators == SEPARATORS:
        raise UserError(
            f"{path}:1: no header names the {'two texts' if task.pairs else 'words'}; "
            f"add one with {'sentence1 and sentence2' if task.pairs else 'word'}, or separate columns by tabs"
        )
    if start := tabbed or _one_word_a_line(path, task):
        first = int(start.cells[0].isdecimal() and len(start.cells) > 2)  # an id
        return _table(path, start, [first, first + 1][: 1 + task.pairs], task, header=False)
    items = (_Item([n], words) for n, line in enumerate(read_lines(path), 1) if (words := line.split()))
    return _Layout(items, lambda line, labels: f"{line}\t{' '.join(labels)}")


def _rows_above(path: Path, start: Start) -> bool:
    above = find_start(path, lambda cells: len(cells) >= len(start.cells), start.separator)
    return above is not None and above.line < start.line


def _one_word_a_line(path: Path, task: Task) -> Start | None:
    """Alone, or with spaces before other columns that end in a label. Otherwise a line is a sentence."""
    top = [
        words for line in itertools.islice(read_lines(path), 50) if not COMMENT.match(line) and (words := line.split())
    ]
    if top and all(
        len(words) == len(top[0]) and (len(words) == 1 or words[-1] in (task.labels or ())) for words in top
    ):
        return find_start(
            path, lambda cells: bool(cells) and not COMMENT.match(" ".join(cells)), " " if top[0][1:] else "\t"
        )
    return None


def _table(path: Path, start: Start, columns: list[int], task: Task, *, header: bool) -> _Layout:
    def rows() -> Iterator[tuple[int, list[str]]]:
        """Each under its last line, since a quoted cell may hold several."""
        end = (sum(1 for _ in read_lines(path)) + 1, [""])
        for (line, cells), (following, _) in itertools.pairwise(itertools.chain(read_rows(path, start), [end])):
            if cells and ((header and line == start.line) or (not task.pairs and COMMENT.match(" ".join(cells)))):
                continue
            if cells:
                check_width(path, line, cells, start)
            yield following - 1, cells

    def append(line: str, labels: list[str]) -> str:
        (label,) = labels
        if start.separator not in "\t ":
            label = re.sub(r"^(?=[=+@].)", "'", label)  # a spreadsheet would take it for a formula
        quoted = start.separator in label or '"' in label
        return line + start.separator + ('"' + label.replace('"', '""') + '"' if quoted else label)

    if task.pairs:
        items = (_Item([line], [cells[column] for column in columns]) for line, cells in rows() if cells)
    else:
        sentences = word_rows(rows(), sentence_column(start.cells) if header else None)
        items = (_Item(lines, [cells[columns[0]] for cells in words]) for lines, words in sentences)
    return _Layout(items, append, start.line if header else None)


def _records(path: Path, task: Task) -> Iterator[_Item]:
    for line, record in json_records(path):
        values = [list(record.values())[column] for column in find_text_columns(list(record), task, f"{path}:{line}")]
        texts = values if task.pairs else values[0]
        if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
            raise UserError(f"{path}:{line}: should hold {'two texts' if task.pairs else 'a list of words'}")
        yield _Item([line], texts)


def _in_record(line: str, labels: object) -> str:
    return f'{line.rstrip()[:-1]}, "{NAME}": {json.dumps(labels, ensure_ascii=False)}}}'


def _in_upos(line: str, labels: list[str]) -> str:
    columns = line.split("\t")
    return "\t".join([*columns[:3], *labels, *columns[4:]])


def _in_misc(line: str, labels: list[str]) -> str:
    """Entities are no parts of speech, so they go where CoNLL-U keeps other annotation."""
    rest, _, misc = line.rstrip().rpartition("\t")
    kept = (note for note in misc.split("|") if note != "_" and not note.startswith("NER="))
    return f"{rest}\t{'|'.join([*kept, f'NER={labels[0]}'])}"
