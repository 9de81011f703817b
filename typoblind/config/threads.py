"""Work that goes on beside a command."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def repeating(work: Callable[[], object], seconds: float) -> Iterator[None]:
    """Calls `work` in a thread, at once and then `seconds` after each call. A call that fails is only left out."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.is_set():
            with suppress(Exception):
                work()
            stop.wait(seconds)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
