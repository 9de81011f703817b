import dataclasses

import numpy as np
import pytest
import torch
from support import CPU, DEVICES, plan_for, train_here

from typoblind.results.record import Record
from typoblind.training import loop
from typoblind.training.hardware import Hardware

EVERY_STEP = dataclasses.replace(CPU, checkpoint_seconds=0)


def train(plan, folder, hardware, monkeypatch, steps=None):
    """Stops after so many steps, as a kill would. Returns the steps taken."""
    taken, backward = [], loop._backward

    def counted(*arguments):
        if len(taken) == steps:
            raise KeyboardInterrupt
        taken.append(None)
        return backward(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_backward", counted)
        try:
            train_here(plan, folder, hardware)
        except KeyboardInterrupt:
            assert steps is not None
    return len(taken)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("condition", "bf16"), [("blind:syntax", True), ("erase:object_verb", False)])
def test_a_run_stopped_twice_ends_as_an_undisturbed_one(bert, tmp_path, monkeypatch, condition, bf16, device):
    plan, hardware = plan_for(bert, conditions=condition, training={"epochs": 5}), Hardware(torch.device(device), bf16)
    often = dataclasses.replace(hardware, checkpoint_seconds=0)
    assert [train(plan, tmp_path / "a", often, monkeypatch, steps) for steps in (5, 8, None)] == [5, 8, 7]
    (run,), resumed, undisturbed = plan.runs, Record(tmp_path / "a"), train_here(plan, tmp_path / "b", hardware)
    exact = {"rtol": 0, "atol": 0 if device == "cpu" else 1e-3}
    np.testing.assert_allclose(resumed.curves(run)["loss"], undisturbed.curves(run)["loss"], **exact)
    np.testing.assert_allclose(resumed.result(run).alpha, undisturbed.result(run).alpha, **exact)
    assert not resumed.checkpoint(run).path.parent.exists()


@pytest.mark.parametrize("fault", ["damaged", "other precision"])
def test_a_checkpoint_that_cannot_be_used_starts_the_run_over(bert, tmp_path, monkeypatch, fault):
    plan = plan_for(bert, conditions="baseline")
    train(plan, tmp_path, dataclasses.replace(EVERY_STEP, bf16=fault == "other precision"), monkeypatch, 3)
    path = Record(tmp_path).checkpoint(plan.entries[0].id).path
    path.write_bytes(path.read_bytes()[: -100 if fault == "damaged" else None])
    assert train(plan, tmp_path, CPU, monkeypatch) == 8


def test_a_checkpoint_that_cannot_be_written_does_not_cost_the_run(bert, tmp_path):
    (tmp_path / "checkpoints").write_text("a file in the folder's place")
    plan = plan_for(bert, conditions="baseline")
    assert train_here(plan, tmp_path, EVERY_STEP).result(plan.entries[0].id).status == "finished"


def test_accumulating_gradients_gives_the_whole_batchs_result(bert, tmp_path):
    plan = plan_for(bert, conditions="blind:syntax", model={"dropout": 0}, training={"batch_size": 21})
    whole, parts = (train_here(plan, tmp_path / str(n), dataclasses.replace(CPU, accumulate=n)) for n in (1, 4))
    (run,) = plan.runs
    for name, curve in whole.curves(run).items():
        np.testing.assert_allclose(parts.curves(run)[name], curve, rtol=1e-4)
    assert (parts.result(run).scores, parts.result(run).environment.accumulate) == (whole.result(run).scores, 4)
