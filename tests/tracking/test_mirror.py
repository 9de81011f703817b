import socket
from pathlib import Path

import pandas as pd
import pytest
from records import MISSING, write_record

from typoblind.analysis.results import Results
from typoblind.results.record import Record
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


def stored(folder, kind="run"):
    client, experiment = open_experiment(folder.parent, folder.name)
    return client, *([*client.search_runs([experiment], f"params.kind = '{name}'")] for name in ("sweep", kind))


def test_a_sweep_is_a_parent_with_tests_and_children_with_results(folder, tmp_path):
    record = write_record(folder, SCORES)
    Mirror(record).close()
    Mirror(record).close()
    client, (parent,), children = stored(folder)
    assert (folder.parent / "mlflow.db").exists()
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 6
    assert {run.info.status for run in [parent, *children]} == {"FINISHED"}
    summaries = {run.data.params["group"]: run.data.metrics for run in stored(folder, "summary")[2]}
    assert summaries.keys() == {"", "<b>&_%"}
    expected = Results([record]).tests[["difference", "p", "p_holm"]].iloc[0].to_dict()
    assert summaries["<b>&_%"].items() >= expected.items()
    assert "report/index.html" in [file.path for file in client.list_artifacts(parent.info.run_id, "report")]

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
    record.work.write_progress("baseline-0", Progress(started=1, done=0.1, settings=settings, curves={"loss": [3, 2]}))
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
    _, (parent,), (summary,) = stored(folder, "summary")
    assert (summary.data.metrics["test/mean"], len(stored(folder)[2])) == (75, 2)

    Mirror(write_record(folder, {"baseline": [10]}, tag="changed")).close()
    _, parents, summaries = stored(folder, "summary")
    assert [run.data.metrics["test/mean"] for run in summaries] == [10, 75]
    assert [run.data.tags["mlflow.parentRunId"] for run in summaries] == [parents[0].info.run_id, parent.info.run_id]


def test_results_that_were_moved_get_their_images_again(tmp_path):
    Mirror(write_record(tmp_path / "old/s", {"baseline": [80]})).close()
    folder = (tmp_path / "old").rename(tmp_path / "new") / "s"
    Mirror(Record(folder)).close()
    client, _, (child,) = stored(folder)
    assert "alpha.png" in [file.path for file in client.list_artifacts(child.info.run_id)]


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
