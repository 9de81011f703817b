"""Each variant against the sweep's own settings: does the baseline's score differ, and does a condition's effect?"""

import math

import pandas as pd

from typoblind.analysis.compare import Cell, Cells, Parts, caveats, finished, frame
from typoblind.analysis.significance import LEVEL, holm, paired_test

_COLUMNS = ["against", "against_lambda", "seeds", "value", "against_value", "difference", "ci_low", "ci_high"]
_COLUMNS += ["p", "p_holm", "differs", "p_equivalent", "equivalent", "note"]


def compare_variants(cells: Cells, parts: Parts) -> pd.DataFrame:
    """Paired by seed and two-sided, since no direction is expected. A task's tests are one family."""
    rows = []
    for task in dict.fromkeys(task for task, _ in parts):
        first, *others = (variant for name, variant in parts if name == task)
        own = (cell for cell in cells if cell.task == task and cell.variant in others)
        twins = [(cell, twin) for cell in own if (twin := _twin(cell, first, cells)) and not _same(cell, twin, cells)]
        values = [(_values(cell, cells), _values(twin, cells)) for cell, twin in twins]
        shared = [pd.DataFrame({"ours": ours, "theirs": theirs}, dtype=float).dropna() for ours, theirs in values]
        tests = [paired_test(both["ours"] - both["theirs"], expects_gain=None) for both in shared]
        for (cell, twin), both, test, p_holm in zip(twins, shared, tests, holm([t.p for t in tests]), strict=True):
            involved = [cells[c] for c in dict.fromkeys([cell, cell.baseline, twin, twin.baseline])]
            notes, whole = caveats(involved, list(both.index))
            if (
                len({frozenset(s.language for s in run.scores) for runs in involved for run in finished(runs).values()})
                > 1
            ):
                notes.append("the languages differ")
            if cell.strength != twin.strength:
                notes.append(f"against λ={twin.strength:g}")
            p_equivalent = test.p_equivalent(parts[task, first].margin)
            figures = (test.seeds, *both.mean(), test.difference, test.ci_low, test.ci_high, test.p, p_holm)
            marks = (whole and p_holm < LEVEL, p_equivalent, whole and p_equivalent < LEVEL)
            strength = math.nan if twin.strength is None else twin.strength
            rows.append([*cell, first, strength, *figures, *marks, "; ".join(filter(None, [test.note, *notes]))])
    return frame(rows, _COLUMNS)


def _twin(cell: Cell, variant: str, cells: Cells) -> Cell | None:
    """The same condition in another variant: at the same λ, or else at the one λ that each has alone."""
    twin = cell._replace(variant=variant)
    if cell.baseline not in cells or twin.baseline not in cells:
        return None
    if twin in cells:
        return twin
    ours, theirs = ({c.strength for c in cells if c[:3] == side[:3]} for side in (cell, twin))
    return (
        twin._replace(strength=min(theirs - ours, key=str)) if len(ours - theirs) == len(theirs - ours) == 1 else None
    )


def _same(cell: Cell, twin: Cell, cells: Cells) -> bool:
    """Variants that share their runs leave nothing to test."""
    ours, theirs = finished(cells[cell]), finished(cells[twin])
    return any(run.id == theirs[seed].id for seed, run in ours.items() if seed in theirs)


def _values(cell: Cell, cells: Cells) -> dict[int, float]:
    """By seed, the baseline's score or a condition's difference from it."""
    base = {seed: run.mean("test") for seed, run in finished(cells[cell.baseline]).items()}
    if cell == cell.baseline:
        return base
    return {seed: run.mean("test") - base[seed] for seed, run in finished(cells[cell]).items() if seed in base}
