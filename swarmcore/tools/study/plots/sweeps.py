"""Choosing the kind of plot for a sweep."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.tools.study.extra import library
from swarmcore.tools.study.figures import PlotFile
from swarmcore.tools.study.plots import final_values
from swarmcore.tools.study.plots.over_time import BANDS, over_time
from swarmcore.tools.study.plots.page import Names, Page, counted, named
from swarmcore.tools.study.plots.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from swarmcore.tools.sweep.results import SweepResult

KINDS = ("time", "histogram", "response", "heatmap", "scatter")


def plot_sweep(
    result: "SweepResult",
    out: str | os.PathLike[str] | None,
    kind: str | None,
    metrics: Names,
    keys: Names,
    where: Mapping[str, Any] | None,
    band: str | None,
    overwrite: bool,
) -> "Figure":
    library("matplotlib", "a plot")
    file = None if out is None else PlotFile(out, overwrite)
    for what, given, known in ("kind of plot", kind, KINDS), ("band", band, tuple(BANDS)):
        if given is not None and given not in known:
            raise InputError(unknown(what, given, known))
    first = [] if keys is None else named(keys, result.keys, "varied key")
    settings = Settings(result, first, where)
    page, varied = Page(settings.title, result.meanings), len(settings.axes)
    tables = result.recorded if "metrics" in result.tables else None
    if kind is None:
        is_over_time = tables is not None or band is not None
        kind = "time" if is_over_time else KINDS[1 + min(varied, 3)]
    if band is not None and kind != "time":
        raise InputError(f"the kind {kind} has no bands; leave band out, or take the kind time")
    if kind == "time":
        if tables is None:
            raise InputError(
                "this sweep has no series to plot over time; run it with --record-every "
                "(record_every=), or --record-interval for a world without steps"
            )
        over_time(page, settings, tables, metrics, band or "runs")
    elif kind == "histogram":
        final_values.histogram(page, settings, metrics)
    elif not varied:
        raise InputError(f"the kind {kind} needs settings that differ; take the kind histogram")
    elif kind == "response":
        final_values.response(page, settings, metrics)
    elif kind == "scatter":
        final_values.scatter(page, settings, metrics, len(first))
    elif varied == 2:
        final_values.heatmap(page, settings, metrics)
    else:
        remedy = "fix the others with --where (where=)" if varied > 2 else "take the kind response"
        raise InputError(
            f"a heat map shows two keys, and these settings differ in {counted(varied, 'key')}; "
            + remedy
        )
    if file is not None:
        file.write(page.figure)
    return page.figure
