"""What a world's own actions can ask for on a Python agent's behalf, and stocks to ask it of."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.engine cimport PYTHON
from swarmcore.model.habitat cimport Habitat
from swarmcore.model.handle cimport Basics, kind_of, turn_of, world_of
from swarmcore.model.mail cimport copied
from swarmcore.model.neighbors cimport Found, Neighbor, found_at, neighbors_in
from swarmcore.model.strangers cimport draw_anyone, linked_to, locate
from swarmcore.model.table cimport FLOAT, Values, object_at, publish_row, store, values_of

from swarmcore.kernel.errors import IllegalActionError, InputError, unknown


@cython.final
cdef class Stock:
    """Amounts that belong to no agent, such as a market's goods or a pond's fish.

    The world reads and sets them by name. Actions `add` to them and `take` from them.
    """

    def __cinit__(self, Engine engine not None, str name not None, fields):
        self.engine = engine
        self.cohort = Cohort(engine, name, fields, Habitat, None, {}, is_stock=True)

    def __getitem__(self, name):
        cdef Values* values = &self.cohort.field(name).values
        return object_at(values.data, values.type, 0)

    def __setitem__(self, name, value):
        cdef Column column = self.cohort.field(name)
        cdef Number number = column.number(value)
        self.engine.check_idle()
        store(&column.values, 0, number)
        publish_row(self.cohort.table, 0)

    def state(self):
        return {name: self[name] for name in self.cohort.fields}

    def restore(self, state):
        for name in self.cohort.fields:
            self[name] = state[name]

    def __repr__(self):
        return f"<stock {self.cohort.name!r}: {self.state()}>"


cdef int stock_target(Turn turn, Stock stock, Hit* hit) except -1:
    if stock.engine is not turn.engine:
        raise InputError(f"{stock!r} belongs to another simulation")
    hit.source, hit.row = stock.cohort.number, 0


cdef Cohort read_target(Turn turn, object target, Hit* hit):
    if isinstance(target, Found) and turn_of(<Found>target) is turn:
        hit[0] = (<Found>target).hit
    elif isinstance(target, Stock):
        stock_target(turn, <Stock>target, hit)
    else:
        raise IllegalActionError(
            f"the target is {target!r}; give a neighbour or cell of this turn, or a stock"
        )
    return <Cohort>turn.engine.cohort_at[hit.source]


cdef int read_agent(Turn turn, object other, Hit* hit) except -1:
    if not isinstance(other, Neighbor):
        raise IllegalActionError(
            f"the other agent is {other!r:.80}; give a neighbour, such as me.find(id)"
        )
    read_target(turn, other, hit)


cdef Number amount_for(Column column, object amount) except *:
    cdef Number number = column.number(amount)
    if column.values.type == FLOAT and not isfinite(number.real):
        raise IllegalActionError(f"the amount of {column.name!r} is {amount}; give a finite one")
    return number


cdef Column counterpart(Column theirs, Cohort cohort, Cohort other):
    """The taker's column. What it takes from a stock or cell without having one is used up."""
    if other.is_stock and theirs.name not in cohort.fields:
        return None
    cdef Column mine = cohort.field(theirs.name)
    if theirs.values.type != mine.values.type:
        raise InputError(
            f"{mine.name!r} is {mine.dtype} here but {theirs.dtype} in {other.name!r}; "
            "declare both with one type, so that nothing is lost between them"
        )
    return mine


cdef object legacy(Kind kind, object inherit, object memory):
    """Check what a birth says about memory, and return it as the request's payload."""
    if not isinstance(inherit, bool):
        inherit = (inherit,) if isinstance(inherit, str) else tuple(inherit)
    memory = {name: copied(value) for name, value in dict(memory or {}).items()}
    if kind.form != PYTHON:
        for name in (*memory, *(() if isinstance(inherit, bool) else inherit)):
            if name not in kind.memory:
                raise InputError(unknown(f"memory of {kind.cls.__name__}", name, kind.memory))
    return inherit, memory


# Every value is converted before a request is opened, so that one which fails leaves no half.
cdef list read_effects(Cohort cohort, Cohort other, dict amounts):
    cdef list effects = []
    cdef Column column
    for name, amount in amounts.items():
        if other is None:
            column = cohort.field(name)
            effects.append((column, None, amount_for(column, amount).whole))
        else:
            column = other.field(name)
            mine = counterpart(column, cohort, other)
            effects.append((mine, column, amount_for(column, amount).whole))
    return effects


cdef int add_effects(Turn turn, list effects) except -1:
    cdef Column mine, theirs
    cdef Number amount
    for mine, theirs, amount.whole in effects:
        turn.enforce(turn.take(values_of(mine), values_of(theirs), amount))


cdef class Me(Basics):
    @property
    def world(self):
        return world_of(turn_of(self))

    @property
    def kind(self):
        """The name of this agent's kind."""
        return kind_of(turn_of(self)).name

    def find(self, int64_t id):
        """The agent with this id, however far away, or None if it is gone. Its offset is NaN."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        if locate(turn.engine, id, &hit):
            return found_at(turn, &hit)
        if turn.engine.spread:
            turn.engine.strayed = "an action used find() for an agent that is not near or linked"
        return None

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
        return neighbors_in(turn, linked_to(turn, &hit, turn.engine.bonds.layer(layer), inward))

    def add(self, target, /, **amounts):
        """Add to the columns of a neighbour or stock. All additions of a phase merge exactly."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        cdef Column column
        cdef Number amount
        for column, _, amount.whole in read_effects(read_target(turn, target, &hit), None, amounts):
            turn.enforce(turn.add(&hit, &column.values, amount))

    def take(self, source, /, gain=None, **amounts):
        """Claim amounts from a neighbour or stock; a negative one goes the other way.

        `take(seller, goods=1, money=-3)` is a purchase. It happens whole or not at all, and never
        leaves either side below zero. `gain` adds to other columns of this agent if it does.
        """
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        cdef list effects = read_effects(turn.cohort, read_target(turn, source, &hit), amounts)
        if gain:
            for name in gain.keys() & amounts.keys():
                raise InputError(f"{name!r} is both taken and gained; name each column once")
            effects += read_effects(turn.cohort, None, dict(gain))
        turn.enforce(turn.claim(&hit, False))
        add_effects(turn, effects)

    def kill(self, prey, /, **gains):
        """Claim a neighbour's life. If the claim wins, it is removed and this agent gains."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        read_target(turn, prey, &hit)
        cdef list effects = read_effects(turn.cohort, None, gains)
        turn.enforce(turn.claim(&hit, True))
        add_effects(turn, effects)

    def spawn(self, /, inherit=False, memory=None, at=None, **columns):
        """Ask for a young of this agent's kind, in its place, with these columns set.

        Its private memory is fresh, but for the attributes that `inherit` names (True for all)
        and those that the dict `memory` sets. On cells, `at` can give it another cell.
        """
        cdef Turn turn = turn_of(self)
        cdef Column column
        cdef list effects = []
        for name, value in columns.items():
            column = turn.cohort.field(name)
            effects.append((column, None, column.number(value).whole))
        cdef int32_t payload = -1
        cdef Hit cell = Hit(0, 0, 0, 0, -1, 0)
        if at is not None and not read_target(turn, at, &cell).is_ground:
            raise IllegalActionError(f"a young cannot be born at {at!r}; give a cell")
        if memory or not isinstance(inherit, bool):
            payload = turn.keep(legacy(kind_of(turn), inherit, memory))
        turn.enforce(turn.spawn(inherit is True))
        turn.open.payload, turn.open.target = payload, cell.row
        add_effects(turn, effects)

    def link(self, other, layer=None, double weight=1, bint inward=False):
        """Ask for a link to a neighbour, or from it if `inward`. One that is there is reweighed."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        read_agent(turn, other, &hit)
        turn.enforce(turn.link(&hit, turn.engine.bonds.layer(layer), weight, inward))

    def unlink(self, other, layer=None, bint inward=False):
        """Ask for a link to be cut, if it is there."""
        cdef Turn turn = turn_of(self)
        cdef Hit hit
        read_agent(turn, other, &hit)
        turn.enforce(turn.unlink(&hit, turn.engine.bonds.layer(layer), inward))

    def remove(self):
        """Ask for this agent's own removal."""
        cdef Turn turn = turn_of(self)
        turn.enforce(turn.remove())


@cython.final
cdef class Own:
    """A column as an attribute of `me`."""

    cdef Cohort cohort
    cdef Column column

    def __cinit__(self, Cohort cohort not None, Column column not None):
        self.cohort, self.column = cohort, column

    cdef inline int32_t row_of(self, object me) except -1:
        cdef Turn turn = turn_of(<Me?>me)
        if turn.cohort is not self.cohort:
            raise TypeError(f"{self.column.name!r} is a column of another population")
        return turn.row

    def __get__(self, me, owner):
        if me is None:
            return self
        cdef int32_t row = self.row_of(me)
        return object_at(self.column.values.data, self.column.values.type, row)

    def __set__(self, me, value):
        cdef Number number = self.column.number(value)
        store(&self.column.values, self.row_of(me), number)
        (<Me>me).turn.used.wrote = True
