"""The storage of a population: contiguous columns, with rows in any order.

Row numbers are never shown to a model. `order` lists the rows by id, which is how everything
outside a phase reads them. A death only marks its row, so that it costs O(1) and rows stay put
during a phase; the marked rows are removed when something needs the whole table.
"""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from swarmcore.kernel.buffer cimport checked, grow

import numbers

import numpy as np

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError

cdef dict DTYPES = {
    FLOAT: np.dtype(np.float64),
    INT: np.dtype(np.int64),
    BOOL: np.dtype(np.bool_),
    BYTE: np.dtype(np.uint8),
    INDEX: np.dtype(np.int32),
    OBJECT: None,
}
cdef Py_ssize_t MAX_ROWS = 2**28  # as many as the spatial index holds
cdef Py_ssize_t COPY_GRAIN = 1 << 16


cdef char* address(object array) except? NULL:
    """The first byte of a contiguous array that the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef char* first = <char*>view.buf
    PyBuffer_Release(&view)
    return first


cdef object misfit(Column column, object value):
    holds = {FLOAT: "numbers", BOOL: "True or False"}.get(column.values.type, "64-bit integers")
    return InputError(
        f"column {column.name!r} holds {holds}, so it cannot take {value!r}; "
        "convert the value, or declare the column with another type"
    )


cdef class Column:
    def __dealloc__(self):
        free(self.start)

    cdef int set_coding(self, object coding) except -1:
        self.coding, self.is_reference = coding, coding.is_reference
        self.by_code, self.by_value = coding.by_code, coding.by_value
        self.values.is_label = coding.is_label

    cdef object value_at(self, const char* data, Py_ssize_t row):
        value = object_at(data, self.values.type, row)
        if self.coding is None:
            return value
        if self.by_code is not None and value in self.by_code:
            return self.by_code[value]
        return self.coding.decode(value)

    cdef Number number(self, object value) except *:
        """Convert one value, refusing any that the column would change."""
        cdef Number number
        if self.coding is not None:
            code = None
            if self.by_value is not None and type(value).__hash__ is not None:
                code = self.by_value.get(value)
            number.whole = self.coding.encode(value, self.name) if code is None else code
            return number
        cdef bint plain = type(value) is float or type(value) is int or type(value) is bool
        if not (plain or isinstance(value, (numbers.Real, np.bool_))):
            raise misfit(self, value)
        try:
            if self.values.type == FLOAT:
                number.real = value
                return number
            whole = value if type(value) is int else int(value)
            number.whole = whole
        except (OverflowError, ValueError):
            raise misfit(self, value) from None
        if whole != value or (self.values.type == BOOL and not 0 <= number.whole <= 1):
            raise misfit(self, value)
        return number

    def encode(self, values):
        """An array as the column stores it, from values as a model gives them."""
        if self.coding is None:
            return self.cast(values)
        return self.coding.encode_array(values, self.name)

    def cast(self, values):
        """Convert an array of numbers or codes, refusing any that the column would change."""
        values = np.asarray(all_present(values))
        if values.dtype == self.dtype:
            return values
        if values.dtype.kind == "b" or (values.dtype.kind in "iu" and self.values.type == FLOAT):
            return values.astype(self.dtype)  # which changes none, or rounds as Python does
        if values.dtype.kind not in "biuf":
            for value in values.ravel().tolist():
                self.number(value)
        with np.errstate(invalid="ignore"):
            converted = values.astype(self.dtype)
        if self.values.type != FLOAT:
            is_too_large = values.dtype.kind == "f" and values >= 2.0**63  # may convert to itself
            changed = values[(converted != values) | is_too_large]
            if changed.size:
                raise misfit(self, changed.tolist()[0])
        return converted

    cdef int adopt(self, object array, object seen_array) except -1:
        if self.values.type == OBJECT:
            self.values.data = <char*>PySequence_Fast_ITEMS(array)
        else:
            self.values.data = address(array)
        if seen_array is not None:
            self.values.seen = address(seen_array)
        self.array, self.seen_array = array, seen_array


ctypedef struct Publishing:
    Values** columns
    int count


cdef void publish_chunk(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef Values* column
    cdef int k
    for k in range((<Publishing*>job).count):
        column = (<Publishing*>job).columns[k]
        memcpy(column.seen + begin * column.width, column.data + begin * column.width,
               (end - begin) * column.width)


cdef inline void fill(Values column, Py_ssize_t first, Py_ssize_t count, Number value) noexcept:
    """It takes a copy of the column, so the compiler knows that its width stays the same."""
    cdef Py_ssize_t row
    for row in range(first, first + count):
        store(&column, row, value)


cdef void squeeze(
    char* data, int width, const int32_t* kept, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(first, count):
        copy_value(data, row, data, kept[row], width)


cdef class Table:
    def __cinit__(self):
        self.columns = {}
        self.numeric = []
        self.held = []
        self.in_id_order = True
        self.order_array = np.empty(0, np.int32)
        self.add_column("id", INT, 0, "identity", False)
        self.add_column("_alive", BOOL, True, "scratch", False)
        self._refresh()

    def __dealloc__(self):
        free(self.shown)
        free(self.changed)

    cdef Column add_column(self, str name, ValueType type, object default, str role, bint visible):
        """Add a column, with `default` in every row.

        Its role is "state" (the world's to write), "place" and "identity" (changed by methods
        only), "memory" (an agent's own), "engine" (saved, never shown) or "scratch" (not saved).
        """
        cdef Py_ssize_t shown_room = self.n_shown
        if name in self.columns:
            raise InputError(f"there is a column {name!r} already; choose another name")
        grow(&self.shown, &shown_room, self.n_shown + 1, sizeof(Values*))
        cdef Column column = Column.__new__(Column)
        column.name, column.role, column.visible = name, role, visible
        column.dtype = DTYPES[type]
        column.values.type, column.values.is_label = type, type == BOOL
        if type == OBJECT:
            column.values.width = sizeof(PyObject*)
            column.adopt([None] * self.room, None)
        else:
            column.values.width = column.dtype.itemsize
            column.initial = column.number(default)
            array = np.full(self.room, default, column.dtype)
            column.adopt(array, array.copy() if visible else None)
        self.columns[name] = column
        (self.held if type == OBJECT else self.numeric).append(column)
        if visible:
            self.shown[self.n_shown] = &column.values
            self.n_shown += 1
        return column

    cdef int _refresh(self) except -1:
        self.ids = <int64_t*>(<Column>self.numeric[0]).values.data
        self.alive = <uint8_t*>(<Column>self.numeric[1]).values.data
        self.order = <int32_t*>address(self.order_array)

    cdef int _grow(self, Py_ssize_t room) except -1:
        cdef Column column
        try:
            for column in self.columns.values():
                if column.values.type == OBJECT:
                    column.adopt(column.array + [None] * (room - len(column.array)), None)
                else:
                    column.adopt(
                        enlarged(column.array, self.rows, room),
                        enlarged(column.seen_array, self.rows, room) if column.visible else None,
                    )
            self.order_array = enlarged(self.order_array, self.rows, room)
            self.room = room
        finally:
            self._refresh()

    cdef Py_ssize_t append(self, Py_ssize_t count, int64_t first_id) except -1:
        """Add rows of defaults, with ids above all that came before. Returns the first row."""
        cdef Py_ssize_t first = self.rows, row
        cdef Column column
        if first + count > self.room:
            if first + count > MAX_ROWS:
                raise InputError(f"a population holds at most {MAX_ROWS:,} agents; add fewer")
            self._grow(min(max(first + count, self.room + self.room // 2, 16), MAX_ROWS))
        checked(first + count, self.room + 1)
        for column in self.numeric:
            fill(column.values, first, count, column.initial)
        for row in range(first, first + count):
            self.ids[row] = first_id + row - first
            self.order[row] = <int32_t>row
        self.rows += count
        return first

    cdef int32_t row_of(self, int64_t id) noexcept nogil:
        """The row of a living agent, or -1."""
        if self.rows == 0 or id < self.ids[self.order[0]]:
            return -1
        # Ids ascend by at least one, so this index is an upper bound, and exact until a death.
        cdef Py_ssize_t low = 0, high = min(self.rows - 1, id - self.ids[self.order[0]]), middle
        if self.ids[self.order[high]] != id:
            while low < high:
                middle = (low + high) // 2
                if self.ids[self.order[middle]] < id:
                    low = middle + 1
                else:
                    high = middle
        cdef int32_t row = self.order[checked(high, self.rows)]
        return row if self.ids[row] == id and self.alive[row] else -1

    cdef int mark_dead(self, int32_t row) except -1:
        cdef Column column
        self.alive[checked(row, self.rows)] = False
        self.dead += 1
        for column in self.held:
            column.array[row] = None

    cdef int compact(self) except -1:
        """Drop the dead rows. The rest keep their order, under new numbers."""
        cdef Py_ssize_t row, count = 0, first = 0, place = 0
        cdef Column column
        scratch = np.empty(self.rows, np.int32)
        cdef int32_t* kept = <int32_t*>address(scratch)
        if not self.in_id_order:
            for row in range(self.rows):
                kept[row] = <int32_t>count
                count += self.alive[row]
            for row in range(self.rows):
                if self.alive[self.order[row]]:
                    self.order[place] = kept[self.order[row]]
                    place += 1
            count = 0
        cdef const uint8_t* alive = self.alive
        for row in range(self.rows):
            kept[count] = <int32_t>row
            count += alive[row]
        while first < count and kept[first] == first:
            first += 1
        cdef list objects
        for column in self.columns.values():
            if column.values.type == OBJECT:
                objects = column.array
                for row in range(first, count):
                    objects[row], objects[kept[row]] = objects[kept[row]], None
            elif column.name != "_alive":
                squeeze(column.values.data, column.values.width, kept, first, count)
                column.stale = column.visible
        memset(self.alive, 1, count)
        self.rows, self.dead, self.stale = count, 0, True
        self.renumbered += 1

    cdef int permute(self, object old_rows) except -1:
        """Make row k what row old_rows[k] was. No row may be dead."""
        cdef Column column
        old_rows = old_rows.astype(np.intp)
        for column in self.columns.values():
            if column.values.type == OBJECT:
                objects = column.array
                objects[:self.rows] = [objects[row] for row in old_rows.tolist()]
                column.adopt(objects, None)
            else:
                column.array[:self.rows] = column.array.take(old_rows)
                column.stale = column.visible
        new_rows = np.empty(self.rows, np.int32)
        new_rows[old_rows] = np.arange(self.rows, dtype=np.int32)
        self.order_array[:self.rows] = new_rows[self.order_array[:self.rows]]
        self.in_id_order, self.stale = False, True
        self.renumbered += 1

    cdef int publish(self, Pool pool, bint everything) except -1:
        """Bring `seen` up to date in every column, or only in those marked stale."""
        cdef Publishing job
        cdef Values* one
        cdef Column column
        self.published += everything or self.stale
        if everything:
            note_all_changed(self)
            job.columns, job.count = self.shown, self.n_shown
            pool.run(publish_chunk, &job, self.rows, COPY_GRAIN)
        if not self.stale:
            return 0
        for column in self.columns.values():
            if column.stale and not everything:
                one = &column.values
                job.columns, job.count = &one, 1
                pool.run(publish_chunk, &job, self.rows, COPY_GRAIN)
            column.stale = False
        self.stale = False

    cdef object read(self, Column column, object indices):
        """A copy of the values at these places of the id order. No row may be dead."""
        if column.values.type == OBJECT:
            return [column.array[row] for row in self.order_array[:self.rows][indices].tolist()]
        if self.in_id_order and type(indices) is slice:
            return column.array[:self.rows][indices].copy()
        return column.array[self.order_array[:self.rows][indices]]

    cdef int write(self, Column column, object indices, object values) except -1:
        if column.values.type == OBJECT:
            for row, value in zip(self.order_array[:self.rows][indices].tolist(), values):
                column.array[row] = value
            return 0
        note_all_changed(self)
        column.values.is_written = True
        if self.in_id_order:
            column.array[:self.rows][indices] = column.cast(values)
        else:
            column.array[self.order_array[:self.rows][indices]] = column.cast(values)
        are_many = type(indices) is slice or getattr(indices, "size", 0) > self.rows // 8
        if column.visible and are_many:
            column.stale = self.stale = True
        elif column.visible:
            rows = self.order_array[:self.rows][indices]
            column.seen_array[rows] = column.array[rows]
            self.published += 1


cdef object enlarged(object array, Py_ssize_t used, Py_ssize_t room):
    larger = np.empty(room, array.dtype)
    larger[:used] = array[:used]
    return larger
