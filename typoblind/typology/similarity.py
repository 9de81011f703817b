"""How alike two languages are, by three measures. Each covers the languages that its data has."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from typoblind.config.errors import UserError
from typoblind.config.languages import spellings
from typoblind.config.reading import read_lines

LEAST_SHARED_FEATURES = 5


class Similarity(NamedTuple):
    languages: list[str]
    matrix: NDArray[np.float64]


def _cosine(vectors: Mapping[str, Sequence[float]]) -> Similarity:
    kept = {language: np.array(vector, float) for language, vector in vectors.items() if any(vector)}
    units = np.array([vector / np.linalg.norm(vector) for vector in kept.values()], ndmin=2)
    return Similarity(list(kept), (units @ units.T)[: len(kept), : len(kept)])


def structural(links: Mapping[str, Mapping[str, int]]) -> Similarity:
    """The cosine of dependency link counts: our reconstruction of Bjerva et al. (2019)."""
    kinds = sorted({kind for counts in links.values() for kind in counts})
    return _cosine({language: [counts.get(kind, 0) for kind in kinds] for language, counts in links.items()})


def embedded(path: Path, languages: Sequence[str]) -> Similarity:
    """The cosine of vectors in word2vec's text format: a code and its numbers on each line."""
    vectors: dict[str, list[float]] = {}
    for number, line in enumerate(read_lines(path), 1):
        code, *cells = line.split() or [""]
        if not code or (code.isdecimal() and not vectors):  # the optional line of counts
            continue
        try:
            vector = [*map(float, cells)]
        except ValueError:
            vector = []
        if not vector or not np.isfinite(vector).all() or len(vector) != len(next(iter(vectors.values()), vector)):
            raise UserError(f"{path}:{number}: not a code and its numbers; give each language as many, with spaces")
        vectors[code.lower()] = vector
    found = {language: [code for code in spellings(language) if code in vectors] for language in languages}
    return _cosine({language: vectors[codes[0]] for language, codes in found.items() if codes})


def agreement(features: Sequence[Mapping[str, str]], languages: Sequence[str]) -> Similarity:
    """The share of the features annotated for both languages on which they agree.

    Until every pair shares enough features, the language that is in most of the short pairs is left out.
    """
    cells_FL = np.array([[f.get(code, "") for code in languages] for f in features], str).reshape(-1, len(languages))
    known_FL = cells_FL != ""
    both_FLL = known_FL[:, :, None] & known_FL[:, None, :]
    shared = both_FLL.sum(0)
    equal = (both_FLL & (cells_FL[:, :, None] == cells_FL[:, None, :])).sum(0)
    kept = list(range(len(languages)))
    while kept and (short := (shared[np.ix_(kept, kept)] < LEAST_SHARED_FEATURES).sum(0)).any():
        del kept[int(short.argmax())]
    return Similarity([languages[index] for index in kept], (equal / shared.clip(1))[np.ix_(kept, kept)])


def closeness(features: Sequence[Mapping[str, str]], language: str, others: Sequence[str]) -> tuple[float, ...]:
    """Weights that sum to 1, by agreement with each of `others`. One that cannot be compared gets the mean."""
    pairs = (agreement(features, [language, other]) for other in others)
    shares = np.array([pair.matrix[0, 1] if len(pair.languages) == 2 else np.nan for pair in pairs])
    if not np.nansum(shares):
        return ()
    shares = np.nan_to_num(shares, nan=np.nanmean(shares))
    return tuple((shares / shares.sum()).round(6).tolist())
