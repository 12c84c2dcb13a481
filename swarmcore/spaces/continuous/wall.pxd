# The geometry of one wall: a directed segment or a circle.
#
# Whether a path touches a segment is decided exactly, for the doubles as they are, so no aim at a
# vertex and no rounding can slip through. Only how far along it touches is approximate.
from libc.math cimport INFINITY, fabs, fma, hypot, sqrt

cimport swarmcore.kernel.abi


ctypedef struct Vec:
    double x        # two coordinates, passed by value
    double y

ctypedef struct WallShape:
    Vec tail        # where a segment starts; the centre of a circle
    Vec head        # where a segment ends. The solid side is on its left
    Vec along       # a segment's unit direction
    double length   # of the segment or the circumference
    double radius   # 0 for a segment


cdef inline Vec vec(double x, double y) noexcept nogil:
    return Vec(x, y)


cdef inline Vec minus(Vec a, Vec b) noexcept nogil:
    return vec(a.x - b.x, a.y - b.y)


cdef inline double dot(Vec a, Vec b) noexcept nogil:
    return a.x * b.x + a.y * b.y


cdef inline double cross(Vec a, Vec b) noexcept nogil:
    return a.x * b.y - a.y * b.x


cdef inline void add_exactly(double* parts, int count, double term) noexcept nogil:
    """Add to a sum kept as `count` doubles of rising size whose bits do not overlap."""
    cdef double total, taken
    cdef int k
    for k in range(count):
        total = term + parts[k]
        taken = total - term
        parts[k] = (term - (total - taken)) + (parts[k] - taken)
        term = total
    parts[count] = term


cdef inline int exact_side(Vec a, Vec b, Vec point) noexcept nogil:
    cdef double[6] left = [a.x, -a.y, b.x, -b.y, point.x, -point.y]
    cdef double[6] right = [b.y, b.x, point.y, point.x, a.y, a.x]
    cdef double[12] parts
    cdef double product
    cdef int k
    for k in range(6):
        product = left[k] * right[k]
        add_exactly(parts, 2 * k, product)
        add_exactly(parts, 2 * k + 1, fma(left[k], right[k], -product))
    for k in range(11, -1, -1):
        if parts[k] != 0:
            return 1 if parts[k] > 0 else -1
    return 0


cdef inline int side(Vec a, Vec b, Vec point) noexcept nogil:
    """1 if the point is left of the line from a to b, -1 if right, 0 if exactly on it."""
    cdef double left = (b.x - a.x) * (point.y - a.y)
    cdef double right = (b.y - a.y) * (point.x - a.x)
    if fabs(left - right) > 5e-16 * (fabs(left) + fabs(right)):  # more than rounding can explain
        return 1 if left > right else -1
    if left == 0 and right == 0:  # common where walls follow the axes
        return 0
    return exact_side(a, b, point)


cdef inline bint left_when_nudged(Vec a, Vec b, Vec point, int nudge) noexcept nogil:
    """As side() > 0, with the point moved by nudge × (e, e²) for a vanishing e: never a tie."""
    cdef int result = side(a, b, point)
    if result != 0:
        return result > 0
    return (a.y > b.y if a.y != b.y else b.x > a.x) == (nudge > 0)


cdef inline bint in_disc(const WallShape* wall, Vec point) noexcept nogil:
    cdef Vec out = minus(point, wall.tail)
    return dot(out, out) <= wall.radius * wall.radius


cdef inline int entered(const WallShape* wall, Vec start, Vec end) noexcept nogil:
    """1 if the path crosses the wall to its solid side, -1 if to its open side, else 0."""
    if wall.radius > 0:
        return <int>in_disc(wall, end) - <int>in_disc(wall, start)
    cdef bint ends_solid = left_when_nudged(wall.tail, wall.head, end, 1)
    if ends_solid == left_when_nudged(wall.tail, wall.head, start, 1):
        return 0
    if left_when_nudged(start, end, wall.tail, -1) == left_when_nudged(start, end, wall.head, -1):
        return 0
    return 1 if ends_solid else -1


cdef inline bint touches(const WallShape* wall, Vec start, Vec end) noexcept nogil:
    """Whether the path, ends included, has a point in common with the wall."""
    if wall.radius > 0:
        return touches_disc(wall, start, end)
    cdef Vec tail = wall.tail, head = wall.head
    return (
        max(start.x, end.x) >= min(tail.x, head.x) and min(start.x, end.x) <= max(tail.x, head.x)
        and max(start.y, end.y) >= min(tail.y, head.y)
        and min(start.y, end.y) <= max(tail.y, head.y)
        and side(tail, head, start) * side(tail, head, end) <= 0
        and side(start, end, tail) * side(start, end, head) <= 0
    )


cdef inline bint touches_disc(const WallShape* wall, Vec start, Vec end) noexcept nogil:
    if in_disc(wall, end):
        return True
    cdef Vec way = minus(end, start), inward = minus(wall.tail, start)
    if not 0 < dot(inward, way) < dot(way, way):  # an end is the closest point
        return False
    # This test is rounded, so it errs towards touching.
    cdef double radius = wall.radius + 1e-15 * (fabs(inward.x) + fabs(inward.y))
    return cross(inward, way) * cross(inward, way) <= radius * radius * dot(way, way)


cdef inline double approach(const WallShape* wall, Vec start, Vec end, double gap) noexcept nogil:
    """The share of a path at which it first comes within `gap` of the wall, given that it does.

    At most 1, and negative if the path starts closer than that.
    """
    cdef Vec way = minus(end, start), out = minus(start, wall.tail)
    cdef double length, aside, radius, rate, first = -INFINITY, last = 1
    if way.x == 0 and way.y == 0:
        return 0
    if wall.radius > 0:
        length = hypot(way.x, way.y)
        way = vec(way.x / length, way.y / length)
        aside, radius = cross(out, way), wall.radius + gap
        first = -dot(out, way) - sqrt(max(0.0, (radius - aside) * (radius + aside)))
        return min(first / length, last)
    # Enter the rectangle that surrounds the segment: between its ends, and between its sides.
    rate = dot(wall.along, way)
    if rate != 0:
        first = ((-gap if rate > 0 else wall.length + gap) - dot(wall.along, out)) / rate
        last = min(last, first + (wall.length + 2 * gap) / fabs(rate))
    rate = cross(wall.along, way)
    if rate != 0:
        first = max(first, ((-gap if rate > 0 else gap) - cross(wall.along, out)) / rate)
    return max(-1e100, min(first, last))


cdef inline double distance_to(const WallShape* wall, Vec point, Vec* offset) noexcept nogil:
    """The distance and the offset from the point to the nearest point of the wall."""
    cdef Vec out = minus(point, wall.tail)
    cdef double distance
    if wall.radius > 0:
        distance = sqrt(dot(out, out))
        out = vec(out.x / distance, out.y / distance) if distance > 0 else vec(1, 0)
        distance = wall.radius - distance
        offset[0] = vec(distance * out.x, distance * out.y)
        return fabs(distance)
    if dot(wall.along, out) <= 0:
        offset[0] = minus(wall.tail, point)
    elif dot(wall.along, out) >= wall.length:
        offset[0] = minus(wall.head, point)
    else:
        # Along the normal, so that the direction is right however close the point is.
        distance = cross(wall.along, out)
        offset[0] = vec(distance * wall.along.y, -distance * wall.along.x)
        return fabs(distance)
    return sqrt(dot(offset[0], offset[0]))


cdef inline bint closes_in(const WallShape* wall, Vec start, Vec end, double gap) noexcept nogil:
    """Whether the path ends less than `gap` from the wall, and nearer than it starts."""
    cdef Vec offset
    if wall.radius == 0 and fabs(cross(wall.along, minus(end, wall.tail))) >= gap:
        return False
    cdef double distance = distance_to(wall, end, &offset)
    return distance < gap and distance < distance_to(wall, start, &offset)


cdef inline bint line_meets_square(Vec a, Vec b, Vec centre, double half) noexcept nogil:
    """Whether the endless line through a and b meets the square."""
    cdef double dx = half if b.y > a.y else -half, dy = -half if b.x > a.x else half
    return (side(a, b, vec(centre.x + dx, centre.y + dy)) <= 0
            and side(a, b, vec(centre.x - dx, centre.y - dy)) >= 0)
