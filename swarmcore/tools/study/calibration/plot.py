"""The picture of a calibration: the fit of each metric, and the losses along each parameter."""

import math
import os
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.tools.study.figures import PlotFile, new_figure
from swarmcore.tools.study.html_table import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from swarmcore.tools.study.calibration.result import CalibrationResult

MODEL, DATA, BEST, FAILED = "#0072b2", "#222222", "#d55e00", "#999999"
MOST_COLUMNS = 4


def plot_fit(
    result: "CalibrationResult", out: str | os.PathLike[str] | None, overwrite: bool
) -> "Figure":
    file = None if out is None else PlotFile(out, overwrite)
    groups: list[tuple[Any, list[str]]] = [(_draw_metric, list(result.fit))] * bool(result.fit)
    groups.append((_draw_parameter, list(result.ranges)))
    columns = min(max(len(names) for _, names in groups), MOST_COLUMNS)
    rows = [math.ceil(len(names) / columns) for _, names in groups]
    width, heights = max(3.3 * columns, 7), [2.7 * count + 0.4 for count in rows]
    notes = [line for n in result.notes for line in textwrap.wrap(printable(n), int(width * 14))]
    with new_figure(width, sum(heights) + 0.4 + 0.15 * len(notes)) as figure:
        figure.suptitle(f"Calibration of {_short(result.world)}")
        parts = figure.subfigures(len(groups), 1, squeeze=False, height_ratios=heights)[:, 0]
        for part, count, (draw, names) in zip(parts, rows, groups, strict=True):
            legend: dict[str, Any] = {}
            for place, name in enumerate(names, 1):
                axes = part.add_subplot(count, math.ceil(len(names) / count), place)
                axes.spines[["top", "right"]].set_visible(False)
                draw(axes, result, name)
                handles, labels = axes.get_legend_handles_labels()
                legend |= dict(zip(labels, handles, strict=True))
            part.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
        if notes:
            figure.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize=8.5)
    if file is not None:
        file.write(figure)
    return figure


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= 36 else f"{name[:22]}…{name[-13:]}"


def _draw_metric(axes: "Axes", result: "CalibrationResult", name: str) -> None:
    fit = {key: np.array(values, float) for key, values in result.fit[name].items()}
    at, size = fit["at"], 3.5 if len(fit["observed"]) < 60 else 2
    axes.plot(fit["observed_at"], fit["observed"], "o", ms=size, c=DATA, zorder=3, label="observed")
    axes.plot(at, fit["median"], color=MODEL, label="median run of the best setting")
    band = "90% of its runs"
    axes.fill_between(at, fit["low"], fit["high"], color=MODEL, alpha=0.2, linewidth=0, label=band)
    if result.axis == "step":
        axes.locator_params("x", integer=True)
    axes.set_title(_short(name), fontsize=10)
    axes.set_xlabel(printable(result.axis))


def _draw_parameter(axes: "Axes", result: "CalibrationResult", key: str) -> None:
    span, good = result.ranges[key], [t for t in result.trials if t["error"] is None]
    losses = [trial["loss"] for trial in good]
    axes.plot(
        [t["values"][key] for t in good], losses, "o", ms=3, c=MODEL, alpha=0.6, label="trial"
    )
    axes.plot(result.best[key], result.loss, "*", ms=11, color=BEST, label="best")
    if failed := [trial["values"][key] for trial in result.failures]:
        top = axes.get_xaxis_transform()
        axes.plot(failed, [0.97] * len(failed), "x", color=FAILED, transform=top, label="no loss")
    title = f"{result.best[key]:.4g}"
    if key in result.spread:
        low, high = result.spread[key]
        axes.axvspan(low, high, facecolor=(BEST, 0.12), edgecolor=(BEST, 0.4), label="spread")
        title += f" ({low:.4g} to {high:.4g})"
    axes.plot([span.low, span.high], [result.loss] * 2, alpha=0)  # so that all of the range shows
    if span.is_log:
        axes.set_xscale("log")
    elif span.is_whole:
        axes.locator_params("x", integer=True)
    if 0 < 1e-6 * max(losses) < result.loss < max(losses) / 100:
        axes.set_yscale("log")
    axes.set_title(title, fontsize=10)
    axes.set(xlabel=_short(key), ylabel="loss")
