"""The tasks. A task is data: its labels and its languages."""

from dataclasses import dataclass

XTREME = (
    *("af", "ar", "bg", "bn", "de", "el", "en", "es", "et", "eu", "fa", "fi", "fr", "he"),
    *("hi", "hu", "id", "it", "ja", "jv", "ka", "kk", "ko", "ml", "mr", "ms", "my", "nl"),
    *("pt", "ru", "sw", "ta", "te", "th", "tl", "tr", "ur", "vi", "yo", "zh"),
)
UPOS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)


@dataclass(frozen=True)
class Task:
    name: str
    labels: tuple[str, ...]
    languages: tuple[str, ...]


TASKS = {
    "pos": Task("pos", UPOS, tuple(c for c in XTREME if c not in {"bn", "jv", "ka", "ml", "ms", "my", "sw"})),
}
