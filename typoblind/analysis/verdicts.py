"""One plain sentence for each blinding: was the adversary fooled, is the information gone, did the score drop?"""

import math

import pandas as pd

from typoblind.analysis.compare import Cell, Cells, Parts, Row, finished, frame, rows_by_cell
from typoblind.analysis.significance import LEVEL
from typoblind.config.conditions import BASELINE
from typoblind.results.schema import Contest

NEAR_MAJORITY = 5.0
"""A probe within so many points of the majority rate has found nothing."""


def probe_means(leakage: pd.DataFrame) -> dict[Cell, list[Row]]:
    """Means over seeds, with the median p."""
    keys = ["task", "variant", "condition", "lambda", "group", "site", "probe", "held_out"]
    figures = dict.fromkeys(["accuracy", "majority", "shuffled", "adversary"], "mean") | {"p": "median"}
    return rows_by_cell(leakage.groupby(keys, dropna=False, sort=False).agg(figures).reset_index())


def verdicts(cells: Cells, parts: Parts, tests: pd.DataFrame, leakage: pd.DataFrame) -> pd.DataFrame:
    tested, probed = rows_by_cell(tests), probe_means(leakage)
    rows = []
    for cell, runs in cells.items():
        if cell.parsed.mode not in {"blind", "erase"}:
            continue
        if not (done := finished(runs)):
            rows.append([*cell, "No run has finished."])
            continue
        ours, theirs = (
            [r for r in probed.get(c, []) if r["group"] == cell.parsed.group] for c in (cell, cell.baseline)
        )
        against = {row["against"] == BASELINE: row for row in tested.get(cell, [])}
        clauses = [_information(ours, theirs, parts[cell.task, cell.variant].site), _score(against.get(True))]
        if contests := [run.contest for run in done.values() if run.contest]:
            clauses = [_adversary(contests), *clauses, _placebo(against.get(False))]
        sentence = "; ".join(clauses)
        rows.append([*cell, f"{sentence[0].upper()}{sentence[1:]}."])
    return frame(rows, ["verdict"])


def _adversary(contests: list[Contest]) -> str:
    mean, fooled = Contest.mean(contests), sum(contest.fooled for contest in contests)
    outcome = "was not fooled" if not fooled else "was fooled"
    if 0 < fooled < len(contests):
        outcome += f" in {fooled} of {len(contests)} seeds"
    if mean.misled:
        outcome += " and is so far below chance that it is misled, not blind"
    return f"the adversary {outcome} ({mean.accuracy:.0f}% right, majority {mean.majority:.0f}%)"


def _information(ours: list[Row], baseline: list[Row], site: str) -> str:
    def across(rows: list[Row]) -> Row | None:
        return next((row for row in rows if (row["held_out"], row["site"]) == ("languages", site)), None)

    sentences = [row for row in ours if row["held_out"] == "sentences"]
    if not sentences:
        return "it was not probed"
    best = max(sentences, key=lambda row: row["accuracy"])
    kind = "MLP" if best["probe"] == "mlp" else "linear"
    figures = f"{best['accuracy']:.0f}% on held-out sentences, majority {best['majority']:.0f}%"
    held, before = across(ours), across(baseline)
    readable = held is not None and held["p"] <= LEVEL
    if best["accuracy"] <= best["majority"] + NEAR_MAJORITY and not readable:
        return f"no fresh probe finds the information (at best {figures})"
    text = f"the information is not gone (a fresh {kind} probe gets {figures})"
    if held is None:
        return text
    figures = f"{held['accuracy']:.0f}% on held-out languages, shuffled {held['shuffled']:.0f}%"
    figures += f", p {held['p']:.3f}" + (f", baseline {before['accuracy']:.0f}%" if before else "")
    if readable:
        return f"{text} and is still there as typology ({figures})"
    nor = ", nor is it in the baseline" if before and before["p"] > LEVEL else ""
    return f"{text}, but is not shown to be there as typology{nor} ({figures})"


def _figures(test: Row) -> str:
    if math.isnan(test["p"]):
        return test["note"] if math.isnan(test["difference"]) else f"{test['difference']:+.2f}: {test['note']}"
    figures = f"{test['difference']:+.2f}, 95% interval {test['ci_low']:+.2f} to {test['ci_high']:+.2f}"
    return f"{figures}: {test['note']}" if test["note"] else figures


def _score(test: Row | None) -> str:
    if test is None:
        return "there is no baseline to compare the score with"
    if test["mark"]:
        return f"the score dropped ({_figures(test)})"
    if test["equivalent"]:
        return f"the score stayed within {test['margin']:g} points of the baseline's ({_figures(test)})"
    return f"a drop in score is not established ({_figures(test)})"


def _placebo(test: Row | None) -> str:
    if test is None:
        return "without a placebo, no cost can be credited to typology"
    if test["mark"]:
        return f"blinding costs more than its placebo ({_figures(test)})"
    if test["equivalent"]:
        return f"blinding costs the same as its placebo, within {test['margin']:g} points ({_figures(test)})"
    return f"a cost beyond the placebo's is not established ({_figures(test)})"
