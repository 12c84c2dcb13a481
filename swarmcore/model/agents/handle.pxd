from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint8_t, uint64_t

from swarmcore.model.engine cimport PopulationData
from swarmcore.model.table cimport Column
from swarmcore.model.turn cimport Turn


# Anything that Python code holds for the length of one turn.
cdef class Handle:
    cdef Turn turn        # None if the engine did not issue this handle
    cdef uint64_t serial  # equals Turn.serial until that turn ends


# What every agent knows, and the base of Actions and of `me`.
cdef class BasicSenses(Handle):
    pass


# The base of the descriptors that show a column as an attribute of a handle.
cdef class ColumnAttribute:
    cdef PopulationData population
    cdef Column column


cdef int expired() except -1
cdef object me_for(Turn turn)  # of the turn that is running


cdef inline int check_turn(Handle handle) except -1:
    """After this, `handle.turn` may be used. Unlike turn_of(), it takes no reference."""
    if handle.turn is None or handle.turn.serial != handle.serial:
        expired()
    return 0


cdef inline Turn turn_of(Handle handle):
    check_turn(handle)
    return handle.turn


cdef inline object world_of(Turn turn):
    turn.engine.transport.lend_world()
    return turn.engine.world


cdef inline PyObject* kind_at(Turn turn, int32_t row) noexcept nogil:
    """The Kind of a row of the acting population, borrowed."""
    return turn.engine.kind_at[(<uint8_t*>turn.population.kind.data)[row]]


cdef inline PyObject* acting_kind_at(Turn turn, int32_t row) noexcept nogil:
    """The same, or its stand-in while a rule runs."""
    return turn.engine.acting_kind_at[(<uint8_t*>turn.population.kind.data)[row]]


cdef inline bint is_unshared(PyObject* spare) noexcept:
    """Whether nobody but its owner holds an object, so that it can serve another turn."""
    return spare != <PyObject*>None and Py_REFCNT(spare) == 1


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject* object)


cdef inline Handle issue(object handle, Turn turn):
    (<Handle?>handle).turn = turn
    (<Handle>handle).serial = turn.serial
    return <Handle>handle
