from swarmcore.kernel.random cimport Stream
from swarmcore.spaces.box cimport Box
from swarmcore.spaces.continuous.walls cimport Walls
from swarmcore.spaces.space cimport Space


# Nothing changes after construction, so any number of threads may call these methods at once.
# Points, steps and offsets are 3 finite doubles, the third 0 in 2-D. `start` must be a point that
# the space holds.
cdef class ContinuousSpace(Space):
    cdef Box box                    # dims is 0 until __init__ has succeeded
    cdef double skin                # how far short of a wall or the border a blocked move stops
    cdef readonly Walls walls       # None where there are no obstacles and no plan
    cdef readonly tuple obstacles   # as Circles and shapely polygons
    cdef readonly object plan       # the walkable area before obstacles, or None
    # Triangles that cover the walkable area, where it is too small a share of the box to find by
    # chance: a corner, two edges from it, and the area of all rows up to this one.
    cdef const double[:, ::1] patches
    cdef bint patched               # whether draw() uses them

    # One straight move, wrapped or stopped. True if the whole way was free. `end` may be `start`.
    cdef bint travel(self, const double* start, const double* step, double* end) noexcept nogil
    # Whether the point is in the box and walkable. The border is; a point on a wall is not.
    cdef bint holds(self, const double* point) noexcept nogil
    # Whether the segment from `start` to `start + offset` touches no wall and stays in the space.
    cdef bint sees(self, const double* start, const double* offset) noexcept nogil
    # The offset to the nearest point of a wall or the border, if one is within `reach` (inclusive,
    # and possibly infinite).
    cdef bint wall_near(self, const double* point, double reach, double* offset) noexcept nogil
    # The distance to the first wall or the border along a unit direction, or else `reach`.
    cdef double ray(self, const double* start, const double* direction,
                    double reach) noexcept nogil
    # A uniform walkable point. False if the obstacles leave no room.
    cdef bint draw(self, Stream* stream, double* point) noexcept nogil
