"""Tokenises text into examples."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from typoblind.config.files import digest, fingerprint
from typoblind.data.examples import Examples, Ints, ranges, starts_of
from typoblind.data.text import Row

_CHUNK = 10_000  # pairs at a time: an encoding takes many times the memory of its ids


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


class Tokenizer:
    """An encoder's tokenizer. Text is normalised to NFC, and a literal `[SEP]` in it is only text."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        small = (path for path in sorted(folder.iterdir()) if path.suffix in {".json", ".txt", ".model"})
        self.fingerprint = fingerprint([digest(path) for path in small])

    @cached_property
    def _loaded(self) -> Any:
        from transformers import AutoTokenizer  # slow to import, and cached corpora do without

        loaded = AutoTokenizer.from_pretrained(self._folder, local_files_only=True)
        loaded.backend_tokenizer.no_padding()
        loaded.backend_tokenizer.encode_special_tokens = True
        return loaded

    @cached_property
    def first(self) -> int:
        return int(self._loaded.cls_token_id)

    @cached_property
    def last(self) -> int:
        return int(self._loaded.sep_token_id)

    @cached_property
    def unknown(self) -> int:
        return int(self._loaded.unk_token_id)

    def pairs(self, rows: Sequence[Row], limit: int) -> list[Any]:
        """Encodings with their special pieces. The longer text of a pair is cut first."""
        backend = self._loaded.backend_tokenizer
        backend.enable_truncation(limit)
        return list(backend.encode_batch_fast([tuple(map(_normalised, row.texts)) for row in rows]))

    def split(self, texts: Iterable[str], limit: int) -> tuple[Ints, Ints]:
        """All texts' pieces in one array, and how many each text has: from one to `limit`."""
        backend = self._loaded.backend_tokenizer
        backend.no_truncation()
        encodings = backend.encode_batch_fast([*map(_normalised, texts)], add_special_tokens=False)
        pieces = [encoding.ids[:limit] or [self.unknown] for encoding in encodings]
        return _ints(itertools.chain.from_iterable(pieces)), _ints(map(len, pieces))


def _numbered(rows: Sequence[Row], labels: Sequence[str]) -> Ints:
    index = {label: number for number, label in enumerate(labels)}
    return _ints(index[label] for row in rows for label in row.labels)


def encode_pairs(
    rows: Sequence[Row], tokenizer: Tokenizer, labels: Sequence[str], max_length: int
) -> tuple[Examples, int]:
    """Every pair becomes one window with one target, read at `[CLS]`. Also counts the pairs that were cut."""
    pieces, cut = [], 0
    lengths: list[int] = []
    seconds: list[int] = []
    for start in range(0, len(rows), _CHUNK):
        encodings = tokenizer.pairs(rows[start : start + _CHUNK], max_length)
        pieces.append(_ints(itertools.chain.from_iterable(encoding.ids for encoding in encodings)))
        lengths += map(len, encodings)
        seconds += (sum(encoding.type_ids) for encoding in encodings)
        cut += sum(len(encoding) == max_length and bool(encoding.overflowing) for encoding in encodings)
    ones = np.ones(len(rows), np.int64)
    examples = Examples(
        windows=ones,
        lengths=_ints(lengths),
        seconds=_ints(seconds),
        targets=ones,
        languages=ones - 1,
        pieces=np.concatenate(pieces),
        reads=ones - 1,
        labels=_numbered(rows, labels),
    )
    return examples, cut


def encode_tagged(rows: Sequence[Row], tokenizer: Tokenizer, labels: Sequence[str], max_length: int) -> Examples:
    """Every word becomes one target, read at its first piece."""
    room = max_length - 2
    types: dict[str, int] = {}  # each distinct word is tokenised once
    words = _ints(types.setdefault(word, len(types)) for row in rows for word in row.texts)
    type_pieces, type_lengths = tokenizer.split(types, room)
    word_lengths = type_lengths[words]

    sizes = _ints(len(row.texts) for row in rows)
    starts = starts_of(sizes)
    totals = np.add.reduceat(word_lengths, starts)
    cuts = [
        [size] if total <= room else list(_windows(word_lengths[start : start + size].tolist(), room))
        for start, size, total in zip(starts.tolist(), sizes.tolist(), totals.tolist(), strict=True)
    ]
    targets = _ints(itertools.chain.from_iterable(cuts))
    inner = np.add.reduceat(word_lengths, starts_of(targets))

    lengths = inner + 2
    pieces = np.full(lengths.sum(), tokenizer.last, np.int64)
    pieces[starts_of(lengths)] = tokenizer.first
    pieces[ranges(starts_of(lengths) + 1, inner)] = type_pieces[ranges(starts_of(type_lengths)[words], word_lengths)]
    return Examples(
        windows=_ints(map(len, cuts)),
        lengths=lengths,
        seconds=np.zeros_like(lengths),
        targets=targets,
        languages=np.zeros_like(lengths),
        pieces=pieces,
        reads=starts_of(word_lengths) - np.repeat(starts_of(inner), targets) + 1,
        labels=_numbered(rows, labels),
    )


def _windows(word_lengths: list[int], room: int) -> Iterator[int]:
    """Words a window. Windows are about equally long, so that no word is left without context."""
    left = sum(word_lengths)
    words = used = 0
    for length in word_lengths:
        even = left / -(-left // room)
        if used >= even or used + length > room:
            yield words
            left -= used
            words = used = 0
        words += 1
        used += length
    yield words
