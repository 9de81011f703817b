"""Everything around training, at the sizes of a large study.

python benchmarks/scale.py {data,probes,report,mlflow} [--data DIR]
"""

import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from typoblind.analysis.probes import Prober
from typoblind.config.conditions import GROUPS, PAPER, PAPER_GROUPS
from typoblind.config.settings import Typology
from typoblind.config.tasks import TASKS, XTREME
from typoblind.data.ud import find_treebanks
from typoblind.typology.catalogue import Catalogue

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
SEVENTEEN = [*PAPER, *(f"{mode}:{group}" for mode in ("placebo", "erase") for group in PAPER_GROUPS)]
COMMAND = [sys.executable, "-m", "typoblind"]
app = typer.Typer()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TYPOBLIND_CACHE"] = f"{folder}/cache"
        yield Path(folder)


def timed(what: str, *arguments: object) -> None:
    started = time.perf_counter()
    child = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{what} failed")
    print(f"{what}: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB", flush=True)


@app.command()
def data(data: Annotated[Path, typer.Option()]) -> None:
    """`plan` with an empty cache and again with a full one. Larger corpora repeat the sentences of `data`."""
    with scratch() as folder:
        sweep = folder / "sweep.yaml"
        for state in ("first", "cached"):
            timed(f"sweeps/paper.yaml, {state}", "plan", ROOT / "sweeps/paper.yaml", "--data", data)

        sweep.write_text("conditions: baseline")
        for times in (1, 10):
            for files in find_treebanks(data, TASKS["pos"].languages, {}).values():
                for path in files.paths.values():
                    (folder / f"{times}x").mkdir(exist_ok=True)
                    (folder / f"{times}x" / path.name).write_bytes(path.read_bytes() * times)
            for state in ("first", "cached"):
                timed(f"POS, {times} times the data, {state}", "plan", sweep, "--data", folder / f"{times}x")

        (folder / "xnli").mkdir()
        for split in ("dev", "test"):
            (folder / f"xnli/{split}-en.tsv").write_bytes((data / f"xnli/{split}-en.tsv").read_bytes())
        rows = (data / "xnli/train-en.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
        (folder / "xnli/train-en.tsv").write_text("".join(random.Random(0).choices(rows, k=393_000)), encoding="utf-8")
        sweep.write_text("{conditions: baseline, tasks: xnli, languages: en}")
        for state in ("first", "cached"):
            timed(f"393,000 pairs, {state}", "plan", sweep, "--data", folder / "xnli")


@app.command()
def probes(data: Annotated[Path, typer.Option()]) -> None:
    """One run's probes on one core: 40 languages, 100 sentences each, two sites, five groups."""
    catalogue, generator = Catalogue(Typology(), data, XTREME), np.random.default_rng(0)
    groups = [catalogue.group(name, XTREME) for name in GROUPS]
    vectors = generator.normal(size=(40, 100, 768)) + 0.2 * generator.normal(size=(40, 1, 768))
    with threadpool_limits(1):
        for state in ("first run, with imports", "later run"):
            started = time.perf_counter()
            for site in ("cls", "mean"):
                prober = Prober(list(vectors.astype(np.float16)))
                for group in groups:
                    prober.probe(group, site)
            print(f"probes, {state}: {time.perf_counter() - started:.1f} s")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


@app.command()
def report() -> None:
    """A made-up study of 4 tasks, 17 conditions, 10 seeds and 40 languages."""
    from synthetic import write_study

    with scratch() as folder:
        write_study(folder / "study", conditions=SEVENTEEN, tasks=TASKS, seeds=10)
        timed("--help", "--help")
        timed("status of 680 runs", "status", folder)
        timed("report of 680 runs", "report", folder)


@app.command()
def mlflow() -> None:
    """`ui` on a made-up study of 1,500 runs and 40 languages, with no database and then with one."""
    from synthetic import write_study

    from typoblind.tracking.store import Store

    with scratch() as folder, socket.socket() as free:
        record = write_study(folder / "study", conditions=SEVENTEEN[:15], tasks=TASKS, seeds=25)
        free.bind(("127.0.0.1", 0))
        command = [*COMMAND, "ui", str(folder), "--port", str(free.getsockname()[1])]
        free.close()
        for state in ("no database", "a full database"):
            started = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as ui:
                for event in ("the link", "all runs"):
                    ui.stdout.readline()
                    print(f"ui with {state}, until {event}: {time.perf_counter() - started:.1f} s", flush=True)
                ui.terminate()
        runs = [run for run in Store(folder, "study", record.token()).runs() if run.data.params["kind"] == "run"]
        print(f"{sum('test/mean' in run.data.metrics for run in runs)} of {len(runs)} runs have their scores")


if __name__ == "__main__":
    app()
