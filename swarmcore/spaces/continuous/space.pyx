"""Continuous space: a box in two or three dimensions, bounded or wrapped, with obstacles in 2-D.

A move is never trusted to the arithmetic that shortened it. Its end is rounded first, and the
segment to that very point is then tested exactly; if it touches a wall it is shortened and tested
again, and in the last resort the agent stays where it is. So by induction nobody is ever on or in
a wall. A blocked move ends a skin's width from the wall, thousands of roundings but only 1e-12 of
the largest coordinate, which leaves room to walk along it or away. A move that would end within
half of that counts as blocked too, so nobody creeps up to a wall.
"""

from libc.math cimport INFINITY, M_PI, cos, fabs, fmod, nextafter, sin, sqrt
from libc.stdint cimport uint64_t

from swarmcore.kernel.random cimport Stream, next_unit, seek
from swarmcore.spaces.box cimport (
    Box, as_tuple, in_box, read_box, read_length, read_point, shortest_offset, wrap_flags,
    wrap_point,
)
from swarmcore.spaces.continuous.wall cimport Vec, vec
from swarmcore.spaces.continuous.walls cimport Walls, index_walls

from functools import partial
from math import hypot
from reprlib import repr as brief

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.spaces.continuous.floor_plan import MAX_COORDINATE as _LIMIT
from swarmcore.spaces.continuous.floor_plan import read_plan, walkable_area
from swarmcore.spaces.continuous.obstacles import outlines, read_obstacles, solids
from swarmcore.spaces.scalars import describe_wrap, short_wrap

cdef double SKIN = 2.0 ** -40  # of the largest coordinate
cdef double FACE = 1e-3        # how far into a wall a point counts as on its face

cdef enum:
    DIRECTIONS = 96  # in which a way off a wall's face is looked for
    LAPS = 1000      # how often a move or ray goes round a wrapped space with obstacles, at most
    RETRIES = 12     # at shortening a blocked move
    PROBES = 2048    # points that estimate the walkable share of the box
    SPARSE = 32      # below one part in this many, draw() needs patches
    DRAWS = 100000   # misses before draw() gives up


cdef inline void copy(const double* point, double* out) noexcept nogil:
    out[0], out[1], out[2] = point[0], point[1], point[2]


cdef inline double clamped(const Box* box, int axis, double at) noexcept nogil:
    return min(max(at, box.low[axis]), box.low[axis] + box.size[axis])


cdef inline void advance(
    const Box* box, const double* start, const double* step, double share, double* end
) noexcept nogil:
    """Take a share of a step that, rounding aside, stays in the space."""
    cdef int axis
    for axis in range(3):
        end[axis] = start[axis] + share * step[axis]
        if not box.wraps_along[axis]:
            end[axis] = clamped(box, axis, end[axis])
    wrap_point(box, end)


cdef inline bint within_border(const Box* box, const double* point) noexcept nogil:
    cdef int axis
    for axis in range(box.dims):
        if not (
            box.low[axis] <= point[axis] <= box.low[axis] + box.size[axis] or box.wraps_along[axis]
        ):
            return False
    return True


cdef inline double share_inside(
    const Box* box, const double* start, const double* step, double gap
) noexcept nogil:
    """How many such steps fit before the border, less a gap. Infinity if it is never reached."""
    cdef double share = INFINITY, limit
    cdef int axis
    for axis in range(box.dims):
        if step[axis] != 0 and not box.wraps_along[axis]:
            limit = box.low[axis] + (box.size[axis] - gap if step[axis] > 0 else gap)
            share = min(share, (limit - start[axis]) / step[axis])
    return max(share, 0.0)


cdef inline double share_in_laps(const Box* box, const double* step) noexcept nogil:
    """How many such steps fit in the laps that a wrapped path is followed for."""
    return min(LAPS * box.size[0] / fabs(step[0]), LAPS * box.size[1] / fabs(step[1]))


cdef inline double contact(
    ContinuousSpace space, const double* start, const double* step, double share, double gap,
    double* end
) noexcept nogil:
    """Take a share of a step, regardless of walls, and return Walls.contact() of the way there."""
    cdef double hit
    advance(&space.box, start, step, share, end)
    if not space.box.wrap:
        return space.walls.contact(vec(start[0], start[1]), vec(end[0], end[1]), gap)
    cdef Vec way = vec(share * step[0], share * step[1])
    if end[0] == start[0] + way.x and end[1] == start[1] + way.y:  # it met no seam
        return space.walls.contact(vec(start[0], start[1]), vec(end[0], end[1]), gap)
    hit = space.walls.contact_around(vec(start[0], start[1]), way, gap)
    if hit > 1 and not space.walls.clear(vec(end[0], end[1])):  # wrapping rounded it into a wall
        return 1 - gap / max(fabs(way.x), fabs(way.y))
    return hit


cdef class ContinuousSpace(Space):
    """A box from `origin` to `origin + size`, which cannot be changed once it is made.

    Obstacles are Circles, shapely polygons or lists of vertices. They may overlap each other and
    the border; in a wrapped space, what sticks out on one side comes in on the other. A point
    exactly on a wall is not walkable, and a path that touches one is blocked. The border of a
    bounded space blocks and is sensed like a wall, but a point may lie on it.

    `wrap` is one flag, or one for each axis: (True, False) makes a cylinder.
    """

    def __init__(self, size, *, wrap=False, origin=None, obstacles=()):
        build(self, size, wrap, origin, obstacles, None)

    @classmethod
    def from_plan(cls, plan, obstacles=()):
        """The space inside a floor plan, given as WKT text or a shapely geometry."""
        import shapely

        area = walkable_area([plan]) if isinstance(plan, shapely.Geometry) else read_plan(plan)
        west, south, east, north = area.bounds
        space = ContinuousSpace.__new__(cls)
        build(space, (span(west, east), span(south, north)), False, (west, south), obstacles, area)
        return space

    def _draw(self, Py_ssize_t count, uint64_t seed=0):
        """Up to `count` points of draw(), for tests: a population places agents by itself."""
        cdef const Box* box = box_of(self)
        cdef Stream stream
        cdef double[3] point
        seek(&stream, seed, 0, 0, 0)
        points = []
        while len(points) < count and self.draw(&stream, point):
            points.append(as_tuple(box, point))
        return points

    def __reduce__(self):
        if self.plan is not None:
            return self.from_plan, (self.plan, self.obstacles)

        options = {"wrap": self.wrap, "origin": self.origin, "obstacles": self.obstacles}
        return partial(type(self), **options), (self.size,)

    def __repr__(self):
        if self.box.dims == 0:
            return "<ContinuousSpace, not initialised>"
        notes = [" × ".join([f"{side:g}" for side in self.size])]
        if any(self.origin):
            notes[0] += f" from {self.origin}"
        notes += describe_wrap(self.wrap_by_axis)
        if self.plan is not None:
            notes.append("with a plan")
        if self.obstacles:
            notes.append(f"{len(self.obstacles)} obstacle{'s' * (len(self.obstacles) > 1)}")
        return f"<ContinuousSpace {', '.join(notes)}>"

    @property
    def size(self):
        """The sides of the box."""
        return as_tuple(box_of(self), self.box.size)

    @property
    def origin(self):
        """The lowest corner of the box."""
        return as_tuple(box_of(self), self.box.low)

    @property
    def dims(self):
        """2 or 3."""
        return box_of(self).dims

    @property
    def wrap(self):
        """Whether each side joins the opposite one: a flag for each axis if they differ."""
        return short_wrap(self.wrap_by_axis)

    @property
    def wrap_by_axis(self):
        """For each axis, whether its ends are joined."""
        return wrap_flags(box_of(self))

    def contains(self, point):
        """Whether an agent could stand at the point. It is not wrapped first."""
        cdef double[3] at
        read_point(box_of(self), point, at)
        return self.holds(at)

    def onto_floor(self, point):
        """The point if it is walkable, one just beside it if it is on a wall's face, or else None.

        A face reaches 0.001 into the wall, and less in a space that is under 10 across.
        """
        cdef double[3] at
        read_point(box_of(self), point, at)
        if self.holds(at) or step_off_wall(self, at):
            return as_tuple(&self.box, at)
        return None

    def wrapped(self, point):
        """The same place within the box. Along an axis that does not wrap, it stays as it is."""
        cdef double[3] at
        read_wrapped(self, point, at)
        return as_tuple(&self.box, at)

    def offset(self, a, b):
        """The shortest vector from a to b, whatever walls lie between."""
        cdef double[3] start, end, way
        read_wrapped(self, a, start)
        read_wrapped(self, b, end)
        shortest_offset(&self.box, start, end, way)
        return as_tuple(&self.box, way)

    def distance(self, a, b):
        """The length of offset(a, b)."""
        return hypot(*self.offset(a, b))

    def line_of_sight(self, a, b):
        """Whether a and b are walkable, and the shortest line between them touches no wall."""
        cdef double[3] start, end, way
        read_wrapped(self, a, start)
        read_wrapped(self, b, end)
        shortest_offset(&self.box, start, end, way)
        return self.holds(start) and self.holds(end) and self.sees(start, way)

    def nearest_wall(self, point, within=float("inf")):
        """The offset from a walkable point to the nearest wall, or None if it is further away."""
        cdef double[3] at, way
        read_walkable(self, point, at)
        if not self.wall_near(at, read_length("within", within), way):
            return None
        return as_tuple(&self.box, way)

    def cast_ray(self, point, direction, reach):
        """The distance from a walkable point to the first wall in a direction, or else `reach`.

        The direction may have any length. Among obstacles in a wrapped space, a ray that has gone
        round 1,000 times counts as hitting nothing.
        """
        cdef double[3] at, way
        read_walkable(self, point, at)
        read_point(&self.box, direction, way)
        cdef double length = max(fabs(way[0]), fabs(way[1]), fabs(way[2]))
        if length == 0:
            raise InputError(
                f"the direction is {brief(direction)}, which points nowhere; give a vector that "
                "is not zero"
            )
        way[:] = [way[0] / length, way[1] / length, way[2] / length]  # squares could overflow
        length = sqrt(way[0] * way[0] + way[1] * way[1] + way[2] * way[2])
        way[:] = [way[0] / length, way[1] / length, way[2] / length]
        return self.ray(at, way, read_length("reach", reach))

    def end_of_move(self, point, step):
        """Where a straight move from a walkable point ends: wrapped, or just short of a wall.

        Among obstacles in a wrapped space, a move stops after going round 1,000 times.
        """
        cdef double[3] at, way
        read_walkable(self, point, at)
        read_point(&self.box, step, way)
        self.travel(at, way, at)
        return as_tuple(&self.box, at)

    cdef bint travel(self, const double* start, const double* step, double* end) noexcept nogil:
        cdef double[3] goal = [start[0] + step[0], start[1] + step[1], start[2] + step[2]]
        cdef bint free = not self.box.has_border or within_border(&self.box, goal)
        if free and self.walls is None:
            wrap_point(&self.box, goal)
            copy(goal, end)
            return True
        cdef double share = 1, hit
        cdef int attempt
        if not free:
            share = min(share_inside(&self.box, start, step, self.skin), 1.0)
        if self.walls is None:
            advance(&self.box, start, step, share, end)
            return False
        if self.box.wrap:
            share = min(share_in_laps(&self.box, step), share)
            free = free and share == 1
        for attempt in range(RETRIES):
            if not share > 0:
                break
            hit = contact(self, start, step, share, self.skin, goal)
            if hit > 1:
                copy(goal, end)
                return free and attempt == 0
            share *= hit if attempt < 3 else hit / 2
        copy(start, end)
        return False

    cdef bint holds(self, const double* point) noexcept nogil:
        if not in_box(&self.box, point):
            return False
        return self.walls is None or self.walls.clear(vec(point[0], point[1]))

    cdef bint sees(self, const double* start, const double* offset) noexcept nogil:
        cdef double[3] end
        # The offset to somebody on the border can round to beyond it.
        if self.box.has_border and share_inside(&self.box, start, offset, -self.skin) < 1:
            return False
        if self.walls is None:
            return True
        if self.box.wrap and not share_in_laps(&self.box, offset) >= 1:
            return False
        return contact(self, start, offset, 1, 0, end) > 1

    cdef bint wall_near(self, const double* point, double reach, double* offset) noexcept nogil:
        cdef double[3] best = [0, 0, 0]
        cdef double away
        cdef bint found = False
        cdef int face, axis
        cdef Vec way
        for face in range(2 * self.box.dims if self.box.has_border else 0):
            axis = face // 2
            away = self.box.low[axis] + (face % 2) * self.box.size[axis] - point[axis]
            if fabs(away) <= reach and not self.box.wraps_along[axis]:
                best[:] = [0, 0, 0]
                best[axis], reach, found = away, fabs(away), True
        if self.walls is not None and self.walls.nearest(vec(point[0], point[1]), reach, &way):
            best[0], best[1], found = way.x, way.y, True
        if found:
            copy(best, offset)
        return found

    cdef double ray(self, const double* start, const double* direction,
                    double reach) noexcept nogil:
        cdef double[3] end
        if self.box.has_border:
            reach = min(reach, share_inside(&self.box, start, direction, 0))
        if self.walls is None:
            return reach
        cdef double length = min(reach, share_in_laps(&self.box, direction))
        if not 0 < length < INFINITY:
            return reach
        cdef double hit = contact(self, start, direction, length, 0, end)
        return max(hit, 0.0) * length if hit <= 1 else reach

    cdef bint draw(self, Stream* stream, double* point) noexcept nogil:
        cdef int _attempt, axis
        point[2] = 0
        if self.patched and self.patches.shape[0] == 0:
            return False
        for _attempt in range(DRAWS):
            if self.patched:
                draw_from_patches(self, stream, point)
            else:
                for axis in range(self.box.dims):
                    point[axis] = self.box.low[axis] + next_unit(stream) * self.box.size[axis]
            if self.holds(point):
                return True
        return False


cdef bint step_off_wall(ContinuousSpace space, double* point) noexcept:
    """Move to the roomiest point of the smallest circle round it that has walkable ones."""
    if space.box.dims != 2:
        return False
    cdef double[3] centre = [point[0], point[1], 0], probe = [0, 0, 0], offset
    cdef double face = min(FACE, 1e-4 * max(space.box.size[0], space.box.size[1]))
    cdef double radius, room, most = 0
    cdef int k
    for radius in (0.01 * face, 0.1 * face, 1.5 * face):
        radius = max(radius, 16 * space.skin)
        for k in range(DIRECTIONS):
            probe[0] = centre[0] + radius * cos(2 * M_PI * k / DIRECTIONS)
            probe[1] = centre[1] + radius * sin(2 * M_PI * k / DIRECTIONS)
            if space.holds(probe):
                room = radius
                if space.wall_near(probe, radius, offset):
                    room = sqrt(offset[0] * offset[0] + offset[1] * offset[1])
                if room > max(1.001 * most, radius - face, 0.01 * radius):
                    most = room
                    copy(probe, point)
        if most:
            return True
    return False


cdef void draw_from_patches(ContinuousSpace space, Stream* stream, double* point) noexcept nogil:
    cdef Py_ssize_t row = 0, last = space.patches.shape[0] - 1, middle
    cdef double area = next_unit(stream) * space.patches[last, 6]
    cdef double u = next_unit(stream)
    cdef double v = next_unit(stream)
    while row < last:
        middle = (row + last) // 2
        if space.patches[middle, 6] <= area:
            row = middle + 1
        else:
            last = middle
    if u + v > 1:  # fold the far half of the parallelogram back
        u, v = 1 - u, 1 - v
    point[0] = space.patches[row, 0] + u * space.patches[row, 2] + v * space.patches[row, 4]
    point[1] = space.patches[row, 1] + u * space.patches[row, 3] + v * space.patches[row, 5]


cdef int build(ContinuousSpace space, size, wrap, origin, obstacles, plan) except -1:
    cdef Box box
    cdef Walls walls = None
    cdef const double[:, ::1] triangles = None
    cdef double extent = 0
    cdef int axis
    read_box(&box, size, wrap, origin)
    for axis in range(box.dims):
        extent = max(extent, fabs(box.low[axis]), fabs(box.low[axis] + box.size[axis]))
    obstacles = read_obstacles(obstacles)
    if obstacles or plan is not None:
        size, origin = as_tuple(&box, box.size), as_tuple(&box, box.low)
        if box.dims != 2:
            raise InputError(
                f"the size is {size}, but obstacles work only in 2-D; "
                "give two sides, or no obstacles"
            )
        if extent > _LIMIT or min(size) < max(16 * SKIN * extent, 1 / _LIMIT):
            raise InputError(
                f"the space has size {size} at {origin}, but walls need coordinates within "
                f"±{_LIMIT:g} and sides above {16 * SKIN:.1g} of them and above "
                f"{1 / _LIMIT:g}; change the unit, or move the origin nearer to zero"
            )
        polygons, circles = solids(obstacles, origin, size, wrap_flags(&box))
        walls = index_walls(&box, outlines(polygons, plan), circles, plan is not None,
                            SKIN * extent)
        if is_sparse(walls):
            import shapely

            from swarmcore.spaces.continuous.triangle_cover import patches

            ground = plan or shapely.box(*origin, origin[0] + size[0], origin[1] + size[1])
            triangles = patches(ground, polygons, circles)
    # Checked last, with no Python code between here and the end: other threads may be reading.
    if space.box.dims != 0:
        raise StateError("a space cannot be changed once it is made; make a new one")
    space.skin, space.walls, space.obstacles, space.plan = SKIN * extent, walls, obstacles, plan
    space.patches, space.patched = triangles, triangles is not None
    space.box = box


cdef bint is_sparse(Walls walls) noexcept:
    cdef int k, hits = 0
    for k in range(1, PROBES + 1):
        # Irrational strides spread evenly, and fall in step with no grid of obstacles.
        hits += walls.clear(vec(walls.box.low[0] + fmod(k * 0.7548776662, 1) * walls.box.size[0],
                                walls.box.low[1] + fmod(k * 0.5698402910, 1) * walls.box.size[1]))
    return hits * SPARSE < PROBES


cdef double span(double low, double high) noexcept:
    """A size for which low + size does not round to less than high."""
    return high - low if low + (high - low) >= high else nextafter(high - low, INFINITY)


cdef const Box* box_of(ContinuousSpace space) except NULL:
    if space.box.dims == 0:
        raise StateError("this space was never initialised; make one with ContinuousSpace(size)")
    return &space.box


cdef int read_wrapped(ContinuousSpace space, point, double* out) except -1:
    read_point(box_of(space), point, out)
    wrap_point(&space.box, out)


cdef int read_walkable(ContinuousSpace space, point, double* out) except -1:
    read_wrapped(space, point, out)
    if not space.holds(out):
        where = "in or on a wall of" if in_box(&space.box, out) else "outside"
        raise InputError(f"{brief(point)} is {where} {space!r}; give a walkable point")
