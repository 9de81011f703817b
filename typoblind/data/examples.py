"""Encoded examples, as flat arrays that are cheap to store, hash and sample."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from typoblind.config.files import fingerprint
from typoblind.config.runs import Run, stream
from typoblind.config.settings import Training
from typoblind.config.tasks import Metric

Ints = NDArray[np.int64]


def starts_of(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), one after another."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


@dataclass(frozen=True)
class Examples:
    """Examples are made of windows, which the encoder reads apart; windows hold pieces and targets."""

    windows: Ints
    """For each example, its number of windows."""
    lengths: Ints
    """For each window, its number of word pieces, with the special ones."""
    seconds: Ints
    """For each window, how many of its last pieces are in the encoder's second segment."""
    targets: Ints
    """For each window, its number of targets."""
    languages: Ints
    """For each window, the index of its language."""
    pieces: Ints
    reads: Ints
    """For each target, the position in its window that the label is read from."""
    labels: Ints

    def __len__(self) -> int:
        return len(self.windows)

    @cached_property
    def _starts(self) -> tuple[Ints, Ints, Ints]:
        return starts_of(self.windows), starts_of(self.lengths), starts_of(self.targets)

    def take(self, indices: Ints) -> "Examples":
        first_window, first_piece, first_target = self._starts
        windows = ranges(first_window[indices], self.windows[indices])
        pieces = ranges(first_piece[windows], self.lengths[windows])
        targets = ranges(first_target[windows], self.targets[windows])
        return Examples(
            windows=self.windows[indices],
            lengths=self.lengths[windows],
            seconds=self.seconds[windows],
            targets=self.targets[windows],
            languages=self.languages[windows],
            pieces=self.pieces[pieces],
            reads=self.reads[targets],
            labels=self.labels[targets],
        )

    def total(self, per_window: Ints) -> Ints:
        """Sums a count over each example's windows."""
        return np.add.reduceat(per_window, self._starts[0])

    def arrays(self) -> dict[str, Ints]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        names = [field.name for field in fields(Examples)]
        return Examples(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


def draw(count: int, size: int | None, seed: int) -> Ints:
    """Up to `size` of `count` indices, in order. A smaller draw is part of a larger one."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:size])


@dataclass(frozen=True)
class Pieces:
    """The word pieces that a run reads in each split."""

    train: float
    dev: int
    test: int
    examples: int
    """That it trains on."""

    def epochs(self, training: Training) -> float:
        return training.steps_for(self.examples) / math.ceil(self.examples / training.batch_size)

    def passes(self, run: Run) -> tuple[float, float]:
        """The work of training and of evaluation, in forward passes of a piece. Training one costs three."""
        return 3 * self.epochs(run.training) * self.train, self.dev + self.test * run.sees_test


@dataclass(frozen=True)
class Corpus:
    """A task's encoded data.

    A window's language is an index into `trained`; one past the end means zero-shot.
    """

    labels: tuple[str, ...]
    metric: Metric
    splits: dict[str, dict[str, Examples]]
    """By split, then by language in alphabetical order."""

    @property
    def trained(self) -> tuple[str, ...]:
        return tuple(self.splits["train"])

    def pieces(self, size: int | None) -> Pieces:
        taken = [(e, min(size or len(e), len(e))) for e in self.splits["train"].values()]
        train = sum(len(e.pieces) * count / len(e) for e, count in taken)
        dev, test = (sum(len(e.pieces) for e in self.splits[split].values()) for split in ("dev", "test"))
        return Pieces(train, dev, test, sum(count for _, count in taken))

    def sample(self, size: int | None, seed: int) -> Examples:
        """A run's training examples. A language's draw does not depend on the other languages."""
        return Examples.join(
            [
                examples.take(draw(len(examples), size, stream(seed, "sample", language)))
                for language, examples in self.splits["train"].items()
            ]
        )

    def _arrays(self) -> dict[str, Ints]:
        return {
            f"{split}/{language}/{name}": array
            for split, languages in self.splits.items()
            for language, examples in languages.items()
            for name, array in examples.arrays().items()
        }

    @cached_property
    def fingerprint(self) -> str:
        digests = {name: hashlib.sha256(array.data).hexdigest() for name, array in self._arrays().items()}
        return fingerprint([self.labels, self.metric, digests])

    def to_bytes(self) -> bytes:
        splits = {split: list(languages) for split, languages in self.splits.items()}
        index = json.dumps({"labels": self.labels, "metric": self.metric, "splits": splits})
        return save({name: array.astype(np.int32) for name, array in self._arrays().items()}, {"index": index})

    @staticmethod
    def load(path: Path) -> "Corpus":
        with safe_open(path, "numpy") as file:
            index = json.loads(file.metadata()["index"])

            def examples(prefix: str) -> Examples:
                return Examples(*(file.get_tensor(f"{prefix}/{f.name}").astype(np.int64) for f in fields(Examples)))

            splits = {
                split: {language: examples(f"{split}/{language}") for language in languages}
                for split, languages in index["splits"].items()
            }
        return Corpus(tuple(index["labels"]), index["metric"], splits)
