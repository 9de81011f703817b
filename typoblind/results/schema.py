"""The record's files. Whatever was stored must open in later releases: add fields only with defaults."""

import math
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from typoblind.config.groups import Group

FORMAT = 1
STAGE = "English stage"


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
    searched: bool = False
    """A search chose its λ."""
    role: str = ""
    """For a run that is not reported, what it is for: `STAGE`, or its trial in a search."""

    @property
    def label(self) -> str:
        return condition_label(self.condition, self.strength)

    @property
    def name(self) -> str:
        return f"{part_label(self.task, self.variant)} {self.role or self.label} seed {self.seed}"


class Features(Stored):
    names: list[str]
    values: list[list[int]]

    @property
    def group(self) -> "Group":
        from typoblind.config.groups import Group  # numpy is slow to import, and `status` does without

        return Group(tuple(self.names), tuple(map(tuple, self.values)))


class Similarity(Stored):
    languages: list[str] = []
    matrix: list[list[float]] = []
    note: str = ""
    """Why it covers no languages."""


class Part(Stored):
    """One task in one variant: the runs that are compared with one another, and what analysis needs of their data."""

    task: str
    variant: str
    setup: str
    """A hash of all that its runs have in common: everything but condition, λ and seed."""
    metric: str = "accuracy"
    languages: list[str] = []
    """The trained ones."""
    families: dict[str, str] = {}
    genera: dict[str, str] = {}
    groups: dict[str, Features] = {}
    each: dict[str, dict[str, list[str]]] = {}
    """For each group that `each` took apart, the features that one stands for."""
    similarities: dict[str, Similarity] = {}
    sources: dict[str, str] = {}
    site: str = "cls"
    """What the typology heads read."""
    margin: float = 0.5
    like_paper: bool = False

    @property
    def label(self) -> str:
        return part_label(self.task, self.variant)


class Contest(Stored):
    """The typology heads over the last third of training, beside what the labels' prior alone would give."""

    loss: float
    accuracy: float
    entropy: float
    majority: float
    chance: float
    """The accuracy of guessing by the prior."""

    @property
    def fooled(self) -> bool:
        return self.loss >= self.entropy

    @property
    def misled(self) -> bool:
        return self.accuracy < 0.75 * self.chance

    @staticmethod
    def mean(contests: "list[Contest]") -> "Contest":
        sums = {name: math.fsum(getattr(contest, name) for contest in contests) for name in Contest.model_fields}
        return Contest(**{name: total / len(contests) for name, total in sums.items()})


class Trial(Stored):
    """One point of a search. The check at λ = 0 has the number 0."""

    number: int
    point: dict[str, float]
    runs: list[str]
    status: Literal["waiting", "finished", "diverged"]
    dev: float | None = None
    contest: Contest | None = None


class Search(Stored):
    id: str
    task: str
    variant: str
    condition: str
    rule: str
    space: dict[str, tuple[float, float]]
    planned: int
    trials: list[Trial]
    status: Literal["open", "chosen", "unmet"]
    choice: dict[str, float] = {}
    reason: str = ""
    at_edge: bool = False

    @property
    def name(self) -> str:
        searched = ", ".join(self.space).replace("lambda", "λ")
        return f"{part_label(self.task, self.variant)} {self.condition} search for {searched}"


class Points(Versioned):
    """The points that a search has been given, in order."""

    points: list[dict[str, float]]


class Later(Stored):
    """Runs that an open search has yet to define."""

    runs: int = 0
    work: float = 0.0

    def plus(self, runs: int, work: float) -> "Later":
        return Later(runs=self.runs + runs, work=self.work + work)


class Manifest(Versioned):
    """The sweep as it was last run."""

    name: str
    token: str
    """Tells this record from others of the same name, wherever it is moved."""
    settings: dict[str, Any]
    """By variant."""
    entries: list[Entry]
    """The runs that are reported."""
    helpers: list[Entry] = []
    """English stages and the runs of searches."""
    parts: list[Part] = []
    searches: list[Search] = []
    later_entries: Later = Later()
    later_helpers: Later = Later()
    notes: list[str] = []

    @property
    def later_runs(self) -> int:
        return self.later_entries.runs + self.later_helpers.runs

    @property
    def everything(self) -> list[Entry]:
        return [*self.helpers, *self.entries]


class Probe(Stored):
    """A fresh classifier's accuracy on a group's features."""

    site: Literal["cls", "mean"]
    probe: Literal["linear", "mlp"]
    held_out: Literal["sentences", "languages"]
    accuracy: float
    majority: float
    shuffled: float | None = None
    p: float | None = None
    """The share of shuffles that do at least as well, the true assignment among them."""


class Probes(Versioned):
    groups: dict[str, list[Probe]]
    """By a hash of the group's values and the probes' version."""


class Score(Stored):
    language: str
    split: str
    score: float
    n: int
    zero_shot: bool


class Environment(Stored):
    device: str
    precision: str
    workers: int
    threads: int
    accumulate: int = 1
    gpu: bool = False
    versions: dict[str, str]


class Result(Versioned):
    id: str
    status: Literal["finished", "diverged"]
    settings: dict[str, str | int | float | None]
    labels: list[str]
    languages: list[str]
    """The trained languages: α's rows and columns, and the rows of `features`."""
    features: Features | None
    metric: str = "accuracy"
    scores: list[Score]
    contest: Contest | None = None
    alpha: list[list[float]]
    """The mean over the sluice's layers; empty without any."""
    alphas: list[list[list[float]]] = []
    """Each layer's, where there are several."""
    environment: Environment
    started: float
    training_seconds: float
    """Since the run last started or went on from a checkpoint."""
    evaluation_seconds: float
    training_pieces: int

    def mean(self, split: str, zero_shot: bool | None = None) -> float:
        """The unweighted mean over all languages, or the zero-shot or trained ones; NaN over none."""
        scores = [s.score for s in self.scores if s.split == split and zero_shot in (None, s.zero_shot)]
        return math.fsum(scores) / len(scores) if scores else math.nan


class Exported(Versioned):
    """An exported model: all that is not weights."""

    result: Result
    pairs: bool
    metric: Literal["accuracy", "span_f1"]
    columns: tuple[str, ...] | None
    max_length: int
    model: dict[str, Any]
    erases: bool
    lenders: dict[str, tuple[float, ...]]
    sources: dict[str, str]
    note: str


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


class Attempts(Versioned):
    """A run's starts since it last got as far as a checkpoint."""

    starts: int = 0
    error: str = ""
    """The last one that it raised."""


class Spent(Versioned):
    """By one start of a trial."""

    hours: float
    ended: bool
