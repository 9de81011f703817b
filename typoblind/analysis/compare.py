"""Each condition's mean score, and its comparison with the baseline."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from typoblind.analysis.significance import LEVEL, holm, paired_test
from typoblind.config.conditions import BASELINE, Condition
from typoblind.results.schema import Entry, Result

CELL_COLUMNS = ["task", "variant", "condition", "lambda"]


class Cell(NamedTuple):
    """Runs that differ only in their seed."""

    task: str
    variant: str
    condition: str
    strength: float | None


Cells = dict[Cell, dict[int, Result | None]]


def cell_of(entry: Entry) -> Cell:
    return Cell(entry.task, entry.variant, entry.condition, entry.strength)


def by_cell(entries: Iterable[Entry], results: Mapping[str, Result]) -> Cells:
    cells: Cells = defaultdict(dict)
    for entry in entries:
        cells[cell_of(entry)][entry.seed] = results.get(entry.id)
    return dict(cells)


def frame(rows: Iterable[Iterable[object]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(map(list, rows), columns=[*CELL_COLUMNS, *columns]).astype({"lambda": float})


def _finished(runs: Mapping[int, Result | None]) -> dict[int, Result]:
    return {seed: run for seed, run in runs.items() if run and run.status == "finished"}


def _diverged(runs: Mapping[int, Result | None]) -> int:
    return sum(run is not None and run.status == "diverged" for run in runs.values())


def summarise(cells: Cells) -> pd.DataFrame:
    rows = []
    for cell, runs in cells.items():
        finished = _finished(runs).values()
        means = pd.DataFrame(
            [[r.mean("test"), r.mean("test", False), r.mean("test", True), r.mean("dev")] for r in finished],
            columns=range(4),
            dtype=float,
        )
        missing = sum(run is None for run in runs.values())
        rows.append([*cell, len(finished), _diverged(runs), missing, means[0].std(), *means.mean()])
    return frame(rows, ["seeds", "diverged", "missing", "sd", "test", "test_trained", "test_zero_shot", "dev"])


def compare(cells: Cells) -> pd.DataFrame:
    """Test scores against the baseline's, paired by seed. A task's comparisons in a variant are one family."""
    rows = []
    for cell, runs in cells.items():
        baseline = cells.get(cell._replace(condition=BASELINE, strength=None))
        if baseline is None or cell.condition == BASELINE:
            continue
        ours, theirs = _finished(runs), _finished(baseline)
        pairs = [(ours[seed], theirs[seed]) for seed in ours if seed in theirs]
        gain = Condition.parse(cell.condition).expects_gain
        test = paired_test([a.mean("test") - b.mean("test") for a, b in pairs], expects_gain=gain)
        notes = [test.note]
        if diverged := _diverged(runs) + _diverged(baseline):
            notes.append(f"{diverged} diverged run(s) left out, so no mark")
        for setting in ("precision", "workers"):
            if len({getattr(run.environment, setting) for pair in pairs for run in pair}) > 1:
                notes.append(f"the runs differ in {setting}")
        mark = "" if diverged else "better" if gain else "worse"
        numbers = (test.seeds, test.difference, test.ci_low, test.ci_high, test.p)
        rows.append([*cell, BASELINE, *numbers, None, mark, "; ".join(filter(None, notes))])
    tests = frame(rows, ["against", "seeds", "difference", "ci_low", "ci_high", "p", "p_holm", "mark", "note"])
    tests["p_holm"] = tests.groupby(["task", "variant"])["p"].transform(holm).astype(float)
    tests["mark"] = tests["mark"].where(tests["p_holm"] < LEVEL, "")
    return tests
