"""Picking up is a claim, which one agent wins. Dropping is an addition that undoes it."""

from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from swarmcore.model.continuous_habitat cimport ContinuousHabitat
from swarmcore.model.engine cimport Cohort
from swarmcore.model.habitat cimport Habitat
from swarmcore.model.turn cimport ILLEGAL, OK, whole


cdef inline PyObject* home_of(Turn turn, int source) noexcept nogil:
    return <PyObject*>(<Cohort>turn.engine.cohort_at[source]).habitat


cdef bint carried(Turn turn, Hit* thing) noexcept nogil:
    cdef int fellow
    if (<ContinuousHabitat>turn.cohort.habitat).load == NULL:
        return False
    cdef int64_t id = turn.get_int((<ContinuousHabitat>turn.cohort.habitat).load)
    for fellow in range(turn.cohort.n_fellows if id >= 0 else 0):
        thing[0] = Hit(0, 0, 0, 0, -1, turn.cohort.fellows[fellow])
        thing.row = (<Cohort>turn.engine.cohort_at[thing.source]).table.row_of(id)
        if thing.row >= 0 and (<ContinuousHabitat>home_of(turn, thing.source)).carrier != NULL:
            return True
    return False


cdef Status pick_up(Turn turn, const Hit* thing) noexcept nogil:
    cdef Hit held
    cdef PyObject* home = home_of(turn, thing.source)
    if ((<Habitat>home).space is not turn.cohort.habitat.space
            or not turn.cohort.habitat.carries
            or (<ContinuousHabitat>home).carrier == NULL):
        return turn.refuse("only an object of its own space can be picked up")
    if carried(turn, &held):
        return turn.refuse("it carries an object already; drop that in an earlier turn")
    cdef int64_t id = (<ContinuousHabitat>home).table.ids[thing.row]
    cdef int64_t carrier = (<int64_t*>(<ContinuousHabitat>home).carrier.seen)[thing.row]
    if carrier >= 0:
        return turn.refuse("object {0:.0f} is carried by agent {1:.0f}", id, carrier)
    if turn.claim(thing, False) != OK:
        return ILLEGAL
    turn.set_int((<ContinuousHabitat>turn.cohort.habitat).load, -1)  # the last may be removed
    turn.take(NULL, (<ContinuousHabitat>home).carrier, whole(-1 - turn.id))
    return turn.gain((<ContinuousHabitat>turn.cohort.habitat).load, whole(id + 1))


cdef Status drop(Turn turn) noexcept nogil:
    cdef Hit thing, me = Hit(0, 0, 0, 0, turn.row, turn.cohort.number)
    if turn.used.dropped or not carried(turn, &thing):
        return turn.refuse("it carries nothing to drop")
    cdef PyObject* home = home_of(turn, thing.source)
    cdef int64_t id = (<ContinuousHabitat>home).table.ids[thing.row]
    turn.used.dropped = True
    turn.add(&thing, (<ContinuousHabitat>home).carrier, whole(-1 - turn.id))
    return turn.add(&me, (<ContinuousHabitat>turn.cohort.habitat).load, whole(-1 - id))
