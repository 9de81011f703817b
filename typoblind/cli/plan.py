"""Prints a plan."""

import math
from collections import defaultdict
from datetime import timedelta

from typoblind.cli.console import console, new_table, say
from typoblind.config.conditions import IDENTITY
from typoblind.config.languages import language_name
from typoblind.data.prepare import Counts
from typoblind.data.text import SPLITS
from typoblind.results.record import Record
from typoblind.sweep.plan import Plan, Planned
from typoblind.sweep.schedule import Schedule

_KNOWN = ("Entry", "Family", "Source")
_WIDE = 150


def show_plan(plan: Plan, record: Record) -> None:
    schedule = Schedule(plan.recipes, record)
    for planned in plan.parts:
        _show_data(planned)
        _show_groups(planned)
        _show_runs(planned, schedule)
    for note in (*plan.notes, *schedule.skipped):
        say(note)
    say(f"{count_line(schedule)}, in {record.root}")


def show_estimate(plan: Plan, record: Record) -> None:
    from typoblind.sweep.estimate import estimate

    found = estimate(plan, record)
    alone, shared = (timedelta(minutes=math.ceil(found.seconds / slots / 60)) for slots in (1, found.slots))
    say(
        f"Estimate: {alone} on one worker ({found.device})"
        + f", {shared} on this machine's {found.slots}" * (found.slots > 1)
        + "."
    )


def count_line(schedule: Schedule) -> str:
    later = schedule.later_entries.runs + schedule.later_helpers.runs
    return f"{len(schedule.runs) + later} runs, {len(schedule.to_train()) + later} to train"


def _sizes(counts: Counts) -> dict[str, str]:
    return {name: f"{used:,} / {counts.found[name]:,}" for name, used in counts.used.items()}


def _losses(counts: Counts) -> str:
    losses = [f"{count:,} dropped ({reason})" for reason, count in counts.dropped.items()]
    return ", ".join(losses + [f"{counts.cut:,} cut to data.max_length"] * bool(counts.cut))


def _show_data(planned: Planned) -> None:
    part, prepared = planned.recipe.part, planned.prepared
    labels = " ".join(prepared.corpus.labels[:30]) + " …" * (len(prepared.corpus.labels) > 30)
    say(f"{part.label}: {len(prepared.counts)} languages, scored by {part.metric}; labels: {labels}")
    known = {
        f"{code} {language_name(code)}": [
            planned.catalogue.entry(code) or "-",
            part.families.get(code, "-"),
            counts.source,
        ]
        for code, counts in prepared.counts.items()
    }
    if console.width < _WIDE:
        table = new_table(["Language", *_KNOWN], [])
        for name, cells in known.items():
            table.add_row(name, *cells)
        console.print(table)
    table = new_table(["Language", *(_KNOWN if console.width >= _WIDE else ())], [*SPLITS, "Unknown", "Seen"])
    for (name, cells), counts in zip(known.items(), prepared.counts.values(), strict=True):
        sizes = _sizes(counts)
        numbers = (sizes.get("train", "zero-shot"), sizes.get("dev", "-"), sizes["test"])
        table.add_row(
            name, *(cells if console.width >= _WIDE else ()), *numbers, f"{counts.unknown:.1%}", f"{counts.seen:.1%}"
        )
    console.print(table)
    say("Sentences used / found. Unknown: word pieces that the encoder lacks. Seen: test sentences also in train.")
    if english := prepared.english_counts:
        used = min(english.used["train"], planned.recipe.sweep.english.size or english.used["train"])
        say(", ".join(filter(None, [f"English stage: {used:,} / {english.found['train']:,} pairs", _losses(english)])))
        say("train and dev are the dev file's two parts.")
    for language, counts in prepared.counts.items():
        if losses := _losses(counts):
            say(f"{language}: {losses}")


def _show_groups(planned: Planned) -> None:
    trained = planned.prepared.corpus.trained
    for name, group in planned.recipe.groups.items():
        if name == IDENTITY and all(condition.group != name for condition in planned.recipe.conditions):
            continue
        rank = f"rank {group.rank} of {len(trained) - 1}" + ", which is language identity" * group.is_identity
        say(f"\n{name}: {len(group.features)} feature(s), {rank}. Coverage of the {len(trained)} trained languages:")
        columns = zip(group.features, zip(*group.values, strict=True), strict=True)
        console.print("  " + ", ".join(f"{feature} {sum(v >= 0 for v in column)}" for feature, column in columns))
        if bare := [language for language, values in zip(trained, group.values, strict=True) if max(values) < 0]:
            say(f"  No feature for {', '.join(bare)}. Check the entry, or name one under typology.ids.")


def _show_runs(planned: Planned, schedule: Schedule) -> None:
    key = (planned.recipe.part.task, planned.recipe.part.variant)
    cells = defaultdict(list)
    for entry in (*(e for e in schedule.helpers.values() if schedule.runs[e.id].is_stage), *schedule.entries):
        if (entry.task, entry.variant) == key:
            cells[entry.role or entry.label].append(entry)
    recorded = schedule.record.recorded()
    table = new_table(["Condition", "Seed numbers"], ["To train"])
    for label, runs in cells.items():
        seeds = " ".join(str(entry.seed) for entry in runs[:20]) + (" …" if len(runs) > 20 else "")
        table.add_row(label, seeds, str(sum(entry.id not in recorded for entry in runs)))
    searches = [search for search in schedule.searches if (search.task, search.variant) == key]
    if any(search.status == "open" for search in searches):
        table.caption = "and those at the searched values"
    console.print(table)
    for search in searches:
        ranges = ", ".join(f"{low:g} to {high:g}" for low, high in search.space.values())
        say(f"{search.name}: {ranges}, {search.planned} trials, by the rule {search.rule}; {search.status}")
    say()
