"""The rules of moving and sensing on cells, and the actions of compiled agents there."""

from cpython.object cimport PyObject
from libc.math cimport NAN
from libc.stdint cimport uint8_t

from swarmcore.kernel.random cimport next_below
from swarmcore.model.cells.index cimport CellIndex, cell_of, count_marked, is_given, size_of
from swarmcore.model.engine cimport ID, PopulationData, check_ghost_range
cimport swarmcore.model.phase.reductions as reductions
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport BOOL, INT, real_at
from swarmcore.model.turn cimport ILLEGAL, OK, OUT_OF_FIELD, note_column_read
from swarmcore.spaces.discrete.graph cimport Graph
from swarmcore.spaces.discrete.grid cimport Grid
from swarmcore.spaces.discrete.space cimport ANYWHERE, MOORE

ctypedef fused Whole:
    uint8_t
    int64_t

cdef const char* NO_MOBILITY = (
    "these agents have no mobility field; give add_population() a range, as in mobility=1"
)


cdef inline PyObject* home(Turn turn) noexcept nogil:
    return <PyObject*>turn.population.index


cdef inline int32_t origin_of(Turn turn) noexcept nogil:
    """The middle of its mobility field, which stays where the turn began unless it is boundless."""
    if turn.used.origin and (<CellIndex>home(turn)).mobility.shape != ANYWHERE:
        return turn.used.origin - 1
    return cell_of(turn.population.index, turn.row)


cdef inline Status mobility_size(Turn turn, int32_t* size) noexcept nogil:
    cdef double value = limit_of(&(<CellIndex>home(turn)).mobility_size, turn.row)
    if not value >= 0:
        if not is_given(&(<CellIndex>home(turn)).mobility_size):
            return turn.refuse(NO_MOBILITY)
        return turn.refuse("its mobility is {0}; the world must set one from 0 up", value)
    check_ghost_range(turn.engine, value)
    size[0] = size_of(value)
    return OK


cdef Status classify(Turn turn, Py_ssize_t cell, int32_t* source) noexcept nogil:
    """The `source` for a cell's Hit: `seen` if this agent perceives it, else `unseen`.

    It still perceives the cell where it has landed, if it did so from where it came.
    """
    cdef double sight
    if not is_given(&turn.population.index.sight):
        source[0] = (<CellIndex>home(turn)).cell_data.unseen.number
        return OK
    if turn.sight(&sight) != OK:
        return ILLEGAL
    cdef int32_t here = cell_of(turn.population.index, turn.row)
    cdef int perceived = (<CellIndex>home(turn)).perception.holds(
        here, size_of(sight), <int32_t>cell, &turn.hits
    )
    if perceived == 0 and cell == here and turn.used.origin:
        perceived = (<CellIndex>home(turn)).perception.holds(
            turn.used.origin - 1, size_of(sight), here, &turn.hits
        )
    if perceived < 0:
        return turn.refuse(NULL)
    source[0] = (
        (<CellIndex>home(turn)).cell_data.seen.number if perceived
        else (<CellIndex>home(turn)).cell_data.unseen.number
    )
    return OK


cdef Status locate(Turn turn, int32_t cell, Hit* hit) noexcept nogil:
    hit.row, hit.source = cell, (<CellIndex>home(turn)).cell_data.unseen.number
    (<CellIndex>home(turn)).mobility.measure(cell_of(turn.population.index, turn.row), hit)
    return classify(turn, cell, &hit.source)


cdef Status perceived_cells(Turn turn, Near* near) noexcept nogil:
    cdef double sight
    near.begin, near.count = turn.hits.count, 0
    if turn.sight(&sight) != OK:
        return ILLEGAL
    if not (<CellIndex>home(turn)).perception.around(
        cell_of(turn.population.index, turn.row), size_of(sight),
        (<CellIndex>home(turn)).cell_data.seen.number, &turn.hits,
    ):
        return turn.refuse(NULL)
    near.count = turn.hits.count - near.begin
    return OK


cdef inline Status list_moves(Turn turn, Near* near) noexcept nogil:
    cdef int32_t size
    near.begin, near.count = turn.hits.count, 0
    if mobility_size(turn, &size) != OK:
        return ILLEGAL
    if not (<CellIndex>home(turn)).mobility.around(
        origin_of(turn), size, (<CellIndex>home(turn)).cell_data.seen.number, &turn.hits
    ):
        return turn.refuse(NULL)
    near.count = turn.hits.count - near.begin
    return OK


cdef Status mobility_field(Turn turn, Near* near) noexcept nogil:
    cdef Status status = list_moves(turn, near)
    cdef Py_ssize_t k
    cdef int32_t source
    cdef int32_t here = cell_of(turn.population.index, turn.row)
    cdef bint has_left = here != origin_of(turn)
    if (<CellIndex>home(turn)).sees_its_moves and not has_left:
        return status
    for k in range(near.begin, near.begin + near.count):
        if has_left:
            (<CellIndex>home(turn)).mobility.measure(here, &turn.hits.at[k])
        status = classify(turn, turn.hits.at[k].row, &source)
        if status != OK:
            near.count = 0
            break
        turn.hits.at[k].source = source
    return status


cdef Status keep_empty(Turn turn, Near near, Near* found) noexcept nogil:
    cdef Py_ssize_t k, kept = 0
    if (reductions.duplicate(turn, near, found) != OK
            or not (<CellIndex>home(turn)).cell_data.count()):
        found.count = 0
        return turn.refuse(NULL)
    cdef Hit* cells = turn.hits.at + found.begin
    for k in range(found.count):
        cells[kept] = cells[k]
        kept += (<CellIndex>home(turn)).cell_data.counts[cells[k].row] == 0
    found.count, turn.hits.count = kept, found.begin + kept
    return OK


cdef Status count_moves(Turn turn, bint empty, Near* near) noexcept nogil:
    cdef PyObject* index = home(turn)
    cdef Status status
    if (<CellIndex>index).mobility.shape != ANYWHERE:
        status = list_moves(turn, near)
        return keep_empty(turn, near[0], near) if empty and status == OK else status
    near.begin, near.count = turn.hits.count, 0
    if not empty:
        near.count = (<CellIndex>index).cells.open_cells - (
            not (<CellIndex>index).mobility.own
        )
    elif (<CellIndex>index).cell_data.count():
        near.count = (<CellIndex>index).cell_data.empty
    else:
        return turn.refuse(NULL)
    return OK


cdef int32_t kth_move(Turn turn, bint empty, Near near, Py_ssize_t k) noexcept nogil:
    cdef PyObject* index = home(turn)
    if (<CellIndex>index).mobility.shape != ANYWHERE:
        return turn.hits.at[near.begin + k].row
    if empty:
        return (<CellIndex>index).cell_data.empty_cell(k)
    cdef const int32_t* open = (<CellIndex>index).cells.open_list
    if not (<CellIndex>index).mobility.own:
        k += (k if open == NULL else open[k]) >= origin_of(turn)
    return <int32_t>k if open == NULL else open[k]


cdef Status agents_at(Turn turn, const Hit* cell, Filter kind, Near* near) noexcept nogil:
    cdef Hit spot = cell[0]
    cdef PyObject* other
    cdef Py_ssize_t first
    cdef int k, source
    cdef double sight
    near.begin, near.count = turn.hits.count, 0
    if spot.source != (<CellIndex>home(turn)).cell_data.seen.number:
        if turn.sight(&sight) != OK:
            return ILLEGAL
        return turn.refuse("cell {0:.0f} is outside its perception", spot.row)
    for k in range(turn.population.n_same_space):
        source = turn.population.same_space[k]
        if kind is None or kind.populations[source]:
            other = <PyObject*>(<PopulationData>turn.engine.data_at[source]).index
            first = turn.hits.count
            if not (<CellIndex>other).ready() or not (<CellIndex>other).occupants(
                spot, turn.row if other == home(turn) else -1, source, &turn.hits
            ):
                return turn.refuse(NULL)
            if kind is not None and kind.populations[source] == 1:
                turn.keep_kinds(first, kind)
    near.count = turn.hits.count - near.begin
    return OK


cdef Status check_move_to(Turn turn, double cell) noexcept nogil:
    cdef int32_t size, here = origin_of(turn)
    cdef Py_ssize_t cells = (<CellIndex>home(turn)).cells.cells
    if not 0 <= cell < cells:
        return turn.note_broken(
            OUT_OF_FIELD, "there is no cell {0:.0f}; ids are below {1:.0f}", cell, cells
        )
    if not is_given(&(<CellIndex>home(turn)).mobility_size):
        return turn.note_broken(OUT_OF_FIELD, NO_MOBILITY, 0, 0)
    if mobility_size(turn, &size) != OK:
        return ILLEGAL
    cdef int held = (<CellIndex>home(turn)).mobility.holds(here, size, <int32_t>cell, &turn.hits)
    if held > 0 or (turn.used.origin and cell == here):  # it may go back, or stay
        return OK
    if held < 0:
        return turn.refuse(NULL)
    return turn.note_broken(
        OUT_OF_FIELD, "cell {0:.0f} is outside its mobility field around cell {1:.0f}", cell, here
    )


cdef Status move_to(Turn turn, double cell) noexcept nogil:
    """The last move of a turn holds."""
    cdef Status status = OK if 0 <= cell == turn.used.drawn - 1 else check_move_to(turn, cell)
    return enter(turn, <int32_t>cell) if status == OK else status


cdef Status edge_weight(Turn turn, const Hit* found, double* weight) noexcept nogil:
    cdef PyObject* graph = <PyObject*>(<CellIndex>home(turn)).cells
    cdef PyObject* source = turn.engine.data_at[found.source]
    cdef int32_t end = found.row
    weight[0] = NAN
    if (<CellIndex>home(turn)).cells.dims:
        return turn.refuse("a grid has no edges with weights; use the distance")
    if not (<PopulationData>source).is_cells:
        if <PyObject*>(<PopulationData>source).index.space != graph:
            return turn.refuse("that agent lives in another space, so no edge leads to it")
        end = cell_of((<PopulationData>source).index, found.row)
    weight[0] = (<Graph>graph).weight(cell_of(turn.population.index, turn.row), end)
    return OK


cdef inline Py_ssize_t count_block(
    CellIndex other, const Whole* values, Whole value, const int32_t* low, const int32_t* high,
    int32_t stride,
) noexcept nogil:
    cdef Py_ssize_t count = 0, x, y
    cdef const int32_t* line
    cdef int32_t link
    for x in range(low[0], high[0]):
        line = other.heads + x * stride
        for y in range(low[1], high[1]):
            link = line[y]
            while link:
                count += values[link - 1] == value
                link = other.nexts[link - 1]
    return count


cdef Py_ssize_t count_in_square(Turn turn, Filter kind, int column, double value) noexcept nogil:
    """The usual case of count_equal(): whole numbers, in a Moore range in 2-D. Otherwise -1."""
    cdef PyObject* index = home(turn)
    cdef PyObject* other
    cdef const Values* values
    cdef int32_t low[2]
    cdef int32_t high[2]
    cdef Py_ssize_t count = 0, marked
    cdef int axis, k, source
    cdef double sight = limit_of(&turn.population.index.sight, turn.row)
    if not ((<CellIndex>index).perception.shape == MOORE
            and (<CellIndex>index).perception.own
            and (<CellIndex>index).cells.dims == 2 and column > ID
            and 0 <= sight <= turn.engine.ghost_range
            and 0 <= value < 256 and <uint8_t>value == value):
        return -1
    cdef const int32_t* side = (<Grid>(<CellIndex>index).cells).side
    cdef int32_t size = size_of(sight), here = cell_of(turn.population.index, turn.row)
    low[0] = here // side[1]
    low[1] = here - low[0] * side[1]
    for axis in range(2):
        high[axis] = <int32_t>min(<int64_t>low[axis] + size + 1, side[axis])
        low[axis] = max(low[axis] - size, 0)
        if (<Grid>(<CellIndex>index).cells).wraps_along[axis] and (
            high[axis] - low[axis] != 2 * size + 1
        ):
            return -1
    for k in range(turn.population.n_same_space):
        source = turn.population.same_space[k]
        other = <PyObject*>(<PopulationData>turn.engine.data_at[source]).index
        values = (<PopulationData>turn.engine.data_at[source]).visible[column]
        if not (<CellIndex>other).table.rows or (kind is not None and not kind.populations[source]):
            continue
        if (kind is not None and kind.populations[source] == 1) or values == NULL:
            return -1
        if values.type in (BOOL, INT) and (<CellIndex>other).cells.limit == 1 and (
            turn.population.index.sight.column == NULL
        ):
            marked = count_marked(
                <CellIndex>other, (<CellIndex>index).perception, here, size, values,
                <int64_t>value, turn.engine.alone and turn.engine.transport.is_local,
            )
            if marked >= 0:
                count += marked - (
                    other == index and real_at(values.seen, values.type, turn.row) == value
                )
                continue
        if not (<CellIndex>other).ready():
            return -1
        if values.type == BOOL:
            count += count_block(
                <CellIndex>other, <const uint8_t*>values.seen, <uint8_t>value, low, high, side[1]
            ) - (other == index and (<uint8_t*>values.seen)[turn.row] == value)
        elif values.type == INT:
            count += count_block(
                <CellIndex>other, <const int64_t*>values.seen, <int64_t>value, low, high, side[1]
            ) - (other == index and (<int64_t*>values.seen)[turn.row] == value)
        else:
            return -1
    return count


cdef class CompiledCellActions(CompiledLinkActions):
    """Moving and sensing on cells for compiled agents. See __init__.pxd."""

    cdef Values* field(self, str name) except NULL:
        return &(<CellIndex?>self._kind.population.index).cell_data.seen.field(name).values

    cdef int32_t location_id(self) noexcept nogil:
        return cell_of(self.me.population.index, self.me.row)

    cdef Hit location(self) noexcept nogil:
        cdef Hit hit
        locate(self.me, self.location_id(), &hit)
        return hit

    cdef Hit destination(self) noexcept nogil:
        cdef int32_t cell = (<int32_t*>self.me.population.index.cell.data)[self.me.row]
        cdef int32_t seen = (<CellIndex>home(self.me)).cell_data.seen.number
        cdef Hit hit = Hit(NAN, NAN, NAN, NAN, cell, seen)
        if self.me.used.landed or not (
            (<CellIndex>home(self.me)).sees_its_moves and self.me.used.moved
        ):
            locate(self.me, cell, &hit)
        return hit

    cdef Near mobility_field(self) noexcept nogil:
        cdef Near near
        mobility_field(self.me, &near)
        return near

    cdef Near perceived_cells(self) noexcept nogil:
        cdef Near near
        perceived_cells(self.me, &near)
        return near

    cdef Near empty(self, Near cells) noexcept nogil:
        keep_empty(self.me, cells, &cells)
        return cells

    cdef int32_t random_cell(self, bint empty=False) noexcept nogil:
        cdef Near near
        cdef Py_ssize_t before = self.me.hits.count
        cdef PyObject* index = home(self.me)
        cdef int32_t cell = -1, here = origin_of(self.me), size = 0
        if mobility_size(self.me, &size) != OK:
            return -1
        cdef Py_ssize_t choices = 0
        cdef const Hit* steps = (
            NULL if empty else (<CellIndex>index).mobility.offsets(here, size, &choices)
        )
        if steps != NULL and choices:
            cell = here + steps[next_below(&self.me.stream, choices)].row
        elif count_moves(self.me, empty, &near) == OK and near.count:
            cell = kth_move(self.me, empty, near, next_below(&self.me.stream, near.count))
        self.me.hits.count, self.me.used.drawn = before, cell + 1
        return cell

    cdef Status move_to(self, int32_t cell) noexcept nogil:
        cdef Status status = move_to(self.me, cell)
        return self.me.land() if status == OK and self.me.engine.in_turn else status

    cdef double edge_weight(self, const Hit* found) noexcept nogil:
        cdef double weight
        edge_weight(self.me, found, &weight)
        return weight

    cdef Near perceptions(self, Filter kind) noexcept nogil:
        cdef Near near
        self.me.look(NAN, kind, &near)
        return near

    cdef Near agents_at(self, const Hit* cell, Filter kind) noexcept nogil:
        cdef Near near
        agents_at(self.me, cell, kind, &near)
        return near

    cdef Py_ssize_t count_equal(self, Filter kind, int column, double value) noexcept nogil:
        cdef Py_ssize_t before = self.me.hits.count
        note_column_read(self.me, column)
        cdef Py_ssize_t count = count_in_square(self.me, kind, column, value)
        if count < 0:
            count = self.where(self.perceptions(kind), column, reductions.EQUAL, value).count
            self.me.hits.count = before
        return count

    cdef Py_ssize_t count_equal_int(self, Filter kind, int column, int64_t value) noexcept nogil:
        cdef Py_ssize_t before = self.me.hits.count
        note_column_read(self.me, column)
        cdef Py_ssize_t count = count_in_square(self.me, kind, column, <double>value)
        if count < 0:
            count = self.where_int(self.perceptions(kind), column, reductions.EQUAL, value).count
            self.me.hits.count = before
        return count
