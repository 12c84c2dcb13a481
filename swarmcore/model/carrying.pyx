"""Carrying objects. Picking up claims the object's `carrier` column, and dropping resets it."""

from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from swarmcore.model.engine cimport PopulationData
from swarmcore.model.space_index cimport SpaceIndex
from swarmcore.model.turn cimport ILLEGAL, OK, whole


cdef inline PyObject* index_of(Turn turn, int source) noexcept nogil:
    return <PyObject*>(<PopulationData>turn.engine.data_at[source]).index


cdef bint carried(Turn turn, Hit* thing) noexcept nogil:
    cdef int k
    if turn.population.index.load == NULL:
        return False
    cdef int64_t id = turn.get_int(turn.population.index.load)
    for k in range(turn.population.n_same_space if id >= 0 else 0):
        thing[0] = Hit(0, 0, 0, 0, -1, turn.population.same_space[k])
        thing.row = (<PopulationData>turn.engine.data_at[thing.source]).table.row_of(id)
        if thing.row >= 0 and (<SpaceIndex>index_of(turn, thing.source)).carrier != NULL:
            return True
    return False


cdef Status pick_up(Turn turn, const Hit* thing) noexcept nogil:
    cdef Hit held
    cdef PyObject* index = index_of(turn, thing.source)
    if ((<SpaceIndex>index).space is not turn.population.index.space
            or not turn.population.index.carries
            or (<SpaceIndex>index).carrier == NULL):
        return turn.refuse("only an object of its own space can be picked up")
    if turn.used.claimed:
        return turn.refuse("it cannot pick up in a turn in which it has made a claim")
    if carried(turn, &held):
        return turn.refuse("it carries an object already; drop that in an earlier turn")
    cdef int64_t id = (<SpaceIndex>index).table.ids[thing.row]
    cdef int64_t carrier = (<int64_t*>(<SpaceIndex>index).carrier.seen)[thing.row]
    if carrier >= 0:
        return turn.refuse("object {0:.0f} is carried by agent {1:.0f}", id, carrier)
    if turn.claim(thing, False, True) != OK:
        return ILLEGAL
    turn.set_int(turn.population.index.load, -1)  # its last object may be gone
    turn.take(NULL, (<SpaceIndex>index).carrier, whole(-1 - turn.id))
    return turn.gain(turn.population.index.load, whole(id + 1))


cdef Status drop(Turn turn) noexcept nogil:
    cdef Hit thing, me = Hit(0, 0, 0, 0, turn.row, turn.population.number)
    if turn.used.dropped or not carried(turn, &thing):
        return turn.refuse("it carries nothing to drop")
    cdef PyObject* index = index_of(turn, thing.source)
    cdef int64_t id = (<SpaceIndex>index).table.ids[thing.row]
    turn.used.dropped = True
    turn.add(&thing, (<SpaceIndex>index).carrier, whole(-1 - turn.id))
    return turn.add(&me, turn.population.index.load, whole(-1 - id))
