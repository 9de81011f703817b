"""Takes an order to a finished record: trains what is missing, and keeps MLflow and the report up to date."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from typoblind.analysis.leakage import probe_record, probing_beside
from typoblind.analysis.report import write_report
from typoblind.config.threads import repeating
from typoblind.model.files import files_of
from typoblind.results.places import Disk, copy_file, copy_folder
from typoblind.results.record import LOG, Record
from typoblind.results.watch import Snapshot, Watch
from typoblind.sweep.launch import Job, launch
from typoblind.sweep.order import Order
from typoblind.sweep.schedule import Schedule
from typoblind.tracking.follow import follow

_GRACE_SECONDS = 300
"""For runs to write their checkpoints or end their evaluation, once the sweep is to stop."""


@dataclass(frozen=True)
class Outcome:
    schedule: Schedule
    stopped: bool
    """By `typoblind stop` or by the budget."""


def run_order(
    order: Order,
    record: Record,
    *,
    address: str | None,
    only_search: bool,
    show: Callable[[Snapshot], None],
    warn: Callable[[str], None],
) -> Outcome:
    with record.claim():
        manifest = order.manifest.model_copy(update={"token": record.token()})
        job = Job(str(record.root), order.recipes, manifest, order.resources, address, only_search)
        schedule = job.refresh(record)
        with follow(record, warn), _publishing(record):
            try:
                if schedule.is_unfinished(only_search=only_search) and not _must_stop(job, record):
                    _send(order, record, encoders=bool(address))
                    _train(job, record, show)
                probe_record(record)
            finally:
                schedule = job.refresh(record)
                write_report([record], record.report, if_stale=True)
        return Outcome(schedule, record.work.is_stopping())


@contextmanager
def _publishing(record: Record) -> Iterator[None]:
    """The log and the report are written on this machine, and a bucket gets copies."""
    if not record.in_bucket:
        yield
        return

    def send_log() -> None:
        if record.log.exists():
            (record.root / LOG).write(record.log.read_bytes())

    try:
        with repeating(send_log, 30):
            yield
    finally:
        send_log()
        (record.root / "report").delete()
        copy_folder(Disk(record.report), record.root / "report")


def _send(order: Order, record: Record, *, encoders: bool) -> None:
    for fingerprint, corpus in order.corpora.items():
        record.work.corpus(fingerprint).write(corpus.to_bytes())
    for fingerprint, folder in order.encoders.items() if encoders else ():
        for file in files_of(folder):
            copy_file(Disk(file), record.work.encoder(fingerprint) / file.name)


def _must_stop(job: Job, record: Record) -> bool:
    if (budget := job.resources.gpu_hours) and record.spending.hours() >= budget and not record.work.is_stopping():
        record.work.ask_to_stop()
    return record.work.is_stopping()


def _train(job: Job, record: Record, show: Callable[[Snapshot], None]) -> None:
    watch, deadline = Watch(record, only_search=job.only_search), None
    with launch(job, record.log) as process, probing_beside(record):
        while process.poll() is None:
            began = time.monotonic()
            with suppress(OSError):  # a bucket's hiccup is no reason to end the workers
                show(snapshot := watch.snapshot())
                if _must_stop(job, record):
                    deadline = deadline or began + _GRACE_SECONDS
                    if not snapshot.running or began > deadline:
                        break
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(max(20 * (time.monotonic() - began), 1), 10))
        show(watch.snapshot())
