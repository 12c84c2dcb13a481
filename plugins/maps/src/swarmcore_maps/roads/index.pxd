cimport cython
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.space_index cimport Limit, SpaceIndex
from swarmcore.model.table cimport Values
from swarmcore.spaces.cell_list cimport CellList, Hit
from swarmcore_maps.roads.edge_lists cimport EdgeLists
from swarmcore_maps.roads.itineraries cimport Itineraries, Itinerary
from swarmcore_maps.roads.network cimport Network, Spot
from swarmcore_maps.roads.traffic cimport Traffic


# In the place of a count of edges.
cdef enum:
    NO_ROUTE = -1
    ARRIVED = -2

# Where an agent is, and how far it has come on its route.
ctypedef struct Traveller:
    Spot spot
    const Itinerary* itinerary  # NULL unless it has a route
    int64_t bit                 # of its next choice
    int64_t edges_left          # that it has yet to enter


@cython.final
cdef class RoadIndex(SpaceIndex):
    cdef readonly Traffic traffic
    cdef Network network
    cdef Limit max_speed
    # The fields of a Traveller. All are visible columns, since the engine undoes a turn's writes
    # to those.
    cdef Values* edge
    cdef Values* along
    cdef Values* itinerary
    cdef Values* bit
    cdef Values* edges_left
    cdef Itineraries itineraries
    cdef Py_ssize_t collect_at  # the bytes of itineraries at which unused ones are dropped
    # By the numbers that machine code gives them.
    cdef readonly list cost_names, column_names
    cdef list costs, columns

    # Two indexes of the published places. Each is built when it is first needed.
    cdef EdgeLists lists
    cdef CellList cells
    cdef bint has_lists, has_cells

    cdef bint list_edges(self) noexcept nogil  # make `has_lists` true; False if memory ran out


cdef inline Spot published(RoadIndex index, Py_ssize_t row) noexcept nogil:
    return Spot((<int64_t*>index.edge.seen)[row], (<double*>index.along.seen)[row])


cdef inline Spot spot_of(RoadIndex index, Py_ssize_t row) noexcept nogil:
    """As the agent itself knows it, with the moves of its present turn."""
    return Spot((<int64_t*>index.edge.data)[row], (<double*>index.along.data)[row])


cdef inline Traveller traveller_at(RoadIndex index, Py_ssize_t row) noexcept nogil:
    return Traveller(
        spot_of(index, row),
        <const Itinerary*>(<int64_t*>index.itinerary.data)[row],
        (<int64_t*>index.bit.data)[row],
        (<int64_t*>index.edges_left.data)[row],
    )


cdef inline void write(RoadIndex index, Py_ssize_t row, Traveller traveller) noexcept nogil:
    (<int64_t*>index.edge.data)[row] = traveller.spot.edge
    (<double*>index.along.data)[row] = traveller.spot.along
    (<int64_t*>index.itinerary.data)[row] = <int64_t>traveller.itinerary
    (<int64_t*>index.bit.data)[row] = traveller.bit
    (<int64_t*>index.edges_left.data)[row] = traveller.edges_left


cdef inline Traveller standing(Spot spot) noexcept nogil:
    return Traveller(spot, NULL, 0, NO_ROUTE)


cdef void sort_hits(Hit* hits, Py_ssize_t count, const int64_t* ids) noexcept nogil  # nearest first
