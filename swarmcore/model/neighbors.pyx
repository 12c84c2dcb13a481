"""What a Python agent gets when it looks around: others as they were at the last commit."""

cimport cython
from libc.math cimport NAN, isnan, sqrt

from swarmcore.kernel.random cimport next_below
from swarmcore.model cimport sensing
from swarmcore.model.engine cimport ID, Cohort, Kind
from swarmcore.model.handle cimport issue, turn_of
from swarmcore.model.sensing cimport MAX, MEAN, MIN, SUM, Reduction
from swarmcore.model.table cimport FLOAT, Column, Values, object_at

from swarmcore.kernel.errors import IllegalActionError


cdef inline Cohort cohort_of(Neighbor other):
    return <Cohort>turn_of(other).engine.cohort_at[other.hit.source]


cdef class Neighbor(Handle):
    """Another agent, for this turn. Its visible columns are attributes."""

    @property
    def id(self):
        return cohort_of(self).table.ids[self.hit.row]

    @property
    def kind(self):
        """The name of its kind of agent."""
        cdef unsigned char number = cohort_of(self).kind.data[self.hit.row]
        return (<Kind>self.turn.engine.kind_at[number]).name

    @property
    def population(self):
        """The name of its population."""
        return cohort_of(self).name

    @property
    def position(self):
        return cohort_of(self).habitat.place_of(self.hit.row)

    @property
    def offset(self):
        """The shortest way from the one who looks to this agent."""
        if cohort_of(self).habitat.dims == 3:
            return self.hit.dx, self.hit.dy, self.hit.dz
        return self.hit.dx, self.hit.dy

    @property
    def dx(self):
        turn_of(self)
        return self.hit.dx

    @property
    def dy(self):
        turn_of(self)
        return self.hit.dy

    @property
    def dz(self):
        turn_of(self)
        return self.hit.dz

    @property
    def distance(self):
        turn_of(self)
        return sqrt(self.hit.d2)

    def __eq__(self, other):
        if not isinstance(other, Neighbor):
            return NotImplemented
        return self.id == other.id

    def __hash__(self):
        return hash(self.id)

    def __repr__(self):
        if self.turn is None or self.turn.serial != self.serial:
            return "<a neighbour from an earlier turn>"
        return f"<neighbour {self.id} ({self.kind})>"


@cython.final
cdef class Shown:
    """A column as an attribute of a neighbour."""

    cdef Cohort cohort
    cdef Column column

    def __cinit__(self, Cohort cohort not None, Column column not None):
        self.cohort, self.column = cohort, column

    def __get__(self, other, owner):
        if other is None:
            return self
        if cohort_of(<Neighbor?>other) is not self.cohort or not self.column.visible:
            raise IllegalActionError(
                f"column {self.column.name!r} is hidden from neighbours; a world shows a column "
                "by declaring it with sc.visible()"
            )
        cdef Values* values = &self.column.values
        return object_at(values.seen, values.type, (<Neighbor>other).hit.row)


cdef Neighbor neighbor_at(Turn turn, const Hit* hit):
    cdef Hit found = hit[0]
    cdef Neighbor other = <Neighbor?>(<Cohort>turn.engine.cohort_at[hit.source]).neighbor_class()
    other.hit, other.turn, other.serial = found, turn, turn.serial
    return other


cdef Neighbors neighbors_in(Turn turn, Near near):
    cdef Neighbors result = <Neighbors>issue(Neighbors.__new__(Neighbors), turn)
    result.near = near
    return result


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


cdef object reduced_column(Neighbors neighbors, Reduction how, object name):
    cdef Turn turn = turn_of(neighbors)
    cdef int column = sensing.visible_column(turn, name), k
    cdef const Values* values
    cdef double result
    turn.enforce(sensing.reduce(turn, neighbors.near, column, how, &result))
    if column < ID or how == MEAN or (how != SUM and not neighbors.near.count):
        return result
    for k in range(turn.cohort.n_fellows):
        values = (<Cohort>turn.engine.cohort_at[turn.cohort.fellows[k]]).visible[column]
        if values != NULL and values.type == FLOAT:
            return result
    return int(result)


cdef object reduced(Neighbors neighbors, Reduction how, object name, tuple more):
    if not more:
        return reduced_column(neighbors, how, name)
    return tuple([reduced_column(neighbors, how, name) for name in (name, *more)])


@cython.final
cdef class Neighbors(Handle):
    """The agents that a query found, in a fixed order. Iterate over them, or reduce them in C.

    A reduction takes the names of visible columns, or "dx", "dy", "dz" and "distance". One name
    gives one value, and several give a tuple.
    """

    def __dealloc__(self):
        # Lets an agent query in a loop without the turn's hits piling up.
        if (self.turn is not None and self.turn.serial == self.serial and self.near.count
                and self.near.begin + self.near.count == self.turn.hits.count):
            self.turn.hits.count = self.near.begin

    def __len__(self):
        turn_of(self)
        return self.near.count

    def __getitem__(self, Py_ssize_t index):
        cdef Turn turn = turn_of(self)
        if not -self.near.count <= index < self.near.count:
            raise IndexError(f"there is no neighbour {index} among {self.near.count}")
        if index < 0:
            index += self.near.count
        return neighbor_at(turn, &turn.hits.at[self.near.begin + index])

    def __iter__(self):
        cdef Turn turn = turn_of(self)
        cdef Py_ssize_t k, begin = self.near.begin
        return iter([neighbor_at(turn, &turn.hits.at[begin + k]) for k in range(self.near.count)])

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
        cdef Turn turn = turn_of(self)
        cdef Near found
        turn.enforce(sensing.within(turn, self.near, radius, &found))
        return neighbors_in(turn, found)

    def where(self, column, test="!=", double value=0):
        """Those whose column passes a test: `where("energy", ">", 5)`, or just `where("lit")`."""
        cdef Turn turn = turn_of(self)
        cdef Near found
        turn.enforce(sensing.where(
            turn, self.near, sensing.visible_column(turn, column), sensing.read_comparison(test),
            value, &found,
        ))
        return neighbors_in(turn, found)

    def filter(self, keep):
        """Those for which `keep(neighbor)` is true."""
        cdef list kept = [other for other in self if keep(other)]
        cdef Turn turn = turn_of(self)
        cdef Near found
        cdef Py_ssize_t k
        turn.enforce(sensing.duplicate(turn, self.near, &found))
        found.count = len(kept)
        for k in range(found.count):
            turn.hits.at[found.begin + k] = (<Neighbor>kept[k]).hit
        turn.hits.count = found.begin + found.count
        return neighbors_in(turn, found)

    def shuffled(self):
        """The same agents in a random order."""
        cdef Turn turn = turn_of(self)
        cdef Near found
        cdef Py_ssize_t k, j
        turn.enforce(sensing.duplicate(turn, self.near, &found))
        cdef Hit* hits = turn.hits.at + found.begin
        for k in range(found.count - 1, 0, -1):
            j = next_below(&turn.stream, k + 1)
            hits[k], hits[j] = hits[j], hits[k]
        return neighbors_in(turn, found)

    def nearest(self):
        """The closest, with the lowest id among equals; None if there is nobody."""
        cdef Turn turn = turn_of(self)
        return self[sensing.nearest(turn, self.near)] if self.near.count else None

    def choice(self):
        """One at random; None if there is nobody."""
        cdef Turn turn = turn_of(self)
        return self[next_below(&turn.stream, self.near.count)] if self.near.count else None
