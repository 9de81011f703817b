"""Writes one run's model to a folder, and trains the run again first if its model was not kept."""

import dataclasses
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from typoblind.config.errors import UserError
from typoblind.config.runs import Run
from typoblind.config.settings import Resources
from typoblind.inference.folder import write_folder
from typoblind.model.files import locate
from typoblind.results.places import Disk, copy_file
from typoblind.results.record import Record
from typoblind.results.schema import Entry, Exported, Result
from typoblind.sweep.plan import Plan
from typoblind.sweep.schedule import Schedule
from typoblind.training.hardware import Hardware
from typoblind.training.run import build_network, execute


def choose(schedule: Schedule, wanted: Mapping[str, object]) -> Entry:
    """The one finished run that has these fields. The variant is the sweep's own, unless it or an id is given."""
    wanted = {field: value for field, value in wanted.items() if value is not None}
    if "id" not in wanted:
        wanted.setdefault("variant", "")
    recorded = schedule.record.recorded()
    finished = [entry for entry in schedule.entries if entry.id in recorded]
    if not finished:
        raise UserError(
            f"{schedule.record.root}: no finished run of this sweep; give the --data, --out and --set of its run"
        )
    found = {e.id: e for e in reversed(finished) if all(getattr(e, field) == value for field, value in wanted.items())}
    if len(found) == 1:
        return found.popitem()[1]
    listed = [entry for entry in finished if entry.id in found or not found]
    some = "; ".join(entry.name for entry in listed[:8]) + "; …" * (len(listed) > 8)
    raise UserError(f"{len(found)} finished runs match; choose one of: {some}")


def export(plan: Plan, record: Record, entry: Entry, run: Run, folder: Path, say: Callable[[str], None]) -> Exported:
    if folder.is_file() or any(folder.glob("*")):
        raise UserError(f"{folder}: is not empty; name a new folder")
    recorded = record.result(run.id)
    if not recorded or recorded.status == "diverged":
        raise UserError(f"{entry.name} diverged, so it has no model")
    with tempfile.TemporaryDirectory() as scratch, Disk(folder).drafted() as draft:
        source, note = record, ""
        if not record.weights(run.id).exists():
            say(f"{entry.name}: its model was not kept, so it is trained again.")
            source = Record(scratch)
            _train_again(run, recorded, plan, record, source)
            note = _difference(record.arrays(run.id), source.arrays(run.id))
        result = source.result(run.id)
        if not result or result.status == "diverged":
            raise UserError(f"{entry.name} diverged when it was trained again")
        corpus, cpu = plan.corpora[run.corpus], Hardware(torch.device("cpu"), bf16=False)
        network = build_network(
            dataclasses.replace(run, start=None), corpus, corpus.sample(run.train_size, run.seed), cpu, source
        )
        with source.weights(run.id).fetched() as path:
            network.load_kept(load_file(path))
        recipe = next(r for r in plan.recipes if (r.part.task, r.part.variant) == (entry.task, entry.variant))
        task = recipe.sweep.task(entry.task)
        about = Exported(
            result=result,
            pairs=task.pairs,
            metric=corpus.metric,
            columns=task.columns,
            max_length=recipe.sweep.data.max_length,
            model=run.model.model_dump(exclude={"encoder"}),
            erases=network.eraser is not None,
            lenders=dict(run.lenders),
            sources=recipe.part.sources,
            note=note,
        )
        write_folder(draft, network, locate(run.encoder.name, run.encoder.revision), about)
    return about


def _train_again(run: Run, recorded: Result, plan: Plan, record: Record, scratch: Record) -> None:
    """In this process, and as nearly under the run's own conditions as one process can."""
    before = recorded.environment
    asked = Resources.model_validate({"precision": before.precision, "accumulate": before.accumulate})
    hardware = Hardware.of_process(torch.device("cuda" if torch.cuda.is_available() and before.gpu else "cpu"), asked)
    if not before.gpu:
        torch.set_num_threads(before.threads)
    if stage := run.start:
        if record.weights(stage.id).exists():
            copy_file(record.weights(stage.id), scratch.weights(stage.id))
        else:
            execute(stage, plan.corpora[stage.corpus], scratch, hardware)
    execute(dataclasses.replace(run, keep=True), plan.corpora[run.corpus], scratch, hardware)


def _difference(before: Mapping[str, np.ndarray], after: Mapping[str, np.ndarray]) -> str:
    changed = np.concatenate([before[name] != after[name] for name in before if name.endswith("/predicted")])
    if not changed.any():
        return ""
    return (
        f"This model was trained again, and {changed.sum():,} of its {len(changed):,} test predictions differ from "
        "the recorded run's. Its card gives its own scores."
    )
