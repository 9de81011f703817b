"""A sweep's time on this machine, from a few steps of each of its tasks."""

import dataclasses
import itertools
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import torch

from typoblind.config.errors import UserError
from typoblind.config.runs import Run
from typoblind.config.settings import Resources
from typoblind.data.batches import shuffled
from typoblind.data.examples import Corpus, draw
from typoblind.results.record import Record
from typoblind.sweep.plan import Plan
from typoblind.sweep.recipe import Recipe
from typoblind.sweep.schedule import Schedule
from typoblind.sweep.trials import TRIAL_SECONDS, allocate
from typoblind.training.checkpoint import StoppedError
from typoblind.training.evaluate import predict
from typoblind.training.hardware import ALLOCATOR, Hardware
from typoblind.training.loop import train
from typoblind.training.run import build_network

_SECONDS = 6
_TRIAL_START_SECONDS = 20


@dataclass(frozen=True)
class Estimate:
    seconds: float
    """On one worker."""
    slots: int
    """The workers that this machine holds."""
    device: str


def estimate(plan: Plan, record: Record) -> Estimate:
    """Work that no task is known for yet, that of open searches, goes at the tasks' mean pace."""
    schedule, resources = Schedule(plan.recipes, record), plan.sweep.resources
    machine = {"CPU": os.cpu_count() or 1, "GPU": torch.cuda.device_count()}
    allocation = allocate(resources.model_copy(update={"workers": 1, "gpu": None, "trials_per_gpu": 1}), [machine])
    os.environ.update(ALLOCATOR)  # a process reads these only as it starts
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        paces = {}
        for part in plan.parts:
            key = (part.recipe.part.task, part.recipe.part.variant)
            measured = pool.submit(_pace, part.recipe, part.prepared.corpus, resources, allocation.cpus)
            paces[key], device = measured.result()
    seconds = sum(entry.work * paces[entry.task, entry.variant] for entry in schedule.to_train())
    seconds += (schedule.later_entries.work + schedule.later_helpers.work) * sum(paces.values()) / len(paces)
    trials = min(len(schedule.to_train()), seconds // TRIAL_SECONDS + 1) + schedule.later_helpers.runs
    return Estimate(seconds + trials * _TRIAL_START_SECONDS, allocation.trials, device)


def _pace(recipe: Recipe, corpus: Corpus, resources: Resources, cpus: int) -> tuple[float, str]:
    """Seconds for each operation of a run's estimated work, and the device."""
    torch.set_num_threads(cpus)
    gpu = torch.cuda.is_available() and resources.gpu is not False
    hardware = Hardware.of_process(torch.device("cuda" if gpu else "cpu"), resources)
    run = dataclasses.replace(recipe.run(recipe.conditions[0], 1.0, 0, {}), start=None)
    examples = corpus.sample(run.train_size, run.seed)
    with tempfile.TemporaryDirectory() as folder:
        network = build_network(run, corpus, examples, hardware, Record(folder))
    marks: list[tuple[int, float]] = []

    def mark(_: float, curves: dict[str, list[float]]) -> None:
        marks.append((len(curves["loss"]), time.perf_counter()))
        if len(marks) > 2 and marks[-1][1] - marks[1][1] > _SECONDS:
            raise StoppedError

    with suppress(StoppedError):
        train(network, examples, _brief(run, gpu=gpu), hardware, mark)
    if len(marks) < 3:
        raise UserError(f"{recipe.part.label}: training diverges at once, so it cannot be timed; lower training.lr")
    (first, began), (last, ended) = marks[1], marks[-1]
    batches = itertools.islice(shuffled(examples, run.training.batch_size, run.seed), first, last)
    training = (ended - began) / sum(len(batch.pieces) for batch in batches)
    some = examples.take(draw(len(examples), 4000 if gpu else 150, 0))
    began = time.perf_counter()
    predict(network, some, hardware)
    evaluation = (time.perf_counter() - began) / len(some.pieces)
    trained, read = recipe.corpus.pieces.passes(run)
    return (trained / 3 * training + read * evaluation) / recipe.work(run), hardware.describe().device


def _brief(run: Run, *, gpu: bool) -> Run:
    """A run reports about fifty times."""
    return dataclasses.replace(run, training=run.training.model_copy(update={"steps": 1000 if gpu else 50}))
