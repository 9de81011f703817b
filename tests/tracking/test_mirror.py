import socket
from pathlib import Path

import pandas as pd
import pytest
from records import MISSING, write_record

from typoblind.analysis.report import Results
from typoblind.results.schema import Progress
from typoblind.tracking.follow import follow
from typoblind.tracking.mirror import Mirror
from typoblind.tracking.store import open_experiment

SCORES = {"baseline": [80, 85, 90], "blind:<b>&_%": [79, 83, 89.5]}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("my results 100%?")


@pytest.fixture
def folder(out, request):
    return out / request.node.name


def stored(folder):
    client, experiment = open_experiment(folder.parent, folder.name)
    runs = client.search_runs([experiment])
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    return client, [run for run in runs if run not in children], children


def test_a_sweep_is_a_parent_with_tests_and_children_with_results(folder, tmp_path):
    record = write_record(folder, SCORES)
    Mirror(record).close()
    Mirror(record).close()
    client, (parent,), children = stored(folder)
    assert (folder.parent / "mlflow.db").exists()
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 6
    assert {run.info.status for run in [parent, *children]} == {"FINISHED"}
    (p,) = (value for name, value in parent.data.metrics.items() if name.endswith("/p"))
    assert p == Results(record).tests["p"].item()

    (child,) = (run for run in children if run.info.run_name == "pos blind:<b>&_% λ=1 seed 1")
    assert child.data.params.items() >= {"condition": "blind:<b>&_%", "lambda": "1.0", "seed": "1"}.items()
    assert child.data.metrics.items() >= {"test/mean": 83, "test/en": 87, "dev/fi": 52}.items()
    assert [point.value for point in client.get_metric_history(child.info.run_id, "train/loss")] == [3, 2, 1]
    files = Path(client.download_artifacts(child.info.run_id, "", str(tmp_path)))
    assert pd.read_csv(files / "alpha.csv", index_col=0).loc["fi", "en"] == 0.2
    assert (files / "alpha.png").read_bytes().startswith(b"\x89PNG")


def test_curves_are_live_and_never_logged_twice(folder):
    record = write_record(folder, {"baseline": [MISSING]})
    settings = {"condition": "baseline", "seed": 0}
    record.write_progress("baseline-0", Progress(started=1, done=0.1, settings=settings, curves={"loss": [3, 2]}))
    Mirror(record).update()  # a driver that was killed
    mirror = Mirror(record)
    mirror.update()
    client, _, (child,) = stored(folder)
    assert (child.info.status, child.data.metrics["train/loss"]) == ("RUNNING", 2)

    write_record(folder, {"baseline": [90]})
    mirror.close()
    assert [point.step for point in client.get_metric_history(child.info.run_id, "train/loss")] == [1, 2, 3]


def test_more_seeds_update_the_parent_and_other_settings_get_a_new_one(folder):
    Mirror(write_record(folder, {"baseline": [80]})).close()
    Mirror(write_record(folder, {"baseline": [80, 70]})).close()
    _, (parent,), children = stored(folder)
    assert (parent.data.metrics["pos/baseline/test"], len(children)) == (75, 2)

    Mirror(write_record(folder, {"baseline": [10]}, tag="changed")).close()
    _, parents, _ = stored(folder)
    assert [run.data.metrics["pos/baseline/test"] for run in parents] == [10, 75]


def test_an_outage_is_only_a_warning_and_the_record_fills_it_in(folder, monkeypatch):
    record, warnings = write_record(folder, {"baseline": [80]}), []
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with follow(record, warnings.append):
            pass
    assert len(warnings) == 1
    with follow(record, warnings.append):
        pass
    assert (len(warnings), len(stored(folder)[2])) == (1, 1)
