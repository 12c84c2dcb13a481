from swarmcore.spaces.box cimport Box
from swarmcore.spaces.cell_list cimport Points


# Every two points at most `radius` apart, as an (m, 2) array of ids with the lower id first.
# The points are copied before any Python code can run, so such code may change them.
cdef object find_pairs(const Box* box, const Points* points, double radius)
