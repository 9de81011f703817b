"""How far a sweep has come, and how long the rest will take."""

import time
from dataclasses import dataclass

from typoblind.results.record import Record
from typoblind.results.schema import Entry


@dataclass(frozen=True)
class Snapshot:
    runs: int
    ended: list[Entry]
    running: list[Entry]
    done: float
    """The share of the work, from 0 to 1."""
    seconds_left: float | None


class Watch:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._entries = {entry.id: entry for entry in reversed(record.manifest().entries)}
        self._ended = {run: entry for run, entry in self._entries.items() if record.has(run)}
        self._first: tuple[float, float] | None = None
        self._latest = (0.0, 0.0)

    def snapshot(self) -> Snapshot:
        record = self._record
        for run in record.ended() & self._entries.keys() - self._ended.keys():
            self._ended[run] = self._entries[run]
        running = {run: record.progress(run) for run in sorted(record.started()) if run not in self._ended}
        work = sum(entry.work for entry in self._ended.values())
        work += sum(self._entries[run].work * progress.done for run, progress in running.items() if progress)
        done = work / sum(entry.work for entry in self._entries.values())
        return Snapshot(
            runs=len(self._entries),
            ended=list(self._ended.values()),
            running=[self._entries[run] for run in running],
            done=done,
            seconds_left=self._seconds_left(done) if running or self._first else None,
        )

    def _seconds_left(self, done: float) -> float | None:
        """From the pace since the first step, which leaves out Ray's start and earlier sessions."""
        now = time.monotonic()
        self._first = self._first or (now, done)
        if done > self._latest[1]:
            self._latest = (now, done)
        seconds, gained = self._latest[0] - self._first[0], self._latest[1] - self._first[1]
        return seconds / gained * (1 - self._latest[1]) if gained > 0 and seconds >= 3 else None
