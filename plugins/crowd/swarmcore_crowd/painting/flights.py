"""Painting stairs, ramps and escalators on the panels of their storeys."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.floors.levels import Flight, Floats, Level, Seam
from swarmcore_crowd.floors.sheet import BARRIER, shifted

# Translucent, so that the map of density or jams shows through.
TINTS = {"stair": "#8a8f9860", "ramp": "#58ae5550", "escalator": "#3d9be058", "closed": "#dc443770"}
TREAD = 0.28  # m, unless the stair gives its own
ESCALATOR_TREAD = 0.4
MAX_TREADS = 100  # of one flight
HEAD = "accent"  # the colour of the line at which a flight arrives on the floor above


def paint(
    canvas: sc.Canvas,
    levels: list[Level],
    seams: list[Seam],
    panel_of: NDArray[np.intp],
    plan: Any,
    walkable: Any,
) -> dict[str, str]:
    """`plan` is the sheet's as it is now, and `walkable` is that as shown. Returns the legend."""
    closed = _closed_flights(levels, seams, plan)
    areas, treads, arrows, crosses = defaultdict(list), [], [], []
    for number, level in enumerate(levels):
        if (flight := level.flight) is None:
            continue
        shift = levels[panel_of[number]].shift
        kind: str = "closed" if number in closed else flight.params.kind
        areas[kind].append(shifted(level.plan, shift))
        treads.append(_treads(flight) + shift)
        if number in closed:
            ends = [[flight.bottom.a, flight.top.a], [flight.bottom.b, flight.top.b]]
            crosses.append(np.array(ends) + shift)
        else:
            arrows.append(_arrow(flight) + shift)
    heads = _paint_arrivals(canvas, levels, seams, panel_of, walkable)
    legend = {kind: tint for kind, tint in TINTS.items() if kind in areas}
    for kind, tint in legend.items():
        canvas.polygons(areas[kind], tint)
    for segments, color, width in (treads, "#8a8f98c0", 1), (arrows, "ink", 1), (crosses, "bad", 2):
        if segments:
            canvas.lines(np.concatenate(segments), color, width)
    for color, is_closed in (HEAD, False), ("bad", True):
        if own := [triangle for number, triangle in heads if (number in closed) == is_closed]:
            canvas.polygons(own, color)
    return legend | {"upper end": HEAD}


def _closed_flights(levels: list[Level], seams: list[Seam], plan: Any) -> set[int]:
    """Closing a stair takes a strip from the floor at each of its ends."""
    inside = [
        seam.edge.middle - BARRIER / 2 * seam.edge.outward + levels[seam.floor].shift
        for seam in seams
    ]
    is_open = shapely.contains_xy(plan, np.array(inside))
    return {seam.flight for seam, has_floor in zip(seams, is_open, strict=True) if not has_floor}


def _paint_arrivals(
    canvas: sc.Canvas, levels: list[Level], seams: list[Seam], panel_of: Any, walkable: Any
) -> list[tuple[int, Any]]:
    """Repeat each flight, pale, on the floor at its top, where nothing else is in that place.

    Returns the number of each such flight, with a triangle on that floor that points to it.
    """
    outlines, heads = [], []
    for seam in seams:
        if panel_of[seam.floor] != panel_of[seam.flight]:
            shift = levels[panel_of[seam.floor]].shift
            outlines.append(shifted(levels[seam.flight].plan, shift))
            edge = seam.edge.moved(shift)
            half = min(edge.length / 4, 0.5)
            base = edge.middle - 1.3 * half * edge.outward
            corners = [base - half * edge.along, base + half * edge.along, edge.middle]
            heads.append((seam.flight, shapely.Polygon(corners)))
    if outlines and (visible := shapely.union_all(outlines) - walkable).area:
        canvas.polygons(visible, "grid")
    return heads


def _treads(flight: Flight) -> Floats:
    """The lines across it. A ramp has only those at its ends."""
    params = flight.params
    tread = params.tread or (ESCALATOR_TREAD if params.kind == "escalator" else TREAD)
    count = 1 if params.kind == "ramp" else min(math.ceil(flight.run / tread - 0.01), MAX_TREADS)
    shares = np.linspace(0, 1, count + 1)[:, None, None]
    return (1 - shares) * np.array(flight.bottom) + shares * np.array(flight.top.reversed())


def _arrow(flight: Flight) -> Floats:
    """An arrow that points up, or on a one-way flight three chevrons that point its way."""
    start, end = flight.bottom.middle, flight.top.middle
    if flight.params.direction == "down":
        start, end = end, start
    along = (end - start) / flight.run
    half = min(flight.width / 4, flight.run / 6, 0.5)
    wings = half * (np.array([[-along[1], along[0]], [along[1], -along[0]]]) - along)
    is_one_way = flight.params.direction != "both"
    tips = [start + share * (end - start) for share in ((0.3, 0.55, 0.8) if is_one_way else (0.9,))]
    segments = [[tip, tip + wing] for tip in tips for wing in wings]
    return np.array(segments if is_one_way else [*segments, [0.9 * start + 0.1 * end, tips[0]]])
