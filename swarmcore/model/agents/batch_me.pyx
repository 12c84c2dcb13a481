"""`me` in a world's batch actions: the requests of me.pyx, for many agents at once."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.agents.batch cimport Batch, BatchSenses, batch_of
from swarmcore.model.agents.handle cimport ColumnAttribute, world_of
from swarmcore.model.agents.me cimport (
    Stock, check_holds_amounts, counterpart, inheritance, stock_target,
)
from swarmcore.model.agents.neighborhoods cimport Picks, broadcast
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.table cimport FLOAT, Column, Number, address, values_of
from swarmcore.model.turn cimport NONE_FOUND, OK, Turn
from swarmcore.spaces.cell_list cimport Hit

import numpy as np

from swarmcore.kernel.errors import IllegalActionError, InputError
from swarmcore.model.agents.codings import check_issued


@cython.final
@cython.internal
cdef class Amounts:
    """One column's amounts, one for each agent of the batch."""

    cdef Column mine
    cdef Column theirs
    cdef object array
    cdef Number* at

    def __cinit__(self, Column mine, Column theirs, values, Batch batch, chosen, bint is_sum):
        cdef Py_ssize_t count = batch.count
        self.mine, self.theirs = mine, theirs
        mine = <Column?>(theirs if mine is None else mine)
        if is_sum:
            check_holds_amounts(mine)
        elif mine.coding is not None:
            values = mine.encode(values)
        values = mine.cast(broadcast(values, count, mine.name)[chosen])
        check_issued(mine.coding, values, batch.engine.next_id, mine.name)
        if is_sum and not np.isfinite(values).all():
            raise IllegalActionError(f"an amount of {mine.name!r} is not finite; give finite ones")
        self.array = np.zeros(count, np.float64 if mine.values.type == FLOAT else np.int64)
        self.array[chosen] = values
        self.at = <Number*>address(self.array)


cdef list by_population(Batch batch, object target, object where):
    """Split the agents that have a target by its population: (population, agents, rows)."""
    cdef Hit hit
    cdef Py_ssize_t k
    chosen = batch.chosen(where)
    if isinstance(target, Stock):
        stock_target(batch.turn, <Stock>target, &hit)
        return [(batch.engine.populations[hit.source], chosen, np.zeros(batch.count, np.int32))]
    if not isinstance(target, Picks) or (<Picks>target).observers is not batch:
        raise IllegalActionError(
            f"the target is {target!r}; give a stock, or this turn's nearest() or choice()"
        )
    rows, sources = np.empty((2, batch.count), np.int32)
    cdef int32_t[:] row = rows, source = sources
    for k in range(batch.count):
        row[k], source[k] = (<Picks>target).hits[k].row, (<Picks>target).hits[k].source
    chosen = chosen[rows[chosen] >= 0]
    return [
        (batch.engine.populations[number], chosen[sources[chosen] == number], rows)
        for number in np.unique(sources[chosen])
    ]


cdef int apply_effects(Batch batch, Py_ssize_t k, list effects) except -1:
    cdef Amounts effect
    for effect in effects:
        if batch.turn.take(values_of(effect.mine), values_of(effect.theirs), effect.at[k]) != OK:
            batch.enforce()


cdef int claim(Batch batch, object target, object where, dict taken, dict gained,
               bint kill, bint exclusive) except -1:
    cdef PopulationData other, own = batch.population
    cdef Column mine
    cdef const int64_t[:] agents
    cdef const int32_t[:] rows
    cdef Hit hit
    cdef int64_t k
    cdef list work = []
    for name in taken.keys() & gained.keys():
        raise InputError(f"{name!r} is both taken and gained; name each column once")
    for other, chosen, targets in by_population(batch, target, where):
        effects = []
        for name, values in (taken | gained).items():
            theirs = other.field(name) if name in taken else None
            mine = counterpart(theirs, own, other) if theirs else own.field(name)
            effects.append(Amounts(mine, theirs, values, batch, chosen, True))
        work.append((other.number, chosen, targets, effects))
    for hit.source, agents, rows, _ in work:
        for k in agents:
            hit.row = rows[k]
            batch.focus(k)
            if batch.turn.check_claim(&hit, kill) != OK:
                batch.enforce()
    for hit.source, agents, rows, effects in work:
        for k in agents:
            hit.row = rows[k]
            batch.focus(k)
            if batch.turn.claim(&hit, kill, exclusive) != OK:
                batch.enforce()
            apply_effects(batch, k, effects)


cdef int change(Batch batch, object target, object where, dict given, bint adds) except -1:
    cdef PopulationData other
    cdef Amounts amount
    cdef const int64_t[:] agents
    cdef const int32_t[:] rows
    cdef Hit hit
    cdef int64_t k
    for hit.source, agents, rows, amount in [
        (other.number, chosen, targets,
         Amounts(other.field(name), None, values, batch, chosen, adds))
        for other, chosen, targets in by_population(batch, target, where)
        for name, values in given.items()
    ]:
        for k in agents:
            hit.row = rows[k]
            batch.focus(k)
            if OK != (
                batch.turn.add(&hit, &amount.mine.values, amount.at[k]) if adds
                else batch.turn.assign(&hit, &amount.mine.values, amount.at[k])
            ):
                batch.enforce()


cdef class BatchMe(BatchSenses):
    """Each request takes a mask, `where`, and amounts that are one value or one for each agent."""

    @property
    def world(self):
        return world_of(batch_of(self).turn)

    def add(self, target, /, where=None, **amounts):
        change(batch_of(self), target, where, amounts, True)

    def assign(self, target, /, where=None, **values):
        """Set booleans, categories or references of the targets, as `other.column = value` does."""
        change(batch_of(self), target, where, values, False)

    def take(self, source, /, where=None, gain=None, bint exclusive=False, **amounts):
        claim(batch_of(self), source, where, amounts, dict(gain or {}), False, exclusive)

    def kill(self, prey, /, where=None, bint exclusive=False, **gains):
        claim(batch_of(self), prey, where, {}, gains, True, exclusive)

    def spawn(self, /, where=None, inherit=False, memory=None, at=None, **columns):
        cdef Batch batch = batch_of(self)
        cdef Turn turn = batch.turn
        cdef int64_t k
        if at is not None and not (isinstance(at, Picks) and (<Picks>at).observers is batch):
            raise IllegalActionError(f"the young cannot be born at {at!r}; give this turn's cells")
        cdef const Hit* cells = NULL if at is None else (<Picks>at).hits
        chosen = batch.chosen(where)
        cdef const int64_t[:] agents = chosen
        cdef list effects = [
            Amounts(batch.population.field(name), None, values, batch, chosen, False)
            for name, values in columns.items()
        ]
        inherit, memory = inheritance(batch.kind, inherit, memory)
        effects += [
            Amounts(batch.kind.memory[name], None, values, batch, chosen, False)
            for name, values in memory.items()
        ]
        inherited = batch.kind.memory if inherit is True else inherit or ()
        cdef int32_t payload = turn.keep((set(inherited) - set(memory), None))
        for k in agents:
            batch.focus(k)
            if turn.spawn(False, cells + k if cells != NULL and cells[k].row >= 0 else NULL) != OK:
                batch.enforce()
            turn.open.payload = payload
            if cells != NULL and cells[k].row < 0:
                turn.open.target = NONE_FOUND
            apply_effects(batch, k, effects)

    def remove(self, where=None):
        cdef Batch batch = batch_of(self)
        cdef const int64_t[:] agents = batch.chosen(where)
        cdef int64_t k
        for k in agents:
            batch.focus(k)
            if batch.turn.remove() != OK:
                batch.enforce()


@cython.final
cdef class BatchColumn(ColumnAttribute):
    """A column as an attribute of a batch's `me`."""

    cdef Batch batch(self, object me):
        cdef Batch batch = batch_of(<BatchMe?>me)
        if batch.population is not self.population:
            raise TypeError(f"{self.column.name!r} is a column of another population")
        return batch

    def __get__(self, me, owner):
        return self if me is None else self.batch(me).lend(self.column)

    def __set__(self, me, values):
        self.batch(me).assign(self.column, values)
