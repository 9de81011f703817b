"""A real `ray up` of cluster/lab.yaml: a head and two workers, with results in a bucket. The tests run in order."""

import json
import os
import random
import re
import shutil
import signal
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from machines import Machine, listens, shell, until
from mlflow import MlflowClient
from ruamel.yaml import YAML
from support import ROOT, command, settings_for

from typoblind import load
from typoblind.config.section import SAMPLE
from typoblind.results.record import Record
from typoblind.sweep.cluster.jobs import PART_BYTES
from typoblind.sweep.cluster.launcher import JOBS_PORT, MLFLOW_PORT, Cluster

pytestmark = pytest.mark.cluster
OUT = "s3://lab/results"
NODE = "bash ~/typoblind/cluster/node.sh"


class Lab:
    def __init__(self, laptop, bert):
        self.laptop, folder = laptop, laptop.folder
        shell(f"ssh-keygen -q -t ed25519 -N '' -f {folder}/key")
        self.head, *self.workers = (Machine(n, folder / f"machine-{n}", folder / "key") for n in (10, 11, 12))
        config = YAML(typ="safe").load(ROOT / "cluster/lab.yaml")
        config["provider"]["typoblind_results"] = OUT
        config["auth"] = {"ssh_user": "root", "ssh_private_key": str(folder / "key")}
        config["setup_commands"] = []  # the machines have no index to install from
        config["head_start_ray_commands"][0] += " --num-cpus=0"
        config["worker_start_ray_commands"][0] += " --num-cpus=1"
        self.file = folder / "lab.yaml"
        self.file.write_text(json.dumps(config))
        self.encoder, self._data = shutil.copytree(bert, folder / "encoder"), shutil.copytree(SAMPLE, folder / "data")
        (folder / ".gitignore").write_text("*")

    def sweep(self, name, **changes):
        values = {"name": name, "seeds": 2, "data": {"dir": str(self._data)}, "training": {"epochs": 70}}
        values["resources"] = {"workers": 2, "precision": "fp32", "checkpoint_minutes": 0.02}
        (path := self.laptop.folder / f"{name}.yaml").write_text(
            json.dumps(settings_for(self.encoder, **values | changes))
        )
        return path

    def typoblind(self, *arguments, status=0):
        return self.laptop.typoblind(*arguments, "--cluster", self.file, status=status)

    def submitting(self, sweep):
        in_a_terminal = ["env", "--default-signal=HUP"]  # even when the tests run under nohup
        return self.laptop.start(*in_a_terminal, *command("submit", sweep, "--cluster", self.file))

    def trainers(self):
        return [process for worker in self.workers for process in worker.processes("ray::RayTrainWorker")]

    def mlflow_runs(self, name):
        with Cluster(self.file).tunnel(MLFLOW_PORT) as (address, _):
            client = MlflowClient(address)
            runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
            return [(run, client.get_metric_history(run.info.run_id, "train/loss")) for run in runs]

    def check_whole(self, name):
        """Each run is in MLflow once, with each step once, and nothing is left running."""
        record, runs = Record.under(OUT, name), self.mlflow_runs(name)
        logged = [
            (run.data.tags["typoblind.run"], len(steps)) for run, steps in runs if "typoblind.run" in run.data.tags
        ]
        assert sorted(logged) == sorted((run, len(record.curves(run)["loss"])) for run in record.recorded())
        assert record.recorded() == {entry.id for entry in record.manifest().entries}
        assert Counter(run.data.params["kind"] for run, _ in runs)["sweep"] == 1
        assert {run.info.status for run, _ in runs} == {"FINISHED"}
        assert not any((record.root / folder).files() for folder in ("work", "checkpoints", "failures", "leases"))
        until(lambda: not (self.trainers() or self.head.processes("ray::TrainController")), 60)
        until(lambda: "0.0/2.0 CPU" in self.head.ssh("~/typoblind/venv/bin/ray status"), 60)


@pytest.fixture(scope="module")
def lab(laptop, bert):
    lab = Lab(laptop, bert)
    try:
        laptop.run("ray", "up", lab.file, "--yes", "--no-config-cache", "--disable-usage-stats")
        yield lab
    finally:
        for machine in (lab.head, *lab.workers):
            machine.pull_plug()


@pytest.fixture(scope="module")
def calm(lab):
    # A file that does not compress, so that the upload needs several parts.
    (lab.encoder / "sentencepiece.bpe.model").write_bytes(os.urandom(2 * PART_BYTES))
    record, sweep = Record.under(OUT, "calm"), lab.sweep("calm")
    with lab.submitting(sweep) as submit:
        until(lambda: submit.poll() is not None or record.work.started() or record.failed())
        assert not record.failed()
        assert submit.poll() is None, submit.stdout.read()
        assert [len(worker.processes("ray::RayTrainWorker")) for worker in lab.workers] == [1, 1]
        submit.send_signal(signal.SIGHUP)
        assert ("logs --follow" in submit.communicate()[0], submit.returncode) == (True, 130)
    (lab.encoder / "sentencepiece.bpe.model").unlink()
    assert "calm: running" in lab.typoblind("status", "calm")
    assert "already running" in lab.laptop.typoblind("run", sweep, "--out", OUT, status=2)
    assert re.search(r"blind:syntax λ=1 +2 +\d", lab.typoblind("logs", "calm", "--follow"))
    return record


def test_a_submitted_sweep_trains_across_both_workers_and_outlives_its_terminal(lab, calm):
    assert {calm.result(run).environment.workers for run in calm.recorded()} == {2}
    assert (calm.root / "report/index.html").exists()
    lab.check_whole("calm")


def test_the_dashboard_and_mlflow_need_the_tunnel_and_jobs_need_the_token(lab, calm, tmp_path):
    assert [listens(lab.head.ip, port) for port in (22, JOBS_PORT, MLFLOW_PORT)] == [True, False, False]
    with Cluster(lab.file).tunnel(JOBS_PORT) as (address, _):
        assert "calm: complete" in lab.laptop.typoblind("status", f"{OUT}/calm", "--address", address)
        stranger = lab.laptop.run("env", f"HOME={tmp_path}", *command("status", "--address", address), status=2)
    assert "token" in stranger


@contextmanager
def ui(lab, name):
    with lab.laptop.start(*command("ui", name, "--cluster", lab.file, "--port", 5123)) as process:
        said = ""
        while "Ctrl-C" not in said:
            said += (line := process.stdout.readline())
            assert line, said
        yield said, MlflowClient("http://127.0.0.1:5123")
        process.send_signal(signal.SIGTERM)
        process.wait(30)


def test_ui_shows_the_heads_mlflow(lab, calm):
    with ui(lab, "calm") as (said, client):
        experiment = client.get_experiment_by_name("calm")
        assert f"127.0.0.1:5123/#/experiments/{experiment.experiment_id}/" in said
        assert experiment.artifact_location.startswith("mlflow-artifacts:")


def test_faults_at_random_moments_change_nothing(lab, calm):
    record, sweep, dice = Record.under(OUT, "storm"), lab.sweep("storm"), random.Random(0)
    faults = ["worker"] * 5 + ["node"] * 2 + ["driver"] * 2 + ["ray's driver", "stop"] + ["mlflow"] * 3
    dice.shuffle(faults)
    job = "typoblind receive"

    def submit():
        until(lambda: not lab.head.processes(job))
        with lab.submitting(sweep) as process:
            assert process.stdout.readline().startswith("Submitted"), process.stdout.read()

    def is_training(since):
        started = (record.work.progress(run) for run in record.work.started())
        return any(progress and progress.started > since for progress in started) and len(lab.trainers()) == 2

    since, mlflow_down = 0, False
    submit()
    for fault in faults:
        until(lambda since=since: is_training(since))
        time.sleep(dice.uniform(0, 2))
        print(time.strftime("%X"), fault, "with", len(record.recorded()), "runs recorded", flush=True)
        assert len(record.recorded()) < 6, "the sweep is too short for its faults"
        if mlflow_down:
            mlflow_down = bool(lab.head.ssh(f"{NODE} mlflow"))
        if fault == "mlflow":
            until(lambda: lab.head.processes("uvicorn"))
            os.killpg(os.getpgid(lab.head.processes("mlflow server")[0].pid), signal.SIGKILL)
            mlflow_down = True
            continue
        since = time.time()
        if fault == "worker":
            dice.choice(lab.trainers()).kill()
        elif fault == "node":
            (machine := dice.choice(lab.workers)).pull_plug()
            machine.boot()
            machine.ssh(f"source ~/.bashrc; RAY_HEAD_IP={lab.head.ip} {NODE} worker --num-cpus=1")
        elif fault == "stop":
            assert "Stopped" in lab.typoblind("stop", "storm")
            assert (record.root / "checkpoints").files() or record.recorded()
            since = time.time()
            submit()
        else:
            lab.head.processes(job if fault == "driver" else "typoblind.sweep.tuner")[-1].kill()
            submit()
    if mlflow_down:
        lab.head.ssh(f"{NODE} mlflow")
    lab.typoblind("logs", "storm", "--follow")
    lab.check_whole("storm")
    assert "Going on from step" in lab.typoblind("logs", "storm")
    assert record.recorded() == calm.recorded()
    for run in calm.recorded():
        ours, theirs = record.result(run), calm.result(run)
        assert (ours.scores, ours.alpha, record.curves(run)) == (theirs.scores, theirs.alpha, calm.curves(run))


def test_results_on_the_heads_disk_are_read_through_it_and_must_be_shared_to_train(lab):
    config = json.loads(lab.file.read_text())
    config["provider"]["typoblind_results"] = "/tmp/shared results"
    (file := lab.file.with_name("disk.yaml")).write_text(json.dumps(config))
    shutil.copytree(ROOT / "tests/results/format-1", lab.head.folder / "shared results/old")
    assert "runs finished" in lab.laptop.typoblind("status", "old", "--cluster", file)
    report = lab.laptop.typoblind("report", "--cluster", file).split("Report: ")[1].strip()
    assert Path(report).stat().st_size > 10_000
    assert "a worker does not see" in lab.laptop.typoblind("submit", lab.sweep("apart"), "--cluster", file, status=1)


def test_after_ray_down_the_bucket_still_answers(lab, calm):
    lab.laptop.run("ray", "down", lab.file, "--yes")
    until(lambda: not any(m.processes("raylet") or m.processes("uvicorn") for m in (lab.head, *lab.workers)), 60)
    assert "is it up?" in lab.typoblind("submit", lab.sweep("late"), status=2)
    lab.head.pull_plug()
    assert re.search(r"calm: complete, 6 of 6.*Spent: 0\.\d+ GPU-hours", lab.typoblind("status", "calm"), re.S)
    assert "RayTrainWorker" in lab.typoblind("logs", "calm")
    assert "Report: " in lab.typoblind("report", "calm")
    assert len(load(f"{OUT}/calm").tests) == 2
    with ui(lab, "calm") as (said, client):
        assert "cluster is down" in said
        assert len(client.search_runs([client.get_experiment_by_name("calm").experiment_id])) == 10
