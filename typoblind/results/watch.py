"""How far a sweep has come, and how long the rest will take."""

import time
from dataclasses import dataclass

from typoblind.config.section import MAX_SEED
from typoblind.results.record import Record
from typoblind.results.schema import Entry


@dataclass(frozen=True)
class Snapshot:
    runs: int
    ended: int
    running: list[Entry]
    done: float
    """The share of the work, from 0 to 1."""
    seconds_left: float | None


class Watch:
    def __init__(self, record: Record, *, only_search: bool = False) -> None:
        self._record, self._only_search = record, only_search
        self._first: tuple[float, float] | None = None
        self._latest = (0.0, 0.0)

    def snapshot(self) -> Snapshot:
        record, manifest = self._record, self._record.manifest()
        listed, later = manifest.everything, manifest.later_helpers.plus(**dict(manifest.later_entries))
        if self._only_search:
            listed, later = [entry for entry in manifest.helpers if entry.seed > MAX_SEED], manifest.later_helpers
        entries = {entry.id: entry for entry in reversed(listed)}
        ended = record.ended() & entries.keys()
        running = {run: record.work.progress(run) for run in sorted(record.work.started() & entries.keys() - ended)}
        work = sum(entries[run].work for run in ended)
        work += sum(entries[run].work * progress.done for run, progress in running.items() if progress)
        done = work / (later.work + sum(entry.work for entry in entries.values()))
        return Snapshot(
            runs=len(entries) + later.runs,
            ended=len(ended),
            running=[entries[run] for run in running],
            done=done,
            seconds_left=self._seconds_left(done) if running or self._first else None,
        )

    def _seconds_left(self, done: float) -> float | None:
        """From the pace since the first step, which leaves out Ray's start and earlier commands."""
        now = time.monotonic()
        self._first = self._first or (now, done)
        if done > self._latest[1]:
            self._latest = (now, done)
        seconds, gained = self._latest[0] - self._first[0], self._latest[1] - self._first[1]
        return seconds / gained * (1 - self._latest[1]) if gained > 0 and seconds >= 3 else None
