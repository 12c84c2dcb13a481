"""A report's charts, each as a data URI of an SVG picture. No user's text goes into them."""

import base64
import functools
import io
import math
from collections.abc import Callable
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from swarmcore_crowd.report.meter import unpack
from swarmcore_crowd.report.results import TOLERANCE, Results, median_and_p95

BLUE, PALE, RED, GREY = "#21618c", "#c5dcec", "#b3261e", "#555555"
STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "report",  # else each picture has random ids
}
MOST_POINTS = 100  # of the curve of convergence


def _chart(draw: Callable[[Figure, Any], None]) -> Callable[[Any], str]:
    @functools.wraps(draw)
    def drawn(results: Any) -> str:
        with matplotlib.style.context(["default", STYLE]):
            draw(figure := Figure((7.1, 2.3), layout="constrained"), results)
            figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

    return drawn


@_chart
def distribution(figure: Figure, results: Results) -> None:
    """It needs a run that finished."""
    times, never, count = sorted(results.finished), len(results.unfinished), len(results.runs)
    ratios = [6, 1, 7] if never else [1, 1]
    bars, *beyond, curve = figure.subplots(1, len(ratios), width_ratios=ratios)
    bins = min(math.ceil(1.5 * math.sqrt(len(times))), 30)
    bars.hist(times, bins if times[-1] > times[0] else 1, color=PALE, edgecolor=BLUE)
    bars.set(xlabel="Evacuation time, s", ylabel="Runs")
    bars.yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in beyond:
        axes.sharey(bars)
        axes.bar(["never"], [never], color=RED)
        axes.tick_params(labelleft=False)
        axes.autoscale_view()
    curve.step([times[0], *times], np.arange(len(times) + 1) / count, where="post", color=BLUE)
    curve.set(xlabel="Evacuation time, s", ylabel="Runs finished", ylim=(0, 1.02))
    for axes in bars, curve:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    curve.yaxis.set_major_formatter(PercentFormatter(1))
    marks = ("median", results.median, ":"), ("95th percentile", results.p95, "--")
    for label, found, dashes in marks:
        if found.value < math.inf:
            bars.axvline(found.value, color=GREY, linestyle=dashes)
            curve.axvline(found.value, color=GREY, linestyle=dashes, label=label)
    if results.median.value < math.inf:
        figure.legend(loc="outside upper right", ncols=2)


@_chart
def convergence(figure: Figure, results: Results) -> None:
    """It needs a 95th percentile that is finite."""
    counts = np.unique(np.linspace(1, len(results.runs), MOST_POINTS).round().astype(int))
    value, low, high = np.array([median_and_p95(results.times[:n])[1] for n in counts]).T
    axes, final = figure.subplots(), results.p95.value
    limits = final * (1 - TOLERANCE), final * (1 + TOLERANCE)
    shown = np.concatenate([value, low, high, limits])
    bottom, top = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    margin = 0.1 * (top - bottom) or 1
    bottom, top = bottom - margin, top + margin
    ends = np.clip([low, high], bottom, top)
    axes.fill_between(counts, *ends, color=PALE, label="its 95% interval")
    axes.plot(counts, value, color=BLUE, label="95th percentile of the runs so far")
    axes.axhline(limits[0], color=GREY, linestyle="--", label=f"± {TOLERANCE:.0%} of the last")
    axes.axhline(limits[1], color=GREY, linestyle="--")
    axes.set(xlabel="Runs", ylabel="Evacuation time, s", ylim=(bottom, top))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=3)


@_chart
def people_inside(figure: Figure, results: Results) -> None:
    """It needs a run that did not fail."""
    curves = [
        np.append(unpack(run["metrics"]["report"]["inside"]), run["metrics"]["inside"])
        for run in results.runs
        if run["error"] is None
    ]
    seconds = np.unique(np.linspace(0, max(map(len, curves)) - 1, 500).round().astype(int))
    inside = np.array([curve[np.minimum(seconds, len(curve) - 1)] for curve in curves])
    axes = figure.subplots()
    axes.fill_between(seconds, inside.min(axis=0), inside.max(axis=0), color=PALE, label="all runs")
    axes.plot(seconds, np.median(inside, axis=0), color=BLUE, label="median")
    axes.set(xlabel="Time, s", ylabel="People inside", xlim=(0, None), ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=2)


@_chart
def comparison(figure: Figure, variants: list[Results]) -> None:
    figure.set_figheight(min(0.9 + 0.25 * len(variants), 9))
    axes = figure.subplots()
    for row, results in enumerate(variants):
        axes.plot(results.finished, [row] * len(results.finished), "|", color=BLUE, alpha=0.35)
        if never := len(results.unfinished):
            place = axes.get_yaxis_transform()
            axes.text(1.01, row, f"{never} never", color=RED, va="center", transform=place)
    rows = range(len(variants))
    axes.plot([each.median.value for each in variants], rows, "o", color="black", label="median")
    axes.plot([each.p95.value for each in variants], rows, "D", color=RED, label="95th percentile")
    axes.plot([], [], "|", color=BLUE, label="one run")
    axes.set(xlabel="Evacuation time, s", ylabel="Variant", xlim=(0, None))
    axes.set(ylim=(len(variants) - 0.5, -0.5), yticks=rows[:: len(rows) // 50 + 1])
    figure.legend(loc="outside upper right", ncols=3)
