"""Each condition's mean score, and its comparisons with the baseline and with its placebo."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from typoblind.analysis.significance import LEVEL, Paired, holm, paired_test
from typoblind.config.conditions import BASELINE, Condition
from typoblind.results.schema import Entry, Part, Result, condition_label

CELL_COLUMNS = ["task", "variant", "condition", "lambda"]


class Cell(NamedTuple):
    """Runs that differ only in their seed."""

    task: str
    variant: str
    condition: str
    strength: float | None

    @property
    def baseline(self) -> "Cell":
        return self._replace(condition=BASELINE, strength=None)

    @property
    def label(self) -> str:
        return condition_label(self.condition, self.strength)

    @property
    def parsed(self) -> Condition:
        return Condition.parse(self.condition)


Row = Mapping[Any, Any]
Runs = Mapping[int, Result | None]
Cells = dict[Cell, dict[int, Result | None]]
Parts = Mapping[tuple[str, str], Part]
"""By task and variant."""


def cell_of(entry: Entry) -> Cell:
    return Cell(entry.task, entry.variant, entry.condition, entry.strength)


def by_cell(entries: Iterable[Entry], results: Mapping[str, Result]) -> Cells:
    cells: Cells = defaultdict(dict)
    for entry in entries:
        cells[cell_of(entry)][entry.seed] = results.get(entry.id)
    return dict(cells)


def frame(rows: Iterable[Iterable[object]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(map(list, rows), columns=[*CELL_COLUMNS, *columns]).astype({"lambda": float})


def rows_by_cell(table: pd.DataFrame) -> dict[Cell, list[Row]]:
    rows: dict[Cell, list[Row]] = defaultdict(list)
    for row in table.to_dict("records"):
        strength = None if pd.isna(row["lambda"]) else row["lambda"]
        rows[Cell(row["task"], row["variant"], row["condition"], strength)].append(row)
    return dict(rows)


def of_part(table: pd.DataFrame, part: Part) -> pd.DataFrame:
    return table[(table["task"] == part.task) & (table["variant"] == part.variant)]


def finished(runs: Runs) -> dict[int, Result]:
    return {seed: run for seed, run in runs.items() if run and run.status == "finished"}


def paired(ours: Runs, theirs: Runs) -> list[tuple[Result, Result]]:
    others = finished(theirs)
    return [(run, others[seed]) for seed, run in finished(ours).items() if seed in others]


def seed_differences(ours: Runs, theirs: Runs) -> list[float]:
    return [a.mean("test") - b.mean("test") for a, b in paired(ours, theirs)]


def _diverged(runs: Runs) -> int:
    return sum(run is not None and run.status == "diverged" for run in runs.values())


def summarise(cells: Cells, failed: Collection[tuple[Cell, int]]) -> pd.DataFrame:
    rows = []
    for cell, runs in cells.items():
        done = finished(runs).values()
        means = pd.DataFrame(
            [[r.mean("test"), r.mean("test", False), r.mean("test", True), r.mean("dev")] for r in done],
            columns=range(4),
            dtype=float,
        )
        lacking = [(cell, seed) in failed for seed, run in runs.items() if run is None]
        counts = (len(done), _diverged(runs), lacking.count(True), lacking.count(False))
        rows.append([*cell, *counts, means[0].std(), *means.mean()])
    counted = ["seeds", "diverged", "failed", "missing"]
    return frame(rows, [*counted, "sd", "test", "test_trained", "test_zero_shot", "dev"])


def compare(cells: Cells, parts: Parts) -> pd.DataFrame:
    """Test scores, paired by seed. A part's tests against the baseline are one family, its placebos' another."""
    families: dict[tuple[str, str, bool], list[tuple[Cell, Cell]]] = defaultdict(list)
    for cell in cells:
        others = [] if cell.condition == BASELINE else [cell.baseline]
        if cell.parsed.mode == "blind":
            others.append(cell._replace(condition=f"placebo:{cell.parsed.group}"))
        for other in filter(cells.__contains__, others):
            families[cell.task, cell.variant, other.condition == BASELINE].append((cell, other))
    rows = []
    for (task, variant, _), family in families.items():
        margin = parts[task, variant].margin
        tested = [_test(cell, cells[cell], cells[other]) for cell, other in family]
        adjusted = holm([test.p for test, _, _ in tested])
        for (cell, other), (test, notes, whole), p_holm in zip(family, tested, adjusted, strict=True):
            p_equivalent = test.p_equivalent(margin)
            mark = ("better" if cell.parsed.expects_gain else "worse") if whole and p_holm < LEVEL else ""
            numbers = (test.seeds, test.difference, test.ci_low, test.ci_high, test.p, p_holm)
            equivalence = (margin, p_equivalent, whole and p_equivalent < LEVEL)
            needed = test.seeds_needed(margin, LEVEL / len(family))
            rows.append([*cell, other.condition, *numbers, mark, *equivalence, needed, notes])
    columns = ["against", "seeds", "difference", "ci_low", "ci_high", "p", "p_holm", "mark"]
    return frame(rows, [*columns, "margin", "p_equivalent", "equivalent", "seeds_needed", "note"])


def _test(cell: Cell, ours: Runs, theirs: Runs) -> tuple[Paired, str, bool]:
    """The test, its notes, and whether no run diverged."""
    test = paired_test(seed_differences(ours, theirs), expects_gain=cell.parsed.expects_gain)
    notes, whole = caveats([ours, theirs], [seed for seed in finished(ours) if seed in finished(theirs)])
    return test, "; ".join(filter(None, [test.note, *notes])), whole


def caveats(compared: Sequence[Runs], seeds: Sequence[int]) -> tuple[list[str], bool]:
    """Notes on a comparison over `seeds`, and whether no run diverged."""
    diverged = sum(map(_diverged, compared))
    notes = [f"{diverged} diverged run(s) left out, so no mark"] if diverged else []
    for setting in ("precision", "workers"):
        if len({getattr(run.environment, setting) for runs in compared for seed in seeds if (run := runs[seed])}) > 1:
            notes.append(f"the runs differ in {setting}")
    return notes, not diverged
