"""The named rules that choose from a search's trials. They see dev scores and the adversary, never test data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from typoblind.results.schema import Trial

Space = Mapping[str, tuple[float, float]]
STRENGTH = "lambda"
DIVERGED = 1e6
"""The objective of a diverged trial: worse than any other, and finite, since Optuna never finishes a NaN."""
CLEARLY = 0.9
"""An unopposed adversary must bring its loss below this share of the prior's entropy."""


@dataclass(frozen=True)
class Verdict:
    reason: str
    choice: dict[str, float] = field(default_factory=dict)
    """Empty if no trial meets the rule."""
    at_edge: bool = False


def objective(rule: str, trial: Trial, space: Space) -> float:
    """What Optuna minimises."""
    if trial.status == "diverged":
        return DIVERGED
    if rule == "score" or trial.contest is None:
        return -(trial.dev or 0.0)
    if trial.contest.fooled:
        return math.log(trial.point[STRENGTH])
    return math.log(space[STRENGTH][1]) + trial.contest.entropy - trial.contest.loss


def void(check: Trial) -> Verdict | None:
    """An adversary that learns nothing at λ = 0 is "fooled" by any λ."""
    if check.contest is None:
        return Verdict("the run at λ = 0 diverged; lower the learning rates")
    if check.contest.loss < CLEARLY * check.contest.entropy:
        return None
    return Verdict(
        f"at λ = 0 the adversary's loss of {check.contest.loss:.2f} is not clearly below the prior's entropy of "
        f"{check.contest.entropy:.2f}, so fooling it would mean nothing; train longer or raise training.typology_lr"
    )


def fooled(trials: Sequence[Trial], space: Space) -> Verdict:
    low, high = space[STRENGTH]
    meeting = {t.point[STRENGTH]: t.contest for t in trials if t.contest and t.contest.fooled}
    if not meeting:
        return Verdict(f"no λ tried from {low:g} to {high:g} fools the adversary without diverging; change the range")
    strength = min(meeting)
    contest = meeting[strength]
    below = [t.point[STRENGTH] for t in trials if t.contest and t.point[STRENGTH] < strength]
    reason = (
        f"the smallest λ tried at which the adversary's loss ({contest.loss:.2f}) "
        f"reaches the prior's entropy ({contest.entropy:.2f})"
    )
    if below:
        reason += f"; at {max(below):g} it does not"
    if contest.misled:
        reason += f"; its accuracy of {contest.accuracy:.0f}% is far below chance, so it is misled and not blinded"
    return Verdict(reason, {STRENGTH: strength}, at_edge=not below or strength == high)


def score(trials: Sequence[Trial], space: Space) -> Verdict:
    scored = [trial for trial in trials if trial.dev is not None]
    if not scored:
        return Verdict("every trial diverged; lower the range")
    best = max(scored, key=lambda trial: trial.dev or 0.0)

    def outermost(name: str) -> bool:
        tried, place = [trial.point[name] for trial in trials], position(best.point[name], *space[name])
        return (best.point[name] == min(tried) and place <= 0.26) or (best.point[name] == max(tried) and place >= 0.74)

    return Verdict(
        f"the best dev score of {len(trials)} trials ({best.dev:.2f})", best.point, any(map(outermost, space))
    )


RULES = {"fooled": fooled, "score": score}


def position(value: float, low: float, high: float) -> float:
    """From 0 to 1 along a range, on its own scale."""
    return math.log(value / low) / math.log(high / low) if low else value / high


def at_position(place: float, low: float, high: float) -> float:
    return float(low * (high / low) ** place) if low else place * high
