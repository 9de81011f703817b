"""The commands for trained models."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from typoblind.cli.console import say
from typoblind.cli.options import RESULTS, DataFolder, Out, Overrides, SweepFile
from typoblind.cli.sweeps import planned_from
from typoblind.config.conditions import Condition
from typoblind.config.errors import UserError

_Chooser = Annotated[str | None, typer.Option(rich_help_panel="Which run")]


def export(
    sweep: SweepFile,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder for the model.")],
    data: DataFolder = None,
    out: Out = RESULTS,
    overrides: Overrides = None,
    mlflow: Annotated[bool, typer.Option("--mlflow", help="Also log it as an MLflow model.")] = False,
    task: _Chooser = None,
    variant: _Chooser = None,
    condition: _Chooser = None,
    strength: Annotated[float | None, typer.Option("--lambda", rich_help_panel="Which run")] = None,
    seed: Annotated[int | None, typer.Option(rich_help_panel="Which run")] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", rich_help_panel="Which run")] = None,
) -> None:
    """Write a finished run's model to a folder that needs nothing else. One that was not kept is trained again."""
    try:
        condition = condition and str(Condition.parse(condition))
    except ValueError as error:
        raise UserError(f"--condition: {error}") from None
    plan = planned_from(sweep, data, overrides)

    from typoblind.results.record import Record
    from typoblind.sweep import export as exporting
    from typoblind.sweep.schedule import Schedule

    record = Record.under(out, plan.sweep.name)
    schedule = Schedule(plan.recipes, record)
    wanted = {"task": task, "variant": variant, "condition": condition, "strength": strength, "seed": seed, "id": run}
    entry = exporting.choose(schedule, wanted)
    about = exporting.export(plan, record, entry, schedule.runs[entry.id], folder, say)
    say(f"{entry.name} is in {folder}. {about.note}".strip())
    if mlflow:
        from typoblind.tracking.models import log_model

        say(f"MLflow has it as {log_model(folder, record, entry.id)}")


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that `export` wrote.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CoNLL-U, JSON Lines, a table or plain text.")],
    language: Annotated[str, typer.Option(metavar="CODE", help="The file's language.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="In place of the standard output.")] = None,
) -> None:
    """Label a file with an exported model. Nothing else in the file changes."""
    from typoblind.config.languages import find_code
    from typoblind.config.reading import check_file

    check_file(file)

    from typoblind.inference.predictor import Predictor

    predictor = Predictor(model)
    if (code := find_code(language)) and code not in predictor.languages:
        print(f"The model was not trained on {code}, so it labels zero-shot.", file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    predictor.predict_file(file, out or sys.stdout, language)
