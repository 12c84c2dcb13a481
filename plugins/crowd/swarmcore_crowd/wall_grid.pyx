"""The walls near a person, at the cost of a look-up.

A person needs every wall within reach, at each step. So the plan is cut into squares, each with its
walls by distance, and a search ends at the first one that is too far.
"""

cimport cython
from libc.math cimport INFINITY, fmaxf, fminf, sqrt

from swarmcore.model.table cimport address

import numpy as np

FARTHEST = 3.0  # m, that anybody senses, unless a model asks for a floor with a longer reach
SQUARE, MOST_SQUARES = 0.5, 4_000_000

cdef enum:
    BLOCK = 16  # people that are tested against a wall at a time


cdef inline double offset_to(const double* wall, double x, double y, double* out) noexcept nogil:
    """From the nearest point to (x, y). Returns the share of the wall at which that point is."""
    cdef double dx = x - wall[0], dy = y - wall[1]
    cdef double share = min(max((dx * wall[2] + dy * wall[3]) * wall[4], 0.0), 1.0)
    out[0], out[1] = dx - share * wall[2], dy - share * wall[3]
    return share


cdef inline Py_ssize_t square_at(Floor floor, double x, double y) noexcept nogil:
    return (
        <Py_ssize_t>((y - floor.low[1]) * floor.scale) * floor.columns
        + <Py_ssize_t>((x - floor.low[0]) * floor.scale)
    )


def segments_of(area):
    """The walls of a shapely area, as rows (ax, ay, bx, by) with the area on the left."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    last = len(points) - 1
    segments = np.hstack([points[:last], points[1:]])[ring[:last] == ring[1:]]
    return segments[(segments[:, :2] != segments[:, 2:]).any(axis=1)]


@cython.final
cdef class Floor:
    def __cinit__(self, area, double reach=FARTHEST):
        import shapely

        self.area, self.reach = area, reach
        segments = segments_of(area)
        left, bottom, right, top = area.bounds
        side = max(SQUARE, sqrt((right - left) * (top - bottom) / MOST_SQUARES))
        side = max(side, (right - left + top - bottom) / MOST_SQUARES)
        self.low[0], self.low[1], self.scale = left, bottom, 1 / side
        self.columns, self.rows = int((right - left) / side) + 2, int((top - bottom) / side) + 2
        ways = segments[:, 2:] - segments[:, :2]
        ends = np.column_stack([segments[:, :2], ways, 1 / (ways * ways).sum(axis=1)])
        ends = np.ascontiguousarray(ends)
        self.ends = <double*>address(ends)
        squares, walls, distances = pairs(self, len(ends), side)
        order = np.lexsort((walls, distances, squares))
        listed = np.empty(len(order), [("distance", "f4"), ("wall", "i4"), ("hides", "i4")])
        listed["distance"], listed["wall"] = distances[order], walls[order]
        # Nobody stands behind a wall on the hull, nor sees one's face from far behind it.
        middles = shapely.points(segments[:, :2] + ways / 2)
        inside = shapely.distance(area.convex_hull.exterior, middles) > 1e-9 * side
        offsets = (np.column_stack([squares % self.columns, squares // self.columns]) + 0.5) * side
        offsets += (left, bottom) - segments[walls, :2]
        ahead = ways[walls, 0] * offsets[:, 1] - ways[walls, 1] * offsets[:, 0]
        listed["hides"] = (inside[walls] & (ahead * np.sqrt(ends[walls, 4]) > -0.71 * side))[order]
        counts = np.bincount(squares, minlength=self.columns * self.rows)
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        self.memory, self.most = (ends, listed, starts), counts.max()
        self.starts, self.listed = <int32_t*>address(starts), <Listed*>address(listed)

    cdef Floor reaching(self, double reach):
        if reach <= self.reach:
            return self
        if self.wider is None or self.wider.reach != reach:
            self.wider = Floor(self.area, reach)
        return self.wider

    cdef int walls(self, double x, double y, double reach, Wall* found,
                   double* clearance) noexcept nogil:
        cdef Py_ssize_t square = square_at(self, x, y)
        cdef const double* wall
        cdef double out[2]
        cdef double share, distance
        cdef int k, count = 0
        clearance[0] = reach
        for k in range(self.starts[square], self.starts[square + 1]):
            if self.listed[k].distance > reach:
                break
            wall = self.ends + 5 * self.listed[k].wall
            share = offset_to(wall, x, y, out)
            distance = out[0] * out[0] + out[1] * out[1]
            if distance <= reach * reach:
                distance = max(sqrt(distance), 1e-300)
                clearance[0] = min(clearance[0], distance)
                found[count] = Wall(
                    distance, out[0] / distance, out[1] / distance, (share == 0) | (share == 1),
                    wall[4] > 100,
                )
                count += 1
        return count

    cdef bint hide(self, double x, double y, double reach, Hit* hits,
                   Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t square = square_at(self, x, y), j, part, first, block
        cdef const double* wall
        cdef float[BLOCK] dx, dy, depth  # in single precision, four are tested at once
        cdef float ax, ay, ex, ey, span, before, across
        cdef bint any_hidden = False, loaded
        cdef int k
        for part in range((count + BLOCK - 1) // BLOCK):
            first = part * BLOCK
            block, loaded = min(count - first, BLOCK), False
            for k in range(self.starts[square], self.starts[square + 1]):
                if self.listed[k].distance > reach:
                    break
                if not self.listed[k].hides:
                    continue
                if not loaded:
                    for j in range(BLOCK):
                        dx[j], dy[j], depth[j] = 0, 0, -1
                    for j in range(block):
                        dx[j], dy[j] = <float>hits[first + j].dx, <float>hits[first + j].dy
                    loaded = True
                wall = self.ends + 5 * self.listed[k].wall
                ax, ay = <float>(wall[0] - x), <float>(wall[1] - y)
                ex, ey = <float>wall[2], <float>wall[3]
                span = <float>((wall[0] - x) * wall[3] - (wall[1] - y) * wall[2])
                span = span if span > 0 else INFINITY  # from behind, another wall hides as much
                for j in range(BLOCK):
                    before, across = ax * dy[j] - ay * dx[j], dx[j] * ey - dy[j] * ex
                    depth[j] = fmaxf(depth[j], fminf(fminf(before, across - before), across - span))
            for j in range(block if loaded else 0):
                hits[first + j].dz += depth[j] >= 0
                any_hidden |= depth[j] >= 0
        return any_hidden


cdef tuple pairs(Floor floor, Py_ssize_t count, double side):
    """Each square and wall that lie within reach of each other, and how near they can be."""
    cdef double slack = side * 0.7072 + 1e-4, reach = floor.reach + slack, distance
    cdef double out[2]
    cdef const double* wall
    cdef Py_ssize_t k, row, column, found = 0, filling
    cdef Py_ssize_t first[2]
    cdef Py_ssize_t last[2]
    cdef int32_t[::1] squares = None, walls = None
    cdef float[::1] distances = None
    cdef int axis
    for filling in range(2):
        if filling:
            squares, walls = np.empty((2, found), np.int32)
            distances, found = np.empty(found, np.float32), 0
        for k in range(count):
            wall = floor.ends + 5 * k
            for axis in range(2):
                out[0] = wall[axis] - floor.low[axis]
                first[axis] = <Py_ssize_t>max((out[0] + min(wall[2 + axis], 0) - reach) / side, 0)
                last[axis] = <Py_ssize_t>((out[0] + max(wall[2 + axis], 0) + reach) / side)
            for row in range(first[1], min(last[1] + 1, floor.rows)):
                for column in range(first[0], min(last[0] + 1, floor.columns)):
                    offset_to(wall, floor.low[0] + (column + 0.5) * side,
                              floor.low[1] + (row + 0.5) * side, out)
                    distance = sqrt(out[0] * out[0] + out[1] * out[1])
                    if distance <= reach:
                        if filling:
                            squares[found], walls[found] = row * floor.columns + column, k
                            distances[found] = distance - slack
                        found += 1
    return np.asarray(squares), np.asarray(walls), np.asarray(distances)
