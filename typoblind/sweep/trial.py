"""One Ray Tune trial: a Ray Train `TorchTrainer` whose workers train some runs in turn."""

import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import ray.train
import ray.train.torch
import ray.tune
import torch

from typoblind.config.runs import Run
from typoblind.config.settings import Resources
from typoblind.data.examples import Corpus
from typoblind.results.record import Record
from typoblind.sweep.rendezvous import FileStoreConfig
from typoblind.sweep.trials import Allocation
from typoblind.training.hardware import Hardware
from typoblind.training.run import execute

_RESTARTS = 2
LESS_MEMORY = "raise resources.accumulate, which keeps the batch size, or lower resources.trials"


@dataclass(frozen=True)
class Trial:
    record: Path
    runs: list[Run]
    allocation: Allocation
    resources: Resources
    scratch: Path | None
    """The embedded Ray's folder; None on a cluster."""


def run_trial(trial: Trial) -> None:
    allocation = trial.allocation
    ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={"trial": trial},
        torch_config=FileStoreConfig(folder=str(trial.scratch)) if trial.scratch else None,
        scaling_config=ray.train.ScalingConfig(
            num_workers=allocation.workers,
            use_gpu=allocation.gpu,
            resources_per_worker={"CPU": allocation.cpus},
        ),
        run_config=ray.train.RunConfig(
            name=ray.tune.get_context().get_trial_id(),
            storage_path=str(Record(trial.record).work / "train"),
            # A run that raises takes the workers down with it, and the rest go on after a restart.
            failure_config=ray.train.FailureConfig(max_failures=len(trial.runs) + _RESTARTS),
        ),
    ).fit()
    ray.tune.report({"runs": len(trial.runs)})


def is_due(run: Run, record: Record) -> bool:
    if record.failure(run.id):
        return False
    return not record.has(run.id) or (run.is_stage and not record.weights(run.id).exists())


def _advice(error: Exception) -> str:
    """A failure's last line is the one that the user is shown."""
    lacks_memory = isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
    return f"out of memory; {LESS_MEMORY}\n" if lacks_memory else ""


def _work(config: dict[str, Any]) -> None:
    trial: Trial = config["trial"]
    record = Record(trial.record)
    torch.set_num_threads(trial.allocation.cpus)
    device = ray.train.torch.get_device() if trial.allocation.gpu else torch.device("cpu")
    hardware = Hardware.of_process(device, trial.resources)
    load_corpus = lru_cache(maxsize=4)(Corpus.load)
    left = hardware.gather([run for run in trial.runs if is_due(run, record)])[0]
    for run in left:
        if run.start and not record.weights(run.start.id).exists():
            record.write_failure(run.id, "its English stage failed or diverged")
            continue
        try:
            execute(run, load_corpus(record.corpus(run.corpus)), record, hardware)
        except Exception as error:
            if not record.failure(run.id):  # the other workers only see their peer go
                record.write_failure(run.id, traceback.format_exc() + _advice(error))
            raise
