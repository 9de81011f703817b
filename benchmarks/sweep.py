"""A whole sweep on the CPU, from command to result: typoblind, and then the same runs from stock parts.

python benchmarks/sweep.py benchmarks/pos.yaml --data DIR [--set KEY=VALUE]

Scores are accuracies, so the task is not NER. The machine's matrix product is timed around each, to show any drift.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import torch
import typer
from training import PASSES, matrix_limit

from typoblind.cli.options import Overrides
from typoblind.config.settings import Resources
from typoblind.results.record import Record
from typoblind.sweep.launch import EVERYWHERE, embedded
from typoblind.training.hardware import Hardware


def _timed(command: list[object], log: Path, environment: dict[str, str] | None = None) -> tuple[float, float]:
    began = time.time()
    with log.open("ab") as output:
        done = subprocess.run([sys.executable, *map(str, command)], stdout=output, stderr=output, env=environment)
    if done.returncode:
        sys.exit(log.read_text()[-3000:])
    return began, time.time() - began


def _show_limit() -> None:
    hardware = Hardware.of_process(torch.device("cpu"), Resources())
    print(f"Matrix product: {max(matrix_limit(hardware) for _ in range(5)) / 1e9:.0f} GFLOP/s", flush=True)


def main(sweep: Path, data: Annotated[Path, typer.Option()], overrides: Overrides = None) -> None:
    with tempfile.TemporaryDirectory(prefix="tb-", dir="/tmp") as scratch:
        folder, log = Path(scratch), Path(scratch) / "log"
        settings = [sweep, "--data", data, *(f"--set={override}" for override in [*(overrides or ()), "name=ours"])]
        _timed(["-m", "typoblind", "fetch", *settings], log)  # both find the data prepared
        _show_limit()
        command = ["-m", "typoblind", "run", *settings, "--out", folder]
        began, ours = _timed(command, log)
        record = Record(folder / "ours")
        runs = sorted(map(record.result, record.recorded()), key=lambda run: run.started)
        ends = [run.started + run.training_seconds + run.evaluation_seconds for run in runs]
        gaps = [f"{after.started - end:.1f}" for end, after in zip(ends, runs[1:], strict=False)]
        training, evaluation = (sum(getattr(run, f"{kind}_seconds") for run in runs) for kind in PASSES)
        print(f"typoblind: {ours:.0f} s, of which {training:.0f} training and {evaluation:.0f} evaluating")
        print(f"First step after {runs[0].started - began:.0f} s")
        print(f"Seconds between runs, with building their models: {' '.join(gaps)}")
        for name, again in {"again": command, "status": ["-m", "typoblind", "status", record.folder]}.items():
            print(f"{name}: {_timed(again, log)[1]:.1f} s")
        _show_limit()

        (folder / "peer").mkdir()
        environment = os.environ | EVERYWHERE | embedded(folder) | {"PYTHONPATH": str(Path(__file__).parent.resolve())}
        peer = [Path(__file__).with_name("peer_sweep.py"), folder / "peer", sweep, data, *(overrides or ())]
        theirs = _timed(peer, log, environment)[1]
        print(f"Stock parts: {theirs:.0f} s, which is {theirs / ours:.2f}x")
        _show_limit()
        print("\n| Run | Test score, typoblind | Stock parts |\n|---|--:|--:|")
        for entry in record.manifest().entries:
            score = json.loads((folder / "peer" / f"{entry.id}.json").read_text())["test"]
            print(f"| {entry.name} | {record.result(entry.id).mean('test'):.1f} | {score:.1f} |")


if __name__ == "__main__":
    typer.run(main)
