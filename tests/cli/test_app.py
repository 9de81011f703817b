import json
import re
import signal
import socket
import subprocess
import sys
import urllib.request

import psutil
import pytest
from records import DIVERGED, MISSING, write_record
from support import ROOT, command, settings_for, typoblind
from typer.testing import CliRunner

from typoblind.cli.app import app
from typoblind.config.errors import UserError
from typoblind.config.sweepfile import load_sweep


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_mistake_gets_one_line_and_status_2(tmp_path):
    (tmp_path / "s.yaml").write_text("seeds: 1\nlamda: 2\n")
    ended = typoblind("run", tmp_path / "s.yaml", "--out", tmp_path / "out")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert ended.stderr == f"error: {tmp_path}/s.yaml:2: lamda: unknown key; did you mean 'lambda'?\n"
    assert not (tmp_path / "out").exists()


def test_plan_lists_data_features_and_runs_and_writes_nothing(bert, tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps(settings_for(bert, seeds=2, data={"train_size": 5})))
    output = invoke("plan", tmp_path / "s.yaml", "--out", tmp_path / "out")
    assert re.search(r"fi Finnish +- +Uralic +fi_sample +5 / 16 +4 / 4 +8 / 8 +0.0% +0.0%", output)
    assert "object_verb 4, adposition 4" in output
    assert "6 runs, 6 to train" in output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("languages=[en, sw]", r"no pos data for sw \(Swahili\)"),
        ("model.encoder=./nowhere", "lacks config.json"),
        ("data.max_length=500", "at most 130"),
        ("seeds=50000", "150,000 runs and the limit"),
    ],
)
def test_plan_refuses_what_cannot_run(bert, tmp_path, override, message):
    (tmp_path / "s.yaml").write_text(json.dumps(settings_for(bert)))
    with pytest.raises(UserError, match=message):
        invoke("plan", tmp_path / "s.yaml", "--set", override)


def test_report_and_status_show_marks_and_gaps(tmp_path):
    scores = {"baseline": [80, 85, 90], "blind:[red]": [79, 83.9, 89.1], "predict:a": [81, DIVERGED, MISSING]}
    write_record(tmp_path / "s", scores)
    table = invoke("report", tmp_path)
    assert re.search(r"blind:\[red\] λ=1 +3 +84.00 +− +−1.00 +\[−1.25, −0.75\] +0.002 +0.003", table)
    assert re.search(r"predict:a λ=1 +1/3 +81.00 +\+1.00 +84.00 +75.00 *\n", table)
    assert "1 diverged run(s)" in table
    assert "s: stopped, 7 of 9 runs finished" in invoke("status", tmp_path / "s")


def test_status_imports_nothing_heavy(tmp_path):
    write_record(tmp_path, {"baseline": [80]})
    code = "import sys; from typoblind.cli.app import app; app(standalone_mode=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, "status", tmp_path], text=True).split()
    assert "typoblind.results.record" in modules
    assert not {"torch", "ray", "mlflow", "pandas", "transformers"} & set(modules)


def test_ui_serves_the_sweep_on_loopback_and_stops_whole(tmp_path):
    write_record(tmp_path / "s", {"baseline": [80]})
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with subprocess.Popen(command("ui", tmp_path, "--port", port), stdout=subprocess.PIPE, text=True) as ui:
        try:
            experiment = re.search(r"#/experiments/(\d+)", ui.stdout.readline())[1]
            assert "holds every finished run" in ui.stdout.readline()
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/search",
                json.dumps({"experiment_ids": [experiment]}).encode(),
                {"Content-Type": "application/json"},
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                names = {run["info"]["run_name"] for run in json.load(response)["runs"]}
            servers = psutil.Process(ui.pid).children(recursive=True)
            listening = {c.laddr.ip for p in servers for c in p.net_connections() if c.status == "LISTEN"}
        finally:
            ui.send_signal(signal.SIGTERM)
    assert (names, listening) == ({"s", "pos baseline seed 0", "pos baseline summary"}, {"127.0.0.1"})
    assert all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in servers)


@pytest.mark.parametrize("path", sorted(ROOT.glob("sweeps/**/*.yaml")), ids=lambda path: path.name)
def test_shipped_sweeps_are_valid(path):
    assert load_sweep(path)[""].name == path.stem
