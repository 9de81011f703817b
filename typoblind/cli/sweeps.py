"""The commands that take a sweep file."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from typoblind.cli.console import say
from typoblind.cli.options import RESULTS, ClusterFile, DataFolder, JobsAddress, Out, Overrides, RayAddress, SweepFile
from typoblind.config.errors import UserError

if TYPE_CHECKING:
    from typoblind.sweep.order import Order
    from typoblind.sweep.plan import Plan


def planned_from(sweep: Path, data: Path | None, overrides: list[str] | None) -> "Plan":
    from typoblind.config.sweepfile import load_sweep

    sweeps = load_sweep(sweep, overrides or (), data)

    from typoblind.sweep.plan import make_plan

    return make_plan(sweeps)


def plan(
    sweep: SweepFile,
    data: DataFolder = None,
    out: Out = RESULTS,
    overrides: Overrides = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Time a few steps, and estimate the sweep's time.")
    ] = False,
) -> None:
    """Check a sweep and list its data, features and runs. Trains nothing."""
    planned = planned_from(sweep, data, overrides)

    from typoblind.cli.plan import show_estimate, show_plan
    from typoblind.results.record import Record

    record = Record.under(out, planned.sweep.name)
    show_plan(planned, record)
    if estimate:
        show_estimate(planned, record)


def fetch(sweep: SweepFile, data: DataFolder = None, overrides: Overrides = None) -> None:
    """Download and prepare all that a sweep needs, so that it can run offline."""
    from huggingface_hub import constants

    from typoblind.config.files import cache_folder

    planned_from(sweep, data, overrides)
    say(f"All that the sweep downloads is in {constants.HF_HOME} and {cache_folder()}.")
    say("Copy both folders to a machine that is offline.")


def run(
    sweep: SweepFile,
    data: DataFolder = None,
    out: Out = RESULTS,
    overrides: Overrides = None,
    address: RayAddress = None,
) -> None:
    """Search for λ if the sweep asks, train its missing runs, test the differences and write the report."""
    _train(planned_from(sweep, data, overrides).order, out, address, only_search=False)


def tune(
    sweep: SweepFile,
    data: DataFolder = None,
    out: Out = RESULTS,
    overrides: Overrides = None,
    address: RayAddress = None,
) -> None:
    """Run a sweep's searches and stop. `run` goes on from their choices."""
    _train(planned_from(sweep, data, overrides).order, out, address, only_search=True)


def submit(
    sweep: SweepFile,
    cluster: ClusterFile = None,
    address: JobsAddress = None,
    data: DataFolder = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="A bucket, or a folder that all nodes share.")] = None,
    overrides: Overrides = None,
) -> None:
    """Check a sweep here, run it on a cluster and follow it. It goes on when this command ends."""
    from typoblind.cli.remote import Target, follow
    from typoblind.results.places import is_bucket, place_of

    target = Target(cluster, address)
    out = (out or (target.cluster.results if target.cluster else "")).rstrip("/")
    if (cluster or address) and not (is_bucket(out) or out.startswith("/")):
        raise UserError("the results need a bucket, or the whole path of a folder that all nodes share; give --out")
    place_of(out)  # refuses a malformed bucket before anything is sent
    with target.head():  # before the data is read, which can take minutes
        pass
    order = planned_from(sweep, data, overrides).order
    with target.head() as head:
        job = head.submit(order, out)
        say(f"Submitted as {job}. The sweep goes on if you close this terminal.")
        follow(head, job)


def receive(archive: Path, out: Out = RESULTS) -> None:
    """On a cluster's head, run what `submit` has sent."""
    from typoblind.sweep.order import Order

    archive = archive.expanduser()
    order = Order.unpack(archive)
    try:
        _train(order, out, "auto", only_search=False)
    finally:
        for sent in (archive, archive.with_name("order")):
            sent.unlink()
        for folder in order.encoders.values():
            shutil.rmtree(folder)


def _train(order: "Order", out: str, address: str | None, *, only_search: bool) -> None:
    from typoblind.analysis.results import Results
    from typoblind.cli.plan import count_line
    from typoblind.cli.progress import progress_display
    from typoblind.cli.results import show_results, show_searches
    from typoblind.cli.status import show_failures, spent_line
    from typoblind.results.record import LOG, Record
    from typoblind.sweep.driver import run_order
    from typoblind.sweep.schedule import Schedule

    record = Record.under(out, order.manifest.name)
    before, log = Schedule(order.recipes, record), record.root / LOG
    if only_search and not before.searches:
        raise UserError("the sweep has no search; write for example `lambda: {search: [0.01, 10]}`")
    say(f"{order.manifest.name}: {'searching' if only_search else count_line(before)}. Ray's output: {log}")
    address = None if address == "local" else address
    try:
        with progress_display() as show:
            outcome = run_order(order, record, address=address, only_search=only_search, show=show, warn=say)
    except KeyboardInterrupt:
        say("Stopped. Finished runs are kept, and the same command goes on from there.")
        raise typer.Exit(130) from None
    (show_searches if only_search else show_results)(Results([record]))
    say(f"Report: {record.root / 'report/index.html'}")
    if outcome.schedule.is_unfinished(only_search=only_search):
        show_failures(record)
        if outcome.stopped:
            say(f"Stopped. {spent_line(record)} The same command goes on from there, within resources.gpu_hours.")
            raise typer.Exit(3)
        say(f"Not every run finished; see {log}. The same command tries them again.")
        raise typer.Exit(1)
    if any(search.status == "unmet" for search in outcome.schedule.searches):
        raise typer.Exit(1)
