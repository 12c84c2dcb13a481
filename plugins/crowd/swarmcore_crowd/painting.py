"""Painting a crowd: the look of people, the density map, zones, doors and stages."""

from collections.abc import Iterable

import numpy as np

import swarmcore as sc
from swarmcore_crowd.scenario.params import CrowdParams

BLUR = 0.7  # m; the standard deviation of the Gaussian that smooths the density
MAX_CELLS = 256  # along a side of the density map
MAX_LABELS = 30  # if there are more stages with names, none is labelled
MAX_WALL_WIDTH = 0.6  # m; a narrower gap between rooms is shown as a solid wall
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
        name, color = ("open door", "#30a06040") if is_open else ("closed door", "bad")
        canvas.polygons(area, color)
        canvas.legend("", {name: color})


def paint_stages_and_lines(canvas: sc.Canvas, params: CrowdParams) -> None:
    """Exits, queues, waiting places, waypoints and measurement lines, with their names."""
    left, bottom, right, top = canvas.bounds
    size, labels = max(right - left, top - bottom) / 60, []
    for name, stage in params.stages.items():
        if stage.kind == "exit":
            area = sc.read_plan(stage.area)
            canvas.polygons(area, "good")
            canvas.legend("", {"exit": "good"})
            west, south, east, north = area.bounds
            if east - west > north - south:  # label a wide exit at its side, clear of people
                labels.append((name, east + 0.3 * size * (len(name) + 1), south - 0.2 * size))
            else:
                labels.append((name, area.centroid.x, north))
        elif stage.kind == "queue" or stage.kind == "waiting_set":
            kind, color = ("queue", "warn") if stage.kind == "queue" else ("waiting", "accent")
            if stage.kind == "queue":
                canvas.lines(stage.slots, color)
            canvas.markers(stage.slots, 0.6, color, "ring")
            canvas.legend("", {kind: color})
            labels.append((name, stage.slots[0][0], stage.slots[0][1] + 0.3))
        elif stage.kind == "waypoint":
            canvas.markers(stage.at, max(2 * stage.distance, 0.3), "faint", "ring")
            canvas.legend("", {"waypoint": "faint"})
    if params.lines:
        canvas.lines(list(params.lines.values()), "ink", 2)
        canvas.legend("", {"counting line": "ink"})
    for name, x, y in labels if len(labels) <= MAX_LABELS else ():
        canvas.text((x, y + 0.7 * size), name, size=size)
