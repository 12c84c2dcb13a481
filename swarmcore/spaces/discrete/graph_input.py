"""Checking the nodes and edges of a graph, and sorting the edges by the node that they leave."""

from collections.abc import Hashable, Iterator, Mapping, Sized
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import check_memory, total_memory
from swarmcore.spaces.discrete.cell_input import Ints, as_array
from swarmcore.spaces.scalars import read_whole, shown

NODE_BYTES = 32  # while a graph is being made
EDGE_BYTES = 64
OBJECT_BYTES = 200  # for a label or an edge that is a Python object


class Nodes:
    """The nodes of a graph, and the way from what the user calls them to their ids."""

    def __init__(self, nodes: Any) -> None:
        self.labels: tuple[Hashable, ...] | None = None
        self.index: dict[Hashable, int] = {}
        if isinstance(nodes, str) or not np.iterable(nodes):
            self.count = read_whole(nodes, "the number of nodes", 1)
            check_memory(self.count, NODE_BYTES, "nodes")
            return
        if isinstance(nodes, set | frozenset):
            raise InputError("the nodes are a set, whose order can vary between runs; give a list")
        self.labels = tuple(items_of(nodes, "nodes"))
        self.count = read_whole(len(self.labels), "the number of nodes", 1)
        for cell, label in enumerate(self.labels):
            try:
                first = self.index.setdefault(label, cell)
            except TypeError:
                raise InputError(
                    f"the label {shown(label)} cannot be hashed; use numbers, strings or tuples"
                ) from None
            if first != cell:
                raise InputError(f"two nodes have the label {shown(label)}; give each its own")

    def id_of(self, label: Any) -> int:
        if self.labels is None:
            return read_whole(label, "the node", 0, self.count - 1)
        try:
            return self.index[label]
        except (KeyError, TypeError):
            raise InputError(
                f"there is no node {shown(label)}; give one of {shown(self.labels)}"
            ) from None

    def ids_of(self, labels: Any) -> Ints:
        return np.array([self.id_of(label) for label in items_of(labels, "nodes")], np.int64)

    def edges_of(self, edges: Any) -> Ints:
        remedy = "give pairs of nodes, such as [(0, 1), (1, 2)]"
        if hasattr(edges, "columns"):
            edges = pairs_in(edges)
        if self.labels is not None:
            pairs = [self.edge_of(edge) for edge in items_of(edges, "edges")]
            return np.array(pairs, np.int64).reshape(-1, 2)
        listed = edges if isinstance(edges, np.ndarray) else items_of(edges, "edges")
        ends = as_array(listed, "the edges", remedy)
        if ends.shape != (0,) and ends.shape[1:] != (2,):
            raise InputError(f"the edges have the shape {ends.shape}; {remedy}")
        ends = ends.reshape(-1, 2)
        if ends.size and not 0 <= ends.min() <= ends.max() < self.count:
            wrong = ends[((ends < 0) | (ends >= self.count)).any(axis=1)][0]
            raise InputError(
                f"the edge {tuple(wrong.tolist())} leads to a missing node; the nodes are 0 to "
                f"{self.count - 1:,}, so add more or leave the edge out"
            )
        return ends.astype(np.int64, copy=False)

    def edge_of(self, edge: Any) -> tuple[int, int]:
        try:
            start, end = edge
        except (TypeError, ValueError):
            raise InputError(f"the edge {shown(edge)} is not a pair; give two nodes") from None
        try:
            return self.id_of(start), self.id_of(end)
        except InputError as error:
            raise InputError(f"the edge {shown(edge)} leads to a missing node: {error}") from None


class GraphData(NamedTuple):
    nodes: Nodes
    starts: bytes  # see Adjacency in graph.pxd
    ends: bytes
    widest: int  # the most edges that leave one node
    positions: bytes | None  # float64, a row for each node


def items_of(values: Any, what: str) -> list[Any]:
    if isinstance(values, str) or not np.iterable(values):
        raise InputError(f"the {what} cannot be {shown(values)}; give a list")
    try:
        check_memory(len(values) if isinstance(values, Sized) else 0, OBJECT_BYTES, what)
    except OverflowError:
        raise InputError(f"the {what} {shown(values)} are too many to count; give fewer") from None
    if isinstance(values := all_present(values), np.ndarray):
        return list(values.tolist())
    if hasattr(values, "to_pylist"):  # Arrow's own items equal no label
        return list(values.to_pylist())
    items: Iterator[Any] = iter(values)
    listed = list(islice(items, total_memory() // OBJECT_BYTES + 1))  # it may never end
    check_memory(len(listed), OBJECT_BYTES, what)
    return listed


def pairs_in(table: Any) -> list[tuple[Any, ...]]:
    """The rows of a pandas, Polars or Arrow table of edges."""
    names = list(getattr(table, "column_names", table.columns))
    if len(names) != 2:
        raise InputError(f"the edges have the columns {shown(names)}; give the two for their ends")
    return list(zip(*(items_of(table[name], "edges") for name in names), strict=True))


def read_layout(nodes: Any, edges: Any, directed: bool, positions: Any) -> GraphData:
    known = Nodes(nodes)
    pairs = known.edges_of(edges)
    check_memory(len(pairs), EDGE_BYTES, "edges")
    starts, ends = adjacency(known.count, pairs, both_ways=not directed)
    widest = int(np.diff(np.frombuffer(starts, np.int64)).max())
    points = None if positions is None else read_positions(positions, known).tobytes()
    return GraphData(known, starts, ends, widest, points)


def adjacency(count: int, edges: Ints, both_ways: bool = False) -> tuple[bytes, bytes]:
    keys = edges[:, 0] << 32 | edges[:, 1]
    if both_ways:
        keys = np.concatenate([keys, edges[:, 1] << 32 | edges[:, 0]])
    keys = distinct(np.sort(keys))
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(keys >> 32, minlength=count), out=starts[1:])
    return starts.tobytes(), (keys & 0xFFFFFFFF).astype(np.int32).tobytes()


def distinct(ascending: Ints) -> Ints:
    """Many times faster than numpy.unique, which hashes."""
    return np.delete(ascending, np.flatnonzero(ascending[1:] == ascending[:-1]))


def edges_in(layout: GraphData) -> Ints:
    degrees: Ints = np.diff(np.frombuffer(layout.starts, np.int64)).astype(np.int64, copy=False)
    starts = np.repeat(np.arange(len(degrees), dtype=np.int64), degrees)
    return np.column_stack([starts, np.frombuffer(layout.ends, np.int32)])


def read_positions(positions: Any, nodes: Nodes) -> NDArray[np.float64]:
    remedy = f"give 2 or 3 finite numbers for each of the {nodes.count:,} nodes"
    if isinstance(positions, Mapping):
        positions = [positions.get(label) for label in nodes.labels or range(nodes.count)]
    points = as_array(positions, "the positions", remedy, "iuf").astype(np.float64)
    if points.shape not in ((nodes.count, 2), (nodes.count, 3)):
        raise InputError(f"the positions have the shape {points.shape}; {remedy}")
    if not (finite := np.isfinite(points)).all():
        raise InputError(f"the positions include {points[~finite][0]}; {remedy}")
    return points


def networkx_arguments(graph: Any) -> dict[str, Any]:
    """What Graph() needs to copy a NetworkX graph."""
    if not all(hasattr(graph, name) for name in ("nodes", "edges", "is_directed")):
        raise InputError(
            f"{shown(graph)} is not a NetworkX graph; give one, or call Graph(nodes, edges)"
        )
    labels = list(graph.nodes)
    numbered = all(type(label) is int and label == cell for cell, label in enumerate(labels))
    positions = dict(graph.nodes(data="pos"))
    return {
        "nodes": len(labels) if numbered else labels,
        "edges": list(graph.edges()),
        "directed": graph.is_directed(),
        "positions": positions if all(map(is_point, positions.values())) else None,
    }


def is_point(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)  # Graphviz leaves strings under "pos"
