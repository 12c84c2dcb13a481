"""What a world's own actions can ask for on a Python agent's behalf, and stocks to ask it of."""

cimport cython
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_Check
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport NAN, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport checked, grow
from swarmcore.kernel.fast_calls cimport FastMethod, positional_count, speed_up_method, vectorcall
from swarmcore.model.agents.handle cimport ColumnAttribute, check_turn, kind_at, turn_of, world_of
from swarmcore.model.agents.neighbors cimport (
    Found, Neighbor, agent_with_id, found_at, neighbors_in, read_coded,
)
from swarmcore.model.engine cimport PYTHON
from swarmcore.model.phase.global_lookup cimport draw_anyone, linked_to
from swarmcore.model.phase.messages cimport copied
from swarmcore.model.phase.peers cimport find_peers, keep_start, peer_index
from swarmcore.model.table cimport (
    BOOL, FLOAT, Number, Values, object_at, publish_row, store, values_of,
)
from swarmcore.model.turn cimport NONE_FOUND, Effect, Near, note_read

import numpy as np

from swarmcore.kernel.errors import IllegalActionError, InputError, unknown
from swarmcore.model.agents.codings import unissued

cdef extern from *:
    """
    /* Of a subclass of int, such as bool or an IntEnum: whether it converts and compares as one. */
    #define swarmcore_acts_as_int(value) ( \\
        Py_TYPE(value)->tp_as_number->nb_int == PyLong_Type.tp_as_number->nb_int \\
        && Py_TYPE(value)->tp_as_number->nb_float == PyLong_Type.tp_as_number->nb_float \\
        && Py_TYPE(value)->tp_richcompare == PyLong_Type.tp_richcompare)
    """
    bint acts_as_int "swarmcore_acts_as_int" (object value)

cdef enum:
    FEW = 8  # effects that fit without an allocation

cdef object NUMPY_FLOAT = np.float64

# The keywords of a call, borrowed from its caller.
ctypedef struct Keywords:
    PyObject** names
    PyObject** values
    Py_ssize_t count


@cython.final
cdef class Stock:
    """Amounts that belong to no agent, such as a market's goods or a pond's fish.

    The world reads and sets them by name. Actions `add` to them and `take` from them.
    """

    def __cinit__(self, Engine engine not None, str name not None, fields):
        self.engine = engine
        self.population = PopulationData(engine, name, fields)

    def __getitem__(self, name):
        cdef Values* values = &self.population.field(name).values
        if self.engine.checks_races:
            note_read(self.engine.turns[0], values, 0)
        return object_at(values.data, values.type, 0)

    def __setitem__(self, name, value):
        cdef Column column = self.population.field(name)
        cdef Number number = column.number(value)
        self.engine.check_idle()
        store(&column.values, 0, number)
        publish_row(self.population.table, 0)

    def state(self):
        return {name: self[name] for name in self.population.fields}

    def restore(self, state):
        for name in self.population.fields:
            self[name] = state[name]

    def __repr__(self):
        return f"<stock {self.population.name!r}: {self.state()}>"


cdef int stock_target(Turn turn, Stock stock, Hit* hit) except -1:
    if stock.engine is not turn.engine:
        raise InputError(f"{stock!r} belongs to another simulation")
    hit.source, hit.row = stock.population.number, 0


cdef PopulationData read_target(Turn turn, object target, Hit* hit):
    if isinstance(target, Found) and turn_of(<Found>target) is turn:
        hit[0] = (<Found>target).hit
    elif isinstance(target, Stock):
        stock_target(turn, <Stock>target, hit)
    elif isinstance(target, Me) and turn_of(<Me>target) is turn:
        hit[0] = Hit(NAN, NAN, NAN, NAN, turn.row, turn.population.number)
    else:
        raise IllegalActionError(
            f"the target is {target!r}; give a neighbour or cell of this turn, or a stock"
        )
    return <PopulationData>turn.engine.data_at[hit.source]


cdef int read_agent(Turn turn, object other, Hit* hit) except -1:
    if not isinstance(other, (Neighbor, Me)):
        raise IllegalActionError(
            f"the other agent is {other!r:.80}; give a neighbour, such as me.find(id)"
        )
    read_target(turn, other, hit)


cdef inline int convert(Column column, object value, Number* number) except -1:
    """As `column.number(value)`, with the usual values dealt with here."""
    cdef int overflow = 0
    if column.coding is not None:
        pass
    elif PyFloat_CheckExact(value) or type(value) is NUMPY_FLOAT:
        number.real = PyFloat_AS_DOUBLE(value)
        if column.values.type == FLOAT:
            return 0
    elif PyLong_Check(value) and acts_as_int(value):
        number.whole = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow and (column.values.type != BOOL or 0 <= number.whole <= 1):
            if column.values.type == FLOAT:
                number.real = <double>number.whole
            return 0
    number[0] = column.number(value)
    return 0


cdef int check_holds_amounts(Column column) except -1:
    if column.coding is not None:
        raise IllegalActionError(
            f"{column.name!r} holds {column.coding.described}, which cannot be added or taken; "
            f"assign it, as in `other.{column.name} = ...`"
        )


cdef int convert_amount(Column column, object amount, Number* number) except -1:
    check_holds_amounts(column)
    convert(column, amount, number)
    if column.values.type == FLOAT and not isfinite(number.real):
        raise IllegalActionError(f"the amount of {column.name!r} is {amount}; give a finite one")


cdef Column counterpart(Column theirs, PopulationData population, PopulationData other):
    """The taker's column of the same name; None if an amount from a stock is just used up."""
    if other.is_stock and theirs.name not in population.fields:
        return None
    cdef Column mine = population.field(theirs.name)
    check_holds_amounts(mine)
    if theirs.values.type != mine.values.type:
        raise InputError(
            f"{mine.name!r} is {mine.dtype} here but {theirs.dtype} in {other.name!r}; "
            "declare both with one type, so that nothing is lost between them"
        )
    return mine


cdef object inheritance(Kind kind, object inherit, object memory):
    """Check what a birth says about memory, and return it as the request's payload."""
    if not isinstance(inherit, bool):
        inherit = (inherit,) if isinstance(inherit, str) else tuple(inherit)
    memory = {name: copied(value) for name, value in dict(memory or {}).items()}
    if kind.form != PYTHON:
        for name in (*memory, *(() if isinstance(inherit, bool) else inherit)):
            if name not in kind.memory:
                raise InputError(unknown(f"memory of {kind.cls.__name__}", name, kind.memory))
    return inherit, memory


@cython.final
@cython.internal
@cython.freelist(4)
cdef class Effects:
    """The parts of a request. All are converted before it is opened, so none is left half made."""

    cdef Effect* at
    cdef Py_ssize_t count
    cdef Effect few[FEW]  # `at` points here while they fit
    cdef Effect* many     # and here when they do not
    cdef Py_ssize_t room  # of `many`

    def __dealloc__(self):
        if self.many != NULL:
            free(self.many)

    cdef int append(self, Values* mine, Values* theirs, Number amount) except -1:
        if self.count < FEW:
            self.at = self.few
        else:
            grow(&self.many, &self.room, self.count + 1, sizeof(Effect))
            if self.count == FEW:
                memcpy(self.many, self.few, FEW * sizeof(Effect))
            self.at = self.many
        self.at[self.count] = Effect(mine, theirs, amount)
        self.count += 1

    cdef int gain(self, PopulationData population, object name, object amount) except -1:
        cdef Column column = population.field(name)
        cdef Number number
        convert_amount(column, amount, &number)
        self.append(&column.values, NULL, number)

    cdef int move(self, PopulationData population, PopulationData source, name, amount) except -1:
        cdef Column theirs = source.field(name)
        cdef Column mine = counterpart(theirs, population, source)
        cdef Number number
        convert_amount(theirs, amount, &number)
        self.append(values_of(mine), &theirs.values, number)

    cdef int attach(self, Turn turn) except -1:
        """Give them to the claim or birth that has just been opened."""
        cdef Py_ssize_t k
        for k in range(self.count):
            turn.enforce(turn.take(self.at[k].mine, self.at[k].theirs, self.at[k].amount))


cdef int ask_add(Turn turn, object target, Keywords amounts) except -1:
    cdef Hit hit
    cdef PopulationData population = read_target(turn, target, &hit)
    cdef Effects effects = Effects.__new__(Effects)
    cdef Py_ssize_t k
    for k in range(amounts.count):
        effects.gain(population, <object>amounts.names[k], <object>amounts.values[k])
    for k in range(effects.count):
        turn.enforce(turn.add(&hit, effects.at[k].mine, effects.at[k].amount))


cdef int ask_take(
    Turn turn, object source, object gain, bint exclusive, Keywords amounts
) except -1:
    cdef Hit hit
    cdef PopulationData owner = read_target(turn, source, &hit)
    cdef Effects effects = Effects.__new__(Effects)
    cdef Py_ssize_t k
    for k in range(amounts.count):
        effects.move(turn.population, owner, <object>amounts.names[k], <object>amounts.values[k])
    if gain:
        gained = gain if type(gain) is dict else gain.keys()
        for k in range(amounts.count):
            name = <object>amounts.names[k]
            if name in gained:
                raise InputError(f"{name!r} is both taken and gained; name each column once")
        for name, amount in (<dict>gain if type(gain) is dict else dict(gain)).items():
            effects.gain(turn.population, name, amount)
    turn.enforce(turn.claim(&hit, False, exclusive))
    effects.attach(turn)


cdef int ask_kill(Turn turn, object prey, bint exclusive, Keywords gains) except -1:
    cdef Hit hit
    read_target(turn, prey, &hit)
    cdef Effects effects = Effects.__new__(Effects)
    cdef Py_ssize_t k
    for k in range(gains.count):
        effects.gain(turn.population, <object>gains.names[k], <object>gains.values[k])
    turn.enforce(turn.claim(&hit, True, exclusive))
    effects.attach(turn)


cdef inline Keywords keywords_in(tuple names, tuple values) noexcept:
    return Keywords(PySequence_Fast_ITEMS(names), PySequence_Fast_ITEMS(values), len(names))


cdef class Me(BasicSenses):
    def __hash__(self):
        return hash(self.id)  # as that of a neighbour, which may equal it

    @property
    def world(self):
        check_turn(self)
        return world_of(self.turn)

    @property
    def kind(self):
        """The name of this agent's kind."""
        check_turn(self)
        return (<Kind>kind_at(self.turn, self.turn.row)).name

    def find(self, int64_t id):
        """The agent with this id, however far away, or None if it is gone. Its offset is NaN."""
        return agent_with_id(turn_of(self), id, "find() for an agent that is not near or linked")

    def peers(self, column):
        """The others of its population that have its value in a column; none if that is None."""
        cdef Turn turn = turn_of(self)
        cdef Near near = Near(turn.hits.count, 0)
        if turn.engine.transport.sees_everybody("peers(), which may be on any rank"):
            turn.enforce(find_peers(turn, peer_index(turn.engine, turn.population, column), &near))
        return neighbors_in(turn, near)

    def anyone(self, kind=None):
        """Another agent, drawn from all of a kind however far away, or None if there is none."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        return found_at(turn, &hit) if draw_anyone(turn, kind, &hit) else None

    def neighbors_of(self, other, layer=None, bint inward=False):
        """Those that a neighbour links to, or that link to it. This agent is left out."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        read_agent(turn, other, &hit)
        return neighbors_in(turn, linked_to(turn, &hit, turn.engine.links.layer(layer), inward))

    def add(self, target, /, **amounts):
        """Add to the columns of a neighbour or stock. All additions of a phase merge exactly."""
        names, values = tuple(amounts), tuple(amounts.values())
        ask_add(turn_of(self), target, keywords_in(names, values))

    def take(self, source, /, gain=None, bint exclusive=False, **amounts):
        """Claim amounts from a neighbour or stock; a negative one goes the other way.

        `take(seller, goods=1, money=-3)` is a purchase. It happens whole or not at all, and never
        leaves either side below zero. `gain` adds to other columns of this agent if it does.
        Both sides of an `exclusive` claim are party to no other in the phase.
        """
        names, values = tuple(amounts), tuple(amounts.values())
        ask_take(turn_of(self), source, gain, exclusive, keywords_in(names, values))

    def kill(self, prey, /, bint exclusive=False, **gains):
        """Claim a neighbour's life. If the claim wins, it is removed and this agent gains."""
        names, values = tuple(gains), tuple(gains.values())
        ask_kill(turn_of(self), prey, exclusive, keywords_in(names, values))

    def spawn(self, /, inherit=False, memory=None, at=..., **columns):
        """Ask for a young of this agent's kind, in its place, with these columns set.

        Its private memory is fresh, but for the attributes that `inherit` names (True for all)
        and those that the dict `memory` sets. On cells, `at` can give it another cell.
        """
        cdef Turn turn = turn_of(self)
        cdef Column column
        cdef Number number
        cdef Effects effects = Effects.__new__(Effects)
        for name, value in columns.items():
            column = turn.population.field(name)
            convert(column, value, &number)
            if column.is_reference and number.whole >= turn.engine.next_id:
                raise unissued(number.whole, name)
            effects.append(&column.values, NULL, number)
        cdef int32_t payload = -1
        cdef Hit cell
        cdef bint has_cell = at is not ... and at is not None
        if has_cell:
            read_target(turn, at, &cell)
        if memory or not isinstance(inherit, bool):
            payload = turn.keep(inheritance(<Kind>kind_at(turn, turn.row), inherit, memory))
        turn.enforce(turn.spawn(inherit is True, &cell if has_cell else NULL))
        if at is None:
            turn.open.target = NONE_FOUND
        turn.open.payload = payload
        effects.attach(turn)

    def link(self, other, layer=None, double weight=1, bint inward=False):
        """Ask for a link to a neighbour, or from it if `inward`. An old one gets the weight."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        read_agent(turn, other, &hit)
        turn.enforce(turn.link(&hit, turn.engine.links.layer(layer), weight, inward))

    def unlink(self, other, layer=None, bint inward=False):
        """Ask for a link to be cut, if it is there."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        read_agent(turn, other, &hit)
        turn.enforce(turn.unlink(&hit, turn.engine.links.layer(layer), inward))

    def remove(self):
        """Ask for this agent's own removal."""
        cdef Turn turn = turn_of(self)
        turn.enforce(turn.remove())


# The usual calls of add(), take() and kill(), with one target and keywords, build no dict.

cdef inline bint is_usual(PyObject** args, size_t flags, PyObject* names) noexcept:
    return names != NULL and positional_count(flags) == 2 and isinstance(<object>args[0], Me)


cdef inline Keywords keywords_after_target(PyObject** args, PyObject* names) noexcept:
    return Keywords(PySequence_Fast_ITEMS(<object>names), args + 2, len(<tuple>names))


cdef object call_add(PyObject* method, PyObject** args, size_t flags, PyObject* names):
    if not is_usual(args, flags, names):
        return vectorcall(<PyObject*>(<FastMethod>method).general, args, flags, names)
    ask_add(turn_of(<Me>args[0]), <object>args[1], keywords_after_target(args, names))


cdef object call_kill(PyObject* method, PyObject** args, size_t flags, PyObject* names):
    if not is_usual(args, flags, names) or "exclusive" in <tuple>names:
        return vectorcall(<PyObject*>(<FastMethod>method).general, args, flags, names)
    ask_kill(turn_of(<Me>args[0]), <object>args[1], False, keywords_after_target(args, names))


cdef object call_take(PyObject* method, PyObject** args, size_t flags, PyObject* names):
    if not is_usual(args, flags, names) or len(<tuple>names) > FEW:
        return vectorcall(<PyObject*>(<FastMethod>method).general, args, flags, names)
    cdef PyObject* columns[FEW]
    cdef PyObject* values[FEW]
    cdef Keywords given = keywords_after_target(args, names)
    cdef Keywords amounts = Keywords(&columns[0], &values[0], 0)
    cdef Py_ssize_t k
    cdef bint exclusive = False
    gain = None
    for k in range(given.count):
        if <str>given.names[k] == "gain":
            gain = <object>given.values[k]
        elif <str>given.names[k] == "exclusive":
            exclusive = <object>given.values[k]
        else:
            columns[checked(amounts.count, FEW)] = given.names[k]
            values[amounts.count] = given.values[k]
            amounts.count += 1
    ask_take(turn_of(<Me>args[0]), <object>args[1], gain, exclusive, amounts)


speed_up_method(Me, "add", call_add)
speed_up_method(Me, "kill", call_kill)
speed_up_method(Me, "take", call_take)


@cython.final
cdef class OwnColumn(ColumnAttribute):
    """A column as an attribute of `me`."""

    cdef inline int32_t row_of(self, object me) except -1:
        check_turn(<Me>me if type(me) is self.population.me_class else <Me?>me)
        if (<Me>me).turn.population is not self.population:
            raise TypeError(f"{self.column.name!r} is a column of another population")
        return (<Me>me).turn.row

    def __get__(self, me, owner):
        if me is None:
            return self
        cdef int32_t row = self.row_of(me)
        if self.column.coding is not None:
            return read_coded((<Me>me).turn, self.column, self.column.values.data, row)
        return object_at(self.column.values.data, self.column.values.type, row)

    def __set__(self, me, value):
        cdef Number number
        convert(self.column, value, &number)
        cdef int32_t row = self.row_of(me)
        cdef Turn turn = (<Me>me).turn
        if self.column.is_reference and number.whole >= turn.engine.next_id:
            raise unissued(number.whole, self.column.name)
        if not (self.column.visible or turn.engine.in_turn):
            keep_start(turn.engine, self.population, self.column, True)
        store(&self.column.values, row, number)
        turn.used.wrote = True
