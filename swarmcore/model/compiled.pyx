"""The compiled form of agent, and the actions that every world offers it."""

from cpython.object cimport PyObject
from libc.math cimport NAN

from swarmcore.kernel.buffer cimport checked
from swarmcore.kernel.random cimport next_below
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.link_store cimport ANY_LAYER
from swarmcore.model.phase.messages cimport sorted_inbox
cimport swarmcore.model.phase.reductions as reductions
from swarmcore.model.phase.reductions cimport MAX, MEAN, MIN, SUM, Reduction, Wide
from swarmcore.model.table cimport Column
from swarmcore.model.turn cimport EVERYBODY, OK, SEND, Requests, note_column_read

from swarmcore.kernel.errors import InputError, unknown

cdef extern from "Python.h":
    # Inboxes do not change during a phase, so they can be read without the GIL.
    Py_ssize_t list_size "PyList_GET_SIZE" (PyObject* list) nogil
    PyObject* list_item "PyList_GET_ITEM" (PyObject* list, Py_ssize_t k) nogil


cdef int bind_actions(Kind kind, list turns) except -1:
    """Give each worker its own actions for a compiled kind."""
    cdef CompiledActions actions
    cdef list made = []
    for turn in turns:
        actions = <CompiledActions?>kind.actions_class()
        actions.me, actions._kind = turn, kind
        actions.bind()
        made.append(actions)
    (<CompiledAgent?>kind.agent).bind(made[0])
    kind.actions = made


cdef inline double reduced(Turn turn, Near near, int column, Reduction how) noexcept nogil:
    cdef double result
    if how == MIN or how == MAX:
        note_column_read(turn, column)
    reductions.reduce(turn, near, column, how, &result)
    return result


cdef int64_t refuse_floats(Turn turn) noexcept nogil:
    turn.refuse(
        "some of these do not show that column as integers; ask for the kind that does, or read "
        "it as a double"
    )
    return 0


cdef inline int64_t reduced_int(Turn turn, Near near, int column, Reduction how) noexcept nogil:
    cdef Wide result
    if how == MIN or how == MAX:
        note_column_read(turn, column)
    if not reductions.reduce_whole(turn, near, column, how, &result):
        return refuse_floats(turn)
    if not reductions.fits_int64(result):
        turn.refuse("a sum of {0:g} is beyond 64 bits; use sum()", reductions.as_real(result))
        return 0
    return reductions.as_int64(result)


cdef class CompiledActions:
    """What every world offers to compiled agents. See compiled.pxd."""

    cdef int bind(self) except -1:
        pass

    cdef void before_turn(self) noexcept nogil:
        pass

    cdef Values* column(self, str name, str population=None) except NULL:
        populations = {each.name: each for each in self.me.engine.populations}
        if population is not None and population not in populations:
            raise InputError(unknown("population", population, populations))
        cdef PopulationData owner = populations.get(population, self._kind.population)
        return &owner.field(name).values

    cdef Values* memory(self, str name) except NULL:
        if name not in self._kind.memory:
            raise InputError(unknown(f"memory of {self._kind.name!r}", name, self._kind.memory))
        return &(<Column>self._kind.memory[name]).values

    cdef int visible(self, str name) except -1:
        return reductions.visible_column(self.me, name)

    cdef int phase_named(self, str name) except -1:
        return self.me.engine.number_of_phase(name)

    cdef Filter kind(self, object wanted):
        return self.me.engine.filter(wanted)

    cdef int64_t id(self) noexcept nogil:
        return self.me.id

    cdef double now(self) noexcept nogil:
        return self.me.engine.now

    cdef int phase(self) noexcept nogil:
        return self.me.engine.phase_number

    cdef Outcome outcome(self) noexcept nogil:
        return self.me.outcome

    cdef Stream* random(self) noexcept nogil:
        return &self.me.stream

    cdef Status sleep(self, double delay) noexcept nogil:
        return self.me.sleep(delay)

    cdef double recall(self, const Values* memory) noexcept nogil:
        return self.me.get(memory)

    cdef Status remember(self, Values* memory, double value) noexcept nogil:
        return self.me.set(memory, value)

    cdef int64_t recall_int(self, const Values* memory) noexcept nogil:
        return self.me.get_int(memory)

    cdef Status remember_int(self, Values* memory, int64_t value) noexcept nogil:
        return self.me.set_int(memory, value)

    cdef void catch(self) noexcept nogil:
        self.me.violation.status = OK

    cdef const Hit* hit(self, Near near, Py_ssize_t k) noexcept nogil:
        return self.me.hits.at + near.begin + (checked(k, near.count) if k else 0)

    cdef double value(self, const Hit* hit, int column) noexcept nogil:
        cdef double result = NAN
        note_column_read(self.me, column)
        if not reductions.value_of(self.me, hit, column, &result):
            reductions.hidden(self.me)
        return result

    cdef double sum(self, Near near, int column) noexcept nogil:
        return reduced(self.me, near, column, SUM)

    cdef double mean(self, Near near, int column) noexcept nogil:
        return reduced(self.me, near, column, MEAN)

    cdef double min(self, Near near, int column) noexcept nogil:
        return reduced(self.me, near, column, MIN)

    cdef double max(self, Near near, int column) noexcept nogil:
        return reduced(self.me, near, column, MAX)

    cdef Near within(self, Near near, double radius) noexcept nogil:
        reductions.within(self.me, near, radius, &near)
        return near

    cdef Near where(self, Near near, int column, Comparison test, double value) noexcept nogil:
        note_column_read(self.me, column)
        reductions.where(self.me, near, column, reductions.real_condition(test, value), &near)
        return near

    cdef const Hit* nearest(self, Near near) noexcept nogil:
        return self.hit(near, reductions.nearest(self.me, near)) if near.count else NULL

    cdef const Hit* choice(self, Near near) noexcept nogil:
        return self.hit(near, next_below(&self.me.stream, near.count)) if near.count else NULL

    cdef int64_t value_int(self, const Hit* hit, int column) noexcept nogil:
        cdef int64_t result = 0
        note_column_read(self.me, column)
        if not reductions.whole_of(self.me, hit, column, &result):
            return refuse_floats(self.me)
        return result

    cdef int64_t sum_int(self, Near near, int column) noexcept nogil:
        return reduced_int(self.me, near, column, SUM)

    cdef int64_t min_int(self, Near near, int column) noexcept nogil:
        return reduced_int(self.me, near, column, MIN)

    cdef int64_t max_int(self, Near near, int column) noexcept nogil:
        return reduced_int(self.me, near, column, MAX)

    cdef Near where_int(self, Near near, int column, Comparison test, int64_t value) noexcept nogil:
        note_column_read(self.me, column)
        reductions.where(self.me, near, column, reductions.whole_condition(test, value), &near)
        return near


cdef PyObject* message_at(CompiledLinkActions actions, Py_ssize_t k,
                          int64_t* sender) noexcept nogil:
    """NULL, with the violation noted, if there is none."""
    if not 0 <= k < actions.message_count():
        actions.me.refuse("there is no message {0:g} among {1:g}", k, actions.message_count())
        return NULL
    cdef PyObject* inbox = sorted_inbox(actions.me.population, actions.me.row)
    cdef PyObject* message = list_item(inbox, k)
    if sender != NULL:
        sender[0] = (<Message>message).sender
    return message


cdef class CompiledLinkActions(CompiledActions):
    """Links and messages for compiled agents. See compiled.pxd."""

    cdef int layer(self, object name) except -2:
        return self.me.engine.links.layer(name)

    cdef Near out_neighbors(self, int layer, Filter kind) noexcept nogil:
        cdef Near near
        self.me.linked(False, layer, kind, &near)
        return near

    cdef Near in_neighbors(self, int layer, Filter kind) noexcept nogil:
        cdef Near near
        self.me.linked(True, layer, kind, &near)
        return near

    cdef Status send(self, double value, int64_t to=EVERYBODY, int layer=ANY_LAYER) noexcept nogil:
        return self.me.send(to, layer, value, -1)

    cdef Py_ssize_t message_count(self) noexcept nogil:
        if self.me.population.inbox is None:
            return 0
        cdef PyObject* inbox = (<PyObject**>self.me.population.inbox.values.data)[self.me.row]
        return 0 if inbox == <PyObject*>None else list_size(inbox)

    cdef double message(self, Py_ssize_t k, int64_t* sender) noexcept nogil:
        cdef PyObject* message = message_at(self, k, sender)
        return NAN if message == NULL else (<Message>message).value

    cdef int64_t message_int(self, Py_ssize_t k, int64_t* sender) noexcept nogil:
        cdef PyObject* message = message_at(self, k, sender)
        if message == NULL:
            return 0
        if not (<Message>message).is_whole:
            self.me.refuse("message {0:g} is no 64-bit integer; read it with message()", k)
        return (<Message>message).whole

    cdef Status send_int(self, int64_t value, int64_t to=EVERYBODY,
                         int layer=ANY_LAYER) noexcept nogil:
        cdef Requests* sent = &self.me.requests[<int>SEND]
        cdef Py_ssize_t k, first = sent.count
        cdef Status status = self.me.send(to, layer, 0, -1)
        for k in range(first, sent.count):
            sent.at[k].amount.whole, sent.at[k].flag = value, True
        return status


cdef class CompiledAgent:
    """The base of agents written in Cython. See compiled.pxd."""

    Actions = CompiledActions
    Memory = None

    cdef int bind(self, CompiledActions actions) except -1:
        pass

    cdef void update(self, CompiledActions actions) noexcept nogil:
        actions.me.refuse("a compiled agent needs a `cdef void update(...)`, written in Cython")
