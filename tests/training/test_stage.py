import numpy as np
import pytest
import torch
from support import CPU, plan_for, train_here, write_xnli

from typoblind.data.batches import pack
from typoblind.sweep.schedule import Schedule
from typoblind.training.evaluate import predict
from typoblind.training.run import build_network


@pytest.fixture
def xnli(bert, tmp_path):
    data = write_xnli(tmp_path / "data")
    (data / "xnli/dev-tr.tsv").unlink()

    def plan(**changes):
        defaults = {"tasks": "xnli", "languages": ["en", "es", "tr"], "conditions": "baseline", "data": {"dir": data}}
        return plan_for(bert, **defaults | changes)

    return plan


def test_the_pair_path_learns_and_a_language_with_only_a_test_set_is_zero_shot(xnli, tmp_path):
    plan = xnli(english={"epochs": 15, "lr": 3e-3})
    result = train_here(plan, tmp_path / "out").result(plan.entries[0].id)
    assert [(s.language, s.n, s.zero_shot) for s in result.scores if s.split == "test"] == [
        ("en", 12, False),
        ("es", 12, False),
        ("tr", 12, True),
    ]
    assert result.mean("test") > 90


def test_every_language_starts_as_the_english_stage_ended(xnli, tmp_path):
    plan = xnli(english={"epochs": 3})
    record, (stage,), (run,) = train_here(plan, tmp_path / "out"), plan.stages, plan.runs.values()
    assert record.result(stage.id).alpha == [[1.0]]
    few = plan.corpus.sample(1, 0)  # most of the rows that the stage trained are no parameters here
    network = build_network(run, plan.corpus, few, CPU, record).eval()
    dev = plan.prepared.english.splits["dev"]["en"]
    np.testing.assert_allclose(predict(network, dev, CPU).vectors[:, 0], record.arrays(stage.id)["dev/en/first"])
    batch = pack(dev, CPU.device)
    english = network.read(batch)[1]
    assert 100 * np.mean(english.argmax(1).numpy() == dev.labels) == pytest.approx(record.result(stage.id).mean("dev"))
    batch.languages_W.fill_(1)
    torch.testing.assert_close(network.read(batch)[1], english)


def test_a_stage_depends_on_its_seed_and_its_own_settings_alone(xnli):
    (stage,) = xnli().stages
    others = {"conditions": "predict:language", "lambda": [1, 2], "languages": ["es", "en"], "training": {"epochs": 7}}
    assert [run.id for run in xnli(**others).stages] == [stage.id]
    assert stage.id not in {
        run.id for changes in ({"seeds": [1]}, {"english": {"size": 9}}) for run in xnli(**changes).stages
    }


def test_a_stage_whose_weights_were_deleted_is_trained_again_only_if_needed(xnli, tmp_path):
    plan = xnli()
    record = train_here(plan, tmp_path / "out")
    record.weights(plan.stages[0].id).delete()
    assert Schedule(plan.plan.recipes, record).to_train() == []
    more = xnli(conditions=["baseline", "blind:language"]).plan.recipes
    assert [entry.role or entry.condition for entry in Schedule(more, record).to_train()] == [
        "English stage",
        "blind:language",
    ]
