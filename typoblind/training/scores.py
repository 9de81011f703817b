"""Accuracy and span F1, as percentages."""

from collections.abc import Sequence

import numpy as np

from typoblind.config.tasks import Metric
from typoblind.data.examples import Ints, starts_of


def spans(tags: Ints, lengths: Ints, labels: Sequence[str]) -> set[tuple[int, int, int]]:
    """First word, last word and type of each span, in sentences of `lengths` words.

    As in conlleval and seqeval, an I- that continues nothing opens a span. BILOU's L and U are IOBES's E and S.
    """
    marks = np.array([label[0].upper() for label in labels])[tags]
    types = np.unique([label[2:] for label in labels], return_inverse=True)[1][tags]
    inside = marks != "O"
    opens = np.isin(marks, [*"BSU"])
    opens[1:] |= np.isin(marks[:-1], [*"OESLU"]) | (types[1:] != types[:-1])
    opens[starts_of(lengths)] = True
    firsts = np.flatnonzero(opens & inside)
    lasts = np.flatnonzero(inside & np.append((opens | ~inside)[1:], True))
    return set(zip(firsts.tolist(), lasts.tolist(), types[firsts].tolist(), strict=True))


def score(metric: Metric, predicted: Ints, gold: Ints, lengths: Ints, labels: Sequence[str]) -> tuple[float, int]:
    """The score, and the number of gold words, pairs or spans that it is over."""
    if metric == "accuracy":
        return 100 * float(np.mean(predicted == gold)), len(gold)
    ours, theirs = spans(predicted, lengths, labels), spans(gold, lengths, labels)
    return 200 * len(ours & theirs) / max(len(ours) + len(theirs), 1), len(theirs)
