"""Sweeps through the real command on the embedded Ray, traced, in a network that has only loopback."""

import ipaddress
import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
import torch
from support import SYNTAX, command, plan_for, settings_for, train_here, typoblind, write_xnli

from typoblind.config.settings import Resources
from typoblind.results.record import Record
from typoblind.tracking.store import open_experiment
from typoblind.training.hardware import Hardware

# The namespace has an outward route that leads nowhere, so that a stray connection is tried and traced.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "sh", "-ec"),
    "ip link set lo up; ip link add v0 type veth peer name v1; ip address add 192.0.2.1/24 dev v0; "
    'ip link set v0 up; ip link set v1 up; ip route add default dev v0; exec "$@"',
    "-",
]
# Asks only for a namespace, so that a fault in the script above fails the tests and does not skip them.
CAN_ISOLATE = (
    shutil.which("unshare")
    and shutil.which("ip")
    and subprocess.run([*ISOLATED[:3], "true"], capture_output=True).returncode == 0
)
CAN_TRACE = CAN_ISOLATE and shutil.which("strace")
CALLS = "trace=connect,bind,listen,sendto,sendmsg,sendmmsg,execve"


class Sweep:
    def __init__(self, folder, settings):
        self.folder, self.record = folder, Record(folder / "results/tiny")
        self.file, self.trace = folder / "tiny.yaml", folder / "trace"
        self.file.write_text(json.dumps(settings))
        self.seen = set()

    @contextmanager
    def started(self, *arguments, traced=False, verb="run"):
        prefix = ISOLATED if CAN_ISOLATE else []
        if traced and CAN_TRACE:
            prefix = [*prefix, "strace", "-DDD", "-f", "-qq", "-yy", "--seccomp-bpf", "-e", CALLS, "-o", self.trace]
        # The tests are offline by a switch that users do not set.
        environment = {name: value for name, value in os.environ.items() if "OFFLINE" not in name or not CAN_ISOLATE}
        with subprocess.Popen(
            [*prefix, *command(verb, self.file, "--out", self.folder / "results", *arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=environment,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def wait(self, process, until=lambda: False):
        """Notes every process that the command starts, until it ends."""
        deadline = time.monotonic() + 300
        while process.poll() is None and not until():
            assert time.monotonic() < deadline
            with suppress(psutil.Error):
                self.seen.update(psutil.Process(process.pid).children(recursive=True))
            time.sleep(0.3)

    def run(self, *arguments, traced=False):
        with self.started(*arguments, traced=traced) as process:
            self.wait(process)
            return process.returncode, process.stdout.read()

    def survivors(self):
        assert len(self.seen) > 5, "Ray's processes should have been seen"
        alive = []
        for process in self.seen:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process.cmdline())
        return alive

    def mlflow_states(self):
        client, experiment = open_experiment(self.folder / "results", "tiny")
        return sorted(run.info.status for run in client.search_runs([experiment]))


@contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def beyond_loopback(trace):
    """Calls that reach another machine, and listeners that another machine could reach."""
    found = []
    for line in trace.splitlines():
        addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', line)
        addresses += re.findall(r"listen\(\d+<TCP(?:v6)?:\[\[?([^\]]+?)\]?:\d+\]>", line)
        # Binding port 0 without listening is how libraries ask for a free port.
        probing = re.search(r"bind\(\d+<TCP.*port=htons\(0\)", line)
        for address in map(ipaddress.ip_address, addresses):
            if not (getattr(address, "ipv4_mapped", None) or address).is_loopback and not probing:
                found.append(line)
        if "htons(53)" in line or re.search(r"listen\(\d+<TCP(v6)?:\[\d+\]>", line):
            found.append(line)  # a name look-up, or a listener whose address is unknown
    return found


@pytest.fixture(scope="module")
def two_workers(bert, tmp_path_factory):
    """64 sentences in batches of 21 end with a batch of one, which leaves a worker without any."""
    if (os.cpu_count() or 1) < 2:
        pytest.skip("needs two cores")
    changes = {
        "seeds": 2,
        "model": {"dropout": 0},
        "training": {"batch_size": 21},
        "resources": {
            "workers": 2,
            "trials": 1,
            "precision": "fp32",
            "gpu": False,
            "accumulate": 2,
            "checkpoint_minutes": 0,
        },
    }
    sweep = Sweep(tmp_path_factory.mktemp("two"), settings_for(bert, **changes))
    status, output = sweep.run(traced=True)
    assert status == 0, output
    return sweep, output, plan_for(bert, **changes)


@pytest.mark.xdist_group("two workers")
def test_a_sweep_ends_with_its_table_its_files_and_its_runs_in_mlflow(two_workers):
    sweep, output, _ = two_workers
    assert re.search(r"blind:syntax λ=1 +2 +\d+\.\d\d", output)
    assert "pid=" not in output
    assert "pid=" in sweep.record.log.read_text()
    assert {path.name for path in sweep.record.report.iterdir()} >= {"scores.csv", "tests.csv"}
    assert sweep.mlflow_states() == ["FINISHED"] * 10
    assert not sweep.record.work.place.exists()
    assert list((sweep.record.folder / "checkpoints").iterdir()) == []
    assert "State API" not in sweep.record.log.read_text()
    assert sweep.survivors() == []


@pytest.mark.xdist_group("two workers")
def test_two_workers_match_one(two_workers, tmp_path):
    sweep, _, plan = two_workers
    alone = train_here(plan, tmp_path)
    for run in plan.runs:
        two, one = sweep.record.result(run), alone.result(run)
        assert (two.environment.workers, one.environment.workers) == (2, 1)
        assert two.scores == one.scores
        np.testing.assert_allclose(two.alpha, one.alpha, atol=1e-5)
        for name, curve in alone.curves(run).items():
            np.testing.assert_allclose(sweep.record.curves(run)[name], curve, rtol=1e-4)
        for name, array in alone.arrays(run).items():
            np.testing.assert_allclose(sweep.record.arrays(run)[name], array, atol=5e-3)


@pytest.mark.skipif(not CAN_TRACE, reason="needs strace, iproute2 and network namespaces")
@pytest.mark.xdist_group("two workers")
def test_an_embedded_sweep_stays_on_loopback(two_workers):
    trace = two_workers[0].trace.read_text()
    assert "raylet" in trace
    assert re.search(r"listen\(\d+<TCP", trace)
    assert beyond_loopback(trace) == []


def test_the_trace_check_finds_what_it_looks_for():
    lines = [
        '1 connect(3<TCP:[1]>, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("192.0.2.9")}, 16)',
        '1 connect(3<UDP:[1]>, {sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr("127.0.0.53")}, 16)',
        "1 listen(3<TCP:[0.0.0.0:5000]>, 128)",
        "1 listen(3<TCPv6:[[::]:5000]>, 128)",
    ]
    assert beyond_loopback("\n".join([*lines, "1 listen(3<TCPv6:[[::ffff:127.0.0.1]:5000]>, 128)"])) == lines


@pytest.mark.xdist_group("two workers")
def test_a_finished_sweep_starts_no_ray(two_workers):
    sweep = two_workers[0]
    log = sweep.record.log.read_text()
    status, output = sweep.run()
    assert (status, sweep.record.log.read_text()) == (0, log)
    assert "6 runs, 0 to train" in output
    assert sweep.mlflow_states() == ["FINISHED"] * 10


def test_ctrl_c_leaves_no_process_and_the_same_command_trains_only_what_is_missing(bert, tmp_path):
    changes = {"conditions": "blind:syntax", "resources": {"trials": 1, "cpus": 1, "gpu": False}}
    endless = {"variants": {"endless": {"training.epochs": 100_000}}}
    sweep = Sweep(tmp_path, settings_for(bert, **changes, **endless))
    (first,) = plan_for(bert, **changes).runs
    with sweep.started(traced=True) as process:
        sweep.wait(process, lambda: sweep.record.has(first) and sweep.record.work.started() - {first})
        assert "running, 1 of 2 runs finished" in typoblind("status", sweep.record.folder).stdout
        os.killpg(process.pid, signal.SIGINT)
        sweep.wait(process)
        output = process.stdout.read()
    assert (process.returncode, "Traceback" in output) == (130, False)
    assert sweep.survivors() == []
    assert "RUNNING" not in sweep.mlflow_states()
    assert not CAN_TRACE or beyond_loopback(sweep.trace.read_text()) == []

    kept = sweep.record.result(first)
    status, output = sweep.run("--set", "variants={}", "--set", "seeds=[1, 2, 0]")
    assert (status, "3 runs, 2 to train" in output) == (0, True)
    assert sweep.record.result(first) == kept

    # Seed 2 came second in its trial. Alone, with the trial's threads, it gives the same.
    plan = plan_for(bert, **changes, seeds=[2])
    after = sweep.record.result(plan.entries[0].id)
    with threads(after.environment.threads):
        alone = train_here(plan, tmp_path / "alone", Hardware.of_process(torch.device("cpu"), Resources()))
    alone = alone.result(after.id)
    assert (after.scores, after.alpha) == (alone.scores, alone.alpha)


def test_a_failing_run_is_reported_while_the_others_finish(bert, tmp_path):
    broken = shutil.copytree(bert, tmp_path / "broken")
    (broken / "model.safetensors").write_bytes(b"not weights")
    variants = {"broken": {"model.encoder": str(broken), "seeds": 1}}
    sweep = Sweep(
        tmp_path, settings_for(bert, conditions="baseline", seeds=2, variants=variants, resources={"cpus": 1})
    )
    status, output = sweep.run()
    assert (status, list(sweep.record.states().values())) == (1, ["finished", "failed", "finished"])
    assert "pos (broken) baseline seed 0 failed: " in output


def test_a_search_that_is_killed_ends_as_an_undisturbed_one_and_leaves_no_ray_behind(bert, tmp_path):
    changes = {
        "conditions": "predict:syntax",
        "lambda": {"search": [0.01, 10], "trials": 2},
        "resources": {"precision": "fp32", "gpu": False, "cpus": 1},
    }
    sweep = Sweep(tmp_path, settings_for(bert, **changes))

    def points():
        return [
            point for path in sweep.record.folder.glob("searches/*.json") for point in sweep.record.points(path.stem)
        ]

    with sweep.started(verb="tune") as process:
        sweep.wait(process, lambda: len(points()) == 2)
    assert len(sweep.record.ended()) == 1
    deadline = time.monotonic() + 30
    while sweep.survivors() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert sweep.survivors() == []

    status, output = sweep.run()
    assert status == 0, output
    (resumed,), (undisturbed,) = (
        r.manifest().searches for r in (sweep.record, train_here(plan_for(bert, **changes), tmp_path / "b"))
    )
    assert [(t.point, t.status) for t in resumed.trials] == [(t.point, t.status) for t in undisturbed.trials]
    assert [entry.strength for entry in sweep.record.manifest().entries] == [resumed.choice["lambda"]]
    assert len(sweep.record.ended()) == 3
    assert sweep.mlflow_states() == ["FINISHED"] * 6  # the sweep, its search, two trials, a run and its summary


def test_a_run_whose_worker_is_killed_goes_on_from_its_checkpoint_to_the_same_result(bert, tmp_path):
    changes = {
        "conditions": "blind:syntax",
        "training": {"epochs": 60},
        "resources": {"precision": "fp32", "gpu": False, "cpus": 1, "checkpoint_minutes": 0},
    }
    sweep, plan = Sweep(tmp_path, settings_for(bert, **changes)), plan_for(bert, **changes)
    (run,) = plan.runs
    with sweep.started() as process:
        sweep.wait(process, sweep.record.checkpoint(run).exists)
        (worker,) = (p for p in psutil.Process(process.pid).children(recursive=True) if "RayTrainWo" in p.name())
        worker.kill()
        assert not sweep.record.has(run)
        sweep.wait(process)
        assert process.returncode == 0, process.stdout.read()
    assert "Going on from step" in sweep.record.log.read_text()
    with threads(1):
        alone = train_here(plan, tmp_path / "alone")
    assert (sweep.record.curves(run), sweep.record.result(run).scores) == (alone.curves(run), alone.result(run).scores)


def test_nine_conditions_of_xnli_share_one_english_stage_a_seed(bert, tmp_path):
    changes = {
        "tasks": "xnli",
        "languages": ["en", "es", "tr"],
        "conditions": "paper",
        "seeds": 2,
        "data": {"dir": str(write_xnli(tmp_path / "data")), "train_size": 8},
        "typology": {"groups": dict.fromkeys(["syntax", "morphology", "phonology"], SYNTAX)},
        "resources": {"gpu": False, "cpus": 1, "trials": 1},
    }
    sweep = Sweep(tmp_path, settings_for(bert, **changes))
    status, output = sweep.run()
    assert status == 0, output
    manifest = sweep.record.manifest()
    stages = {entry.seed: sweep.record.result(entry.id) for entry in manifest.helpers}
    assert (len(stages), len(manifest.entries), len(sweep.record.ended())) == (2, 18, 20)
    for entry in manifest.entries:
        result, stage = sweep.record.result(entry.id), stages[entry.seed]
        assert (result.settings["english_stage"], result.started > stage.started) == (stage.id, True)
