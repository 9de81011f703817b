"""The command that sets up a user's folder."""

from pathlib import Path
from typing import Annotated

import typer

from typoblind.cli.console import say

_EXAMPLES = Path(__file__).parents[1] / "examples"
"""In a checkout, links to the files at its top. A wheel holds copies."""


def init(folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="It is made if need be.")] = Path()) -> None:
    """Write the example sweeps and the cluster files into a folder. Files that are there stay as they are."""
    for top in sorted(_EXAMPLES.iterdir()):
        for source in filter(Path.is_file, [top, *sorted(top.rglob("[!.]*"))]):
            target = folder / source.relative_to(_EXAMPLES)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with target.open("xb") as file:
                    file.write(source.read_bytes())
            except FileExistsError:
                same = target.is_file() and target.read_bytes() == source.read_bytes()
                say(f"Kept {target}" + ("" if same else ", which differs from this release's"))
            else:
                say(f"Wrote {target}")
    say("In that folder, try: typoblind run sweeps/demo.yaml")
