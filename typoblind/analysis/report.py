"""A sweep's results as tables, in Python and in `report/`."""

from functools import cached_property

import pandas as pd

from typoblind.analysis.compare import by_cell, cell_of, compare, frame, summarise
from typoblind.results.record import Record, write_whole
from typoblind.results.schema import Result

TABLES = ("scores", "summary", "tests")


class Results:
    """The runs of the sweep as it was last run. Scores are percentages."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.manifest = record.manifest()
        self._results = {e.id: result for e in self.manifest.entries if (result := record.result(e.id))}
        self._cells = by_cell(self.manifest.entries, self._results)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each run, language and split."""
        rows = (
            [*cell_of(entry), entry.seed, s.language, s.split, s.score, s.n, s.zero_shot, entry.id]
            for entry in self.manifest.entries
            if entry.id in self._results
            for s in self._results[entry.id].scores
        )
        return frame(rows, ["seed", "language", "split", "score", "n", "zero_shot", "run"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each condition and λ: means over languages, then over seeds."""
        return summarise(self._cells)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row for each comparison with the baseline."""
        return compare(self._cells)

    def alpha(self, run: str) -> pd.DataFrame:
        """α of the run with this id: row A, column B is the weight of B's layer for input in A."""
        return alpha_table(self._results[run])

    def curves(self, run: str) -> pd.DataFrame:
        """A row for each training step of the run with this id."""
        return pd.DataFrame(self._record.curves(run))


def alpha_table(result: Result) -> pd.DataFrame:
    languages = result.languages if result.alpha else []
    return pd.DataFrame(result.alpha, index=pd.Index(languages, name="language"), columns=languages)


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    table = table.copy()
    for column in table.columns.intersection(["variant", "condition"]):
        table[column] = table[column].astype(str).str.replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
    return table.to_csv(index=False, lineterminator="\n")


def write_report(record: Record) -> Results:
    results = Results(record)
    for name in TABLES:
        write_whole(record.report / f"{name}.csv", to_csv(getattr(results, name)).encode())
    return results
