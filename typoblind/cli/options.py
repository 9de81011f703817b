"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

RESULTS = "results"

SweepFile = Annotated[Path, typer.Argument(metavar="SWEEP", help="A sweep file.")]
DataFolder = Annotated[Path | None, typer.Option("--data", metavar="DIR", help="The folder with the data.")]
Out = Annotated[str, typer.Option(metavar="DIR", help="Results go to DIR/<name>. DIR may be s3://BUCKET/FOLDER.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting: training.epochs=2.")
]
RESULTS_HELP = "A sweep's results or their parent, on disk or in a bucket. With --cluster, a sweep's name."
ResultsFolder = Annotated[str | None, typer.Argument(metavar="[RESULTS]", help=RESULTS_HELP)]
RayAddress = Annotated[
    str | None, typer.Option(envvar="RAY_ADDRESS", help="A Ray cluster, in place of the embedded Ray.")
]
ClusterFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The file that `ray up` started a cluster from.")
]
JobsAddress = Annotated[str | None, typer.Option(metavar="URL", help="The dashboard of any running Ray cluster.")]
