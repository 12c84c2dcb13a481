# cython: binding=False, embedsignature=True, embedsignature.format=clinic
"""What a Python agent gets when it looks around: others as they were at the last commit.

The directives above make the methods plain C methods, which the interpreter calls faster.
"""

cimport cython
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE, PyList_New, PyList_SET_ITEM
from cpython.object cimport Py_TYPE, PyObject, PyObject_GenericGetAttr
from cpython.ref cimport Py_INCREF
from libc.math cimport NAN, isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from swarmcore.kernel.fast_calls cimport class_attribute
from swarmcore.kernel.random cimport next_below
from swarmcore.model.agents.handle cimport (
    BasicSenses, ColumnAttribute, check_turn, is_unshared, issue, me_for, turn_of,
)
from swarmcore.model.engine cimport DISTANCE, DX, DY, DZ, ID, LINK_WEIGHT, Kind, PopulationData
cimport swarmcore.model.phase.reductions as reductions
from swarmcore.model.phase.global_lookup cimport locate
from swarmcore.model.phase.reductions cimport MAX, MEAN, MIN, SUM, Condition, Reduction, Wide
from swarmcore.model.table cimport FLOAT, Number, Values, object_at
from swarmcore.model.turn cimport note_read

from swarmcore.kernel.errors import IllegalActionError, Unwritable
from swarmcore.model.agents import codings

cdef extern from *:
    """
    #define swarmcore_is_property_of(member, cls) \\
        (Py_IS_TYPE(member, &PyGetSetDescr_Type) && (PyObject*)PyDescr_TYPE(member) == (cls))
    #define swarmcore_getset(member) (((PyGetSetDescrObject*)(member))->d_getset)
    #define swarmcore_read_property(member, owner) \\
        swarmcore_getset(member)->get(owner, swarmcore_getset(member)->closure)
    """
    # For the properties of extension classes. `owner` must be an instance of that class.
    bint is_property_of "swarmcore_is_property_of" (PyObject* member, PyObject* cls)
    object read_property "swarmcore_read_property" (PyObject* member, object owner)

# How many Neighbors objects are reused. There are few, since a pooled one keeps its hits in the
# turn's buffer until the turn ends.
cdef Py_ssize_t POOLED_LISTS = 8
cdef Py_ssize_t POOLED_FOUND = 512  # a turn that finds more agents or cells makes the rest anew


cdef inline double measure(Found found, int column) except? -1:
    """It is inline, so that the C compiler drops the branches for other columns."""
    cdef double value = 0
    check_turn(found)
    reductions.value_of(found.turn, &found.hit, column, &value)
    return value


cdef class Found(Handle):
    """An agent or a cell that a query found."""

    cdef PopulationData population(self):
        check_turn(self)
        return <PopulationData>self.turn.engine.data_at[self.hit.source]

    @property
    def id(self):
        check_turn(self)
        return reductions.id_of(self.turn, &self.hit)

    @property
    def offset(self):
        """The shortest way to it from the one who looks."""
        if turn_of(self).population.index.dims == 3:
            return measure(self, DX), measure(self, DY), measure(self, DZ)
        return measure(self, DX), measure(self, DY)

    @property
    def dx(self):
        return measure(self, DX)

    @property
    def dy(self):
        return measure(self, DY)

    @property
    def dz(self):
        return measure(self, DZ)

    @property
    def distance(self):
        return measure(self, DISTANCE)

    def __eq__(self, other):
        if isinstance(other, BasicSenses) and isinstance(self, Neighbor):  # `me`, or the actions
            return self.id == other.id
        if not isinstance(other, Found):
            return NotImplemented
        return self.id == other.id and isinstance(self, Neighbor) == isinstance(other, Neighbor)

    def __hash__(self):
        return hash(self.id)


cdef str no_such_column(Found other, name):
    cdef PopulationData population = other.population()
    shown = [column.name for column in population.fields.values() if column.visible]
    remedy = {"remove": "use me.kill(other)", "move_to": "an agent moves only itself"}.get(
        name, "for others, ask for their population by name, as in neighbors(name)"
    )
    return f"a neighbour from {population.name!r} has no {name!r}, and shows {shown}; {remedy}"


cdef class Neighbor(Found):
    """Another agent, for this turn. Its visible columns are attributes."""

    def __getattribute__(self, name):
        # Loops over neighbours mostly read attributes, and Python's own look-up is 50% slower.
        cdef PyObject* member = class_attribute(Py_TYPE(self), name) if type(name) is str else NULL
        if member != NULL and type(<object>member) is VisibleColumn:
            return (<VisibleColumn>member).read(self)
        if member != NULL and is_property_of(member, <PyObject*>Found):
            return read_property(member, self)
        try:
            return PyObject_GenericGetAttr(self, name)
        except AttributeError:
            if member != NULL or name.startswith("_"):
                raise
        raise AttributeError(no_such_column(self, name), name=name)

    @property
    def kind(self):
        """The name of its kind of agent."""
        cdef unsigned char number = self.population().kind.data[self.hit.row]
        return (<Kind>self.turn.engine.kind_at[number]).name

    @property
    def population(self):
        """The name of its population."""
        return self.population().name

    @property
    def position(self):
        return self.population().index.place_of(self.hit.row)

    @property
    def link_weight(self):
        """The weight of the link by which it was found."""
        return measure(self, LINK_WEIGHT)

    def __repr__(self):
        if self.turn is None or self.turn.serial != self.serial:
            return "<a neighbour from an earlier turn>"
        return f"<neighbour {self.id} ({self.kind})>"


@cython.final
cdef class VisibleColumn(ColumnAttribute):
    """A column as an attribute of a neighbour or a cell."""

    def __get__(self, other, owner):
        if other is None:
            return self
        cdef bint usual = type(other) is self.population.neighbor_class
        return self.read(<Found>other if usual else <Found?>other)

    cdef inline object read(self, Found other):
        check_turn(other)
        cdef bint ours = other.turn.engine.data_at[other.hit.source] == <PyObject*>self.population
        if not ours and self.population.is_cells:
            raise IllegalActionError(f"cell {other.id} is outside its perception")
        cdef Values* values = &self.column.values
        if not (ours and (self.column.visible or has_assigned(other.turn, values, other.hit.row))):
            raise IllegalActionError(
                f"column {self.column.name!r} is hidden from neighbours; a world shows a column "
                "by declaring it with sc.visible()"
            )
        # In turn the two differ only in the agent's own row, whose writes it must read back.
        cdef const char* data = values.data if other.turn.engine.in_turn else values.seen
        if self.column.coding is not None:
            return read_coded(other.turn, self.column, data, other.hit.row)
        note_read(other.turn, values, other.hit.row)
        return object_at(data, values.type, other.hit.row)

    def __set__(self, Found other not None, value):
        cdef Turn turn = turn_of(other)
        cdef PopulationData population = <PopulationData>turn.engine.data_at[other.hit.source]
        if not turn.in_action:
            raise Unwritable(
                f"an agent cannot set {self.column.name!r} of another; only its world's actions "
                "and rules can"
            )
        if population.fields.get(self.column.name) is not self.column:
            raise Unwritable(
                f"{self.column.name!r} of another cannot be assigned; let it move itself, or use "
                "the population's place() between phases"
            )
        cdef Number number = self.column.number(value)
        if self.column.is_reference and number.whole >= turn.engine.next_id:
            raise codings.unissued(number.whole, self.column.name)
        turn.enforce(turn.assign(&other.hit, &self.column.values, number))


cdef bint has_assigned(Turn turn, const Values* column, int32_t row) noexcept:
    cdef int32_t k
    for k in range(turn.used.n_changes - 1 if turn.in_action else -1, -1, -1):
        if turn.changes[k].column == column and turn.changes[k].row == row:
            return True
    return False


cdef object read_coded(Turn turn, Column column, const char* data, int32_t row):
    if not column.is_reference:
        return column.value_at(data, row)
    cdef int64_t id = (<const int64_t*>data)[row]
    if id < 0:
        return None
    return agent_with_id(turn, id, "a reference to an agent that is gone, or not near or linked")


cdef object agent_with_id(Turn turn, int64_t id, str use):
    cdef Hit hit
    if id == turn.id and turn.engine.rule is not None:
        return me_for(turn)
    if locate(turn.engine, id, &hit):
        return found_at(turn, &hit)
    turn.engine.transport.sees_everybody(use)
    return None


@cython.final
@cython.internal
cdef class HandlePool:
    """Reuses handles of one class, since making and freeing one costs more than the query.

    Each turn goes through the pool from the first. One that nobody else holds is handed out again.
    One that an agent has kept is left to the agent, raises if used, and is replaced by a new one.
    """

    cdef object cls
    cdef list handles
    cdef Py_ssize_t limit  # the most that are kept
    cdef Py_ssize_t taken  # how many of `handles` the latest turn has used
    cdef uint64_t serial   # of that turn

    def __cinit__(self, cls, Py_ssize_t limit):
        self.cls, self.limit, self.handles = cls, limit, []

    cdef inline Handle take(self, Turn turn):
        """A handle for this turn. Its other fields hold whatever they held last."""
        cdef PyObject* handle
        if self.serial != turn.serial:
            self.serial, self.taken = turn.serial, 0
        if self.taken < PyList_GET_SIZE(self.handles):
            handle = PyList_GET_ITEM(self.handles, self.taken)
            if is_unshared(handle) and (<Handle>handle).turn is turn:
                self.taken += 1
                (<Handle>handle).serial = turn.serial
                return <Handle>handle
        return self.make(turn)

    cdef Handle make(self, Turn turn):
        cdef Handle handle = issue(self.cls(), turn)
        if self.taken < len(self.handles):
            self.handles[self.taken] = handle
            self.taken += 1
        elif self.taken < self.limit:
            self.handles.append(handle)
            self.taken += 1
        return handle


@cython.final
@cython.internal
cdef class QueryPools:
    cdef HandlePool found      # single agents of one population, or single cells
    cdef HandlePool neighbors  # the lists of neighbours that its agents ask for
    cdef HandlePool cells      # their lists of cells; None until one is needed

    def __cinit__(self, neighbor_class):
        self.found = HandlePool(neighbor_class, POOLED_FOUND)
        self.neighbors = HandlePool(Neighbors, POOLED_LISTS)


cdef inline PyObject* pools_about(Turn turn, int number) except NULL:
    """The QueryPools of a population, borrowed."""
    cdef PyObject* data = turn.engine.data_at[number]
    if (<PopulationData>data).handle_pools is None:
        (<PopulationData>data).handle_pools = QueryPools((<PopulationData>data).neighbor_class)
    return <PyObject*>(<PopulationData>data).handle_pools


cdef Found found_at(Turn turn, const Hit* hit):
    cdef Hit found = hit[0]
    other = (<QueryPools>pools_about(turn, hit.source)).found.take(turn)
    (<Found>other).hit = found
    return <Found>other


@cython.final
@cython.internal
cdef class FoundIterator:
    """Makes the handles of a long list one by one, which spares the garbage collector."""

    cdef Turn turn
    cdef uint64_t serial  # of the turn in which the handles are valid
    cdef bytes hits       # a copy, since the turn's buffer may be used again
    cdef Py_ssize_t done

    def __iter__(self):
        return self

    def __next__(self):
        if self.done * <Py_ssize_t>sizeof(Hit) == len(self.hits):
            raise StopIteration
        cdef Hit hit
        memcpy(&hit, <const char*>self.hits + self.done * sizeof(Hit), sizeof(Hit))
        cdef Found other = (<QueryPools>pools_about(self.turn, hit.source)).found.cls()
        issue(other, self.turn)
        other.hit, other.serial = hit, self.serial
        self.done += 1
        return other


cdef object each_found(Turn turn, Near near):
    if near.count <= POOLED_FOUND:
        return iter(all_found(turn, near))
    cdef FoundIterator found = FoundIterator.__new__(FoundIterator)
    found.turn, found.serial = turn, turn.serial
    found.hits = (<const char*>(turn.hits.at + near.begin))[:near.count * sizeof(Hit)]
    return found


cdef list all_found(Turn turn, Near near):
    cdef list found = PyList_New(near.count)
    cdef HandlePool pool = None
    cdef Hit hit
    cdef int source = -1
    cdef Py_ssize_t k
    for k in range(near.count):
        hit = turn.hits.at[near.begin + k]
        if hit.source != source:
            source, pool = hit.source, (<QueryPools>pools_about(turn, hit.source)).found
        other = pool.take(turn)
        (<Found>other).hit = hit
        Py_INCREF(other)
        PyList_SET_ITEM(found, k, other)
    return found


cdef Neighbors neighbors_in(Turn turn, Near near):
    result = (<QueryPools>pools_about(turn, turn.population.number)).neighbors.take(turn)
    (<Neighbors>result).near = near
    return <Neighbors>result


cdef Neighbors blank_cells(Turn turn, object cls):
    cdef PyObject* pools = pools_about(turn, turn.population.number)
    if (<QueryPools>pools).cells is None:
        (<QueryPools>pools).cells = HandlePool(cls, POOLED_LISTS)
    return <Neighbors>(<QueryPools>pools).cells.take(turn)


cdef double read_radius(object radius) except? -1:
    """NaN stands for the whole sight, so a caller's own NaN must not get through."""
    if radius is None:
        return NAN
    if isnan(radius):
        raise IllegalActionError("a radius cannot be nan; give a number from 0 up")
    return radius


cdef Neighbors look(Handle handle, object kind, object radius):
    cdef Turn turn = turn_of(handle)
    cdef Near near
    turn.enforce(
        turn.look(read_radius(radius), None if kind is None else turn.engine.filter(kind), &near)
    )
    return neighbors_in(turn, near)


cdef inline void note_reads(Turn turn, Near near, int column) noexcept:
    cdef const Values* values
    cdef Py_ssize_t k
    cdef bint is_watched = turn.engine.checks_races and column > ID
    for k in range(near.begin, near.begin + near.count * is_watched):
        values = (<PopulationData>turn.engine.data_at[turn.hits.at[k].source]).visible[column]
        if values == NULL or values.is_label:
            continue
        note_read(turn, values, turn.hits.at[k].row)


cdef object where_equal(Neighbors neighbors, str name, value, bint equal):
    return neighbors.filter(lambda other: (getattr(other, name) == value) == equal)


cdef object reduced_column(Neighbors neighbors, Reduction how, object name):
    cdef Near near = neighbors.listed()
    cdef Turn turn = neighbors.turn
    cdef int column = reductions.visible_column(turn, name)
    cdef double result
    cdef Wide exact
    if turn.engine.is_coded[column]:
        codings.check_has_total(turn.engine.codings[name], name)
    if how == MIN or how == MAX:  # a sum tells nothing of any one of them
        note_reads(turn, near, column)
    if (column >= ID and how != MEAN and (how == SUM or near.count)
            and reductions.reduce_whole(turn, near, column, how, &exact)):
        if reductions.is_large(exact) or not reductions.has_type(turn, column, FLOAT):
            return reductions.as_object(exact)
    turn.enforce(reductions.reduce(turn, near, column, how, &result))
    return result


cdef object reduced(Neighbors neighbors, Reduction how, object name, tuple more):
    if not more:
        return reduced_column(neighbors, how, name)
    return tuple([reduced_column(neighbors, how, name) for name in (name, *more)])


cdef class Neighbors(Handle):
    """The agents that a query found, in a fixed order. Iterate over them, or reduce them in C.

    A reduction takes the names of visible columns, or "dx", "dy", "dz" and "distance". One name
    gives one value, and several give a tuple. Integers are summed and compared exactly.
    """

    def __dealloc__(self):
        # Lets an agent query in a loop without the turn's hits piling up.
        if (self.turn is not None and self.turn.serial == self.serial and self.near.count
                and self.near.begin + self.near.count == self.turn.hits.count):
            self.turn.hits.count = self.near.begin

    cdef Near listed(self) except *:
        check_turn(self)
        return self.near

    cdef Neighbors like(self, Near near):
        return neighbors_in(self.turn, near)

    def __len__(self):
        return self.listed().count

    def __getitem__(self, Py_ssize_t index):
        cdef Near near = self.listed()
        if not -near.count <= index < near.count:
            raise IndexError(f"there is no number {index} among {near.count}")
        if index < 0:
            index += near.count
        return found_at(self.turn, &self.turn.hits.at[near.begin + index])

    def __iter__(self):
        cdef Near near = self.listed()
        return each_found(self.turn, near)

    @property
    def ids(self):
        cdef Near near = self.listed()
        cdef Py_ssize_t k
        cdef const Hit* hits = self.turn.hits.at + near.begin
        return [reductions.id_of(self.turn, hits + k) for k in range(near.count)]

    def count(self):
        return len(self)

    def sum(self, column, *more):
        return reduced(self, SUM, column, more)

    def mean(self, column, *more):
        """NaN if there is nobody."""
        return reduced(self, MEAN, column, more)

    def min(self, column, *more):
        """Infinity if there is nobody."""
        return reduced(self, MIN, column, more)

    def max(self, column, *more):
        """Minus infinity if there is nobody."""
        return reduced(self, MAX, column, more)

    def within(self, double radius):
        """Those at most this far away."""
        cdef Near found, near = self.listed()
        cdef Turn turn = self.turn
        turn.enforce(reductions.within(turn, near, radius, &found))
        return self.like(found)

    def where(self, column, test="!=", value=...):
        """Those whose column passes a test: `where("energy", ">", 5)`, or just `where("lit")`.

        Without a value, the test is against 0, or against None for references and for categories
        that include it. Other categories and `int | None` need a value.
        """
        cdef reductions.Comparison comparison = reductions.read_comparison(test)
        cdef Near found, near = self.listed()
        cdef Turn turn = self.turn
        cdef int number = reductions.visible_column(turn, column)
        if turn.engine.is_coded[number]:
            coding = codings.compared_coding(turn.engine.codings[column], column, test)
            if value is ...:
                value = codings.default_operand(turn.engine.codings[column], column)
            if coding is None or (coding.is_reference and value is None):
                return where_equal(self, column, value, test == "==")
            value = coding.encode(value, column)
        cdef Condition wanted = reductions.read_condition(comparison, 0 if value is ... else value)
        note_reads(turn, near, number)
        turn.enforce(reductions.where(turn, near, number, wanted, &found))
        return self.like(found)

    def filter(self, keep):
        """Those for which `keep(neighbor)` is true."""
        cdef list kept = [other for other in self if keep(other)]
        cdef Near found, near = self.listed()
        cdef Turn turn = self.turn
        cdef Py_ssize_t k
        turn.enforce(reductions.duplicate(turn, near, &found))
        found.count = len(kept)
        for k in range(found.count):
            turn.hits.at[found.begin + k] = (<Found>kept[k]).hit
        turn.hits.count = found.begin + found.count
        return self.like(found)

    def shuffled(self):
        """The same agents in a random order."""
        cdef Near found, near = self.listed()
        cdef Turn turn = self.turn
        cdef Py_ssize_t k, j
        turn.enforce(reductions.duplicate(turn, near, &found))
        cdef Hit* hits = turn.hits.at + found.begin
        for k in range(found.count - 1, 0, -1):
            j = next_below(&turn.stream, k + 1)
            hits[k], hits[j] = hits[j], hits[k]
        return self.like(found)

    def nearest(self):
        """The closest, with the lowest id among equals; None if there is nobody."""
        cdef Near near = self.listed()
        if near.count == 0:
            return None
        cdef Py_ssize_t k = reductions.nearest(self.turn, near)
        return found_at(self.turn, &self.turn.hits.at[near.begin + k])

    def choice(self):
        """One at random; None if there is nobody."""
        cdef Near near = self.listed()
        if near.count == 0:
            return None
        cdef Py_ssize_t k = next_below(&self.turn.stream, near.count)
        return found_at(self.turn, &self.turn.hits.at[near.begin + k])
