"""How the typology heads fared in training, beside the labels' prior."""

import numpy as np

from typoblind.config.groups import Group
from typoblind.data.examples import Examples
from typoblind.results.schema import Contest
from typoblind.training.checkpoint import Curves


def contest(group: Group, examples: Examples, curves: Curves) -> Contest:
    windows_L = np.bincount(examples.languages)
    priors = [np.bincount(values[values >= 0], windows_L[values >= 0]) for values in np.array(group.values).T]
    priors = [counts / counts.sum() for counts in priors]
    last = slice(2 * len(curves["loss"]) // 3, None)
    # A batch with no annotated language has a loss of exactly 0, which is no success of the heads.
    steps = np.array([curves["typology_loss"][last], curves["typology_accuracy"][last]])
    counted = steps[:, steps.any(0)] if steps.any() else steps
    return Contest(
        loss=counted[0].mean(),
        accuracy=counted[1].mean(),
        entropy=np.mean([-(shares * np.log(shares)).sum() for shares in priors]),
        majority=100 * np.mean([shares.max() for shares in priors]),
        chance=100 * np.mean([(shares**2).sum() for shares in priors]),
    )
