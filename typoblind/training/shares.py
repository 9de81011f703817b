"""Each worker's share of a batch, packed and on its device before the step needs it."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from typoblind.config.batch import Batch
from typoblind.data.batches import pack, sent
from typoblind.data.examples import Examples
from typoblind.training.hardware import Hardware


@dataclass(frozen=True)
class Share:
    parts: list[Batch]
    """Whose gradients are added up."""
    weight: float
    """A worker left with no example steps on one that weighs nothing."""
    targets: int
    windows_L: Tensor
    """This and `targets` count the whole batch."""


def shares(batches: Iterable[Examples], languages: int, hardware: Hardware) -> Iterator[Share]:
    """A thread stays one batch ahead."""
    coming = (_share(batch, languages, hardware) for batch in batches)
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(next, coming, None)
        while share := ahead.result():
            ahead = pool.submit(next, coming, None)
            yield share


def _share(batch: Examples, languages: int, hardware: Hardware) -> Share:
    parts, weight = [batch], 1.0
    if hardware.workers > 1 or hardware.accumulate > 1:
        order = np.argsort(batch.total(batch.lengths), kind="stable")  # dealt by length, for equal work
        mine, count = order[hardware.rank :: hardware.workers], hardware.accumulate
        if not len(mine):
            mine, weight = order[:1], 0.0
        parts = [batch.take(mine[part::count]) for part in range(min(count, len(mine)))]
    (windows_L,) = sent([np.bincount(batch.languages, minlength=languages)], hardware.device)
    packed = [pack(part, hardware.device, fixed=hardware.compile) for part in parts]
    return Share(packed, weight, len(batch.labels), windows_L)
