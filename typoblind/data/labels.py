"""Settles a task's labels and score, and numbers each file's labels by them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from typoblind.config.errors import UserError, suggest
from typoblind.config.tasks import TASKS, Metric, Task
from typoblind.data.encoded import Facts
from typoblind.data.examples import Ints

_SPAN = re.compile("O|[BIESLU](-.+)?", re.IGNORECASE)
_ALIASES = {"contradictory": "contradiction"}  # in XNLI's copy of MultiNLI


def _plain(label: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", label).casefold()


def settle_labels(task: Task, training: Iterable[Facts]) -> tuple[tuple[str, ...], Metric]:
    labels = task.labels
    if labels is None:
        seen = sorted({label for facts in training for label in facts.labels}, reverse=True)
        labels = tuple(sorted({_plain(label): label for label in seen}.values()))
        if not (task.pairs or task.metric) and all(_plain(label).isdecimal() for label in labels):
            raise UserError(
                f"corpora.{task.name}: the labels are numbers, which do not tell whether they mark spans; "
                "list their names in order under `labels`"
            )
    odd = [label for label in labels if not _SPAN.fullmatch(label)]
    marked = sum(label[:2].upper() in {"B-", "I-", "B_", "I_"} for label in labels)
    if odd and (task.metric == "span_f1" or (task.metric is None and marked)):
        raise UserError(
            f"corpora.{task.name}: the label {odd[0]!r} marks no span, as O, B-TYPE and I-TYPE do; "
            "mend it, or set `score: accuracy`"
        )
    metric = task.metric or ("span_f1" if marked else "accuracy")
    if metric == "span_f1" and task.labels is None:  # a small corpus may hold a type only as one word
        begun = [f"I{label[1:]}" for label in labels if label[0] == "B"]
        labels = tuple(sorted({_plain(label): label for label in (*begun, *labels)}.values()))
    return labels, metric


def label_numbers(facts: Facts, labels: Sequence[str], task: Task) -> Ints:
    """The task's number for each of a file's labels. Letter case does not matter."""
    known = {_plain(label): number for number, label in enumerate(labels)}
    known |= {label: number for number, label in enumerate(labels)}
    known = {alias: known[name] for alias, name in _ALIASES.items() if name in known} | known
    # Numbers stand for names only in an order that the user gave: copies of XNLI differ in theirs.
    if task.labels and task.name not in TASKS and not any(map(str.isdecimal, labels)):
        known |= {str(number): number for number in range(len(labels))}
    numbers = []
    for label, line in facts.labels.items():
        number = known.get(label, known.get(_plain(label)))
        if number is None:
            fix = suggest(label, labels) if task.labels else "mend it, or list the corpus's `labels`"
            cause = "of this task" if task.labels else "in the training data"
            raise UserError(f"{facts.origin}:{line}: {label[:50]!r} is not a label {cause}; {fix}")
        numbers.append(number)
    return np.array(numbers)
