from libc.stdint cimport int64_t, uint8_t, uint32_t

from swarmcore.kernel.pool cimport Pool
from swarmcore.spaces.index.cell_table cimport CellTable


# A row on its way to its slot.
ctypedef struct SortItem:
    uint32_t row
    uint32_t bucket

# One counting sort. The owner sets the first five fields, and keeps the buffers between sorts.
ctypedef struct Sort:
    CellTable* table        # to fill: it has its tiling and buckets, and room for every row
    const double* axis[3]   # coordinates, by row
    const int64_t* ids      # by row; NULL if they ascend with the rows
    const uint8_t* alive    # by row; NULL if all are
    Py_ssize_t rows         # how many, dead ones included
    Py_ssize_t batch_rows   # rows in a batch
    Py_ssize_t stripes      # how many
    int stripe_bits         # a stripe has 2 ** stripe_bits buckets
    uint32_t* row_buckets   # by row
    SortItem* items         # the living rows, by (stripe, row)
    uint32_t* tallies       # by (batch, stripe): a count, then a place in `items`
    Py_ssize_t rooms[3]     # of those three buffers
    uint32_t borders[257]   # by stripe: its first ticket, which is also its first slot


# Fill the table's starts and slots, and return how many points it got. `pool` may be None.
cdef Py_ssize_t sort_into_cells(Sort* sort, Pool pool) except -1
cdef void free_sort(Sort* sort) noexcept nogil
