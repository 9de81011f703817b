import itertools

import numpy as np
import pytest
from scipy import stats
from synthetic import write_study

import typoblind
from typoblind.analysis.sharing import Mantel, centred


def symmetric(random, size):
    matrix = random.random((size, size))
    return matrix + matrix.T


def test_mantel_equals_an_exact_enumeration():
    random, upper = np.random.default_rng(0), np.triu_indices(5, 1)
    b = symmetric(random, 5)
    a = b + symmetric(random, 5)
    every = [stats.pearsonr(a[np.ix_(order, order)][upper], b[upper])[0] for order in itertools.permutations(range(5))]
    assert Mantel(b).test(a) == pytest.approx((every[0], np.mean(np.array(every) >= every[0])))


def test_drawn_permutations_give_a_uniform_p_and_find_a_likeness():
    random = np.random.default_rng(0)
    b = symmetric(random, 12)
    mantel = Mantel(b)
    assert stats.kstest([mantel.test(symmetric(random, 12))[1] for _ in range(200)], "uniform").pvalue > 0.01
    assert mantel.test(b + symmetric(random, 12))[1] == 0.0001


def test_centring_leaves_the_residuals_of_one_term_a_language():
    matrix, (rows, columns) = symmetric(np.random.default_rng(0), 6), np.triu_indices(6, 1)
    terms, values = np.eye(6)[rows] + np.eye(6)[columns], matrix[rows, columns]
    np.testing.assert_allclose(centred(matrix)[rows, columns], values - terms @ np.linalg.lstsq(terms, values)[0])


def test_the_table_uses_each_similaritys_own_languages_and_leaves_the_diagonal_out(tmp_path):
    write_study(tmp_path, conditions=["baseline", "blind:syntax"], languages=12)
    results = typoblind.load(tmp_path)
    table = results.sharing.set_index(["similarity", "condition"])
    similarity = results.parts["pos", ""].similarities["embeddings"]
    codes, matrix = similarity.languages, np.array(similarity.matrix)
    upper = np.triu_indices(len(codes), 1)

    def r(alpha):
        alpha = alpha.loc[codes, codes].to_numpy()
        return stats.pearsonr((alpha + alpha.T)[upper], matrix[upper])[0]

    row = table.loc["embeddings", "baseline"]
    assert (row["languages"], row["r"]) == (8, pytest.approx(r(results.mean_alpha("pos"))))
    assert row["r_untrained_with_diagonal"] == pytest.approx(stats.pearsonr(np.eye(8).ravel(), matrix.ravel())[0])
    runs = results.scores.groupby("condition")["run"].unique()
    ours, theirs = ([r(results.alpha(run)) for run in runs[name]] for name in ("blind:syntax", "baseline"))
    expected = stats.ttest_rel(ours, theirs, alternative="less").pvalue
    assert table.loc[("embeddings", "blind:syntax"), "p_paired"] == pytest.approx(expected)
    assert table.loc[("wals", "baseline"), "note"] == "needs WALS"


def test_families_split_indo_european_by_genus(tmp_path):
    write_study(tmp_path, conditions=["baseline", "blind:syntax"], languages=12)
    results = typoblind.load(tmp_path)
    families = results.families.set_index("family")
    assert families.loc["IE: Germanic", "languages"] == 3
    scores = (
        results.scores.query("split == 'test' and language in ['af', 'de', 'en']").groupby("condition")["score"].mean()
    )
    assert families.loc["IE: Germanic", "difference"] == pytest.approx(scores["blind:syntax"] - scores["baseline"])
