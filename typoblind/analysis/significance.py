"""Paired tests across seeds."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

LEVEL = 0.05
POWER = 0.8
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Paired:
    """What cannot be computed is NaN, and `note` says why."""

    seeds: int
    difference: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan
    note: str = ""
    error: float = math.nan
    """The standard error of the difference."""

    def p_equivalent(self, margin: float) -> float:
        """Two one-sided tests (TOST): the p against a difference of `margin` or more, either way."""
        return float(special.stdtr(self.seeds - 1, (abs(self.difference) - margin) / self.error))

    def seeds_needed(self, difference: float, level: float) -> float:
        """For the one-tailed test to find `difference` with `POWER`, if the spread is as observed."""
        if math.isnan(self.error):
            return math.nan
        effect = difference / (self.error * math.sqrt(self.seeds))
        # The normal approximation is a few seeds too hopeful, so the answer lies just above it.
        least = max(2, int(((special.ndtri(1 - level) + special.ndtri(POWER)) / effect) ** 2))
        seeds = np.arange(least, least + 30, dtype=float)
        misses = special.nctdtr(seeds - 1, effect * np.sqrt(seeds), special.stdtrit(seeds - 1, 1 - level))
        return float(seeds[np.argmax(np.nan_to_num(misses) <= 1 - POWER)])


def paired_test(differences: ArrayLike, *, expects_gain: bool | None) -> Paired:
    """A t-test, one-tailed where a direction is expected, and the two-sided 95% interval."""
    values = np.asarray(differences, dtype=float)
    seeds = len(values)
    if not seeds:
        return Paired(0, note="no seed has finished in both conditions")
    mean = float(values.mean())
    if seeds == 1:
        return Paired(1, mean, note="one seed allows no test")
    error = float(values.std(ddof=1)) / math.sqrt(seeds)
    if error < _ROUNDING:  # a t-test would call any constant difference certain
        same = "the scores are identical" if abs(mean) < _ROUNDING else "the difference is the same"
        return Paired(seeds, mean, note=f"{same} in every seed, which allows no test")
    margin = float(special.stdtrit(seeds - 1, 1 - LEVEL / 2)) * error
    if expects_gain is None:
        p = 2 * float(special.stdtr(seeds - 1, -abs(mean) / error))
        return Paired(seeds, mean, mean - margin, mean + margin, p, error=error)
    p = float(special.stdtr(seeds - 1, (-mean if expects_gain else mean) / error))
    unexpected = mean + margin < 0 if expects_gain else mean - margin > 0
    note = f"{'worse' if expects_gain else 'better'}, against the expected direction" if unexpected else ""
    return Paired(seeds, mean, mean - margin, mean + margin, p, note, error)


def holm(p: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjustment. A comparison with no p still counts, so an unfinished sweep earns no easier mark."""
    values = np.asarray(p, dtype=float)
    order = np.argsort(values)  # NaN sorts last
    adjusted = np.empty_like(values)
    adjusted[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)), 1)
    return adjusted
