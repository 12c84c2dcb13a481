"""The default pictures of spaces, fields and links."""

import itertools
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Bounds, Canvas, Shape
from swarmcore.canvas.coloring import Scale
from swarmcore.model.ground import CellField
from swarmcore.model.links import Links
from swarmcore.model.paint_places import MOST_LINKS, easel_of, project, union
from swarmcore.spaces.continuous import ContinuousSpace
from swarmcore.spaces.graph import Graph
from swarmcore.spaces.grid import Grid, HexGrid
from swarmcore.spaces.obstacles import Circle

if TYPE_CHECKING:
    from swarmcore.model.world import World

HEXAGON = 2 / np.sqrt(3)  # from corner to corner
MOST_RULED = 64  # cells along a side
MOST_EDGES = 200_000
FIELD_MAPS = (("heat", "#ef7d3266"), ("water", "#3d9be066"), ("leaf", "#58ae5566"))


def corners(box: Bounds) -> list[tuple[float, float]]:
    left, bottom, right, top = box
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def background(world: "World", canvas: Canvas) -> None:
    panels = easel_of(world).panels(world)
    if panels:
        canvas.view(union([panel.bounds for panel in panels.values()]))
    for space, panel in panels.items():
        plan = space.plan if isinstance(space, ContinuousSpace) else None
        canvas.polygons(corners(panel.bounds) if plan is None else plan, "floor")


def structure(world: "World", canvas: Canvas, space: Any) -> None:
    """What never changes: walls, the lines between cells, or edges."""
    if isinstance(space, Graph):
        _graph(world, canvas, space)
    elif space.dims == 3:
        _box(canvas, space)
    elif isinstance(space, ContinuousSpace):
        _obstacles(canvas, space)
    elif max(space.size) <= MOST_RULED:
        _rules(canvas, space)
    if not isinstance(space, ContinuousSpace) and space.blocked.any():
        if _is_flat(space):
            kinds = {"open": "none", "blocked": "wall"}
            canvas.heatmap(space.blocked.reshape(space.shape), categories=kinds, label="")
        else:
            cells(world, canvas, space, np.flatnonzero(space.blocked), "wall")


def _is_flat(space: Any) -> bool:
    return isinstance(space, Grid) and not isinstance(space, HexGrid) and space.dims == 2


def _obstacles(canvas: Canvas, space: ContinuousSpace) -> None:
    import shapely
    from shapely.affinity import translate

    (x, y), (width, height) = space.origin, space.size
    shapes: list[Any] = [
        shapely.Point(each.center).buffer(each.radius, 24) if isinstance(each, Circle) else each
        for each in space.obstacles
    ]
    if space.wrap:  # what sticks out comes in on the other side
        shapes = [
            translate(shape, -i * width, -j * height)
            for shape in shapes
            if not shape.is_empty
            for i in _laps(shape.bounds[0] - x, shape.bounds[2] - x, width)
            for j in _laps(shape.bounds[1] - y, shape.bounds[3] - y, height)
        ]
    if space.plan is not None:
        parts = shapely.get_parts(space.plan)
        holes = [shapely.Polygon(ring) for part in parts for ring in part.interiors]
        shapes += [hole.difference(space.plan) if len(parts) > 1 else hole for hole in holes]
        canvas.polygons(space.plan, None, outline="wall", width=2)
    inside = shapely.intersection(
        np.array(shapes, object), shapely.box(x, y, x + width, y + height)
    )
    canvas.polygons(inside[shapely.area(inside) > 0], "wall")


def _laps(low: float, high: float, period: float) -> range:
    return range(int(low // period), int(high // period) + 1)


def _box(canvas: Canvas, space: Any) -> None:
    unit = np.array(list(itertools.product((0, 1), repeat=3)))
    points = np.column_stack(project(*(unit * space.size + getattr(space, "origin", 0)).T))
    pairs = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
    canvas.lines(points[pairs], "faint")


def _rules(canvas: Canvas, space: Grid) -> None:
    if isinstance(space, HexGrid):
        angles = np.radians(np.arange(30, 400, 60))
        rings = space.centres()[:, None] + HEXAGON / 2 * np.c_[np.cos(angles), np.sin(angles)]
        canvas.lines(np.stack([rings[:, :-1], rings[:, 1:]], axis=2).reshape(-1, 2, 2), "grid")
    else:
        width, height = space.size
        across = [((0, y), (width, y)) for y in range(height + 1)]
        canvas.lines(across + [((x, 0), (x, height)) for x in range(width + 1)], "grid")


def _graph(world: "World", canvas: Canvas, graph: Graph) -> None:
    easel, edges = easel_of(world), graph.edges
    nodes = np.column_stack(easel.cells(world, graph, np.arange(graph.cells)))
    canvas.lines(nodes[edges[:: len(edges) // MOST_EDGES + 1]], "grid")
    canvas.markers(nodes, 0.18 * easel.panel(world, graph).unit, "faint")


def cells(
    world: "World",
    canvas: Canvas,
    space: Any,
    ids: NDArray[Any],
    color: Any,
    **scale: Unpack[Scale],
) -> None:
    """Fill these cells."""
    easel = easel_of(world)
    shape: Shape = "square" if _is_flat(space) else "disc"
    size = easel.panel(world, space).unit
    if isinstance(space, HexGrid):
        shape, size = "hexagon", HEXAGON
    canvas.markers(easel.cells(world, space, ids), size, color, shape, **scale)


def fields_of(world: "World", space: Any) -> list[CellField]:
    """The visible ones."""
    ground, parts = world._stage.grounds.get(space), world._stage.parts
    columns = {} if ground is None else ground.seen.fields
    named = [parts.get(name) for name, column in columns.items() if column.visible]
    return [part for part in named if isinstance(part, CellField)]


def field(world: "World", canvas: Canvas, field: CellField) -> None:
    space, values = field.space, field.values
    fellows = fields_of(world, space)
    colormap, tint = FIELD_MAPS[fellows.index(field) % 3 if field in fellows else 0]
    scale = Scale(colormap=colormap, label=field.name)
    if values.dtype == bool:
        scale = Scale(categories={f"no {field.name}": "none", field.name: tint})
    if _is_flat(space):
        canvas.heatmap(values, **scale)
    else:
        cells(world, canvas, space, np.arange(space.cells), values.ravel(), **scale)


def links(world: "World", canvas: Canvas, links: Links) -> None:
    if not 0 < len(links) <= MOST_LINKS:
        return
    easel, table = easel_of(world), links.table()
    ids = np.column_stack([table["source"], table["target"]])
    ends, homes = np.empty((len(ids), 2, 2)), np.empty(ids.shape, int)
    panels = easel.panels(world)
    for population in world.populations.values():
        own = population._roster.stored("id")
        rows = np.flatnonzero(np.isin(own, ids))
        rows = rows[np.argsort(own[rows])]
        here = np.isin(ids, own[rows])
        rows = rows[np.searchsorted(own[rows], ids[here])]
        x, y = easel.agents(world, population)
        ends[here] = np.column_stack([x[rows], y[rows]])
        homes[here] = list(panels).index(population.space)
    for home, (space, panel) in enumerate(panels.items()):
        if getattr(space, "wrap", False) and space.dims == 2:
            inside = (homes == home).all(axis=1)
            parts = wrapped(ends[inside], panel.bounds)
            ends = np.concatenate([ends[~inside], parts])
            homes = np.concatenate([homes[~inside], np.full((len(parts), 2), -1)])
    canvas.lines(ends, "faint")


def wrapped(ends: NDArray[Any], box: Bounds) -> NDArray[Any]:
    """A segment that is shorter across a seam becomes two, each from one end to the border."""
    low, high = np.reshape(box, (2, 2))
    way = ends[:, 1] - ends[:, 0]
    laps = np.round(way / (high - low))
    cut = laps.any(axis=1)
    way = (way - laps * (high - low))[cut]
    starts, way = np.concatenate([ends[cut, 0], ends[cut, 1]]), np.concatenate([way, -way])
    room = np.where(way > 0, high, low) - starts
    share = np.divide(room, way, out=np.ones_like(way), where=way != 0).min(axis=1, initial=1)
    return np.concatenate([ends[~cut], np.stack([starts, starts + way * share[:, None]], axis=1)])
