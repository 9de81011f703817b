"""The runs that a sweep needs, given what its record holds. They grow as its searches end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from typoblind.config.conditions import BASELINE, PAPER_MODES, Condition
from typoblind.config.files import fingerprint
from typoblind.config.runs import Run
from typoblind.config.searches import StrengthSearch
from typoblind.config.section import MAX_SEED
from typoblind.results.record import Record
from typoblind.results.schema import Entry, Later, Manifest, Part, Search
from typoblind.sweep.recipe import Recipe
from typoblind.sweep.rules import STRENGTH
from typoblind.sweep.searches import Quest


def searched_groups(recipe: Recipe, mode: str) -> tuple[StrengthSearch | None, list[str]]:
    """A mode's search, and the groups that it runs for. A placebo has no search: it takes its blinding's λ."""
    strengths = recipe.sweep.strengths
    strength = getattr(strengths, mode)
    groups = [c.group for c in recipe.conditions if c.has_heads and c.reverses == (mode == "blind")]
    if not (strength.searched and groups):
        return None, []
    return strength.searched, list(dict.fromkeys(strength.searched.groups or groups))


@dataclass
class Schedule:
    recipes: Sequence[Recipe]
    record: Record
    runs: dict[str, Run] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    helpers: dict[tuple[str, str], Entry] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    quests: dict[str, Quest] = field(default_factory=dict)
    searches: list[Search] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    later_entries: Later = field(default_factory=Later)
    later_helpers: Later = field(default_factory=Later)

    def __post_init__(self) -> None:
        for recipe in self.recipes:
            self._add(recipe)
        # Whole seeds first, so that a stopped sweep leaves a valid table.
        places = {r.part.variant: {seed: n for n, seed in enumerate(r.sweep.seeds)} for r in self.recipes}
        self.entries.sort(key=lambda entry: places[entry.variant][entry.seed])

    def manifest(self, base: Manifest) -> Manifest:
        """`base` has the sweep's name, token, settings and own notes."""
        return base.model_copy(
            update={
                "entries": self.entries,
                "helpers": list(self.helpers.values()),
                "parts": self.parts,
                "searches": self.searches,
                "later_entries": self.later_entries,
                "later_helpers": self.later_helpers,
                "notes": [*base.notes, *self.skipped],
            }
        )

    def to_train(self, *, only_search: bool = False) -> list[Entry]:
        """The known runs that the record lacks, with the English stages that they need and whose weights are gone."""
        entries = {entry.id: entry for entry in (*self.helpers.values(), *([] if only_search else self.entries))}
        recorded = self.record.recorded()
        missing = [e for e in entries.values() if not self.runs[e.id].is_stage and e.id not in recorded]
        starts = [self.runs[entry.id].start for entry in missing]
        starts += (quest.recipe.stage(run.seed) for quest in self.open_quests() for run in quest.lowest_runs)
        stages = {start.id: start for start in starts if start}
        return [*(entries[key] for key, stage in stages.items() if not self._is_ready(stage)), *missing]

    def is_unfinished(self, *, only_search: bool) -> bool:
        return bool(self.to_train(only_search=only_search) or self.open_quests())

    def _is_ready(self, stage: Run) -> bool:
        result = self.record.result(stage.id)
        return result is not None and (result.status == "diverged" or self.record.weights(stage.id).exists())

    def open_quests(self) -> list[Quest]:
        return list({s.id: self.quests[s.id] for s in self.searches if s.status == "open"}.values())

    def _add(self, recipe: Recipe) -> None:
        sweep, tuned = recipe.sweep, {}
        if sweep.searched:
            search = self._search(
                Quest(
                    recipe=recipe,
                    condition=Condition(BASELINE),
                    rule="score",
                    space={name: searched.search for name, searched in sweep.searched.items()},
                    trials=max(searched.trials for searched in sweep.searched.values()),
                    seeds=max(searched.seeds for searched in sweep.searched.values()),
                    tuned={},
                )
            )
            if search.status != "chosen":
                self.parts.append(recipe.part)
                if search.status == "unmet":
                    self.skipped.append(f"{recipe.part.label} is skipped: its search chose no settings.")
                else:
                    self._expect(recipe, *count_runs(recipe))
                return
            tuned = search.choice
        baseline = recipe.run(Condition(BASELINE), None, 0, tuned)
        setup = fingerprint([baseline.id, dict(sweep.adversary), sweep.training.typology_lr])
        self.parts.append(recipe.part.model_copy(update={"setup": setup}))
        searches = {mode: self._search_strengths(recipe, mode, tuned) for mode in PAPER_MODES}
        for condition in recipe.conditions:
            for strength in self._strengths(recipe, condition, searches):
                searched = condition.has_heads and strength not in sweep.strengths.of(condition).values
                for seed in sweep.seeds:
                    run = recipe.run(condition, strength, seed, tuned)
                    self._need(recipe, run)
                    self.entries.append(recipe.entry(run).model_copy(update={"searched": searched}))

    def _search_strengths(self, recipe: Recipe, mode: str, tuned: Mapping[str, float]) -> dict[str, Search]:
        searched, groups = searched_groups(recipe, mode)
        if not searched:
            return {}
        return {
            group: self._search(
                Quest(
                    recipe=recipe,
                    condition=Condition(mode, group),
                    rule=searched.rule or ("fooled" if mode == "blind" else "score"),
                    space={STRENGTH: searched.search},
                    trials=searched.trials,
                    seeds=searched.seeds,
                    tuned=tuned,
                )
            )
            for group in groups
        }

    def _strengths(
        self, recipe: Recipe, condition: Condition, by_mode: Mapping[str, Mapping[str, Search]]
    ) -> Sequence[float | None]:
        if not condition.has_heads:
            return [None]
        strength = recipe.sweep.strengths.of(condition)
        if not strength.searched:
            return strength.values
        searches = by_mode["blind" if condition.reverses else "predict"]
        own = searches.get(condition.group)
        shared = condition.reverses if strength.searched.shared is None else strength.searched.shared
        deciding = [own] if own and (own.status == "unmet" or not shared) else list(searches.values())
        if any(search.status == "open" for search in deciding):
            self._expect(recipe, len(recipe.sweep.seeds), 0)
            return strength.values
        if choices := [search.choice[STRENGTH] for search in deciding if search.choice]:
            return list(dict.fromkeys([max(choices), *strength.values]))
        self.skipped.append(f"{recipe.part.label} {condition} is skipped at the searched λ: none met the rule.")
        return strength.values

    def _search(self, quest: Quest) -> Search:
        search = quest.state(self.record)
        self.quests[search.id] = quest
        self.searches.append(search)
        for trial in search.trials:
            values = " ".join(f"{name.replace(STRENGTH, 'λ')}={value:g}" for name, value in trial.point.items())
            for run in quest.runs(trial.point):
                self._need(quest.recipe, run, f"{quest.condition} trial {trial.number} {values}")
        if search.status == "open":
            for run in quest.lowest_runs:
                if run.start:
                    self._need(quest.recipe, run.start)
            self._expect(quest.recipe, 0, quest.seeds * (quest.trials + quest.has_check - len(search.trials)))
        return search

    def _need(self, recipe: Recipe, run: Run, role: str = "") -> None:
        if run.start:
            self._need(recipe, run.start)
        self.runs.setdefault(run.id, run)
        if role or run.is_stage:
            self.helpers.setdefault((run.id, recipe.part.variant), recipe.entry(run, role))

    def _expect(self, recipe: Recipe, entries: int, helpers: int) -> None:
        reported, tuning = (recipe.work(recipe.run(Condition(BASELINE), None, seed, {})) for seed in (0, MAX_SEED + 1))
        self.later_entries = self.later_entries.plus(entries, entries * reported)
        self.later_helpers = self.later_helpers.plus(helpers, helpers * tuning)


def count_runs(recipe: Recipe) -> tuple[int, int]:
    """The reported runs, and those of the searches for λ."""
    count = 0
    for condition in recipe.conditions:
        strength = recipe.sweep.strengths.of(condition)
        count += len(strength.values) + bool(strength.searched) if condition.has_heads else 1
    trials = 0
    for mode in PAPER_MODES:
        searched, groups = searched_groups(recipe, mode)
        trials += len(groups) * searched.trials * searched.seeds if searched else 0
    return count * len(recipe.sweep.seeds), trials
