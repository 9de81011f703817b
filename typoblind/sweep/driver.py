"""Takes a plan to a finished record: trains what is missing, and keeps MLflow and the report up to date."""

import subprocess
from collections.abc import Callable
from contextlib import suppress

from typoblind.analysis.report import write_report
from typoblind.results.record import Record
from typoblind.results.watch import Snapshot, Watch
from typoblind.sweep.launch import launch
from typoblind.sweep.plan import Plan
from typoblind.tracking.follow import follow


def run_plan(
    plan: Plan,
    record: Record,
    *,
    address: str | None,
    show: Callable[[Snapshot], None],
    warn: Callable[[str], None],
) -> None:
    with record.claim():
        record.write_manifest(plan.manifest(record.token()))
        work = {entry.id: entry.work for entry in plan.entries if not record.result(entry.id)}
        with follow(record, warn):
            try:
                if work:
                    _train(plan, record, work, address, show)
            finally:
                write_report(record)


def _train(
    plan: Plan, record: Record, work: dict[str, float], address: str | None, show: Callable[[Snapshot], None]
) -> None:
    runs = {run: plan.runs[run] for run in work}
    corpora = {part.corpus.fingerprint: part.corpus for part in plan.parts}
    for fingerprint in {run.corpus for run in runs.values()}:
        corpora[fingerprint].save(record.corpus(fingerprint))
    watch = Watch(record)
    with launch(record, runs, work, plan.sweep.resources, address) as process:
        while process.poll() is None:
            show(watch.snapshot())
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
        show(watch.snapshot())
