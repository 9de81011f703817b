"""The tasks. A task is data: its kind, labels, languages, score and stages."""

from dataclasses import dataclass
from typing import Literal

Metric = Literal["accuracy", "span_f1"]

XTREME = (
    *("af", "ar", "bg", "bn", "de", "el", "en", "es", "et", "eu", "fa", "fi", "fr", "he"),
    *("hi", "hu", "id", "it", "ja", "jv", "ka", "kk", "ko", "ml", "mr", "ms", "my", "nl"),
    *("pt", "ru", "sw", "ta", "te", "th", "tl", "tr", "ur", "vi", "yo", "zh"),
)
UPOS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
PAPER_TRAIN_SIZE = 1000


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    pairs: bool
    """A label for each pair of texts, and not for each word."""
    labels: tuple[str, ...] | None
    """None takes those of the training data."""
    languages: tuple[str, ...] = ()
    metric: Metric | None = "accuracy"
    """None takes span F1 if the labels mark spans."""
    english_stage: bool = False
    """Trains on English first, and then on every language's dev set."""
    columns: tuple[str, ...] | None = None
    """The columns of the texts and then of the label, by name or number."""


TASKS = {
    task.name: task
    for task in (
        Task(
            name="pos",
            pairs=False,
            labels=UPOS,
            languages=tuple(code for code in XTREME if code not in {"bn", "jv", "ka", "ml", "ms", "my", "sw"}),
        ),
        Task(
            name="ner",
            pairs=False,
            labels=("O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"),
            languages=XTREME,
            metric="span_f1",
        ),
        Task(
            name="xnli",
            pairs=True,
            labels=("entailment", "neutral", "contradiction"),
            languages=("ar", "bg", "de", "el", "en", "es", "fr", "hi", "ru", "sw", "th", "tr", "ur", "vi", "zh"),
            english_stage=True,
        ),
        Task(
            name="pawsx",
            pairs=True,
            labels=("0", "1"),
            languages=("de", "en", "es", "fr", "ja", "ko", "zh"),
            english_stage=True,
        ),
    )
}
