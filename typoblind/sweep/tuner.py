"""Runs a job's trials on Ray Tune. `launch` starts this module as a process of its own."""

import sys
from typing import Any

import ray
import ray.tune
import torch

from typoblind.config.errors import UserError
from typoblind.results.record import Record
from typoblind.sweep.launch import Job, receive
from typoblind.sweep.trial import Trial, run_trial
from typoblind.sweep.trials import allocate, deal
from typoblind.training.hardware import ALLOCATOR

_HEAD = "node:__internal_head__"


def _connect(job: Job) -> list[dict[str, float]]:
    options: dict[str, Any] = {"address": job.address}
    if not job.address:
        options = {
            "address": "local",
            "include_dashboard": False,
            "num_gpus": torch.cuda.device_count(),  # Ray would also count cards that this torch cannot use
            "object_store_memory": 256 * 2**20,  # data travels through the record
            "_temp_dir": str(job.scratch),
        }
    try:
        ray.init(runtime_env={"env_vars": ALLOCATOR}, **options)
    except (ConnectionError, ValueError) as error:
        if not job.address:
            raise
        raise UserError(f"--address {job.address}: no Ray cluster answers there; check it") from error
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def tune(job: Job) -> None:
    allocation = allocate(job.resources, _connect(job))
    scratch = None if job.address else job.scratch
    trials = [
        Trial(job.record, [job.runs[run] for run in runs], allocation, job.resources.precision, scratch)
        for runs in deal(job.work, allocation)
    ]
    ray.tune.Tuner(
        # A trial's driver holds no core, or it could take the one that its own workers wait for.
        ray.tune.with_resources(ray.tune.with_parameters(run_trial, trials=trials), {_HEAD: 0.001}),
        param_space={"trial": ray.tune.grid_search(list(range(len(trials))))},
        tune_config=ray.tune.TuneConfig(max_concurrent_trials=allocation.trials, reuse_actors=True),
        run_config=ray.tune.RunConfig(name="tune", storage_path=str(Record(job.record).work), verbose=1),
    ).fit()


if __name__ == "__main__":
    received = receive()
    try:
        tune(received)
    except UserError as mistake:
        received.refusal.write_text(str(mistake), encoding="utf-8")
        sys.exit(2)
