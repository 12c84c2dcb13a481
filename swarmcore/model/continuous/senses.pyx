"""Moving and sensing in continuous space, as Python and batch agents call them."""

from libc.math cimport NAN
from libc.stdint cimport int64_t

cimport swarmcore.model.carrying as carrying
cimport swarmcore.model.continuous as continuous
from swarmcore.model.agents.batch cimport Batch, BatchSenses, batch_of
from swarmcore.model.agents.handle cimport Handle, turn_of
from swarmcore.model.agents.link_senses cimport LinkSenses
from swarmcore.model.agents.me cimport Me
from swarmcore.model.agents.neighborhoods cimport neighborhoods_of
from swarmcore.model.agents.neighbors cimport Neighbor, found_at, look
cimport swarmcore.model.continuous.collisions as collisions
from swarmcore.model.continuous.index cimport ContinuousIndex
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport address
from swarmcore.model.turn cimport OK, Turn
from swarmcore.spaces.box cimport as_tuple
from swarmcore.spaces.cell_list cimport Hit

import numpy as np

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import IllegalActionError


cdef inline Turn placed(Handle handle):
    cdef Turn turn = turn_of(handle)
    if type(turn.population.index) is not ContinuousIndex:
        raise IllegalActionError(f"{turn.population.name!r} does not live in a continuous space")
    return turn


cdef Turn read_vector(Handle handle, object vector, double* out):
    """Returns the turn, checked again since reading the vector may have run Python code."""
    cdef Turn turn = placed(handle)
    out[2] = 0
    try:
        if turn.population.index.dims == 2:
            out[0], out[1] = vector
        else:
            out[0], out[1], out[2] = vector
    except (TypeError, ValueError):
        raise IllegalActionError(
            f"{vector!r:.80} is no vector of this space; give {turn.population.index.dims} numbers"
        ) from None
    return turn_of(handle)


cdef class ContinuousSenses(LinkSenses):
    @property
    def position(self):
        """Where the agent is. A move takes effect after its turn."""
        cdef Turn turn = placed(self)
        return turn.population.index.place_of(turn.row)

    @property
    def sight(self):
        """How far it senses agents and walls."""
        cdef Turn turn = placed(self)
        return limit_of(&turn.population.index.sight, turn.row)

    @property
    def max_move(self):
        """How far it may still move in this turn."""
        return continuous.max_move(placed(self))

    def move(self, step):
        """Move by a vector, up to the first wall. Returns whether the whole way is free."""
        cdef double vector[3]
        cdef bint free = False
        cdef Turn turn = read_vector(self, step, vector)
        turn.enforce(continuous.move(turn, vector, &free))
        turn.enforce(turn.land())
        return free

    def neighbors(self, kind=None, radius=None):
        """The others within sight, or within a smaller radius, which is inclusive.

        `kind` is a class of agent, or the name of an agent or population.
        """
        return look(self, kind, radius)

    def nearest_wall(self):
        """The offset to the nearest point of a wall or border; None if none is in sight."""
        cdef Turn turn = placed(self)
        cdef double offset[3]
        cdef bint found = False
        turn.enforce(continuous.sense_wall(turn, offset, &found))
        if not found:
            return None
        return as_tuple(&(<ContinuousIndex>turn.population.index).area.box, offset)

    def wall_distance(self, direction):
        """How far it is to the first wall in a direction; the sight if there is none nearer."""
        cdef double vector[3]
        cdef double distance = 0
        cdef Turn turn = read_vector(self, direction, vector)
        turn.enforce(continuous.sense_ray(turn, vector, &distance))
        return distance

    def ray(self, direction):
        """How far it is to the first wall or body that way, at most the sight; and that body."""
        cdef double vector[3]
        cdef double distance = 0
        cdef Hit met
        cdef Turn turn = read_vector(self, direction, vector)
        turn.enforce(collisions.cast_rays(turn, vector, 1, &distance, &met))
        return distance, None if met.row < 0 else found_at(turn, &met)

    @property
    def carrying(self):
        """The object that it carries, or None."""
        cdef Turn turn = placed(self)
        cdef Hit thing
        return found_at(turn, &thing) if carrying.carried(turn, &thing) else None

    def can_see(self, offset):
        """Whether the point at this offset is within sight, with no wall between."""
        cdef double vector[3]
        cdef bint clear = False
        cdef Turn turn = read_vector(self, offset, vector)
        turn.enforce(continuous.sense_clear(turn, vector, &clear))
        return clear


cdef class CarryActions(Me):
    """What `me` can ask for in continuous space alone."""

    def pick_up(self, Neighbor thing not None):
        """Claim an object that nobody carries. If the claim wins, it goes where the agent goes."""
        cdef Turn turn = placed(self)
        if turn_of(thing) is not turn:
            raise IllegalActionError("that object is from another simulation")
        turn.enforce(carrying.pick_up(turn, &thing.hit))

    def drop(self):
        """Leave the object that it carries where this turn's move ends."""
        cdef Turn turn = placed(self)
        turn.enforce(carrying.drop(turn))


cdef inline Batch placed_batch(BatchSenses handle):
    placed(handle)
    return handle.batch


cdef object read_vectors(Batch batch, object vectors):
    """Three coordinates for each agent."""
    cdef int dims = batch.population.index.dims
    given = np.asarray(all_present(vectors), np.float64)
    if given.shape != (batch.count, dims) and given.shape != (dims,):
        raise IllegalActionError(
            f"the vectors have shape {given.shape}; give one of {dims} numbers, or an array of "
            f"shape {(batch.count, dims)}"
        )
    padded = np.zeros((batch.count, 3))
    padded[:, :dims] = given
    return padded


cdef class ContinuousBatchSenses(BatchSenses):
    """As for one agent, with a row for each. Vectors are arrays of shape (agents, dimensions)."""

    @property
    def position(self):
        cdef Batch batch = placed_batch(self)
        return np.column_stack([
            batch.gathered(batch.population.table.columns[axis])
            for axis in "xyz"[:batch.population.index.dims]
        ])

    @property
    def sight(self):
        cdef Batch batch = placed_batch(self)
        cdef Py_ssize_t k
        cdef double[::1] sights = np.empty(batch.count)
        for k in range(batch.count):
            sights[k] = limit_of(&batch.population.index.sight, batch.row[k])
        return sights.base

    @property
    def max_move(self):
        cdef Batch batch = placed_batch(self)
        cdef Py_ssize_t k
        cdef double[::1] lengths = np.empty(batch.count)
        for k in range(batch.count):
            batch.focus(k)
            lengths[k] = continuous.max_move(batch.turn)
        return lengths.base

    def move(self, steps, where=None):
        """Returns where the whole way is free. If any move is illegal, none is made."""
        cdef Batch batch = placed_batch(self)
        vectors, frees = read_vectors(batch, steps), np.ones(batch.count, bool)
        cdef const double* step = <double*>address(vectors)
        cdef char* free_at = address(frees)
        cdef const int64_t[:] chosen = batch.chosen(where)
        cdef int64_t k
        cdef bint free = False
        for k in chosen:
            batch.focus(k)
            if continuous.check_move(batch.turn, step + 3 * k) != OK:
                batch.enforce()
        for k in chosen:
            batch.focus(k)
            continuous.move(batch.turn, step + 3 * k, &free)
            free_at[k] = free != 0
        return frees

    def neighbors(self, kind=None, radius=None):
        return neighborhoods_of(batch_of(self), kind, radius)

    def nearest_wall(self):
        """NaN where no wall is in sight."""
        cdef Batch batch = placed_batch(self)
        cdef double[:, ::1] offsets = np.empty((batch.count, 3))
        cdef Py_ssize_t k
        cdef bint found = False
        for k in range(batch.count):
            batch.focus(k)
            if continuous.sense_wall(batch.turn, &offsets[k, 0], &found) != OK:
                batch.enforce()
            if not found:
                offsets[k, 0] = offsets[k, 1] = offsets[k, 2] = NAN
        return offsets.base[:, :batch.population.index.dims]

    def wall_distance(self, directions):
        cdef Batch batch = placed_batch(self)
        cdef const double[:, ::1] vectors = read_vectors(batch, directions)
        cdef double[::1] distances = np.empty(batch.count)
        cdef Py_ssize_t k
        for k in range(batch.count):
            batch.focus(k)
            if continuous.sense_ray(batch.turn, &vectors[k, 0], &distances[k]) != OK:
                batch.enforce()
        return distances.base

    def ray(self, directions):
        """The distances alone."""
        cdef Batch batch = placed_batch(self)
        cdef const double[:, ::1] vectors = read_vectors(batch, directions)
        cdef double[::1] distances = np.empty(batch.count)
        cdef Py_ssize_t k
        for k in range(batch.count):
            batch.focus(k)
            if collisions.cast_rays(batch.turn, &vectors[k, 0], 1, &distances[k], NULL) != OK:
                batch.enforce()
        return distances.base

    def can_see(self, offsets):
        cdef Batch batch = placed_batch(self)
        cdef const double[:, ::1] vectors = read_vectors(batch, offsets)
        clears = np.empty(batch.count, bool)
        cdef char* clear_at = address(clears)
        cdef Py_ssize_t k
        cdef bint clear = False
        for k in range(batch.count):
            batch.focus(k)
            if continuous.sense_clear(batch.turn, &vectors[k, 0], &clear) != OK:
                batch.enforce()
            clear_at[k] = clear != 0
        return clears
