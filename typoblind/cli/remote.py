"""Where a command's results are, and the cluster's head that can read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from typoblind.cli.console import say
from typoblind.cli.options import RESULTS
from typoblind.config.errors import UserError
from typoblind.results.places import is_bucket
from typoblind.sweep.cluster.jobs import Head
from typoblind.sweep.cluster.launcher import JOBS_PORT, Cluster


class Target:
    def __init__(self, cluster: Path | None, address: str | None) -> None:
        if cluster and address:
            raise UserError("give --cluster or --address, not both")
        self.cluster, self._address = Cluster(cluster) if cluster else None, address

    def location(self, results: str | None) -> str:
        if self.cluster and not (results and (is_bucket(results) or results.startswith("/"))):
            return "/".join(filter(None, [self.cluster.results, results]))
        return results or RESULTS

    def needs_head(self, location: str) -> bool:
        """A cluster file's bucket is read from here, which works after `ray down` too."""
        return bool(self._address or (self.cluster and not is_bucket(location)))

    @contextmanager
    def head(self) -> Iterator[Head]:
        if self._address:
            yield Head(self._address)
        elif self.cluster:
            with self.cluster.tunnel(JOBS_PORT) as (address, _):
                yield Head(address)
        else:
            raise UserError("name the cluster with --cluster FILE or --address URL")

    def run(self, command: str, *locations: str) -> None:
        with self.head() as head:
            if status := head.follow(head.start([command, "--", *locations]), say):
                raise typer.Exit(status)


def follow(head: Head, job: str) -> None:
    try:
        raise typer.Exit(head.follow(job, say))
    except KeyboardInterrupt:
        say("The sweep goes on. `typoblind logs --follow` shows it again, and `typoblind stop` ends it.")
        raise typer.Exit(130) from None
