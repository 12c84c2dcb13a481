from libc.stdint cimport int64_t, uint64_t

from swarmcore.model.cells.fields cimport CellData


# An array with a cell for each of `count` new agents, keyed by its id. No count of a cell changes.
cdef object draw_cells(CellData cell_data, object how, uint64_t seed, int64_t first_id,
                       Py_ssize_t count)
