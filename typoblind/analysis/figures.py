"""Figures. They use no pyplot state, so any thread may draw them."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure


def alpha_heat_map(alpha: pd.DataFrame, title: str) -> Figure:
    """The diagonal is greyed out: near 0.9, it would leave the sharing weights all one colour."""
    count = len(alpha)
    side = max(4.5, 0.2 * count + 2)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shared = np.ma.masked_array(alpha.to_numpy(), np.eye(count, dtype=bool))
    image = axes.imshow(shared, cmap=colormaps["viridis"].with_extremes(bad="lightgrey"))
    axes.set_xticks(range(count), list(alpha.columns), rotation=90 if count > 15 else 0)
    axes.set_yticks(range(count), list(alpha.index))
    axes.set(xlabel="Layer of language", ylabel="Input language")
    axes.set_title(title, parse_math=False)
    figure.colorbar(image, label="α (diagonal left out)", shrink=0.8)
    return figure
