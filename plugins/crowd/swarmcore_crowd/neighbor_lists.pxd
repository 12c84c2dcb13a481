cimport cython
from cpython.pythread cimport PyThread_type_lock
from libc.stdint cimport int32_t, int64_t, uint64_t

from swarmcore.model.turn cimport Near, Turn
from swarmcore_crowd.wall_grid cimport WallGrid


# Where a person is in this phase.
ctypedef struct Place:
    double x
    double y
    int64_t order  # ascends by (cell, id)

# Where a person was when the lists were last renewed.
ctypedef struct Anchor:
    double x
    double y
    int64_t id  # -1 for a dead row

# A wall that may or may not hide a candidate.
ctypedef struct Doubt:
    int32_t candidate  # its place in the list
    int32_t wall

# One person's list. First come its candidates, which are the rows of all who may come into sight
# before the next renewal, and then its doubts.
ctypedef struct NeighborList:
    double sight      # the longest that it serves; negative if there is no list
    double clearance  # no wall comes nearer than this before the next renewal
    int32_t first     # in NeighborLists.items
    int32_t candidates
    int32_t doubts
    int32_t cell      # if it is near a wall: its cell of the WallGrid, to prefetch; otherwise 0
    int32_t entry     # and the first entry of that cell

# Tells apart the phases, and the states of the table within one.
ctypedef struct Moment:
    uint64_t phase
    uint64_t published


# The neighbour lists of one crowd. They are no part of its state: no result depends on them.
@cython.final
cdef class NeighborLists:
    cdef public bint enabled       # if not, everybody searches afresh; for comparisons
    cdef readonly int64_t phases_served
    cdef PyThread_type_lock lock   # held by the thread that brings them up to date
    cdef Moment moment             # for which they are up to date
    cdef bint in_use               # at that moment
    cdef int age                   # phases since the last renewal
    cdef double lifetime           # a running mean of the phases between renewals
    cdef Py_ssize_t rows           # at the last renewal; -1 forces the next
    cdef Place* places             # by row, as are the next two
    cdef Anchor* anchors
    cdef NeighborList* lists
    cdef int32_t* items            # the candidates and doubts of all lists
    cdef Py_ssize_t items_wanted   # since the last renewal; it may exceed their room
    cdef Py_ssize_t place_room, anchor_room, list_room, item_room

    cdef void forget(self) noexcept  # call it when the walls change
    # Each thread calls this before its first search at a moment. Returns whether it may search.
    cdef bint update(self, Turn turn) noexcept nogil
    # Append the person's visible neighbours to the turn's hits, and set a distance within which it
    # has no wall. False, with nothing done, if the person has no list and must search afresh.
    cdef bint search(self, Turn turn, WallGrid grid, double sight, Near* near,
                     double* clearance) noexcept nogil
