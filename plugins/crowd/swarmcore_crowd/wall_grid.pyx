"""A grid that finds the walls near a person quickly.

A person needs every wall within reach, at each step. So the plan is cut into square cells, each
with a list of its walls sorted by distance, and a search ends at the first wall that is too far.
"""

cimport cython
from libc.math cimport fmaxf, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from swarmcore.model.table cimport address

import numpy as np

from swarmcore_crowd.segments import segments_of as segments_of_lines

DEFAULT_REACH = 3.0  # m; nobody senses farther, unless a movement model asks for a longer reach
CELL_SIZE, MAX_CELLS = 0.5, 4_000_000  # m; cells are larger if there would be too many
ON_WALL = 1e-6  # m

cdef enum:
    BLOCK = 16  # people that are tested against a wall at a time


def segments_of(area):
    """The walls of a shapely area, as rows (ax, ay, bx, by) with the area on the left."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    return segments_of_lines(rings).reshape(-1, 4)


def split_at(segments, seams):
    """Cut the walls where the seams that lie along them end. Also gives which pieces are seams."""
    import shapely

    tree, stretches = shapely.STRtree(shapely.linestrings(segments.reshape(-1, 2, 2))), {}
    seams = np.reshape(seams, (-1, 2, 2))
    for seam, wall in tree.query(shapely.linestrings(seams), "dwithin", ON_WALL).T.tolist():
        start, span = segments[wall, :2], segments[wall, 2:] - segments[wall, :2]
        ends, length = seams[seam] - start, np.hypot(*span)
        low, high = np.sort(ends @ span / length).clip(0, length) / length
        if abs(ends @ [span[1], -span[0]]).max() < ON_WALL * length and high - low > ON_WALL:
            stretches.setdefault(wall, []).append((low, high))
    rows = [[*row, False] for k, row in enumerate(segments.tolist()) if k not in stretches]
    for wall, own in stretches.items():
        start, end = segments[wall, :2], segments[wall, 2:]
        cuts = np.unique([0, 1, *np.ravel(own)])
        for low, high in zip(cuts, cuts[1:]):
            if high - low > ON_WALL:
                is_seam = any(first < (low + high) / 2 < last for first, last in own)
                rows.append([*start + low * (end - start), *start + high * (end - start), is_seam])
    table = np.array(rows, float)
    return table[:, :4], table[:, 4] > 0


@cython.final
cdef class WallGrid:
    def __cinit__(self, area, double reach=DEFAULT_REACH, seams=()):
        import shapely

        self.area, self.reach, self.seams = area, reach, seams
        segments = segments_of(area)
        is_seam = np.zeros(len(segments), bool)
        if len(seams):
            segments, is_seam = split_at(segments, seams)
        left, bottom, right, top = area.bounds
        side = max(CELL_SIZE, sqrt((right - left) * (top - bottom) / MAX_CELLS))
        side = max(side, (right - left + top - bottom) / MAX_CELLS)
        self.origin[0], self.origin[1], self.scale = left, bottom, 1 / side
        self.columns, self.rows = int((right - left) / side) + 2, int((top - bottom) / side) + 2
        spans = segments[:, 2:] - segments[:, :2]
        wall_data = np.column_stack([segments[:, :2], spans, 1 / (spans * spans).sum(axis=1)])
        wall_data = np.ascontiguousarray(wall_data)
        self.wall_data = <double*>address(wall_data)
        cells, walls, distances = cell_wall_pairs(self, len(wall_data), side)
        order = sorted_order(cells, distances, self.columns * self.rows)
        fields = [("distance", "f4"), ("wall", "i4"), ("is_inner", "i1"), ("hides", "i1")]
        entries = np.empty(len(order), np.dtype([*fields, ("is_seam", "i1")], align=True))
        entries["distance"], entries["wall"] = distances[order], walls[order]
        # A wall blocks no view if it is on the convex hull, or if the whole cell is behind it.
        middles = shapely.points(segments[:, :2] + spans / 2)
        hull = shapely.STRtree(shapely.linestrings(segments_of(area.convex_hull).reshape(-1, 2, 2)))
        inside = np.ones(len(segments), bool)
        inside[hull.query(middles, "dwithin", 1e-9 * side)[0]] = False
        offsets = (np.column_stack([cells % self.columns, cells // self.columns]) + 0.5) * side
        offsets += (left, bottom) - segments[walls, :2]
        ahead = spans[walls, 0] * offsets[:, 1] - spans[walls, 1] * offsets[:, 0]
        in_front = ahead * np.sqrt(wall_data[walls, 4]) > -0.71 * side
        entries["is_inner"] = inside[entries["wall"]]
        entries["hides"] = entries["is_inner"] & in_front[order]
        entries["is_seam"] = is_seam[entries["wall"]]
        counts = np.bincount(cells, minlength=self.columns * self.rows)
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        self.memory, self.max_walls = (wall_data, entries, starts), counts.max()
        self.starts, self.entries = <int32_t*>address(starts), <WallEntry*>address(entries)

    cdef WallGrid with_reach(self, double reach):
        if reach <= self.reach:
            return self
        if self.wider is None or self.wider.reach != reach:
            self.wider = WallGrid(self.area, reach, self.seams)
        return self.wider

    cdef int walls_near(self, double x, double y, double reach, SensedWall* found,
                        double* clearance) noexcept nogil:
        cdef Py_ssize_t cell = cell_at(self, x, y)
        cdef const double* wall
        cdef double out[2]
        cdef double share, distance
        cdef int k, count = 0
        clearance[0] = reach
        for k in range(self.starts[cell], self.starts[cell + 1]):
            if self.entries[k].distance > reach:
                break
            wall = self.wall_data + 5 * self.entries[k].wall
            share = offset_to(wall, x, y, out)
            distance = out[0] * out[0] + out[1] * out[1]
            if distance <= reach * reach:
                distance = max(sqrt(distance), 1e-300)
                clearance[0] = min(clearance[0], distance)
                found[count] = SensedWall(
                    distance, out[0] / distance, out[1] / distance, (share == 0) | (share == 1),
                    wall[4] > 100, wall,
                )
                count += not self.entries[k].is_seam
        return count

    cdef double pinch(self, double x, double y, double radius) noexcept nogil:
        if not (0 <= (x - self.origin[0]) * self.scale < self.columns
                and 0 <= (y - self.origin[1]) * self.scale < self.rows):
            return 0
        cdef Py_ssize_t cell = cell_at(self, x, y)
        cdef double[2] out, nearest = [0, 0]
        cdef double distance, least = radius, room = 2 * radius
        cdef int k, is_opposite
        for is_opposite in range(2):  # the first pass finds the nearest wall
            for k in range(self.starts[cell], self.starts[cell + 1]):
                if self.entries[k].distance > (room - least if is_opposite else least):
                    break
                if self.entries[k].is_seam:
                    continue
                offset_to(self.wall_data + 5 * self.entries[k].wall, x, y, out)
                distance = sqrt(out[0] * out[0] + out[1] * out[1])
                if not is_opposite and distance < least:
                    least, nearest[0], nearest[1] = distance, out[0], out[1]
                elif is_opposite and (
                    out[0] * nearest[0] + out[1] * nearest[1] < -0.5 * distance * least
                ):
                    room = min(room, least + distance)
            if least == radius:
                break
        return 2 * radius - room

    cdef bint mark_hidden(self, double x, double y, double reach, Hit* hits,
                          Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t cell = cell_at(self, x, y), j, part, first, block
        cdef float[BLOCK] dx, dy, depth  # in single precision, four are tested at once
        cdef WallView view
        cdef bint any_hidden = False, loaded
        cdef int k
        for part in range((count + BLOCK - 1) // BLOCK):
            first = part * BLOCK
            block, loaded = min(count - first, BLOCK), False
            for k in range(self.starts[cell], self.starts[cell + 1]):
                if self.entries[k].distance > reach:
                    break
                if not self.entries[k].hides:
                    continue
                if not loaded:
                    for j in range(BLOCK):
                        dx[j], dy[j], depth[j] = 0, 0, -1
                    for j in range(block):
                        dx[j], dy[j] = <float>hits[first + j].dx, <float>hits[first + j].dy
                    loaded = True
                view = view_of(self.wall_data + 5 * self.entries[k].wall, x, y, reach)
                for j in range(BLOCK):
                    depth[j] = fmaxf(depth[j], depth_behind(view, dx[j], dy[j]))
            for j in range(block if loaded else 0):
                hits[first + j].dz += depth[j] >= 0
                any_hidden |= depth[j] >= 0
        return any_hidden

    cdef bint hides(self, double x, double y, double dx, double dy) noexcept nogil:
        cdef Py_ssize_t cell = cell_at(self, x, y)
        cdef double reach = sqrt(dx * dx + dy * dy), span, before, across
        cdef const double* wall
        cdef int k
        for k in range(self.starts[cell], self.starts[cell + 1]):
            if self.entries[k].distance > reach:
                break
            wall = self.wall_data + 5 * self.entries[k].wall
            span = (wall[0] - x) * wall[3] - (wall[1] - y) * wall[2]
            before, across = (wall[0] - x) * dy - (wall[1] - y) * dx, dx * wall[3] - dy * wall[2]
            if (0 < span) & (span <= across) & (0 <= before) & (before <= across):
                return True
        return False


cdef object sorted_order(const int32_t[::1] cells, const float[::1] distances, Py_ssize_t count):
    """By cell, then distance, then index. Counting by cell first keeps the other sorts short."""
    ends = np.bincount(cells, minlength=count).cumsum()
    cdef int64_t[::1] place = ends
    order = np.empty(cells.shape[0], np.int64)
    cdef int64_t[::1] keys = order
    cdef Py_ssize_t k, first, last = cells.shape[0]
    cdef int32_t bits = 0
    for k in range(cells.shape[0] - 1, -1, -1):
        memcpy(&bits, &distances[k], sizeof(bits))
        place[cells[k]] -= 1
        # As integers, the bits of negative floats sort backwards.
        bits = bits ^ 0x7FFFFFFF if bits < 0 else bits
        keys[place[cells[k]]] = <int64_t>bits * 0x100000000LL + k
    for k in range(count - 1, -1, -1):
        first = place[k]
        if last - first > 64:
            order[first:last].sort()
        elif last - first > 1:
            qsort(&keys[first], last - first, sizeof(int64_t), compare)
        last = first
    return order & 0xFFFFFFFF


cdef int compare(const void* a, const void* b) noexcept nogil:
    cdef int64_t first = (<const int64_t*>a)[0], second = (<const int64_t*>b)[0]
    return (first > second) - (first < second)


cdef tuple cell_wall_pairs(WallGrid grid, Py_ssize_t count, double side):
    """Arrays of the cells and walls within reach of each other, and their least distances."""
    cdef double slack = side * 0.7072 + 1e-4, reach = grid.reach + slack, distance
    cdef double out[2]
    cdef const double* wall
    cdef Py_ssize_t k, row, column, found = 0, filling
    cdef Py_ssize_t first[2]
    cdef Py_ssize_t last[2]
    cdef int32_t[::1] cells = None, walls = None
    cdef float[::1] distances = None
    cdef int axis
    for filling in range(2):  # the first pass counts the pairs, and the second stores them
        if filling:
            cells, walls = np.empty((2, found), np.int32)
            distances, found = np.empty(found, np.float32), 0
        for k in range(count):
            wall = grid.wall_data + 5 * k
            for axis in range(2):
                out[0] = wall[axis] - grid.origin[axis]
                first[axis] = <Py_ssize_t>max((out[0] + min(wall[2 + axis], 0) - reach) / side, 0)
                last[axis] = <Py_ssize_t>((out[0] + max(wall[2 + axis], 0) + reach) / side)
            for row in range(first[1], min(last[1] + 1, grid.rows)):
                for column in range(first[0], min(last[0] + 1, grid.columns)):
                    offset_to(wall, grid.origin[0] + (column + 0.5) * side,
                              grid.origin[1] + (row + 0.5) * side, out)
                    distance = sqrt(out[0] * out[0] + out[1] * out[1])
                    if distance <= reach:
                        if filling:
                            cells[found], walls[found] = row * grid.columns + column, k
                            distances[found] = distance - slack
                        found += 1
    return np.asarray(cells), np.asarray(walls), np.asarray(distances)
