"""Moving and sensing on cells, as Python and batch agents call them."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from swarmcore.kernel.fast_calls cimport own_inherited_methods
from swarmcore.kernel.random cimport next_below
cimport swarmcore.model.cells as cells
from swarmcore.model.agents.batch cimport Batch, BatchSenses
from swarmcore.model.agents.handle cimport Handle, turn_of
from swarmcore.model.agents.link_senses cimport LinkSenses
from swarmcore.model.agents.neighborhoods cimport Picks, broadcast, neighborhoods_of, query_each
from swarmcore.model.agents.neighbors cimport (
    Found, Neighbor, Neighbors, blank_cells, found_at, look, neighbors_in,
)
from swarmcore.model.cells.index cimport CellIndex, cell_of, size_of
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.turn cimport OK, Near, Turn
from swarmcore.spaces.cell_list cimport Hit
from swarmcore.spaces.discrete.space cimport ANYWHERE

import numbers

import numpy as np

from swarmcore.kernel.errors import IllegalActionError, OutOfMobilityFieldError
from swarmcore.model.cells.node_labels import goal_of_move, goals_of_moves


cdef inline Turn on_cells(Handle handle):
    cdef Turn turn = turn_of(handle)
    if type(turn.population.index) is not CellIndex:
        raise IllegalActionError(f"{turn.population.name!r} does not live on cells")
    return turn


cdef inline CellIndex home(Turn turn):
    return <CellIndex>turn.population.index


cdef Found cell_at(Turn turn, int32_t id):
    cdef Hit hit
    turn.enforce(cells.locate(turn, id, &hit))
    return found_at(turn, &hit)


cdef bint in_range(Turn turn, const Hit* cell) except -1:
    cdef CellIndex index = home(turn)
    cdef int32_t here = cell_of(index, turn.row)
    return cell.source == index.cell_data.seen.number or cell.row == here or index.mobility.holds(
        here, size_of(limit_of(&index.mobility_size, turn.row)), cell.row, &turn.hits
    ) > 0


cdef double weight_to(Found found) except? -1:
    cdef Turn turn = on_cells(found)
    cdef double weight
    turn.enforce(cells.edge_weight(turn, &found.hit, &weight))
    return weight


cdef class Cell(Found):
    """A cell, for this turn. If the agent perceives it, its fields are attributes."""

    @property
    def position(self):
        """Its coordinates; in a graph, its label."""
        return home(on_cells(self)).cells.coordinates_of(self.hit.row)

    @property
    def edge_weight(self):
        """In a graph, that of the edge from the agent's node to it.

        With no such edge it is infinite, or 0 for the agent's own node.
        """
        return weight_to(self)

    @property
    def is_empty(self):
        return self.count() == 0

    @property
    def has_room(self):
        return self.count() < home(self.turn).cell_data.room(self.hit.row)

    cdef int32_t count(self) except -1:
        if not home(on_cells(self)).cell_data.count():
            raise MemoryError
        if self.turn.engine.ghost_range < INFINITY and not in_range(self.turn, &self.hit):
            self.turn.engine.unservable = "an agent counted those in a cell beyond its ranges"
        return home(self.turn).cell_data.counts[self.hit.row]

    def agents(self, kind=None):
        """Who is in it, other than the one who asks."""
        cdef Turn turn = on_cells(self)
        cdef Near near
        turn.enforce(cells.agents_at(
            turn, &self.hit, None if kind is None else turn.engine.filter(kind), &near
        ))
        return neighbors_in(turn, near)

    def __repr__(self):
        return f"<cell {self.hit.row}>"


cdef class CellNeighbor(Neighbor):
    @property
    def edge_weight(self):
        """That of its cell."""
        return weight_to(self)

    @property
    def location(self):
        """Its cell."""
        cdef Turn turn = on_cells(self)
        if (<Neighbor>self).population().index.space is not home(turn).cells:
            raise IllegalActionError(f"agent {self.id} lives in another space")
        cdef Found cell = cell_at(turn, cell_of((<Neighbor>self).population().index, self.hit.row))
        if self.hit.d2 == self.hit.d2:
            cell.hit = Hit(
                self.hit.dx, self.hit.dy, self.hit.dz, self.hit.d2, cell.hit.row, cell.hit.source
            )
        return cell


cdef enum Extent:
    LISTED
    EVERY_MOVE   # a mobility field of the whole space, which is listed only if it must be
    EMPTY_MOVES  # its empty cells, likewise


@cython.final
cdef class Cells(Neighbors):
    """Cells in id order, with all that Neighbors can do. Their columns are the fields."""

    cdef Extent extent
    cdef int32_t listed_from  # the agent's cell when they were listed; -1 before that

    cdef Near listed(self) except *:
        cdef Turn turn = on_cells(self)
        cdef int32_t here = cell_of(turn.population.index, turn.row)
        if self.extent != LISTED and self.listed_from != here:
            turn.enforce(cells.mobility_field(turn, &self.near))
            if self.extent == EMPTY_MOVES:
                turn.enforce(cells.keep_empty(turn, self.near, &self.near))
            self.listed_from = here
        return self.near

    cdef Neighbors like(self, Near near):
        return cells_in(self.turn, near, LISTED)

    def __len__(self):
        cdef Turn turn = on_cells(self)
        cdef Near near = self.near
        if self.extent != LISTED:
            turn.enforce(cells.count_moves(turn, self.extent == EMPTY_MOVES, &near))
        return near.count

    @cython.binding(False)
    def choice(self):
        """One at random; None if there is none."""
        cdef Turn turn = on_cells(self)
        cdef Py_ssize_t count = len(self)
        if count == 0:
            return None
        cdef Py_ssize_t k = next_below(&turn.stream, count)
        if self.extent == LISTED:
            return found_at(turn, &turn.hits.at[self.near.begin + k])
        return cell_at(turn, cells.kth_move(turn, self.extent == EMPTY_MOVES, self.near, k))

    @cython.binding(False)
    def empty(self):
        """Those that nobody is in."""
        cdef Turn turn = on_cells(self)
        cdef Near found = Near(0, 0)
        if self.extent != LISTED:
            return cells_in(turn, found, EMPTY_MOVES)
        turn.enforce(cells.keep_empty(turn, self.near, &found))
        return self.like(found)

    def __contains__(self, cell):
        return (cell.id if isinstance(cell, Cell) else cell) in self.ids


own_inherited_methods(Cells)


cdef Cells cells_in(Turn turn, Near near, Extent extent):
    cdef Cells result = <Cells>blank_cells(turn, Cells)
    result.near, result.extent, result.listed_from = near, extent, -1
    return result


cdef class CellSenses(LinkSenses):
    @property
    def location(self):
        """The agent's cell. A move takes effect at once in turn, and together after the phase."""
        cdef Turn turn = on_cells(self)
        return cell_at(turn, cell_of(turn.population.index, turn.row))

    @property
    def location_id(self):
        cdef Turn turn = on_cells(self)
        return cell_of(turn.population.index, turn.row)

    @property
    def position(self):
        """The coordinates of its cell; in a graph, the node's label."""
        cdef Turn turn = on_cells(self)
        return turn.population.index.place_of(turn.row)

    @property
    def destination(self):
        """The cell that it has asked to move to in this turn, or else its own."""
        cdef Turn turn = on_cells(self)
        return cell_at(turn, (<int32_t*>turn.population.index.cell.data)[turn.row])

    def mobility_field(self):
        """The cells that it may move to."""
        cdef Turn turn = on_cells(self)
        cdef Near near = Near(0, 0)
        if home(turn).mobility.shape == ANYWHERE:
            return cells_in(turn, near, EVERY_MOVE)
        turn.enforce(cells.mobility_field(turn, &near))
        return cells_in(turn, near, LISTED)

    def perceived_cells(self):
        cdef Turn turn = on_cells(self)
        cdef Near near
        turn.enforce(cells.perceived_cells(turn, &near))
        return cells_in(turn, near, LISTED)

    def perceptions(self, kind=None):
        """The others in the cells that it perceives.

        `kind` is a class of agent, or the name of an agent or population.
        """
        return look(self, kind, None)

    def neighbors(self, kind=None, radius=None):
        """Its perceptions, optionally in a range of a smaller size."""
        return look(self, kind, radius)

    def move_to(self, cell, by=None):
        """Move to a cell of the mobility field, or to its id. If that is full, the agent stays.

        In a graph it takes labels too. A number that could mean two nodes needs `by`, which is
        "id" or "label".
        """
        cdef Turn turn = on_cells(self)
        if isinstance(cell, Cell):
            turn_of(<Cell>cell)
            turn.enforce(cells.move_to(turn, (<Cell>cell).hit.row) or turn.land())
            return
        if by is not None or home(turn).cell_data.nodes is not None:
            cell = goal_of_move(home(turn).cell_data.nodes, cell, by)
        if type(cell) is int or isinstance(cell, numbers.Integral):
            turn.enforce(cells.move_to(turn, max(min(cell, 2**62), -2**62)) or turn.land())
        else:
            raise OutOfMobilityFieldError(f"cannot move to {cell!r:.80}; give a cell, or its id")


cdef inline Batch batch_on_cells(BatchSenses handle):
    on_cells(handle)
    handle.batch.keep_empty, handle.batch.agents_at = cells.keep_empty, cells.agents_at
    return handle.batch


cdef Picks picked(Batch batch, const int32_t* places):
    cdef Picks picks = Picks(batch)
    cdef Py_ssize_t k
    for k in range(batch.count):
        batch.focus(k)
        if cells.locate(batch.turn, places[batch.row[k]], &picks.hits[k]) != OK:
            batch.enforce()
    return picks


cdef class CellBatchSenses(BatchSenses):
    """As for one agent, with an entry for each. Cells are picks, or ids with -1 for none."""

    @property
    def location(self):
        cdef Batch batch = batch_on_cells(self)
        return picked(batch, <int32_t*>batch.population.index.cell.seen)

    @property
    def destination(self):
        cdef Batch batch = batch_on_cells(self)
        return picked(batch, <int32_t*>batch.population.index.cell.data)

    @property
    def location_id(self):
        cdef Batch batch = batch_on_cells(self)
        return batch.gathered(batch.population.table.columns["location_id"])

    @property
    def position(self):
        return batch_on_cells(self).population.index.positions(lambda name: self.location_id)

    def mobility_field(self):
        return query_each(batch_on_cells(self), cells.mobility_field)

    def perceived_cells(self):
        return query_each(batch_on_cells(self), cells.perceived_cells)

    def perceptions(self, kind=None):
        return neighborhoods_of(batch_on_cells(self), kind, None)

    def neighbors(self, kind=None, radius=None):
        return neighborhoods_of(batch_on_cells(self), kind, radius)

    def count_equal(self, column, value, kind=None):
        return self.perceptions(kind).where(column, "==", value).count()

    def random_cell(self, bint empty=False):
        """The id of a cell of each mobility field, or of an empty one."""
        cdef Batch batch = batch_on_cells(self)
        cdef int64_t[::1] found = np.empty(batch.count, np.int64)
        cdef Near near
        cdef Py_ssize_t k
        for k in range(batch.count):
            batch.focus(k)
            if cells.count_moves(batch.turn, empty, &near) != OK:
                batch.enforce()
            found[k] = max(near.count, 1)
        found = batch.draw_below(found.base)
        for k in range(batch.count):
            batch.focus(k)
            cells.count_moves(batch.turn, empty, &near)
            found[k] = cells.kth_move(batch.turn, empty, near, found[k]) if near.count else -1
        return found.base

    def edge_weight(self, Picks picks not None):
        """In a graph, that of the edge to each picked cell or neighbour; NaN for no pick."""
        cdef Batch batch = batch_on_cells(self)
        if picks.observers is not batch:
            raise IllegalActionError("these picks are not from this turn; pick again")
        cdef double[::1] weights = np.full(batch.count, np.nan)
        cdef Py_ssize_t k
        for k in range(batch.count):
            batch.focus(k)
            if picks.hits[k].row >= 0 and (
                cells.edge_weight(batch.turn, &picks.hits[k], &weights[k]) != OK
            ):
                batch.enforce()
        return weights.base

    def move_to(self, cell, where=None, by=None):
        """An agent with no cell stays. If any move is illegal, none is made."""
        cdef Batch batch = batch_on_cells(self)
        cdef int64_t k
        for k in range(batch.count if isinstance(cell, Picks) else 0):
            if (<Picks>cell).observers is not batch or ((<Picks>cell).hits[k].row >= 0 and not (
                <PopulationData>batch.engine.data_at[(<Picks>cell).hits[k].source]
            ).is_cells):
                raise OutOfMobilityFieldError('these are no cells; give their ["location_id"]')
        chosen = batch.chosen(where)
        if not isinstance(cell, Picks):
            nodes = (<CellIndex>batch.population.index).cell_data.nodes
            cell = goals_of_moves(nodes, cell, by, chosen, batch.count)
        ids = broadcast(cell.id if isinstance(cell, Picks) else cell, batch.count, "cell")
        if ids.dtype.kind == "f" and (np.nan_to_num(ids) % 1 == 0).all():  # from a column of picks
            ids = np.nan_to_num(ids, nan=-1).clip(-2, 2**31).astype(np.int64)
        if ids.dtype.kind not in "iu":
            raise OutOfMobilityFieldError(f"the cells are {ids.dtype}; give picked cells, or ids")
        cdef const int64_t[:] movers = chosen[ids[chosen] != -1]
        cdef const double[:] to = ids.astype(np.float64)
        for k in movers:
            batch.focus(k)
            if cells.check_move_to(batch.turn, to[k]) != OK:
                batch.enforce()
        for k in movers:
            batch.focus(k)
            if cells.move_to(batch.turn, to[k]) != OK:
                batch.enforce()
