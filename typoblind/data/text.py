"""A corpus as text, before it is tokenised. Every reader fills a `Split`, which checks what they all must."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from typoblind.config.errors import UserError
from typoblind.config.languages import find_code

SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {name: name for name in SPLITS} | dict.fromkeys(("validation", "valid", "val"), "dev")
MAX_SENTENCE_WORDS = 10_000
MAX_TEXT_CHARACTERS = 100_000
UNLABELLED = "use a copy that has its labels (XTREME's scripts strip them from test files)"
_MANY = 20  # so many rows are not all alike by chance


def too_long(place: str) -> UserError:
    return UserError(f"{place}: a sentence of over {MAX_SENTENCE_WORDS:,} words; put an empty line between sentences")


class Row(NamedTuple):
    """A sentence with a label for each word, or two texts with one label."""

    texts: list[str]
    labels: list[str]


@dataclass
class Split:
    origin: str
    rows: list[Row] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """Each row's number among all rows, dropped ones too: translations share it."""
    found: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
    labels: dict[str, int] = field(default_factory=dict)
    """The first line of each label."""
    links: Counter[str] = field(default_factory=Counter)
    """Dependency links by relation, the tags of head and dependent, and direction."""

    def add_sentence(self, lines: Iterable[int], words: list[str], tags: list[str]) -> None:
        """`lines` gives each word's line."""
        if len(words) > MAX_SENTENCE_WORDS:
            raise too_long(f"{self.origin}:{next(iter(lines))}")
        if len(words) != len(tags):
            raise UserError(
                f"{self.origin}:{next(iter(lines))}: {len(words)} words and {len(tags)} labels; give each word one"
            )
        if not self.labels.keys() >= set(tags):
            for line, tag in zip(lines, tags, strict=False):
                self.labels.setdefault(tag, line)
        self._add(Row(words, tags), "" if words else "empty")

    def add_pair(self, line: int, first: str, second: str, label: str) -> None:
        if max(len(first), len(second)) > MAX_TEXT_CHARACTERS:
            raise UserError(f"{self.origin}:{line}: a text of over {MAX_TEXT_CHARACTERS:,} characters; shorten it")
        # PAWS-X has `NS` for a sentence that was not translated, and MultiNLI `-` where its annotators disagreed.
        reason = "no text" if {first, second} & {"", "NS"} else "no gold label" if label == "-" else ""
        if not reason:
            self.labels.setdefault(label, line)
        self._add(Row([first, second], [label]), reason)

    def _add(self, row: Row, reason: str) -> None:
        if reason:
            self.dropped[reason] += 1
        else:
            self.rows.append(row)
            self.places.append(self.found)
        self.found += 1

    def add_links(self, tags: list[str], heads: list[int], relations: list[str]) -> None:
        self.links.update(
            f"{relation.partition(':')[0]} {tags[head - 1]} {tag} {'<' if head > word else '>'}"
            for word, (tag, head, relation) in enumerate(zip(tags, heads, relations, strict=True), 1)
            if 0 < head <= len(tags)
        )

    def checked(self, *, pairs: bool) -> "Split":
        """Refuses a file that is well-formed and yet cannot be what its user meant."""
        first = f"{self.origin}:{min(self.labels.values(), default=1)}"
        if not self.rows:
            fix = UNLABELLED if self.dropped["no gold label"] else "fill the file or remove it"
            raise UserError(f"{first}: no labelled sentences; {fix}")
        if blank := [line for label, line in self.labels.items() if label in {"", "_", "-"}]:
            raise UserError(f"{self.origin}:{blank[0]}: no label; {UNLABELLED}")
        if len(self.rows) >= _MANY and len(self.labels) == 1:
            raise UserError(f"{first}: every label is {next(iter(self.labels))!r}, a placeholder; {UNLABELLED}")
        if not pairs:
            self._check_words(first)
        return self

    def _check_words(self, first: str) -> None:
        words = sum(len(row.texts) for row in self.rows)
        if 2 * sum(row.texts.count("_") + row.texts.count("") for row in self.rows) > words:
            raise UserError(f"{first}: most words are '_' or empty, so the text is hidden; choose another treebank")
        if words == len(self.rows) >= _MANY or (len(self.rows) == 1 and words > 50 * _MANY):
            raise UserError(
                f"{first}: {words} words in {len(self.rows)} sentence(s); put empty lines between sentences only"
            )
        # WikiANN as released writes `en:Sioux`.
        prefix = re.match("([a-z]{2,3}):", self.rows[0].texts[0])
        if prefix and find_code(prefix[1]) and all(w.startswith(prefix[0]) for row in self.rows for w in row.texts):
            for row in self.rows:
                row.texts[:] = [word[prefix.end() :] for word in row.texts]
