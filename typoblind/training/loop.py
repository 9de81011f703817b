"""The training loop."""

import itertools
import math
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from typoblind.config.runs import Run, stream
from typoblind.data.batches import pack, shuffled
from typoblind.data.examples import Examples
from typoblind.model.network import Network
from typoblind.model.typology import gradient_scale
from typoblind.training.checkpoint import Checkpoint, Curves
from typoblind.training.erasure import REFITS
from typoblind.training.hardware import Hardware
from typoblind.training.optimiser import Optimiser


def train(
    network: Network,
    examples: Examples,
    run: Run,
    hardware: Hardware,
    report: Callable[[float, Curves], None],
    refit: Callable[[], None] = lambda: None,
    checkpoint: Checkpoint | None = None,
) -> tuple[Curves, bool]:
    """Trains in place, and tells `report` the share of steps done. Returns the curves, and whether it diverged.

    `refit` is called at even intervals, for the eraser.
    """
    settings = run.training
    steps = settings.epochs * math.ceil(len(examples) / settings.batch_size)
    optimiser = Optimiser(network, settings, steps)
    model: nn.Module = network.train()
    if hardware.workers > 1:  # every worker built the same weights, so nothing needs sending
        model = DistributedDataParallel(network, init_sync=False, broadcast_buffers=False)
    torch.manual_seed(stream(run.seed, "dropout", hardware.rank))

    names = ["loss", "typology_loss", "typology_accuracy", "gradient_scale"] if network.typology else ["loss"]
    curves = (checkpoint and checkpoint.restore(network, optimiser)) or {name: [] for name in names}
    unread: list[Tensor] = []
    read_every = min(max(steps // 50, 1), 20)  # reading a loss waits for the device

    batches = enumerate(shuffled(examples, settings.batch_size, settings.epochs, run.seed))
    for step, batch in itertools.islice(batches, len(curves["loss"]), None):
        if step % math.ceil(steps / REFITS) == 0:
            refit()
        scale = gradient_scale(run, step / steps)
        unread.append(_backward(model, batch, len(network.sluice.alpha), scale, hardware))
        optimiser.step(step)

        if network.typology:
            curves["gradient_scale"].append(scale)
        if len(unread) == read_every or step + 1 == steps:
            values = hardware.sum(torch.stack(unread)).cpu()
            unread.clear()
            values[:, 2] *= 100
            for name, column in zip(names, values.T.tolist(), strict=False):
                curves[name] += column
            report((step + 1) / steps, curves)
            if not values.isfinite().all():
                return curves, True
            if checkpoint:
                checkpoint.save_if_due(network, optimiser, curves)
    return curves, not all(parameter.isfinite().all() for parameter in network.parameters())


def _backward(model: nn.Module, batch: Examples, languages: int, scale: float, hardware: Hardware) -> Tensor:
    """Leaves the whole batch's gradients in the model, and returns this worker's share of the losses."""
    windows_L = torch.from_numpy(np.bincount(batch.languages, minlength=languages)).to(hardware.device)
    parts, weight = _share(batch, hardware)
    total = torch.zeros(3, device=hardware.device)
    for part in parts:
        with model.no_sync() if isinstance(model, DistributedDataParallel) and part is not parts[-1] else nullcontext():
            losses = model(pack(part, hardware.device), len(batch.labels), windows_L, scale)
            # DDP averages the workers' gradients, and the shares must add up.
            ((losses.task + losses.typology) * (weight * hardware.workers)).backward()
        total += torch.stack(list(losses)).detach() * weight
    return total


def _share(batch: Examples, hardware: Hardware) -> tuple[list[Examples], float]:
    """This worker's examples, in parts, and their weight. A worker left with none steps on one that weighs nothing."""
    if hardware.workers == hardware.accumulate == 1:
        return [batch], 1.0
    order = np.argsort(batch.total(batch.lengths), kind="stable")  # dealt by length, for equal work
    mine, parts = order[hardware.rank :: hardware.workers], hardware.accumulate
    if not len(mine):
        return [batch.take(order[:1])], 0.0
    return [batch.take(mine[part::parts]) for part in range(min(parts, len(mine)))], 1.0
