"""Where cells and agents are in the picture, and what is kept between a world's frames."""

import math
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Bounds
from swarmcore.canvas.geometry import Axes
from swarmcore.canvas.memory import Memory
from swarmcore.model import paint_layout
from swarmcore.model.links import Links
from swarmcore.model.population import Population
from swarmcore.spaces.continuous import ContinuousSpace
from swarmcore.spaces.graph import Graph
from swarmcore.spaces.grid import Grid, HexGrid

if TYPE_CHECKING:
    from swarmcore.model.world import World

ROW = math.sqrt(0.75)  # between rows of hexagons
MOST_LINKS = 50_000  # more would be a smear, and slow to read in each frame


@dataclass(frozen=True)
class Panel:
    """The part of the picture that shows one space."""

    bounds: Bounds
    unit: float = 1.0  # the usual distance between cells
    nodes: Axes | None = None  # where they do not follow from coordinates


def project(*axes: Any) -> Axes:
    """In 3-D, z is up and y recedes to the right."""
    if len(axes) == 2:
        return Axes(*axes)
    x, y, z = axes
    return Axes(x + 0.42 * y, z + 0.3 * y)


def spaces_of(world: "World") -> list[Any]:
    """Those of its populations and fields. None is for the populations that have no space."""
    stage = world._stage
    return list(dict.fromkeys([*(p.space for p in stage.populations.values()), *stage.grounds]))


def links_of(world: "World") -> list[Links]:
    return [part for part in world._stage.parts.values() if isinstance(part, Links)]


class Easel:
    """It is kept beside its world, since the world's attributes are state."""

    def __init__(self) -> None:
        self.memory = Memory()
        self._panels: dict[Any, Panel] = {}
        self._ids = np.empty(0, np.int64)  # of those with no space, ascending
        self._edges = np.empty((0, 2), np.intp)
        self._places = np.empty(0, complex)
        self._seen: object = None

    def panels(self, world: "World") -> dict[Any, Panel]:
        """Spaces with coordinates lie over one another, and the others stand to their right."""
        spaces = spaces_of(world)
        for replaced in self._panels.keys() - set(spaces):
            del self._panels[replaced]
        for space in sorted(spaces, key=lambda s: (s is None, isinstance(s, Graph) and _loose(s))):
            if space is None:
                self._arrange(world)
            elif space not in self._panels:
                self._panels[space] = self._panel(space)
        return self._panels

    def panel(self, world: "World", space: Any) -> Panel:
        if space is None or space not in self._panels:
            self.panels(world)
        return self._panels.get(space) or self._panel(space)

    def _panel(self, space: ContinuousSpace | Grid | Graph) -> Panel:
        if isinstance(space, Graph):
            if space.positions is None:
                return self._beside(paint_layout.lay_out(space.cells, space.edges))
            return _around(project(*space.positions.T))
        if isinstance(space, HexGrid):
            spare = 1 / math.sqrt(3) - ROW / 2
            return Panel((0, -spare, space.size[0] + 0.5, space.size[1] * ROW + spare))
        low = np.array(space.origin if isinstance(space, ContinuousSpace) else [0] * space.dims)
        left, bottom, right, top = map(float, (*project(*low), *project(*(low + space.size))))
        return Panel((left, bottom, right, top))

    def _beside(self, places: paint_layout.Places) -> Panel:
        taken = [panel.bounds for space, panel in self._panels.items() if space is not None]
        panel = _around(Axes(places.real, places.imag))
        if not taken:
            return panel
        (_, bottom, right, top), box = union(taken), panel.bounds
        scale = (top - bottom) / max(box[3] - box[1], (box[2] - box[0]) / 2)
        corner = complex(right + 0.05 * (top - bottom), bottom)
        places = (places - complex(*box[:2])) * scale + corner
        return _around(Axes(places.real, places.imag), panel.unit * scale)

    def _arrange(self, world: "World") -> None:
        """Lay out the agents with no space. After a change, they start from where they were."""
        loose = [p for p in world.populations.values() if p.space is None]
        layers = links_of(world)
        large = sum(map(len, layers)) > MOST_LINKS
        tables = [] if large else [layer.table() for layer in layers]
        seen = (
            [(len(p), int(p._roster.stored("id").sum())) for p in loose],
            [(table["source"].tobytes(), table["target"].tobytes()) for table in tables],
        )
        if seen == self._seen:
            return
        tables = [layer.table() for layer in layers] if large else tables
        ids = np.sort(np.concatenate([p.ids for p in loose]))
        ends = np.concatenate(
            [np.empty((0, 2), np.int64), *(np.c_[t["source"], t["target"]] for t in tables)]
        )
        edges = np.searchsorted(ids, ends[np.isin(ends, ids).all(axis=1)])
        known = np.isin(ids, self._ids)
        if 0 < len(edges) <= 2 * len(self._edges) and known.mean() > 0.5:
            places: Any = np.exp(2.4j * ids) * math.sqrt(len(ids))
            places[known] = self._places[np.searchsorted(self._ids, ids[known])]
            for new, old in (edges.T, edges.T[::-1]):
                joins = ~known[new] & known[old]
                places[new[joins]] = places[old[joins]] + np.exp(2.4j * ids[new[joins]])
            places = paint_layout.relax(places, edges, 2 if large else 6, 0.7)
        else:
            places = paint_layout.lay_out(len(ids), edges)
        self._ids, self._edges, self._places, self._seen = ids, edges, places, seen
        self._panels[None] = self._beside(places)

    def cells(self, world: "World", space: Any, ids: NDArray[Any]) -> Axes:
        """The middles of these cells."""
        if isinstance(space, Grid):
            axes, rest = [], ids
            for side in space.size[:0:-1]:
                whole = rest // side
                axes.append(rest - whole * side)
                rest = whole
            x, y, *z = (np.add(axis, 0.5, dtype=np.float32) for axis in (rest, *axes[::-1]))
            if isinstance(space, HexGrid):
                return Axes(x + 0.5 * (axes[0] & 1), y * ROW)
            return project(x, y, *z)
        nodes = self.panel(world, space).nodes
        assert nodes is not None
        return Axes(nodes.x[ids], nodes.y[ids])

    def agents(self, world: "World", population: Population) -> Axes:
        """In storage order."""
        space, read = population.space, population._roster.stored
        if isinstance(space, ContinuousSpace):
            return project(*map(read, "xyz"[: space.dims]))
        if space is None:
            self._arrange(world)
            return self.cells(world, None, np.searchsorted(self._ids, read("id")))
        return self.cells(world, space, read("location_id"))


def union(boxes: list[Bounds]) -> Bounds:
    left, bottom, right, top = zip(*boxes, strict=True)
    return min(left), min(bottom), max(right), max(top)


def _loose(graph: Graph) -> bool:
    return graph.positions is None


def _around(nodes: Axes, unit: float | None = None) -> Panel:
    x, y = nodes if len(nodes.x) else np.zeros((2, 1))
    width, height = float(np.ptp(x)), float(np.ptp(y))
    unit = unit or max(math.sqrt(width * height / len(x)), max(width, height) / len(x)) or 1.0
    left, bottom = float(x.min()) - unit, float(y.min()) - unit
    return Panel((left, bottom, left + width + 2 * unit, bottom + height + 2 * unit), unit, nodes)


_EASELS: dict[int, Easel] = {}  # by id, since a world need not be hashable


def easel_of(world: "World") -> Easel:
    if id(world) not in _EASELS:
        _EASELS[id(world)] = Easel()
        weakref.finalize(world, _EASELS.pop, id(world)).atexit = False
    return _EASELS[id(world)]
