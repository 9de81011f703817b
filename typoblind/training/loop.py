"""The training loop."""

import itertools
import math
from collections.abc import Callable
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from typoblind.config.runs import Run, stream
from typoblind.data.batches import shuffled
from typoblind.data.examples import Examples
from typoblind.model.network import Network
from typoblind.model.typology import gradient_scale
from typoblind.training.checkpoint import Checkpoint, Curves
from typoblind.training.erasure import REFITS
from typoblind.training.hardware import Hardware
from typoblind.training.optimiser import Optimiser
from typoblind.training.shares import Share, shares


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
    steps = run.training.steps_for(len(examples))
    names = ["loss", "typology_loss", "typology_accuracy", "gradient_scale"] if network.typology else ["loss"]
    read_every = min(max(steps // 50, 1), 20)  # reading a loss waits for the device
    unread: list[Tensor] = []
    with network.halved() as exact:
        optimiser = Optimiser(network, exact, run.training, steps)
        model: nn.Module = network.train()
        if hardware.workers > 1:  # every worker built the same weights, so nothing needs sending
            model = DistributedDataParallel(network, init_sync=False, broadcast_buffers=False)
        torch.manual_seed(stream(run.seed, "dropout", hardware.rank))
        curves = (checkpoint and checkpoint.restore(network, optimiser)) or {name: [] for name in names}

        first = len(curves["loss"])
        batches = itertools.islice(shuffled(examples, run.training.batch_size, run.seed), first, steps)
        for step, share in enumerate(shares(batches, network.languages, hardware), first):
            if step % math.ceil(steps / REFITS) == 0:
                refit()
            scale = gradient_scale(run, step / steps)
            unread.append(_backward(model, share, scale, hardware))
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
    # A sum is finite only if all its terms are, and takes one pass.
    return curves, not all(parameter.sum().isfinite() for parameter in network.parameters())


def _backward(model: nn.Module, share: Share, scale: float, hardware: Hardware) -> Tensor:
    """Leaves the whole batch's gradients in the model, and returns this worker's share of the losses."""
    total = torch.zeros(3, device=hardware.device)
    for part in share.parts:
        waits = isinstance(model, DistributedDataParallel) and part is not share.parts[-1]
        with model.no_sync() if waits else nullcontext():  # type: ignore[operator]
            losses = model(part, share.targets, share.windows_L, scale)
            # DDP averages the workers' gradients, and the shares must add up.
            ((losses.task + losses.typology) * (share.weight * hardware.workers)).backward()
        total += torch.stack(list(losses)).detach() * share.weight
    return total
