"""Keeps two commands from running one sweep: a lock on each machine, and between machines a lease in the bucket."""

import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from typoblind.config.errors import UserError
from typoblind.config.threads import repeating
from typoblind.results.places import Disk, Place

LEASE_SECONDS = 60
_TAKEN = "this sweep is already running; wait for it or stop it"


def lock(folder: Path, shown: Place) -> AbstractContextManager[object]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / ".lock").acquire(timeout=1)
    except Timeout:
        raise UserError(f"{shown}: {_TAKEN}") from None
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}; use a folder that you can write to") from None


def is_locked(folder: Path) -> bool:
    with suppress(Timeout), FileLock(folder / ".lock", timeout=0):
        return False
    return True


@contextmanager
def lease(root: Place, locked: Path) -> Iterator[None]:
    """Each machine writes its lease and then looks for others, so of two that start together at most one goes on.

    A machine keeps its lease's name in the folder that it has locked, and so takes over from its own dead command.
    """
    name = Disk(locked / ".machine")
    if not name.read():
        name.write(uuid.uuid4().hex.encode())
    leases, own = root / "leases", name.path.read_text()
    (leases / own).write(b"held")
    try:
        written = leases.files()
        now = written.pop(own)  # the bucket's clock, since machines' clocks differ
        if any(now - other < LEASE_SECONDS for other in written.values()):
            raise UserError(f"{root}: {_TAKEN}. If its machine has died, try again in {LEASE_SECONDS} s")
        with repeating(lambda: (leases / own).write(b"held"), LEASE_SECONDS / 6):
            yield
    finally:
        (leases / own).delete()


def is_leased(root: Place) -> bool:
    return any(time.time() - written < LEASE_SECONDS for written in (root / "leases").files().values())
