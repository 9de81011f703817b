import re

import numpy as np
import pandas as pd
import pytest
from records import DIVERGED, MISSING, write_record
from scipy import stats
from synthetic import write_study

import typoblind
from typoblind.analysis import figures
from typoblind.analysis.compare import Cell, compare
from typoblind.analysis.report import write_report
from typoblind.analysis.results import Results
from typoblind.config.conditions import PAPER
from typoblind.config.errors import UserError
from typoblind.results.schema import Part

BASE = [80.0, 85.0, 90.0, 95.0]
WORSE = [79.0, 83.9, 89.1, 94.0]
BETTER = [81.0, 86.1, 90.9, 96.0]


def compared(tmp_path, scores, **options):
    return Results([write_record(tmp_path, {"baseline": BASE} | scores, **options)]).tests.set_index("condition")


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
    write_report([write_record(tmp_path, {"baseline": means, "blind:a": means})], tmp_path / "report")
    scores, tests = (pd.read_csv(tmp_path / f"report/{name}.csv") for name in ("scores", "tests"))
    shared = {"task", "variant", "condition", "lambda"}
    assert set(scores) >= shared | {"seed", "language", "split", "score", "n"}
    assert set(tests) >= shared | {"against", "seeds", "difference", "ci_low", "ci_high", "p", "p_holm"}
    assert len(scores) == (48 if means is BASE else 0)
    assert scores["lambda"].isna().tolist() == (scores["condition"] == "baseline").tolist()


def test_a_blinding_is_tested_against_its_placebo_in_a_family_of_its_own(tmp_path):
    tests = compared(tmp_path, {"blind:a": WORSE, "placebo:a": BETTER, "blind:b": WORSE})
    (row,) = tests[tests["against"] == "placebo:a"].to_dict("records")
    p = stats.ttest_rel(WORSE, BETTER, alternative="less").pvalue
    assert (row["difference"], row["p"], row["p_holm"]) == pytest.approx((-2, p, p))
    assert tests.loc["blind:b", "p_holm"] == pytest.approx(3 * tests.loc["blind:b", "p"])


def test_few_null_sweeps_show_a_mark_and_a_planted_effect_is_found(tmp_path):
    """A seed moves all conditions alike, and every comparison shares the baseline's noise."""
    random, template = np.random.default_rng(0), write_record(tmp_path, {"baseline": [0]}).result("baseline-0")
    parts = {("pos", str(sweep)): Part(task="pos", variant="", setup="") for sweep in range(2100)}
    cells = {}
    for _, sweep in parts:
        seeds = random.normal(85, 1, 5)
        for condition in PAPER:
            scores = seeds + random.normal(0, 0.3, 5) - 1.5 * (int(sweep) >= 2000 and condition == "blind:syntax")
            runs = (
                template.model_copy(update={"scores": [template.scores[1].model_copy(update={"score": s})]})
                for s in scores
            )
            cells[Cell("pos", sweep, condition, None if condition == "baseline" else 1.0)] = dict(enumerate(runs))
    tests = compare(cells, parts)
    tests["marked"], null = tests["mark"] != "", tests["variant"].astype(int) < 2000
    assert 0.02 < tests[null].groupby("variant")["marked"].any().mean() < 0.06
    assert tests[~null & (tests["condition"] == "blind:syntax")]["marked"].mean() > 0.9


def texts(folder):
    """The report's text, without its images."""
    paths = [folder / "index.html", *folder.glob("tables/*")]
    return {path.name: re.sub(r"base64,[^\"]+", "", path.read_text()) for path in paths}


@pytest.mark.parametrize(
    ("means", "statement"),
    [([80.0], "one seed allows no test"), (BASE, "the scores are identical"), ([MISSING], "no seed has finished")],
)
def test_what_cannot_be_tested_is_said_and_shows_no_nan(tmp_path, means, statement):
    write_report([write_record(tmp_path, {"baseline": means, "blind:a": means})], tmp_path / "report")
    written = texts(tmp_path / "report")
    assert statement in written["index.html"]
    assert not any(re.search(r"\bnan\b", text, re.IGNORECASE) for text in written.values())


def test_missing_failed_and_diverged_runs_are_shown(tmp_path):
    record = write_record(tmp_path, {"baseline": BASE, "blind:a": [79, DIVERGED, MISSING, MISSING]})
    record.write_failure("blind-a-2", "boom")
    write_report([record], record.report)
    assert "(1 diverged, 1 failed, 1 missing)" in texts(record.report)["table1.md"]


def test_each_seed_is_drawn_so_that_one_collapsed_run_shows(tmp_path, monkeypatch):
    drawn, draw = [], figures.seeds_figure
    monkeypatch.setattr(figures, "seeds_figure", lambda seeds: drawn.append(draw(seeds)) or drawn[-1])
    means = {"baseline": BASE, "blind:a": [79, 85.5, 30, MISSING], "predict:a": [MISSING] * 4}
    write_report([write_record(tmp_path, means)], tmp_path / "report")
    (axes,) = drawn[0].axes
    points, mean = axes.collections
    assert [label.get_text() for label in axes.get_yticklabels()] == ["blind:a λ=1"]
    assert points.get_offsets()[:, 0].tolist() == pytest.approx([-1, 0.5, -60])
    assert mean.get_segments()[0][0, 0] == pytest.approx(-60.5 / 3)
    assert (tmp_path / "report/figures/seeds-pos.pdf").exists()


def test_sweeps_are_pooled_only_where_their_set_up_is_the_same(tmp_path):
    write_record(tmp_path / "a", {"baseline": BASE})
    write_record(tmp_path / "b", {"blind:x": WORSE})
    write_record(tmp_path / "c", {"blind:y": WORSE}, setup="other")
    results = typoblind.load(tmp_path / "a", tmp_path / "b", tmp_path / "c")
    assert results.summary["variant"].tolist() == ["a", "a", "c"]
    assert results.tests[["condition", "mark"]].values.tolist() == [["blind:x", "worse"]]


def test_a_report_replaces_its_own_files_and_no_others(tmp_path):
    record = write_record(tmp_path / "s", {"baseline": BASE, "blind:a": WORSE, "placebo:a": WORSE})
    write_report([record], record.report)
    (record.report / "tables/mine.tex").write_text("mine")
    assert (record.report / "tables/placebos-pos.tex").exists()
    write_report([write_record(tmp_path / "s", {"baseline": BASE})], record.report, if_stale=True)
    assert sorted(path.name for path in record.report.glob("tables/[pm]*")) == ["mine.tex"]
    with pytest.raises(UserError, match="no report"):
        write_report([record], tmp_path)


def test_names_stay_text(tmp_path):
    names = {"baseline": BASE, "blind:<b>&_%": WORSE, "blind:$\\frac$[x]": WORSE}
    write_report([write_record(tmp_path, names, variant="=1+1")], tmp_path / "report")
    written = texts(tmp_path / "report")
    assert "blind:&lt;b&gt;&amp;_%" in written["index.html"]
    assert "<b>" not in "".join(written.values())
    assert r"blind:\textless{}b\textgreater{}\&\_\%" in written["table1-_1_1.tex"]
    assert r"blind:\$\textbackslash{}frac\${[}x{]}" in written["table1-_1_1.tex"]
    for path in (tmp_path / "report").glob("*.csv"):
        assert set(pd.read_csv(path)["variant"]) <= {"'=1+1"}
    assert set(pd.read_csv(tmp_path / "report/scores.csv")["condition"]) == set(names)


@pytest.mark.parametrize("like_paper", [True, False])
def test_the_papers_figures_stand_only_beside_its_set_up(tmp_path, like_paper):
    record = write_study(tmp_path, conditions=["baseline", "blind:syntax"], languages=6, seeds=2)
    manifest = record.manifest()
    parts = [part.model_copy(update={"like_paper": like_paper}) for part in manifest.parts]
    record.write_manifest(manifest.model_copy(update={"parts": parts}))
    write_report([record], record.report)
    written = texts(record.report)
    assert written["scores-pos.md"].count("| 85.3 |\n") == like_paper
    assert ("| Paper |" in written["table2-structural-pos.md"]) == like_paper
