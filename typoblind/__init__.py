"""Does a multilingual model need typology to share between languages?"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typoblind.analysis.results import Results
    from typoblind.inference.predictor import Predictor

# The libraries read these as they are imported, so they are set before any of them can be.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
}.items():
    os.environ.setdefault(_name, _value)


def load(*folders: str | os.PathLike[str]) -> "Results":
    """Open the results of one sweep, or of several together, finished or not, on disk or in a bucket."""
    from typoblind.analysis.results import Results
    from typoblind.results.record import Record

    return Results([Record.find(os.fspath(folder)) for folder in folders or ["results"]])


def load_model(folder: str | os.PathLike[str]) -> "Predictor":
    """Open a model that `typoblind export` wrote."""
    from pathlib import Path

    from typoblind.inference.predictor import Predictor

    return Predictor(Path(folder))
