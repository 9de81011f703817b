"""Starts Ray's driver in a process session of its own, and ends that session whole.

Ray reads its network settings on import, writes to the terminal from many processes and leaves
agents behind when it is killed. A session gives it its own environment, a log file and one handle.
"""

import os
import pickle
import shutil
import site
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
from huggingface_hub import constants as hub

from typoblind.config.errors import UserError
from typoblind.config.files import cache_folder
from typoblind.config.settings import Resources
from typoblind.results.record import Record
from typoblind.results.schema import Manifest
from typoblind.sweep.recipe import Recipe
from typoblind.sweep.schedule import Schedule


@dataclass(frozen=True)
class Job:
    record: str
    recipes: list[Recipe]
    manifest: Manifest
    """Without its runs."""
    resources: Resources
    address: str | None
    only_search: bool
    scratch: Path = Path()

    @property
    def refusal(self) -> Path:
        return self.scratch / "refusal.txt"

    def refresh(self, record: Record) -> Schedule:
        """The runs as they now stand, which the record's manifest then lists."""
        schedule = Schedule(self.recipes, record)
        record.write_manifest(schedule.manifest(self.manifest))
        return schedule


EVERYWHERE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the working directory
    "RAY_TRAIN_V2_ENABLED": "1",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "1",
    "RAY_DEDUP_LOGS_SKIP_REGEX": "State API may be temporarily unavailable",  # every second, with no dashboard
    "RAY_COLOR_PREFIX": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "PYTHONUNBUFFERED": "1",
}


def embedded(scratch: Path) -> dict[str, str]:
    # Ray asks the clouds' metadata addresses where it runs, unless the home folder holds this file.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return {
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),  # these would move with the home folder
        "TYPOBLIND_CACHE": str(cache_folder()),
        "AWS_CONFIG_FILE": os.environ.get("AWS_CONFIG_FILE", str(Path.home() / ".aws/config")),
        "AWS_SHARED_CREDENTIALS_FILE": os.environ.get(
            "AWS_SHARED_CREDENTIALS_FILE", str(Path.home() / ".aws/credentials")
        ),
        "HF_HUB_CACHE": hub.HF_HUB_CACHE,
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this keeps Ray on 127.0.0.1
        # Ray Train asks the dashboard, which is off, and can hold up a trial's end for 12 s looking for it.
        # Nothing can listen on port 0, so this fails at once.
        "RAY_API_SERVER_ADDRESS": "http://127.0.0.1:0",
        "no_proxy": "127.0.0.1",
        "RAY_worker_niceness": "0",  # at Ray's 15, one busy program stalls all of a worker's threads
        # Each trial leaves log files, and below this many Ray lists them all ten times a second instead of twice.
        "RAY_LOG_MONITOR_MANY_FILES_THRESHOLD": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled:",
        "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }


@contextmanager
def launch(job: Job, log_file: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Ray's driver at work on `job`. No process that it started outlives the context."""
    # Not in TMPDIR: Ray's sockets go here, and a socket's path may have only about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="tb-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        job = replace(job, scratch=Path(scratch))
        (job.scratch / "job.pickle").write_bytes(pickle.dumps(job))
        with log_file.open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "typoblind.sweep.tuner", str(job.scratch / "job.pickle")],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=scratch,
                env={**os.environ, **EVERYWHERE, **({} if job.address else embedded(job.scratch))},
                start_new_session=True,
            )
        with process:
            try:
                yield process
            finally:
                _end_session(process.pid)
        if job.refusal.exists():
            raise UserError(job.refusal.read_text(encoding="utf-8"))


def receive() -> Job:
    """In the launched process: its job. If the launcher is killed, the session ends itself."""
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)  # returns only when the launcher's end closes
        _end_session(os.getpid())
        shutil.rmtree(job.scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return job


def _end_session(session: int) -> None:
    deadline = time.monotonic() + 30
    alive = True
    while alive and time.monotonic() < deadline:  # a process may start another just before it dies
        alive = False
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                ours = process.pid not in (0, os.getpid()) and os.getsid(process.pid) == session
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    alive = True
                    process.kill()
        time.sleep(0.05)
