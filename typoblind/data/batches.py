"""Batches without padding."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch

from typoblind.config.batch import Batch
from typoblind.config.runs import stream
from typoblind.data.examples import Examples, Ints, ranges, starts_of

_ROW = 128


def pack(examples: Examples, device: torch.device, *, fixed: bool = False) -> Batch:
    """`fixed` gives the encoder one of a few shapes, by adding pieces that nothing attends to or reads."""
    lengths = examples.lengths
    firsts = starts_of(lengths)
    numbers = np.arange(len(lengths))
    width = _rounded_up(int(lengths.max()), _ROW) if fixed else int(lengths.max())
    places, rows = _fold(lengths, width)
    if fixed:  # four sizes in each doubling
        rows = _rounded_up(rows, 2 ** max(rows.bit_length() - 3, 0))
    slots = ranges(places, lengths)
    sources = np.zeros(rows * width, np.int64)
    sources[slots] = np.arange(len(slots))
    owners = np.full(rows * width, -1)
    owners[slots] = np.repeat(numbers, lengths)
    windows = np.repeat(numbers, examples.targets)
    positions = ranges(np.zeros_like(lengths), lengths)
    reads = firsts[windows] + examples.reads
    words = reads if examples.reads.all() else np.flatnonzero(positions)  # a pair is read at position 0
    arrays = {
        "pieces_P": examples.pieces,
        "positions_P": positions,
        "segments_P": (positions >= np.repeat(lengths - examples.seconds, lengths)).astype(np.int64),
        "slots_P": slots,
        "sources_RS": sources.reshape(rows, width),
        "owners_RS": owners.reshape(rows, width),
        "firsts_W": firsts,
        "languages_W": examples.languages,
        "reads_T": reads,
        "windows_T": windows,
        "labels_T": examples.labels,
        "words_N": words,
        "windows_N": np.repeat(numbers, lengths)[words],
    }
    if fixed:
        arrays |= {name: np.pad(a, (0, rows * width - len(a))) for name, a in arrays.items() if name.endswith("_P")}
    return Batch(**dict(zip(arrays, sent(list(arrays.values()), device), strict=True)))


def sent(arrays: list[Ints], device: torch.device) -> list[torch.Tensor]:
    """In one copy, which does not wait for a GPU's earlier work."""
    joined = torch.from_numpy(np.concatenate([array.ravel() for array in arrays]))
    if device.type == "cuda":
        with torch.cuda.device(device):  # another thread's default is the first card
            joined = joined.pin_memory().to(device, non_blocking=True)
    return [part.view(array.shape) for part, array in zip(joined.split([a.size for a in arrays]), arrays, strict=True)]


def _rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def _fold(lengths: Ints, width: int) -> tuple[Ints, int]:
    """First-fit decreasing into rows, which are kept short: attention costs a row's square."""
    used: list[int] = []
    places = np.empty_like(lengths)
    for window in np.argsort(-lengths, kind="stable"):
        length = int(lengths[window])
        row = next((row for row, taken in enumerate(used) if taken + length <= width), len(used))
        if row == len(used):
            used.append(0)
        places[window] = row * width + used[row]
        used[row] += length
    return places, len(used)


def shuffled(examples: Examples, batch_size: int, seed: int) -> Iterator[Examples]:
    """Training batches, without end. Length goes with language and the adversary needs a mix, so none are grouped."""
    for epoch in itertools.count():
        order = np.random.default_rng(stream(seed, "order", epoch)).permutation(len(examples))
        for start in range(0, len(order), batch_size):
            yield examples.take(order[start : start + batch_size])


def by_length(examples: Examples, pieces: int) -> list[Ints]:
    """Indices of evaluation batches of about `pieces` word pieces, with similar lengths together."""
    sizes = examples.total(examples.lengths)
    order = np.argsort(sizes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(starts_of(sizes[order]) // pieces)) + 1)
