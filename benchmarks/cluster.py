"""Sweeps of 40 and 400 tiny runs on Ray's fake autoscaler with four slots. Needs root and namespaces of its own:

unshare --net --uts --mount --pid --fork --mount-proc --kill-child python benchmarks/cluster.py
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from machines import Laptop, autoscaling, make_network, named
from support import command, settings_for, write_encoder

from typoblind.results.record import Record

SLOTS = 4


def measure(laptop: Laptop, address: str, encoder: Path, runs: int) -> None:
    settings = settings_for(encoder, name=f"n{runs}", conditions=["baseline", "blind:syntax"], seeds=runs // 2)
    (file := laptop.folder / "sweep.yaml").write_text(json.dumps(settings))
    record, drivers = Record.under(laptop.folder / "results", f"n{runs}"), {}
    memory, began = {}, time.monotonic()
    with laptop.start(*command("submit", file, "--address", address, "--out", record.folder.parent)) as process:
        while process.poll() is None:
            for driver in (*named("typoblind receive"), *named("typoblind.sweep.tuner")):
                with suppress(psutil.Error):
                    drivers[driver.pid] = sum(driver.cpu_times()[:2])
            with suppress(psutil.Error, ValueError):
                largest = max(worker.memory_info().rss >> 20 for worker in named("ray::RayTrainWorker"))
                memory[min(4 * len(record.recorded()) // runs, 3)] = largest
            time.sleep(1)
        assert process.returncode == 0, process.stdout.read()
    results = sorted(map(record.result, record.recorded()), key=lambda result: result.started)
    spans = [
        (result.started, result.started + result.training_seconds + result.evaluation_seconds) for result in results
    ]
    busy = sum(end - start for start, end in spans) / (max(end for _, end in spans) - spans[0][0])
    print(
        f"{len(results)} runs in {time.monotonic() - began:.0f} s: {busy:.1f} of {SLOTS} slots in a run on average, ",
        end="",
    )
    print(f"{sum(drivers.values()) / runs:.2f} s of the driver's processor time a run")
    print(f"The largest worker after each quarter of the runs: {list(memory.values())} MB", flush=True)


if __name__ == "__main__":
    make_network()
    with tempfile.TemporaryDirectory() as scratch:
        machine = Laptop(Path(scratch))
        with autoscaling(machine, SLOTS) as dashboard:
            for size in (40, 400):
                measure(machine, dashboard, write_encoder(machine.folder / "encoder"), size)
