"""Sizes trials to the cluster and deals runs into them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.runs import Run
from typoblind.config.settings import Resources

TRIAL_SECONDS = 600
"""Ray Train takes many seconds to start its workers, so a trial trains several short runs in turn."""

STARTS = 6
"""Of a run that reaches no checkpoint, before it counts as failed."""
LESS_MEMORY = "raise resources.accumulate, which keeps the batch size, or lower resources.trials"

# Rough operations a second. They decide only which runs share a trial.
_CORE_SPEED = 2e11
_GPU_SPEED = 1e13
_MOST_CORES = 8


@dataclass(frozen=True)
class Allocation:
    workers: int
    cpus: int
    gpu: float
    """The share of a GPU that each worker has."""
    trials: int

    @property
    def devices(self) -> float:
        """What an hour of a trial takes from the budget."""
        return self.workers * (self.gpu or 1)

    @property
    def speed(self) -> float:
        return self.workers * (_GPU_SPEED if self.gpu else _CORE_SPEED * self.cpus)


@dataclass(frozen=True)
class Trial:
    record: str
    runs: list[Run]
    allocation: Allocation
    resources: Resources
    scratch: Path | None
    """The embedded Ray's folder; None on a cluster."""


def allocate(asked: Resources, nodes: Sequence[Mapping[str, float]]) -> Allocation:
    """Ray would wait for ever for what the cluster does not have, so that is an error here."""
    gpu = any(node.get("GPU") for node in nodes) if asked.gpu is None else asked.gpu
    cores = [int(node.get("CPU", 0)) for node in nodes]

    def room(cpus: int) -> int:
        fitting = zip((count // cpus for count in cores), nodes, strict=True)
        return sum(min(fit, asked.trials_per_gpu * int(node.get("GPU", 0))) if gpu else fit for fit, node in fitting)

    wanted = asked.workers * (asked.trials or 1)
    cpus = asked.cpus or next((n for n in range(1 if gpu else _MOST_CORES, 0, -1) if room(n) >= wanted), 1)
    if room(cpus) < asked.workers:
        gpus = sum(int(node.get("GPU", 0)) for node in nodes)
        raise UserError(
            f"resources: {asked.workers} worker(s) with {cpus} core(s){' and a GPU' if gpu else ''} each do not "
            f"fit on {sum(cores)} core(s) and {gpus} GPU(s); lower resources.workers, .cpus or .gpu"
        )
    fitting = room(cpus) // asked.workers
    share = math.floor(10_000 / asked.trials_per_gpu) / 10_000  # Ray counts in ten-thousandths
    return Allocation(asked.workers, cpus, gpu * share, min(asked.trials or fitting, fitting))


def deal(work: Mapping[str, float], allocation: Allocation) -> list[list[str]]:
    """Fills one trial a device at a time, in turn, so that runs finish in about the order given."""
    full = TRIAL_SECONDS * allocation.speed
    waves = math.ceil(sum(work.values()) / full / allocation.trials)
    limit = sum(work.values()) / (waves * allocation.trials)
    trials: list[list[str]] = []
    open_trials: list[list[str]] = []
    loads: list[float] = []
    for run, cost in work.items():
        if not loads or min(loads) + cost / 2 > limit:
            open_trials = [[] for _ in range(allocation.trials)]
            loads = [0.0] * allocation.trials
            trials += open_trials
        lightest = loads.index(min(loads))
        open_trials[lightest].append(run)
        loads[lightest] += cost
    return [trial for trial in trials if trial]
