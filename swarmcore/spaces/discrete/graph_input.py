"""Checking the nodes and edges of a graph, and sorting the edges by the node that they leave."""

from collections.abc import Hashable, Iterator, Mapping, Sized
from functools import cached_property
from itertools import islice
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.arguments import all_present, array_of, whole_numbers
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import check_memory, total_memory
from swarmcore.spaces.discrete.cell_input import Ints, as_array
from swarmcore.spaces.scalars import read_whole, shown
from swarmcore.spaces.tables import (
    columns_of,
    ends_and_weights,
    is_frame,
    is_table,
    plain_name,
    points_of,
)

NODE_BYTES = 32  # while a graph is being made
EDGE_BYTES = 64
OBJECT_BYTES = 200  # for a label or an edge that is a Python object


class Nodes:
    """The nodes of a graph, and the way from what the user calls them to their ids, and back."""

    def __init__(self, nodes: Any) -> None:
        self.labels: tuple[Hashable, ...] | None = None  # by id
        self.index: dict[Hashable, int] = {}
        self.are_ids = True  # each node's label is its id
        self.listed_ids: Ints | None = None  # in the order given, unless that is the order of ids
        if isinstance(nodes, str) or not np.iterable(nodes):
            self.count = read_whole(nodes, "the number of nodes", 1)
            check_memory(self.count, NODE_BYTES, "nodes")
            return
        if isinstance(nodes, set | frozenset):
            raise InputError("the nodes are a set, whose order can vary between runs; give a list")
        labels = [
            int(each) if isinstance(each, np.integer) else each for each in items_of(nodes, "nodes")
        ]
        self.count = read_whole(len(labels), "the number of nodes", 1)
        self.are_ids = all(type(label) is int and 0 <= label < self.count for label in labels)
        for place, label in enumerate(labels):
            try:
                self.index[label] = label if self.are_ids else place
            except TypeError:
                raise InputError(
                    f"the label {shown(label)} cannot be hashed; use numbers, strings or tuples"
                ) from None
            if len(self.index) <= place:
                raise InputError(f"two nodes have the label {shown(label)}; give each its own")
        self.labels = tuple(range(self.count) if self.are_ids else labels)
        if self.labels != tuple(labels):
            self.listed_ids = np.array(labels, np.int64)

    @cached_property
    def label_array(self) -> NDArray[Any]:
        """By id: of int64 if that holds every label, and otherwise of objects."""
        labels = self.labels or range(self.count)
        are_whole = all(type(label) is int and abs(label) < 2**63 for label in labels)
        return np.fromiter(labels, np.int64 if are_whole else object, self.count)

    @cached_property
    def has_numbers(self) -> bool:
        return any(isinstance(label, Real) for label in self.index)

    @cached_property
    def ambiguous(self) -> NDArray[np.bool_]:
        """By id: whether that number is also the label of another node."""
        return np.array([self.index.get(id, id) != id for id in range(self.count)])

    def by_id(self, values: Any) -> Any:
        """An array with a row for each node as they were listed, put in the order of ids."""
        if self.listed_ids is None or array_of(values).shape[:1] != (self.count,):
            return values
        return array_of(values)[np.argsort(self.listed_ids)]

    def as_listed(self, values: Any) -> Any:
        """The reverse of `by_id`."""
        return values if self.listed_ids is None or not np.ndim(values) else values[self.listed_ids]

    def find(self, label: Any) -> int | None:
        """A list stands for a tuple, since rows of arrays and of scenario files come as lists."""
        label = label.tolist() if isinstance(label, np.ndarray) else label
        try:
            return self.index.get(tuple(label) if isinstance(label, list) else label)
        except TypeError:
            return None

    def id_of(self, label: Any) -> int:
        if self.labels is None:
            return read_whole(label, "the node", 0, self.count - 1)
        if (id := self.find(label)) is None:
            raise InputError(f"there is no node {shown(label)}; give one of {shown(self.labels)}")
        return id

    def ids_of(self, labels: Any) -> Ints:
        return np.array([self.id_of(label) for label in items_of(labels, "nodes")], np.int64)

    def place(self, node: Any) -> int:
        """The id for a label. Where no label is a number, a whole number can only be an id."""
        if isinstance(node, Integral) and not self.has_numbers:
            return read_whole(node, "the id of a node", 0, self.count - 1)
        return self.id_of(node)

    def is_one(self, nodes: Any) -> bool:
        """A list or an array is always several nodes. A tuple is one if it is a label."""
        if isinstance(nodes, str) or not np.iterable(nodes):
            return True
        return isinstance(nodes, Hashable) and self.find(nodes) is not None

    def places(self, nodes: Any) -> Any:
        """The id of one node, or an array of them for several."""
        if self.is_one(nodes):
            return self.place(nodes)
        is_whole = isinstance(nodes, np.ndarray) and nodes.dtype.kind in "iu"
        if is_whole and nodes.ndim == 1 and not self.has_numbers:
            return nodes
        is_flat = isinstance(nodes, tuple) and not any(isinstance(node, tuple) for node in nodes)
        if is_flat and any(isinstance(label, tuple) for label in self.index):
            return self.id_of(nodes)  # a label that is missing, and not a list of ids
        return np.array([self.place(node) for node in items_of(nodes, "places")], np.int64)

    def label_or_id(self, node: Any, remedy: str) -> Any:
        """The id for a label. Anything else stays as it is, unless it could mean two nodes."""
        if (id := self.find(node)) is None:
            return node
        if isinstance(node, Integral) and 0 <= int(node) < self.count and id != node:
            raise InputError(
                f"{node} is the label of one node and the id of another, node "
                f"{shown(self.label_array.item(int(node)))}; {remedy}"
            )
        return id

    def edges_of(self, edges: Any) -> Ints:
        remedy = "give pairs of nodes, such as [(0, 1), (1, 2)]"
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


def read_table(table: Any, weights: Any) -> tuple[list[tuple[Any, ...]], Any]:
    """The pairs of nodes and the weights in a table of edges."""
    *ends, weights = ends_and_weights(table, weights, "edges", "weights")
    ends = [whole_numbers(end) if array_of(end).dtype.kind == "f" else end for end in ends]
    return list(zip(*(items_of(column, "edges") for column in ends), strict=True)), weights


def read_weights(weights: Any, pairs: Ints, both_ways: bool) -> bytes:
    """A float64 for each edge, in the order of `adjacency`. Repeated edges keep their least."""
    remedy = f"give a number for each of the {len(pairs):,} edges"
    values = as_array(weights, "the weights", remedy, "iufb").astype(np.float64)
    if values.shape != (len(pairs),):
        raise InputError(f"the weights have the shape {values.shape}; {remedy}")
    if np.isnan(values).any():
        raise InputError(f"the weight of edge {np.isnan(values).argmax()} is nan; {remedy}")
    keys, values = keys_of(pairs, both_ways), np.tile(values, 1 + both_ways)
    order = np.lexsort((values, keys))
    least: NDArray[np.float64] = values[order[np.diff(keys[order], prepend=-1) != 0]]
    return least.tobytes()


def read_layout(
    nodes: Any, edges: Any, directed: bool, positions: Any, weights: Any
) -> tuple[GraphData, bytes | None]:
    """The graph, and the weights of its edges if it has any."""
    known = Nodes(nodes)
    is_by_pair = isinstance(edges, Mapping) and not any(isinstance(key, str) for key in edges)
    if is_table(edges) and not is_by_pair:
        edges, weights = read_table(edges, weights)
    pairs = known.edges_of(edges)
    check_memory(len(pairs), EDGE_BYTES, "edges")
    starts, ends = adjacency(known.count, pairs, both_ways=not directed)
    widest = int(np.diff(np.frombuffer(starts, np.int64)).max())
    points = None if positions is None else read_positions(positions, known).tobytes()
    stored = None if weights is None else read_weights(weights, pairs, both_ways=not directed)
    return GraphData(known, starts, ends, widest, points), stored


def keys_of(edges: Ints, both_ways: bool) -> Ints:
    keys = edges[:, 0] << 32 | edges[:, 1]
    return np.concatenate([keys, edges[:, 1] << 32 | edges[:, 0]]) if both_ways else keys


def adjacency(count: int, edges: Ints, both_ways: bool = False) -> tuple[bytes, bytes]:
    keys = distinct(np.sort(keys_of(edges, both_ways)))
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
        listed = nodes.index or range(nodes.count)
        positions = [positions.get(label) for label in listed]
    if is_frame(positions):
        has_z = any(plain_name(name) == "z" for name, _ in columns_of(positions))
        positions = points_of(positions, 2 + has_z)
    points = as_array(positions, "the positions", remedy, "iuf").astype(np.float64)
    if points.shape not in ((nodes.count, 2), (nodes.count, 3)):
        raise InputError(f"the positions have the shape {points.shape}; {remedy}")
    if not (finite := np.isfinite(points)).all():
        raise InputError(f"the positions include {points[~finite][0]}; {remedy}")
    return np.asarray(nodes.by_id(points))


def networkx_arguments(graph: Any, weight: Hashable | None) -> dict[str, Any]:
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
        "weights": None if weight is None else networkx_weights(graph, weight),
    }


def networkx_weights(graph: Any, name: Hashable) -> list[float] | None:
    """As in NetworkX, an edge that lacks the attribute weighs 1."""
    edges = list(graph.edges(data=name))
    if all(value is None for *_, value in edges):
        if edges and name != "weight":
            raise InputError(f"no edge has the attribute {name!r}; name another, or weight=None")
        return None
    for *ends, value in edges:
        if value is not None and not (isinstance(value, Real) and value == value):
            raise InputError(
                f"the {name!r} of the edge {shown(tuple(ends))} is {shown(value)}; give numbers, "
                "or weight=None to leave them out"
            )
    return [1.0 if value is None else float(value) for *_, value in edges]


def is_point(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)  # Graphviz leaves strings under "pos"
