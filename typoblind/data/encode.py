"""Tokenises text into examples."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from typoblind.data.examples import Examples, Ints, ranges, starts_of
from typoblind.data.text import Row


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


class Tokenizer:
    """An encoder's tokenizer. Text is normalised to NFC, and a literal `[SEP]` in it is only text."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoTokenizer

        loaded = AutoTokenizer.from_pretrained(folder, local_files_only=True)
        self.first: int = loaded.cls_token_id
        self.last: int = loaded.sep_token_id
        self.unknown: int = loaded.unk_token_id
        self._backend = loaded.backend_tokenizer
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True

    def split(self, texts: Iterable[str], limit: int) -> tuple[Ints, Ints]:
        """All texts' pieces in one array, and how many each text has: from one to `limit`."""
        encodings = self._backend.encode_batch_fast(
            [unicodedata.normalize("NFC", text) for text in texts], add_special_tokens=False
        )
        pieces = [encoding.ids[:limit] or [self.unknown] for encoding in encodings]
        return _ints(itertools.chain.from_iterable(pieces)), _ints(map(len, pieces))


def encode_tagged(
    rows: Sequence[Row], tokenizer: Tokenizer, labels: Sequence[str], language: int, max_length: int
) -> Examples:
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
    index = {label: number for number, label in enumerate(labels)}
    return Examples(
        windows=_ints(map(len, cuts)),
        lengths=lengths,
        targets=targets,
        languages=np.full_like(lengths, language),
        pieces=pieces,
        reads=starts_of(word_lengths) - np.repeat(starts_of(inner), targets) + 1,
        labels=_ints(index[label] for row in rows for label in row.labels),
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
