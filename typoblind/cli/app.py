"""The commands. Each imports what it needs when it runs, so that `--help` and `status` are quick."""

import io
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
Address = Annotated[str | None, typer.Option(envvar="RAY_ADDRESS", help="A Ray cluster, in place of the embedded Ray.")]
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
def fetch(sweep: SweepFile, data: DataFolder = None, overrides: Overrides = None) -> None:
    """Download and prepare all that a sweep needs, so that it can run offline."""
    from huggingface_hub import constants

    from typoblind.config.files import cache_folder

    _plan(sweep, data, overrides)
    say(f"All that the sweep downloads is in {constants.HF_HOME} and {cache_folder()}.")
    say("Copy both folders to a machine that is offline.")


def _train(planned: "Plan", out: Path, address: str | None, *, only_search: bool) -> None:
    from typoblind.analysis.results import Results
    from typoblind.cli.plan import count_line
    from typoblind.cli.progress import progress_display
    from typoblind.cli.results import show_results, show_searches
    from typoblind.cli.status import show_failures
    from typoblind.results.record import Record
    from typoblind.sweep.driver import run_plan
    from typoblind.sweep.schedule import Schedule

    record = Record(out / planned.sweep.name)
    before = Schedule(planned.recipes, record)
    if only_search and not before.searches:
        raise UserError("the sweep has no search; write for example `lambda: {search: [0.01, 10]}`")
    say(f"{planned.sweep.name}: {'searching' if only_search else count_line(before)}. Ray's output: {record.log}")
    address = None if address == "local" else address
    try:
        with progress_display() as show:
            after = run_plan(planned, record, address=address, only_search=only_search, show=show, warn=say)
    except KeyboardInterrupt:
        say("Stopped. Finished runs are kept, and the same command goes on from there.")
        raise typer.Exit(130) from None
    (show_searches if only_search else show_results)(Results([record]))
    say(f"Report: {record.report / 'index.html'}")
    if after.to_train(only_search=only_search) or after.open_quests():
        show_failures(record)
        say(f"Not every run finished; see {record.log}. The same command tries them again.")
        raise typer.Exit(1)
    if any(search.status == "unmet" for search in after.searches):
        raise typer.Exit(1)


@app.command()
def run(
    sweep: SweepFile, data: DataFolder = None, out: Out = RESULTS, overrides: Overrides = None, address: Address = None
) -> None:
    """Search for λ if the sweep asks, train its missing runs, test the differences and write the report."""
    _train(_plan(sweep, data, overrides), out, address, only_search=False)


@app.command()
def tune(
    sweep: SweepFile, data: DataFolder = None, out: Out = RESULTS, overrides: Overrides = None, address: Address = None
) -> None:
    """Run a sweep's searches and stop. `run` goes on from their choices."""
    _train(_plan(sweep, data, overrides), out, address, only_search=True)


@app.command()
def status(results: ResultsFolder = RESULTS) -> None:
    """Show which runs are finished, running, waiting or failed."""
    from typoblind.cli.status import show_status
    from typoblind.results.record import Record

    for record in Record.find_all(results):
        show_status(record)


@app.command()
def report(
    results: Annotated[
        list[Path] | None, typer.Argument(metavar="[RESULTS]...", help="Sweeps' results, or their parent.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write one report of all the sweeps to DIR.")] = None,
) -> None:
    """Write the report from the runs finished so far, and print its main tables."""
    from typoblind.results.record import Record

    records = list({r.folder: r for folder in results or [RESULTS] for r in Record.find_all(folder)}.values())

    from typoblind.analysis.leakage import probe_record
    from typoblind.analysis.report import write_report
    from typoblind.cli.results import show_results

    for record in records:
        probe_record(record)
    for together, folder in [(records, out)] if out else [([record], record.report) for record in records]:
        show_results(write_report(together, folder))
        say(f"Report: {folder / 'index.html'}")
    if len(records) > 1 and not out:
        say("--out DIR writes one report of these sweeps together.")


@app.command()
def ui(
    results: ResultsFolder = RESULTS,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000,
) -> None:
    """Serve the MLflow UI on this machine only."""
    from typoblind.results.record import Record

    records = Record.find_all(results)

    from typoblind.tracking.ui import serve

    raise typer.Exit(serve(records, port, say))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal without λ must not cost a finished sweep its table
        sys.stdout.reconfigure(errors="backslashreplace")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # under nohup, a hang-up stays ignored
            signal.signal(ending, signal.default_int_handler)
    try:
        app(prog_name="typoblind")
    except UserError as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
