"""One Ray Tune trial: a Ray Train `TorchTrainer` whose workers train some runs in turn."""

from typing import Any

import ray.train
import ray.train.torch
import ray.tune
import torch

from typoblind.results.record import Record
from typoblind.sweep.rendezvous import FileStoreConfig
from typoblind.sweep.trials import STARTS, Trial

_LOST_WORKERS = 20
"""Restarts beyond those that the runs' own faults can use up."""


def run_trial(trial: Trial) -> None:
    record = Record(trial.record)
    try:
        problem = None if record.work.is_stopping() else _trainer(trial, record).fit().return_value
    except ray.train.TrainingFailedError as error:
        problem = str(error)
    for run in filter(record.lacks, trial.runs) if problem else ():
        record.write_failure(run.id, record.failure(run.id) or str(problem))
    ray.tune.report({"runs": len(trial.runs)})


def _trainer(trial: Trial, record: Record) -> Any:
    allocation = trial.allocation
    return ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={"trial": trial},
        torch_config=FileStoreConfig(folder=str(trial.scratch)) if trial.scratch else None,
        scaling_config=ray.train.ScalingConfig(
            num_workers=allocation.workers,
            use_gpu=bool(allocation.gpu),
            resources_per_worker={"CPU": allocation.cpus} | ({"GPU": allocation.gpu} if allocation.gpu else {}),
        ),
        run_config=ray.train.RunConfig(
            name=ray.tune.get_context().get_trial_id(),
            storage_path=str(record.work.place / "train"),
            failure_config=ray.train.FailureConfig(max_failures=STARTS * len(trial.runs) + _LOST_WORKERS),
        ),
    )


def _work(config: dict[str, Any]) -> str | None:
    from typoblind.sweep.worker import work

    trial: Trial = config["trial"]
    return work(trial, ray.train.torch.get_device() if trial.allocation.gpu else torch.device("cpu"))
