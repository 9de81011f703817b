"""Batches without padding."""

from collections.abc import Iterator

import numpy as np
import torch

from typoblind.config.batch import Batch
from typoblind.config.runs import stream
from typoblind.data.examples import Examples, Ints, ranges, starts_of


def pack(examples: Examples, device: torch.device) -> Batch:
    lengths = examples.lengths
    firsts = starts_of(lengths)
    numbers = np.arange(len(lengths))
    places, rows, width = _fold(lengths)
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
    return Batch(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})


def _fold(lengths: Ints) -> tuple[Ints, int, int]:
    """First-fit decreasing into rows as long as the longest window: attention costs a row's square."""
    width = int(lengths.max())
    used: list[int] = []
    places = np.empty_like(lengths)
    for window in np.argsort(-lengths, kind="stable"):
        length = int(lengths[window])
        row = next((row for row, taken in enumerate(used) if taken + length <= width), len(used))
        if row == len(used):
            used.append(0)
        places[window] = row * width + used[row]
        used[row] += length
    return places, len(used), width


def shuffled(examples: Examples, batch_size: int, epochs: int, seed: int) -> Iterator[Examples]:
    """Training batches. They are not grouped by length, which goes with language: the adversary needs a mix."""
    for epoch in range(epochs):
        order = np.random.default_rng(stream(seed, "order", epoch)).permutation(len(examples))
        for start in range(0, len(order), batch_size):
            yield examples.take(order[start : start + batch_size])


def by_length(examples: Examples, pieces: int) -> list[Ints]:
    """Indices of evaluation batches of about `pieces` word pieces, with similar lengths together."""
    sizes = examples.total(examples.lengths)
    order = np.argsort(sizes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(starts_of(sizes[order]) // pieces)) + 1)
