"""Where MLflow keeps a sweep: SQLite beside the results, or the server in MLFLOW_TRACKING_URI."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run


def own_uri(out: Path) -> str | None:
    """None where the user has named a store."""
    return None if os.environ.get("MLFLOW_TRACKING_URI") else f"sqlite:///{quote(str(out / 'mlflow.db'))}"


def open_experiment(out: Path, name: str) -> tuple[MlflowClient, str]:
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # The defaults wait for minutes on a server that is down, and the record can fill it in later.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    uri = own_uri(out)
    with FileLock(out / ".mlflow.lock"):  # processes that create one database together corrupt it
        client = MlflowClient(uri)
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            served = client.tracking_uri.startswith(("http", "databricks"))
            artifacts = None if served else (out / "mlflow-artifacts" / name).as_uri()
            return client, client.create_experiment(name, artifacts)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        return client, experiment.experiment_id


def search(client: MlflowClient, experiment: str, where: str) -> Iterator[Run]:
    """All matching runs, newest first."""
    token = None
    while True:
        page = client.search_runs([experiment], where, page_token=token)
        yield from page
        if not (token := page.token):
            return
