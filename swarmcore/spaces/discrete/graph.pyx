"""Graphs of cells.

A range of several hops is a breadth-first search, whose queue is the list of hits itself. The nodes
seen so far are in a hash set that starts on the stack and grows with them, so a search costs what
it finds, however large the graph, and threads share nothing.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from swarmcore.kernel.buffer cimport reserve
from swarmcore.spaces.cell_list cimport Hit, Hits
from swarmcore.spaces.discrete.space cimport (
    ANYWHERE, FittedRange, RangeShape, append_cell, is_open, sort_hits,
)

from functools import partial

import numpy

from swarmcore.spaces.discrete import graph_builders as builders
from swarmcore.spaces.discrete.cell_input import as_mask, read_cells
from swarmcore.spaces.discrete.graph_input import (
    adjacency, edges_in, networkx_arguments, read_layout,
)
from swarmcore.spaces.scalars import read_flag

cdef enum:
    FIRST_BITS = 8  # the set starts with 2 to this power of slots

ctypedef struct Seen:
    uint32_t* slots  # a node plus 1, or 0 if empty
    int bits
    Py_ssize_t count
    uint32_t first_slots[1 << FIRST_BITS]


cdef inline uint32_t* slot_for(uint32_t* slots, int bits, uint32_t key) noexcept nogil:
    cdef uint64_t at = (key * 0x9E3779B97F4A7C15ULL) >> (64 - bits)
    while slots[at] != 0 and slots[at] != key:
        at = (at + 1) & ((1ULL << bits) - 1)
    return slots + at


cdef inline int see(Seen* seen, uint32_t node) noexcept nogil:
    """1 if the node is new, 0 if not, -1 if memory ran out."""
    cdef uint32_t* slot = slot_for(seen.slots, seen.bits, node + 1)
    if slot[0] != 0:
        return 0
    slot[0] = node + 1
    seen.count += 1
    return 1 if 2 * seen.count < (1LL << seen.bits) or enlarge(seen) else -1


cdef bint enlarge(Seen* seen) noexcept nogil:
    cdef uint32_t* slots = <uint32_t*>calloc(4ULL << seen.bits, sizeof(uint32_t))
    cdef Py_ssize_t i
    if slots == NULL:
        return False
    for i in range(1LL << seen.bits):
        if seen.slots[i] != 0:
            slot_for(slots, seen.bits + 2, seen.slots[i])[0] = seen.slots[i]
    if seen.bits > FIRST_BITS:
        free(seen.slots)
    seen.slots, seen.bits = slots, seen.bits + 2
    return True


@cython.final
@cython.internal
cdef class GraphRange(FittedRange):
    """Hops, and Anywhere, which takes a node that no path leads to as `cells` hops away."""

    cdef Graph graph

    cdef bint around(self, int32_t centre, int32_t size, int32_t source, Hits* hits) noexcept nogil:
        if self.shape != ANYWHERE and size <= 1:
            return self.adjacent(centre, size == 1, source, hits)
        cdef Py_ssize_t first = hits.count
        cdef Seen seen
        seen.slots, seen.bits, seen.count = seen.first_slots, FIRST_BITS, 0
        memset(seen.slots, 0, sizeof(seen.first_slots))
        cdef bint done = self.search(centre, size, source, hits, &seen)
        if seen.bits > FIRST_BITS:
            free(seen.slots)
        if not done:
            hits.count = first
            return False
        if not self.own or not is_open(self.graph.closed, centre):
            hits.count -= 1
            hits.at[first] = hits.at[hits.count]
        sort_hits(hits, first)
        return True

    cdef int holds(self, int32_t centre, int32_t size, int32_t cell, Hits* scratch) noexcept nogil:
        cdef const Adjacency* out = &self.graph.out
        cdef int64_t low = out.starts[centre], high = out.starts[centre + 1], middle
        while size > 0 and low < high:
            middle = (low + high) >> 1
            if out.ends[middle] == cell:
                return is_open(self.graph.closed, cell) and (self.own or cell != centre)
            if out.ends[middle] < cell:
                low = middle + 1
            else:
                high = middle
        if size <= 1 and cell != centre and self.shape != ANYWHERE:
            return 0
        return FittedRange.holds(self, centre, size, cell, scratch)

    cdef bint adjacent(self, int32_t centre, bint hop, int32_t source, Hits* hits) noexcept nogil:
        cdef const Adjacency* edges = &self.graph.out
        cdef int64_t edge = edges.starts[centre], stop = edges.starts[centre + hop]
        if not reserve(<void**>&hits.at, &hits.room, hits.count + stop - edge + 1, sizeof(Hit)):
            return False
        cdef Hit* out = hits.at + hits.count
        while edge < stop and edges.ends[edge] < centre:
            out[0] = Hit(0, 0, 0, 1, edges.ends[edge], source)
            out += is_open(self.graph.closed, edges.ends[edge])
            edge += 1
        out[0] = Hit(0, 0, 0, 0, centre, source)
        out += self.own and is_open(self.graph.closed, centre)
        edge += edge < stop and edges.ends[edge] == centre
        while edge < stop:
            out[0] = Hit(0, 0, 0, 1, edges.ends[edge], source)
            out += is_open(self.graph.closed, edges.ends[edge])
            edge += 1
        hits.count = out - hits.at
        return True

    cdef bint search(
        self, int32_t centre, int32_t size, int32_t source, Hits* hits, Seen* seen
    ) noexcept nogil:
        """Append the centre, and then the others in order of distance."""
        cdef const Adjacency* out = &self.graph.out
        cdef Py_ssize_t head = hits.count, stop, edge, hops = 0
        cdef int32_t node
        if see(seen, centre) < 0 or not append_cell(hits, centre, 0, source):
            return False
        while head < hits.count and hops < (INT32_MAX if self.shape == ANYWHERE else size):
            hops, stop = hops + 1, hits.count
            while head < stop:
                node, head = hits.at[head].row, head + 1
                for edge in range(out.starts[node], out.starts[node + 1]):
                    if not self.visit(out.ends[edge], hops, source, hits, seen):
                        return False
        if self.shape == ANYWHERE:
            for node in range(self.graph.cells):
                if not self.visit(node, self.graph.cells, source, hits, seen):
                    return False
        return True

    cdef inline bint visit(
        self, int32_t node, Py_ssize_t hops, int32_t source, Hits* hits, Seen* seen
    ) noexcept nogil:
        cdef int new = see(seen, node) if is_open(self.graph.closed, node) else 0
        return new == 0 or new == 1 and append_cell(hits, node, hops, source)


cdef Adjacency point_into(bytes starts, bytes ends) noexcept:
    return Adjacency(
        <const int64_t*>PyBytes_AS_STRING(starts), <const int32_t*>PyBytes_AS_STRING(ends)
    )


cdef class Graph(CellSpace):
    """Cells joined by edges: towns and roads, or people and who meets whom.

    `nodes` is their number, or a list of labels, which `edges` and `blocked` then use. Labels
    from 0 to n - 1, in any order, are also the ids; otherwise an id is a node's place in the list.
    Unless `directed`, each edge goes both ways. `weights` has a number for each, or names a column
    of a table of edges. Repeated edges count once, with the least of their weights.

    `blocked` is a list of nodes or a bool array, and `capacity` one number or one for each node,
    where 0 blocks it. `positions`, an array or a dict by node, is only for painting. Arrays given
    here follow the order of `nodes`; all others are by id.

    The builders make undirected graphs, in which `degree` is the mean number of neighbours. They
    take a generator or a seed as `random`, and pass other keywords on to Graph.
    """

    def __init__(self, nodes, edges, *, directed=True, weights=None, blocked=None, capacity=None,
                 positions=None):
        cdef bint one_way = read_flag(directed, "directed")
        layout, stored = read_layout(nodes, edges, one_way, positions, weights)
        cdef Adjacency out = point_into(layout.starts, layout.ends)
        cdef const int64_t[::1] numbers = None
        known, shape = layout.nodes, (layout.nodes.count,)
        mask = as_mask(blocked)
        if mask is not None:
            blocked = known.by_id(mask)
        contents = read_cells(shape, blocked, known.by_id(capacity), known.ids_of)
        if not known.are_ids and known.label_array.dtype != object:
            numbers = known.label_array
        self.set_contents(shape, 0, contents)
        self.layout, self.out, self.directed, self.weight_store = layout, out, one_way, stored
        if stored is not None:
            self.weight_at = <const double*>PyBytes_AS_STRING(stored)
        if numbers is not None:
            self.numbers = &numbers[0]

    @classmethod
    def from_networkx(cls, graph, *, weight="weight", **options):
        """A copy of a NetworkX graph, with positions if every node has a "pos".

        `weight` names the attribute that holds the weights of edges; None leaves them out.
        """
        if isinstance(options.get("weights"), str):
            weight = options.pop("weights")
        return cls(**{**networkx_arguments(graph, weight), **options})

    @classmethod
    def uniform(cls, n, degree, random, **options):
        """Erdős and Rényi's graph: n × degree / 2 edges, with every pair as likely as any other."""
        return cls(n, builders.uniform_edges(n, degree, random), directed=False, **options)

    @classmethod
    def clustered(cls, n, degree, random, **options):
        """Random points in a square of area n, of which the closest n × degree / 2 pairs link."""
        edges, positions = builders.clustered_edges(n, degree, random)
        return cls(n, edges, directed=False, **{"positions": positions, **options})

    @classmethod
    def ring(cls, n, degree=2, **options):
        """A circle, in which each node links to the degree / 2 nearest on either side."""
        return cls(n, builders.ring_edges(n, degree), directed=False, **options)

    @classmethod
    def small_world(cls, n, degree, rewire, random, **options):
        """Watts and Strogatz's graph: a ring whose edges each lead far off with chance `rewire`."""
        edges = builders.small_world_edges(n, degree, rewire, random)
        return cls(n, edges, directed=False, **options)

    @classmethod
    def scale_free(cls, n, degree, random, **options):
        """Barabási and Albert's graph: each node links to degree / 2 older ones, by popularity."""
        return cls(n, builders.scale_free_edges(n, degree, random), directed=False, **options)

    def to_networkx(self):
        """A networkx.DiGraph, or a networkx.Graph if undirected, with any "pos" and "weight"."""
        import networkx

        graph = networkx.DiGraph() if self.directed else networkx.Graph()
        graph.add_nodes_from(self.labels)
        edges = labelled_edges(self)
        graph.add_edges_from(edges)
        if self.weights is not None:
            networkx.set_edge_attributes(graph, dict(zip(edges, self.weights.tolist())), "weight")
        if self.positions is not None:
            points = map(tuple, self.positions.tolist())
            networkx.set_node_attributes(graph, dict(zip(self.labels, points)), "pos")
        return graph

    def __reduce__(self):
        self.check_made()
        nodes = self.layout.nodes
        make = partial(
            type(self), directed=self.directed, weights=self.weights,
            blocked=None if self.closed == NULL else nodes.as_listed(self.blocked),
            capacity=nodes.as_listed(self.capacity), positions=nodes.as_listed(self.positions),
        )
        if nodes.labels is None:
            return make, (self.cells, self.edges)
        return make, (tuple(nodes.index), labelled_edges(self))

    def __repr__(self):
        if self.extents is None:
            return "<Graph, not initialised>"
        blocked = "" if self.closed == NULL else f", {self.cells - self.open_cells} blocked"
        return f"<Graph of {self.cells} nodes and {self.out.starts[self.cells]} edges{blocked}>"

    @property
    def labels(self):
        """The label of each node, by id. Nodes that were only counted have their ids as labels."""
        self.check_made()
        return self.layout.nodes.labels or range(self.cells)

    @property
    def edges(self):
        """A new, sorted (m, 2) array of ids. An edge that goes both ways is two rows."""
        self.check_made()
        return edges_in(self.layout)

    @property
    def weights(self):
        """A read-only array with the weight of each row of `edges`, or None."""
        return None if self.weight_store is None else numpy.frombuffer(self.weight_store)

    @property
    def positions(self):
        """A read-only array with a row for each node, or None."""
        self.check_made()
        if self.layout.positions is None:
            return None
        return numpy.frombuffer(self.layout.positions).reshape(self.cells, -1)

    def centres(self):
        """The positions, if the graph has any."""
        return self.positions

    def id_of(self, label):
        """The id of the node with this label."""
        self.check_made()
        return self.layout.nodes.id_of(label)

    cdef FittedRange fit(self, RangeShape shape, object range):
        cdef GraphRange reach = GraphRange()
        reach.graph, reach.most = self, self.cells
        if shape != ANYWHERE and not isinstance(range.size, str) and range.size < 32:
            reach.most = min((self.layout.widest + 1) ** range.size, self.cells)
        return reach

    cdef object coordinates_of(self, int32_t cell):
        nodes = self.layout.nodes
        return cell if nodes.are_ids else nodes.labels[cell]

    cdef double weight(self, int32_t start, int32_t end) noexcept nogil:
        cdef int64_t low = self.out.starts[start], high = self.out.starts[start + 1], middle
        while low < high:
            middle = (low + high) >> 1
            if self.out.ends[middle] == end:
                return 1 if self.weight_at == NULL else self.weight_at[middle]
            if self.out.ends[middle] < end:
                low = middle + 1
            else:
                high = middle
        return 0 if start == end else INFINITY

    cdef int incoming(self, Adjacency* edges) except -1:
        edges[0] = self.out
        if self.directed:
            if self.reversed_edges is None:
                made = adjacency(self.cells, edges_in(self.layout)[:, ::-1])
                if self.reversed_edges is None:  # another thread may be using its own by now
                    self.reversed_edges = made
            edges[0] = point_into(self.reversed_edges[0], self.reversed_edges[1])


def labelled_nodes(space):
    """The Nodes of a graph whose labels are not its ids. None for any other space."""
    if isinstance(space, Graph) and not (<Graph>space).layout.nodes.are_ids:
        return (<Graph>space).layout.nodes
    return None


def listed_ids(space):
    """If a graph's nodes were 0 to n - 1 out of order, that order. None for any other space.

    Version 0.1.0 numbered such nodes by their place in it, so it maps those ids to today's.
    """
    return (<Graph>space).layout.nodes.listed_ids if isinstance(space, Graph) else None


cdef list labelled_edges(Graph graph):
    labels = graph.labels
    return [(labels[start], labels[end]) for start, end in graph.edges.tolist()]
