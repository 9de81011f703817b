"""Runs a job's trials on Ray Tune. `launch` starts this module as a process of its own."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import ray
import ray.tune
import torch

from typoblind.config.errors import UserError
from typoblind.config.runs import Run
from typoblind.results.record import LOG, Record
from typoblind.results.schema import Entry
from typoblind.sweep import nodes
from typoblind.sweep.launch import EVERYWHERE, Job, receive
from typoblind.sweep.recipe import Recipe
from typoblind.sweep.schedule import Schedule
from typoblind.sweep.trial import run_trial
from typoblind.sweep.trials import Trial, allocate, deal
from typoblind.training.hardware import ALLOCATOR


def _connect(job: Job) -> list[nodes.Node]:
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
        ray.init(runtime_env={"env_vars": ALLOCATOR | EVERYWHERE}, **options)
    except (ConnectionError, ValueError) as error:
        if not job.address:
            raise
        raise UserError(f"--address {job.address}: no Ray cluster answers there ({error}); check it") from error
    return nodes.at_most(job.resources) if job.address else nodes.alive()


def _listed_trial(config: dict[str, Any], trials: list[Trial]) -> None:
    run_trial(trials[config["trial"]])


def _search_trial(config: dict[str, Any], empty: Trial, recipes: list[Recipe]) -> None:
    from typoblind.sweep.searcher import waiting_runs

    record = Record(empty.record)
    runs = waiting_runs(Schedule(recipes, record).quests[config["search"]], record)
    run_trial(dataclasses.replace(empty, runs=runs))


class Phases:
    """English stages, searches and the reported runs, each on a Tuner of its own: no trial waits on another."""

    def __init__(self, job: Job) -> None:
        self._job, self._record = job, Record(job.record)
        self._allocation = allocate(job.resources, _connect(job))
        scratch = None if job.address else job.scratch
        self._empty = Trial(job.record, [], self._allocation, job.resources, scratch)

    def run(self) -> None:
        self._train(stages=True)
        if self._refresh().open_quests():
            from typoblind.sweep.searcher import Searches  # Optuna is slow to import

            trainable = ray.tune.with_parameters(_search_trial, empty=self._empty, recipes=self._job.recipes)
            self._fit(trainable, {}, search_alg=Searches(self._refresh, self._ended), num_samples=-1)
            self._train(stages=True)
        if not self._job.only_search:
            self._train(stages=False)

    def _refresh(self) -> Schedule:
        return self._job.refresh(self._record)

    def _ended(self, runs: list[Run]) -> None:
        """A run that is neither recorded nor failed would be dealt out again for ever."""
        ended = self._record.ended()
        for run in runs:
            if run.id not in ended and not self._record.work.is_stopping():
                self._record.write_failure(run.id, f"its trial ended without it; see {self._record.root / LOG}")

    def _train(self, *, stages: bool) -> None:
        schedule, failed = self._refresh(), self._record.failed()

        def wanted(entry: Entry) -> bool:
            return schedule.runs[entry.id].is_stage == stages and entry.id not in failed

        work = {entry.id: entry.work for entry in filter(wanted, schedule.to_train(only_search=self._job.only_search))}
        if work:
            dealt = ([schedule.runs[run] for run in runs] for runs in deal(work, self._allocation))
            trials = [dataclasses.replace(self._empty, runs=runs) for runs in dealt]
            space = {"trial": ray.tune.grid_search(list(range(len(trials))))}
            self._fit(ray.tune.with_parameters(_listed_trial, trials=trials), space)
            self._ended([schedule.runs[run] for run in work])

    def _fit(self, trainable: Callable[..., None], space: dict[str, Any], **options: Any) -> None:
        if self._record.work.is_stopping():
            return
        ray.tune.Tuner(
            # A trial's driver holds no core, or it could take the one that its own workers wait for.
            ray.tune.with_resources(trainable, {nodes.HEAD: 0.001}),
            param_space=space,
            tune_config=ray.tune.TuneConfig(
                max_concurrent_trials=self._allocation.trials, reuse_actors=True, **options
            ),
            run_config=ray.tune.RunConfig(
                storage_path=str(self._record.work.place / "tune"),
                failure_config=ray.tune.FailureConfig(max_failures=2),
                verbose=1,
            ),
        ).fit()


if __name__ == "__main__":
    received = receive()
    try:
        Phases(received).run()
    except UserError as mistake:
        received.refusal.write_text(str(mistake), encoding="utf-8")
        sys.exit(2)
