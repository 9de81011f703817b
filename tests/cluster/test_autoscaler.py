"""Sweeps that are submitted to a cluster with no workers."""

import json
import re
import statistics
import time
from collections import defaultdict
from contextlib import suppress

import psutil
import pytest
from machines import autoscaling, named, until
from support import command, settings_for, write_xnli

from typoblind.results.record import Record

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def submit(laptop, bert):
    with autoscaling(laptop, 2) as address:

        def arguments(name, **changes):
            (file := laptop.folder / f"{name}.yaml").write_text(json.dumps(settings_for(bert, name=name, **changes)))
            return ["submit", file, "--address", address, "--out", laptop.folder / "results"]

        yield arguments


def workers():
    return len(named("raylet/raylet")) - 1


def test_fifty_runs_get_workers_leave_only_their_stages_and_do_not_grow(laptop, submit):
    changes = {"tasks": "xnli", "languages": ["en", "es", "tr"], "seeds": 2, "conditions": "blind:syntax"}
    changes |= {"lambda": list(range(1, 26)), "data": {"dir": str(write_xnli(laptop.folder / "data"))}}
    record, memory = Record.under(laptop.folder / "results", "fifty"), defaultdict(list)
    resources = {"checkpoint_minutes": 0}
    assert workers() == 0
    with laptop.start(*command(*submit("fifty", **changes, resources=resources))) as process:
        while process.poll() is None:
            if 12 <= len(record.recorded()) < 50:  # past the first runs, which import and fill caches
                for worker in named("ray::RayTrainWorker"):
                    with suppress(psutil.Error):
                        memory[worker.pid].append(worker.memory_info().rss / 2**20)
            time.sleep(0.1)
        assert process.returncode == 0, process.stdout.read()
    assert (len(record.recorded()), len(memory)) == (52, 2)
    for sizes in memory.values():
        print("MB:", statistics.median(sizes[:3]), "to", statistics.median(sizes[-3:]))
        assert statistics.median(sizes[-3:]) < statistics.median(sizes[:3]) + 15
    kept = {name for name in record.root.files() if name.endswith(("weights.safetensors", "state.safetensors"))}
    assert kept == {f"runs/{stage.id}/weights.safetensors" for stage in record.manifest().helpers}
    until(lambda: workers() == 0, 90)


def test_what_the_cluster_can_never_meet_is_an_error(laptop, submit):
    assert "do not fit on 2 core" in laptop.typoblind(*submit("large", resources={"workers": 3}), status=2)


def test_two_sweeps_share_the_cluster_and_a_budget_stops_one(laptop, submit):
    endless = {"conditions": "baseline", "training": {"epochs": 10**5}}
    budget = submit("budget", **endless, resources={"workers": 2, "gpu_hours": 0.02})
    with (
        laptop.start(*command(*budget)) as first,
        laptop.start(*command(*submit("other", resources={"workers": 2}))) as second,
    ):
        said = [process.communicate(timeout=400)[0] for process in (first, second)]
    assert (first.returncode, second.returncode) == (3, 0), said
    record = Record.under(laptop.folder / "results", "budget")
    assert (record.checkpoint(record.manifest().entries[0].id).exists(), record.failed()) == (True, set())
    spent = re.search(r"Spent: (\S+) of 0.02 GPU-hours", laptop.typoblind("status", record.folder))
    assert 0.02 <= float(spent[1]) < 0.04
    hours = record.spending.hours()
    laptop.typoblind(*budget, status=3)
    assert record.spending.hours() == hours
    until(lambda: not named("ray::RayTrainWorker"), 30)
