"""The turn of a batch agent: arrays in id order, and the same checks applied row by row."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from swarmcore.model.agents.handle cimport expired, issue, kind_at, turn_of
from swarmcore.model.agents.neighborhoods cimport broadcast
from swarmcore.model.engine cimport LOST, WON, outcome_of
from swarmcore.model.table cimport address
from swarmcore.model.turn cimport OK, name_agent_in

import numpy as np

from swarmcore.kernel.errors import IllegalActionError, InputError, unknown
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.codings import check_issued


cdef Batch new_batch(Turn turn, Kind kind, object rows):
    cdef Batch batch = Batch.__new__(Batch)
    batch.engine, batch.population = turn.engine, turn.population
    batch.turn, batch.kind = turn, kind
    batch.rows, batch.row, batch.count = rows, <int32_t*>address(rows), len(rows)
    batch.used_memory = np.zeros(batch.count * sizeof(Used), np.uint8)
    batch.used = <Used*>address(batch.used_memory)
    batch.turns, batch.outcomes = np.empty(batch.count, np.int64), np.empty(batch.count, np.uint8)
    batch.lent = {}
    return batch


cdef int run_batch(Turn turn, Kind kind, object rows) except -1:
    cdef Batch batch = new_batch(turn, kind, rows)
    cdef Py_ssize_t k
    cdef int64_t* turns = <int64_t*>address(batch.turns)
    cdef uint8_t* outcomes = <uint8_t*>address(batch.outcomes)
    for k in range(batch.count):
        turn.begin(batch.row[k])
        turns[k], outcomes[k] = turn.stream.turn, turn.outcome

    turn.serial += 1
    batch.serial = turn.serial
    try:
        turn.batch_me = issued_to(turn.population.batch_me_class(), batch)
        actions = issued_to(kind.actions_class(), batch)
        if kind.before_turn is not None:
            kind.before_turn(actions, turn.batch_me)
            if leave_out_removed(batch):
                turn.batch_me = issued_to(turn.population.batch_me_class(), batch)
                actions = issued_to(kind.actions_class(), batch)
        if batch.count:
            kind.agent.update(actions)
        write_back(batch)
    finally:
        turn.serial += 1
        turn.batch_me, turn.used = None, &turn.own_used
        take_back(batch)


def sense_batch(Turn turn not None, rows, observe, uint64_t domain, int64_t number):
    """`observe(actions)` for rows of one batch kind. It is no turn, and may change nothing.

    `domain` and `number` key its random draws.
    """
    cdef Py_ssize_t k
    cdef Column column
    cdef Used* used
    cdef bint has_acted = False
    cdef Batch batch = new_batch(turn, <Kind>kind_at(turn, rows[0]), rows)
    cdef uint8_t* outcomes = <uint8_t*>address(batch.outcomes)
    cdef uint64_t domain_of_turns = turn.domain
    batch.turns.fill(number)
    for k in range(batch.count):
        outcomes[k] = outcome_of(batch.population, batch.row[k])
    turn.serial += 1
    batch.serial, turn.domain = turn.serial, domain
    try:
        turn.batch_me = issued_to(turn.population.batch_me_class(), batch)
        seen = observe(issued_to(batch.kind.actions_class(), batch))
        for k in range(batch.count):
            used = &batch.used[k]
            has_acted |= used.moved or used.wrote or used.slept or used.removed
        for column, values in batch.lent.items():
            stored = batch.gathered(column)
            has_acted |= np.asarray(column.encode(values), stored.dtype).tobytes() != (
                stored.tobytes()
            )
        if has_acted or turn.pending:
            raise IllegalActionError("an observation may only sense; act in the turn")
        return seen
    finally:
        turn.serial += 1
        turn.batch_me, turn.used, turn.domain = None, &turn.own_used, domain_of_turns
        take_back(batch)


def narrowed(BatchHandle actions not None, where):
    """Actions for the rest of the turn, in which only those that a mask picks take part."""
    cdef Batch batch = batch_of(actions)
    keep_only(batch, np.array(broadcast(where, batch.count, "where"), bool))
    batch.turn.batch_me = issued_to(batch.population.batch_me_class(), batch)
    return issued_to(batch.kind.actions_class(), batch)


cdef int write_back(Batch batch) except -1:
    cdef Column column
    for column, values in batch.lent.items():
        codes = column.encode(values)
        check_issued(column.coding, codes, batch.engine.next_id, column.name)
        column.array[batch.rows] = codes


cdef int take_back(Batch batch) except -1:
    for values in batch.lent.values():
        values.flags.writeable = False  # so that a later write raises
    batch.lent = {}


cdef bint leave_out_removed(Batch batch) except -1:
    """Go on without those who have asked to be removed. Returns whether there were any."""
    cdef Py_ssize_t k
    stays = np.empty(batch.count, bool)
    cdef uint8_t* stay = <uint8_t*>address(stays)
    for k in range(batch.count):
        stay[k] = not batch.used[k].removed
    return keep_only(batch, stays)


cdef bint keep_only(Batch batch, object stays) except -1:
    """Go on with those that a mask picks. Returns whether any were left out."""
    cdef Py_ssize_t k, count = 0
    cdef uint8_t* stay = <uint8_t*>address(stays)
    for k in range(batch.count):
        batch.used[count] = batch.used[k]
        count += stay[k]
    if count == batch.count:
        return False
    write_back(batch)
    take_back(batch)
    batch.rows, batch.turns = batch.rows[stays], batch.turns[stays]
    batch.outcomes, batch.count = batch.outcomes[stays], count
    batch.row = <int32_t*>address(batch.rows)
    if batch.random is not None:
        batch.random = batch.random.select(stays)
    batch.turn.serial += 1  # what the rule has kept would no longer line up
    batch.serial = batch.turn.serial
    return True


cdef BatchHandle issued_to(object handle, Batch batch):
    (<BatchHandle?>handle).batch = batch
    return <BatchHandle>issue(handle, batch.turn)


cdef Batch batch_of(BatchHandle handle):
    turn_of(handle)
    return handle.batch


@cython.final
cdef class Batch(Observers):
    cdef int check(self) except -1:
        if self.turn is None or self.turn.serial != self.serial:
            expired()

    cdef object draw_below(self, object limits):
        return random_of(self).integer(0, limits)

    cdef void focus(self, Py_ssize_t k) noexcept:
        self.turn.focus(self.row[k])
        self.turn.used = &self.used[k]

    cdef object chosen(self, object where):
        """The indices in the batch of the agents that a mask picks; of all for None."""
        if where is None:
            return np.arange(self.count)
        mask = broadcast(where, self.count, "where")
        if mask.dtype != bool:
            raise InputError(f"where holds {mask.dtype}; give True or False for each agent")
        return np.flatnonzero(mask)

    cdef object gathered(self, Column column):
        return (column.array if column.role != "place" else column.seen_array).take(self.rows)

    cdef object lend(self, Column column):
        if column not in self.lent:
            values = self.gathered(column)
            coding = column.coding
            self.lent[column] = values if coding is None else coding.decode_array(values)
        return self.lent[column]

    cdef int assign(self, Column column, object values) except -1:
        if column.coding is None:
            self.lend(column)[:] = column.cast(broadcast(values, self.count, column.name))
        else:
            codes = broadcast(column.encode(values), self.count, column.name)
            self.lend(column)[:] = column.coding.decode_array(codes)

    cdef int enforce(self) except -1:
        """Raise the error for the rule that the current agent has broken."""
        error = self.turn.error(&self.turn.violation)
        self.turn.violation.status = OK
        name_agent_in(self.turn, self.turn.row, error)
        raise error


cdef object random_of(Batch batch):
    if batch.random is None:
        ids = batch.gathered(batch.population.table.columns["id"])
        batch.random = RandomArray(
            batch.engine.seed, batch.turn.domain, ids, batch.turns, batch.population.index.dims
        )
    return batch.random


@cython.final
@cython.internal
cdef class BatchMemory(BatchHandle):
    """The columns that a batch agent declares, as arrays that it may change or replace."""

    cdef Column column(self, str name):
        memory = batch_of(self).kind.memory
        if name not in memory:
            raise AttributeError(unknown("memory", name, memory))
        return memory[name]

    def __getattr__(self, name):
        return batch_of(self).lend(self.column(name))

    def __setattr__(self, name, values):
        batch_of(self).assign(self.column(name), values)


cdef class BatchSenses(BatchHandle):
    def __len__(self):
        return batch_of(self).count

    @property
    def id(self):
        """The ids of the agents that act, ascending. Every other array is in this order."""
        cdef Batch batch = batch_of(self)
        return batch.gathered(batch.population.table.columns["id"])

    @property
    def now(self):
        """The simulation's time."""
        return turn_of(self).engine.now

    @property
    def phase(self):
        """The name of the running phase."""
        return turn_of(self).engine.phase

    @property
    def won(self):
        """Where the claim of the previous turn won."""
        return batch_of(self).outcomes == <int>WON

    @property
    def lost(self):
        """Where it lost."""
        return batch_of(self).outcomes == <int>LOST

    @property
    def random(self):
        """One draw for each agent: the same that it would get in the other forms."""
        return random_of(batch_of(self))

    @property
    def memory(self):
        """The columns of the agent's `Memory` class, as attributes."""
        return issued_to(BatchMemory.__new__(BatchMemory), batch_of(self))

    def sleep(self, delay, where=None):
        """Ask for the next turns after `delay`."""
        cdef Batch batch = batch_of(self)
        cdef const double[:] delays = broadcast(delay, batch.count, "delay").astype(np.float64)
        cdef const int64_t[:] chosen = batch.chosen(where)
        cdef int64_t k
        for k in chosen:
            batch.focus(k)
            if batch.turn.sleep(delays[k]) != OK:
                batch.enforce()
