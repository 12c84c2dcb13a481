from libc.stdint cimport int32_t

from swarmcore.kernel.pool cimport Pool
from swarmcore.kernel.stopwatch cimport Stopwatch
from swarmcore.model.phase.allowance cimport Allowance
from swarmcore.model.table cimport Table, Values, real_at
from swarmcore.spaces.cell_list cimport Hits
from swarmcore.spaces.index.tiling cimport Tiling


# A limit such as sight: one number for everybody, or a column.
ctypedef struct Limit:
    double value
    Values* column  # NULL where `value` holds


cdef inline double limit_of(const Limit* limit, Py_ssize_t row) noexcept nogil:
    if limit.column == NULL:
        return limit.value
    return real_at(limit.column.data, limit.column.type, row)


# Where the agents of one population are, and an index to find them by place. Each kind of space has
# a subclass. This base is for a population without a space.
cdef class SpaceIndex:
    cdef Table table
    cdef Pool pool
    cdef readonly object space
    cdef public object adapter  # the SpaceAdapter that made it; None for a stock
    cdef readonly int dims      # of offsets and directions
    cdef Limit sight
    cdef readonly Allowance allowance  # what its agents have moved in this step
    cdef bint senses            # whether these agents have a sight at all
    cdef bint is_round          # a smaller radius finds just those within that distance
    cdef readonly bint solid    # these agents have bodies
    cdef bint carries           # they can carry objects, which moved() brings along
    cdef Values* load           # if so: the id of the object that each carries, or -1
    cdef Values* carrier        # of objects: who carries each, or -1. NULL for agents
    cdef Values* cell           # INDEX: each row's cell; NULL unless the space has cells
    cdef readonly bint limited  # those cells have a capacity
    cdef bint holds_one         # and none holds more than one agent
    cdef list same_space           # the indexes that share the space, this one included
    cdef public Py_ssize_t remote_count  # how many of the population other ranks hold
    cdef object failure         # why gather() returned False; None if memory ran out
    cdef Stopwatch watch        # None unless it is being profiled

    cdef int read_limit(self, Limit* limit, str name, object value) except -1
    cdef int read_speed(self, Limit* limit, object value) except -1  # and keep the allowance

    # Before a phase or query in this space, each of its indexes measures the sight of its agents,
    # and then each tunes itself to that of all. `whole`: it may spend time on every row.
    cdef int measure(self, bint whole, bint in_phase) except -1
    cdef int agree(self, object ranks) except -1  # with other ranks, on what was measured
    cdef int tune(self) except -1
    # Make gather() ready now, as threads need. It may reorder the rows if `may_sort`.
    # Without a pool it keeps the GIL, and no signal can interrupt it.
    cdef int prepare(self, Pool pool, bint may_sort) except -1
    cdef bint scattered(self) noexcept  # whether reordering the rows would pay
    # Append the agents of `other` within `radius` of `row`, in an order that no storage changes.
    cdef bint gather(self, int32_t row, double radius, bint sending, SpaceIndex other,
                     int32_t source, Hits* hits) noexcept nogil

    # For population/presence.pyx, which a space need not serve. Cut the space into patches for so
    # many agents; give a row's patch; append, as the rows of hits, the patches that gather() could
    # reach. The first and last may say False, as the last should for more than `most`.
    cdef bint lay_out(self, Tiling* patches, Py_ssize_t agents) noexcept
    cdef int32_t patch_of(self, int32_t row, const Tiling* patches) noexcept
    cdef bint patches_near(self, int32_t row, double radius, bint sending, const Tiling* patches,
                           Py_ssize_t most, Hits* hits) noexcept nogil

    cdef int scatter(self, Py_ssize_t first, object places, object seed) except -1  # place new rows
    cdef int inherit(self, int32_t parent, int32_t young, int32_t cell) except -1  # place a young
    cdef int entered(self, int32_t row) except -1  # a new row has been published
    cdef int moved(self, int32_t row) except -1    # its place differs from the published one
    cdef int left(self, int32_t row) except -1     # it is about to be marked dead
    cdef int moved_many(self) except -1            # as moved(), for any number of rows
    cdef void crossed(self, int32_t row, int by) noexcept  # to this rank (1) or from it (-1)
    cdef int forget(self) except -1                # rows have been renumbered
    cdef int hold(self, int32_t cell) except -1     # if limited: hold a place there, if one is free
    cdef void release(self, int32_t cell) noexcept
    cdef int put(self, int32_t row, object places, Py_ssize_t k) except -1  # to places[k]
    cdef object place_of(self, int32_t row)        # as of the last commit
