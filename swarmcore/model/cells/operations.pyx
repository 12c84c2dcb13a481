"""What a kernel can do on cells.

A range comes as hits and a base, which is added to each hit's row to give its cell. So the hits can
be a grid's own table of offsets, and nothing is copied.
"""

from cpython.object cimport PyObject
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t

cimport swarmcore.model.cells as cells
from swarmcore.model.cells.index cimport CellIndex, cell_of, count_marked, is_given, size_of
from swarmcore.model.native.frame cimport CallFrame, hits_hold, listed
from swarmcore.model.space_index cimport SpaceIndex, limit_of
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport NO_MEMORY, OK, Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit
from swarmcore.spaces.discrete.graph cimport Graph
from swarmcore.spaces.discrete.grid cimport Grid
from swarmcore.spaces.discrete.grid cimport locate as locate_in_grid
from swarmcore.spaces.discrete.space cimport ANYWHERE, Interior, FittedRange

from swarmcore.model.native.operation import Operation


cdef inline PyObject* home(CallFrame frame) noexcept nogil:
    return <PyObject*>frame.turn.population.index


cdef inline int64_t cells_in(CallFrame frame, FittedRange reach, int32_t size,
                             int64_t* out) noexcept nogil:
    """How many cells the range has. `out` gets the address of the hits, and their base."""
    cdef int32_t here = cell_of(<SpaceIndex>home(frame), frame.turn.row)
    cdef Py_ssize_t count
    out[0], out[1] = <int64_t>reach.offsets(here, size, &count), here
    if out[0]:
        return count
    cdef Near near = Near(frame.turn.hits.count, 0)
    cdef const void* before = frame.turn.hits.at
    cdef Status status = OK if reach.around(here, size, 0, &frame.turn.hits) else NO_MEMORY
    near.count, out[1] = frame.turn.hits.count - near.begin, 0
    return listed(frame, status, &near, before, out)


cdef int64_t perceived(CallFrame frame, double radius, int64_t* out) noexcept nogil:
    """A radius of NaN is the whole range."""
    cdef double sight = (<SpaceIndex>home(frame)).sight.value
    if (<SpaceIndex>home(frame)).sight.column != NULL and frame.turn.sight(&sight) != OK:
        return -1
    if isnan(radius):
        radius = sight
    elif not 0 <= radius <= sight:
        return -1
    return cells_in(frame, (<CellIndex>home(frame)).perception, size_of(radius), out)


cdef int64_t reachable(CallFrame frame, int64_t* out) noexcept nogil:
    """The mobility field. Unless all of it is perceived, each hit's source tells whether it is."""
    cdef double size = limit_of(&(<CellIndex>home(frame)).mobility_size, frame.turn.row)
    if (<CellIndex>home(frame)).sees_its_moves and 0 <= size <= frame.turn.engine.ghost_range:
        return cells_in(frame, (<CellIndex>home(frame)).mobility, size_of(size), out)
    return listed_moves(frame, out)


cdef int64_t listed_moves(CallFrame frame, int64_t* out) noexcept nogil:
    """The same, always with each hit's source. It holds after a move has landed, too."""
    cdef const void* before = frame.turn.hits.at
    cdef Near near
    out[1] = 0
    return listed(frame, cells.mobility_field(frame.turn, &near), &near, before, out)


cdef int64_t count_anywhere(Turn turn, int64_t empty) noexcept nogil:
    """The size of a mobility field that is the whole space."""
    cdef Near near
    return near.count if cells.count_moves(turn, empty != 0, &near) == OK else -1


cdef int64_t kth_anywhere(Turn turn, int64_t empty, int64_t k) noexcept nogil:
    return cells.kth_move(turn, empty != 0, Near(0, 0), k)


cdef int64_t locate(CallFrame frame, int64_t cell, Hit* hit) noexcept nogil:
    cdef const void* before = frame.turn.hits.at
    cdef Status status = cells.locate(frame.turn, <int32_t>cell, hit)
    return status != OK or not hits_hold(frame, before, frame.turn.hits.count)


cdef int64_t move_to(CallFrame frame, int64_t cell) noexcept nogil:
    cdef const void* before = frame.turn.hits.at
    cdef Status status = cells.move_to(frame.turn, cell)
    return status != OK or not hits_hold(frame, before, frame.turn.hits.count)


cdef int64_t enter(Turn turn, int64_t cell) noexcept nogil:
    """Move to a cell that is known to be in the mobility field."""
    return cells.enter(turn, <int32_t>cell)


cdef int64_t make_ready(CellIndex index) noexcept nogil:
    """Make the lists of who is in each cell ready."""
    return OK if index.ready() else NO_MEMORY


cdef int64_t count_equal(Turn turn, CellIndex index, FittedRange reach, int64_t cell,
                         const Values* column, int64_t value) noexcept nogil:
    cdef bint alone = index.wanted == NULL and turn.engine.alone and turn.engine.transport.is_local
    cdef int32_t size = size_of(turn.population.index.sight.value)
    return count_marked(index, reach, <int32_t>cell, size, column, value, alone)


cdef const int32_t* counts(CallFrame frame) noexcept nogil:
    if not (<CellIndex>home(frame)).cell_data.count():
        return NULL
    return (<CellIndex>home(frame)).cell_data.counts


cdef int64_t room(CallFrame frame, int64_t cell) noexcept nogil:
    return (<CellIndex>home(frame)).cell_data.room(<int32_t>cell)


cdef void coordinates(CellIndex index, int64_t cell, Py_ssize_t* out) noexcept nogil:
    locate_in_grid(<Grid>index.cells, <int32_t>cell, out)


cdef int64_t label(CellIndex index, int64_t cell) noexcept nogil:
    return (<Graph>index.cells).numbers[cell]


cdef double edge_weight(CellIndex index, int64_t start, int64_t end) noexcept nogil:
    return (<Graph>index.cells).weight(<int32_t>start, <int32_t>end)


def describe_cells(CellIndex index not None):
    """What a kernel may take for granted of a population on cells."""
    nodes = index.cell_data.nodes
    return {
        "coordinates": index.cells.dims,
        "has_labels": nodes is not None,
        "whole_labels": nodes is not None and (<Graph>index.cells).numbers != NULL,
        "ambiguous_ids": nodes is not None and nodes.has_numbers and bool(nodes.ambiguous.any()),
        "single": index.cells.limit == 1,
        "seen": index.cell_data.seen.number,
        "unseen": index.cell_data.unseen.number,
        "sees_its_moves": index.sees_its_moves,
        "is_plane": type(index.cells) is Grid and index.cells.dims == 2,
        "is_limited": index.limited,
        "perceives": is_given(&index.sight),
        "sees_own_cell": index.perception.own,
        "fixed_sight": index.sight.column == NULL,
        "fixed_mobility": index.mobility_size.column == NULL,
        "moves_anywhere": index.mobility.shape == ANYWHERE,
    }


def reach_of(CellIndex index not None, str name not None):
    return index.perception if name == "perceived" else index.mobility


cdef dict measure_offsets():
    cdef object nothing = None  # only the addresses of its fields are taken
    cdef const char* start = <const char*><PyObject*>nothing
    cdef Interior* interior = &(<FittedRange>nothing).interior
    return {
        "index.indexed": <char*>&(<CellIndex>nothing).indexed - start,
        "index.unread": <char*>&(<CellIndex>nothing).unread - start,
        "index.heads": <char*>&(<CellIndex>nothing).heads - start,
        "index.nexts": <char*>&(<CellIndex>nothing).nexts - start,
        "reach.side": <char*>&interior.side - start,
        "reach.low_x": <char*>&interior.low[0] - start,
        "reach.low_y": <char*>&interior.low[1] - start,
        "reach.extent_x": <char*>&interior.extent[0] - start,
        "reach.extent_y": <char*>&interior.extent[1] - start,
        "reach.offsets": <char*>&interior.offsets - start,
        "reach.count": <char*>&interior.count - start,
    }


OFFSETS = measure_offsets()
OPERATIONS = {
    "perceived": Operation(<size_t>perceived, "Fdp>n"),
    "reachable": Operation(<size_t>reachable, "Fp>n"),
    "listed_moves": Operation(<size_t>listed_moves, "Fp>n"),
    "count_anywhere": Operation(<size_t>count_anywhere, "Ti>n"),
    "kth_anywhere": Operation(<size_t>kth_anywhere, "Tii>i"),
    "locate": Operation(<size_t>locate, "Fip>s"),
    "move_to": Operation(<size_t>move_to, "Fi>s"),
    "enter": Operation(<size_t>enter, "Ti>s"),
    "index": Operation(<size_t>make_ready, "p>s"),
    "count_equal": Operation(<size_t>count_equal, "Tppipi>i"),
    "counts": Operation(<size_t>counts, "F>o"),
    "room": Operation(<size_t>room, "Fi>i"),
    "coordinates": Operation(<size_t>coordinates, "pip>v"),
    "label": Operation(<size_t>label, "pi>i"),
    "edge_weight": Operation(<size_t>edge_weight, "pii>d"),
}
