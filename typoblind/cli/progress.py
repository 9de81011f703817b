"""One progress display: a bar on a terminal, and in a log a line for each finished run and tenth of the work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from typoblind.cli.console import console, say
from typoblind.results.watch import Snapshot


def _counts(snapshot: Snapshot) -> str:
    counts = f"{snapshot.ended}/{snapshot.runs} runs"
    if snapshot.seconds_left is None or snapshot.ended == snapshot.runs:
        return counts
    return f"{counts}, about {timedelta(seconds=round(snapshot.seconds_left))} left"


@contextmanager
def progress_display() -> Iterator[Callable[[Snapshot], None]]:
    if not console.is_terminal:
        shown = None

        def line(snapshot: Snapshot) -> None:
            nonlocal shown
            if shown != (state := (snapshot.ended, int(10 * snapshot.done), snapshot.seconds_left is None)):
                shown = state
                say(_counts(snapshot))

        yield line
        return

    columns = (BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, transient=True, refresh_per_second=1) as progress:
        task = progress.add_task("", total=1)

        def bar(snapshot: Snapshot) -> None:
            now = [entry.name for entry in snapshot.running]
            doing = now[0] if len(now) == 1 else f"{len(now)} training" if now else "starting"
            progress.update(task, completed=snapshot.done, description=f"{_counts(snapshot)} | {doing}")

        yield bar
