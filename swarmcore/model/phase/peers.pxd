cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.model.phase.key_index cimport KeyIndex
from swarmcore.model.table cimport Column, Table
from swarmcore.model.turn cimport Near, Status, Turn

# The agents with one value: a stretch of PeerIndex.members, by ascending id.
ctypedef struct Group:
    Py_ssize_t begin
    int32_t count, room


# The agents of one population, grouped by the value of one column.
@cython.final
cdef class PeerIndex:
    cdef Table table
    cdef Column column
    cdef bint has_none      # the column can hold None, which is in no group
    cdef int64_t none       # its code
    cdef KeyIndex values    # numbers the groups
    cdef Group* groups
    cdef int32_t* members   # rows, the dead included
    cdef int64_t* filed     # by row: the value under which it is listed
    cdef Py_ssize_t groups_room, n_members, members_room, n_filed, filed_room
    cdef uint64_t renumbered  # the table's count when it was built

    cdef bint may_differ(self) noexcept
    cdef int build(self) except -1  # from `filed`
    cdef int refile(self, const int32_t* rows, Py_ssize_t count) except -1  # NULL: every row
    cdef Py_ssize_t move(self, int32_t row, bint is_new) except -1
    cdef Py_ssize_t group_of(self, int64_t value) except -1
    cdef Py_ssize_t place_in(self, const Group* group, int32_t row) noexcept


cpdef PeerIndex peer_index(Engine engine, PopulationData population, object name)
cdef Status find_peers(Turn turn, PeerIndex index, Near* near) noexcept nogil
cdef int update_peers(PopulationData population, bint between_phases=*) except -1
# Together: before a column is first written in a phase. Unless `keeps`, it only notes that.
cdef int keep_start(Engine engine, PopulationData population, Column column, bint keeps) except -1
