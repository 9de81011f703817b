"""Where MLflow keeps a sweep: SQLite beside the results, or the store in MLFLOW_TRACKING_URI."""

import os
from pathlib import Path
from urllib.parse import quote

from filelock import BaseFileLock, FileLock


def own_uri(out: Path) -> str | None:
    """None where the user has named a store."""
    return None if os.environ.get("MLFLOW_TRACKING_URI") else f"sqlite:///{quote(str(out / 'mlflow.db'))}"


def creation_lock(out: Path) -> BaseFileLock:
    """Processes that create one database together corrupt it."""
    return FileLock(out / ".mlflow.lock")
