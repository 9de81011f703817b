"""The results of one or more sweeps, as DataFrames. `typoblind.load` returns this."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from typoblind.analysis.compare import Cell, by_cell, cell_of, compare, finished, frame, summarise
from typoblind.analysis.families import by_family, differences
from typoblind.analysis.leakage import stored_probes
from typoblind.analysis.sharing import sharing
from typoblind.analysis.variants import compare_variants
from typoblind.analysis.verdicts import verdicts
from typoblind.config.conditions import BASELINE, Condition
from typoblind.config.errors import UserError
from typoblind.results.record import Record
from typoblind.results.schema import Entry, Part, Probe, Result, Search, Trial

TABLES = "scores summary tests variants languages families sharing leakage searches verdicts".split()  # noqa: SIM905


class Results:
    """The runs of each sweep as it was last run. Scores are percentages.

    Of several sweeps, tasks with the same set-up are pooled. Others stay apart, as variants named after their sweep.
    """

    def __init__(self, records: Sequence[Record]) -> None:
        self.manifests = [record.manifest() for record in records]
        self.name = " + ".join(manifest.name for manifest in self.manifests)
        self.parts: dict[tuple[str, str], Part] = {}
        self.entries: list[Entry] = []
        self.search_states: list[Search] = []
        self._records: dict[str, Record] = {}
        for record, manifest in zip(records, self.manifests, strict=True):
            earlier = dict(self.parts)
            prefix = manifest.name if len(records) > 1 else ""
            names = {(part.task, part.variant): self._place(part, earlier, prefix) for part in manifest.parts}
            self.entries += (e.model_copy(update={"variant": names[e.task, e.variant]}) for e in manifest.entries)
            self.search_states += (
                s.model_copy(update={"variant": names[s.task, s.variant]}) for s in manifest.searches
            )
            for entry in manifest.everything:
                if entry.id not in self._records or record.has(entry.id):
                    self._records[entry.id] = record
        self.entries = list({(cell_of(entry), entry.seed): entry for entry in self.entries}.values())
        self._results = {e.id: result for e in self.entries if (result := self._records[e.id].result(e.id))}
        order = list(self.parts)
        cells = by_cell(self.entries, self._results)
        self.cells = dict(sorted(cells.items(), key=lambda item: order.index(item[0][:2])))

    def _place(self, part: Part, earlier: dict[tuple[str, str], Part], prefix: str) -> str:
        for key, other in earlier.items():
            alike = all(other.groups.get(name, group) == group for name, group in part.groups.items())
            if (other.task, other.setup, other.margin) == (part.task, part.setup, part.margin) and alike:
                self.parts[key] = other.model_copy(update={"groups": self.parts[key].groups | part.groups})
                return other.variant
        variant = "/".join(filter(None, [prefix, part.variant]))
        while (part.task, variant) in self.parts:  # two sweeps of one name
            variant += "+"
        self.parts[part.task, variant] = part.model_copy(update={"variant": variant})
        return variant

    @property
    def notes(self) -> list[str]:
        notes = [note for manifest in self.manifests for note in manifest.notes]
        if any(search.status == "open" for search in self.search_states):
            notes.append("A search has not ended, so runs are still to come and Holm's p will rise.")
        return list(dict.fromkeys(notes))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each run, language and split."""
        rows = (
            [*cell_of(entry), entry.seed, s.language, s.split, s.score, s.n, s.zero_shot, entry.id]
            for entry in self.entries
            if entry.id in self._results
            for s in self._results[entry.id].scores
        )
        return frame(rows, ["seed", "language", "split", "score", "n", "zero_shot", "run"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each condition and λ: means over languages, then over seeds."""
        lacking = (entry for entry in self.entries if entry.id not in self._results)
        return summarise(self.cells, {(cell_of(e), e.seed) for e in lacking if self._records[e.id].failure(e.id)})

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row for each comparison with the baseline or a placebo."""
        return compare(self.cells, self.parts)

    @cached_property
    def variants(self) -> pd.DataFrame:
        """A row for each variant's baseline and conditions, against the same in the sweep's own settings."""
        return compare_variants(self.cells, self.parts)

    @cached_property
    def languages(self) -> pd.DataFrame:
        """Each condition's difference from the baseline in each language."""
        return differences(self.cells, self.parts, families=False)

    @cached_property
    def families(self) -> pd.DataFrame:
        """Each condition's difference from the baseline in each family."""
        return differences(self.cells, self.parts, families=True)

    @cached_property
    def sharing(self) -> pd.DataFrame:
        """α against each measure of language similarity."""
        return sharing(self.cells, self.parts)

    def _probes(self, run: str, part: Part) -> dict[str, list[Probe]]:
        return stored_probes(self._records[run], run, {name: found.group for name, found in part.groups.items()})

    @cached_property
    def leakage(self) -> pd.DataFrame:
        """A row for each run, group and probe."""
        rows: list[list[object]] = []
        for entry in (entry for entry in self.entries if entry.id in self._results):
            contest, condition = self._results[entry.id].contest, Condition.parse(entry.condition)
            for group, probes in self._probes(entry.id, self.parts[entry.task, entry.variant]).items():
                own = contest.accuracy if contest and group == condition.group and condition.mode != "placebo" else None
                rows += ([*cell_of(entry), entry.seed, group, *dict(probe).values(), own] for probe in probes)
        table = frame(rows, ["seed", "group", *Probe.model_fields, "adversary"])
        return table.astype(dict.fromkeys(["accuracy", "majority", "shuffled", "p", "adversary"], float))

    @cached_property
    def searches(self) -> pd.DataFrame:
        """A row for each trial of each search, with a column for each searched training setting."""
        rows = [self._trial(search, trial) for search in self.search_states for trial in search.trials]
        columns = ["task", "variant", "condition", "lambda", "search", "rule", "trial", "status", "chosen", "dev"]
        columns += ["adversary_loss", "prior_entropy", "adversary_accuracy", "majority"]
        columns += ["probe_sentences", "probe_languages", "probe_shuffled"]
        table = pd.DataFrame(rows)
        return table.reindex(columns=[*columns, *table.columns.difference(columns)])

    def _trial(self, search: Search, trial: Trial) -> dict[str, object]:
        row: dict[str, object] = {"task": search.task, "variant": search.variant, "condition": search.condition}
        row |= {"search": search.id, "rule": search.rule, "trial": trial.number, "status": trial.status}
        row |= {"chosen": trial.point == search.choice, "dev": math.nan if trial.dev is None else trial.dev}
        if contest := trial.contest:
            row |= {"adversary_loss": contest.loss, "prior_entropy": contest.entropy}
            row |= {"adversary_accuracy": contest.accuracy, "majority": contest.majority}
            part, group = self.parts[search.task, search.variant], Condition.parse(search.condition).group
            probes = [p for run in trial.runs for p in self._probes(run, part).get(group, []) if p.site == part.site]
            for name, held_out, field in (
                ("probe_sentences", "sentences", "accuracy"),
                ("probe_languages", "languages", "accuracy"),
                ("probe_shuffled", "languages", "shuffled"),
            ):
                if values := [getattr(p, field) for p in probes if (p.probe, p.held_out) == ("linear", held_out)]:
                    row[name] = np.mean(values)
        return row | trial.point

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """One sentence for each blinding and erasure."""
        return verdicts(self.cells, self.parts, self.tests, self.leakage)

    def result(self, run: str) -> Result:
        if run not in self._records or not (result := self._records[run].result(run)):
            raise UserError(f"no finished run {run!r}; the column `run` of `scores` has the ids")
        return result

    def alpha(self, run: str) -> pd.DataFrame:
        """α of the run with this id: row A, column B is the weight of B's layer for input in A."""
        return alpha_table(self.result(run))

    def mean_alpha(
        self, task: str, condition: str = BASELINE, strength: float | None = None, variant: str | None = None
    ) -> pd.DataFrame:
        """α averaged over seeds, ordered by family. Give λ or the variant to tell several apart."""
        cells = [
            cell
            for cell, runs in self.cells.items()
            if (cell.task, cell.condition) == (task, condition) and finished(runs)
            if strength in {None, cell.strength} and variant in {None, cell.variant}
        ]
        if len(cells) != 1:
            raise UserError(
                f"{len(cells)} finished conditions match {task} {condition}; see `summary` for those there are"
            )
        return self.alpha_of(cells[0], list(finished(self.cells[cells[0]])))

    def alpha_of(self, cell: Cell, seeds: Sequence[int]) -> pd.DataFrame:
        runs = finished(self.cells[cell])
        table = alpha_table(runs[seeds[0]])
        if table.empty:
            return table
        table.loc[:, :] = np.mean([runs[seed].alpha for seed in seeds], axis=0)
        order = by_family(self.parts[cell.task, cell.variant], table.columns)
        return table.loc[order, order]

    def curves(self, run: str) -> pd.DataFrame:
        """A row for each training step of the run with this id."""
        return pd.DataFrame(self._records[self.result(run).id].curves(run))


def alpha_table(result: Result) -> pd.DataFrame:
    languages = result.languages if result.alpha else []
    return pd.DataFrame(result.alpha, index=pd.Index(languages, name="language"), columns=languages)
