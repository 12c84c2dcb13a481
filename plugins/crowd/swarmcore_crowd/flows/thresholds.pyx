"""Lines at which something happens to those who cross: gates, and the seams between levels.

A gate holds people back until its time, and notes who has passed. A seam takes them to another
level, and lets them see those who are there.
"""

cimport cython
from libc.math cimport sqrt

from swarmcore.model.continuous.index cimport ContinuousIndex
from swarmcore.model.table cimport address
from swarmcore.spaces.cell_list cimport Hit

import numpy as np

from swarmcore_crowd.wall_grid import DEFAULT_REACH

PASSED_BITS = 20  # of each threshold in the column `passed`, which has room for three
LONGEST_STEP = 1.0  # m
CELL_SIZE, MAX_CELLS = 1.0, 4_000_000  # m; cells are larger if there would be too many

cdef int BITS = PASSED_BITS
cdef double SHORT = 1e-6   # m before a threshold, at which a step ends that may not cross it
cdef double SHOULDER = 0.8  # the share of its radius that a body keeps from the ends of a seam
cdef double[2] LANDING_DEPTHS = [1e-4, 0.011]  # m beyond a seam; the second clears a barrier


cdef inline bint is_seam(const Threshold* line) noexcept nogil:
    return line.shift_x != 0 or line.shift_y != 0


cdef inline double beyond(const Threshold* line, const double* point) noexcept nogil:
    return (point[0] - line.ax) * line.nx + (point[1] - line.ay) * line.ny


cdef inline double along(const Threshold* line, double x, double y) noexcept nogil:
    return (y - line.ay) * line.nx - (x - line.ax) * line.ny


cdef inline double squared_distance(const Threshold* line, const double* point) noexcept nogil:
    cdef double across = beyond(line, point), place = along(line, point[0], point[1])
    cdef double aside = max(-place, place - line.length, 0.0)
    return across * across + aside * aside


cdef inline double share_before(const Threshold* line, const double* start, double dx,
                                double dy) noexcept nogil:
    """The share of a step that comes before it crosses, or -1 if it does not."""
    cdef double before = -beyond(line, start), across = dx * line.nx + dy * line.ny
    if is_seam(line) and -SHORT < before < 1e-12:
        before = 1e-12  # the wall that kept it back may be a rounding beyond the line
    if not 0 < before <= across:
        return -1
    cdef double share = before / across
    cdef double place = along(line, start[0] + share * dx, start[1] + share * dy)
    return share if 0 <= place <= line.length else -1


cdef inline bint is_going_through(const Threshold* line, const Passer* who) noexcept nogil:
    """Otherwise it is pushed over, or steps back."""
    return who.wish_x * line.nx + who.wish_y * line.ny > 0


cdef inline bint land(const Threshold* seam, ContinuousSpace area, const Passer* who,
                      const double* start, const double* step, double share,
                      double* end) noexcept nogil:
    """Set `end` to where a step over a seam leads. False if the body cannot go there."""
    cdef double x = start[0] + share * step[0], y = start[1] + share * step[1]
    cdef double place = along(seam, x, y), depth
    cdef double[3] point, way = [0.99 * share * step[0], 0.99 * share * step[1], 0]
    cdef int k
    if min(place, seam.length - place) < SHOULDER * min(who.radius, seam.length / 2) or (
        seam.steps and (who.speed_down if seam.steps < 0 else who.speed_up) == 0
    ) or (beyond(seam, start) < -1e-3 and not area.sees(start, way)):
        return False
    way[0], way[1] = (1 - share) * step[0], (1 - share) * step[1]
    for k in range(2):
        depth = LANDING_DEPTHS[k]
        point = [x + seam.shift_x + depth * seam.nx, y + seam.shift_y + depth * seam.ny, 0]
        if area.holds(point):
            area.travel(point, way, end)
            return True
    return False


cdef inline Py_ssize_t cell_of(Thresholds self, const double* point) noexcept nogil:
    """The last cell, which is empty, for a point outside the grid."""
    cdef double x = (point[0] - self.left) * self.scale, y = (point[1] - self.bottom) * self.scale
    if not (0 <= x < self.columns and 0 <= y < self.lines):
        return self.columns * self.lines
    return <Py_ssize_t>y * self.columns + <Py_ssize_t>x


@cython.final
cdef class Thresholds:
    """`rows` are ThresholdRows of gates.py, in pairs."""

    def __cinit__(self, rows):
        table = np.array(rows, float).reshape(-1, 15)
        if not 0 < len(table) < 2**PASSED_BITS:
            raise ValueError(f"there are {len(table)} thresholds")
        spans = table[:, 2:4] - table[:, :2]
        lengths = np.hypot(*spans.T)
        table = np.column_stack([table, spans[:, 1] / lengths, -spans[:, 0] / lengths, lengths])
        table = np.ascontiguousarray(table)
        reach = np.where(table[:, 7:9].any(axis=1), DEFAULT_REACH, LONGEST_STEP)[:, None]
        low = np.minimum(table[:, :2], table[:, 2:4]) - reach
        high = np.maximum(table[:, :2], table[:, 2:4]) + reach
        corner = low.min(axis=0)
        size = high.max(axis=0) - corner
        self.left, self.bottom = corner
        self.scale = 1 / max(CELL_SIZE, sqrt(size.prod() / MAX_CELLS), size.sum() / MAX_CELLS)
        self.columns, self.lines = (size * self.scale).astype(int) + 1
        boxes = (np.hstack([low - corner, high - corner]) * self.scale).astype(int).tolist()
        covered = [
            np.add.outer(np.arange(bottom, top + 1) * self.columns, np.arange(left, right + 1))
            for left, bottom, right, top in boxes
        ]
        cells = np.concatenate(covered, axis=None)
        numbers = np.repeat(np.arange(len(table), dtype=np.int32), [c.size for c in covered])
        entries = numbers[np.argsort(cells, kind="stable")]
        counts = np.bincount(cells, minlength=self.columns * self.lines + 1)
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        self.memory, self.rows = (table, starts, entries), <Threshold*>address(table)
        self.starts, self.entries = <int32_t*>address(starts), <int32_t*>address(entries)
        self._opens_at = self.opens_at = np.zeros(int(table[:, 4].max()) + 1)
        self._is_full = self.is_full = np.zeros(len(table), np.uint8)
        self._is_two_way = self.is_two_way = np.zeros(len(table), np.uint8)

    cdef const Threshold* restrain(self, ContinuousSpace area, double now, const Passer* who,
                                   const double* start, double* step, double* end) noexcept nogil:
        cdef Py_ssize_t cell = cell_of(self, start)
        cdef const Threshold* line
        cdef const Threshold* seam
        cdef double share, excess
        cdef int32_t k, _
        for _ in range(3):
            seam = NULL
            for k in range(self.starts[cell], self.starts[cell + 1]):
                line = self.rows + self.entries[k]
                if (share := share_before(line, start, step[0], step[1])) < 0:
                    continue
                if line.is_shut or (
                    line.gate >= 0
                    and (self._opens_at[<int32_t>line.gate] > now or self._is_full[self.entries[k]])
                    and is_going_through(line, who) and who.pushed_back[0] != self.entries[k] + 1
                ) or line.steps and (  # nobody is pushed onto steps, or into the other lane
                    not is_going_through(line, who) or self._is_two_way[self.entries[k]]
                    and along(line, start[0], start[1]) > line.length / 2
                ) or (is_seam(line) and not land(line, area, who, start, step, share, end)):
                    excess = beyond(line, start) + step[0] * line.nx + step[1] * line.ny + SHORT
                    step[0] -= excess * line.nx
                    step[1] -= excess * line.ny
                    break
                seam = line if is_seam(line) else seam
            else:
                return seam
        step[0] = step[1] = 0
        return NULL

    cdef void note(self, const Passer* who, const double* start, const double* end) noexcept nogil:
        """Whoever has been pushed back over one is not counted again when it comes forward."""
        cdef Py_ssize_t cell = cell_of(self, start)
        cdef const Threshold* line
        cdef int32_t k, number
        for k in range(self.starts[cell], self.starts[cell + 1]):
            number = self.entries[k]
            line = self.rows + number
            if share_before(line, start, end[0] - start[0], end[1] - start[1]) < 0:
                continue
            if who.pushed_back[0] == number + 1:
                who.pushed_back[0] = 0
            elif not is_going_through(line, who):
                who.pushed_back[0] = (number ^ 1) + 1
            elif line.gate >= 0 and not who.passed[0] >> 2 * BITS:
                who.passed[0] = who.passed[0] << BITS | number + 1

    cdef void look_over(self, Turn turn, WallGrid grid, const double* point, double sight,
                        Near* near) noexcept nogil:
        cdef Py_ssize_t cell = cell_of(self, point), j, first, kept
        cdef const Threshold* seam
        cdef const Hit* hit
        cdef double[3] there
        cdef double share, own, other, x, y
        cdef int32_t k
        for k in range(self.starts[cell], self.starts[cell + 1]):
            seam = self.rows + self.entries[k]
            if not (is_seam(seam) and beyond(seam, point) <= SHORT
                    and squared_distance(seam, point) < sight * sight):
                continue
            there = [point[0] + seam.shift_x, point[1] + seam.shift_y, 0]
            first = kept = turn.hits.count
            if not ((<ContinuousIndex>turn.population.index).ready()
                    and (<ContinuousIndex>turn.population.index).cells.gather(
                        there, sight, turn.row, turn.population.number, &turn.hits)):
                turn.hits.count = first
                turn.refuse(NULL)
                return
            for j in range(first, turn.hits.count):
                hit = turn.hits.at + j
                x, y = there[0] + hit.dx, there[1] + hit.dy
                share = share_before(seam, point, hit.dx, hit.dy)
                if share < 0 or not (seam.left <= x <= seam.right and seam.bottom <= y <= seam.top):
                    continue
                # Each looks as far as just before the seam.
                own, other = 0.99 * share, 0.99 * (share - 1)
                if seam.has_walls_before and grid.hides(
                    point[0], point[1], own * hit.dx, own * hit.dy
                ) or seam.has_walls_beyond and grid.hides(x, y, other * hit.dx, other * hit.dy):
                    continue
                turn.hits.at[kept] = hit[0]
                kept += 1
            near.count += kept - first
            turn.hits.count = kept
