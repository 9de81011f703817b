import json
import random
import time
from contextlib import suppress

import pytest
from machines import named, shell, until
from support import command, plan_for, settings_for, train_here

from typoblind.results.record import Record
from typoblind.tracking.store import open_experiment

pytestmark = pytest.mark.cluster


def test_a_disk_that_fills_at_random_moments_loses_nothing(laptop, bert, tmp_path):
    changes = {
        "training": {"epochs": 60},
        "resources": {"cpus": 1, "trials": 1, "precision": "fp32", "checkpoint_minutes": 0.01},
    }
    (file := tmp_path / "tiny.yaml").write_text(json.dumps(settings_for(bert, **changes)))
    (disk := tmp_path / "disk").mkdir()
    shell(f"mount -t tmpfs -o size=20m none {disk}")
    record, dice = Record(disk / "tiny"), random.Random(0)

    def fill():
        until(record.work.started)
        time.sleep(dice.uniform(0, 1))
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(2**25))

    with laptop.start(*command("run", file, "--out", disk)) as process:
        fill()
        time.sleep(6)  # for a while
        (disk / "filler").unlink()
        fill()  # and for good
        said = process.communicate(timeout=400)[0]
    assert (process.returncode, "No space left" in said, "Traceback" in said) == (2, True, False), said
    assert (named("raylet"), len(record.recorded()) < 3) == ([], True)
    (disk / "filler").unlink()
    laptop.typoblind("run", file, "--out", disk)

    calm = train_here(plan_for(bert, **changes), tmp_path / "calm")
    assert record.recorded() == calm.recorded()
    assert all(record.result(run).scores == calm.result(run).scores for run in calm.recorded())
    client, experiment = open_experiment(disk, "tiny")
    assert [run.info.status for run in client.search_runs([experiment])] == ["FINISHED"] * 7
