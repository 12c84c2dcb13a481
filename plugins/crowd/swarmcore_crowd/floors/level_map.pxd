cimport cython
from libc.stdint cimport int32_t

cimport swarmcore.kernel.abi


# One level. Only a flight has the values from `rise` on.
ctypedef struct LevelRow:
    double shift_x    # from the drawing to the sheet
    double shift_y
    double elevation  # at its bottom
    double rise
    double bottom_x   # the middle of its bottom, on the sheet
    double bottom_y
    double up_x       # the unit vector from there to the middle of its top
    double up_y
    double run        # the distance between the two; 0 unless it is a flight
    double cosine     # of its slope
    double limit      # m/s along the incline
    double has_steps  # 1 if people take it at their speeds on stairs
    double belt       # the speed of an escalator in plan; negative if it runs down


# Which level lies where on the sheet.
@cython.final
cdef class LevelMap:
    cdef object memory  # the arrays that the next two point into
    cdef const LevelRow* levels
    cdef const int32_t* cells  # a raster of the numbers of levels
    cdef double left, bottom, scale
    cdef Py_ssize_t columns, rows
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t floors  # which come first. The other levels are convex


cdef inline int32_t level_at(LevelMap map, double x, double y) noexcept nogil:
    """A point between the levels counts as on the first."""
    x, y = (x - map.left) * map.scale, (y - map.bottom) * map.scale
    if not (0 <= x < map.columns and 0 <= y < map.rows):
        return 0
    return map.cells[<Py_ssize_t>y * map.columns + <Py_ssize_t>x]


cdef inline double height_at(const LevelRow* level, double x, double y) noexcept nogil:
    if level.run == 0:
        return level.elevation
    cdef double up = (x - level.bottom_x) * level.up_x + (y - level.bottom_y) * level.up_y
    return level.elevation + level.rise * min(max(up / level.run, 0.0), 1.0)
