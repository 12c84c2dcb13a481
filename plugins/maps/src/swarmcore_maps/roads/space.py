"""A road network as its world uses it."""

import functools
import math
import numbers
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore.adapters import Scale, Space, context_of, mask_of
from swarmcore_maps.atlas import atlas_of, plane_over, project
from swarmcore_maps.files.roads import read_roads
from swarmcore_maps.layers import Floats, Ids
from swarmcore_maps.roads.columns import EdgeField
from swarmcore_maps.roads.geometry import RoadGeometry, ids_of
from swarmcore_maps.roads.index import ARRIVED_MARK, RoadIndex
from swarmcore_maps.roads.place import Place, Route
from swarmcore_maps.roads.traffic import Traffic


class Roads(Space):
    """Directed edges on which agents stand and travel. Make it in setup().

    `roads[name]` is a column with a value for each edge. Keywords go to `read_roads`. With None for
    the world, it serves for routes alone.
    """

    def __init__(
        self, world: sc.World | None, source: Any, *, name: str = "roads", **options: Any
    ) -> None:
        if world is None:
            self.map = read_roads(source, **options)
            self.geometry = RoadGeometry(self.map)
        else:
            atlas = atlas_of(world)
            self.map = atlas.read(name, read_roads, source, **options)
            self.geometry = atlas.keep((name, "roads"), (self.map,), lambda: RoadGeometry(self.map))
        self.name, self.context = name, None if world is None else context_of(world)
        network = self.geometry.network
        self.crs, self.bounds, self.pieces = self.map.crs, network.bounds, self.geometry.pieces
        self.node_count, self.edge_count = network.node_count, network.edge_count
        self.traffic = Traffic(network, {**self.map.columns, **self.geometry.columns})
        self.indexes: list[RoadIndex] = []  # of its populations, in their order
        for column, dtype, initial in ("speed", float, self.map.speed), ("closed", bool, False):
            if world is None:
                self.new_field(column, dtype, True).values = initial
            else:
                world.add_field(f"{name}.{column}", self, dtype, initial)

    def __repr__(self) -> str:
        return f"<Roads {self.name!r}, {self.node_count:,} nodes and {self.edge_count:,} edges>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"{self!r} belongs to its world; copy or pickle its `map` instead")

    @property
    def length(self) -> float:
        """Of all roads, each counted once, in metres."""
        return self.geometry.total_length

    @property
    def nodes(self) -> Floats:
        """The x and y of each node."""
        return self.map.nodes.copy()

    # Columns

    def new_field(self, name: str, dtype: type, visible: bool) -> EdgeField:
        """For `World.add_field`. Agents know it by the last part of a name with dots."""
        column = name.rpartition(".")[2]
        is_taken = isinstance(self.traffic.columns.get(column), EdgeField)
        if is_taken or column in (*self.geometry.columns, "load", "time"):
            raise sc.InputError(f"every edge has a {column!r} already; choose another name")
        engine = None if self.context is None else self.context.engine
        field = EdgeField(engine, self, name, dtype, self.edge_count, visible)
        self.traffic.add_field(column, field)
        return field

    @property
    def columns(self) -> list[str]:
        return [*self.traffic.columns, "load", *self.traffic.texts]

    def __getitem__(self, name: str) -> NDArray[Any]:
        """That of a field is the array itself. Other columns cannot be changed."""
        if isinstance(name, str) and name in self.traffic.columns:
            return self.traffic.columns[name].values
        if name not in self.columns:
            raise sc.InputError(sc.unknown("column of the roads", name, self.columns))
        if name == "load":
            if self.context is not None:
                self.context.engine.check_idle()
            return self.traffic.load()
        return self.traffic.texts[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        if not isinstance(field := self.traffic.columns.get(name), EdgeField):
            raise sc.InputError(
                f"{name!r} is no field of the roads, so it cannot change; in setup(), declare one "
                "with add_field(name, roads, initial=...)"
            )
        field.values = values

    def close(self, edges: ArrayLike | Place | Route) -> None:
        """Let nobody enter the roads of these edges, either way. It also takes a mask."""
        self["closed"][self._with_twins(edges)] = True

    def open(self, edges: ArrayLike | Place | Route) -> None:
        """The reverse of `close`."""
        self["closed"][self._with_twins(edges)] = False

    def _with_twins(self, given: ArrayLike | Place | Route) -> Ids:
        edges = np.asarray(given[0] if isinstance(given, Place | Route) else given)
        is_for_each = edges.shape == (self.edge_count,)
        if is_for_each and edges.dtype == bool:
            edges = np.flatnonzero(edges)
        elif is_for_each and self.edge_count > 2 and np.isin(edges, (0, 1)).all():
            raise sc.InputError(
                "there is a 0 or 1 for each edge, which could be flags or ids; compare it with "
                "`== 1` for a mask"
            )
        edges = ids_of(edges, "edge", self.edge_count).ravel()
        twins = self["twin"][edges]
        return np.concatenate([edges, twins[twins >= 0]])

    # Places

    def at_node(self, nodes: ArrayLike) -> Place:
        """The place of a node, or of many."""
        return _plain(self.geometry.at_nodes(nodes))

    def node(self, label: Any) -> int:
        """The number of the node that the source called so, such as an OpenStreetMap id."""
        if label not in self._labels:
            raise sc.InputError(f"no node is labelled {label!r:.80}; use nearest_node(point)")
        return self._labels[label]

    @functools.cached_property
    def _labels(self) -> dict[Any, int]:
        labels = [] if self.map.node_labels is None else self.map.node_labels.tolist()
        return {label: node for node, label in enumerate(labels)}

    def nearest(self, points: Any) -> Place:
        """The place that is nearest to a point (x, y), or the places for rows of points."""
        found = Place(*self.geometry.nearest(self.geometry.points(points)))
        return Place(found.edge.item(), found.along.item()) if _is_one(points) else found

    def nearest_node(self, points: Any) -> Any:
        """The number of the node that is nearest to a point, or an array for rows of points."""
        found = self.geometry.nearest_nodes(self.geometry.points(points))
        return found.item() if _is_one(points) else found

    def points(self, place: Place) -> Floats:
        """The x and y of a place, or rows for many."""
        found = self.geometry.network.located(*self.geometry.places(place))[:, :2]
        return found[0] if isinstance(place, Place) and np.broadcast(*place).ndim == 0 else found

    def project(self, points: ArrayLike, crs: Any = 4326) -> Floats:
        """Points of another system in the map's. By default they are longitude and latitude."""
        return project(points, crs, self.crs)

    def samples(self, spacing: float) -> Place:
        """Places along every edge, with both of its ends, at most `spacing` metres apart."""
        return self.geometry.samples(spacing)

    def edges_in(self, shape: Any) -> Ids:
        """Those that touch a shapely geometry, or any of an array or a GeoSeries."""
        return self.geometry.edges_in(shape)

    def plane(self) -> sc.ContinuousSpace:
        """The continuous space over its extent, in the map's coordinates. It is always the same."""
        return self._plane

    @functools.cached_property
    def _plane(self) -> sc.ContinuousSpace:
        left, bottom, right, top = self.bounds
        return plane_over((left, bottom, max(right, left + 1), max(top, bottom + 1)))

    # Routes

    def add_goal(self, nodes: ArrayLike) -> int:
        """A number that stands, as a goal, for whichever of these nodes is cheapest to reach."""
        if self.context is not None and not self.context.declaring:
            raise sc.StateError("a goal of several nodes is structure; add it in setup()")
        ids = np.unique(ids_of(nodes, "node", self.node_count))
        if not len(ids):
            raise sc.InputError("the goal has no nodes; give at least one")
        return self.traffic.add_goal(ids.astype(np.int32))

    def route(
        self, start: int | Place, goal: int | Place, by: str = "time", max_speed: float = math.inf
    ) -> Route | None:
        """The cheapest route by "time", "length" or a column, or None if there is no way."""
        if not max_speed > 0:
            raise sc.InputError(f"max_speed is {max_speed!r}; give a speed above 0")
        self.traffic.refresh_if_idle(None if self.context is None else self.context.engine)
        if not isinstance(start, Place):
            if not isinstance(start, numbers.Integral):
                raise sc.InputError(
                    f"the start is {start!r:.80}; give a node's number, or a Place such as "
                    "roads.nearest(point)"
                )
            start = self.at_node(start)
        if np.ndim(start.edge) or np.ndim(start.along):
            raise sc.InputError(f"the start is {start!r:.80}; give one place, not arrays")
        found = self.traffic.route(*start, goal, by, max_speed)
        return None if found is None else self._route(*found)

    def _route(self, edges: Ids, begin: float, stop: float, cost: float | None = None) -> Route:
        lengths = self.geometry.lengths[edges]
        nodes = np.append(self["start"][edges], self["end"][edges[-1]])
        nodes = nodes[int(begin > 0) : len(nodes) - (stop < lengths[-1])]
        is_unused = np.zeros(len(edges), bool)
        is_unused[0] = begin == (lengths[0] if len(edges) > 1 else stop)
        lengths[-1] = stop
        lengths[0] -= begin
        length = float(lengths.sum())
        return Route(edges[~is_unused], nodes, length, length if cost is None else cost)

    def route_of(self, member: sc.Member) -> Route | None:
        """What is left of an agent's route, with its length as the cost; None if it has none."""
        found = self._index(member.population).route_of(member.id)
        return None if found is None else self._route(*found)

    # Its agents, each as an array in id order

    def _index(self, population: sc.Population) -> RoadIndex:
        if self.context is None or getattr(population, "space", None) is not self:
            raise sc.InputError(f"{population!r:.80} is not on {self!r}; give one that is")
        self.context.engine.check_idle()
        number: int = self.context.adapter(self).populations.index(population)
        index: RoadIndex = self.indexes[number]
        return index

    def _edges_to_go(self, population: sc.Population) -> Ids:
        counts = self._index(population).edges_to_go()
        if len(counts) != len(population):
            raise sc.StateError("routes are not recorded; keep what a replay needs in a column")
        return counts

    def has_route(self, population: sc.Population) -> NDArray[np.bool_]:
        """Who has a route, and is not yet at its end."""
        return self._edges_to_go(population) >= 0

    def has_arrived(self, population: sc.Population) -> NDArray[np.bool_]:
        """Who stands at the end of their latest route."""
        mask: NDArray[np.bool_] = self._edges_to_go(population) == ARRIVED_MARK
        return mask

    def count(self, population: sc.Population, where: Any = None) -> Ids:
        """How many of a population, or of those that a mask or group picks, are on each edge."""
        index, mask = self._index(population), None if where is None else mask_of(population, where)
        if index.size == len(population):
            return index.count(None if mask is None else mask.view(np.uint8))
        edges = np.asarray(population["edge"])  # a replay has the columns alone
        return np.bincount(edges if mask is None else edges[mask], minlength=self.edge_count)

    # Output

    def paint(
        self, canvas: sc.Canvas, values: ArrayLike, width: float = 3, **scale: Unpack[Scale]
    ) -> None:
        """Colour each road by the greater value of its edges. Those with 0 or NaN are left out."""
        given = np.asarray(values, float)
        if given.shape != (self.edge_count,):
            raise sc.InputError(
                f"the values have shape {given.shape}; give {self.edge_count:,}, one an edge"
            )
        by_road = np.full(len(self.map.lengths), np.nan)
        np.fmax.at(by_road, self.map.road, np.where(given == 0, np.nan, given))
        segments, roads = self.geometry.segments
        shown = np.flatnonzero(~np.isnan(by_road[roads]))
        if len(shown):
            canvas.lines(segments[shown], by_road[roads[shown]], width, **scale)

    def features(self) -> tuple[NDArray[np.object_], dict[str, NDArray[Any]], str | None]:
        """A line for each edge, in its direction; the present columns; and the system."""
        names = ["id", *self.columns]
        return self.map.edge_lines(), {name: self[name].copy() for name in names}, self.crs


def _is_one(points: Any) -> bool:
    given = np.asarray(points)
    return given.ndim == 0 or (given.shape == (2,) and given.dtype != object)


def _plain(place: Place) -> Place:
    return place if np.ndim(place.edge) else Place(int(place.edge), float(place.along))
