"""The shapes behind routes: the zones of a space, and the goals of a target."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from swarmcore.kernel.errors import InputError
from swarmcore.spaces.continuous.floor_plan import checked_polygons
from swarmcore.spaces.continuous.obstacles import Circle, ring_edges
from swarmcore.spaces.continuous.space import ContinuousSpace
from swarmcore.spaces.routing.tight_gaps import disc, free_zone

Rows: TypeAlias = NDArray[np.float64]
Point: TypeAlias = tuple[float, float]

SAFE = 0.94  # the share of the clearance that is certainly kept
INSET = 0.1  # how far inside an area paths end, as a share of the clearance
MAX_CELLS = 2**21  # of the grid that locates a point
MAX_SAMPLES = 20_000  # along the parts of a target that lie near walls


class ZoneAreas:
    """The walkable area of a space, and the free zone in it where a body's centre has room."""

    def __init__(self, space: ContinuousSpace, clearance: float) -> None:
        (x, y), (width, height) = space.origin, space.size
        self.size = width, height
        self.slack = 1e-10 * max(self.size) + 1e-14 * max(abs(x), abs(y))
        if not 1e-30 < 1e4 * self.slack < min(self.size) < 1e30:
            raise InputError(
                f"the space has size {space.size} at {space.origin}, which is too extreme to find "
                "routes in; change the unit, or move the origin nearer to zero"
            )
        # Even a point keeps a little off the walls, since touching one blocks a move.
        self.clearance = min(max(clearance, 1e3 * self.slack), max(self.size))
        area: BaseGeometry = space.plan or shapely.box(x, y, x + width, y + height)
        circles = [item for item in space.obstacles if isinstance(item, Circle)]
        solids: list[BaseGeometry] = [o for o in space.obstacles if not isinstance(o, Circle)]
        if solids:
            area = area - shapely.union_all(checked_polygons(solids, "an obstacle"))
        free = free_zone(shapely.MultiPolygon(list(_polygons(area))), circles, self.clearance)
        if circles:
            area = area - shapely.union_all([disc(circle, self.clearance) for circle in circles])
        self.walkable = shapely.MultiPolygon(list(_polygons(area)))
        # A tiny free area among obstacles would trap whoever is pushed near it, so drop those.
        parts = _polygons(free)
        sizes = shapely.area(parts)
        large = sizes >= min(4 * self.clearance**2, sizes.max(initial=0))
        self.free = shapely.MultiPolygon(list(parts[large]))
        self.frame = shapely.get_coordinates(shapely.box(x, y, x + width, y + height))

    def outlines(self) -> tuple[Rows, NDArray[np.int32], float]:
        """The points, the edges and the cell size of the mesh."""
        walls, rim = edges_of(self.walkable), edges_of(self.free)
        ends = np.concatenate([walls.reshape(-1, 2), rim.reshape(-1, 2), self.frame])
        unique, numbers = np.unique(ends[:, 0] + 1j * ends[:, 1], return_inverse=True)
        points = np.column_stack([unique.real, unique.imag])
        order = _insertion_order(points)
        pairs = np.argsort(order)[numbers[: -len(self.frame)]].reshape(-1, 2)
        edges = np.column_stack([pairs, np.repeat([1, 2], [len(walls), len(rim)])])
        cells = min(MAX_CELLS, 4096 + 1024 * len(points))
        cell = max(self.clearance, math.sqrt(math.prod(self.size) / cells), max(self.size) / cells)
        return points[order], np.ascontiguousarray(edges, dtype=np.int32), cell


class Goals:
    """Where paths end, as the rows that map_paths() takes."""

    def __init__(self, area: BaseGeometry | None = None) -> None:
        """Start with the outline of an area: its edges, and a wedge at each convex corner."""
        self.nodes: list[Any] = [(0, 0, 0, -1)]
        self.points: list[Any] = []
        self.lines: list[Any] = []
        if area is None:
            return
        edges, rings = ring_edges(shapely.orient_polygons(_polygons(area)))
        way = edges[:, 2:] - edges[:, :2]
        outward = way[:, ::-1] * (1, -1) / np.hypot(*way.T)[:, None]
        previous = np.arange(len(edges)) - 1
        previous[np.diff(rings, prepend=-1) != 0] = np.flatnonzero(np.diff(rings, append=-1))
        before = outward[previous]
        convex = before[:, 0] * outward[:, 1] > before[:, 1] * outward[:, 0]
        corners = np.column_stack([edges[:, :2], before, outward])[convex].tolist()
        self.nodes += [(x, y, 0, -1) for x, y, *_ in corners]
        self.points += [(*corner, 0, node) for node, corner in enumerate(corners, 1)]
        self.lines += [(*edge, 0, 0) for edge in edges[:, [2, 3, 0, 1]].tolist()]

    def add_end(self, path_out: list[Point], safe: float) -> None:
        """Add an end, given its path to the free zone, which is just itself if it lies there."""
        length = 0.0
        self.nodes.append((*path_out[0], 0, -1))
        for a, b in pairwise(path_out):
            length += math.dist(a, b)
            if length > safe or len(path_out) > 2:  # or else whoever sees b also sees a
                self.nodes.append((*b, length, len(self.nodes) - 1))
        self.points.append((*path_out[-1], 0, 0, 0, 0, length, len(self.nodes) - 1))

    def add_stretch(self, first: list[Point], last: list[Point]) -> None:
        """Add all the ends between two whose paths out are short, straight and alike."""
        (x, y), start = first
        self.nodes.append((x - start[0], y - start[1], 0, -1))
        for a, b in (start, last[1]), (last[1], start):
            self.lines.append((*a, *b, math.dist(*first), len(self.nodes) - 1))

    def rows(self) -> tuple[Rows, Rows, Rows]:
        return (
            np.array(self.nodes, dtype=float),
            np.array(self.points, dtype=float).reshape(-1, 8),
            np.array(self.lines, dtype=float).reshape(-1, 6),
        )


def area_goals(
    zones: ZoneAreas, target: BaseGeometry, path_out: Callable[[Point], list[Point]]
) -> Goals:
    """The goals of an area. `path_out` leads from a point to the free zone, or is empty."""
    parts = _polygons(target & zones.walkable)
    if len(parts) == 0:
        raise InputError(
            f"the target, {describe(target)}, is wholly outside the walkable area; "
            "move it so that they overlap"
        )
    inner = shapely.union_all([_inset(part, INSET * zones.clearance) for part in parts])
    core = shapely.MultiPolygon(list(_polygons(inner & zones.free)))
    goals, safe = Goals(core), SAFE * zones.clearance

    # The rest is near walls. Each sample of its outline is reached from the nearest free point.
    spacing = max(zones.clearance / 2, inner.length / MAX_SAMPLES)
    rim = shapely.segmentize(inner.boundary, spacing)
    paths = [path_out((x, y)) for x, y in shapely.get_coordinates(rim).tolist()]
    paths = [way for way in paths if len(way) > 1]
    if not paths:
        return goals
    doors = shapely.points([way[-1] for way in paths])
    depths = np.array([math.dist(way[0], way[-1]) for way in paths])
    needless = shapely.dwithin(core, doors, 4 * zones.slack) | (
        (depths < zones.clearance) & (shapely.distance(inner, doors) < depths - spacing)
    )
    runs: list[list[list[Point]]] = []
    for way, skip in zip(paths, needless, strict=True):
        if skip:
            continue
        if runs and _continues(runs[-1], way, spacing, zones):
            runs[-1].append(way)
        else:
            runs.append([way])
    for run in runs:
        goals.add_end(run[0], safe)
        if len(run) > 1:
            goals.add_end(run[-1], safe)
            goals.add_stretch(run[0], run[-1])
    return goals


def _continues(run: list[list[Point]], way: list[Point], spacing: float, zones: ZoneAreas) -> bool:
    """Whether a path out is the next of a row of equal ones along one wall."""
    if len(way) != 2 or len(run[0]) != 2 or math.dist(*way) > SAFE * zones.clearance:
        return False
    end, door, first_end, first_door = (complex(*point) for point in (*way, *run[0]))
    offset = end - door
    return (
        0 < math.dist(way[0], run[-1][0]) < 1.01 * min(spacing, zones.clearance)
        and abs(offset - (first_end - first_door)) < zones.slack
        and abs(((door - first_door) * offset.conjugate()).real) < zones.slack * abs(offset)
        and abs(door - first_door) > math.dist(run[-1][1], run[0][1])
    )


def _inset(part: BaseGeometry, depth: float) -> BaseGeometry:
    """Shrink a polygon, by less if that would lose a thin part of it."""
    for attempt in range(24):
        inner = part.buffer(-depth, join_style="mitre")
        if inner.area > part.area / 4 and (
            attempt > 3 or inner.buffer(8 * depth, quad_segs=2).covers(part)
        ):
            return inner.simplify(depth / 2)
        depth /= 2
    return part


def describe(target: Point | BaseGeometry) -> str:
    if isinstance(target, tuple):
        return f"({target[0]:.12g}, {target[1]:.12g})"
    return f"the area between {describe(target.bounds[:2])} and {describe(target.bounds[2:])}"


def edges_of(area: BaseGeometry) -> Rows:
    """Rows of tail and head, with the area on their left."""
    return ring_edges(shapely.orient_polygons(_polygons(area)))[0]


def _polygons(shape: BaseGeometry | None) -> NDArray[np.object_]:
    """Its polygons, without the lines and points that overlays leave where shapes touch."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return np.asarray(parts[shapely.area(parts) > 0], dtype=object)


def _insertion_order(points: Rows) -> NDArray[np.intp]:
    """Random rounds of growing size, each sorted in a zigzag, so that inserting is cheap."""
    count = len(points)
    rounds = np.log2(np.random.default_rng(0).permutation(count) + 1).astype(int) // 2
    height = (points[:, 1] - points[:, 1].min()) / np.ptp(points[:, 1])
    lane = (height * 2.0**rounds).astype(int)
    return np.lexsort((np.where(lane % 2, -points[:, 0], points[:, 0]), lane, rounds))
