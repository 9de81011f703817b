"""What decides a run's result, and the id and random streams that follow from it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from typoblind.config.conditions import Condition
from typoblind.config.settings import Model, Training

METHOD = 1
"""Goes up whenever the seeded reference losses or a default change, so old runs are not reused."""


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def stream(seed: int, *purpose: object) -> int:
    """The seed of one random stream. Drawing more from one stream leaves all others as they were."""
    return int(fingerprint([seed, *purpose]), 16) >> 1


@dataclass(frozen=True)
class Group:
    """The features of a group over a task's training languages."""

    features: tuple[str, ...]
    values: tuple[tuple[int, ...], ...]
    """A row a language, a column a feature; values count from 0, and -1 is unannotated."""


@dataclass(frozen=True)
class EncoderFiles:
    name: str
    """A Hugging Face id or an absolute folder."""
    revision: str | None
    fingerprint: str


@dataclass(frozen=True, kw_only=True)
class Run:
    task: str
    condition: Condition
    strength: float | None
    seed: int
    corpus: str
    """The fingerprint of the encoded corpus."""
    train_size: int | None
    group: Group | None
    encoder: EncoderFiles
    model: Model
    training: Training

    @cached_property
    def id(self) -> str:
        unused = set() if self.group else {"typology_lr"}
        return fingerprint(
            {
                "method": METHOD,
                "task": self.task,
                "condition": str(self.condition),
                "lambda": self.strength,
                "seed": self.seed,
                "corpus": self.corpus,
                "train_size": self.train_size,
                "features": self.group and self.group.values,
                "encoder": self.encoder.fingerprint,
                "model": self.model.model_dump(exclude_defaults=True, exclude={"encoder"}),
                "training": self.training.model_dump(exclude_defaults=True, exclude=unused),
            }
        )

    def settings(self) -> dict[str, str | int | float | None]:
        """All settings under their names in the sweep file, with the fingerprints."""
        return {
            "task": self.task,
            "condition": str(self.condition),
            "mode": self.condition.mode,
            "group": self.condition.group,
            "lambda": self.strength,
            "seed": self.seed,
            "features": " ".join(self.group.features) if self.group else "",
            "data.train_size": self.train_size,
            **{f"model.{key}": value for key, value in self.model},
            **{f"training.{key}": value for key, value in self.training},
            "fingerprint.corpus": self.corpus,
            "fingerprint.encoder": self.encoder.fingerprint,
            "method": METHOD,
        }
