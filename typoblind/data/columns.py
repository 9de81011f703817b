"""Finds the columns that hold a task's texts and label."""

import re
from collections.abc import Sequence

from typoblind.config.errors import UserError
from typoblind.config.tasks import Task

_WORDS = ("tokens", "words", "token", "word", "form")
_TAGS = ("tags", "tag", "labels", "label", "ner_tags", "ner_tag", "ner", "upos", "pos", "pos_tags", "pos_tag")
_FIRST = ("sentence1", "premise", "text1", "text_a")
_SECOND = ("sentence2", "hypothesis", "hypo", "text2", "text_b")
_LABEL = ("label", "gold_label")
_SENTENCE = ("sentence_id", "sent_id", "sentence")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _matches(header: Sequence[str], names: Sequence[str]) -> list[int]:
    wanted = {*map(_plain, names)}
    return [column for column, name in enumerate(header) if _plain(name) in wanted]


def _roles(task: Task) -> list[tuple[str, ...]]:
    if task.columns:
        return [(name,) for name in task.columns]
    return [_FIRST, _SECOND, _LABEL] if task.pairs else [_WORDS, _TAGS]


def numbered(task: Task) -> list[int] | None:
    """The columns, if the user gave them by number."""
    if task.columns and all(name.isdecimal() and int(name) for name in task.columns):
        return [int(name) - 1 for name in task.columns]
    return None


def is_header(cells: Sequence[str], task: Task) -> bool:
    """It need not name the label, so that a file without labels is told so."""
    roles = _roles(task)
    return not numbered(task) and all(_matches(cells, names) for names in (roles[:-1] if task.pairs else roles))


def _text_roles(task: Task) -> list[tuple[str, ...]]:
    """A file to be labelled may have the names of the model's corpus, or the usual ones."""
    usual: list[tuple[str, ...]] = [_FIRST, _SECOND] if task.pairs else [_WORDS]
    return usual if numbered(task) else [(*own, *names) for own, names in zip(_roles(task), usual, strict=False)]


def names_texts(cells: Sequence[str], task: Task) -> bool:
    return all(_matches(cells, names) for names in _text_roles(task))


def find_text_columns(header: Sequence[str], task: Task, place: str) -> list[int]:
    return _find(header, _text_roles(task), place, "rename the columns")


def find_columns(header: Sequence[str], task: Task, place: str) -> list[int]:
    fix = "use a copy that has texts and labels, or name the columns under the corpus's `columns`"
    return _find(header, _roles(task), place, fix)


def _find(header: Sequence[str], roles: Sequence[Sequence[str]], place: str, fix: str) -> list[int]:
    columns = []
    for names in roles:
        found = _matches(header, names)
        if len(found) != 1:
            problem = f"no column {names[0]!r}" if not found else f"several columns could be {names[0]!r}"
            raise UserError(f"{place}: {problem} among {', '.join(header)}; {fix}")
        columns += found
    return columns


def sentence_column(header: Sequence[str]) -> int | None:
    return next(iter(_matches(header, _SENTENCE)), None)


def language_column(header: Sequence[str]) -> int | None:
    return next(iter(_matches(header, ["language"])), None)
