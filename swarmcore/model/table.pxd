from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from swarmcore.kernel.pool cimport Pool


cdef enum ValueType:
    FLOAT   # double
    INT     # int64
    BOOL    # one byte, 0 or 1
    BYTE    # the engine's own small codes
    INDEX   # int32, the engine's own
    OBJECT  # PyObject*, held by a list

# A value on its way into a column: `real` for FLOAT, `whole` for INT and BOOL.
ctypedef union Number:
    double real
    int64_t whole

# A column as compiled code sees it. Its address is stable; the arrays move when the table grows.
ctypedef struct Values:
    char* data      # what the row's own agent reads and writes
    char* seen      # what other agents read: `data` as of the last commit. NULL if hidden
    ValueType type
    int width       # bytes a value
    int number      # from Engine.column_number, if it is visible; otherwise 0
    bint is_written  # perhaps, since phase/peers.pyx last looked
    bint is_label   # it holds booleans, categories or references


cdef inline double real_at(const char* data, ValueType type, Py_ssize_t row) noexcept nogil:
    if type == FLOAT:
        return (<const double*>data)[row]
    if type == INT:
        return <double>(<const int64_t*>data)[row]
    if type == INDEX:
        return (<const int32_t*>data)[row]
    return (<const uint8_t*>data)[row]


cdef inline Number load(const char* data, int width, Py_ssize_t row) noexcept nogil:
    cdef Number value
    if width == 8:
        value.whole = (<const int64_t*>data)[row]
    else:
        value.whole = (<const uint8_t*>data)[row] if width == 1 else (<const int32_t*>data)[row]
    return value


cdef inline void store(Values* column, Py_ssize_t row, Number value) noexcept nogil:
    if not column.is_written:  # threads share it, so it is written only once
        column.is_written = True
    if column.width == 8:
        (<int64_t*>column.data)[row] = value.whole
    elif column.width == 1:
        (<uint8_t*>column.data)[row] = <uint8_t>value.whole
    else:
        (<int32_t*>column.data)[row] = <int32_t>value.whole


cdef inline void copy_value(
    char* to, Py_ssize_t to_row, const char* source, Py_ssize_t row, int width
) noexcept nogil:
    if width == 8:
        (<int64_t*>to)[to_row] = (<const int64_t*>source)[row]
    elif width == 1:
        to[to_row] = source[row]
    else:
        (<int32_t*>to)[to_row] = (<const int32_t*>source)[row]


cdef inline object object_at(const char* data, ValueType type, Py_ssize_t row):
    if type == FLOAT:
        return (<const double*>data)[row]
    if type == INT:
        return (<const int64_t*>data)[row]
    if type == BOOL:
        return (<const uint8_t*>data)[row] != 0
    return <int64_t>real_at(data, type, row)


cdef class Column:
    cdef Values values
    cdef Number initial         # of a new row
    cdef readonly str name
    cdef readonly str role      # see Table.add_column
    cdef readonly object dtype  # None for OBJECT
    cdef readonly bint visible
    cdef bint stale             # `data` has changed, and all of `seen` must be copied again
    cdef object array           # owns `data`: an ndarray, or a list for OBJECT
    cdef object seen_array      # owns `seen`
    cdef readonly object coding  # the Coding of values that are stored as integers, or None
    cdef dict by_code, by_value  # of categories; otherwise None
    cdef bint is_reference
    # The values that the acting agents had when the phase began: see phase/peers.pyx.
    cdef int64_t* start
    cdef Py_ssize_t start_room
    cdef uint64_t start_phase

    cdef Number number(self, object value) except *
    cdef object value_at(self, const char* data, Py_ssize_t row)  # a reference comes as its id
    cdef int set_coding(self, object coding) except -1
    cdef int adopt(self, object array, object seen_array) except -1


cdef class Table:
    cdef dict columns           # name -> Column
    cdef list numeric           # the columns of numbers
    cdef list held              # the columns of objects
    cdef Values** shown         # the columns that have `seen`
    cdef int n_shown
    cdef Py_ssize_t rows        # in use, the dead included
    cdef Py_ssize_t dead        # rows that wait for compact()
    cdef Py_ssize_t room        # rows allocated
    cdef Py_ssize_t first_ghost, end_ghost  # these rows are copies of other ranks' agents
    cdef int64_t* ids           # by row
    cdef uint8_t* alive         # by row
    cdef int32_t* order         # the rows, by ascending id
    cdef object order_array     # owns `order`
    cdef bint in_id_order       # order[k] == k
    cdef bint stale             # some column is stale
    cdef uint64_t published     # counts the changes to any `seen`, for copies of it to check
    cdef uint64_t renumbered    # counts the times that rows have changed their numbers
    # The rows that have been published since phase/peers.pyx last looked.
    cdef int32_t* changed
    cdef Py_ssize_t n_changed   # more than `changed_room` says that any row may have changed
    cdef Py_ssize_t changed_room

    cdef Column add_column(self, str name, ValueType type, object default, str role, bint visible)
    cdef Py_ssize_t append(self, Py_ssize_t count, int64_t first_id) except -1
    cdef int32_t row_of(self, int64_t id) noexcept nogil
    cdef int mark_dead(self, int32_t row) except -1
    cdef int compact(self) except -1
    cdef int permute(self, object old_rows) except -1
    cdef int publish(self, Pool pool, bint everything) except -1
    cdef object read(self, Column column, object indices)
    cdef int write(self, Column column, object indices, object values) except -1
    cdef int _grow(self, Py_ssize_t room) except -1
    cdef int _refresh(self) except -1


cdef inline void publish_row(Table table, Py_ssize_t row) noexcept nogil:
    """Let other agents see what this row holds now."""
    cdef Values* column
    cdef int k
    table.published += 1
    if table.n_changed < table.changed_room:
        table.changed[table.n_changed] = <int32_t>row
    table.n_changed += 1
    for k in range(table.n_shown):
        column = table.shown[k]
        copy_value(column.seen, row, column.data, row, column.width)


cdef inline void note_all_changed(Table table) noexcept nogil:
    table.n_changed = table.changed_room + 1


cdef inline bint is_ghost(Table table, Py_ssize_t row) noexcept nogil:
    return table.first_ghost <= row < table.end_ghost


cdef inline Values* values_of(Column column) noexcept:
    return NULL if column is None else &column.values


cdef char* address(object array) except? NULL
