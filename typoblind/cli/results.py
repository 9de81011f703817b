"""Prints a sweep's results."""

from typoblind.analysis.compare import rows_by_cell
from typoblind.analysis.formats import Shown
from typoblind.analysis.results import Results
from typoblind.analysis.tables import LEGEND, Tables, search_line
from typoblind.cli.console import console, new_table, say

_NARROW = 110
_ONLY_IF_WIDE = {"p", "TOST p", "Seeds needed"}


def _show(shown: Shown) -> None:
    if not shown.rows:
        return
    kept = [n for n, name in enumerate(shown.header) if console.width >= _NARROW or name not in _ONLY_IF_WIDE]
    table = new_table(shown.header[: shown.text_columns], [shown.header[n] for n in kept[shown.text_columns :]])
    for row in shown.rows:
        table.add_row(*(row[n] for n in kept))
    say(f"\n{shown.title}")
    console.print(table)
    for note in shown.notes:
        say(note)


def show_searches(results: Results) -> None:
    for search in results.search_states:
        say(search_line(search))


def show_results(results: Results) -> None:
    """The paper's Table 1, a task at a time, and then the verdicts."""
    show_searches(results)
    tables = Tables(results)
    for part in results.parts.values():
        _show(tables.scores(part))
        _show(tables.placebos(part))
    if len(results.tests):
        say(LEGEND)
    for task in dict.fromkeys(part.task for part in results.parts.values()):
        _show(tables.variants(task))
    for cell, (row,) in rows_by_cell(results.verdicts).items():
        say(f"\n{results.parts[cell.task, cell.variant].label}, {cell.label}: {row['verdict']}")
    say()
    for note in results.notes:
        say(note)
