"""A search, whose whole state is its points and their runs in the record."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from typoblind.config.conditions import Condition
from typoblind.config.files import fingerprint
from typoblind.config.runs import Run
from typoblind.config.section import MAX_SEED
from typoblind.results.record import Record
from typoblind.results.schema import Contest, Search, Trial
from typoblind.sweep.recipe import Recipe
from typoblind.sweep.rules import RULES, STRENGTH, Space, Verdict, void


@dataclass(frozen=True, kw_only=True)
class Quest:
    """What a search looks for: one condition's λ, or the baseline's training settings."""

    recipe: Recipe
    condition: Condition
    rule: str
    space: Space
    trials: int
    seeds: int
    tuned: Mapping[str, float]

    @cached_property
    def id(self) -> str:
        """`trials` is not in it, so raising that extends the search."""
        return fingerprint([self.rule, self.space, [run.id for run in self.lowest_runs]])

    @cached_property
    def lowest_runs(self) -> list[Run]:
        """They stand for the search's runs wherever the point does not matter."""
        return self.runs({name: bounds[0] for name, bounds in self.space.items()})

    def runs(self, point: Mapping[str, float]) -> list[Run]:
        tuned = {**self.tuned, **{name: value for name, value in point.items() if name != STRENGTH}}
        seeds = range(MAX_SEED + 1, MAX_SEED + 1 + self.seeds)
        return [self.recipe.run(self.condition, point.get(STRENGTH), seed, tuned) for seed in seeds]

    @property
    def has_check(self) -> bool:
        return self.rule == "fooled"

    def state(self, record: Record) -> Search:
        points = [*enumerate(record.points(self.id)[: self.trials], 1)]
        trials = [self._trial(n, point, record) for n, point in [(0, {STRENGTH: 0.0})] * self.has_check + points]
        verdict: Verdict | None = void(trials[0]) if self.has_check and trials[0].status != "waiting" else None
        if not verdict and len(points) == self.trials and all(trial.status != "waiting" for trial in trials):
            verdict = RULES[self.rule](trials[self.has_check :], self.space)
        return Search(
            id=self.id,
            task=self.recipe.part.task,
            variant=self.recipe.part.variant,
            condition=str(self.condition),
            rule=self.rule,
            space=self.space,
            planned=self.trials,
            trials=trials,
            status="open" if not verdict else "chosen" if verdict.choice else "unmet",
            **(vars(verdict) if verdict else {}),
        )

    def _trial(self, number: int, point: dict[str, float], record: Record) -> Trial:
        runs = self.runs(point)
        results = [result for run in runs if (result := record.result(run.id))]
        waiting = Trial(number=number, point=point, runs=[run.id for run in runs], status="waiting")
        if len(results) < len(runs):
            return waiting
        if any(result.status == "diverged" for result in results):
            return waiting.model_copy(update={"status": "diverged"})
        contests = [result.contest for result in results if result.contest]
        outcome = {
            "status": "finished",
            "dev": statistics.fmean(result.mean("dev") for result in results) if results[0].scores else None,
            "contest": Contest.mean(contests) if contests else None,
        }
        return waiting.model_copy(update=outcome)
