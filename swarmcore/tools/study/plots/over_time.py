"""Metrics over time: of each setting of a sweep, or of one recording."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.storage.meanings import meanings_in
from swarmcore.storage.recording.reader import Recording
from swarmcore.storage.recording.row_buffer import own_name
from swarmcore.tools.study.extra import library
from swarmcore.tools.study.plots.bands import Bands, Curve, Floats, Series, extremes, finite
from swarmcore.tools.study.plots.page import (
    MOST_COLOURS,
    Names,
    Page,
    counted,
    name_panel,
    runs_each,
    say_empty,
    short,
)
from swarmcore.tools.study.plots.settings import Settings
from swarmcore.tools.sweep.run_tables import RunTables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LINES = 200
BANDS = {
    "runs": "Band: the middle 90% of the runs (5% to 95%).",
    "mean": "Band: the 95% confidence interval of the mean.",
}


def over_time(page: Page, settings: Settings, tables: RunTables, metrics: Names, band: str) -> None:
    # A regular choice could pick one value of the last key again and again.
    drawn = np.sort(np.random.default_rng(0).permutation(len(settings))[:MOST_LINES]).tolist()
    series = Series(tables, [settings.runs[setting] for setting in drawn])
    names = page.choose(metrics, list(series.columns))
    is_few = len(drawn) <= MOST_COLOURS
    found = {
        setting: series.bands(place, names, band, 1000 if is_few else 150)
        for place, setting in enumerate(drawn)
    }
    bands = {setting: each for setting, each in found.items() if each is not None}
    has_ends = any(len(each.ends) for each in bands.values())
    with page.panels(len(names) + has_ends) as panels:
        _caption(page, settings, found, band)
        colours = _few_colours(page, settings, found) if is_few else _scale(page, settings, panels)
        for axes, name in zip(panels, names, strict=False):
            partial: set[int] = set()
            for setting, each in bands.items():
                curve = each.curves[name]
                _draw(axes, curve, each.runs, colours[setting], is_few)
                partial |= set(curve.counts.tolist()) - {0, each.runs}
            remark = ""
            if partial:
                remark = f"dotted: only {runs_each(list(partial))}"
                page.notes.append("Dotted: some runs have no value, and only the others count.")
            page.name_metric(axes, name, remark)
            if not any(each.curves[name].counts.any() for each in bands.values()):
                say_empty(axes)
        if has_ends:
            page.notes.append("A run that has ended counts on, with its final value.")
            _runs_going(panels[-1], bands, colours, series.end)
        for axes in panels:
            page.name_time(axes)
            axes.update_datalim([(0, 0), (series.end, 0)], updatey=False)
            axes.autoscale_view()


def _caption(page: Page, settings: Settings, found: dict[int, Bands | None], band: str) -> None:
    bands = [each for each in found.values() if each is not None]
    if all(each.runs == 1 for each in bands):
        page.notes.append("Line: one run, so there is no band.")
    elif len(found) <= MOST_COLOURS:
        page.notes += ["Line: the mean of a setting's runs.", BANDS[band]]
    else:
        page.notes.append(f"Line: the mean of a setting's {runs_each([b.runs for b in bands])}.")
        page.left_out(f"For bands, choose up to {MOST_COLOURS} settings (see --where).")
    failed = sum(run["error"] is not None for setting in found for run in settings.runs[setting])
    if failed:
        page.notes.append(f"Left out: {counted(failed, 'failed run')}.")
    if len(found) < len(settings):
        page.left_out(f"These are {len(found)} of the settings, chosen at random.")
    if (every := max((each.every for each in bands), default=1)) > 1:
        page.left_out(f"Only one frame in {every:,} is used; fewer --metrics leave room for more.")


def _few_colours(page: Page, settings: Settings, found: dict[int, Bands | None]) -> list[Any]:
    line = library("matplotlib.lines", "a plot").Line2D
    for setting, each in found.items():
        runs, asked = 0 if each is None else each.runs, int(settings.counts[setting])
        count = counted(runs, "run") if runs == asked else f"{runs} of {asked} runs"
        if len(settings) > 1:
            page.explain(line([], [], color=f"C{setting}"), f"{settings.label(setting)} ({count})")
    return [f"C{setting}" for setting in found]


def _scale(page: Page, settings: Settings, panels: list[Any]) -> list[Any]:
    """Colours by the first key, and a bar that explains them."""
    if not settings.axes:
        return ["C0"] * len(settings)
    matplotlib, key = library("matplotlib", "a plot"), settings.axes[0]
    is_linear = key.is_numeric and not key.is_log
    values = key.positions if is_linear else key.level_of
    if is_linear:
        colours, limits = matplotlib.colormaps["viridis"], (values.min(), values.max())
    else:
        colours = matplotlib.colormaps["viridis"].resampled(len(key.levels))
        limits = -0.5, len(key.levels) - 0.5
    scale = matplotlib.cm.ScalarMappable(matplotlib.colors.Normalize(*limits), colours)
    bar = page.figure.colorbar(scale, ax=panels, label=key.name, aspect=35)
    if not is_linear:
        key.mark_levels(bar.ax, "y")
    if len(settings.axes) > 1:
        page.notes.append(f"The colour shows {key.name} alone; other keys differ too (see --keys).")
    return list(scale.to_rgba(values))


def _draw(axes: Any, curve: Curve, runs: int, colour: Any, has_band: bool) -> None:
    style = {"color": colour, "linewidth": 1.6 if has_band else 0.8}
    is_whole = curve.counts == runs
    _line(axes, curve.times, np.where(is_whole, curve.mean, np.nan), **style)
    if (is_partial := ~is_whole & (curve.counts > 0)).any():
        _line(axes, curve.times, curve.mean, is_partial, linestyle=":", **style)
    if has_band and runs > 1:
        axes.fill_between(curve.times, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)


def _line(
    axes: Any, times: Floats, values: Floats, near: NDArray[np.bool_] | None = None, **style: Any
) -> None:
    """Only at and next to the places `near`, if given. A value between two gaps gets a dot."""
    if near is not None:
        values = np.where(near | _has_neighbour(near), values, np.nan)
    is_there = ~np.isnan(values)
    if (is_alone := is_there & ~_has_neighbour(is_there)).any():
        style |= {"marker": ".", "markevery": is_alone}
    axes.plot(times, values, **style)


def _has_neighbour(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    padded = np.pad(marks, 1)
    return padded[:-2] | padded[2:]


def _runs_going(axes: Any, bands: dict[int, Bands], colours: list[Any], end: float) -> None:
    for setting, each in bands.items():
        times = [0, *np.maximum(each.ends, 0), end]
        going = each.runs - np.append(np.arange(len(each.ends) + 1), len(each.ends))
        axes.step(times, going, where="post", color=colours[setting], linewidth=1.2)
    name_panel(axes, "runs still going")
    axes.update_datalim([(0, 0)])
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set_facecolor("0.95")


def of_recording(recording: Recording, metrics: Names) -> "Figure":
    times = recording.times
    if not len(times):
        raise InputError(f"the recording {recording.path} has no frame yet; plot it later")
    manifest = recording.manifest
    title = f"{short(manifest.get('world'))}, seed {short(manifest.get('seed'))}"
    page = Page(title, meanings_in(manifest, recording.path))
    no_rows = recording.table(step=-1)
    known = [
        name
        for name, column in no_rows.items()
        if name not in ("step", "time") and column.dtype.kind in "biuf" and column.ndim == 1
    ]
    names = page.choose(metrics, known)
    page.notes.append(f"One run, with {counted(len(times), 'frame')}.")
    with page.panels(len(names)) as panels:
        for axes, name in zip(panels, names, strict=True):
            # A recording that is still being written may have grown.
            values = finite(recording.table(columns=[name])[name][: len(times)])
            kept = extremes([values], 1000)
            _line(axes, times[kept], values[kept], color="C0")
            missing = int(np.isnan(values).sum())
            remark = f"no value in {counted(missing, 'frame')}" if missing else ""
            page.name_metric(axes, own_name(name), remark)
            if missing == len(values):
                say_empty(axes)
            page.name_time(axes)
            axes.update_datalim([(times[0], 0), (times[-1], 0)], updatey=False)
            axes.autoscale_view()
    return page.figure
