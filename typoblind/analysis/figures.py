"""Figures of effects, by seed, against λ and by feature, and of the trials of a search."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from typoblind.analysis.compare import Cell
from typoblind.analysis.heatmaps import plain
from typoblind.results.schema import Search, condition_label

_STYLES = {"blind": ("#b2182b", "o"), "placebo": ("#666666", "s"), "predict": ("#2166ac", "^")}
_OTHER_STYLE = ("black", "D")


def _log_axis(axes: Axes, values: pd.Series, label: str) -> None:
    """With a place for 0, if that is among the values."""
    positive = values[values > 0]
    if len(positive) < len(values) and len(positive):
        axes.set_xscale("symlog", linthresh=positive.min(), linscale=0.4)
        axes.set_xlim(-0.2 * positive.min(), 1.4 * positive.max())
    elif len(positive):
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if len(positive) and (values.nunique() <= 5 or positive.max() < 10 * positive.min()):
        ticks = values.unique() if values.nunique() <= 5 else {values.min(), positive.min(), positive.max()}
        axes.set_xticks([*ticks])
    axes.set_xlabel(label)
    axes.spines[["top", "right"]].set_visible(False)


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 4)
    rows = -(-count // columns)
    figure = Figure(figsize=(3.6 * columns + 0.4, 3.1 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def seeds_figure(differences: Mapping[Cell, Sequence[float]]) -> Figure | None:
    """A row for each condition, so that a mean which one collapsed run has moved shows as such."""
    if not any(len(values) > 1 for values in differences.values()):
        return None
    figure = Figure(figsize=(7.6, 0.8 + 0.32 * len(differences)), layout="constrained")
    axes = figure.add_subplot()
    axes.axvline(0, color="black", linewidth=0.6)
    for row, (cell, values) in enumerate(differences.items()):
        colour, marker = _STYLES.get(cell.parsed.mode, _OTHER_STYLE)
        axes.scatter(values, [row] * len(values), color=colour, marker=marker, alpha=0.5, linewidths=0)
        axes.vlines(np.mean(values), row - 0.35, row + 0.35, color=colour)
    axes.set_yticks(range(len(differences)), [plain(cell.label) for cell in differences])
    axes.set(xlabel="Points from baseline: each seed, and a line at their mean", ylim=(len(differences) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def dose_figure(tests: pd.DataFrame) -> Figure | None:
    """From one part's tests against the baseline: a panel for each group that has a condition with several λ."""
    tests = tests.dropna(subset=["lambda", "difference"]).sort_values("lambda", kind="stable")
    tests = tests.assign(group=[condition.partition(":")[2] for condition in tests["condition"]])
    groups = [(name, rows) for name, rows in tests.groupby("group", sort=False) if rows["condition"].duplicated().any()]
    if not groups:
        return None
    figure, panels = _panels(len(groups))
    for axes, (name, rows) in zip(panels, groups, strict=True):
        axes.axhline(0, color="black", linewidth=0.6)
        for shift, (mode, (colour, marker)) in zip((1, 1.03, 0.97), _STYLES.items(), strict=True):
            if len(own := rows[rows["condition"] == f"{mode}:{name}"]):
                margins = (own["ci_high"] - own["difference"]).fillna(0)
                axes.errorbar(
                    shift * own["lambda"], own["difference"], margins, color=colour, marker=marker, label=mode
                )
        _log_axis(axes, rows["lambda"], "λ")
        axes.set_title(plain(str(name)))
        if axes is not panels[0]:
            axes.sharey(panels[0])
    panels[0].autoscale(axis="y")
    panels[0].set_ylabel("Points from baseline, 95% interval")
    panels[0].legend(frameon=False)
    return figure


def ranking_figure(tests: pd.DataFrame, features: Mapping[str, Sequence[str]]) -> Figure | None:
    """From one part's tests against the baseline: a panel for each mode and λ, with the largest drop on top."""
    modes, names = ([condition.partition(":")[part] for condition in tests["condition"]] for part in (0, 2))
    tests = tests.assign(mode=modes, feature=names).dropna(subset="difference")
    kinds = list(tests[tests["feature"].isin(list(features))].groupby(["mode", "lambda"], dropna=False, sort=False))
    if not kinds:
        return None
    figure, panels = _panels(len(kinds))
    figure.set_size_inches(1.4 * figure.get_figwidth(), figure.get_figheight() * max(len(features) / 10, 0.8))
    for axes, (_, rows) in zip(panels, kinds, strict=True):
        rows = rows.sort_values("difference", ascending=False)
        mode, strength = rows["mode"].iloc[0], rows["lambda"].iloc[0]
        colour, marker = _STYLES.get(mode, _OTHER_STYLE)
        margins = (rows["ci_high"] - rows["difference"]).fillna(0)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.errorbar(rows["difference"], range(len(rows)), xerr=margins, color=colour, marker=marker, linestyle="")
        axes.set_yticks(range(len(rows)), [plain(" = ".join(features[feature])) for feature in rows["feature"]])
        axes.set(title=condition_label(mode, None if pd.isna(strength) else strength), ylim=(-0.6, len(rows) - 0.4))
        axes.set_xlabel("Points from baseline, 95% interval")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def search_figure(search: Search, trials: pd.DataFrame) -> Figure:
    """Dev score, the adversary and leakage against λ; or dev score against each searched setting."""
    views = [(name, "Dev score", {"dev": "dev"}) for name in search.space]
    if "lambda" in search.space:
        heads = {"adversary_loss": "typology heads", "prior_entropy": "the prior's entropy"}
        probes = {"probe_sentences": "new sentences", "probe_languages": "new languages", "probe_shuffled": "shuffled"}
        views += [("lambda", "Loss, last third of training", heads), ("lambda", "Fresh linear probe, %", probes)]
    figure, panels = _panels(len(views))
    for axes, (name, label, lines) in zip(panels, views, strict=True):
        rows = trials.sort_values(name)
        ended = rows[rows["status"] == "finished"]
        for column, legend in lines.items():
            reference = column in {"prior_entropy", "probe_shuffled"}
            style = {"color": "0.4", "linestyle": "--"} if reference else {"marker": "o", "markersize": 4}
            axes.plot(ended[name], ended[column], label=legend, **style)
        for number, value in enumerate(rows.loc[rows["status"] == "diverged", name]):
            axes.axvline(value, color="#b2182b", linestyle=":", label="" if number else "diverged")
        if search.choice:
            axes.axvline(search.choice[name], color="#1b7837", linewidth=1, label=f"chosen: {search.choice[name]:g}")
        _log_axis(axes, rows[name], name.replace("lambda", "λ"))
        axes.set_ylabel(label)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), ncols=2, frameon=False, fontsize=8)
    figure.suptitle(plain(search.name))
    return figure
