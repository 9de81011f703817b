"""Prints a plan."""

from collections import defaultdict

from typoblind.cli.console import console, new_table, say
from typoblind.config.languages import language_name
from typoblind.data.text import SPLITS
from typoblind.results.record import Record
from typoblind.results.schema import Entry
from typoblind.sweep.plan import Part, Plan


def show_plan(plan: Plan, record: Record) -> None:
    for part in plan.parts:
        say(f"{part.name}: {len(part.counts)} languages; sentences used / found")
        _show_data(part)
        _show_groups(part)
        _show_runs([e for e in plan.entries if (e.task, e.variant) == (part.task, part.variant)], record)
    for note in plan.notes:
        say(note)
    missing = sum(not record.has(run) for run in plan.runs)
    say(f"{len(plan.runs)} runs, {missing} to train, in {record.folder}")


def _show_data(part: Part) -> None:
    table = new_table(["Language", "Family", "Source"], list(SPLITS))
    for language, counts in part.counts.items():
        sizes = {name: f"{used:,} / {counts.found[name]:,}" for name, used in counts.used.items()}
        table.add_row(
            f"{language} {language_name(language)}",
            part.catalogue.family(language) or "-",
            counts.source,
            sizes.get("train", "zero-shot"),
            sizes.get("dev", "-"),
            sizes["test"],
        )
    console.print(table)


def _show_groups(part: Part) -> None:
    for name, group in part.groups.items():
        say(f"{name}: {len(group.features)} feature(s): {' '.join(group.features)}")
        rows = zip(part.corpus.trained, group.values, strict=True)
        if bare := [language for language, values in rows if max(values) < 0]:
            say(f"  none is annotated for {', '.join(bare)}")


def _show_runs(entries: list[Entry], record: Record) -> None:
    cells = defaultdict(list)
    for entry in entries:
        cells[entry.label].append(entry)
    table = new_table(["Condition", "Seeds"], ["To train"])
    for label, runs in cells.items():
        seeds = " ".join(str(entry.seed) for entry in runs[:20]) + (" …" if len(runs) > 20 else "")
        table.add_row(label, seeds, str(sum(not record.has(entry.id) for entry in runs)))
    console.print(table)
