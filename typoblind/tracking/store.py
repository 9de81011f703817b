"""Opens a sweep's experiment in MLflow, and writes its runs."""

import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from typoblind.tracking.location import creation_lock, own_uri

RECORD = "typoblind.record"
RUN = "typoblind.run"
KEY = "typoblind.key"
"""What finds a run again."""
PARENT = "mlflow.parentRunId"
_KIND = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens on its pages for chat models


def open_experiment(out: Path, name: str) -> tuple[MlflowClient, str]:
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # it logs, with a traceback, the errors that it raises
    # The defaults wait for minutes on a server that is down, and the record can fill it in later.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    uri = own_uri(out)
    with creation_lock(out):
        client = MlflowClient(uri)
        experiment = client.get_experiment_by_name(name)
        served = client.tracking_uri.startswith(("http", "databricks"))
        artifacts = None if served else (out / "mlflow-artifacts" / name).as_uri()
        if experiment and experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        if experiment and uri and unquote(experiment.artifact_location) != unquote(artifacts or ""):
            # The results have moved, and MLflow's paths are absolute. The record fills a new experiment.
            client.rename_experiment(experiment.experiment_id, f"{name} (before move {experiment.experiment_id})")
            experiment = None
        return client, experiment.experiment_id if experiment else client.create_experiment(name, artifacts, _KIND)


class Store:
    """One record's runs in MLflow."""

    def __init__(self, out: Path, name: str, token: str) -> None:
        self.client, self.experiment = open_experiment(out, name)
        self._token = token

    def runs(self) -> Iterator[Run]:
        """Newest first."""
        where, page_token = f"tags.`{RECORD}` = '{self._token}'", None
        while True:
            page = self.client.search_runs([self.experiment], where, page_token=page_token)
            yield from page
            if not (page_token := page.token):
                return

    def create(self, name: str, tags: Mapping[str, str], started: float | None = None) -> str:
        start = int(1000 * (started or time.time()))
        return str(self.client.create_run(self.experiment, start, {RECORD: self._token, **tags}, name).info.run_id)

    def log(
        self, run: str, params: Mapping[str, object] | None = None, points: Iterable[tuple[str, float, int]] = ()
    ) -> None:
        now = int(1000 * time.time())
        metrics = [Metric(name, value, now, step) for name, value, step in points]
        values = [Param(name, "" if value is None else str(value)) for name, value in (params or {}).items()]
        if metrics or values:
            self.client.log_batch(run, metrics, values)
