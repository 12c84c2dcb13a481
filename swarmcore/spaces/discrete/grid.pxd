from libc.stdint cimport int32_t

from swarmcore.spaces.discrete.space cimport CellSpace


# Cell (x, y, z) has the id (x * side[1] + y) * side[2] + z.
cdef class Grid(CellSpace):
    cdef int32_t side[3]      # cells along each axis; side[2] is 1 in 2-D
    cdef bint wraps_along[3]  # by axis: it joins its ends
    cdef bint hexagonal       # it is a HexGrid


cdef class HexGrid(Grid):
    pass


cdef inline void locate(Grid grid, int32_t cell, Py_ssize_t* at) noexcept nogil:
    """Write the coordinates of a cell to at[0:3]."""
    at[2] = 0
    if grid.side[2] > 1:
        at[2] = cell % grid.side[2]
        cell = cell // grid.side[2]
    at[0] = cell // grid.side[1]
    at[1] = cell % grid.side[1]


cdef inline Py_ssize_t shifted(Grid grid, const Py_ssize_t* at, const int32_t* by) noexcept nogil:
    """The id of the cell at `at + by`, or -1 beyond the border. No shift exceeds its side."""
    cdef Py_ssize_t cell = 0, to
    cdef int axis
    for axis in range(3):
        to = at[axis] + by[axis]
        if to < 0 or to >= grid.side[axis]:
            if not grid.wraps_along[axis]:
                return -1
            to += grid.side[axis] if to < 0 else -grid.side[axis]
        cell = cell * grid.side[axis] + to
    return cell
