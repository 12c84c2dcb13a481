"""One rank's rows of a population, and the rows that come from other ranks or go to them.

Migrants stay, and ghosts (read-only copies) last for one phase. Neither is a birth or a death. A
new row is appended and merged into the id order, and the last rows fill the places of those that
leave, so the cost is one pass over the order and none over the columns.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memmove

from swarmcore.kernel.buffer cimport checked
from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.model.link_store cimport AgentRow, LinkEnd, LinkList, LinkStore
from swarmcore.model.phase.wake_queue cimport WakeQueue
from swarmcore.model.space_index cimport SpaceIndex
from swarmcore.model.table cimport Column, Table, address, publish_row

import numpy as np

cdef Py_ssize_t MAX_ROWS = 2**28  # of a table

# An end of a link, in a form that can travel with its agent.
ctypedef packed struct EndRecord:
    int64_t holder
    int64_t other
    double weight
    uint8_t population  # of the holder
    uint8_t other_population
    uint8_t layer
    uint8_t inward

END = np.dtype([
    ("holder", "i8"), ("other", "i8"), ("weight", "f8"), ("population", "u1"),
    ("other_population", "u1"), ("layer", "u1"), ("inward", "u1"),
])


@cython.final
cdef class Shard:
    cdef readonly Engine engine
    cdef readonly dict limits  # as the population was declared
    cdef readonly PopulationData population
    cdef Table table
    cdef SpaceIndex index
    cdef Py_ssize_t unsorted  # migrants since the rows were last put in cell order

    def __cinit__(self, Engine engine not None, PopulationData population not None, limits=None):
        self.engine, self.population, self.limits = engine, population, limits
        self.table, self.index = population.table, population.index

    @property
    def first_ghost(self):
        return self.table.first_ghost

    @property
    def ghosts(self):
        return self.table.end_ghost - self.table.first_ghost

    def has_column(self, str name):
        return name in self.table.columns

    def array(self, str name):
        """A column in storage order, not copied. For objects it is a list, with spare places."""
        cdef Column column = self.table.columns[name]
        return column.array if column.dtype is None else column.array[:self.table.rows]

    def greatest(self, str name):
        """The greatest value that a limit of this name has here."""
        return self.greatest_of(self.limits.get(name) or 0)

    def greatest_of(self, limit):
        """The greatest value of a column, given by name. A number stands for itself."""
        values = self.array(limit) if isinstance(limit, str) else [limit]
        return float(np.fmax.reduce(values, initial=0))

    def rows_of(self, const int64_t[:] ids not None):
        """The row of each id; -1 for an agent that is not on this rank."""
        rows = np.empty(ids.shape[0], np.int32)
        cdef int32_t[::1] row = rows
        cdef Py_ssize_t k
        for k in range(ids.shape[0]):
            row[k] = self.table.row_of(ids[k])
        return rows

    def drop_dead(self):
        """Drop the dead rows, and publish what the world has written."""
        self.population.drop_dead()
        self.table.publish(self.engine.pool, False)

    def sort(self):
        """Put the rows in cell order if that pays. All ranks must call it, before ghosts come."""
        self.engine.make_current(self.population, True, False)
        if (self.index.scattered() or 4 * self.unsorted > self.table.rows) and (
            self.index.senses or self.index.solid or self.population.in_range
        ):
            self.unsorted = 0
            self.index.forget()
            self.index.prepare(self.engine.pool, True)

    def reserve(self, Py_ssize_t count):
        """Make room for a bulk of new rows, and for the migrants and ghosts that will follow.

        A table that grew for those would leave its old columns behind in the heap.
        """
        cdef Py_ssize_t rows = self.table.rows + count
        if rows > self.table.room and count > self.table.rows and rows + rows // 8 <= MAX_ROWS:
            self.table._grow(rows + rows // 8)

    def arrive(self, dict columns not None, bint ghosts):
        """Append rows. Columns that are not given keep their defaults."""
        cdef Table table = self.table
        cdef Py_ssize_t count = len(columns["id"]), first = table.append(count, 0), row
        cdef Column column
        for name, values in columns.items():
            column = table.columns[name]
            if column.dtype is None:
                for row in range(count):
                    column.array[first + row] = values[row]
            else:
                column.array[first:first + count] = values
        self.merge(first, (first + np.argsort(columns["id"])).astype(np.int32))
        self.index.forget()
        for row in range(first, first + count):
            publish_row(table, row)
            self.index.crossed(<int32_t>row, 1)
            if self.population.wake_queue is not None and not ghosts:
                (<WakeQueue>self.population.wake_queue).set(<int32_t>row)
        if ghosts:
            table.first_ghost, table.end_ghost = first, first + count
        else:
            self.unsorted += count

    cdef int merge(self, Py_ssize_t end, const int32_t[::1] newcomers) except -1:
        """Merge new rows into the id order, from the back so that each entry moves once."""
        cdef int32_t* order = self.table.order
        cdef const int64_t* ids = self.table.ids
        cdef Py_ssize_t k, low, high, middle
        for k in range(newcomers.shape[0] - 1, -1, -1):
            low, high = 0, end
            while low < high:
                middle = (low + high) // 2
                if ids[order[middle]] < ids[newcomers[k]]:
                    low = middle + 1
                else:
                    high = middle
            memmove(order + low + k + 1, order + low, (end - low) * sizeof(int32_t))
            order[checked(low + k, self.table.rows)], end = newcomers[k], low
            self.table.in_id_order = False

    def drop_ghosts(self):
        rows = np.arange(self.table.first_ghost, self.table.end_ghost)
        self.table.first_ghost = self.table.end_ghost = 0
        self.leave(rows)

    def leave(self, rows):
        """Take out living rows, given in ascending order."""
        cdef Table table = self.table
        cdef Py_ssize_t staying = table.rows - len(rows), k, kept = 0
        cdef Column column
        cdef int32_t row
        if staying == table.rows:
            return
        cdef const int32_t[::1] leaving = rows.astype(np.int32)
        self.index.forget()
        for row in leaving:
            self.index.crossed(<int32_t>checked(row, table.rows), -1)
        holes, moved = rows[rows < staying], np.zeros(len(rows), np.int32)
        moved[rows[len(holes):] - staying] = -1
        fillers = staying + np.flatnonzero(moved == 0)
        moved[fillers - staying] = holes
        vacated = np.zeros(staying if len(holes) else 1, np.uint8)
        vacated[holes] = 1
        cdef const int32_t* new_row = <int32_t*>address(moved)
        cdef const uint8_t* is_hole = <uint8_t*>address(vacated)
        cdef bint has_holes = len(holes) > 0
        cdef int32_t* order = table.order
        for k in range(table.rows):
            row = order[k]
            if row >= staying:
                row = new_row[row - staying]
            elif has_holes and is_hole[row]:
                row = -1
            order[kept] = row
            kept += row >= 0
        for column in table.numeric if has_holes else ():
            column.array[holes] = column.array[fillers]
            if column.visible:
                column.seen_array[holes] = column.seen_array[fillers]
        for column in table.held:
            for hole, filler in zip(holes.tolist(), fillers.tolist()):
                column.array[hole] = column.array[filler]
            for k in range(staying, table.rows):
                column.array[k] = None
        table.rows, table.in_id_order = staying, False
        table.published += 1

    def overwrite(self, const int32_t[:] rows not None, dict columns not None):
        """Change rows, even their places, with no check and no count of changes."""
        cdef int32_t row
        for name, values in columns.items():
            self.array(name)[np.asarray(rows)] = values
        self.index.forget()
        for row in rows:
            publish_row(self.table, checked(row, self.table.rows))

    def link_ends(self, rows, bint foreign=False):
        """The link ends of these rows; if `foreign`, only those that lead to another rank."""
        if self.population.links.slots[self.population.number] == NULL:
            return np.empty(0, END)
        rows = rows.astype(np.int32)
        ends = np.empty(list_ends(self.population, rows, foreign, NULL), END)
        list_ends(self.population, rows, foreign, <EndRecord*>address(ends.view(np.uint8)))
        return ends

    def release_links(self, rows):
        """Drop the link ends of rows that are leaving this rank. The opposite ends stay."""
        cdef int number = self.population.number
        for row in rows.tolist() if self.population.links.slots[number] != NULL else ():
            self.population.links.release(AgentRow(number, row))


cdef Py_ssize_t list_ends(PopulationData population, const int32_t[:] rows, bint foreign,
                          EndRecord* ends) noexcept:
    cdef LinkStore links = population.links
    cdef LinkList* held
    cdef LinkEnd* each
    cdef Py_ssize_t count = 0
    cdef int32_t row
    cdef int inward, k
    for row in rows:
        for inward in range(2):
            held = links.list_of(AgentRow(population.number, row), inward)
            for k in range(0 if held == NULL else held.count):
                each = &held.at[k]
                if each.row < 0 or (foreign and links.row_of(each) >= 0):
                    continue
                if ends != NULL:
                    ends[count] = EndRecord(
                        population.table.ids[row], each.id, each.weight, population.number,
                        each.population, each.layer, inward,
                    )
                count += 1
    return count


def link_counts(LinkStore links not None):
    """For each layer, the number of links whose source is on this rank."""
    return [links.counts[layer] for layer in range(links.n_layers)]


def change_ends(LinkStore links not None, ends, bint cut):
    """Make or cut those of these ends whose holder is here."""
    data = np.ascontiguousarray(ends, END).view(np.uint8)
    cdef const EndRecord* end = <EndRecord*>address(data)
    cdef AgentRow holder
    cdef Py_ssize_t _
    for _ in range(len(ends)):
        holder = AgentRow(end.population, (<Table>links.tables[end.population]).row_of(end.holder))
        if holder.row >= 0 and cut:
            links.remove_end(holder, end.inward, end.layer, end.other)
        elif holder.row >= 0:
            other = LinkEnd(end.other, end.weight, 0, end.other_population, end.layer)
            links.add_end(holder, end.inward, other)
        end += 1
