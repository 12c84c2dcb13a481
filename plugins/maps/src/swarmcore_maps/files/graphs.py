"""Sources that say themselves where their edges meet: OSMnx's graphs, and roads that we saved."""

from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.features import Features, column_of, objects
from swarmcore_maps.files.joining import Network
from swarmcore_maps.layers import Columns, Floats, Ids

SAVED = ("id", "start", "end", "twin", "length", "speed")  # by `write_geoparquet`, for each edge
_SAME_PLACE = 1e-3  # metres


def features_of_graph(graph: Any) -> Features:
    """One line for each directed edge, from its first node to its last."""
    import shapely

    numbers = {label: number for number, label in enumerate(graph.nodes)}
    places = np.array([_place(*each) for each in graph.nodes(data=True)]).reshape(-1, 2)
    edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges = [each for edge in edges for each in _directions(*edge)]
    if not edges:
        raise sc.InputError("the graph has no edges; give one that has")
    ends = np.array([(numbers[u], numbers[v]) for u, v, _ in edges], np.int64)
    shapes = objects(data.get("geometry") for _, _, data in edges)
    is_text = np.array([isinstance(each, str) for each in shapes])  # as GraphML has them
    shapes[is_text] = shapely.from_wkt(shapes[is_text], on_invalid="ignore")
    shapes[~shapely.is_geometry(shapes)] = None
    is_straight = shapely.get_num_points(shapes) < 2
    shapes[is_straight] = shapely.linestrings(places[ends[is_straight]])
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    lasts = np.cumsum(np.bincount(owners)) - 1
    firsts = np.append(0, lasts[:-1] + 1)
    tips = np.stack([points[firsts], points[lasts]], axis=1)
    misses = [np.abs(each - places[ends]).sum(axis=(1, 2)) for each in (tips, tips[:, ::-1])]
    is_backward = misses[1] < misses[0]
    is_backward |= np.array([data.get(_TURNED, False) for _, _, data in edges]) & (
        misses[1] == misses[0]
    )
    rows = np.arange(len(points))
    points = points[np.where(is_backward[owners], (firsts + lasts)[owners] - rows, rows)]
    points[firsts], points[lasts] = places[ends[:, 0]], places[ends[:, 1]]
    if not np.isfinite(points).all():
        raise sc.InputError("the graph has a coordinate that is no finite number; mend it")
    names = dict.fromkeys(name for _, _, data in edges for name in data)
    columns = {
        str(name): column_of(objects(data.get(name) for _, _, data in edges))
        for name in names
        if name not in ("geometry", _TURNED)
    }
    crs = graph.graph.get("crs")
    crs = crs.to_wkt() if hasattr(crs, "to_wkt") else crs and str(crs)
    lines = np.asarray(shapely.linestrings(points, indices=owners))
    return Features("the graph", lines, columns, crs, (), ends, column_of(objects(numbers)))


_TURNED = object()  # the key that marks the second direction of an undirected edge


def _place(label: Any, data: dict[str, Any]) -> tuple[float, float]:
    try:
        return float(data["x"]), float(data["y"])
    except (KeyError, TypeError, ValueError):
        raise sc.InputError(
            f"node {label!r:.80} of the graph has no numbers x and y; give them to every node"
        ) from None


def _directions(u: Any, v: Any, data: dict[Any, Any]) -> list[tuple[Any, Any, dict[Any, Any]]]:
    """An undirected graph of OSMnx keeps the direction of a one-way street as `from` and `to`."""
    if data.get("oneway") is True and {data.get("from"), data.get("to")} == {u, v}:
        return [(data["from"], data["to"], data)]
    return [(u, v, data), (v, u, data | {_TURNED: True})]


def network_of_graph(points: Floats, lines: Ids, ends: Ids) -> tuple[Network, Ids]:
    """Opposite edges of one shape become one road. Also gives the graph's number of each node."""
    offsets = np.append(0, np.cumsum(np.bincount(lines))).tolist()
    rounded = np.round(points, 4) + 0.0  # which has no negative zero
    roads: dict[tuple[int, int, bytes], list[int]] = {}  # the edges along and against each
    for edge, (u, v) in enumerate(ends.tolist()):
        shape = rounded[offsets[edge] : offsets[edge + 1]]
        if (key := (u, v, shape.tobytes())) in roads or (u == v and (shape == shape[0]).all()):
            continue
        opposite = roads.get((v, u, shape[::-1].tobytes()))
        if opposite is None:
            roads[key] = [edge, -1]
        elif opposite[1] < 0:
            opposite[1] = edge
    owners = np.array(list(roads.values()), np.int64).reshape(-1, 2)
    used, road_ends = np.unique(ends[owners[:, 0]], return_inverse=True)
    sizes = np.diff(offsets)[owners[:, 0]]
    kept = points[np.isin(lines, owners[:, 0])]
    offsets = np.append(0, np.cumsum(sizes))
    return Network(kept, offsets, road_ends.reshape(-1, 2), owners), used


def are_saved(columns: Columns) -> bool:
    """Saved roads are known by their columns, since those outlast GeoPandas and QGIS."""
    return all(name in columns and columns[name].dtype.kind in "if" for name in SAVED)


def saved_network(points: Floats, lines: Ids, columns: Columns) -> tuple[Network, Ids] | None:
    """The network and the saved number of each node, or None if the lines no longer fit those."""
    ids, twins, sizes = columns["id"], columns["twin"], np.bincount(lines)
    tips = np.column_stack([columns["start"], columns["end"]])
    if not (len(sizes) == len(np.unique(ids)) == len(ids) and np.isfinite(tips).all()):
        return None
    labels, firsts, ends = np.unique(tips.ravel(), return_index=True, return_inverse=True)
    stops = np.cumsum(sizes)
    places = points[np.column_stack([stops - sizes, stops - 1]).ravel()]
    if np.abs(places - places[firsts][ends]).max() > _SAME_PLACE:
        return None
    rows, order, ends = np.arange(len(ids)), np.argsort(ids), ends.reshape(-1, 2)
    twin = order[np.searchsorted(ids[order], twins).clip(max=len(ids) - 1)]
    has_twin = (ids[twin] == twins) & (twins[twin] == ids) & (twin != rows)
    has_twin &= (ends[twin] == ends[:, ::-1]).all(axis=1)
    is_first = ~has_twin | (rows < twin)
    owners = np.column_stack([rows, np.where(has_twin, twin, -1)])[is_first]
    offsets = np.append(0, np.cumsum(sizes[is_first]))
    network = Network(points[is_first[lines]], offsets, ends[is_first], owners)
    return network, labels.astype(np.int64)
