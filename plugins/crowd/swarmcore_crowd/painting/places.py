"""Painting what a scenario puts on its floors: rooms, zones, doors, stages and lines."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_crowd.painting.labels import SLOT_RADIUS, width_of
from swarmcore_crowd.segments import segments_of

if TYPE_CHECKING:
    from swarmcore_crowd.scenario.params import CrowdParams

LINE_COLOR = "#1fb5d4"  # of counting lines
LEAST_ROOM_SIZE = 0.3  # of the usual size; a room whose name would be smaller is not named


def paint_rooms(canvas: sc.Canvas, params: "CrowdParams", plan: Any, size: float) -> None:
    """Each name in the widest clear stretch of a few rows across its room, if it fits there."""
    for name, room in params.rooms.items():
        area = sc.read_plan(room.area)
        left, bottom, right, top = area.bounds
        area &= shapely.clip_by_rect(plan, left - 1, bottom - 1, right + 1, top + 1).buffer(0)
        heights = bottom + (top - bottom) * np.array([0.5, 0.65, 0.35, 0.8, 0.2, 0.9, 0.1])
        rows = shapely.linestrings([[(left, y), (right, y)] for y in heights])
        stretches = shapely.get_parts(shapely.intersection(rows, area))
        stretches = stretches[shapely.length(stretches) > 0]
        if not len(stretches):
            continue
        fits = np.minimum(shapely.length(stretches) / width_of(f" {name}"), size)
        fits = np.minimum(fits, 2 * shapely.distance(shapely.centroid(stretches), area.boundary))
        if fits.max() >= LEAST_ROOM_SIZE * size:
            middle = stretches[fits.argmax()].centroid
            canvas.text((middle.x, middle.y), name, "faint", float(fits.max()))


def paint_zones(canvas: sc.Canvas, zones: Iterable[tuple[str, float]]) -> None:
    for area, pace in zones:
        name, color = ("slow zone", "#e0a03040") if pace < 1 else ("fast zone", "#3090e040")
        canvas.polygons(sc.read_plan(area), color)
        canvas.legend("", {name: color})


def paint_doors(canvas: sc.Canvas, doors: Iterable[str], space: sc.ContinuousSpace) -> None:
    for area in map(sc.read_plan, doors):
        is_open = shapely.area(shapely.intersection(area, space.plan)) > 1e-6 * area.area
        name, color = ("open door", "#30a06040") if is_open else ("closed door", "ink")
        canvas.polygons(area, color)
        canvas.legend("", {name: color})


def paint_stages(canvas: sc.Canvas, params: "CrowdParams") -> None:
    for name, stage in params.stages.items():
        if stage.kind == "exit":
            is_blocked = name in params.blocked_exits
            kind, color = ("blocked exit", "bad") if is_blocked else ("exit", "good")
            canvas.polygons(sc.read_plan(stage.area), color)
            canvas.legend("", {kind: color})
        elif stage.kind == "queue" or stage.kind == "waiting_set":
            kind, color = ("queue", "warn") if stage.kind == "queue" else ("waiting", "accent")
            if stage.kind == "queue":
                canvas.lines(stage.slots, color)
            canvas.markers(stage.slots, 2 * SLOT_RADIUS, color, "ring")
            canvas.legend("", {kind: color})
        elif stage.kind == "waypoint":
            canvas.markers(stage.at, max(2 * stage.distance, 0.3), "faint", "ring")
            canvas.legend("", {"waypoint": "faint"})


def paint_lines(canvas: sc.Canvas, lines: Any) -> None:
    canvas.lines(segments_of(lines), LINE_COLOR, 2)
    canvas.legend("", {"counting line": LINE_COLOR})
