"""Square and hexagonal grids. They store no edges: a range is worked out from coordinates.

Away from the border, a range is a copy of its stencil, and near it a small one is a copy from a
table. Elsewhere, and for a size that differs from agent to agent, it is walked through a window on
each axis. A window is cut to the grid first, so no cell comes twice and a huge size costs no more
than the grid. Where both ways round a wrapped axis are equally short, the offset is the positive
one.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from libc.math cimport sqrt
from libc.stdint cimport INT32_MAX, uint8_t
from libc.stdlib cimport calloc, free, labs

from swarmcore.kernel.buffer cimport reserve
from swarmcore.spaces.cell_list cimport Hit, Hits
from swarmcore.spaces.discrete.space cimport (
    ANYWHERE, OFFSETS, VON_NEUMANN, FittedRange, RangeShape, Stretch, is_open, sort_hits,
)

from functools import partial
from math import prod

import numpy

from swarmcore.kernel.platform import check_memory
from swarmcore.spaces.discrete import ranges
from swarmcore.spaces.discrete.cell_input import (
    check_even_rows, ids_at, read_cells, read_ids, read_size,
)
from swarmcore.spaces.discrete.stencils import stencil
from swarmcore.spaces.scalars import describe_wrap, read_wrap, short_wrap

cdef Py_ssize_t TABULATED = 50_000  # the most offsets that a range keeps for the border's cells

# The coordinates on one axis that lie near a centre. They ascend as the offset runs from `first`
# to `high`, and then from the lowest offset on.
ctypedef struct Interval:
    Py_ssize_t centre, side, count, first, high


cdef inline Interval window(Grid grid, int axis, Py_ssize_t centre, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t side = grid.side[axis]
    cdef bint wraps = grid.wraps_along[axis]
    cdef Py_ssize_t low = -min(size, (side - 1) >> 1 if wraps else centre)
    cdef Py_ssize_t high = min(size, side >> 1 if wraps else side - 1 - centre)
    cdef Py_ssize_t first = side - centre if centre + high >= side else max(low, -centre)
    return Interval(centre, side, high - low + 1, first, high)


cdef inline Py_ssize_t offset_at(const Interval* w, Py_ssize_t k) noexcept nogil:
    return w.first + k - (w.count if w.first + k > w.high else 0)


cdef inline Py_ssize_t place_of(const Interval* w, Py_ssize_t offset) noexcept nogil:
    cdef Py_ssize_t at = w.centre + offset
    return at + w.side if at < 0 else at - w.side if at >= w.side else at


cdef inline Hit* list_line(
    Hit* out, const Interval* ys, Py_ssize_t plane, double dx, Py_ssize_t first, Py_ssize_t count,
    int32_t skip, const uint8_t* closed, int32_t source,
) noexcept nogil:
    """The cells of a 2-D grid at `count` offsets along y from `first` up. Returns their end."""
    cdef double dy = first
    cdef Py_ssize_t offset, cell
    for offset in range(first, first + count):
        cell = plane + place_of(ys, offset)
        out[0] = Hit(dx, dy, 0, dx * dx + dy * dy, <int32_t>cell, source)
        out += cell != skip and is_open(closed, cell)
        dy += 1
    return out


cdef inline Py_ssize_t shortest(bint wraps, Py_ssize_t offset, Py_ssize_t period) noexcept nogil:
    if wraps and 2 * offset > period:
        return offset - period
    return offset + period if wraps and 2 * offset <= -period else offset


cdef inline Py_ssize_t halves(
    Grid grid, Py_ssize_t dx, Py_ssize_t from_y, Py_ssize_t to_y
) noexcept nogil:
    """The shortest offset along x between two hexagons, in half cells."""
    return shortest(
        grid.wraps_along[0], 2 * dx + (to_y & 1) - (from_y & 1), 2 * <Py_ssize_t>grid.side[0]
    )


cdef inline Py_ssize_t hex_steps(Py_ssize_t across, Py_ssize_t dy) noexcept nogil:
    return max(labs(dy), (labs(across) + labs(dy)) >> 1)


@cython.final
@cython.internal
cdef class GridRange(FittedRange):
    cdef Grid grid
    cdef object stencil          # owns the two tables; see stencils.py
    cdef const Hit* pattern      # NULL if there is no stencil
    cdef const int32_t* shifts
    cdef Py_ssize_t count        # of offsets in it
    cdef int32_t usual           # the size that it was made for
    cdef Py_ssize_t inner[3][2]  # by axis: the first and last coordinate at which all of it fits
    # Cells that lie alike to the borders have the same offsets, and form a zone. On each axis, a
    # coordinate near a border has a zone of its own, and the inner ones two, by parity.
    cdef Py_ssize_t zones[3]      # by axis: how many
    cdef Py_ssize_t* zone_starts  # by zone: where its offsets begin. NULL unless tabulated
    cdef Hits zone_hits

    def __dealloc__(self):
        free(self.zone_starts)
        free(self.zone_hits.at)

    cdef bint around(self, int32_t centre, int32_t size, int32_t source, Hits* hits) noexcept nogil:
        cdef Py_ssize_t[3] at
        locate(self.grid, centre, at)
        if self.fits(at, size):
            return self.copy(centre, self.pattern + self.table_for(at), self.count, source, hits)
        cdef Py_ssize_t count = 0
        cdef const Hit* offsets = (
            NULL if self.zone_starts == NULL else self.offsets(centre, size, &count)
        )
        if offsets != NULL:
            return self.copy(centre, offsets, count, source, hits)
        if self.pattern != NULL and self.shape == OFFSETS:
            return self.shift(at, source, hits)
        size = INT32_MAX if self.shape == ANYWHERE else max(size, 0)
        if self.grid.hexagonal:
            return self.walk_hexagons(at, -1 if self.own else centre, size, source, hits)
        return self.walk_squares(at, -1 if self.own else centre, size, source, hits)

    cdef int holds(self, int32_t centre, int32_t size, int32_t cell, Hits* scratch) noexcept nogil:
        cdef Py_ssize_t[3] at, to, way
        cdef Py_ssize_t k, first
        if not 0 <= cell < self.grid.cells or not is_open(self.grid.closed, cell):
            return 0
        if cell == centre:
            return self.own
        if self.shape == ANYWHERE:
            return 1
        locate(self.grid, centre, at)
        if self.shape == OFFSETS:
            first = self.table_for(at)
            for k in range(first, first + self.count):
                if shifted(self.grid, at, self.shifts + 3 * k) == cell:
                    return 1
            return 0
        locate(self.grid, cell, to)
        for k in range(3):
            way[k] = labs(shortest(self.grid.wraps_along[k], to[k] - at[k], self.grid.side[k]))
        if self.grid.hexagonal:
            return hex_steps(halves(self.grid, to[0] - at[0], at[1], to[1]), way[1]) <= size
        if self.shape == VON_NEUMANN:
            return way[0] + way[1] + way[2] <= size
        return max(way[0], way[1], way[2]) <= size

    cdef void measure(self, int32_t centre, Hit* hit) noexcept nogil:
        cdef Py_ssize_t[3] at, to, way
        cdef Py_ssize_t k, across
        locate(self.grid, centre, at)
        locate(self.grid, hit.row, to)
        for k in range(3):
            way[k] = shortest(self.grid.wraps_along[k], to[k] - at[k], self.grid.side[k])
        hit.dx, hit.dy, hit.dz = way[0], way[1], way[2]
        hit.d2 = way[0] * way[0] + way[1] * way[1] + way[2] * way[2]
        if self.grid.hexagonal:
            across = halves(self.grid, way[0], at[1], to[1])
            k = hex_steps(across, way[1])
            hit.dx, hit.dy, hit.d2 = 0.5 * across, sqrt(0.75) * way[1], k * k

    cdef const Hit* offsets(self, int32_t centre, int32_t size, Py_ssize_t* count) noexcept nogil:
        cdef Py_ssize_t[3] at
        cdef Py_ssize_t zone
        if self.grid.closed != NULL:
            return NULL
        locate(self.grid, centre, at)
        if self.fits(at, size):
            count[0] = self.count
            return self.pattern + self.table_for(at)
        if self.zone_starts == NULL or (size != self.usual and self.shape != OFFSETS):
            return NULL
        zone = self.zone_of(at)
        count[0] = self.zone_starts[zone + 1] - self.zone_starts[zone]
        return self.zone_hits.at + self.zone_starts[zone]

    cdef inline Py_ssize_t zone_of(self, const Py_ssize_t* at) noexcept nogil:
        cdef Py_ssize_t zone = 0, place, first, skipped
        cdef int axis
        for axis in range(3):
            place, first = at[axis], self.inner[axis][0]
            skipped = self.grid.side[axis] - self.zones[axis]
            if place > self.inner[axis][1]:
                place -= skipped
            elif place > first and skipped:
                place = first + ((place - first) & 1)
            zone = zone * self.zones[axis] + place
        return zone

    cdef int tabulate(self) except -1:
        if self.pattern != NULL and self.grid.closed == NULL:
            self.tabulate_zones()
            if self.grid.dims == 2 and not self.grid.hexagonal:
                self.describe_interior()

    cdef int describe_interior(self) except -1:
        cdef Stretch* last = NULL
        cdef Py_ssize_t k
        cdef int axis
        self.stretches = <Stretch*>calloc(self.count + 1, sizeof(Stretch))
        if self.stretches == NULL:
            raise MemoryError
        for k in range(self.count):
            if last == NULL or not 0 <= self.pattern[k].row - last.first < 8:
                last = &self.stretches[self.n_stretches]
                last.first, self.n_stretches = self.pattern[k].row, self.n_stretches + 1
            (<uint8_t*>&last.mask)[self.pattern[k].row - last.first] = 0x80
        self.interior.side = self.grid.side[1]
        self.interior.offsets, self.interior.count = self.pattern, self.count
        for axis in range(2):
            self.interior.low[axis] = self.inner[axis][0]
            self.interior.extent[axis] = max(self.inner[axis][1] - self.inner[axis][0] + 1, 0)

    cdef int tabulate_zones(self) except -1:
        cdef Py_ssize_t[3] at
        cdef Py_ssize_t zone, rest, k, zones = 1
        cdef int32_t centre
        cdef int axis
        for axis in range(3):
            k = max(self.inner[axis][1] - self.inner[axis][0] - 1, 0)
            self.zones[axis] = self.grid.side[axis] - k
            zones *= self.zones[axis]
        if zones * (self.count + 1) > TABULATED:
            return 0
        cdef Py_ssize_t* starts = <Py_ssize_t*>calloc(zones + 1, sizeof(Py_ssize_t))
        for zone in range(0 if starts == NULL else zones):
            rest = zone
            for axis in range(2, -1, -1):
                at[axis], rest = rest % self.zones[axis], rest // self.zones[axis]
                if at[axis] > self.inner[axis][0] + 1:
                    at[axis] += self.grid.side[axis] - self.zones[axis]
            centre = (at[0] * self.grid.side[1] + at[1]) * self.grid.side[2] + at[2]
            if not self.around(centre, self.usual, 0, &self.zone_hits):
                free(starts)
                raise MemoryError
            starts[zone + 1] = self.zone_hits.count
            for k in range(starts[zone], starts[zone + 1]):
                self.zone_hits.at[k].row -= centre
        self.zone_starts = starts

    cdef inline bint fits(self, const Py_ssize_t* at, int32_t size) noexcept nogil:
        return (
            self.pattern != NULL and (size == self.usual or self.shape == OFFSETS)
            and self.inner[0][0] <= at[0] <= self.inner[0][1]
            and self.inner[1][0] <= at[1] <= self.inner[1][1]
            and self.inner[2][0] <= at[2] <= self.inner[2][1]
        )

    cdef inline Py_ssize_t table_for(self, const Py_ssize_t* at) noexcept nogil:
        return self.count * (at[1] & self.grid.hexagonal)

    cdef inline bint copy(
        self, int32_t centre, const Hit* pattern, Py_ssize_t count, int32_t source, Hits* hits
    ) noexcept nogil:
        if not reserve(<void**>&hits.at, &hits.room, hits.count + count, sizeof(Hit)):
            return False
        cdef const uint8_t* closed = self.grid.closed
        cdef Hit* out = hits.at + hits.count
        cdef Py_ssize_t k
        cdef int32_t cell
        for k in range(count):
            cell = centre + pattern[k].row
            out[0] = pattern[k]
            out.row, out.source = cell, source
            out += is_open(closed, cell)
        hits.count = out - hits.at
        return True

    cdef bint shift(self, const Py_ssize_t* at, int32_t source, Hits* hits) noexcept nogil:
        cdef Py_ssize_t start = hits.count, first = self.table_for(at), k, cell
        if not reserve(<void**>&hits.at, &hits.room, start + self.count, sizeof(Hit)):
            return False
        for k in range(first, first + self.count):
            cell = shifted(self.grid, at, self.shifts + 3 * k)
            if cell >= 0 and is_open(self.grid.closed, cell):
                hits.at[hits.count] = self.pattern[k]
                hits.at[hits.count].row, hits.at[hits.count].source = cell, source
                hits.count += 1
        if self.grid.wraps_along[0] or self.grid.wraps_along[1] or self.grid.wraps_along[2]:
            sort_hits(hits, start)
        return True

    cdef bint walk_squares(
        self, const Py_ssize_t* at, int32_t skip, Py_ssize_t size, int32_t source, Hits* hits
    ) noexcept nogil:
        cdef Py_ssize_t spent = self.shape == VON_NEUMANN  # whether one axis uses up the others
        cdef Interval xs = window(self.grid, 0, at[0], size), ys, zs
        cdef Py_ssize_t i, j, k, dx, dy, dz, left, plane, line, cell
        cdef const uint8_t* closed = self.grid.closed
        cdef Hit* out
        for i in range(xs.count):
            dx = offset_at(&xs, i)
            plane = place_of(&xs, dx) * self.grid.side[1]
            left = size - spent * labs(dx)
            ys = window(self.grid, 1, at[1], left)
            zs = window(self.grid, 2, at[2], left)
            if not reserve(
                <void**>&hits.at, &hits.room, hits.count + ys.count * zs.count, sizeof(Hit)
            ):
                return False
            out = hits.at + hits.count
            if zs.side == 1:
                j = min(ys.count, ys.high - ys.first + 1)  # before the offsets start again
                out = list_line(out, &ys, plane, dx, ys.first, j, skip, closed, source)
                out = list_line(out, &ys, plane, dx, offset_at(&ys, j), ys.count - j, skip, closed,
                                source)
                hits.count = out - hits.at
                continue
            for j in range(ys.count):
                dy = offset_at(&ys, j)
                line = (plane + place_of(&ys, dy)) * zs.side
                zs = window(self.grid, 2, at[2], left - spent * labs(dy))
                for k in range(zs.count):
                    dz = offset_at(&zs, k)
                    cell = line + place_of(&zs, dz)
                    out[0] = Hit(dx, dy, dz, dx * dx + dy * dy + dz * dz, cell, source)
                    out += cell != skip and is_open(closed, cell)
            hits.count = out - hits.at
        return True

    cdef bint walk_hexagons(
        self, const Py_ssize_t* at, int32_t skip, Py_ssize_t size, int32_t source, Hits* hits
    ) noexcept nogil:
        cdef Interval xs = window(self.grid, 0, at[0], size), ys = window(self.grid, 1, at[1], size)
        cdef Py_ssize_t i, j, dx, dy, y, across, steps, cell
        cdef Hit* out
        for i in range(xs.count):
            if not reserve(<void**>&hits.at, &hits.room, hits.count + ys.count, sizeof(Hit)):
                return False
            dx, out = offset_at(&xs, i), hits.at + hits.count
            for j in range(ys.count):
                dy = offset_at(&ys, j)
                y = place_of(&ys, dy)
                across = halves(self.grid, dx, at[1], y)
                steps, cell = hex_steps(across, dy), place_of(&xs, dx) * ys.side + y
                out[0] = Hit(0.5 * across, sqrt(0.75) * dy, 0, steps * steps, cell, source)
                out += steps <= size and cell != skip and is_open(self.grid.closed, cell)
            hits.count = out - hits.at
        return True


cdef class Grid(CellSpace):
    """Square cells in 2-D, or cubes in 3-D. Arrays of its `shape` are indexed [x, y] or [x, y, z].

    `blocked` is a bool array of that shape, or a list of coordinates. `capacity` is the most agents
    that a cell holds: one number, or an array in which 0 blocks a cell. Without such arrays, a grid
    takes no memory for its cells. `wrap` is one flag, or one for each axis: (True, False) makes a
    cylinder.
    """

    def __init__(self, size, *, wrap=False, blocked=None, capacity=None):
        cdef bint hexagonal = isinstance(self, HexGrid)
        cdef int32_t x, y, z
        sides = read_size(size, hexagonal)
        wraps = read_wrap(wrap, len(sides))
        if hexagonal and wraps[1]:
            check_even_rows(sides)
        x, y, z = (*sides, 1)[:3]
        contents = read_cells(sides, blocked, capacity, partial(ids_at, sides=sides, wrap=wraps))
        self.set_contents(sides, len(sides), contents)
        self.side[0], self.side[1], self.side[2] = x, y, z
        self.wraps_along[0], self.wraps_along[1], self.wraps_along[2] = (*wraps, False)[:3]
        self.hexagonal = hexagonal

    def __reduce__(self):
        blocked = None if self.closed == NULL else self.blocked
        options = {"wrap": self.wrap, "blocked": blocked, "capacity": self.capacity}
        return partial(type(self), **options), (self.shape,)

    def __repr__(self):
        if self.extents is None:
            return f"<{type(self).__name__}, not initialised>"
        notes = [" × ".join(map(str, self.extents))]
        notes += describe_wrap(self.wrap_by_axis)
        if self.closed != NULL:
            notes.append(f"{self.cells - self.open_cells} blocked")
        return f"<{type(self).__name__} {', '.join(notes)}>"

    @property
    def size(self):
        """The number of cells along each axis."""
        return self.shape

    @property
    def wrap(self):
        """Whether each side joins the opposite one: a flag for each axis if they differ."""
        return short_wrap(self.wrap_by_axis)

    @property
    def wrap_by_axis(self):
        """For each axis, whether its ends are joined."""
        self.check_made()
        return (self.wraps_along[0], self.wraps_along[1], self.wraps_along[2])[:self.dims]

    def id_of(self, coordinates):
        """The id of the cell at (x, y[, z]), or an array of ids for rows of coordinates."""
        ids = ids_at(coordinates, self.shape, self.wrap_by_axis)
        return ids if ids.ndim else ids.item()

    def coordinates(self, ids):
        """The coordinates of one cell as a tuple, or of many as the rows of an array."""
        self.check_made()
        ids = read_ids(ids, self.cells)
        if ids.ndim == 0:
            return self.coordinates_of(ids.item())
        columns = numpy.unravel_index(ids.ravel(), self.extents)
        return numpy.stack(columns, axis=1).reshape(*ids.shape, self.dims)

    def centres(self):
        """The middle of each cell, by id. Square (x, y) covers x to x + 1 and y to y + 1."""
        check_memory(self.cells, 16 * self.dims, "centres of cells")
        points = numpy.indices(self.shape, float).reshape(self.dims, -1).T.copy()
        if self.hexagonal:
            points[:, 0] += points[:, 1] % 2 / 2
        points += 0.5
        if self.hexagonal:
            points[:, 1] *= sqrt(0.75)
        return points

    def _ranges(self):
        if self.hexagonal:
            return ranges.Hops, ranges.Offsets
        return ranges.Moore, ranges.VonNeumann, ranges.Offsets

    cdef FittedRange fit(self, RangeShape shape, object range):
        cdef GridRange reach = GridRange()
        cdef int axis
        reach.grid, reach.most = self, self.cells
        reach.stencil = table = stencil(range, self.extents, self.wrap_by_axis, self.hexagonal)
        if table is not None:
            reach.pattern = <const Hit*>PyBytes_AS_STRING(table.hits)
            reach.shifts = <const int32_t*>PyBytes_AS_STRING(table.shifts)
            reach.most = reach.count = table.length
            reach.usual = range.size
            for axis, (before, after) in enumerate(zip(table.before, table.after)):
                reach.inner[axis][0], reach.inner[axis][1] = before, self.side[axis] - 1 - after
        elif shape != ANYWHERE and not isinstance(range.size, str):
            reach.most = prod([min(2 * range.size + 1, side) for side in self.extents])
        return reach

    cdef object coordinates_of(self, int32_t cell):
        cdef Py_ssize_t[3] at
        locate(self, cell, at)
        if self.dims == 2:
            return at[0], at[1]
        return at[0], at[1], at[2]


cdef class HexGrid(Grid):
    """Hexagons in rows along x, with the rows of odd y shifted half a cell towards greater x.

    Neighbouring centres are 1 apart, so rows are √3 / 2 apart. To wrap along y, the number of
    rows, `size[1]`, must be even. The arguments are those of Grid, in 2-D only.
    """
