"""The GPU-hours that a sweep has used, over all its commands. Each start of a trial keeps a file of its own."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from typoblind.config.threads import repeating
from typoblind.results.documents import read, write
from typoblind.results.places import Place
from typoblind.results.schema import Spent

_SECONDS = 5


class Spending:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._seen: dict[str, Spent] = {}

    @contextmanager
    def metered(self, devices: float) -> Iterator[None]:
        """A trial that is killed has left out only its last few seconds."""
        place, started = self._place / f"{uuid.uuid4().hex}.json", time.monotonic()

        def note(*, ended: bool = False) -> None:
            write(place, Spent(hours=devices * (time.monotonic() - started) / 3600, ended=ended))

        try:
            with repeating(note, _SECONDS):
                yield
        finally:
            with suppress(OSError):
                note(ended=True)

    def hours(self) -> float:
        for name in self._place.files():
            if not (name in self._seen and self._seen[name].ended) and (spent := read(self._place / name, Spent)):
                self._seen[name] = spent
        return sum(spent.hours for spent in self._seen.values())
