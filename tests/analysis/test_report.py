import pandas as pd
import pytest
from records import DIVERGED, MISSING, write_record
from scipy import stats

import typoblind
from typoblind.analysis.report import write_report

BASE = [80.0, 85.0, 90.0, 95.0]
WORSE = [79.0, 83.9, 89.1, 94.0]
BETTER = [81.0, 86.1, 90.9, 96.0]


def compared(tmp_path, scores, **options):
    return write_report(write_record(tmp_path, {"baseline": BASE} | scores, **options)).tests.set_index("condition")


def test_marks_follow_the_paired_test_in_the_direction_fixed_beforehand(tmp_path):
    tests = compared(tmp_path, {"blind:a": WORSE, "blind:b": BETTER, "predict:a": BETTER, "predict:b": WORSE})
    assert tests["mark"].tolist() == ["worse", "", "better", ""]
    p = stats.ttest_rel(WORSE, BASE, alternative="less").pvalue
    assert tests.loc["blind:a", ["difference", "p", "p_holm"]].tolist() == pytest.approx([-1, p, 4 * p])
    assert "against the expected" in tests.loc["blind:b", "note"]


def test_only_seeds_finished_in_both_conditions_are_paired(tmp_path):
    tests = compared(tmp_path, {"baseline": [MISSING, *BASE[1:]], "blind:a": [0.0, *WORSE[1:3], MISSING]})
    assert tests.loc["blind:a", ["seeds", "difference"]].tolist() == pytest.approx([2, -1])


def test_a_diverged_run_takes_the_mark_away(tmp_path):
    row = compared(tmp_path, {"blind:a": [*WORSE[:3], DIVERGED]}).loc["blind:a"]
    assert (row["p_holm"] < 0.05, row["mark"]) == (True, "")
    assert "diverged" in row["note"]


def test_a_comparison_across_precisions_is_flagged(tmp_path):
    tests = compared(tmp_path, {"blind:a": WORSE, "blind:b": WORSE}, fp32=["blind:b"])
    assert tests["note"].tolist() == ["", "the runs differ in precision"]


def test_the_headline_is_the_unweighted_mean_over_languages(tmp_path):
    write_record(tmp_path, {"baseline": BASE})
    row = typoblind.load(tmp_path).summary.iloc[0]
    assert row[["test", "test_trained", "test_zero_shot", "dev"]].tolist() == [87.5, 90.5, 81.5, 50]


@pytest.mark.parametrize("means", [BASE, [MISSING] * 4])
def test_the_files_have_their_columns_even_before_any_run_ends(tmp_path, means):
    write_report(write_record(tmp_path, {"baseline": means, "blind:a": means}))
    scores, tests = (pd.read_csv(tmp_path / f"report/{name}.csv") for name in ("scores", "tests"))
    shared = {"task", "variant", "condition", "lambda"}
    assert set(scores) >= shared | {"seed", "language", "split", "score", "n"}
    assert set(tests) >= shared | {"against", "seeds", "difference", "ci_low", "ci_high", "p", "p_holm"}
    assert len(scores) == (48 if means is BASE else 0)
    assert scores["lambda"].isna().tolist() == (scores["condition"] == "baseline").tolist()


def test_a_variants_name_is_no_formula(tmp_path):
    write_report(write_record(tmp_path, {"baseline": BASE}, variant="=1+1"))
    assert set(pd.read_csv(tmp_path / "report/scores.csv")["variant"]) == {"'=1+1"}
