import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import DEVICES, conllu, plan_for, train_here

from typoblind.config.runs import METHOD
from typoblind.config.section import SAMPLE
from typoblind.config.settings import Resources
from typoblind.training.hardware import Hardware


def outcome(record, run):
    result = record.result(run)
    arrays = {name: array.tobytes() for name, array in record.arrays(run).items()}
    return result.scores, result.alpha, record.curves(run)["loss"], arrays


@pytest.mark.parametrize("bf16", [False, True])
def test_lambda_zero_gives_the_baselines_result_and_lambda_one_does_not(bert, tmp_path, bf16):
    plan = plan_for(bert, **{"lambda": [0, 1]})
    record = train_here(plan, tmp_path, Hardware(torch.device("cpu"), bf16))
    baseline, *others = plan.entries
    assert len(others) == 4
    for entry in others:
        assert (outcome(record, entry.id) == outcome(record, baseline.id)) == (entry.strength == 0)


def test_a_seed_gives_the_same_result_alone_or_after_other_runs(bert, tmp_path):
    alone, together = plan_for(bert, conditions="predict:syntax", seeds=[1]), plan_for(bert, seeds=2)
    (run,) = alone.runs
    assert list(together.runs)[-1] == run
    first, second = train_here(alone, tmp_path / "a"), train_here(together, tmp_path / "b")
    assert outcome(first, run) == outcome(second, run)
    assert outcome(second, list(together.runs)[-2]) != outcome(second, run)


@pytest.mark.parametrize("device", DEVICES)
def test_the_model_learns_and_alpha_moves(bert, tmp_path, device):
    plan = plan_for(bert, conditions="predict:syntax", training={"epochs": 25, "lr": 3e-3, "head_lr": 3e-3})
    record = train_here(plan, tmp_path, Hardware.of_process(torch.device(device), Resources()))
    (run,) = plan.runs
    curves, alpha = record.curves(run), np.array(record.result(run).alpha)
    assert np.mean(curves["loss"][-4:]) < 0.6 * curves["loss"][0]
    assert np.mean(curves["typology_accuracy"][-4:]) > 75
    assert alpha[~np.eye(4, dtype=bool)].std() > 1e-3


def test_seeded_reference_losses(bert, tmp_path):
    """If these must change, stored runs no longer match new ones: raise METHOD."""
    plan = plan_for(bert)
    record = train_here(plan, tmp_path)
    last = [record.curves(run)["loss"][-1] for run in plan.runs]
    assert (METHOD, last) == (1, pytest.approx([2.733754, 2.760010, 2.764515], abs=2e-5))


def test_every_test_word_is_scored_in_a_300_word_sentence_too(bert, tmp_path):
    data = shutil.copytree(SAMPLE, tmp_path / "data")
    tags = np.random.default_rng(0).choice(["NOUN", "VERB", "ADP"], 300)
    long = " ".join(f"{'word'[: 1 + n % 4]}/{tag}" for n, tag in enumerate(tags))
    odd = f"\u200b/X {'a-' * 200}/SYM [SEP]/X"  # no pieces; more than a window holds; a special token
    (data / "ud/en_sample-ud-test.conllu").write_text(conllu("Hi/INTJ", long, odd), encoding="utf-8")
    plan = plan_for(bert, conditions="baseline", data={"dir": data})
    record = train_here(plan, tmp_path / "out")
    (run,) = plan.runs

    result, arrays = record.result(run), record.arrays(run)
    (score,) = (s for s in result.scores if (s.language, s.split) == ("en", "test"))
    gold, predicted = arrays["test/en/gold"], arrays["test/en/predicted"]
    assert [result.labels[label] for label in gold] == ["INTJ", *tags, "X", "SYM", "X"]
    assert (score.n, len(predicted), arrays["test/en/lengths"].tolist()) == (304, 304, [1, 300, 3])
    assert predicted.min() >= 0
    assert score.score == pytest.approx(100 * np.mean(gold == predicted))


def test_a_language_without_training_data_is_zero_shot_and_has_no_alpha(bert, tmp_path):
    data = shutil.copytree(SAMPLE, tmp_path / "data")
    for split in ("train", "dev"):
        (data / f"ud/fi_sample-ud-{split}.conllu").unlink()
    plan = plan_for(bert, conditions="blind:syntax", data={"dir": data})
    result = train_here(plan, tmp_path / "out").result(plan.entries[0].id)
    assert result.languages == ["en", "ja", "tr"]
    assert np.shape(result.alpha) == (3, 3)
    assert [(s.language, s.split) for s in result.scores if s.zero_shot] == [("fi", "test")]


def test_a_diverged_run_ends_early_and_is_recorded_without_scores(bert, tmp_path):
    plan = plan_for(bert, conditions="baseline", training={"lr": 1e30, "epochs": 10})
    record = train_here(plan, tmp_path)
    (run,) = plan.runs
    assert (record.result(run).status, record.result(run).scores) == ("diverged", [])
    assert not np.isfinite(record.curves(run)["loss"][-1])
    assert len(record.curves(run)["loss"]) < 10


def test_training_imports_no_orchestration():
    code = "import sys, typoblind.training.run; print({'ray', 'mlflow', 'optuna', 'datasets'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
