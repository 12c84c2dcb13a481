from libc.stdint cimport int32_t, int64_t, uint64_t

from swarmcore.model.ground cimport Ground


# Draw a cell for each of `count` newcomers, keyed by its id. The ground is left as it was.
cdef int draw_cells(Ground ground, object how, uint64_t seed, const int64_t* ids, int32_t* cells,
                    Py_ssize_t count) except -1
