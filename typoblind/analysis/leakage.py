"""Probes each run of a record once, for every group of its sweep, and stores the figures beside it."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from typoblind.analysis.probes import FOLDS, VERSION, Prober
from typoblind.config.files import fingerprint
from typoblind.config.groups import Group
from typoblind.config.threads import repeating
from typoblind.results.record import Record
from typoblind.results.schema import Manifest, Probe, Result

Groups = Mapping[str, Group]
_AT_ONCE = 8
"""Runs that are probed beside training before the next look. A sweep that is stopped waits for them."""


@cache
def probe_key(group: Group) -> str:
    return fingerprint([VERSION, group.values])


def stored_probes(record: Record, run: str, groups: Groups) -> dict[str, list[Probe]]:
    stored = record.probes(run)
    return {name: stored[probe_key(group)] for name, group in groups.items() if probe_key(group) in stored}


def groups_by_part(manifest: Manifest) -> dict[tuple[str, str], Groups]:
    return {(p.task, p.variant): {name: found.group for name, found in p.groups.items()} for p in manifest.parts}


def _probe_run(record: Record, result: Result, groups: Iterable[Group]) -> None:
    arrays = record.arrays(result.id)
    splits = {code: "dev" if f"dev/{code}/first" in arrays else "test" for code in result.languages}
    rows = [
        n for n, (code, split) in enumerate(splits.items()) if len(arrays.get(f"{split}/{code}/first", ())) >= FOLDS
    ]
    probes = record.probes(result.id)
    found: dict[str, list[Probe]] = {probe_key(group): [] for group in groups}
    for site, name in (("cls", "first"), ("mean", "mean")):
        vectors = [arrays[f"{splits[code]}/{code}/{name}"] for code in (result.languages[row] for row in rows)]
        if len(rows) > 1 and all(np.isfinite(part).all() for part in vectors):
            prober = Prober(vectors)
            for group in groups:
                if probed := group.among(rows):
                    found[probe_key(group)] += prober.probe(probed, "cls" if site == "cls" else "mean")
    record.write_probes(result.id, probes | found)


def _due(record: Record, done: set[str]) -> list[tuple[Result, set[Group]]]:
    manifest = record.manifest()
    groups, ended = groups_by_part(manifest), record.ended() - done
    searched = {run for search in manifest.searches for trial in search.trials for run in trial.runs}
    wanted: dict[str, set[Group]] = {}
    for entry in manifest.everything:
        if entry.id in ended and (not entry.role or entry.id in searched):
            wanted.setdefault(entry.id, set()).update(groups.get((entry.task, entry.variant), {}).values())
    due = []
    for run, needed in wanted.items():
        result, stored = record.result(run), record.probes(run)
        if result and result.scores and (missing := {group for group in needed if probe_key(group) not in stored}):
            due.append((result, missing))
        else:
            done.add(run)
    return due


def probe_record(record: Record) -> None:
    """A run a core, in this process: no probe holds a training device."""
    if due := _due(record, set()):
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        try:
            with threadpool_limits(1):
                list(pool.map(lambda job: _probe_run(record, *job), due))
        finally:
            pool.shutdown(cancel_futures=True)


def probing_beside(record: Record) -> AbstractContextManager[None]:
    """Probes runs from GPUs as they end. Runs from CPUs wait, since a probe would take a core from training.

    `probe_record` meets any fault again at the end, and reports it.
    """
    done: set[str] = set()

    def work() -> None:
        due = _due(record, done)
        done.update(result.id for result, _ in due if not result.environment.gpu)
        for result, groups in [job for job in due if job[0].id not in done][:_AT_ONCE]:
            done.add(result.id)
            with threadpool_limits(1):
                _probe_run(record, result, groups)

    return repeating(work, 10)
