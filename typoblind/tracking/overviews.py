"""MLflow's runs that train nothing: one for each search, a summary of each condition, and the parent's report."""

import math
from collections.abc import Mapping, Sequence

from mlflow.entities import Run

from typoblind.analysis.compare import rows_by_cell
from typoblind.analysis.figures import search_figure
from typoblind.analysis.formats import to_csv
from typoblind.analysis.report import write_report
from typoblind.analysis.results import Results
from typoblind.analysis.tables import search_line
from typoblind.config.conditions import BASELINE, Condition
from typoblind.config.files import fingerprint
from typoblind.results.record import Record
from typoblind.results.schema import Manifest, Search, part_label
from typoblind.tracking.store import KEY, PARENT, Store

_SHOWS = "typoblind.shows"
"""A hash of what a run holds, so that it is written again only when that changes."""
_NOTE = "mlflow.note.content"
_TEST = ("difference", "ci_low", "ci_high", "p", "p_holm", "p_equivalent")


class Overviews:
    def __init__(self, store: Store, record: Record, parent: str, stored: Sequence[Run]) -> None:
        self._store, self._client, self._record, self._parent = store, store.client, record, parent
        self._stored = {run.data.tags[KEY]: run for run in stored if run.data.tags[PARENT] == parent}
        self._ids = {key: run.info.run_id for key, run in self._stored.items()}

    def _run(self, name: str, params: Mapping[str, object], *identity: object) -> str:
        key = fingerprint([dict(params), identity])
        if key not in self._ids:
            self._ids[key] = self._store.create(name, {PARENT: self._parent, KEY: key})
            self._store.log(self._ids[key], params)
        return str(self._ids[key])

    def _is_stale(self, run: str, shows: object) -> bool:
        return bool(self._client.get_run(run).data.tags.get(_SHOWS) != fingerprint(shows))

    def _search_run(self, search: Search) -> str:
        params = _place(search.task, search.variant, search.condition) | {"kind": "search", "rule": search.rule}
        params |= {f"range.{name}": f"{low:g} to {high:g}" for name, (low, high) in search.space.items()}
        return self._run(search.name, params, search.id)

    def parents_of_trials(self, manifest: Manifest) -> dict[tuple[str, str], str]:
        """By a run's id and variant."""
        searches = [(search, self._search_run(search)) for search in manifest.searches]
        return {(run, s.variant): parent for s, parent in searches for trial in s.trials for run in trial.runs}

    def log(self) -> None:
        results = write_report([self._record], self._record.report, if_stale=True)
        for search in results.search_states:
            self._log_search(search, results)
        self._log_summaries(results)
        shows = (self._record.report / "contents.json").read_text()
        if self._is_stale(self._parent, shows):
            self._client.log_artifacts(self._parent, str(self._record.report), "report")
            self._client.log_text(self._parent, to_csv(results.tests), "tests.csv")
            self._client.log_dict(self._parent, self._record.manifest().settings, "settings.json")
            self._client.set_tag(self._parent, _SHOWS, fingerprint(shows))

    def _log_search(self, search: Search, results: Results) -> None:
        run, trials = self._search_run(search), results.searches
        trials = trials[(trials["search"] == search.id) & (trials["variant"] == search.variant)]
        shows = [search_line(search), to_csv(trials)]
        if self._is_stale(run, shows):
            self._client.log_text(run, to_csv(trials), "trials.csv")
            if len(ended := trials[trials["status"] != "waiting"]):
                self._client.log_figure(run, search_figure(search, ended), "search.png")
            self._replace(run, {f"chosen/{name}": value for name, value in search.choice.items()})
            note = search_line(search).removeprefix(f"{search.name}: ")  # notes are Markdown, so no user's name
            for name, value in {_NOTE: note, "reason": search.reason, "at_edge": search.at_edge}.items():
                self._client.set_tag(run, name, value)
            self._client.set_tag(run, _SHOWS, fingerprint(shows))
        self._client.set_terminated(run, {"open": "KILLED", "chosen": "FINISHED", "unmet": "FAILED"}[search.status])

    def _log_summaries(self, results: Results) -> None:
        tests, verdicts = rows_by_cell(results.tests), rows_by_cell(results.verdicts)
        current = set()
        for cell, (row,) in rows_by_cell(results.summary).items():
            params = _place(cell.task, cell.variant, cell.condition) | {"kind": "summary", "lambda": cell.strength}
            run = self._run(f"{part_label(cell.task, cell.variant)} {cell.label} summary", params)
            current.add(run)
            metrics = {"test/mean": row["test"], "dev/mean": row["dev"], "test/sd": row["sd"], "seeds": row["seeds"]}
            for test in tests.get(cell, []):
                prefix = "" if test["against"] == BASELINE else "against_placebo/"
                metrics |= {prefix + name: test[name] for name in _TEST}
            note = verdicts[cell][0]["verdict"] if cell in verdicts else ""
            if self._is_stale(run, [metrics, note]):
                self._replace(run, metrics)
                self._client.set_terminated(run)
                self._client.set_tag(run, _NOTE, note)
                self._client.set_tag(run, _SHOWS, fingerprint([metrics, note]))
        for stored in self._stored.values():
            if stored.data.params.get("kind") == "summary" and stored.info.run_id not in current:
                self._client.delete_run(stored.info.run_id)

    def _replace(self, run: str, metrics: Mapping[str, float]) -> None:
        """At equal steps MLflow shows the value logged last. A metric cannot be removed, so one that is gone is NaN."""
        values = dict.fromkeys(self._client.get_run(run).data.metrics, math.nan)
        values |= {name: value for name, value in metrics.items() if not math.isnan(value)}
        self._store.log(run, points=((name, value, 0) for name, value in values.items()))


def _place(task: str, variant: str, condition: str) -> dict[str, object]:
    parsed = Condition.parse(condition)
    return {"task": task, "variant": variant, "condition": condition, "mode": parsed.mode, "group": parsed.group}
