"""How to make any run of one task in one variant. A search needs that: its runs are not known beforehand."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from typoblind.config.conditions import BASELINE, Condition
from typoblind.config.groups import Group
from typoblind.config.runs import EncoderFiles, Run, stream
from typoblind.config.section import MAX_SEED
from typoblind.config.settings import Model, Sweep, Training
from typoblind.data.examples import Pieces
from typoblind.model.files import Shape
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
    shape: Shape
    lenders: Mapping[str, tuple[float, ...]]
    corpus: CorpusFacts
    english: CorpusFacts | None

    def training(self, tuned: Mapping[str, float | None]) -> Training:
        return Training.model_validate(dict(self.sweep.training) | dict(tuned))

    def run(self, condition: Condition, strength: float | None, seed: int, tuned: Mapping[str, float]) -> Run:
        """`tuned` holds the values of the searched training settings."""
        group = self.groups.get(condition.group)
        if group and condition.mode == "placebo":
            group = group.shuffled(stream(seed, "placebo"))
        keep = self.sweep.keep
        if not isinstance(keep, bool):
            keep = any(
                k.mode == condition.mode and condition.group in self.part.each.get(k.each, [k.group]) for k in keep
            )
        run = Run(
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
            lenders=self.lenders if self.sweep.model.sluice_layers else {},
            keep=keep and seed <= MAX_SEED,
        )
        return self._plain(run, self.corpus.pieces)

    def stage(self, seed: int) -> Run | None:
        """It holds nothing of the conditions, λ, the other languages or the searched settings, so all share it."""
        if self.english is None:
            return None
        english = self.sweep.english
        rate = self.sweep.training.lr if english.lr is None else english.lr
        run = Run(
            task=self.part.task,
            condition=Condition(BASELINE),
            strength=None,
            seed=seed,
            corpus=self.english.fingerprint,
            train_size=english.size,
            group=None,
            encoder=self.encoder,
            model=self.sweep.model.model_copy(update={"alpha": Model().alpha}),
            training=self.training(
                {"epochs": english.epochs, "steps": None, "lr": rate, "alpha_lr": Training().alpha_lr}
            ),
            is_stage=True,
        )
        return self._plain(run, self.english.pieces)

    def _plain(self, run: Run, pieces: Pieces) -> Run:
        """Settings that cannot matter go back to their defaults, so that equal runs have equal ids."""
        model, training = dict(run.model), dict(run.training)
        if model["frozen"] == self.shape.layers:
            model["frozen"] = "all"
        if model["frozen"] == "all":
            del training["lr"]
        if not model["sluice_layers"] or model["alpha"] == "identity":
            del training["alpha_lr"]
        if not model["sluice_layers"]:
            del model["width"], model["alpha"]
        if training["steps"]:
            del training["epochs"]
            if (epochs := pieces.epochs(run.training)).is_integer():
                training |= {"steps": None, "epochs": int(epochs)}
        return replace(run, model=Model.model_construct(**model), training=Training.model_construct(**training))

    def work(self, run: Run) -> float:
        corpus = self.english if run.is_stage and self.english else self.corpus
        return 2 * self.shape.weights * sum(corpus.pieces.passes(run))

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
