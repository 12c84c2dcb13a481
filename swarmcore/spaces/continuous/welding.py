"""Join and subtract polygons that were drawn to touch, and miss each other by a rounding.

Exact geometry leaves a hairline wall between two such rooms, and a hairline leak beside such a
door. So vertices that nearly coincide are made one, and a vertex just off another polygon's edge
becomes a vertex of that edge. The two then share their border exactly.
"""

from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

Polygons: TypeAlias = NDArray[np.object_]
Rows: TypeAlias = NDArray[np.float64]

HAIRLINE = 5e-4  # a crack narrower than this is no wall, however exact the coordinates are
HAIRLINE_SHARE = 1e-4  # of the plan's extent, if that is less
DECIMALS = 0.01, 0.001  # the coarser roundings that are recognised
DECIMAL_SHARE = 2e-3  # of the plan's extent; a coarser step is taken to be meant


def join(polygons: Polygons) -> BaseGeometry:
    """Their union. Joining the parts of the result gives the same again."""
    if len(polygons) == 1:
        return polygons[0]  # type: ignore[no-any-return]
    apart = shapely.MultiPolygon(list(polygons))
    # A union would reorder it, so that a stored plan came back as another.
    exact = apart if apart.is_valid else shapely.union_all(polygons)
    hairline, step = _tolerances(polygons)
    welded = _weld(shapely.orient_polygons(polygons), hairline, step)
    if welded is not None:
        whole = shapely.union_all(welded)
        has_fewer_parts = shapely.get_num_geometries(whole) < shapely.get_num_geometries(exact)
        if has_fewer_parts or whole.length < exact.length - 8 * max(hairline, step):
            return join(shapely.get_parts(_storable(whole)))
    return exact if exact is apart else join(shapely.get_parts(exact))


def subtract(floor: BaseGeometry, solids: Polygons) -> BaseGeometry:
    """The floor without the solids, and without slivers between them and its walls."""
    parts = shapely.get_parts(floor)
    hairline, step = _tolerances(parts)
    step = max(step, _tolerances(np.concatenate([parts, solids]), solids)[1])
    # A solid as thin as a hairline would be welded away when the plan is read again.
    solids, thin = solids.copy(), _thickness(solids) < 2 * hairline
    solids[thin] = shapely.buffer(solids[thin], hairline, join_style="mitre")
    turned = [shapely.orient_polygons(parts, exterior_cw=True), shapely.orient_polygons(solids)]
    welded = _weld(np.concatenate(turned), hairline, step, as_one=len(parts))
    if welded is not None:
        floor, solids = shapely.union_all(welded[: len(parts)]), welded[len(parts) :]
    return _storable(floor - shapely.union_all(solids))


def _storable(area: BaseGeometry) -> BaseGeometry:
    """As it comes back from WKT, which drops the last bits of small coordinates."""
    stored = shapely.from_wkt(area.wkt)
    return stored if stored.is_valid else area


def _tolerances(polygons: Polygons, rounded: Polygons | None = None) -> tuple[float, float]:
    """The width of a hairline, and the step to which coordinates seem to be rounded, or 0."""
    points = shapely.get_coordinates(polygons)
    extent, noise = np.ptp(points, axis=0).max(), 8 * np.spacing(abs(points).max())
    points = points if rounded is None else shapely.get_coordinates(rounded)
    offsets = points - points[0]
    steps = (
        step
        for step in DECIMALS
        if step <= DECIMAL_SHARE * extent
        and abs(offsets - np.round(offsets / step) * step).max() <= noise
    )
    return min(HAIRLINE, HAIRLINE_SHARE * extent), next(steps, 0.0)


def _thickness(polygons: Polygons) -> Rows:
    return np.asarray(2 * shapely.area(polygons) / shapely.length(polygons))


def _weld(polygons: Polygons, hairline: float, step: float, as_one: int = 0) -> Polygons | None:
    """Close the cracks that lie to the right of the polygons' edges. None if there are none.

    The first `as_one` polygons are not welded to each other.
    """
    rings, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    is_open = np.append(ring[:-1] == ring[1:], False)  # each ring repeats its first point
    points, ring = points[is_open], ring[is_open]
    following = np.arange(1, len(points) + 1)
    following[np.diff(ring, append=-1) != 0] = np.flatnonzero(np.diff(ring, prepend=-1))
    owner = np.maximum(polygon_of_ring[ring], as_one - 1)

    # Edge k starts at vertex k. No polygon may lose much of its thickness.
    lines: Any = shapely.linestrings(np.stack([points, points[following]], axis=1))
    tree = shapely.STRtree(lines)
    asked = np.flatnonzero(owner >= as_one)
    reach = max(hairline, 1.5 * step)
    vertex, edge = _pairs(tree, points, asked, reach)
    if as_one:
        tree = shapely.STRtree(lines[asked])
        more, other = _pairs(tree, points, np.flatnonzero(owner < as_one), reach)
        vertex, edge = np.append(vertex, more), np.append(edge, asked[other])
    differ = owner[vertex] != owner[edge]
    vertex, edge = vertex[differ], edge[differ]
    most = (_thickness(polygons) / 3)[polygon_of_ring[ring]]
    most = np.minimum(most[vertex], most[edge])

    same = np.arange(len(points))
    close = np.hypot(*(points[vertex] - points[edge]).T) <= np.minimum(hairline, most)
    np.minimum.at(same, vertex[close], edge[close])
    while (same != same[same]).any():
        same = same[same]
    merged = points[same]

    tails, heads = merged[edge], merged[following[edge]]
    share, beside, rounding = _offsets(merged[vertex], tails, heads)
    # Rounding moves a vertex and an edge by half a step each, along both axes. Two equal
    # coordinates stay equal, so a wall that is one whole step thick is meant.
    is_crack = (abs(beside) <= hairline) | ((beside > 0) & (beside < 0.999 * step * rounding))
    is_crack &= (share > 0) & (share < 1) & (abs(beside) <= most)
    is_crack &= (merged[vertex] != heads).any(axis=1)
    cracks = np.flatnonzero(is_crack)
    cracks = cracks[np.argsort(abs(beside[cracks]), kind="stable")]
    keys = np.column_stack([same[vertex], ring[edge]])
    shared = set(map(tuple, np.column_stack([same, ring])[vertex].tolist()))
    cracks = cracks[np.unique(keys[cracks], axis=0, return_index=True)[1]]  # the nearest edge
    cracks = cracks[np.array([tuple(key) not in shared for key in keys[cracks].tolist()], bool)]
    if not len(cracks) and (merged == points).all():
        return None

    edges = np.append(np.arange(len(points)), edge[cracks])
    order = np.lexsort((np.append(np.zeros(len(points)), share[cracks]), edges))
    points = np.concatenate([merged, merged[vertex[cracks]]])[order]
    outlines: Any = shapely.linearrings(points, indices=ring[edges[order]])
    welded: Any = shapely.polygons(outlines, indices=polygon_of_ring)
    broken = ~shapely.is_valid(welded)
    welded[broken] = shapely.make_valid(welded[broken], method="structure", keep_collapsed=False)
    return np.asarray(welded, dtype=object)


def _pairs(tree: Any, points: Rows, asked: NDArray[np.intp], reach: float) -> tuple[Any, Any]:
    which, edge = tree.query(shapely.points(points[asked]), "dwithin", reach)
    order = np.lexsort((edge, which))
    return asked[which[order]], edge[order]


def _offsets(points: Rows, tails: Rows, heads: Rows) -> tuple[Rows, Rows, Rows]:
    """The share of the way along each edge, the distance to its right, and |nx| + |ny|."""
    span, out = heads - tails, points - tails
    length = np.hypot(*span.T)
    length[length == 0] = np.inf
    beside = (out[:, 0] * span[:, 1] - out[:, 1] * span[:, 0]) / length
    return (out * span).sum(axis=1) / length**2, beside, abs(span).sum(axis=1) / length
