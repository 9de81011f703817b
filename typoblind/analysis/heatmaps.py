"""Heat maps: α, and differences by language and family. They use no pyplot state, so any thread may draw them.

They are laid out by hand and labelled with plain text, since thousands of ticks would take a minute.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_LETTER = 0.075  # inches, at 9 points


def plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """In inches from the top left corner."""
    across, down = figure.get_size_inches()
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down), xticks=[], yticks=[]
    )


def _runs(names: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each run of equal names, with its first place and the one after its last."""
    groups = [(name, len(list(members))) for name, members in itertools.groupby(names)]
    ends = itertools.accumulate(size for _, size in groups)
    return [(name, end - size, end) for (name, size), end in zip(groups, ends, strict=True)]


def alpha_limits(matrices: Iterable[pd.DataFrame], *, centred: bool = False) -> tuple[float, float]:
    """Of the off-diagonal weights: near 0.9, the diagonal would leave all others one colour."""
    values = np.concatenate([matrix.to_numpy()[~np.eye(len(matrix), dtype=bool)] for matrix in matrices])
    low, high = np.percentile(values, [0.5, 99.5])
    reach = max(-low, high, 1e-6)
    return (-reach, reach) if centred else (low, max(high, low + 1e-6))


def alpha_maps(
    panels: Mapping[str, pd.DataFrame], families: Sequence[str], limits: tuple[float, float], *, changes: bool = False
) -> Figure:
    """A panel for each α, on one colour scale. `families` names each row's."""
    count = len(families)
    side = max(2.8, 0.115 * count)
    size = min(10.0, 62 * side / count)
    columns = min(len(panels), 3 if count <= 25 else 2)
    left, rows = 0.7 + _LETTER * size / 9 * max(map(len, families)), -(-len(panels) // columns)
    figure = Figure(figsize=(left + columns * (side + 0.25) + 1, rows * (side + 0.75) + 0.35))
    colours = colormaps["RdBu" if changes else "viridis"].with_extremes(bad="0.75")
    for number, (title, alpha) in enumerate(panels.items()):
        row, column = divmod(number, columns)
        axes = _axes(figure, left + column * (side + 0.25), 0.35 + row * (side + 0.75), side, side)
        shared = np.ma.masked_array(alpha.to_numpy(), np.eye(count, dtype=bool))
        image = axes.imshow(shared, colours, vmin=limits[0], vmax=limits[1], interpolation="none")
        axes.set_title(plain(title), fontsize=min(11, 125 * side / len(title)), y=1)
        gap = 0.05 * count / side
        for place, language in enumerate(alpha.columns):
            axes.text(
                place, count - 0.5 + gap, language, fontsize=size, ha="center", va="top", rotation=90 * (count > 12)
            )
            if not column:
                axes.text(-0.5 - gap, place, language, fontsize=size, ha="right", va="center")
        blocks = _runs(families)
        edges = [first - 0.5 for _, first, _ in blocks[1:]]
        for draw in (axes.hlines, axes.vlines):
            draw(edges, -0.5, count - 0.5, colors="0.3" if changes else "white", linewidth=0.4)
        for name, first, end in blocks if not column else ():
            axes.text(
                -0.5 - 8 * gap, (first + end - 1) / 2, plain(name), fontsize=size, ha="right", va="center", color="0.35"
            )
    bar = _axes(figure, left + columns * (side + 0.25) - 0.1, 0.35, 0.15, side)
    figure.colorbar(image, bar, extend="both", label="α minus the baseline's" if changes else "α")
    caption = "Rows: input language. Columns: whose layer. The diagonal is left out."
    figure.text(0.5, 0.08 / figure.get_figheight(), caption, ha="center", va="bottom", fontsize=8, color="0.35")
    return figure


def difference_map(values: pd.DataFrame, families: Sequence[str] | None = None) -> Figure:
    """A row a condition, a column a language or family. With languages, `families` names each one's."""
    rows, columns = values.shape
    cell = 0.31 if columns > 24 else 0.55
    slanted = families or list(values.columns)
    reach = 0.75 * _LETTER * max(map(len, slanted))
    left, top = 0.2 + _LETTER * max(map(len, values.index)), 0.3 + reach
    height = 0.28 * rows
    figure = Figure(figsize=(left + columns * cell + max(1.1, reach), top + max(height, 1.4) + 0.4))
    axes = _axes(figure, left, top, columns * cell, height)
    cells = values.to_numpy()
    limit = max(float(np.nanpercentile(np.abs(cells), 95)), 0.1)
    image = axes.imshow(cells, "RdBu", vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    for (row, column), value in np.ndenumerate(cells):
        text = "" if np.isnan(value) else f"{value:+.{int(abs(value) < 9.95)}f}".replace("-", "−")
        colour = "white" if abs(value) > 0.65 * limit else "black"
        axes.text(column, row, text, ha="center", va="center", fontsize=6.5 if columns > 24 else 9, color=colour)
    for row, label in enumerate(values.index):
        axes.text(-0.5 - 0.06 / cell, row, plain(label), ha="right", va="center", fontsize=9)
    slant: dict[str, Any] = {"rotation": 50, "rotation_mode": "anchor", "va": "bottom", "fontsize": 9}
    for name, first, end in _runs(slanted):
        axes.text((first + end - 1) / 2, -0.65, plain(name), **slant)
        if families and first:
            axes.axvline(first - 0.5, color="0.2", linewidth=0.6)
    for column, language in enumerate(values.columns if families else ()):
        axes.text(column, rows - 0.3, language, ha="center", va="top", fontsize=9)
    bar = _axes(figure, left + columns * cell + 0.15, top, 0.15, max(min(height, 3), 1.4))
    figure.colorbar(image, bar, extend="both", label="Points from baseline")
    return figure
