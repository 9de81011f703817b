"""Serves MLflow's UI on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from typoblind.config.errors import UserError
from typoblind.results.record import Record
from typoblind.tracking.mirror import Mirror
from typoblind.tracking.store import open_experiment, own_uri

_HOST = "127.0.0.1"


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _refresh(record: Record) -> str:
    """Brings MLflow up to date, unless a running sweep is doing so. Returns the sweep's page."""
    if record.is_running():
        return f"#/experiments/{open_experiment(record.folder.parent, record.manifest().name)[1]}/runs"
    with record.lock():
        mirror = Mirror(record)
        mirror.close()
    return f"#/experiments/{mirror.experiment}/runs"


def serve(records: Sequence[Record], port: int, ready: Callable[[str, str], None]) -> int:
    """Serves sweeps that share a folder until interrupted, and tells `ready` each one's name and link."""
    out = records[0].folder.parent
    uri = own_uri(out) or os.environ["MLFLOW_TRACKING_URI"]
    served = uri.startswith("http")
    if not served and _answers(port):
        raise UserError(f"port {port} is in use; choose another with --port")
    pages = {record.folder.name: _refresh(record) for record in records}
    if served:
        for name, page in pages.items():
            ready(name, f"{uri.rstrip('/')}/{page}")
        return 0
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--backend-store-uri", uri]
    command += ["--host", _HOST, "--port", str(port), "--workers", "1"]
    log = out / "mlflow.log"
    with log.open("wb") as output:
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        server = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, cwd=out, env=environment)
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise UserError(f"MLflow's server did not start; see {log}")
            time.sleep(0.1)
        for name, page in pages.items():
            ready(name, f"http://{_HOST}:{port}/{page}")
        return server.wait() or 0
    finally:
        with suppress(psutil.Error):
            processes = [server, *server.children(recursive=True)]
            for process in processes:
                with suppress(psutil.Error):
                    process.terminate()
            psutil.wait_procs(processes, timeout=5)
