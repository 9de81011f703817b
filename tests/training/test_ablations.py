import dataclasses

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import CPU, network_for, plan_for, train_here, write_xnli

from typoblind.config.errors import UserError
from typoblind.training.evaluate import predict


def trained(bert, folder, **changes):
    plan = plan_for(bert, **{"conditions": "blind:syntax", "keep": True} | changes)
    record, (run,) = train_here(plan, folder), plan.runs
    return record.result(run), load_file(record.weights(run).path), record.curves(run)


def ids(bert, **changes):
    return list(plan_for(bert, **{"conditions": "baseline"} | changes).runs)


def test_each_kind_of_sluice(bert, tmp_path):
    plain, weights, _ = trained(bert, tmp_path / "a", model={"sluice_layers": 0})
    assert (plain.alpha, weights["head.weight"].shape[1], any("sluice" in name for name in weights)) == ([], 32, False)
    apart, weights, _ = trained(bert, tmp_path / "b", model={"alpha": "identity"})
    assert np.array_equal(apart.alpha, np.eye(4))
    assert not torch.equal(*weights["sluice.weight"].chunk(4)[:2])
    soft = np.array(trained(bert, tmp_path / "c", model={"alpha": "softmax"})[0].alpha)
    assert (soft.sum(1), soft.diagonal()) == (pytest.approx(np.ones(4)), pytest.approx(np.full(4, 0.5), abs=0.05))
    assert soft.diagonal().std() > 1e-4
    deep = trained(bert, tmp_path / "d", model={"sluice_layers": 2})[0]
    assert deep.alphas[0] != deep.alphas[1]
    np.testing.assert_allclose(deep.alpha, np.mean(deep.alphas, 0), atol=1e-6)


@pytest.mark.parametrize("task", ["pos", "xnli"])
def test_frozen_layers_stay_as_they_were(bert, tmp_path, task):
    pairs = {"tasks": "xnli", "languages": ["en", "es", "tr"], "data": {"dir": str(write_xnli(tmp_path / "data"))}}
    changes = {"model": {"frozen": 1, "sluice_layers": 2}, **(pairs if task == "xnli" else {})}
    after, before = trained(bert, tmp_path / "out", **changes)[1], network_for(bert)[0].state_dict()
    for name in (
        name for name in before if name.startswith("encoder.") and name.split(".")[2] not in {"words", "row_of"}
    ):
        assert torch.equal(after[name], before[name]) != name.startswith("encoder.layers.1"), name
    table = network_for(bert)[0].encoder.embeddings.table
    assert torch.equal(after["encoder.embeddings.words"], table[after["encoder.embeddings.row_of"] >= 0])


def test_steps_give_less_data_the_same_ramp(bert, tmp_path):
    small, large = (trained(bert, tmp_path / str(n), data={"train_size": n}, training={"steps": 7})[2] for n in (3, 16))
    assert (len(small["loss"]), small["gradient_scale"]) == (7, large["gradient_scale"])


def test_settings_that_give_the_same_run_give_the_same_id(bert):
    assert ids(bert, training={"steps": 8, "epochs": 9}) == ids(bert) != ids(bert, training={"steps": 9})
    assert ids(bert, model={"sluice_layers": 0, "alpha": "softmax", "width": 3}) == ids(
        bert, model={"sluice_layers": 0}
    )
    assert ids(bert, model={"frozen": 2}, training={"lr": 1}) == ids(bert, model={"frozen": "all"})
    assert ids(bert, typology={"zero_shot": "similarity"}, keep=True) == ids(bert)
    changes = [{"frozen": 1}, {"frozen": 2}, {"alpha": "identity"}, {"alpha": "softmax"}, {"sluice_layers": 2}, {}]
    assert len({ids(bert, model=change)[0] for change in changes}) == len(changes)


@pytest.mark.parametrize("change", [{"model": {"frozen": "all"}}, {"model": {"frozen": 2}}, {"training": {"lr": 0}}])
def test_what_can_only_give_a_false_null_is_refused(bert, change):
    for mode in ("blind", "predict", "placebo"):
        with pytest.raises(UserError, match="would equal the baseline"):
            plan_for(bert, conditions=f"{mode}:syntax", **change)
    assert len(plan_for(bert, conditions=["baseline", "erase:object_verb"], **change).runs) == 2


def test_a_held_out_language_changes_nothing_in_training_or_on_dev(bert, tmp_path):
    held, _, held_curves = trained(bert, tmp_path / "a", data={"held_out": "fi"})
    without, _, curves = trained(bert, tmp_path / "b", languages=["en", "ja", "tr"])
    assert (held_curves, held.mean("dev"), held.alpha) == (curves, without.mean("dev"), without.alpha)
    (score,) = (score for score in held.scores if score.language == "fi")
    assert (score.split, score.zero_shot, held.mean("test", True)) == ("test", True, score.score)
    with pytest.raises(UserError, match="not among the sweep's languages"):
        plan_for(bert, data={"held_out": "es"})


def test_a_zero_shot_row_can_be_weighted_by_similarity(bert):
    changes = {"data": {"held_out": "tr"}, "typology": {"zero_shot": "similarity"}}
    network, _, run = network_for(bert, **changes)
    weights = dict(zip(["en", "fi", "ja"], run.lenders["tr"], strict=True))
    assert (max(weights, key=weights.get), sum(weights.values())) == ("ja", pytest.approx(1, abs=1e-5))
    with torch.no_grad():
        network.sluice.weight.normal_()
    turkish = plan_for(bert, **changes).corpus.splits["test"]["tr"]
    japanese = predict(network, dataclasses.replace(turkish, languages=turkish.languages - 1), CPU).predictions
    assert np.array_equal(predict(network, turkish, CPU, [0.0, 0.0, 1.0]).predictions, japanese)
    assert not np.array_equal(predict(network, turkish, CPU).predictions, japanese)


def test_each_feature_gets_a_condition_and_those_that_split_alike_share_one(bert, tmp_path):
    (table := tmp_path / "f.csv").write_text("language,a,b,c,d\nen,x,p,x,x\nfi,x,p,y,x\nja,y,q,y,y\ntr,y,q,y,\n")
    typology = {"table": str(table), "groups": {"mine": ["a", "b", "c", "d"]}}
    plan = plan_for(bert, conditions="blind:Each(mine)", typology=typology, keep="blind:c")
    assert [(str(run.condition), run.keep) for run in plan.runs.values()] == [
        ("blind:a", False),
        ("blind:c", True),
        ("blind:d", False),
    ]
    assert plan.plan.recipes[0].part.each == {"mine": {"a": ["a", "b"], "c": ["c"], "d": ["d"]}}
    assert ids(bert, conditions="blind:c", typology=typology)[0] in plan.runs
