"""The metrics with which runs ended, against the varied keys."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.tools.study.extra import library
from swarmcore.tools.study.plots.key_axis import KeyAxis
from swarmcore.tools.study.plots.page import (
    MOST_COLOURS,
    Names,
    Page,
    counted,
    runs_each,
    say_empty,
)
from swarmcore.tools.study.plots.settings import Settings
from swarmcore.tools.sweep.estimates import estimate, worded

MOST_KEYS = 6  # in a scatter plot, unless they are named
MOST_LABELS = 24  # of counts in a panel
PARTIAL = "some runs failed or have no value, and only the others count."
FRACTION = "A fraction: how many of the runs have a value."
EMPTY = "no run has a value."


def histogram(page: Page, settings: Settings, metrics: Names) -> None:
    _refuse_many(len(settings), "settings", "a histogram")
    names = page.choose(metrics, settings.metrics)
    page.notes.append("The final value of each run. Dashed: the mean of the runs with a value.")
    if len(settings) == 1:
        page.notes.append("After ±: its 95% confidence interval.")
    with page.panels(len(names)) as panels:
        for axes, name in zip(panels, names, strict=True):
            samples = [settings.finals(setting, name) for setting in range(len(settings))]
            pooled, runs = np.concatenate(samples), int(settings.counts.sum())
            remarks = [f"{len(pooled):,} of {runs:,} runs have a value"] * (len(pooled) < runs)
            if len(settings) == 1 and len(pooled):
                remarks.append(f"mean {worded(estimate(samples[0], ()))}")
            page.name_metric(axes, name, "\n".join(remarks), unit_on="x")
            if not len(pooled):
                say_empty(axes)
                continue
            edges = _edges(pooled)
            for setting, sample in enumerate(samples):
                colour = f"C{setting}"
                axes.stairs(np.histogram(sample, edges)[0], edges, fill=True, fc=colour, alpha=0.45)
                if sample:
                    axes.axvline(np.mean(sample), color=colour, linestyle="--")
            axes.set_ylabel("runs")
            axes.yaxis.get_major_locator().set_params(integer=True)
        patch = library("matplotlib.patches", "a plot").Patch
        for setting in range(len(settings)) if len(settings) > 1 else ():
            label = f"{settings.label(setting)} ({counted(settings.counts[setting], 'run')})"
            page.explain(patch(color=f"C{setting}", alpha=0.45), label)


def _edges(values: NDArray[Any]) -> NDArray[Any]:
    """For whole numbers, each bin holds equally many of them."""
    low, high = values.min(), values.max()
    bins = int(np.clip(2 * np.sqrt(len(values)), 5, 40))
    if high - low <= 1e-12 * abs(high):
        half = max(abs(high) * 1e-3, 0.5 * (high % 1 == 0))
        return np.array(high + half * np.array([-5, -1, 1, 5]))
    if (values % 1 == 0).all() and max(-low, high) < 1e15:
        width = np.ceil((high - low + 1) / bins)
        return np.arange(low - 0.5, high + width, width)
    return np.linspace(low, high, bins + 1)


def response(page: Page, settings: Settings, metrics: Names) -> None:
    """A curve along the first key, for each combination of the others."""
    key, *others = settings.axes
    curves: dict[tuple[int, ...], list[int]] = {}
    for setting in range(len(settings)):
        curves.setdefault(tuple(axis.level_of[setting] for axis in others), []).append(setting)
    _refuse_many(len(curves), "curves", "a response plot")
    names = page.choose(metrics, settings.metrics)
    page.notes.append(f"Point: {_a_mean(settings)}.")
    if settings.counts.max() > 1:
        page.notes.append("Bar: its 95% confidence interval.")
    is_dense = len(key.levels) > 30
    with page.panels(len(names)) as panels:
        for axes, name in zip(panels, names, strict=True):
            key.lay_out(axes)
            mean, half, counts = settings.means(name)
            is_labelled = (counts < settings.counts).sum() <= MOST_LABELS
            for number, (_, rows) in enumerate(sorted(curves.items())):
                colour, x, y = f"C{number}", key.positions[rows], mean[rows]
                if not key.is_numeric:
                    x = x + 0.5 * ((number + 0.5) / len(curves) - 0.5)
                elif not is_dense:
                    axes.plot(x, y, color=colour, linewidth=1.2)
                axes.vlines(x, y - half[rows], y + half[rows], colour, lw=0.6 if is_dense else 1.4)
                had, runs = counts[rows], settings.counts[rows]
                dots = _points(page, axes, x, y, had < runs, colour, 3 if is_dense else 5.5)
                for place in np.flatnonzero((had < runs) & is_labelled):
                    _count(axes, x[place], y[place], f"{had[place]}/{runs[place]}", colour, number)
                    page.notes.append(FRACTION)
                if others and axes is panels[0]:
                    page.explain(dots, settings.label(rows[0], others))
            page.name_metric(axes, name, _lacking(settings, counts))
            if not counts.any():
                say_empty(axes)


def _count(axes: Any, x: float, y: float, text: str, colour: str, curve: int) -> None:
    style = {"textcoords": "offset points", "fontsize": 8, "color": colour}
    if np.isnan(y):
        where = axes.get_xaxis_transform()
        axes.annotate(text, (x, 0), (0, 6 + 9 * curve), xycoords=where, ha="center", **style)
    else:
        axes.annotate(text, (x, y), (5, 4), **style)


def scatter(page: Page, settings: Settings, metrics: Names, named_keys: int) -> None:
    """A row of panels for each metric, and a column for each key."""
    keys = settings.axes[: named_keys or MOST_KEYS]
    if len(keys) < len(settings.axes):
        page.left_out(f"These are {len(keys)} of {len(settings.axes)} varied keys (see --keys).")
    names = page.choose(metrics, settings.metrics, 6)
    page.notes.append(f"Point: {_a_mean(settings)}.")
    if len(settings.axes) > 1:
        page.notes.append(
            "Each panel has every setting, so the other keys differ among its points."
        )
    shifts = np.random.default_rng(0).uniform(-0.15, 0.15, len(settings))
    size = float(np.clip(40 / np.sqrt(len(settings)), 1.5, 5))
    with page.panels(len(names) * len(keys), len(keys), (2.8, 2.2)) as panels:
        for row, name in enumerate(names):
            mean, _, counts = settings.means(name)
            of_metric = panels[row * len(keys) :][: len(keys)]
            for axes, key in zip(of_metric, keys, strict=True):
                key.lay_out(axes)
                x = key.positions if key.is_numeric else key.positions + shifts
                _points(page, axes, x, mean, counts < settings.counts, "C0", size, 0.7, "C3")
                if not counts.any():
                    say_empty(axes)
                elif axes is not of_metric[0]:
                    axes.tick_params(labelleft=False)
            page.name_metric(of_metric[0], name, _lacking(settings, counts), width=28)


def _points(
    page: Page,
    axes: Any,
    x: NDArray[Any],
    y: NDArray[Any],
    is_partial: NDArray[np.bool_],
    colour: str,
    size: float,
    alpha: float = 1,
    empty_colour: str | None = None,
) -> Any:
    """Returns the full ones. A setting without a value is a cross on the axis."""
    style = {"color": colour, "markersize": size, "alpha": alpha}
    (full,) = axes.plot(x[~is_partial], y[~is_partial], "o", **style)
    is_empty = np.isnan(y)
    if (is_hollow := is_partial & ~is_empty).any():
        axes.plot(x[is_hollow], y[is_hollow], "o", markerfacecolor="white", **style)
        page.notes.append(f"Hollow: {PARTIAL}")
    if is_empty.any():
        style |= {"markersize": max(size, 4), "transform": axes.get_xaxis_transform()}
        style["color"] = empty_colour or colour
        axes.plot(x[is_empty], np.zeros(is_empty.sum()), "x", clip_on=False, **style)
        page.notes.append(f"Cross: {EMPTY}")
    return full


def heatmap(page: Page, settings: Settings, metrics: Names) -> None:
    """Of cells if the settings fill most of a grid, or else of points."""
    across, up = settings.axes[:2]
    names = page.choose(metrics, settings.metrics)
    cells, grid = set(zip(across.level_of, up.level_of, strict=True)), _grid_size(across, up)
    is_grid = len(cells) == len(settings) and 2 * len(cells) >= grid
    page.notes.append(f"Colour: {_a_mean(settings)}.")
    if is_grid and len(cells) < grid:
        page.notes.append("White: not run.")
    with page.panels(len(names), size=(6.0, 4.2) if len(names) == 1 else (4.8, 3.4)) as panels:
        for axes, name in zip(panels, names, strict=True):
            mean, half, counts = settings.means(name)
            if is_grid:
                colours = _cells(page, axes, settings, mean, counts)
            else:
                colours = _coloured_points(page, axes, settings, mean, counts)
            if counts.any():
                unit = page.meanings.of(name).unit
                page.figure.colorbar(colours, ax=axes, label=unit).ax.tick_params(labelsize=9)
            if is_grid:  # after the bar, which widens a range of one value
                _numbers(page, axes, settings, colours, mean, half, counts)
            page.name_metric(axes, name, _lacking(settings, counts), unit_on=None)


def _grid_size(across: KeyAxis, up: KeyAxis) -> int:
    return len(across.levels) * len(up.levels)


def _cells(
    page: Page, axes: Any, settings: Settings, mean: NDArray[Any], counts: NDArray[Any]
) -> Any:
    across, up = settings.axes[:2]
    grid = np.full((len(up.levels), len(across.levels)), np.nan)
    grid[up.level_of, across.level_of] = mean
    image = axes.imshow(grid, origin="lower", aspect="auto", interpolation="nearest")
    across.mark_levels(axes, "x")
    up.mark_levels(axes, "y")
    corners = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    squares = np.column_stack([across.level_of, up.level_of])[:, None] + corners
    shapes = library("matplotlib.collections", "a plot").PolyCollection
    if (is_partial := (counts > 0) & (counts < settings.counts)).any():
        axes.add_collection(shapes(squares[is_partial], fc="none", ec="0.7", lw=0, hatch="///"))
        page.notes.append(f"Hatched: {PARTIAL}")
    if not counts.all():
        axes.add_collection(shapes(squares[counts == 0], fc="0.8", lw=0))
        page.notes.append(f"Grey: {EMPTY}")
    return image


def _numbers(
    page: Page,
    axes: Any,
    settings: Settings,
    image: Any,
    mean: NDArray[Any],
    half: NDArray[Any],
    counts: NDArray[Any],
) -> None:
    """In each cell, if they have room."""
    across, up = settings.axes[:2]
    if len(across.levels) > 7 or len(up.levels) > 6:
        return
    for setting, (had, runs) in enumerate(zip(counts, settings.counts, strict=True)):
        lines = [f"{mean[setting]:.4g}"] if had else []
        if had > 1:
            lines.append(f"±{float(f'{half[setting]:.2g}'):g}")
            page.notes.append("After ±: the 95% confidence interval of the mean.")
        if had < runs:
            lines.append(f"{had}/{runs}")
            page.notes.append(FRACTION)
        behind = image.to_rgba(mean[setting]) if had else "0.8"
        axes.text(
            across.level_of[setting],
            up.level_of[setting],
            "\n".join(lines),
            color="white" if had and image.norm(mean[setting]) < 0.55 else "black",
            bbox={"facecolor": behind, "linewidth": 0, "pad": 0.5},  # which hides the hatching
            fontsize=7,
            ha="center",
            va="center",
            in_layout=False,
        )


def _coloured_points(
    page: Page, axes: Any, settings: Settings, mean: NDArray[Any], counts: NDArray[Any]
) -> Any:
    across, up = settings.axes[:2]
    across.lay_out(axes, "x")
    up.lay_out(axes, "y")
    x, y, has_value = across.positions, up.positions, counts > 0
    size = float(np.clip(6000 / len(settings), 4, 70))
    points = axes.scatter(x[has_value], y[has_value], size, mean[has_value], linewidths=0)
    if (is_partial := has_value & (counts < settings.counts)).any():
        axes.scatter(x[is_partial], y[is_partial], size, fc="none", ec="red", linewidths=0.8)
        page.notes.append(f"Red ring: {PARTIAL}")
    if not has_value.all():
        axes.scatter(x[~has_value], y[~has_value], size, "0.5", marker="x", linewidths=0.8)
        page.notes.append(f"Cross: {EMPTY}")
    return points


def _a_mean(settings: Settings) -> str:
    if settings.counts.max() == 1:
        return "the final value of a setting's one run, so its uncertainty is unknown"
    return f"the mean final value of a setting's {runs_each(settings.counts.tolist())}"


def _lacking(settings: Settings, counts: NDArray[Any]) -> str:
    had, runs = counts.sum(), settings.counts.sum()
    return f"{had:,} of {runs:,} runs have a value" if had < runs else ""


def _refuse_many(count: int, what: str, plot: str) -> None:
    if count > MOST_COLOURS:
        raise InputError(
            f"{plot} of this sweep would have {count:,} {what}, and {MOST_COLOURS} can be told "
            "apart; choose some with --where (where=), or take the kind scatter"
        )
