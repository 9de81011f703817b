"""A corpus as text, before it is tokenised."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

SPLITS = ("train", "dev", "test")
MAX_SENTENCE_WORDS = 10_000


class Row(NamedTuple):
    """A sentence with a label for each word."""

    texts: list[str]
    labels: list[str]


@dataclass
class Split:
    origin: str
    rows: list[Row] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
