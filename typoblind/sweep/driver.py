"""Takes a plan to a finished record: trains what is missing, and keeps MLflow and the report up to date."""

import subprocess
from collections.abc import Callable
from contextlib import suppress

from typoblind.analysis.leakage import probe_record, probing_beside
from typoblind.analysis.report import write_report
from typoblind.results.record import Record
from typoblind.results.watch import Snapshot, Watch
from typoblind.sweep.launch import Job, launch
from typoblind.sweep.plan import Plan
from typoblind.sweep.schedule import Schedule
from typoblind.tracking.follow import follow


def run_plan(
    plan: Plan,
    record: Record,
    *,
    address: str | None,
    only_search: bool,
    show: Callable[[Snapshot], None],
    warn: Callable[[str], None],
) -> Schedule:
    """Returns the schedule as it stands at the end."""
    with record.claim():
        job = Job(
            record.folder, plan.recipes, plan.manifest(record.token()), plan.sweep.resources, address, only_search
        )

        def refresh() -> Schedule:
            schedule = Schedule(job.recipes, record)
            record.write_manifest(schedule.manifest(job.manifest))
            return schedule

        schedule = refresh()
        with follow(record, warn):
            try:
                if schedule.to_train(only_search=only_search) or schedule.open_quests():
                    _train(plan, record, job, show)
                probe_record(record)
            finally:
                schedule = refresh()
                write_report([record], record.report, if_stale=True)
        return schedule


def _train(plan: Plan, record: Record, job: Job, show: Callable[[Snapshot], None]) -> None:
    for fingerprint, corpus in plan.corpora.items():
        corpus.save(record.corpus(fingerprint))
    watch = Watch(record, only_search=job.only_search)
    with launch(job) as process, probing_beside(record):
        while process.poll() is None:
            show(watch.snapshot())
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
        show(watch.snapshot())
