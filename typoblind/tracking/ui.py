"""Serves MLflow's UI on loopback."""

import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from typoblind.config.errors import UserError
from typoblind.config.ports import LOOPBACK, answers
from typoblind.results.record import Record
from typoblind.tracking.location import creation_lock, own_uri

_VIEW = "typoblind"
_NAME = "attributes.`Run Name`"
_COLUMNS = [
    *(f"params.`{name}`" for name in ("kind", "task", "condition", "mode", "group", "lambda", "seed")),
    *(f"metrics.`{name}`" for name in ("test/mean", "difference", "p_holm")),
]


def _page(record: Record) -> str:
    from typoblind.tracking.store import open_experiment

    client, experiment = open_experiment(record.folder.parent, record.manifest().name)
    view = {"selectedColumns": _COLUMNS, "columnOrder": [_NAME], "columnWidths": {_NAME: 360}}
    client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{_VIEW}", json.dumps(view))
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={_VIEW}"


def _fill_in(record: Record) -> None:
    from typoblind.tracking.mirror import Mirror

    if not record.is_running():  # a running sweep does so itself
        with record.lock():
            Mirror(record).close()


def serve(records: Sequence[Record], port: int, say: Callable[[str], None]) -> int:
    """Serves sweeps that share a folder until interrupted. What MLflow lacks is filled in while it serves."""
    out = records[0].folder.parent
    out.mkdir(parents=True, exist_ok=True)
    uri = own_uri(out) or os.environ["MLFLOW_TRACKING_URI"]
    if uri.startswith("http"):
        for record in records:
            say(f"{record.folder.name}: {uri.rstrip('/')}/{_page(record)}")
            _fill_in(record)
        return 0
    if answers(port):
        raise UserError(f"port {port} is in use; choose another with --port")
    with ExitStack() as stack:
        with creation_lock(out):  # the server creates a database that is missing
            server = stack.enter_context(_server(uri, port, out))
            importlib.import_module("typoblind.tracking.store")  # slow, and the server takes as long
            while not answers(port):
                if server.poll() is not None:
                    raise UserError(f"MLflow's server did not start; see {out / 'mlflow.log'}")
                time.sleep(0.1)
        pages = {record.folder.name: _page(record) for record in records}
        for name, page in pages.items():
            say(f"{name}: http://{LOOPBACK}:{port}/{page}")
        for record in records:
            _fill_in(record)
        say("MLflow holds every finished run. Ctrl-C stops the server.")
        return server.wait() or 0


@contextmanager
def _server(uri: str, port: int, out: Path) -> Iterator[psutil.Popen]:
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--backend-store-uri", uri]
    command += ["--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    with (out / "mlflow.log").open("wb") as output:
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
        server = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, cwd=out, env=environment)
    try:
        yield server
    finally:
        with suppress(psutil.Error):
            processes = [server, *server.children(recursive=True)]
            for process in processes:
                with suppress(psutil.Error):
                    process.terminate()
            psutil.wait_procs(processes, timeout=5)
