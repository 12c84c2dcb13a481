"""SpatialHash: a cell list with ids, checks and cells of its own choosing, for use from Python.

Without a `cell`, the first query sizes the cells to hold a point or two each, which suits any
radius while the points are evenly spread. If they are not, queries waste work: on points too far
away where cells are too wide, on empty cells where they are too narrow. The two kinds of waste are
set against each other, and the cells step towards the radii being asked once the balance would have
paid for a build. So radii that alternate settle on a compromise, and builds never dominate.

Every method keeps the GIL, reads its arguments before it touches the points, and runs no Python
code until it has finished with them. That is what makes sharing one between threads safe.
"""

cimport cython
from cpython.number cimport PyNumber_Index
from libc.math cimport INFINITY, pow
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport checked, grow
from swarmcore.kernel.pool cimport Pool
from swarmcore.spaces.box cimport (
    Box, as_tuple, in_box, read_box, read_length, read_point, shortest_offset, wrap_flags,
    wrap_point,
)
from swarmcore.spaces.cell_list cimport CellList, Hits, Points
from swarmcore.spaces.index.cell_table cimport CellTable
from swarmcore.spaces.index.pairs cimport find_pairs
from swarmcore.spaces.index.searches cimport Matches, find_in_block, find_nearest, find_within

from reprlib import repr as brief

import numpy

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.spaces.index.point_input import bounding_box, read_ids, read_points
from swarmcore.spaces.scalars import short_wrap


cdef object read_integer(str name, object value):
    try:
        return <int64_t>PyNumber_Index(value)
    except (TypeError, OverflowError):
        raise InputError(
            f"{name} is {brief(value)}, but must be a whole number; give an int that fits 64 bits"
        ) from None


@cython.final
cdef class SpatialHash:
    """Points with integer ids in a 2-D or 3-D box, for finding the ones near a place.

    The box reaches from `origin` (zeros by default) to `origin + size`. If it wraps, every point
    given is wrapped into it, and distances are the shortest way round. If not, stored points must
    lie in it or on its faces, but queries may be anywhere. Answers are exact, and radii inclusive.

    `cell` fixes the width of the cells, best at the usual radius. It changes only the speed.
    """

    cdef Box box              # dims is 0 until __init__
    cdef CellList cells
    cdef bint indexed         # `cells` holds the points; if not, the next query builds it
    cdef bint adapts          # no `cell` was given
    cdef double reach         # the width of cell to build with; 0 until one is chosen
    cdef double waste         # points tested in vain, less cells visited in vain
    cdef double* columns[3]   # coordinates, by row
    cdef int64_t* ids         # by row
    cdef Py_ssize_t rooms[4]  # of the columns, then the ids
    cdef Py_ssize_t count     # of rows
    cdef bint in_id_order     # ids ascend with the rows
    cdef dict rows            # by id; it lacks the rows of from_points() until it is first needed

    def __cinit__(self):
        self.cells = CellList()
        self.rows = {}

    def __init__(self, size, *, wrap=False, origin=None, cell=None):
        cdef Box box
        read_box(&box, size, wrap, origin)
        cdef double reach = 0 if cell is None else read_length("cell", cell)
        if self.box.dims != 0:
            raise StateError("this SpatialHash already has its box; make a new one instead")
        self.box = self.cells.box = box
        self.reach, self.adapts, self.in_id_order = reach, cell is None, True

    def __dealloc__(self):
        for axis in range(3):
            free(self.columns[axis])
        free(self.ids)

    @staticmethod
    def from_points(points, size=None, wrap=False, *, origin=None, cell=None, ids=None):
        """Copy an (n, 2) or (n, 3) array. Its ids are its row numbers, unless `ids` are given.

        Without a `size`, the box is the least that holds the points.
        """
        cdef const double[:, ::1] array = read_points(points)
        cdef const int64_t[::1] names = read_ids(ids, array.shape[0])
        cdef Box unit
        cdef double point[3]
        cdef Py_ssize_t row
        cdef int axis, dims = array.shape[1]
        if size is None:
            read_box(&unit, (1,) * dims, wrap, None)
            if unit.wrap:
                raise InputError("size is None, but a wrapped box needs one; give its sides")
            if origin is not None:
                read_point(&unit, origin, point)
                origin = as_tuple(&unit, point)
            size, origin = bounding_box(array.base, origin)
        cdef SpatialHash made = SpatialHash(size, wrap=wrap, origin=origin, cell=cell)
        if made.box.dims != dims:
            raise InputError(
                f"size is {brief(size)}, but the points have {dims} coordinates; give {dims} sides"
            )
        made.make_room(array.shape[0])
        for row in range(array.shape[0]):
            for axis in range(dims):
                point[axis] = array[row, axis]
            if not in_box(&made.box, point):
                made.admit(point)
            made.append(names[row], point)
        return made

    def state(self):
        """The box and the points, in id order."""
        ids = sorted(self.row_map())
        return {
            "size": as_tuple(&self.box, self.box.size),
            "origin": as_tuple(&self.box, self.box.low),
            "wrap": short_wrap(wrap_flags(&self.box)),
            "cell": None if self.adapts else self.reach,
            "points": [(id, self.position(id)) for id in ids],
        }

    def restore(self, state):
        """Take on a state(), in place of any box and points that it has."""
        self.box.dims = self.count = 0
        self.rows, self.indexed = {}, False
        self.rooms[:] = [0, 0, 0, 0]
        self.__init__(state["size"], wrap=state["wrap"], origin=state["origin"], cell=state["cell"])
        for id, point in state["points"]:
            self.insert(id, point)

    def __len__(self):
        return self.count

    def __contains__(self, id):
        try:
            id = read_integer("id", id)
        except InputError:
            return False
        return id in self.row_map()

    def insert(self, id, point):
        """Add a point under an id that is not in use."""
        cdef double at[3]
        id = read_integer("id", id)
        self.read(point, at)
        self.admit(at)
        if id in self.row_map():
            raise InputError(f"id {id} is in use, but ids must differ; use move(), or another id")
        self.make_room(self.count + 1)
        self.rows[id] = self.count
        self.append(id, at)
        if self.indexed:
            self.indexed = False  # and stays so, here and below, if the change fails
            self.cells.insert(self.count - 1, at, self.ids)
            self.indexed = True

    def move(self, id, point):
        """Put the point with this id somewhere else."""
        cdef double new[3]
        self.read(point, new)
        self.admit(new)
        cdef int32_t row = self.row_of(read_integer("id", id))
        self.store(row, new)
        if self.indexed:
            self.indexed = False
            self.cells.move(row, new, self.ids)
            self.indexed = True

    def remove(self, id):
        """Take out the point with this id."""
        cdef double kept[3]
        id = read_integer("id", id)
        cdef int32_t row = self.row_of(id), last = self.count - 1
        # The last row fills the gap.
        self.load(last, kept)
        self.rows[self.ids[last]] = row
        del self.rows[id]
        self.store(row, kept)
        self.ids[row], self.count = self.ids[last], last
        self.in_id_order &= row == last
        if self.indexed:
            self.indexed = False
            self.cells.remove(row)
            if row != last:
                self.cells.remove(last)
                self.cells.insert(row, kept, self.ids)
            self.indexed = True

    def position(self, id):
        """Where the point with this id is."""
        cdef double point[3]
        self.load(self.row_of(read_integer("id", id)), point)
        return as_tuple(&self.box, point)

    def offset(self, a, b):
        """The shortest vector from place `a` to place `b`."""
        cdef double[3] start, end, offset
        self.read(a, start)
        self.read(b, end)
        shortest_offset(&self.box, start, end, offset)
        return as_tuple(&self.box, offset)

    def within(self, point, r):
        """The ids, ascending, of the points at most `r` from `point`."""
        cdef Matches matches = Matches(NULL, 0, 0, 0, 0, 0)
        cdef double centre[3]
        cdef double radius = read_length("r", r)
        self.read(point, centre)
        self.index()
        try:
            find_within(self.cells, self.ids, centre, radius, &matches)
            return self.answer(&matches)
        finally:
            free(matches.at)

    def within_box(self, low, high):
        """The ids, ascending, of the points in or on the box with these corners.

        In a wrapped space of side 100, both -10 to 10 and 90 to 10 cross the seam.
        """
        cdef Matches matches = Matches(NULL, 0, 0, 0, 0, 0)
        cdef double[3] first, last
        cdef int axis
        self.require_box()
        read_point(&self.box, low, first)
        read_point(&self.box, high, last)
        for axis in range(self.box.dims):
            if first[axis] > last[axis] and not self.box.wraps_along[axis]:
                raise InputError(
                    f"low is {brief(low)} and high is {brief(high)}, but low may exceed high only "
                    "along a wrapped axis; give the lowest corner first"
                )
        self.index()
        try:
            find_in_block(self.cells, self.ids, first, last, &matches)
            return self.answer(&matches)
        finally:
            free(matches.at)

    def nearest(self, point, k=1, within=INFINITY):
        """The ids of up to `k` points at most `within` from `point`, by (distance, id)."""
        cdef Matches matches = Matches(NULL, 0, 0, 0, 0, 0)
        cdef double centre[3]
        cdef double radius = read_length("within", within)
        cdef Py_ssize_t wanted = read_integer("k", k)
        if wanted < 0:
            raise InputError(f"k is {wanted}, but it counts points; give a number from 0 up")
        self.read(point, centre)
        self.index()
        try:
            find_nearest(self.cells, self.ids, centre, wanted, radius, &matches)
            return self.answer(&matches)
        finally:
            free(matches.at)

    def pairs(self, r):
        """An (m, 2) array of the ids of every two points at most `r` apart.

        Each pair comes once, with the lower id first. The pairs themselves are not sorted.
        """
        cdef double radius = read_length("r", r)
        self.require_box()
        cdef Points points = self.points()
        return find_pairs(&self.box, &points, radius)

    def _gather(self, point, double radius, int32_t skip=-1):
        """For tests: the (id, dx, dy, dz, d2) that a simulation would be handed, in its order."""
        cdef Hits hits = Hits(NULL, 0, 0)
        cdef double centre[3]
        self.read(point, centre)
        self.index()
        try:
            if not self.cells.gather(centre, radius, skip, 0, &hits):
                raise MemoryError
            return [(self.ids[h.row], h.dx, h.dy, h.dz, h.d2) for h in hits.at[:hits.count]]
        finally:
            free(hits.at)

    def _build(self, Pool pool=None, alive=None, bint renumber=False):
        """For tests on one thread: build as a simulation does, and tell if rows were scattered."""
        self.require_box()
        cdef const uint8_t[::1] mask = numpy.resize(
            numpy.uint8(1 if alive is None else alive), self.count + 1
        )
        cdef int32_t[::1] order = numpy.empty(self.count + 1, numpy.int32)
        cdef Points points = self.points()
        cdef double[3] point = [0, 0, 0]
        points.alive, self.indexed = &mask[0], False
        self.cells.build(&points, self.reach, pool)
        scattered = self.cells.scattered()
        if renumber or alive is not None:
            self.cells.renumber(&order[0])
            kept = []
            for row in order[:self.cells.table.count]:
                self.load(row, point)
                kept.append((self.ids[row], point))
            self.count, self.rows, self.in_id_order = 0, {}, True
            for id, coordinates in kept:
                point[:] = coordinates
                self.append(id, point)
        self.indexed = True
        return scattered

    def _layout(self):
        """For tests: how the points are stored at present."""
        cdef CellTable* table = &self.cells.table
        return dict(
            cells=tuple(table.tiling.cells), hashed=table.hashed, packed=table.packed,
            buckets=table.buckets, slots=table.slots,
        )

    cdef int require_box(self) except -1:
        if self.box.dims == 0:
            raise StateError("this SpatialHash has no box; make one with SpatialHash(size)")

    cdef int read(self, object point, double* out) except -1:
        self.require_box()
        read_point(&self.box, point, out)
        wrap_point(&self.box, out)

    cdef int admit(self, double* point) except -1:
        """Wrap a point that is to be stored, or refuse it."""
        wrap_point(&self.box, point)
        if not in_box(&self.box, point):
            raise InputError(
                f"{as_tuple(&self.box, point)} is outside the box, which has origin "
                f"{as_tuple(&self.box, self.box.low)} and size "
                f"{as_tuple(&self.box, self.box.size)}; enlarge the box, or let it wrap"
            )

    cdef int index(self) except -1:
        if self.indexed:
            return 0
        cdef Points points = self.points()
        cdef int axis
        if self.adapts and self.reach == 0:
            self.reach = pow(2.0 / max(self.count, 1), 1.0 / self.box.dims)
            for axis in range(self.box.dims):
                self.reach *= pow(self.box.size[axis], 1.0 / self.box.dims)
        self.cells.build(&points, self.reach, None)
        self.indexed = True

    cdef void learn(self, const Matches* matches) noexcept:
        """Charge a query's waste to the cells, and change them once that has paid for a build."""
        cdef double fair = 8 * matches.count + 64
        cdef double finest = 1e-9 * max(self.box.size[0], self.box.size[1], self.box.size[2])
        cdef double wanted = min(max(matches.radius, finest), 1e9 * finest)
        cdef double work = matches.points if wanted < self.reach else matches.cells
        if work <= fair or wanted == self.reach:
            return
        self.waste += work - fair if wanted < self.reach else fair - work
        if abs(self.waste) > 8 * self.count + 1024:
            # A query that went through most of the points is far off: take a longer step.
            step = 8.0 if work > self.count // 2 else 2.0
            self.reach = min(max(wanted, self.reach / step), self.reach * step)
            self.indexed, self.waste = False, 0

    cdef object answer(self, const Matches* matches):
        cdef Py_ssize_t index
        if self.adapts:
            self.learn(matches)
        ids = numpy.empty(matches.count, numpy.int64)
        cdef int64_t[::1] view = ids
        for index in range(matches.count):
            view[index] = matches.at[index].id
        return ids

    cdef Points points(self) noexcept:
        cdef Points points
        cdef int axis
        for axis in range(3):
            points.axis[axis] = self.columns[axis]
        points.ids, points.alive = self.ids, NULL
        points.count, points.in_id_order = self.count, self.in_id_order
        return points

    cdef dict row_map(self):
        cdef Py_ssize_t row
        for row in range(len(self.rows), self.count):
            self.rows[self.ids[row]] = row
        return self.rows

    cdef int32_t row_of(self, object id) except -1:
        row = self.row_map().get(id)
        if row is None:
            raise InputError(f"there is no point with id {id}; insert it first, or test with `in`")
        return row

    cdef int make_room(self, Py_ssize_t rows) except -1:
        cdef int axis
        grow(&self.ids, &self.rooms[3], rows, sizeof(int64_t))
        for axis in range(self.box.dims):
            grow(&self.columns[axis], &self.rooms[axis], rows, sizeof(double))

    cdef inline void append(self, int64_t id, const double* point) noexcept:
        self.in_id_order &= self.count == 0 or self.ids[self.count - 1] < id
        self.ids[checked(self.count, self.rooms[3])] = id
        self.count += 1
        self.store(self.count - 1, point)

    cdef inline void store(self, Py_ssize_t row, const double* point) noexcept:
        cdef int axis
        for axis in range(self.box.dims):
            self.columns[axis][checked(row, self.count)] = point[axis]

    cdef inline void load(self, Py_ssize_t row, double* point) noexcept:
        cdef int axis
        for axis in range(self.box.dims):
            point[axis] = self.columns[axis][checked(row, self.count)]
