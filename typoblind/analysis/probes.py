"""Fresh classifiers on stored sentence vectors.

Every feature is a function of the language. So each probe is fitted once, to score the languages, and a value's
score is the sum over the languages that have it. For ridge regression that is exactly the fit to the feature itself.
Shapes: N sentences, D the encoder's width, L languages, F features, V values of a feature.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from typoblind.config.groups import Group
from typoblind.results.schema import Probe

VERSION = 1
"""Goes up when a probe's figures change, so that stored ones are computed again."""
FOLDS = 4
SHUFFLES = 39
PENALTY = 0.1
"""Of the ridge, for standardised vectors and weights that add up to 1."""

Array = NDArray[Any]


class Prober:
    def __init__(self, vectors: Sequence[Array]) -> None:
        """`vectors` holds each language's sentences in the corpus's order, at least `FOLDS` of them."""
        self._sizes = np.array([len(part) for part in vectors])
        self._languages_N = np.repeat(np.arange(len(vectors)), self._sizes)
        # Folds are runs of neighbours, which keeps a document, a premise and its translations on one side.
        self._folds_N = np.concatenate([np.arange(size) * FOLDS // size for size in self._sizes])
        self._weights_N = 1 / (len(vectors) * self._sizes[self._languages_N])  # languages weigh alike
        x_ND = np.concatenate(vectors).astype(np.float64)
        x_ND -= self._weights_N @ x_ND
        self._x_ND = x_ND / np.sqrt(self._weights_N @ x_ND**2 + 1e-12)

    def _gram(self, rows_N: Array | slice) -> Array:
        scaled = self._x_ND[rows_N] * np.sqrt(self._weights_N[rows_N, None])
        return np.asarray(scaled.T @ scaled)

    @cached_property
    def _whole_gram(self) -> Array:
        return self._gram(slice(None))

    def _ridge(self, parts_N: Array) -> Array:
        """Each sentence's scores for the languages, less their prior, from a fit to all other parts."""
        ones_NL = np.eye(len(self._sizes))[self._languages_N] * self._weights_N[:, None]
        whole_DL = self._x_ND.T @ ones_NL
        scores_NL = np.empty_like(ones_NL)
        for part in np.unique(parts_N):
            held = parts_N == part
            sums_DL = whole_DL - self._x_ND[held].T @ ones_NL[held]
            shares_L = ones_NL[~held].sum(0)
            mean_D = sums_DL.sum(1) / shares_L.sum()
            gram_DD = self._whole_gram - self._gram(held) - shares_L.sum() * np.outer(mean_D, mean_D)
            gram_DD[np.diag_indices_from(gram_DD)] += PENALTY
            factor = linalg.cho_factor(gram_DD.T, overwrite_a=True, check_finite=False)
            slopes_DL = linalg.cho_solve(factor, sums_DL - np.outer(mean_D, shares_L), check_finite=False)
            scores_NL[held] = (self._x_ND[held] - mean_D) @ slopes_DL
        return np.asarray(scores_NL, np.float32)

    @cached_property
    def _by_sentences(self) -> Array:
        return self._ridge(self._folds_N)

    @cached_property
    def _by_languages(self) -> Array:
        return self._ridge(self._languages_N)

    @cached_property
    def _mlp(self) -> Array:
        """The languages' probabilities in the last fold, from a fit to the others."""
        from sklearn.neural_network import MLPClassifier

        held, x_ND = self._folds_N == FOLDS - 1, self._x_ND.astype(np.float32)
        model = MLPClassifier((128,), batch_size=min(128, int((~held).sum())), random_state=np.random.RandomState(0))
        for _ in range(min(max(30_000 // len(x_ND), 8), 60)):
            model.partial_fit(x_ND[~held], self._languages_N[~held], classes=np.arange(len(self._sizes)))
        return np.asarray(model.predict_proba(x_ND[held]))

    def probe(self, group: Group, site: Literal["cls", "mean"]) -> list[Probe]:
        values_LF = np.array(group.values)
        counts_FV = _ones(values_LF).sum(0, dtype=float)
        shared = {"site": site, "majority": 100 * np.mean(counts_FV.max(1) / counts_FV.sum(1))}
        linear = self._linear(self._by_sentences, values_LF, own_prior=True)
        last_N = self._languages_N[self._folds_N == FOLDS - 1]
        mlp = _accuracy(np.tensordot(self._mlp, _ones(values_LF), 1).argmax(-1), last_N, values_LF)
        probes = [
            Probe(probe="linear", held_out="sentences", accuracy=linear, **shared),
            Probe(probe="mlp", held_out="sentences", accuracy=mlp, **shared),
        ]
        if counts_FV.max() < 2:  # no other language has a held-out language's value
            return probes
        generator, annotated = np.random.default_rng(0), np.flatnonzero(values_LF.max(1) >= 0)
        true, *shuffled = (
            self._linear(self._by_languages, _dealt(values_LF, annotated, order), own_prior=False)
            for order in (annotated, *(generator.permutation(annotated) for _ in range(SHUFFLES)))
        )
        p = (1 + sum(accuracy >= true for accuracy in shuffled)) / (1 + SHUFFLES)
        held = Probe(probe="linear", held_out="languages", accuracy=true, shuffled=np.mean(shuffled), p=p, **shared)
        return [*probes, held]

    def _linear(self, scores_NL: Array, values_LF: Array, *, own_prior: bool) -> float:
        """An unannotated language's target is the prior. Without `own_prior`, a language has no part in its prior."""
        ones_LFV = _ones(values_LF)
        known_LF1 = (values_LF >= 0)[:, :, None]
        counts_LFV = ones_LFV.sum(0) - (not own_prior) * ones_LFV
        priors_LFV = counts_LFV / counts_LFV.sum(-1, keepdims=True)
        guesses = []
        for language, scores in enumerate(np.split(scores_NL, np.cumsum(self._sizes)[:-1])):
            targets_LFV = known_LF1 * (ones_LFV - priors_LFV[language])
            values_NFV = (scores @ targets_LFV.reshape(len(values_LF), -1)).reshape(-1, *ones_LFV.shape[1:])
            guesses.append((values_NFV + priors_LFV[language]).argmax(-1))
        return _accuracy(np.concatenate(guesses), self._languages_N, values_LF)


def _ones(values_LF: Array) -> Array:
    return np.asarray(values_LF[:, :, None] == np.arange(values_LF.max() + 1), np.float32)


def _dealt(values_LF: Array, places: Array, rows: Array) -> Array:
    dealt_LF = values_LF.copy()
    dealt_LF[places] = values_LF[rows]
    return dealt_LF


def _accuracy(guesses_NF: Array, languages_N: Array, values_LF: Array) -> float:
    """The mean over sentences, then over annotated languages, then over features."""
    sizes_L = np.bincount(languages_N)
    right_LF = np.add.reduceat(guesses_NF == values_LF[languages_N], np.cumsum(sizes_L) - sizes_L, dtype=float)
    return 100 * float(np.mean((right_LF / sizes_L[:, None]).sum(0) / (values_LF >= 0).sum(0)))
