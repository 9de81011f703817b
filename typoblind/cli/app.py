"""The commands. Each imports what it needs when it runs, so that `--help` and `status` are quick."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from typoblind.cli.console import say
from typoblind.config.errors import UserError

if TYPE_CHECKING:
    from typoblind.sweep.plan import Plan

app = typer.Typer(
    help="Does a multilingual model need typology to share between languages?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

SweepFile = Annotated[Path, typer.Argument(metavar="SWEEP", help="A sweep file.")]
DataFolder = Annotated[Path | None, typer.Option("--data", metavar="DIR", help="The folder with the data.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Results go to DIR/<name>.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting: training.epochs=2.")
]
ResultsFolder = Annotated[Path, typer.Argument(metavar="[RESULTS]", help="A sweep's results, or their parent.")]
RESULTS = Path("results")


def _plan(sweep: Path, data: Path | None, overrides: list[str] | None) -> "Plan":
    from typoblind.config.sweepfile import load_sweep

    sweeps = load_sweep(sweep, overrides or (), data)

    from typoblind.sweep.plan import make_plan

    return make_plan(sweeps)


@app.command()
def plan(sweep: SweepFile, data: DataFolder = None, out: Out = RESULTS, overrides: Overrides = None) -> None:
    """Check a sweep and list its data, features and runs. Trains nothing."""
    planned = _plan(sweep, data, overrides)

    from typoblind.cli.plan import show_plan
    from typoblind.results.record import Record

    show_plan(planned, Record(out / planned.sweep.name))


@app.command()
def run(
    sweep: SweepFile,
    data: DataFolder = None,
    out: Out = RESULTS,
    overrides: Overrides = None,
    address: Annotated[
        str | None, typer.Option(envvar="RAY_ADDRESS", help="A Ray cluster, in place of the embedded Ray.")
    ] = None,
) -> None:
    """Train a sweep's missing runs, test the differences and print the table."""
    planned = _plan(sweep, data, overrides)

    from typoblind.analysis.report import Results
    from typoblind.cli.progress import progress_display
    from typoblind.cli.results import show_failures, show_table
    from typoblind.results.record import Record
    from typoblind.sweep.driver import run_plan

    record = Record(out / planned.sweep.name)
    missing = sum(not record.has(run) for run in planned.runs)
    say(f"{planned.sweep.name}: {len(planned.runs)} runs, {missing} to train. Ray's output: {record.log}")
    try:
        with progress_display() as show:
            run_plan(planned, record, address=None if address == "local" else address, show=show, warn=say)
    except KeyboardInterrupt:
        say("Stopped. Finished runs are kept, and the same command goes on from there.")
        raise typer.Exit(130) from None
    show_table(Results(record), record)
    if not all(map(record.has, planned.runs)):
        show_failures(record)
        say(f"Not every run finished; see {record.log}. The same command tries them again.")
        raise typer.Exit(1)


@app.command()
def status(results: ResultsFolder = RESULTS) -> None:
    """Show which runs are finished, running, waiting or failed."""
    from typoblind.cli.results import show_status
    from typoblind.results.record import Record

    for record in Record.find_all(results):
        show_status(record)


@app.command()
def report(results: ResultsFolder = RESULTS) -> None:
    """Write the tables from the runs finished so far, and print the main one."""
    from typoblind.analysis.report import write_report
    from typoblind.cli.results import show_table
    from typoblind.results.record import Record

    for record in Record.find_all(results):
        show_table(write_report(record), record)


@app.command()
def ui(
    results: ResultsFolder = RESULTS,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000,
) -> None:
    """Serve the MLflow UI on this machine only."""
    from typoblind.results.record import Record

    records = Record.find_all(results)

    from typoblind.tracking.ui import serve

    raise typer.Exit(serve(records, port, lambda name, link: say(f"{name}: {link}")))


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # under nohup, a hang-up stays ignored
            signal.signal(ending, signal.default_int_handler)
    try:
        app(prog_name="typoblind")
    except UserError as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
