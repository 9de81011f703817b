"""Copies a record into MLflow: a parent run for the sweep and a child for each run."""

import math
import re
import time
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mlflow.entities import Metric, Param

from typoblind.analysis.figures import alpha_heat_map
from typoblind.analysis.report import TABLES, Results, alpha_table, to_csv
from typoblind.config.runs import fingerprint
from typoblind.results.record import Record
from typoblind.results.schema import Entry, Result
from typoblind.tracking.store import open_experiment, search

_RECORD = "typoblind.record"
_RUN = "typoblind.run"
_WHOLE = "typoblind.whole"
_TABLES = "typoblind.tables"
_PARENT = "mlflow.parentRunId"

Key = tuple[str, str]
"""A run's id and its variant."""


@dataclass
class _Child:
    id: str
    steps: int = 0


class Mirror:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._manifest = record.manifest()
        self._client, self.experiment = open_experiment(record.folder.parent, self._manifest.name)
        self._entries = {(entry.id, entry.variant): entry for entry in self._manifest.entries}
        self._live: dict[Key, _Child] = {}
        self._whole: set[Key] = set()
        self.parent = self._adopt()

    def _adopt(self) -> str:
        """Finds the sweep's earlier runs again.

        If the sweep has dropped any, its parent's tests are about other runs, so it gets a new parent.
        """
        runs = list(search(self._client, self.experiment, f"tags.`{_RECORD}` = '{self._manifest.token}'"))
        children = {}
        for run in (run for run in runs if _RUN in run.data.tags):
            if _WHOLE in run.data.tags:
                children[run.data.tags[_RUN], run.data.tags["variant"]] = run
            else:  # cut short: its curve would be logged twice
                self._client.delete_run(run.info.run_id)
        parent = next((run.info.run_id for run in runs if _RUN not in run.data.tags), None)
        dropped = (run for key, run in children.items() if key not in self._entries)
        if parent is None or any(run.data.tags[_PARENT] == parent for run in dropped):
            parent = self._create(self._manifest.name, {})
        for key in children.keys() & self._entries.keys():
            self._whole.add(key)
            if children[key].data.tags[_PARENT] != parent:
                self._client.set_tag(children[key].info.run_id, _PARENT, parent)
        self._client.update_run(parent, "RUNNING")
        return str(parent)

    def _create(self, name: str, tags: Mapping[str, str], started: float | None = None) -> str:
        tags = {_RECORD: self._manifest.token, **tags}
        start = int(1000 * (started or time.time()))
        return str(self._client.create_run(self.experiment, start, tags, name).info.run_id)

    def update(self) -> None:
        ended, started = self._record.ended(), self._record.started()
        for key, entry in self._entries.items():
            if key in self._whole:
                continue
            if entry.id in ended and (result := self._record.result(entry.id)):
                self._log_result(entry, result)
            elif entry.id in started and (progress := self._record.progress(entry.id)):
                self._log_curves(entry, progress.settings, progress.started, progress.curves)

    def _log_curves(
        self, entry: Entry, settings: Mapping[str, object], started: float, curves: Mapping[str, list[float]]
    ) -> _Child:
        key = (entry.id, entry.variant)
        if key not in self._live:
            tags = {_PARENT: self.parent, _RUN: entry.id, "variant": entry.variant}
            self._live[key] = _Child(self._create(entry.name, tags, started))
            self._log_params(self._live[key].id, {**settings, "variant": entry.variant})
        child = self._live[key]
        # While a step is being read, one curve can be a value ahead of the others.
        steps = min(map(len, curves.values()), default=0)
        points = ((f"train/{n}", c[step], step + 1) for n, c in curves.items() for step in range(child.steps, steps))
        self._log_metrics(child.id, points)
        child.steps = max(child.steps, steps)
        return child

    def _log_result(self, entry: Entry, result: Result) -> None:
        child = self._log_curves(entry, result.settings, result.started, self._record.curves(entry.id))
        self._log_params(child.id, {k: v for k, v in result.environment if k != "versions"})
        metrics = {f"{score.split}/{score.language}": score.score for score in result.scores}
        for split in ("dev", "test"):
            for name, zero_shot in (("mean", None), ("mean_trained", False), ("mean_zero_shot", True)):
                metrics[f"{split}/{name}"] = result.mean(split, zero_shot)
        self._log_metrics(child.id, ((n, v, child.steps) for n, v in metrics.items() if not math.isnan(v)))
        if result.alpha:
            alpha = alpha_table(result)
            self._client.log_text(child.id, alpha.to_csv(), "alpha.csv")
            self._client.log_table(child.id, alpha.reset_index(), "alpha.json")
            self._client.log_figure(child.id, alpha_heat_map(alpha, entry.name), "alpha.png")
        ended = result.started + result.training_seconds + result.evaluation_seconds
        self._client.set_terminated(child.id, "FINISHED" if result.alpha else "FAILED", int(1000 * ended))
        self._client.set_tag(child.id, _WHOLE, result.status)
        self._whole.add((entry.id, entry.variant))
        del self._live[entry.id, entry.variant]

    def close(self) -> None:
        """Logs the tests as they stand, and leaves nothing running."""
        self.update()
        for (run, _), child in self._live.items():
            self._client.set_terminated(child.id, "FAILED" if self._record.failure(run) else "KILLED")
        self._log_tables(Results(self._record))
        failed = any(self._record.failure(run) for run, _ in self._entries.keys() - self._whole)
        whole = len(self._whole) == len(self._entries)
        self._client.set_terminated(self.parent, "FINISHED" if whole else "FAILED" if failed else "KILLED")

    def _log_tables(self, results: Results) -> None:
        tables = {name: to_csv(getattr(results, name)) for name in TABLES}
        if self._client.get_run(self.parent).data.tags.get(_TABLES) == fingerprint(tables):
            return
        for name, text in tables.items():
            self._client.log_text(self.parent, text, f"{name}.csv")
        self._client.log_dict(self.parent, self._manifest.settings, "settings.json")
        points = []
        for table, columns in (
            (results.summary, ["test", "dev"]),
            (results.tests, ["seeds", "difference", "ci_low", "ci_high", "p", "p_holm"]),
        ):
            for row in table.to_dict("records"):
                # At equal steps MLflow shows the value logged last, so more seeds replace fewer.
                points += [(f"{_prefix(row)}/{c}", row[c], 0) for c in columns if not math.isnan(row[c])]
        self._log_metrics(self.parent, points)
        self._client.set_tag(self.parent, _TABLES, fingerprint(tables))

    def _log_params(self, run: str, values: Mapping[str, object]) -> None:
        params = [Param(name, "" if value is None else str(value)) for name, value in values.items()]
        self._client.log_batch(run, params=params)

    def _log_metrics(self, run: str, points: Iterable[tuple[str, float, int]]) -> None:
        now = int(1000 * time.time())
        if metrics := [Metric(name, value, now, step) for name, value, step in points]:
            self._client.log_batch(run, metrics)


def _prefix(row: Mapping[Hashable, Any]) -> str:
    """MLflow's names allow few signs. Others become their code point, so that distinct names stay distinct."""
    strength = "" if math.isnan(row["lambda"]) else f"lambda {row['lambda']:.12g}"
    parts = [row["task"], row["variant"], *row["condition"].split(":", 1), strength]
    escaped = (re.sub(r"[^\w .-]|^\.", lambda sign: f"_{ord(sign[0]):x}_", part) for part in parts if part)
    return "/".join(escaped)
