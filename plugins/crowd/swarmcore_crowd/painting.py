"""Painting a crowd: the look of people, the density map, zones, doors and stages."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

import swarmcore as sc
from swarmcore_crowd.scenario.params import CrowdParams

Box = tuple[float, float, float, float]  # left, bottom, right, top
BLUR = 0.7  # m; the standard deviation of the Gaussian that smooths the density
MAX_CELLS = 256  # along a side of the density map
MAX_LABELS = 30  # if there are more stages with names, none is labelled
LINE_COLOR = "#1fb5d4"  # of counting lines
MAX_WALL_WIDTH = 0.6  # m; a narrower gap between rooms is shown as a solid wall
NARROW = "abcdefghijklnopqrstuvxyz0123456789 _-."  # characters of the usual width
PEOPLE_LOOK = sc.Look(
    color=lambda people: np.sqrt(people["vx"] ** 2 + people["vy"] ** 2),
    size=lambda people: 2 * people["radius"],
    shape="disc",
    range=(0, 1.5),
    colormap="pace",
    label="speed, m/s",
)


def paint_density(canvas: sc.Canvas, people: sc.Population, extent: tuple[float, ...]) -> None:
    import shapely

    (left, bottom, right, top), columns = extent, sc.Columns(people)
    size = right - left, top - bottom
    cell = max(BLUR / 3, max(size) / MAX_CELLS)
    nx, ny = (int(side / cell) + 1 for side in size)
    i, j = ((columns["x"] - left) / cell).astype(int), ((columns["y"] - bottom) / cell).astype(int)
    density = np.bincount(i * ny + j, minlength=nx * ny).reshape(nx, ny) / cell**2
    weights = np.exp(-0.5 * (np.arange(-8, 9) * cell / BLUR) ** 2)
    for _ in "xy":
        padded = np.pad(density / weights.sum(), ((8, 8), (0, 0)))
        density = np.sum([w * padded[k : k + len(density)] for k, w in enumerate(weights)], 0).T
    bounds = (left, bottom, left + nx * cell, bottom + ny * cell)
    canvas.heatmap(density, bounds, (0, 4), "haze", "people per m²", smooth=True)

    def cover_outside(canvas: sc.Canvas) -> None:
        box = shapely.box(*bounds).buffer(cell, join_style="mitre")
        plan = people.space.plan
        canvas.polygons(box.difference(plan), "border")
        closed = plan.buffer(MAX_WALL_WIDTH / 2, join_style="mitre")
        closed = closed.buffer(-MAX_WALL_WIDTH / 2, join_style="mitre")
        canvas.polygons(closed.difference(plan), "wall")

    canvas.once(("outside", people.space), cover_outside)


def paint_zones(canvas: sc.Canvas, zones: Iterable[tuple[str, float]]) -> None:
    for area, pace in zones:
        name, color = ("slow zone", "#e0a03040") if pace < 1 else ("fast zone", "#3090e040")
        canvas.polygons(sc.read_plan(area), color)
        canvas.legend("", {name: color})


def paint_doors(canvas: sc.Canvas, doors: Iterable[str], space: sc.ContinuousSpace) -> None:
    import shapely

    for area in map(sc.read_plan, doors):
        is_open = shapely.area(shapely.intersection(area, space.plan)) > 1e-6 * area.area
        name, color = ("open door", "#30a06040") if is_open else ("closed door", "ink")
        canvas.polygons(area, color)
        canvas.legend("", {name: color})


def paint_stages_and_lines(canvas: sc.Canvas, params: CrowdParams, extent: Box) -> None:
    """Exits, queues, waiting places, waypoints and measurement lines, with their names."""
    for stage in params.stages.values():
        if stage.kind == "exit":
            canvas.polygons(sc.read_plan(stage.area), "good")
            canvas.legend("", {"exit": "good"})
        elif stage.kind == "queue" or stage.kind == "waiting_set":
            kind, color = ("queue", "warn") if stage.kind == "queue" else ("waiting", "accent")
            if stage.kind == "queue":
                canvas.lines(stage.slots, color)
            canvas.markers(stage.slots, 0.6, color, "ring")
            canvas.legend("", {kind: color})
        elif stage.kind == "waypoint":
            canvas.markers(stage.at, max(2 * stage.distance, 0.3), "faint", "ring")
            canvas.legend("", {"waypoint": "faint"})
    if params.lines:
        canvas.lines(list(params.lines.values()), LINE_COLOR, 2)
        canvas.legend("", {"counting line": LINE_COLOR})
    for name, (left, bottom, right, top) in label_boxes(params, extent):
        canvas.text(((left + right) / 2, (bottom + top) / 2), name, size=top - bottom)


def view_with_labels(params: CrowdParams, extent: Box) -> Box:
    """Exits are at the edge of a plan, so their names may reach beyond it."""
    left, bottom, right, top = zip(extent, *dict(label_boxes(params, extent)).values(), strict=True)
    return min(left), min(bottom), max(right), max(top)


def label_boxes(params: CrowdParams, extent: Box) -> Iterator[tuple[str, Box]]:
    """The names of stages, each with the room that it takes."""
    size = max(extent[2] - extent[0], extent[3] - extent[1]) / 60
    kinds = "exit", "queue", "waiting_set"
    if sum(stage.kind in kinds for stage in params.stages.values()) > MAX_LABELS:
        return
    for name, stage in params.stages.items():
        # The font is not known here, so these widths are those of a wide one.
        half = size / 2 * sum(0.52 if c in NARROW else 0.85 for c in name)
        if stage.kind == "exit":
            west, south, east, north = _bounds_of(stage.area)
            if east - west > north - south:  # label a wide exit at its side, clear of people
                x, y = east + 0.2 * size + half, south
            else:
                x, y = (west + east) / 2, north + 0.2 * size
        elif stage.kind == "queue" or stage.kind == "waiting_set":
            x, y = stage.slots[0][0], stage.slots[0][1] + 0.3 + 0.2 * size
        else:
            continue
        yield name, (x - half, y, x + half, y + size)


@functools.lru_cache(4 * MAX_LABELS)
def _bounds_of(area: str) -> Box:
    west, south, east, north = sc.read_plan(area).bounds
    return west, south, east, north
