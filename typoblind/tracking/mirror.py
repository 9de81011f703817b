"""Copies a record into MLflow: a parent run for the sweep, and under it a child for each run."""

import io
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from PIL import Image

from typoblind.analysis.families import by_family, family_of
from typoblind.analysis.heatmaps import alpha_limits, alpha_maps
from typoblind.analysis.leakage import groups_by_part, stored_probes
from typoblind.analysis.results import alpha_table
from typoblind.config.files import fingerprint
from typoblind.results.record import Record
from typoblind.results.schema import Entry, Manifest, Result
from typoblind.tracking.overviews import Overviews
from typoblind.tracking.store import KEY, PARENT, RUN, Store

_WHOLE = "typoblind.whole"
_PROBED = "typoblind.probed"

Key = tuple[str, str]
"""A run's id and its variant."""


@dataclass
class _Child:
    id: str
    steps: int = 0
    probed: str = ""


class Mirror:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._manifest = record.manifest()
        self._store = Store(record.folder.parent, self._manifest.name, self._manifest.token)
        self._client = self._store.client
        self._live: dict[Key, _Child] = {}
        self._whole: dict[Key, _Child] = {}
        self._limits: dict[tuple[str, str], tuple[float, float]] = {}
        self._adopt(self._manifest)

    def _adopt(self, manifest: Manifest) -> None:
        """Finds the sweep's earlier runs again.

        If the sweep has dropped any, its parent's tests are about other runs, so it gets a new parent.
        """
        self._manifest = manifest
        self._entries = {(entry.id, entry.variant): entry for entry in reversed(manifest.everything)}
        runs, live = list(self._store.runs()), {child.id for child in self._live.values()}
        children = {}
        for run in (run for run in runs if RUN in run.data.tags):
            if _WHOLE in run.data.tags:
                children[run.data.tags[RUN], run.data.tags["variant"]] = run
            elif run.info.run_id not in live:  # cut short: its curve would be logged twice
                self._client.delete_run(run.info.run_id)
        parent = next((run.info.run_id for run in runs if PARENT not in run.data.tags), None)
        dropped = (run for key, run in children.items() if key not in self._entries)
        if parent is None or any(run.data.tags[PARENT] == parent for run in dropped):
            parent = self._store.create(manifest.name, {})
            self._store.log(parent, {"kind": "sweep"})
        self.parent = str(parent)
        self._overviews = Overviews(self._store, self._record, self.parent, [r for r in runs if KEY in r.data.tags])
        self._parents = self._overviews.parents_of_trials(manifest)
        for key in children.keys() & self._entries.keys():
            run = children[key]
            self._whole[key] = _Child(run.info.run_id, probed=run.data.tags.get(_PROBED, ""))
            if run.data.tags[PARENT] != self._parents.get(key, parent):
                self._client.set_tag(run.info.run_id, PARENT, self._parents.get(key, parent))
        self._client.update_run(parent, "RUNNING")

    def update(self) -> None:
        if (manifest := self._record.manifest()) is not self._manifest:  # a search has moved on
            self._adopt(manifest)
        ended, started = self._record.ended(), self._record.work.started()
        for key, entry in reversed(self._entries.items()):
            if key in self._whole:
                continue
            if entry.id in ended and (result := self._record.result(entry.id)):
                self._log_result(entry, result)
            elif entry.id in started and (progress := self._record.work.progress(entry.id)):
                self._log_curves(entry, progress.settings, progress.started, progress.curves)

    def _log_curves(
        self, entry: Entry, settings: Mapping[str, object], started: float, curves: Mapping[str, list[float]]
    ) -> _Child:
        key = (entry.id, entry.variant)
        params = None
        if key not in self._live:
            tags = {PARENT: self._parents.get(key, self.parent), RUN: entry.id, "variant": entry.variant}
            self._live[key] = _Child(self._store.create(entry.name, tags, started))
            kind = "trial" if key in self._parents else "stage" if entry.role else "run"
            params = {**settings, "variant": entry.variant, "kind": kind}
        child = self._live[key]
        # While a step is being read, one curve can be a value ahead of the others.
        steps = min(map(len, curves.values()), default=0)
        points = ((f"train/{n}", c[step], step + 1) for n, c in curves.items() for step in range(child.steps, steps))
        self._store.log(child.id, params, points)
        child.steps = max(child.steps, steps)
        return child

    def _log_result(self, entry: Entry, result: Result) -> None:
        child = self._log_curves(entry, result.settings, result.started, self._record.curves(entry.id))
        metrics = {f"{score.split}/{score.language}": score.score for score in result.scores}
        for split in ("dev", "test"):
            for name, zero_shot in (("mean", None), ("mean_trained", False), ("mean_zero_shot", True)):
                metrics[f"{split}/{name}"] = result.mean(split, zero_shot)
        metrics |= {f"adversary/{name}": value for name, value in result.contest or ()}
        params = {name: value for name, value in result.environment if name != "versions"}
        self._store.log(child.id, params, ((n, v, 0) for n, v in metrics.items() if not math.isnan(v)))
        if len(result.alpha) > 1:
            self._log_alpha(child.id, entry, result)
        ended = result.started + result.training_seconds + result.evaluation_seconds
        self._client.set_terminated(
            child.id, "FINISHED" if result.status == "finished" else "FAILED", int(1000 * ended)
        )
        self._client.set_tag(child.id, _WHOLE, result.status)
        self._whole[entry.id, entry.variant] = self._live.pop((entry.id, entry.variant))

    def _log_alpha(self, run: str, entry: Entry, result: Result) -> None:
        alpha, key = alpha_table(result), (entry.task, entry.variant)
        self._client.log_text(run, alpha.to_csv(), "alpha.csv")
        self._client.log_table(run, alpha.reset_index(), "alpha.json")
        if key not in self._limits:  # the task's first run sets one colour scale for all
            earlier = (self._record.result(e.id) for e in self._manifest.everything if (e.task, e.variant) == key)
            self._limits[key] = alpha_limits([alpha_table(next(r for r in earlier if r and len(r.alpha) > 1))])
        part = next(part for part in self._manifest.parts if (part.task, part.variant) == key)
        order, png = by_family(part, alpha.columns), io.BytesIO()
        families = [family_of(part, language) for language in order]
        figure = alpha_maps({entry.name: alpha.loc[order, order]}, families, self._limits[key])
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 1})
        image = Image.open(png)
        self._client.log_image(run, image, "alpha.png")
        self._client.log_image(run, image, key="alpha", step=0, synchronous=True)  # for the UI's image grid

    def close(self) -> None:
        """Logs the probes and tests as they stand, and leaves nothing running."""
        self.update()
        for (run, _), child in self._live.items():
            self._client.set_terminated(child.id, "FAILED" if self._record.failure(run) else "KILLED")
        self._log_probes()
        self._overviews.log()
        lacking = self._entries.keys() - self._whole
        failed = any(self._record.failure(run) for run, _ in lacking)
        whole = not (lacking or self._manifest.later_runs)
        self._client.set_terminated(self.parent, "FINISHED" if whole else "FAILED" if failed else "KILLED")

    def _log_probes(self) -> None:
        groups = groups_by_part(self._manifest)
        for key in self._whole.keys() & self._entries.keys():
            entry, child = self._entries[key], self._whole[key]
            metrics = {}
            for group, probes in stored_probes(self._record, entry.id, groups[entry.task, entry.variant]).items():
                for probe in probes:
                    name = f"leakage/{_metric_name(group)}/{probe.site}/{probe.probe}_{probe.held_out}"
                    metrics[name] = probe.accuracy
                    if probe.shuffled is not None:
                        metrics[f"{name}_shuffled"] = probe.shuffled
            if metrics and child.probed != (probed := fingerprint(metrics)):
                self._store.log(child.id, points=((name, value, 0) for name, value in metrics.items()))
                self._client.set_tag(child.id, _PROBED, probed)


def _metric_name(text: str) -> str:
    """MLflow's names allow few signs. Others become their code point, so that distinct names stay distinct."""
    return re.sub(r"[^\w .-]|^\.", lambda sign: f"_{ord(sign[0]):x}_", text)[:150]
