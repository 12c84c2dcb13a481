"""Between points on the map and places on its roads. Nothing here changes, so runs share it."""

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_maps.atlas import points_in, shapes_in
from swarmcore_maps.files.pieces import pieces_of
from swarmcore_maps.layers import Floats, Ids, RoadMap
from swarmcore_maps.roads import network
from swarmcore_maps.roads.place import SPOT, Place

if TYPE_CHECKING:
    import shapely

CHUNK = 50_000  # points that are looked up at once
MARGIN = 1000  # metres; a point may lie this far outside the roads, or as far as they are wide
MOST_SAMPLES = 100_000_000


class RoadGeometry:
    def __init__(self, road_map: RoadMap) -> None:
        network.check(road_map)
        self.map, self.pieces = road_map, pieces_of(road_map)
        self.network = network.Network(road_map, self.pieces.main_nodes)
        self.columns = columns = road_map.edge_columns()
        self.lengths: Floats = columns["length"]  # by edge
        self.total_length = float(sc.exact_sum(road_map.lengths))
        self._first_edges = np.unique(road_map.road, return_index=True)[1]  # by road
        # A node's place is the start of its first exit or, if it has none, the end of an entry.
        self._node_edges = np.full(len(road_map.nodes), -1)
        for side in ("end", "start"):
            nodes, edges = np.unique(columns[side], return_index=True)
            self._node_edges[nodes] = edges
        self._has_exit = np.isin(np.arange(len(road_map.nodes)), columns["start"])

    @functools.cached_property
    def _line_tree(self) -> "shapely.STRtree":
        import shapely

        return shapely.STRtree(self.map.road_lines())

    @functools.cached_property
    def _node_tree(self) -> "shapely.STRtree":
        import shapely

        return shapely.STRtree(np.asarray(shapely.points(self.map.nodes)))

    @functools.cached_property
    def segments(self) -> tuple[Floats, Ids]:
        """Every straight piece of road, and which road it is of."""
        offsets, points = self.map.offsets, self.map.points
        first = np.delete(np.arange(len(points)), offsets[1:] - 1)
        roads = np.repeat(np.arange(len(self.map.lengths)), np.diff(offsets) - 1)
        return np.stack([points[first], points[first + 1]], axis=1), roads

    # Reading what a model gives

    def places(self, given: Any) -> tuple[Ids, Floats]:
        """Flat arrays, from a Place, or from points, which stand for the nearest places."""
        if isinstance(given, np.ndarray) and given.dtype == SPOT:
            given = Place(given["edge"], given["along"])
        elif isinstance(given, list | tuple) and given and all(type(p) is Place for p in given):
            given = Place(*zip(*given, strict=True))
        if not isinstance(given, Place):
            return self.nearest(self.points(given))
        edges = ids_of(given.edge, "edge", self.network.edge_count)
        try:
            edges, alongs = np.broadcast_arrays(edges, np.asarray(given.along, float))
        except (TypeError, ValueError):
            raise sc.InputError(
                f"{given!r:.80} is no place; give a distance along each edge"
            ) from None
        edges, alongs = edges.flatten(), alongs.flatten()
        for k in np.flatnonzero(~((alongs >= 0) & (alongs <= self.lengths[edges])))[:1]:
            raise self.network.no_place(int(edges[k]), float(alongs[k]))
        return edges, alongs

    def points(self, given: Any) -> Floats:
        """Rows of x and y, from one point or many, as numbers or as shapely's."""
        try:
            points = points_in(given, self.map.crs)
        except sc.InputError as error:
            raise sc.InputError(
                f"{error}; on roads also a Place, or roads.at_node(nodes)"
            ) from None
        points, box = points.reshape(-1, 2), np.reshape(self.network.bounds, (2, 2))
        margin = max(MARGIN, math.dist(*box))
        is_near = ((points >= box[0] - margin) & (points <= box[1] + margin)).all(axis=1)
        for x, y in points[~is_near][:1].tolist():
            raise sc.InputError(
                f"the point ({x:.10g}, {y:.10g}) is far from the roads, which lie between "
                f"({box[0, 0]:.0f}, {box[0, 1]:.0f}) and ({box[1, 0]:.0f}, {box[1, 1]:.0f}); give "
                "metres in the map's system, as roads.project(points, crs) does"
            )
        return points

    # Finding places

    def nearest(self, points: Floats) -> tuple[Ids, Floats]:
        import shapely

        edges, alongs = np.empty(len(points), np.int64), np.empty(len(points))
        for first in range(0, len(points), CHUNK):
            part = slice(first, first + CHUNK)
            shapes = np.asarray(shapely.points(points[part]))
            roads = _nearest(self._line_tree, shapes)
            lines, edges[part] = self._line_tree.geometries[roads], self._first_edges[roads]
            with np.errstate(invalid="ignore"):  # a road may have both ends at one point
                shares = np.nan_to_num(shapely.line_locate_point(lines, shapes, normalized=True))
            shares = np.where(self.map.is_reversed[edges[part]], 1 - shares, shares)
            alongs[part] = shares.clip(0, 1) * self.lengths[edges[part]]
        return edges, alongs

    def nearest_nodes(self, points: Floats) -> Ids:
        import shapely

        parts = np.array_split(points, len(points) // CHUNK + 1)
        found = [_nearest(self._node_tree, np.asarray(shapely.points(part))) for part in parts]
        return np.concatenate(found)

    def at_nodes(self, nodes: Any) -> Place:
        nodes = ids_of(nodes, "node", self.network.node_count)
        edges = self._node_edges[nodes]
        return Place(edges, np.where(self._has_exit[nodes], 0.0, self.lengths[edges]))

    def spread(self, draws: Floats) -> Place:
        """Places that are uniform over the length of the roads, from draws between 0 and 1."""
        weights = self.lengths / (1 + (self.columns["twin"] >= 0))
        totals = np.cumsum(weights)
        wanted = draws * totals[-1]
        edges = np.minimum(np.searchsorted(totals, wanted, "right"), len(totals) - 1)
        shares = 1 - (totals[edges] - wanted) / weights[edges]
        return Place(edges, shares.clip(0, 1) * self.lengths[edges])

    def samples(self, spacing: float) -> Place:
        """Along every edge, with both of its ends, at most `spacing` apart."""
        if not (spacing > 0 and self.lengths.sum() / spacing < MOST_SAMPLES):
            raise sc.InputError(
                f"a spacing of {spacing!r} m gives too many places; give more than "
                f"{self.lengths.sum() / MOST_SAMPLES:.2g}"
            )
        gaps = np.maximum(np.ceil(self.lengths / spacing), 1).astype(np.int64)
        edges = np.repeat(np.arange(len(gaps)), gaps + 1)
        steps = np.arange(len(edges)) - (np.cumsum(gaps + 1) - gaps - 1)[edges]
        return Place(edges, steps / gaps[edges] * self.lengths[edges])

    def edges_in(self, given: Any) -> Ids:
        import shapely

        shapes = shapes_in(given, self.map.crs)
        box, own = shapely.total_bounds(shapes) if len(shapes) else np.nan, self.network.bounds
        if self.map.crs and (np.abs(box) <= 360).all() and max(np.abs(own)) > 100_000:
            raise sc.InputError(
                f"{given!r:.80} seems to be in degrees; give metres in the map's system, or a "
                "GeoSeries that has a system"
            )
        roads = self._line_tree.query(shapes, predicate="intersects")[1]
        return np.flatnonzero(np.isin(self.map.road, roads))


def _nearest(tree: "shapely.STRtree", points: NDArray[np.object_]) -> Ids:
    """Of several that are equally near, the first."""
    found = np.full(len(points), np.iinfo(np.int64).max)
    which, items = tree.query_nearest(points)
    np.minimum.at(found, which, items)
    return found


def ids_of(given: Any, what: str, count: int) -> Ids:
    ids = np.asarray(given)
    if ids.dtype.kind not in "iuf" or (ids != np.floor(ids)).any():
        raise sc.InputError(f"{given!r:.80} names no {what}s; give their numbers")
    for wrong in ids[(ids < 0) | (ids >= count)].flat[:1]:
        raise sc.InputError(f"there is no {what} {wrong}; give 0 to {count - 1:,}")
    return ids.astype(np.int64)
