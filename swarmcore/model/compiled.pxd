# Compiled agents: Cython classes that run on every thread, with no GIL and no object per agent.
from libc.stdint cimport int64_t

from swarmcore.kernel.random cimport Stream
from swarmcore.model.engine cimport Filter, Kind, Outcome
from swarmcore.model.phase.messages cimport Message
from swarmcore.model.phase.reductions cimport Comparison
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit

cimport cython


# A world subclasses this to add actions. Each worker thread has its own object.
cdef class CompiledActions:
    cdef Turn me    # for the world's actions, not for agents
    cdef Kind _kind

    # Called once, with the GIL. A world overrides it to look up its columns.
    cdef int bind(self) except -1
    # The world's rule for each agent just before its turn, whatever the agent then does.
    cdef void before_turn(self) noexcept nogil

    # Look-ups, for bind() here and in agents.
    @cython.final
    cdef Values* column(self, str name, str population=*) except NULL  # for the world's actions
    @cython.final
    cdef Values* memory(self, str name) except NULL   # a column of the agent's Memory
    @cython.final
    cdef int visible(self, str name) except -1        # a neighbour's column, or "dx", "distance"...
    @cython.final
    cdef int phase_named(self, str name) except -1
    @cython.final
    cdef Filter kind(self, object wanted)             # a class, or a kind's or population's name

    @cython.final
    cdef int64_t id(self) noexcept nogil
    @cython.final
    cdef double now(self) noexcept nogil
    @cython.final
    cdef int phase(self) noexcept nogil               # compare with phase_named()
    @cython.final
    cdef Outcome outcome(self) noexcept nogil
    @cython.final
    cdef Stream* random(self) noexcept nogil          # for the samplers of kernel/random.pxd
    @cython.final
    cdef Status sleep(self, double delay) noexcept nogil
    @cython.final
    cdef double recall(self, const Values* memory) noexcept nogil
    @cython.final
    cdef Status remember(self, Values* memory, double value) noexcept nogil
    @cython.final
    cdef int64_t recall_int(self, const Values* memory) noexcept nogil
    @cython.final
    cdef Status remember_int(self, Values* memory, int64_t value) noexcept nogil
    # A broken rule stops the run at the end of the phase, unless the agent calls this.
    @cython.final
    cdef void catch(self) noexcept nogil

    # The results of a query. A Hit is valid until the next query or filter.
    @cython.final
    cdef const Hit* hit(self, Near near, Py_ssize_t k) noexcept nogil
    @cython.final
    cdef double value(self, const Hit* hit, int column) noexcept nogil
    @cython.final
    cdef double sum(self, Near near, int column) noexcept nogil
    @cython.final
    cdef double mean(self, Near near, int column) noexcept nogil
    @cython.final
    cdef double min(self, Near near, int column) noexcept nogil
    @cython.final
    cdef double max(self, Near near, int column) noexcept nogil
    @cython.final
    cdef Near within(self, Near near, double radius) noexcept nogil
    @cython.final
    cdef Near where(self, Near near, int column, Comparison test, double value) noexcept nogil
    @cython.final
    cdef const Hit* nearest(self, Near near) noexcept nogil  # NULL if there is nobody
    @cython.final
    cdef const Hit* choice(self, Near near) noexcept nogil   # likewise

    # A double skips integers from 2**53 up. These are exact, for ids and for columns of integers or
    # booleans. They refuse floats, and a sum beyond 64 bits.
    @cython.final
    cdef int64_t value_int(self, const Hit* hit, int column) noexcept nogil
    @cython.final
    cdef int64_t sum_int(self, Near near, int column) noexcept nogil
    @cython.final
    cdef int64_t min_int(self, Near near, int column) noexcept nogil  # INT64_MAX if there is nobody
    @cython.final
    cdef int64_t max_int(self, Near near, int column) noexcept nogil  # INT64_MIN likewise
    # For a column of any type.
    @cython.final
    cdef Near where_int(self, Near near, int column, Comparison test, int64_t value) noexcept nogil


# Links and messages, which need no space.
cdef class CompiledLinkActions(CompiledActions):
    @cython.final
    cdef int layer(self, object name) except -2  # in bind(); None gives ANY_LAYER

    # `kind` comes from kind(), or is None.
    @cython.final
    cdef Near out_neighbors(self, int layer, Filter kind) noexcept nogil
    @cython.final
    cdef Near in_neighbors(self, int layer, Filter kind) noexcept nogil

    # Messages are numbers. One that a Python agent sent reads as NaN unless it is a number too.
    @cython.final
    cdef Py_ssize_t message_count(self) noexcept nogil
    @cython.final
    cdef double message(self, Py_ssize_t k, int64_t* sender) noexcept nogil
    @cython.final
    cdef Status send(self, double value, int64_t to=*, int layer=*) noexcept nogil
    # The same for integers, exactly. message_int() refuses a message that is no 64-bit integer.
    @cython.final
    cdef int64_t message_int(self, Py_ssize_t k, int64_t* sender) noexcept nogil
    @cython.final
    cdef Status send_int(self, int64_t value, int64_t to=*, int layer=*) noexcept nogil


# One object serves all agents of its kind on all threads, so update() must not write to it.
# Class attributes: `Actions`, the class that update() is given, and optionally `Memory`, a State.
cdef class CompiledAgent:
    cdef int bind(self, CompiledActions actions) except -1  # once, with the GIL
    cdef void update(self, CompiledActions actions) noexcept nogil


cdef int bind_actions(Kind kind, list turns) except -1
