from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t

from swarmcore.model.table cimport Table, Values
from swarmcore.spaces.cell_list cimport Hits


cdef enum:
    MOST = 256      # populations and stocks, kinds, visible columns or layers, in one simulation
    ANY_LAYER = -1

# One end of a link, as the agent at the other end holds it.
ctypedef struct LinkEnd:
    int64_t id
    double weight
    int32_t row     # where that agent was last found, checked before use; -1 once it is cut
    uint8_t population
    uint8_t layer

# By (layer, id). Among ends that are equal in those, only the first can be uncut.
ctypedef struct LinkList:
    LinkEnd* at
    int32_t count
    int32_t room
    int32_t cut     # how many are cut. They stay in the array as gaps

ctypedef struct AgentRow:
    int population
    int32_t row


# All links of one simulation.
cdef class LinkStore:
    cdef readonly dict layers      # name -> number
    cdef int n_layers
    cdef int64_t counts[MOST]      # of links, by layer
    cdef bint mutual[MOST]         # by layer: whether each link has a twin the other way
    cdef list tables               # by population
    cdef PyObject* table_at[MOST]  # the same, for use without the GIL
    cdef Values* slots[MOST]       # by population: each row's slot, or -1. NULL before any link
    cdef LinkList* lists           # two for each slot: outward, then inward
    cdef Py_ssize_t n_slots
    cdef Py_ssize_t room           # of `lists`
    cdef list free_slots
    cdef readonly list remote_cuts     # ends on other ranks, of links whose other end has died

    cdef int add_table(self, Table table) except -1  # for each new population, in order
    cpdef int layer(self, object name) except -2
    cdef LinkList* list_of(self, AgentRow agent, bint inward) noexcept nogil  # NULL if it has none
    cdef int link(self, AgentRow source, AgentRow target, int layer, double weight) except -1
    cdef int cut(self, AgentRow source, AgentRow target, int layer) except -1
    cdef int drop(self, AgentRow agent) except -1   # cut all of its links
    # The same for one end alone. A link is counted where its source is.
    cdef int add_end(self, AgentRow agent, bint inward, LinkEnd end) except -1
    cdef void remove_end(self, AgentRow agent, bint inward, int layer, int64_t id) noexcept
    cdef int release(self, AgentRow agent) except -1
    cdef int32_t row_of(self, LinkEnd* end) noexcept nogil  # -1 if it is not on this rank
    # The agent's outward end to this id, on the lowest layer that has one; or NULL.
    cdef LinkEnd* end_to(self, AgentRow agent, int layer, int64_t id) noexcept nogil
    # Append those at the other ends, each once, by id. A hit's d2 is NaN, its dy the id and
    # its dx the weight, summed over layers. Only the thread that runs this agent may call it.
    cdef bint gather(self, AgentRow agent, bint inward, int layer, Hits* hits) noexcept nogil

    cdef LinkList* _open(self, AgentRow agent, bint inward) except NULL
