"""Prints a sweep's state and its table of results."""

import math
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from typoblind.cli.console import console, new_table, say
from typoblind.config.conditions import BASELINE
from typoblind.results.record import STATES, Record
from typoblind.results.schema import condition_label, part_label

if TYPE_CHECKING:
    from typoblind.analysis.report import Results

_MARKS = {"better": "+", "worse": "−"}


def show_status(record: Record) -> None:
    manifest, states = record.manifest(), record.states()
    counts = Counter(states.values())
    ended = counts["finished"] + counts["diverged"]
    state = "running" if record.is_running() else "complete" if ended == len(states) else "stopped"
    say(f"{manifest.name}: {state}, {counts['finished']} of {len(states)} runs finished")
    cells: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for entry in manifest.entries:
        cells[part_label(entry.task, entry.variant), entry.label][states[entry.id]] += 1
    table = new_table(["Task", "Condition"], [state.capitalize() for state in STATES])
    for cell, seen in cells.items():
        table.add_row(*cell, *(str(seen[state] or "") for state in STATES))
    console.print(table)
    for entry in manifest.entries:
        if states[entry.id] == "running" and (progress := record.progress(entry.id)):
            say(f"{entry.name}: {progress.done:.0%}")
    show_failures(record)


def show_failures(record: Record) -> None:
    for entry in record.manifest().entries:
        if error := record.failure(entry.id):
            say(f"{entry.name} failed: {error.strip().splitlines()[-1]}")


def _number(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else _number(value, ".3f")


def show_table(results: "Results", record: Record) -> None:
    """The paper's Table 1, a task at a time, with the figures behind its marks."""
    keys = ["task", "variant", "condition", "lambda"]
    table = results.summary.merge(results.tests, "left", keys, suffixes=("", "_paired"))
    table = table.fillna({"mark": "", "note": ""})
    for (task, variant), part in table.groupby(["task", "variant"], sort=False):
        say(f"\n{results.manifest.name}, {part_label(str(task), str(variant))}: test score, mean over languages")
        _show_part(part.to_dict("records"))
    say("+ better, − worse than the baseline: one-tailed t-test paired by seed, Holm's p < 0.05.")
    for note in results.manifest.notes:
        say(note)
    say(f"Tables: {record.report}")


def _show_part(rows: list[dict[Any, Any]]) -> None:
    table = new_table(["Condition"], ["Seeds", "Score", "", "Diff.", "95% interval", "p", "Holm p"])
    zero_shot = new_table(["Condition"], ["Trained languages", "Zero-shot languages"])
    notes = []
    for row in rows:
        label = condition_label(row["condition"], None if math.isnan(row["lambda"]) else row["lambda"])
        planned = row["seeds"] + row["diverged"] + row["missing"]
        table.add_row(
            label,
            str(planned) if row["seeds"] == planned else f"{row['seeds']}/{planned}",
            _number(row["test"], ".2f"),
            _MARKS.get(row["mark"], ""),
            _number(row["difference"], "+.2f"),
            "" if math.isnan(row["ci_low"]) else f"{row['ci_low']:+.2f}, {row['ci_high']:+.2f}",
            _p(row["p"]),
            _p(row["p_holm"]),
        )
        if not math.isnan(row["test_zero_shot"]):
            zero_shot.add_row(label, _number(row["test_trained"], ".2f"), _number(row["test_zero_shot"], ".2f"))
        if note := row["note"] or (row["diverged"] and f"{row['diverged']} run(s) diverged"):
            notes.append(f"{label}: {note}.")
    console.print(table)
    if zero_shot.rows:
        console.print(zero_shot)
    if all(row["condition"] != BASELINE for row in rows):
        notes.append("`conditions` has no baseline, so nothing is tested.")
    for note in notes:
        say(note)
