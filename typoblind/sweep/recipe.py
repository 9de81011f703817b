"""How to make any run of one task in one variant. A search needs that: its runs are not known beforehand."""

from collections.abc import Mapping
from dataclasses import dataclass

from typoblind.config.conditions import BASELINE, Condition
from typoblind.config.groups import Group
from typoblind.config.runs import EncoderFiles, Run, stream
from typoblind.config.settings import Sweep, Training
from typoblind.data.examples import Pieces
from typoblind.results.schema import STAGE, Entry, Part


@dataclass(frozen=True)
class CorpusFacts:
    fingerprint: str
    pieces: Pieces


@dataclass(frozen=True, kw_only=True)
class Recipe:
    part: Part
    sweep: Sweep
    conditions: tuple[Condition, ...]
    groups: Mapping[str, Group]
    encoder: EncoderFiles
    weights: int
    corpus: CorpusFacts
    english: CorpusFacts | None

    def training(self, tuned: Mapping[str, float]) -> Training:
        return Training.model_validate(dict(self.sweep.training) | dict(tuned))

    def run(self, condition: Condition, strength: float | None, seed: int, tuned: Mapping[str, float]) -> Run:
        """`tuned` holds the values of the searched training settings."""
        group = self.groups.get(condition.group)
        if group and condition.mode == "placebo":
            group = group.shuffled(stream(seed, "placebo"))
        return Run(
            task=self.part.task,
            condition=condition,
            strength=strength,
            seed=seed,
            corpus=self.corpus.fingerprint,
            train_size=self.sweep.data.size_for(self.sweep.task(self.part.task)),
            group=group,
            encoder=self.encoder,
            model=self.sweep.model,
            training=self.training(tuned),
            adversary=self.sweep.adversary,
            start=self.stage(seed),
        )

    def stage(self, seed: int) -> Run | None:
        """It holds nothing of the conditions, λ, the other languages or the searched settings, so all share it."""
        if self.english is None:
            return None
        english = self.sweep.english
        rate = self.sweep.training.lr if english.lr is None else english.lr
        return Run(
            task=self.part.task,
            condition=Condition(BASELINE),
            strength=None,
            seed=seed,
            corpus=self.english.fingerprint,
            train_size=english.size,
            group=None,
            encoder=self.encoder,
            model=self.sweep.model,
            training=self.training({"epochs": english.epochs, "lr": rate, "alpha_lr": Training().alpha_lr}),
            is_stage=True,
        )

    def work(self, run: Run) -> float:
        corpus = self.english if run.is_stage and self.english else self.corpus
        return 2 * self.weights * sum(corpus.pieces.passes(run))

    def entry(self, run: Run, role: str = "") -> Entry:
        return Entry(
            id=run.id,
            variant=self.part.variant,
            task=run.task,
            condition=str(run.condition),
            strength=run.strength,
            seed=run.seed,
            work=self.work(run),
            role=STAGE if run.is_stage else role,
        )
