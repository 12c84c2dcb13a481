# Python arguments to C values, with a message that names the argument.
from libc.stdint cimport int64_t, uint64_t

cimport swarmcore.kernel.abi

# An integer from `low` to `high` inclusive. TypeError for a float, InputError outside the range.
cdef int64_t whole(object value, str name, int64_t low, int64_t high) except? -1
# Likewise, from 0 to 2**64 - 1.
cdef uint64_t uint64(object value, str name) except? 1
# The values under `keys` of a saved dict. InputError unless it has exactly those keys.
cdef list read_fields(object state, str what, tuple keys)
# The item at a position of a sequence, or of a column of pandas, Polars or Arrow.
cdef object item_at(object sequence, Py_ssize_t index)
