"""Keeps MLflow up to date while a sweep runs, without ever holding it up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from typoblind.config.threads import repeating
from typoblind.results.record import Record

if TYPE_CHECKING:
    from typoblind.tracking.mirror import Mirror

_SECONDS = 5


@contextmanager
def follow(record: Record, warn: Callable[[str], None]) -> Iterator[None]:
    kept: list[Mirror] = []

    def take() -> "Mirror":
        from typoblind.tracking.mirror import Mirror  # in the thread, while Ray starts

        return kept.pop() if kept else Mirror(record)

    def update() -> None:
        mirror = take()
        mirror.update()
        kept.append(mirror)  # after an error, what reached the store is unknown, so a new one looks again

    try:
        with repeating(update, _SECONDS):
            yield
    finally:
        try:
            take().close()
        except Exception as error:
            cause = " ".join(str(error).split())[:200]
            warn(f"MLflow is not up to date ({cause}). Run the sweep again to fill it in.")
