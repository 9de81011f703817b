"""What MLflow calls to load an exported model, whose `MLmodel` file names this module."""

from pathlib import Path

import pandas as pd

from typoblind.inference.predictor import Predictor


class _Model:
    def __init__(self, folder: Path) -> None:
        self._predictor = Predictor(folder)

    def predict(self, table: pd.DataFrame) -> list[object]:
        """From the columns `language` and `texts`: a sentence's words, or a pair."""
        labels: dict[int, object] = {}
        for language, rows in table.reset_index(drop=True).groupby("language", dropna=False):
            labels |= zip(rows.index, self._predictor.predict(rows["texts"], str(language)), strict=True)
        return [labels[row] for row in range(len(table))]


def _load_pyfunc(about: str) -> _Model:
    return _Model(Path(about).parent)
