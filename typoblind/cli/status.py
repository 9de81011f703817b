"""Prints which of a sweep's runs have ended."""

from collections import Counter, defaultdict

from typoblind.cli.console import console, new_table, say
from typoblind.results.record import STATES, Record
from typoblind.results.schema import STAGE, part_label


def show_status(record: Record) -> None:
    manifest, states = record.manifest(), record.states()
    counts = Counter(states.values())
    ended, total = counts["finished"] + counts["diverged"], len(states) + manifest.later_runs
    state = "running" if record.is_running() else "complete" if ended == total else "stopped"
    say(f"{manifest.name}: {state}, {counts['finished']} of {total} runs finished")
    cells: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for entry in manifest.everything:
        label = {"": entry.label, STAGE: STAGE}.get(entry.role, f"{entry.condition} search")
        cells[part_label(entry.task, entry.variant), label][states[entry.id]] += 1
    table = new_table(["Task", "Condition"], [state.capitalize() for state in STATES])
    for cell, seen in cells.items():
        table.add_row(*cell, *(str(seen[state] or "") for state in STATES))
    console.print(table)
    for entry in manifest.everything:
        if states[entry.id] == "running" and (progress := record.work.progress(entry.id)):
            say(f"{entry.name}: {progress.done:.0%}")
    if record.spending.hours():
        say(spent_line(record))
    show_failures(record)


def spent_line(record: Record) -> str:
    budget = record.manifest().settings.get("", {}).get("resources", {}).get("gpu_hours")
    spent = f"{record.spending.hours():.3g}" + (f" of {budget:g}" if budget else "")
    return f"Spent: {spent} GPU-hours (worker-hours where there is no GPU)."


def show_failures(record: Record) -> None:
    failed = record.failed()
    for entry in record.manifest().everything:
        if entry.id in failed and (error := record.failure(entry.id)):
            say(f"{entry.name} failed: {error.strip().splitlines()[-1]}")
