import numpy as np
import pytest
from records import DIVERGED, write_record
from scipy import stats
from support import settings_for, train_here

from typoblind.analysis.report import write_report
from typoblind.analysis.results import Results
from typoblind.config.settings import Sweep
from typoblind.sweep.plan import make_plan

OWN = {"baseline": [90, 91, 89.5, 90.2], "blind:syntax": [89, 90.2, 88.3, 89.3]}
OTHER = {"baseline": [80, 81.5, 79, 80.4], "blind:syntax": [76, 77.9, 75.1, 76.2]}


def compared(folder, other):
    records = [write_record(folder / "a", OWN), write_record(folder / "b", other, tag="b", setup="other")]
    return Results(records).variants.set_index("condition")


def test_a_change_in_effect_is_a_paired_test_of_the_two_effects(tmp_path):
    table = compared(tmp_path, OTHER)
    ours, theirs = (np.subtract(scores["blind:syntax"], scores["baseline"]) for scores in (OTHER, OWN))
    for row, pair in (
        (table.loc["blind:syntax"], (ours, theirs)),
        (table.loc["baseline"], (OTHER["baseline"], OWN["baseline"])),
    ):
        test = stats.ttest_rel(*pair)
        assert [row.p, row.ci_low, row.ci_high] == pytest.approx([test.pvalue, *test.confidence_interval()])
        assert ([row.value, row.against_value], row.differs) == (pytest.approx(np.mean(pair, 1)), True)


def test_a_lower_score_alone_is_no_change_in_effect(tmp_path):
    lower = {"baseline": [80, 81, 79.5, 80.2], "blind:syntax": [79.05, 80.1, 78.35, 79.3]}
    row = compared(tmp_path, lower).loc["blind:syntax"]
    assert (row.differs, row.equivalent) == (False, True)


def test_a_diverged_run_takes_the_mark_away(tmp_path):
    row = compared(tmp_path, OTHER | {"baseline": [80, 81.5, 79, DIVERGED]}).loc["blind:syntax"]
    assert (row.seeds, row.p_holm < 0.05, row.differs, "1 diverged" in row.note) == (3, True, False, True)


def test_the_report_covers_every_kind_of_variant(bert, tmp_path):
    changes = {
        "": {},
        "plain": {"model": {"sluice_layers": 0}},
        "apart": {"model": {"alpha": "identity"}},
        "strong": {"lambda": 3},
        "each": {"conditions": ["baseline", "blind:each(syntax)"]},
    }
    base = {"seeds": 2, "conditions": ["baseline", "blind:syntax"], "training": {"epochs": 1}}
    plan = make_plan({name: Sweep.model_validate(settings_for(bert, **base | c)) for name, c in changes.items()})
    record = train_here(type("Planned", (), {"plan": plan}), tmp_path)
    results = write_report([record], record.report)
    assert len(record.recorded()) == len(results.entries) - 4  # two variants have the sweep's own baseline
    assert f"{len(record.recorded())} of {len(record.recorded())} runs" in (record.report / "index.html").read_text()
    assert "against λ=1" in results.variants.set_index(["variant", "condition"]).note["strong", "blind:syntax"]
    assert "plain" not in set(results.sharing["variant"])
    assert "apart" in (record.report / "tables/variants-pos.md").read_text()
    assert (record.report / "figures/each-pos-each-syntax.pdf").exists()
