"""Reads corpora whose rows are records: JSON Lines, Parquet and `datasets`."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from typoblind.config.errors import UserError
from typoblind.config.languages import find_code
from typoblind.config.reading import check_file, read_lines
from typoblind.config.tasks import Task
from typoblind.data.columns import find_columns
from typoblind.data.text import Split

Records = Iterable[tuple[int, dict[str, Any]]]
_LINKS = ("head", "deprel")


def json_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f"{path}:{number}: not a JSON object; write one whole object on each line")
        yield number, record


def read_json_lines(path: Path, task: Task, language: str | None) -> Split:
    records = (r for r in json_records(path) if language is None or find_code(str(r[1].get("language"))) == language)
    return _read(str(path), records, task, None)


def read_parquet(path: Path, task: Task) -> Split:
    from datasets import Dataset
    from pyarrow import ArrowException, parquet

    try:
        table = parquet.read_table(check_file(path))
    except (ArrowException, OSError):
        raise UserError(f"{path}: not a whole Parquet file; save or download it again") from None
    return read_dataset(str(path), Dataset(table, fingerprint="unused"), task)


def read_dataset(origin: str, dataset: Any, task: Task) -> Split:
    """Label numbers get their names from the data set's own features. Rows count from 1, in place of lines."""
    header = dataset.column_names
    columns = [header[column] for column in find_columns(header, task, origin)]
    feature = dataset.features[columns[-1]]
    names = getattr(getattr(feature, "feature", feature), "names", None)
    kept = dataset.select_columns([*columns, *(name for name in _LINKS if name in header and name not in columns)])
    rows = (row for batch in kept.with_format("arrow").iter(10_000) for row in batch.to_pylist())
    return _read(origin, enumerate(rows, 1), task, names)


def _read(origin: str, records: Records, task: Task, names: list[str] | None) -> Split:
    def label(value: object) -> str:
        if names and isinstance(value, int):
            return names[value] if 0 <= value < len(names) else "-"  # the Hub writes -1 for a hidden label
        return "" if value is None else str(value).strip()

    split = Split(origin)
    keys: list[str] = []
    for line, record in records:
        if not keys or not record.keys() >= set(keys):
            header = list(record)
            keys = [header[column] for column in find_columns(header, task, f"{origin}:{line}")]
        *texts, labels = (record[key] for key in keys)
        if any(isinstance(value, dict) or isinstance(value, list) == task.pairs for value in (*texts, labels)):
            wanted = "two texts and a label" if task.pairs else "lists of words and of labels"
            raise UserError(f"{origin}:{line}: {', '.join(keys)} should be {wanted}; check the corpus's `kind`")
        if task.pairs:
            first, second = ("" if text is None else str(text).strip() for text in texts)
            split.add_pair(line, first, second, label(labels))
            continue
        tags = [*map(label, labels)]
        split.add_sentence(itertools.repeat(line), ["" if word is None else str(word) for word in texts[0]], tags)
        heads, relations = (record.get(name) for name in _LINKS)
        if isinstance(heads, list) and isinstance(relations, list) and len(heads) == len(relations) == len(tags):
            split.add_links(tags, [int(h) if str(h).isdecimal() else 0 for h in heads], [*map(str, relations)])
    return split
