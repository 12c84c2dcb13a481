"""The parts of a road network that do not reach each other."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore_maps.files.features import counted
from swarmcore_maps.layers import Ids, RoadMap


class Piece(NamedTuple):
    length: float  # metres of road
    point: tuple[float, float]  # its node that is nearest to the main piece
    gap: float  # metres from there to the main piece


@dataclass(frozen=True, eq=False, repr=False)
class Pieces:
    pieces: tuple[Piece, ...]  # connected in either direction; the longest, the main one, is first
    piece_of_node: Ids
    main_nodes: NDArray[np.bool_]  # of the longest part in which all nodes reach each other
    summary: str  # empty if every node can reach every other

    def __repr__(self) -> str:
        return f"<{counted(len(self.pieces), 'piece')} of road>"


def components(pairs: Ids, count: int, connection: str = "weak") -> Ids:
    """For each of `count` nodes, a number from 0 that is equal for those that the pairs connect."""
    from scipy.sparse import coo_array  # type: ignore[import-untyped]
    from scipy.sparse.csgraph import connected_components  # type: ignore[import-untyped]

    matrix = coo_array((np.ones(len(pairs), bool), pairs.T), (count, count))
    return np.asarray(connected_components(matrix, connection=connection)[1])


def pieces_of(road_map: RoadMap) -> Pieces:
    count, columns = len(road_map.nodes), road_map.edge_columns()
    edges = np.column_stack([columns["start"], columns["end"]])
    weak = components(edges, count)
    number = int(weak.max()) + 1
    lengths = np.bincount(weak[road_map.ends[:, 0]], road_map.lengths, number)
    order = np.argsort(-lengths, kind="stable")
    piece_of_node, lengths = np.argsort(order)[weak], lengths[order]
    gaps = _gaps(road_map, piece_of_node)
    by_gap = np.lexsort((gaps, piece_of_node))
    nearest = by_gap[np.unique(piece_of_node[by_gap], return_index=True)[1]]
    rows = lengths.tolist(), map(tuple, road_map.nodes[nearest].tolist()), gaps[nearest].tolist()
    pieces = tuple(map(Piece, *rows))

    strong = components(edges, count, "strong")
    # Among parts of one length the first node decides, since SciPy's numbering is not promised.
    first, last = strong[road_map.ends].T
    inner_lengths = np.bincount(first, road_map.lengths * (first == last), count)
    main_nodes = strong == strong[inner_lengths[strong].argmax()]
    lines = []
    if number > 1:
        x, y = pieces[1].point
        lines.append(
            f"{counted(number - 1, 'piece')} of road, {lengths[1:].sum():,.0f} m of "
            f"{lengths.sum():,.0f} m, cut off from the main network; the longest has "
            f"{pieces[1].length:,.0f} m and is {pieces[1].gap:,.2f} m from it at ({x:.0f}, {y:.0f})"
        )
    if trapped := int((~main_nodes & (weak == weak[main_nodes.argmax()])).sum()):
        lines.append(f"one-way roads leave no way to, or no way from, {counted(trapped, 'node')}")
    return Pieces(pieces, piece_of_node, main_nodes, "\n".join(lines))


def _gaps(road_map: RoadMap, piece_of_node: Ids) -> NDArray[np.float64]:
    """From each node to the nearest road of the main piece."""
    import shapely

    gaps = np.zeros(len(piece_of_node))
    if len(others := np.flatnonzero(piece_of_node)):
        tree = shapely.STRtree(road_map.road_lines()[piece_of_node[road_map.ends[:, 0]] == 0])
        points = np.asarray(shapely.points(road_map.nodes[others]))
        gaps[others] = tree.query_nearest(points, return_distance=True, all_matches=False)[1]
    return gaps
