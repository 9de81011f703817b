import dataclasses
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from support import CPU, DEVICES, network_for, plan_for, train_here

from typoblind.config.settings import Resources
from typoblind.data.batches import pack
from typoblind.model.network import Network
from typoblind.training import loop
from typoblind.training.hardware import Hardware
from typoblind.training.optimiser import Optimiser
from typoblind.training.shares import shares


@pytest.mark.parametrize("device", DEVICES)
def test_fixed_shapes_change_neither_outputs_nor_gradients(bert, device):
    results, shapes = [], set()
    for fixed in (False, True):
        network, examples, _ = network_for(bert, hardware=Hardware(torch.device(device), False), model={"dropout": 0})
        batch = pack(examples.take(np.arange(9)), torch.device(device), fixed=fixed)
        losses = network(batch, 50, torch.ones(4, device=device), -1.0)
        sum(losses[:2]).backward()
        results.append([*losses, *(parameter.grad for parameter in network.parameters())])
    torch.testing.assert_close(*results)
    for count in range(30, 60):
        batch = pack(examples.take(np.arange(count)), torch.device("cpu"), fixed=True)
        shapes.add((*batch.pieces_P.shape, *batch.sources_RS.shape))
    assert len(shapes) <= 5


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("device", DEVICES)
def test_compiled_training_follows_eager_training(bert, tmp_path, device, bf16):
    plan = plan_for(bert, conditions="blind:syntax", model={"dropout": 0}, data={"train_size": 12})
    eager = Hardware(torch.device(device), bf16)
    # On a CPU the graph is captured and run, but no C++ is built from it.
    with torch.compiler.set_stance(force_backend="eager" if device == "cpu" else None):
        compiled = train_here(plan, tmp_path / "a", dataclasses.replace(eager, compile=True))
    (run,) = plan.runs
    expected = train_here(plan, tmp_path / "b", eager).curves(run)
    for name in ("loss", "typology_loss"):
        np.testing.assert_allclose(compiled.curves(run)[name], expected[name], rtol=5e-3 if bf16 else 1e-4)


def test_keeping_bf16_weights_gives_autocasts_own_result(bert, tmp_path, monkeypatch):
    plan, hardware = plan_for(bert, conditions="blind:syntax"), dataclasses.replace(CPU, bf16=True)
    monkeypatch.setattr("typoblind.model.network.lay_out", lambda _: {})  # its fused GELU rounds once less
    kept, (run,) = train_here(plan, tmp_path / "a", hardware), plan.runs
    monkeypatch.setattr(Network, "halved", lambda _: nullcontext({}))
    converted = train_here(plan, tmp_path / "b", hardware)
    assert (kept.curves(run), kept.result(run).scores) == (converted.curves(run), converted.result(run).scores)
    assert kept.result(run).alpha == converted.result(run).alpha


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_step_never_waits_for_the_gpu(bert):
    hardware = Hardware.of_process(torch.device("cuda"), Resources())
    network, examples, run = network_for(bert, hardware=hardware, adversary={"reads": "mean"})
    with network.halved() as exact:
        optimiser = Optimiser(network, exact, run.training, 2)
        torch.cuda.set_sync_debug_mode("error")
        try:
            for step, share in enumerate(shares([examples] * 2, 4, hardware)):
                loop._backward(network.train(), share, -1.0, hardware)
                optimiser.step(step)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert all(parameter.isfinite().all() for parameter in network.parameters())
