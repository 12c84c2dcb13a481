"""The indices of a sensitivity analysis as bars, with a panel for each metric."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.tools.study.figures import new_figure
from swarmcore.tools.study.html_table import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 24
BARS = {
    "morris": {"mu_star": "mu_star: size of the effect", "sigma": "sigma: its spread"},
    "sobol": {"total": "total: with interactions", "first": "first: alone"},
}
UNITS = {"morris": "change over the parameter's range", "sobol": "share of the variance"}
COLOURS = "#0072b2", "#e69f00"


def draw(method: str, metrics: dict[str, dict[str, Any]], caption: str) -> "Figure":
    if not metrics:
        raise InputError("no run gave a metric, so there is nothing to plot; mend the failed runs")
    if len(metrics) > MOST_PANELS:
        raise InputError(
            f"a plot has room for {MOST_PANELS} metrics, not {len(metrics)}; name some with "
            "--metrics (metrics=)"
        )
    columns = min(math.ceil(math.sqrt(len(metrics))), 3)
    rows = math.ceil(len(metrics) / columns)
    height = 1.6 + 0.4 * max(2, *(len(each["indices"]) for each in metrics.values()))
    with new_figure(1.5 + 5 * columns, 0.7 + height * rows) as figure:
        legend: dict[str, Any] = {}
        for number, (name, metric) in enumerate(metrics.items(), 1):
            axes = figure.add_subplot(rows, columns, number)
            axes.set_title(_wrapped(name, 40), fontweight="bold")
            if metric["indices"]:
                legend = _bars(axes, method, metric)
            else:
                axes.set_axis_off()
                axes.text(0.5, 0.5, _wrapped(metric["warning"], 45), ha="center", va="center")
        if legend:
            figure.legend(legend.values(), legend, loc="outside lower center", ncols=2)
        figure.suptitle(_wrapped(caption, 75 * columns), fontsize="medium")
    return figure


def _bars(axes: "Axes", method: str, metric: dict[str, Any]) -> dict[str, Any]:
    """Returns the bars by their labels."""
    indices, bars = metric["indices"], {}
    places = np.arange(len(indices))
    for k, (name, label) in enumerate(BARS[method].items()):
        values, errors = np.array([each[name] for each in indices]), None
        if f"{name}_low" in indices[0]:
            ends = [[each[f"{name}_{end}"] for each in indices] for end in ("low", "high")]
            errors = np.abs(np.array(ends) - values)
        middles = places - 0.19 + 0.38 * k
        bars[label] = axes.barh(middles, values, 0.38, xerr=errors, color=COLOURS[k], capsize=2)
    axes.set_yticks(places, [_wrapped(each["parameter"], 24, 2) for each in indices])
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    warning = f"\nWarning: {metric['warning']}" if metric["warning"] else ""
    axes.set_xlabel(UNITS[method] + (warning and "\n" + _wrapped(warning.strip(), 50)))
    return bars


def _wrapped(text: str, width: int, lines: int = 5) -> str:
    return textwrap.fill(printable(text), width, max_lines=lines, placeholder="…")
