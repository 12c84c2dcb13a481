"""Reading a road network."""

import dataclasses
import math
import numbers
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files import road_columns
from swarmcore_maps.files.features import Features, counted, with_gaps_false
from swarmcore_maps.files.graphs import SAVED, are_saved, network_of_graph, saved_network
from swarmcore_maps.files.joining import Network, joined
from swarmcore_maps.files.osm import roads_among
from swarmcore_maps.files.parameters import RoadFile, check_flags, opened
from swarmcore_maps.files.pieces import pieces_of
from swarmcore_maps.files.systems import LOCAL, Origin, Projection, projection_for
from swarmcore_maps.layers import Floats, Ids, RoadMap

SHORTEST = 1e-6  # metres of a road, such as a graph's between two nodes at one place


def read_roads(
    source: Any,
    *,
    crs: Any = None,
    to: Any = None,
    layer: str | None = None,
    swap_axes: bool = False,
    tolerance: float = 0.1,
    join_crossings: bool = True,
    oneway: str | bool | None = None,
    speed: float | str | None = None,
    speed_unit: str | None = None,
) -> RoadMap:
    """The lines of a file, a GeoDataFrame, an OSMnx graph or a list, joined where they meet.

    `crs` is the source's system, if it has none or a wrong one, and `to` the system wanted. Ends
    within `tolerance` metres of a line join it. `oneway` names a column, or holds for all lines.
    `speed` is in metres a second, or names a column in `speed_unit`.
    """
    options = {
        "crs": crs,
        "swap_axes": swap_axes,
        "tolerance": tolerance,
        "join_crossings": join_crossings,
        "oneway": oneway,
        "speed": speed,
        "speed_unit": speed_unit,
    }
    content, origin, options = opened(source, RoadFile, options, layer=layer)
    check_flags(options, "swap_axes", "join_crossings")
    if isinstance(content, RoadMap):
        return _adjusted(content, origin, to, options)
    return _built(content, origin, to, options)


def _built(features: Features, origin: Origin, to: Any, options: dict[str, Any]) -> RoadMap:
    import shapely

    tolerance = options["tolerance"]
    is_number = isinstance(tolerance, numbers.Real) and not isinstance(tolerance, bool)
    if not (is_number and 0 <= tolerance < math.inf):
        raise sc.InputError(f"tolerance is {tolerance!r:.80}; give metres, from 0 up")
    is_saved = features.ends is None and are_saved(features.columns)
    if features.ends is None and not is_saved:
        features = roads_among(features, (options["oneway"], options["speed"]))
    columns, count = features.columns, len(features.shapes)
    parts, feature_of = features.shapes, np.arange(count)
    if (shapely.get_type_id(parts) > 2).any():
        parts, feature_of = shapely.get_parts(parts, return_index=True)
    points, lines = shapely.get_coordinates(parts, return_index=True)
    del parts
    points = points[:, ::-1] if options["swap_axes"] else points
    projection = projection_for(points, features.crs, options["crs"], to, origin)
    points = projection.apply(points)
    speed, unit, labels, lengths = options["speed"], options["speed_unit"], None, None
    if is_saved and speed is None and unit is None:
        speeds, notes = road_columns.saved_speeds(columns["speed"])
    else:
        speeds, notes = road_columns.speeds_of(columns, count, speed, unit, origin)
    may_keep = is_saved and not isinstance(options["oneway"], str)
    if features.ends is not None and features.node_labels is not None:
        network, used = network_of_graph(points, lines, features.ends)
        labels = features.node_labels[used]
        if unused := len(features.node_labels) - len(used):
            notes.append(f"left out {counted(unused, 'node')} without a road")
    elif may_keep and (saved := saved_network(points, lines, columns)):
        network, labels = saved
        lengths = columns["length"][network.owners[:, 0]]
    else:
        ways, remarks = road_columns.ways_of(columns, count, options["oneway"], origin)
        if may_keep:
            ways = np.where(np.isnan(columns["start"]), ways, 1)
            remarks.append(
                "the lines no longer fit their columns start and end, so are joined anew"
            )
        levels = road_columns.levels_of(columns, count)[feature_of]
        network = joined(
            points, lines, ways[feature_of], levels, tolerance, options["join_crossings"]
        )
        notes += remarks + _remarks(network)
    if not len(network.ends):
        raise sc.InputError(
            f"{origin.name} has no line longer than the tolerance of {tolerance:g} m; give longer "
            "lines, a smaller tolerance or the right crs"
        )
    road, direction = np.nonzero(network.owners >= 0)
    rows = feature_of[network.owners[road, direction]]
    nodes = np.empty((network.ends.max() + 1, 2))
    nodes[network.ends[:, 0]] = network.points[network.offsets[:-1]]
    nodes[network.ends[:, 1]] = network.points[network.offsets[1:] - 1]
    measured = _lengths(network.points, network.offsets, projection)
    columns, remarks = with_gaps_false(
        {name: values for name, values in columns.items() if not (is_saved and name in SAVED)}
    )
    road_map = RoadMap(
        nodes=nodes,
        points=np.ascontiguousarray(network.points),
        offsets=network.offsets,
        lengths=measured if lengths is None else np.where(lengths > 0, lengths, measured),
        ends=network.ends,
        road=np.ascontiguousarray(road),
        is_reversed=direction == 1,
        speed=speeds[rows],
        columns={name: values[rows] for name, values in road_columns.renamed(columns).items()},
        crs=projection.wkt,
        node_labels=labels,
    )
    summary = pieces_of(road_map).summary.splitlines()
    notes = [*features.notes, *projection.notes, *notes, *remarks, *summary]
    road_map = dataclasses.replace(road_map, notes=tuple(notes))
    return _two_way(road_map) if options["oneway"] is False else road_map


def _remarks(network: Network) -> list[str]:
    notes = []
    if network.doubled >= 0.5:
        notes.append(f"{network.doubled:,.0f} m of road are drawn again, and count once")
    if network.overpasses:
        notes.append(
            f"left {counted(network.overpasses, 'crossing')} unjoined, where the columns bridge, "
            "tunnel, layer or level differ"
        )
    return notes


def _lengths(points: Floats, offsets: Ids, projection: Projection) -> Floats:
    steps = projection.steps(points)
    steps[offsets[1:-1] - 1] = 0  # from one road to the next
    return np.maximum(np.add.reduceat(steps, offsets[:-1]), SHORTEST)


def _adjusted(road_map: RoadMap, origin: Origin, to: Any, options: dict[str, Any]) -> RoadMap:
    """A network is joined already, so only its system, speeds and directions can change."""
    if options["oneway"] not in (None, False) or options["swap_axes"]:
        raise sc.InputError(
            "a RoadMap has its directions and axes; give oneway and swap_axes when you read it"
        )
    if options["oneway"] is False:
        road_map = _two_way(road_map)
    changes: dict[str, Any] = {}
    if (speed := options["speed"]) is not None:
        columns = (
            {"speed": road_map.columns["speed_given"]} if "speed_given" in road_map.columns else {}
        )
        changes["speed"], _ = road_columns.speeds_of(
            {**columns, **road_map.columns},
            len(road_map.road),
            speed,
            options["speed_unit"],
            origin,
        )
    if options["crs"] is not None or to not in (None, road_map.crs):
        own = road_map.crs or LOCAL
        projection = projection_for(road_map.points, own, options["crs"], to, origin)
        if projection.moves:
            points = projection.apply(road_map.points)
            changes |= {
                "nodes": projection.apply(road_map.nodes),
                "points": points,
                "lengths": _lengths(points, road_map.offsets, projection),
            }
        if projection.changes(road_map.crs):
            changes["crs"] = projection.wkt
    return dataclasses.replace(road_map, **changes) if changes else road_map


def _two_way(road_map: RoadMap) -> RoadMap:
    """Each missing edge is a copy of its road's other one."""
    edges = road_map.edges_by_road()
    if (edges >= 0).all():
        return road_map
    rows = np.where(edges < 0, edges[:, ::-1], edges).ravel()
    stale = pieces_of(road_map).summary.splitlines()
    both = dataclasses.replace(
        road_map,
        road=road_map.road[rows],
        is_reversed=np.arange(len(rows)) % 2 == 1,
        speed=road_map.speed[rows],
        columns={name: values[rows] for name, values in road_map.columns.items()},
    )
    notes = [each for each in road_map.notes if each not in stale]
    return dataclasses.replace(both, notes=(*notes, *pieces_of(both).summary.splitlines()))
