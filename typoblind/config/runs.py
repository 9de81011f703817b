"""What decides a run's result, and the id and random streams that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from typoblind.config.conditions import Condition
from typoblind.config.files import fingerprint
from typoblind.config.groups import Group
from typoblind.config.section import MAX_SEED
from typoblind.config.settings import Adversary, Model, Training

METHOD = 1
"""Goes up whenever the seeded reference losses or a default change, so old runs are not reused."""
OWN_SHARE = 0.9
"""α's diagonal before training."""


def stream(seed: int, *purpose: object) -> int:
    """The seed of one random stream. Drawing more from one stream leaves all others as they were."""
    return int(fingerprint([seed, *purpose]), 16) >> 1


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
    adversary: Adversary = field(default_factory=Adversary)
    is_stage: bool = False
    """An English stage: it has no α, and its weights are kept."""
    start: "Run | None" = None
    """The English stage that it goes on from."""
    lenders: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """For a zero-shot language, the weights of the trained rows in its row of α, where they are not equal."""
    keep: bool = False
    """Its weights are stored."""

    @property
    def sees_test(self) -> bool:
        return self.seed <= MAX_SEED and not self.is_stage

    @cached_property
    def id(self) -> str:
        unused = set() if self.condition.has_heads else {"typology_lr"}
        adversary = self.adversary.model_dump(
            exclude_defaults=True, exclude=set() if self.condition.reverses else {"schedule"}
        )
        where_set = {
            "adversary": self.condition.has_heads and adversary,
            "stage": self.is_stage,
            "start": self.start and self.start.id,
            "lenders": dict(self.lenders),
        }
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
                **{key: value for key, value in where_set.items() if value},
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
            **{f"adversary.{key}": value for key, value in self.adversary},
            "english_stage": self.start and self.start.id,
            "fingerprint.corpus": self.corpus,
            "fingerprint.encoder": self.encoder.fingerprint,
            "method": METHOD,
        }
