"""The record's files. Whatever was stored must open in later releases: add fields only with defaults."""

import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT = 1


def part_label(task: str, variant: str) -> str:
    return f"{task} ({variant})" if variant else task


def condition_label(condition: str, strength: float | None) -> str:
    return condition if strength is None else f"{condition} λ={strength:.12g}"


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Versioned(Stored):
    format: int = FORMAT


class Entry(Stored):
    """A run's place in the sweep. Variants with equal settings share a run."""

    id: str
    variant: str
    task: str
    condition: str
    strength: float | None
    seed: int
    work: float
    """Estimated arithmetic, in operations."""

    @property
    def label(self) -> str:
        return condition_label(self.condition, self.strength)

    @property
    def name(self) -> str:
        return f"{part_label(self.task, self.variant)} {self.label} seed {self.seed}"


class Manifest(Versioned):
    """The sweep as it was last run."""

    name: str
    token: str
    """Tells this record from others of the same name, wherever it is moved."""
    settings: dict[str, Any]
    """By variant."""
    entries: list[Entry]
    notes: list[str] = []


class Score(Stored):
    language: str
    split: str
    score: float
    n: int
    zero_shot: bool


class Features(Stored):
    names: list[str]
    values: list[list[int]]


class Environment(Stored):
    device: str
    precision: str
    workers: int
    threads: int
    versions: dict[str, str]


class Result(Versioned):
    id: str
    status: Literal["finished", "diverged"]
    settings: dict[str, str | int | float | None]
    labels: list[str]
    languages: list[str]
    """The trained languages: α's rows and columns, and the rows of `features`."""
    features: Features | None
    scores: list[Score]
    alpha: list[list[float]]
    environment: Environment
    started: float
    training_seconds: float
    evaluation_seconds: float
    training_pieces: int

    def mean(self, split: str, zero_shot: bool | None = None) -> float:
        """The unweighted mean over all languages, or the zero-shot or trained ones; NaN over none."""
        scores = [s.score for s in self.scores if s.split == split and zero_shot in (None, s.zero_shot)]
        return math.fsum(scores) / len(scores) if scores else math.nan


class Progress(Versioned):
    """A run while it trains."""

    started: float
    done: float
    """From 0 to 1."""
    settings: dict[str, str | int | float | None]
    curves: dict[str, list[float]]


class Curves(Versioned):
    curves: dict[str, list[float]]
    """A value a step."""
