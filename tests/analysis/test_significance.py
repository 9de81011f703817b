import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower
from statsmodels.stats.weightstats import ttost_paired

from typoblind.analysis.significance import holm, paired_test


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize("gain", [True, False])
def test_the_paired_test_agrees_with_scipy(seeds, gain):
    a, b = np.random.default_rng(seeds).normal(90, 1, (2, seeds))
    ours = paired_test(a - b, expects_gain=gain)
    assert ours.p == pytest.approx(stats.ttest_rel(a, b, alternative="greater" if gain else "less").pvalue)
    assert (ours.ci_low, ours.ci_high) == pytest.approx(stats.ttest_rel(a, b).confidence_interval())


@pytest.mark.parametrize(
    ("differences", "note"),
    [([], "no seed"), ([-1], "one seed"), ([0, 0], "identical"), ([0.1 - 0.4, -0.3, -0.3], "the same")],
)
def test_what_cannot_be_tested_gets_no_p(differences, note):
    test = paired_test(differences, expects_gain=False)
    assert math.isnan(test.p)
    assert note in test.note


def test_an_effect_in_the_unexpected_direction_is_stated():
    assert "better, against" in paired_test([1, 1.1, 0.9], expects_gain=False).note
    assert "worse, against" in paired_test([-1, -1.1, -0.9], expects_gain=True).note
    assert not paired_test([1, -0.5, 0.9], expects_gain=False).note


@pytest.mark.parametrize("shift", [0, 0.3, -0.7])
def test_equivalence_agrees_with_statsmodels(shift):
    a, b = np.random.default_rng(0).normal(90, 0.2, (2, 5))
    ours = paired_test(a + shift - b, expects_gain=False).p_equivalent(0.5)
    assert ours == pytest.approx(ttost_paired(a + shift, b, -0.5, 0.5)[0])


@pytest.mark.parametrize("spread", [0.2, 0.5, 3])
@pytest.mark.parametrize("level", [0.05, 0.05 / 16])
def test_seeds_needed_agree_with_statsmodels(spread, level):
    needed = paired_test([-spread, 0, spread], expects_gain=False).seeds_needed(0.5, level)
    fewer, enough = (TTestPower().power(0.5 / spread, n, level, alternative="larger") for n in (needed - 1, needed))
    assert fewer < 0.8 <= enough


def test_holm_agrees_with_statsmodels_and_counts_missing_comparisons():
    p = np.random.default_rng(0).random(8) ** 3
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert holm([math.nan, 0.02, 0.04]) == pytest.approx([math.nan, 0.06, 0.08], nan_ok=True)
