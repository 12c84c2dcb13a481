"""Turn Python arguments into C values and arrays, or say which argument is wrong and why."""

from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.number cimport PyIndex_Check, PyNumber_Index
from cpython.sequence cimport PySequence_GetItem

from reprlib import repr as brief

import numpy

from swarmcore.kernel.errors import InputError

cdef frozenset PLAIN = frozenset([numpy.ndarray, list, tuple, float, int, bool, str])
cdef tuple ABSENT_TYPES = ("NAType", "NaTType")  # of pandas


cdef object as_int(object value, str name):
    if not PyIndex_Check(value):
        raise TypeError(f"{name} must be an integer, not {brief(value)}")
    return PyNumber_Index(value)


cdef object out_of_range(object value, str name, object low, object high):
    # Python refuses to print an integer of thousands of digits.
    shown = value if value.bit_length() < 256 else f"a number of {value.bit_length()} bits"
    return InputError(f"{name} is {shown}, which is out of range; use {low} to {high}")


cdef int64_t whole(object value, str name, int64_t low, int64_t high) except? -1:
    cdef int overflow = 0
    if not PyLong_CheckExact(value):
        value = as_int(value, name)
    cdef int64_t result = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow or not low <= result <= high:
        raise out_of_range(value, name, low, high)
    return result


cdef uint64_t uint64(object value, str name) except? 1:
    value = as_int(value, name)
    if value < 0 or value.bit_length() > 64:
        raise out_of_range(value, name, 0, "2**64 - 1")
    return value


cdef list read_fields(object state, str what, tuple keys):
    if not isinstance(state, dict) or set(state) != set(keys):
        raise InputError(
            f"the state of {what} must be a dict of {', '.join(keys)}, not {brief(state)}; "
            "pass what state() returned"
        )
    return [state[key] for key in keys]


cdef str library_of(object values):
    """The library of tables or masked arrays that made them; else None."""
    if type(values) is range or type(values) in PLAIN:
        return None
    module = type(values).__module__
    library = "masked" if module.startswith("numpy.ma") else module.partition(".")[0]
    return library if library in ("masked", "pandas", "polars", "pyarrow") else None


cdef Py_ssize_t count_missing(object values) except -1:
    library = library_of(values)
    if library == "masked":
        return numpy.ma.count_masked(values)
    if library == "pandas" and getattr(values, "ndim", 0) == 2:
        return sum([count_missing(column) for _, column in values.items()])
    if library == "pandas" and hasattr(values, "isna"):
        return values.isna().sum()  # NaN too, which is what pandas makes of an empty cell
    if library == "polars" and hasattr(values, "null_count"):
        return numpy.asarray(values.null_count()).sum()
    if library == "pyarrow":
        columns = getattr(values, "columns", [values])
        return sum([getattr(decoded(column), "null_count", 0) for column in columns])
    return 0


cdef object decoded(object column):
    """Arrow does not count the nulls in a dictionary, and may convert others as if present."""
    is_dictionary = hasattr(getattr(column, "type", None), "index_type")
    return column.cast(column.type.value_type) if is_dictionary else column


cdef object stacked(object frame):
    """A row for each row. NumPy would make objects of the nullable numbers of pandas."""
    is_pandas = library_of(frame) == "pandas"
    columns = [column for _, column in frame.items()] if is_pandas else None
    if columns is None:
        columns = frame.get_columns() if library_of(frame) == "polars" else frame.columns
    arrays = [numpy.asarray(column) for column in columns]
    return numpy.column_stack(arrays) if arrays else numpy.empty((len(frame), 0))


def all_present(values):
    """The values themselves, unless some are missing: NumPy would take those for data.

    A table becomes an array with its rows.
    """
    if missing := count_missing(values):
        raise InputError(
            f"this {type(values).__name__} has {missing:,} missing or masked values; fill them "
            "in, or leave their rows out"
        )
    is_table = library_of(values) is not None and hasattr(type(values), "columns")
    return stacked(values) if is_table else values


def by_position(values):
    """An array for what pandas, Polars or Arrow made, or a masked array. Anything else stays."""
    return values if library_of(values) is None else numpy.asarray(all_present(values))


def whole_numbers(values):
    """As `by_position`, with integers for whole floats: a column that had gaps holds those."""
    if library_of(values) is None:
        return values
    array = by_position(values)
    if array.dtype.kind != "f":
        return array
    exact_below = 2.0 ** (numpy.finfo(array.dtype).nmant + 1)
    is_whole = (array == numpy.floor(array)) & (numpy.abs(array) < exact_below)
    return array.astype(numpy.int64) if is_whole.all() else array


def split_missing(values):
    """The values of a column that are present, and a mask of those that are not. NaN is not."""
    library = library_of(values)
    if library == "pandas" and getattr(values, "ndim", 0) == 1:
        missing = numpy.asarray(values.isna())
        values = numpy.asarray(values[~missing])
    elif library == "polars" and hasattr(values, "is_null"):
        missing, values = values.is_null().to_numpy(), values.drop_nulls().to_numpy()
    elif library == "pyarrow" and hasattr(values, "is_null"):
        values = decoded(values)
        missing, values = numpy.asarray(values.is_null()), numpy.asarray(values.drop_null())
    elif library == "masked":
        missing, values = numpy.ma.getmaskarray(values).copy(), values.compressed()
    else:  # as objects, since NumPy would make text of numbers that stand among strings
        is_list = isinstance(values, (list, tuple))
        values = numpy.array(values, object) if is_list else numpy.asarray(values)
        missing, values = numpy.zeros(values.shape, bool), values.ravel()
    if values.dtype.kind == "O":
        absent = numpy.fromiter(map(is_absent, values), bool, len(values))
    elif values.dtype.kind == "f":
        absent = numpy.isnan(values)
    else:
        return values, missing
    missing = missing.copy()
    missing[~missing] = absent
    return values[~absent], missing


def is_absent(value):
    return value is None or value is numpy.ma.masked or type(value).__name__ in ABSENT_TYPES or (
        isinstance(value, (float, numpy.floating)) and value != value
    )


cdef object item_at(object sequence, Py_ssize_t index):
    if isinstance(sequence, (list, tuple)) or (library := library_of(sequence)) is None:
        return PySequence_GetItem(sequence, index)
    if hasattr(type(sequence), "columns"):
        raise TypeError("cannot choose from a table; give one of its columns, or range(len(table))")
    one = all_present(getattr(sequence, "iloc", sequence)[index:index + 1])
    return one.to_pylist()[0] if library == "pyarrow" else next(iter(one))


def array_of(given, dtype=None):
    """Ragged rows and the like give an array of one None, which any check for numbers refuses."""
    given = all_present(given)
    try:
        return numpy.asarray(given, dtype)
    except (TypeError, ValueError, OverflowError):
        return numpy.asarray(None)
