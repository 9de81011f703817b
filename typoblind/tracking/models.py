"""Logs an exported model to MLflow."""

from pathlib import Path

from typoblind.results.record import Record
from typoblind.tracking.store import RUN, Store


def log_model(folder: Path, record: Record, run: str) -> str:
    """In the sweep's experiment, linked to the run. Returns the address that MLflow loads it by."""
    manifest = record.manifest()
    store = Store(record.folder.parent, manifest.name, manifest.token)
    source = next((found.info.run_id for found in store.runs() if found.data.tags.get(RUN) == run), None)
    model = store.client.create_logged_model(store.experiment, f"run-{run}", source)
    store.client.log_model_artifacts(model.model_id, str(folder))
    store.client.finalize_logged_model(model.model_id, "READY")
    return str(model.model_uri)
