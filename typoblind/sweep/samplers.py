"""Asks Optuna, through Ray Tune's `OptunaSearch`, for a search's next point."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from ray.tune.search.optuna import OptunaSearch
from scipy.stats import qmc

from typoblind.config.settings import Training
from typoblind.results.schema import Trial
from typoblind.sweep.rules import DIVERGED, Space, at_position, objective

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Bisection(optuna.samplers.RandomSampler):
    """For the rule `fooled`, whose objective jumps at one threshold.

    Halving the bracket narrows three decades to a factor of 1.12 in six trials. TPE spends ten on random draws.
    """

    def sample_independent(self, study: Any, trial: Any, param_name: str, param_distribution: Any) -> float:
        low, high = param_distribution.low, param_distribution.high
        tried = {t.params[param_name]: t.value for t in study.get_trials(states=[optuna.trial.TrialState.COMPLETE])}
        # A diverged run counts as too strong, so the search goes below it.
        enough = [x for x, value in tried.items() if value <= math.log(high) or value == DIVERGED]
        upper = min(enough, default=high)
        lower = max((x for x in tried if x < upper), default=low)
        if len(tried) >= 2:  # halving never reaches an end of the range
            for end, bound in ((high, upper), (low, lower)):
                if bound == end and end not in tried:
                    return float(end)
        if upper / lower < 1.02:  # nothing is left to halve: look into the widest gap
            lower, upper = max(itertools.pairwise(sorted({low, high, *tried})), key=lambda gap: gap[1] / gap[0])
        return math.sqrt(lower * upper)


def _distribution(name: str, low: float, high: float) -> BaseDistribution:
    if name == "steps" or isinstance(getattr(Training(), name, None), int):
        return IntDistribution(int(low), int(high), log=True)
    return FloatDistribution(low, high, log=low > 0)


def _rounded(value: float, distribution: Any) -> float:
    """Three digits, so that the value in a paper is the value that was trained."""
    value = round(value) if isinstance(distribution, IntDistribution) else float(f"{value:.3g}")
    return float(min(max(value, distribution.low), distribution.high))


def next_point(rule: str, space: Space, trials: Sequence[Trial]) -> dict[str, float]:
    """A function of the ended `trials` alone, so a resumed search goes on as an undisturbed one would.

    The study is built anew from them each time: a stored one would repeat its opening draws after a restart.
    """
    distributions = {name: _distribution(name, *bounds) for name, bounds in space.items()}
    opening = None
    if rule == "score" and len(trials) < 3 + len(space):  # spread evenly, where TPE would draw at random
        places = qmc.Halton(len(space), scramble=False).random(len(trials) + 2)[-1]
        point = {name: at_position(place, *space[name]) for name, place in zip(space, places, strict=True)}
        opening = [{name: _rounded(value, distributions[name]) for name, value in point.items()}]
    sampler = Bisection() if rule == "fooled" else optuna.samplers.TPESampler(n_startup_trials=1, seed=len(trials))
    searcher = OptunaSearch(distributions, "objective", "min", opening, sampler)
    for trial in trials:
        searcher.add_evaluated_point(trial.point, objective(rule, trial, space))
    return {name: _rounded(value, distributions[name]) for name, value in searcher.suggest("next").items()}
