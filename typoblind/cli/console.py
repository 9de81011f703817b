"""The terminal. Markup is off, so that users' names stay text."""

import sys

from rich import box
from rich.console import Console
from rich.table import Column, Table

# Piped output has no width to fit, and a cut number is a wrong number.
console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)


def say(text: str = "") -> None:
    console.print(text, soft_wrap=True)


def new_table(left: list[str], right: list[str]) -> Table:
    """Columns of text, then columns of numbers."""
    columns = [Column(name, overflow="fold") for name in left]
    columns += [Column(name, justify="right", overflow="fold") for name in right]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
