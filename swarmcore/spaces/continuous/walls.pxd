from swarmcore.spaces.box cimport Box
from swarmcore.spaces.continuous.wall cimport Vec
from swarmcore.spaces.continuous.wall_tree cimport Tree


# The walls of a 2-D box. They never change, so any number of threads may query them at once. All
# points lie in the box, its upper sides included. The border of the box is no wall here.
cdef class Walls:
    cdef Box box    # where it wraps, so do the queries
    cdef Tree tree  # no cells until index_walls() has filled it

    # Whether the point is outside every obstacle and on no wall.
    cdef bint clear(self, Vec point) noexcept nogil
    # Infinity if the path touches no wall, and does not close in to end within half of `gap` of
    # one. Otherwise the share of it, at most 1, that ends `gap` short of the first; negative if it
    # starts closer than that. The gap is at most the tree's pad.
    cdef double contact(self, Vec start, Vec end, double gap) noexcept nogil
    # The same for a step in a wrapped box. It takes time for each seam that it crosses.
    cdef double contact_around(self, Vec start, Vec step, double gap) noexcept nogil
    # The offset to the nearest point of a wall, if one is within `reach` (inclusive).
    cdef bint nearest(self, Vec point, double reach, Vec* offset) noexcept nogil


# Index segments (x, y, x, y; solid on the left) and circles (x, y, radius). The segments form
# closed rings. `enclosed` says that all beyond them is solid, as it is round a floor plan. `pad`
# is a length well above the rounding error of a coordinate in the box.
cdef Walls index_walls(const Box* box, const double[:, ::1] segments, const double[:, ::1] circles,
                       bint enclosed, double pad)
