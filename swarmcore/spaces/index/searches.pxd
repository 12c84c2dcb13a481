from libc.stdint cimport int64_t

from swarmcore.spaces.cell_list cimport CellList


# A point that a search found.
ctypedef struct Match:
    double d2   # its squared distance, for a search that ranks by it; otherwise 0
    int64_t id

# What a search found, and what it cost. Start from all zeros; the owner frees `at`.
ctypedef struct Matches:
    Match* at         # by (d2, id)
    Py_ssize_t count
    Py_ssize_t room
    double radius     # about how far the search had to look
    double cells      # how many cells it visited
    double points     # how many points it tested


# In all three, `ids` is the id column by row, and no Python code runs unless memory runs out.
# A centre lies in the box along an axis that wraps, and anywhere along the others.
cdef int find_within(CellList cells, const int64_t* ids, const double* centre, double radius,
                     Matches* matches) except -1
cdef int find_nearest(CellList cells, const int64_t* ids, const double* centre, Py_ssize_t k,
                      double within, Matches* matches) except -1
# Faces are included. Where an axis wraps, corners lie anywhere, and low > high crosses the seam.
cdef int find_in_block(CellList cells, const int64_t* ids, const double* low, const double* high,
                       Matches* matches) except -1
