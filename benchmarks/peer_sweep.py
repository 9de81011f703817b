"""A sweep from stock parts: one Ray Tune and Ray Train trial a run, each with the `transformers` Trainer.

`sweep.py` starts it. It borrows typoblind's prepared data, and does no probing, tracking or reporting.
"""

import json
import sys
from pathlib import Path
from typing import Any

import ray
import ray.train.torch
import ray.tune
import torch
from safetensors.torch import load_file, save_file

from typoblind.config.runs import Run
from typoblind.config.settings import Resources
from typoblind.config.sweepfile import load_sweep
from typoblind.data.examples import Corpus, Examples
from typoblind.results.record import Record
from typoblind.sweep.plan import make_plan
from typoblind.sweep.rendezvous import FileStoreConfig
from typoblind.sweep.schedule import Schedule
from typoblind.training.hardware import Hardware


def _work(config: dict[str, Any]) -> None:
    from peer import PaddedModel, predict_peer, train_peer

    run, corpus, out = config["run"], config["corpus"], config["out"]
    hardware, model = Hardware.of_process(torch.device("cpu"), Resources()), PaddedModel(run, corpus)
    if run.start:
        model.go_on_from(load_file(out / f"{run.start.id}.safetensors"))
    train_peer(model, run, corpus.sample(run.train_size, run.seed), hardware, "grouped")
    if run.is_stage:
        save_file(model.state_dict(), out / f"{run.id}.safetensors")
    means = {}
    for split, languages in corpus.splits.items():
        if split != "train" and languages:
            _, *columns = zip(*predict_peer(model, Examples.join(list(languages.values())), hardware), strict=True)
            language, hit = map(torch.cat, columns)
            means[split] = 100 * float((language.bincount(hit.float()) / language.bincount()).mean())
    (out / f"{run.id}.json").write_text(json.dumps(means))


def _trial(config: dict[str, Any], runs: list[Run], corpora: dict[str, Corpus], out: Path, cores: int) -> None:
    run = runs[config["run"]]
    ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={"run": run, "corpus": corpora[run.corpus], "out": out},
        torch_config=FileStoreConfig(),  # no process group for one worker, so nothing listens
        scaling_config=ray.train.ScalingConfig(num_workers=1, resources_per_worker={"CPU": cores}),
        run_config=ray.train.RunConfig(name=run.id, storage_path=str(out / "train")),
    ).fit()


def main(out: Path, sweep: Path, data: Path, overrides: list[str]) -> None:
    plan = make_plan(load_sweep(sweep, overrides, data))
    ray.init("local", include_dashboard=False, resources={"slot": 1})
    cores = int(ray.cluster_resources()["CPU"])
    for stages in (True, False):
        if runs := [run for run in Schedule(plan.recipes, Record(out)).runs.values() if run.is_stage == stages]:
            trial = ray.tune.with_parameters(_trial, runs=runs, corpora=plan.corpora, out=out, cores=cores)
            ray.tune.Tuner(
                ray.tune.with_resources(trial, {"slot": 1}),
                param_space={"run": ray.tune.grid_search(list(range(len(runs))))},
                tune_config=ray.tune.TuneConfig(reuse_actors=True),
                run_config=ray.tune.RunConfig(storage_path=str(out / "tune"), verbose=1),
            ).fit()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), sys.argv[4:])
