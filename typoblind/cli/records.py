"""The commands that take a sweep's results."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from typoblind.cli.console import say
from typoblind.cli.options import RESULTS_HELP, ClusterFile, JobsAddress, ResultsFolder
from typoblind.config.errors import UserError

if TYPE_CHECKING:
    from typoblind.cli.remote import Target
    from typoblind.results.record import Record


def _target(cluster: Path | None, address: str | None) -> "Target":
    from typoblind.cli.remote import Target

    return Target(cluster, address)


def _records(command: str, results: str | None, target: "Target") -> list["Record"]:
    """None if only the head can read them, and then the command has run there."""
    from typoblind.results.record import Record

    location = target.location(results)
    if target.needs_head(location):
        target.run(command, location)
        return []
    return Record.find_all(location)


def status(results: ResultsFolder = None, cluster: ClusterFile = None, address: JobsAddress = None) -> None:
    """Show which runs are finished, running, waiting or failed, and what they have used."""
    from typoblind.cli.status import show_status

    for record in _records("status", results, _target(cluster, address)):
        show_status(record)


def logs(
    results: ResultsFolder = None,
    cluster: ClusterFile = None,
    address: JobsAddress = None,
    follow: Annotated[bool, typer.Option("--follow", help="Follow a submitted sweep's progress instead.")] = False,
) -> None:
    """Print the output of Ray and the workers."""
    from typoblind.cli import remote
    from typoblind.results.record import LOG

    target = _target(cluster, address)
    if follow:
        with target.head() as head:
            remote.follow(head, head.latest(target.location(results).rstrip("/")))
    for record in _records("logs", results, target):
        say(f"{record.root / LOG}:")
        print(((record.root / LOG).read() or b"").decode(errors="replace"))


def stop(results: ResultsFolder = None, cluster: ClusterFile = None, address: JobsAddress = None) -> None:
    """Stop a sweep. Its runs write checkpoints, and the same command goes on from them."""
    records = _records("stop", results, _target(cluster, address))
    running = [record for record in records if record.is_running()]
    if len(running) > 1:
        raise UserError(f"several sweeps are running; name one of {', '.join(str(r.root) for r in running)}")
    for record in running:
        say(f"{record.root}: waiting for its runs' checkpoints")
        record.work.ask_to_stop()
        while record.is_running():
            time.sleep(1)
    if records:
        say("Stopped." if running else "No sweep is running there.")


def report(
    results: Annotated[list[str] | None, typer.Argument(metavar="[RESULTS]...", help=RESULTS_HELP)] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write one report of all the sweeps to DIR.")] = None,
    cluster: ClusterFile = None,
    address: JobsAddress = None,
) -> None:
    """Write the report from the runs finished so far, and print its main tables."""
    from typoblind.results.record import Record

    target = _target(cluster, address)
    locations = [target.location(name) for name in results or [""]]
    if any(map(target.needs_head, locations)):
        if not target.cluster:
            if out:
                raise UserError("--address cannot bring files back; name the results without it")
            return target.run("report", *locations)
        locations = [str(target.cluster.fetch(location)) for location in locations]
    records = list({r.root: r for location in locations for r in Record.find_all(location)}.values())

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
    return None


def ui(
    results: ResultsFolder = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000,
    cluster: ClusterFile = None,
) -> None:
    """Serve the MLflow UI on this machine only: a cluster's own while it is up, or else one made from the results."""
    from typoblind.results.record import Record
    from typoblind.sweep.cluster.launcher import MLFLOW_PORT, HeadDownError

    target = _target(cluster, None)
    location = target.location(results)
    if target.cluster:
        try:
            with target.cluster.tunnel(MLFLOW_PORT, port) as (_, tunnel):
                with target.head() as head:
                    job = head.start(["ui", "--", location])
                    head.follow(job, lambda line: say(line.replace(f":{MLFLOW_PORT}/", f":{port}/")))
                say("Ctrl-C closes the tunnel.")
                raise typer.Exit(tunnel.wait())
        except HeadDownError:
            say("The cluster is down, so MLflow is made from its results.")
        if target.needs_head(location):
            location = str(target.cluster.fetch(location))
    records = Record.find_all(location)

    from typoblind.tracking.ui import serve

    raise typer.Exit(serve(records, port, say))
