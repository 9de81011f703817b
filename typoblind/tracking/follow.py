"""Keeps MLflow up to date while a sweep runs, without ever holding it up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from typoblind.results.record import Record

_SECONDS = 5


@contextmanager
def follow(record: Record, warn: Callable[[str], None]) -> Iterator[None]:
    stop = threading.Event()

    def work() -> None:
        from typoblind.tracking.mirror import Mirror  # in this thread, while Ray starts

        mirror = None
        while True:
            last = stop.is_set()
            try:
                mirror = mirror or Mirror(record)
                if last:
                    return mirror.close()
                mirror.update()
            except Exception as error:
                mirror = None  # what reached the store is unknown, so look again
                if last:
                    cause = " ".join(str(error).split())[:200]
                    return warn(f"MLflow is not up to date ({cause}). Run the sweep again to fill it in.")
            stop.wait(_SECONDS)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
