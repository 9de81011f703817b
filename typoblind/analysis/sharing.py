"""α against language similarity: the paper's Table 2."""

import itertools
import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from typoblind.analysis.compare import Cell, Cells, Parts, finished, frame
from typoblind.analysis.significance import holm, paired_test
from typoblind.config.conditions import BASELINE
from typoblind.config.runs import OWN_SHARE
from typoblind.results.schema import Part, Similarity

PERMUTATIONS = 9999
LEAST_LANGUAGES = 4
Array = NDArray[Any]
_COLUMNS = ["similarity", "languages", "seeds", "r", "p", "seed_agreement", "r_centred", "r_with_diagonal"]
_COLUMNS += ["r_untrained_with_diagonal", "difference", "ci_low", "ci_high", "p_paired", "p_holm", "codes", "note"]


def _unit(values: Array) -> Array:
    """Centred and of length 1 along the last axis, so that a dot product is Pearson's r. NaN for a constant."""
    centred = values - values.mean(-1, keepdims=True)
    size = np.linalg.norm(centred, axis=-1, keepdims=True)
    return np.asarray(centred / np.where(size > 1e-7, size, np.nan))


def _pairs(matrices: Array) -> Array:
    return matrices[..., *np.triu_indices(matrices.shape[-1], 1)]


class Mantel:
    """Pearson's r over pairs of languages, with a one-tailed p from relabelling the languages.

    Pairs that share a language are not independent, which the usual p of a correlation assumes.
    """

    def __init__(self, similarity: Array) -> None:
        self._similarity = similarity

    @cached_property
    def _relabelled(self) -> Array:
        """The true labelling first. All of them where they are few, and a fixed draw otherwise."""
        count, generator = len(self._similarity), np.random.default_rng(0)
        if math.factorial(count) <= PERMUTATIONS + 1:
            orders = np.array(list(itertools.permutations(range(count))))
        else:
            orders = np.array([np.arange(count), *(generator.permutation(count) for _ in range(PERMUTATIONS))])
        rows, columns = np.triu_indices(count, 1)
        unit = np.zeros_like(self._similarity)
        unit[rows, columns] = unit[columns, rows] = _unit(_pairs(self._similarity))
        return np.asarray(unit[orders[:, rows], orders[:, columns]])

    def r(self, matrices: Array) -> Array:
        return np.asarray(_unit(_pairs(matrices)) @ _unit(_pairs(self._similarity)))

    def test(self, matrix: Array) -> tuple[float, float]:
        found = self._relabelled @ _unit(_pairs(matrix))
        return float(found[0]), math.nan if np.isnan(found[0]) else float(np.mean(found >= found[0] - 1e-9))


def centred(matrix: Array) -> Array:
    """What is left of each pair after a least-squares fit of one term for each of its languages.

    A language whose whole row of α grows is close to all others, which says nothing about which it prefers.
    """
    count = len(matrix)
    sums = matrix.sum(0) - matrix.diagonal()
    return np.asarray(matrix - (sums[:, None] + sums) / (count - 2) + sums.sum() / ((count - 1) * (count - 2)))


def seed_agreement(alphas: Array) -> float:
    """The mean r between the off-diagonal α of two seeds."""
    units = _unit(_pairs(alphas))
    return float(_pairs(units @ units.T).mean()) if len(alphas) > 1 else math.nan


def sharing(cells: Cells, parts: Parts) -> pd.DataFrame:
    rows = []
    for key, part in parts.items():
        own = {
            cell: runs for cell, runs in cells.items() if cell[:2] == key and any(r and r.alpha for r in runs.values())
        }
        for name, similarity in part.similarities.items():
            rows += _against(name, similarity, part, own)
    table = frame(([*cell, *(row.get(column, math.nan) for column in _COLUMNS)] for cell, row in rows), _COLUMNS)
    table["p_holm"] = math.nan
    compared = table[table["condition"] != BASELINE].groupby(["task", "variant", "similarity"])["p_paired"]
    table.loc[table["condition"] != BASELINE, "p_holm"] = compared.transform(holm).astype(float)
    return table


def _against(name: str, similarity: Similarity, part: Part, cells: Cells) -> list[tuple[Cell, dict[str, object]]]:
    count = len(similarity.languages)
    shared = {"similarity": name, "languages": count, "codes": " ".join(similarity.languages)}
    if count < LEAST_LANGUAGES:
        note = similarity.note or f"needs {LEAST_LANGUAGES} trained languages, and covers {count}"
        return [(cell, {**shared, "seeds": len(finished(runs)), "note": note}) for cell, runs in cells.items()]
    matrix, places = np.array(similarity.matrix), [part.languages.index(code) for code in similarity.languages]
    mantel = Mantel(matrix)
    untrained = np.where(np.eye(count), OWN_SHARE, (1 - OWN_SHARE) / (len(part.languages) - 1))
    alphas, by_seed = {}, {}
    for cell, runs in cells.items():
        raw = np.array([run.alpha for run in finished(runs).values()])[:, places][:, :, places]
        alphas[cell] = (raw + raw.transpose(0, 2, 1)) / 2
        by_seed[cell] = dict(zip(finished(runs), mantel.r(alphas[cell]), strict=True))
    rows = []
    for cell, stack in alphas.items():
        r, p = mantel.test(stack.mean(0))
        row = shared | {
            "seeds": len(stack),
            "r": r,
            "p": p,
            "seed_agreement": seed_agreement(stack),
            "r_centred": _unit(_pairs(centred(stack.mean(0)))) @ _unit(_pairs(centred(matrix))),
            "r_with_diagonal": _unit(stack.mean(0).ravel()) @ _unit(matrix.ravel()),
            "r_untrained_with_diagonal": _unit(untrained.ravel()) @ _unit(matrix.ravel()),
            "note": "α or the similarity is the same for all pairs" if math.isnan(r) else "",
        }
        if cell != cell.baseline and cell.baseline in by_seed and not math.isnan(r):
            theirs = by_seed[cell.baseline]
            changes = [value - theirs[seed] for seed, value in by_seed[cell].items() if seed in theirs]
            test = paired_test(changes, expects_gain=cell.parsed.expects_gain)
            row |= {"difference": test.difference, "ci_low": test.ci_low, "ci_high": test.ci_high, "p_paired": test.p}
        rows.append((cell, row))
    return rows
