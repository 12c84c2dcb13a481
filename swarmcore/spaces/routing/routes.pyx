"""Shortest paths round walls for a body of some radius, found once for each target.

The walkable area is split into the free zone, where the body's centre has room, and the band
along the walls. A Route is a map of the shortest paths through the free zone (see route_map).
A second map, which all routes share, leads from the band to the nearest free point.

One fact saves nearly every test of sight. No wall is within the clearance of a leg in the free
zone, and the region within the clearance of a leg is convex. So whoever is that near to one end of
a leg sees all that is that near to the other. Hence a person in the band can head for the next
bend without first stepping out of it, one near a bend can look past it, and the last leg can run
straight to a target in the band. Only deeper in, as in the corner of a room, are walls consulted.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free

from swarmcore.spaces.box cimport read_length, read_point
from swarmcore.spaces.continuous.wall cimport Vec, side, vec
from swarmcore.spaces.routing.route_map cimport (
    Node, PathMap, Window, apart, look_up, map_paths, window_at,
)
from swarmcore.spaces.routing.route_mesh cimport BAND, FREE, Mesh, locate, triangulate, zeros

from reprlib import repr as brief

import numpy as np

from swarmcore.kernel.arguments import array_of
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.spaces.continuous.floor_plan import read_plan, walkable_area

cdef double NEAR = 0.45   # a bend within this share of the clearance counts as passed
cdef double MARGIN = 0.1   # the share of it kept from corners in gaps too narrow for the body
cdef int KEPT_POINTS = 64
cdef int KEPT_AREAS = 256


# How a path begins.
ctypedef struct Start:
    Node node       # the first on the route's own map
    Vec door        # the nearest free point
    bint detour     # `node` is out of sight, so the path is by `escape` and `door`
    Node escape


cdef bint sees(ContinuousSpace space, Vec a, Vec b) noexcept nogil:
    cdef double[3] start = [a.x, a.y, 0]
    cdef double[3] offset = [b.x - a.x, b.y - a.y, 0]
    return space.sees(start, offset)


cdef bint skip_ahead(ContinuousSpace space, PathMap paths, Vec point, Node* node) noexcept nogil:
    """Move on to the last later node that is in sight, if there is one."""
    cdef int32_t later = node.next
    cdef bint found = False
    while later >= 0:
        if sees(space, point, paths.nodes[later].at):
            node[0], found = paths.nodes[later], True
        later = paths.nodes[later].next
    return found


cdef inline bint has_arrived(Route route, Vec point) noexcept nogil:
    """Whether the point is in an area target, or on its edge."""
    if not (route.low.x <= point.x <= route.high.x and route.low.y <= point.y <= route.high.y):
        return False
    cdef bint inside = False
    cdef Py_ssize_t k
    cdef int turn
    cdef Vec a, b
    for k in range(route.outline.shape[0]):
        a = vec(route.outline[k, 0], route.outline[k, 1])
        b = vec(route.outline[k, 2], route.outline[k, 3])
        if min(a.y, b.y) <= point.y <= max(a.y, b.y):
            turn = side(a, b, point)
            if turn == 0 and min(a.x, b.x) <= point.x <= max(a.x, b.x):
                return True
            if (a.y > point.y) != (b.y > point.y) and (turn > 0) == (b.y > a.y):
                inside = not inside
    return inside


cdef int32_t in_band(ContinuousSpace space, Mesh mesh, int32_t triangle, Vec point) noexcept nogil:
    """The band's triangle for a point that is not free, or -1 if it is not walkable."""
    cdef double[3] at = [point.x, point.y, 0]
    if triangle < 0 or mesh.triangles[triangle].zone == BAND:
        return triangle
    return mesh.beside(triangle, point, BAND) if space.holds(at) else -1


cdef bint begin_in_band(Route route, int32_t triangle, Vec point, Start* start) noexcept nogil:
    triangle = in_band(route.space, route.mesh, triangle, point)
    if triangle < 0:
        return False
    if has_arrived(route, point):
        start.node = Node(point, 0, -1, False)
        return True
    # In a gap, neighbouring points can be nearest to opposite ends of it.
    if apart(point, route.wall_goal) < 2 * route.safe and sees(route.space, point, route.wall_goal):
        start.node = Node(route.wall_goal, 0, -1, False)
        return True
    if not look_up(route.escapes, triangle, point, &start.escape):
        return False
    cdef Node door = start.escape
    while door.next >= 0:
        door = route.escapes.nodes[door.next]
    start.door = door.at
    if has_arrived(route, door.at):
        start.node = door
    else:
        triangle = route.mesh.beside(locate(route.mesh, door.at), door.at, FREE)
        if triangle < 0 or not look_up(route.paths, triangle, door.at, &start.node):
            return False
    cdef bint deep = start.escape.next >= 0 or apart(point, door.at) > route.safe
    # An agent already in a narrow gap that leads to the target must not be sent back out of it.
    cdef Node gap = start.node
    while deep and not gap.tight and gap.next >= 0 and start.node.rest - gap.rest < 2 * route.safe:
        gap = route.paths.nodes[gap.next]
    if gap.tight and skip_ahead(route.space, route.paths, point, &gap):
        start.node = gap
    elif deep:
        start.detour = start.escape.next >= 0 or not sees(route.space, point, start.node.at)
    return True


cdef inline bint begin(Route route, Vec point, Start* start) noexcept nogil:
    """False if there is no path from the point."""
    cdef double x = (point.x - route.mesh.low.x) * route.mesh.scale - 0.5
    cdef double y = (point.y - route.mesh.low.y) * route.mesh.scale - 0.5
    cdef int32_t node
    start.door, start.detour = point, False
    if route.squares != NULL and 0 <= x < route.mesh.columns and 0 <= y < route.mesh.rows:
        node = route.squares[<int32_t>y * route.mesh.columns + <int32_t>x]
        if node >= 0:
            start.node = route.paths.nodes[node]
            return True
    cdef int32_t triangle = locate(route.mesh, point)
    if triangle < 0 or route.mesh.triangles[triangle].zone != FREE:
        return begin_in_band(route, triangle, point, start)
    if has_arrived(route, point):
        start.node = Node(point, 0, -1, False)
        return True
    return look_up(route.paths, triangle, point, &start.node)


cdef int fill_squares(Route route) except -1:
    """Note the squares between the mesh's hints whose four corners all head for one node.

    They answer without a search. No wall fits between paths that are so close together.
    """
    cdef Mesh mesh = route.mesh
    cdef int32_t k, count = mesh.columns * mesh.rows, above = mesh.columns
    cdef double cell = 1 / mesh.scale
    cdef const Window* window
    cdef Vec at
    if cell > 1.25 * route.safe:
        return 0
    cdef int32_t* nodes = <int32_t*>zeros(count, sizeof(int32_t))
    for k in range(count):
        at = vec(mesh.low.x + (k % above + 0.5) * cell, mesh.low.y + (k // above + 0.5) * cell)
        window = window_at(route.paths, mesh.hints[k], at)
        nodes[k] = -1 if window == NULL or window.strip or (
            route.low.x - cell <= at.x <= route.high.x + cell
            and route.low.y - cell <= at.y <= route.high.y + cell
        ) else window.node
    for k in range(count):
        if k + above + 1 >= count or not (
            nodes[k] == nodes[k + 1] == nodes[k + above] == nodes[k + above + 1]
        ):
            nodes[k] = -1
    route.squares = nodes


cdef list chain(PathMap paths, Node node):
    points = [(node.at.x, node.at.y)]
    while node.next >= 0:
        node = paths.nodes[node.next]
        points.append((node.at.x, node.at.y))
    return points


cdef Vec read(ContinuousSpace space, point) except *:
    cdef double[3] at
    if space is None:
        raise StateError("this route was never initialised; get one from Router.to(target)")
    read_point(&space.box, point, at)
    return vec(at[0], at[1])


@cython.final
cdef class Route:
    """The shortest paths to one target, from everywhere. Get one from `Router.to`."""

    def __init__(self):
        raise StateError("a route cannot be made directly; get one from Router.to(target)")

    def __dealloc__(self):
        free(self.squares)

    def length(self, point):
        """The length of path(point); infinite if there is no path, or the point is not walkable."""
        cdef Vec at = read(self.space, point)
        cdef Steer steer
        self.steer(at.x, at.y, &steer)
        return steer.remaining

    def lengths(self, points):
        """An array of length(point) for rows of x and y."""
        read(self.space, (0, 0))
        rows = array_of(points, float)
        if rows.shape == (0,):
            return np.empty(0)
        if rows.shape[1:] != (2,) or not np.isfinite(rows).all():
            raise InputError(
                f"the points are {brief(points)}, but must be rows of 2 finite numbers; "
                "write them as [(1, 2), (3, 4)]"
            )
        result = np.empty(len(rows))
        cdef const double[:, ::1] at = np.ascontiguousarray(rows)
        cdef double[::1] out = result
        cdef Steer steer
        cdef Py_ssize_t k
        with nogil:
            for k in range(at.shape[0]):
                self.steer(at[k, 0], at[k, 1], &steer)
                out[k] = steer.remaining
        return result

    def path(self, point):
        """The point, the bends and the end of the shortest path, as at least 2 rows of x and y."""
        cdef Vec at = read(self.space, point)
        cdef Start start
        if self.mesh is None or not begin(self, at, &start):
            raise no_path(self, at)
        points = chain(self.escapes, start.escape) if start.detour else []
        return np.array([(at.x, at.y), *points, *chain(self.paths, start.node)])

    def next_point(self, point):
        """Where to head from the point: the first bend that is not right beside it, or the end."""
        cdef Vec at = read(self.space, point)
        cdef Steer steer
        self.steer(at.x, at.y, &steer)
        if steer.remaining == INFINITY:
            raise no_path(self, at)
        return steer.x, steer.y

    cdef void steer(self, double x, double y, Steer* out) noexcept nogil:
        cdef Vec point = vec(x, y)
        cdef Start start
        if self.mesh is None or not begin(self, point, &start):
            out[0] = Steer(x, y, INFINITY, False)
            return
        cdef Node node = start.node
        cdef double distance = apart(point, node.at), remaining = distance + node.rest
        if start.detour:
            remaining = (apart(point, start.escape.at) + start.escape.rest
                         + apart(start.door, node.at) + node.rest)
            skip_ahead(self.space, self.escapes, point, &start.escape)
            out[0] = Steer(start.escape.at.x, start.escape.at.y, remaining, False)
            return
        while distance < self.safe and node.next >= 0 and (
            apart(start.door, node.at) < NEAR * self.safe
        ):
            if node.tight:
                skip_ahead(self.space, self.paths, point, &node)
                break
            node = self.paths.nodes[node.next]
            distance = apart(point, node.at)
        out[0] = Steer(node.at.x, node.at.y, remaining, node.next < 0)


cdef object no_path(Route route, Vec point):
    from swarmcore.spaces.routing.route_shapes import describe

    start = (point.x, point.y)
    problem = f"there is no way from {describe(start)} to {describe(route.target)}"
    if not route.space.contains(start):
        return InputError(f"{problem}: the start is outside the walkable area; move it inside")
    return InputError(
        f"{problem} that keeps {route.clearance:g} from the walls; "
        f"join them by an opening at least {2 * route.clearance:g} wide, or lower the clearance"
    )


@cython.final
cdef class Router:
    """Finds the shortest paths that keep `clearance` from the walls and the border of a space.

    `space` is a bounded 2-D ContinuousSpace, or a plan as WKT or a shapely area. A path may start
    and end nearer to a wall. Round corners it follows chords, which keep 94% of the clearance.
    A gap of twice the clearance is passable, and a narrower one is not.
    """

    def __cinit__(self, space, clearance=0.2):
        import shapely

        from swarmcore.spaces.routing.route_shapes import ZoneAreas, Goals

        if isinstance(space, (str, shapely.Geometry)):
            space = ContinuousSpace.from_plan(space)
        if not isinstance(space, ContinuousSpace) or space.dims != 2 or space.wrap:
            raise InputError(
                f"the space is {brief(space)}, but routes need a flat one with borders; give a "
                "2-D ContinuousSpace that does not wrap, or a plan as WKT or a shapely polygon"
            )
        self.clearance = read_length("the clearance", clearance)
        if self.clearance == INFINITY:
            raise InputError("the clearance is inf; give the radius of a body, such as 0.2")
        self.space, self.points, self.areas = space, {}, {}
        self.zones = ZoneAreas(space, self.clearance)
        points, edges, cell = self.zones.outlines()
        self.mesh = triangulate(points, edges, cell, self.zones.slack)
        nodes, points, lines = Goals(self.zones.free).rows()
        margin = MARGIN * self.zones.clearance
        self.escapes = map_paths(self.mesh, BAND, nodes, points, lines, margin)

    def __reduce__(self):
        return Router, (self.space, self.clearance)

    def to(self, target):
        """The route to a point, or to the nearest point of an area (shapely or WKT).

        Paths to an area end a little inside it. The routes to the last 64 points and 256 areas
        are remembered; keep any others that you need again.
        """
        import shapely

        if isinstance(target, shapely.Point) and not target.is_empty:
            target = target.x, target.y
        if isinstance(target, (str, shapely.Geometry)):
            target = read_area(target)
            key, known, limit = shapely.normalize(target).wkb, self.areas, KEPT_AREAS
        else:
            at = read(self.space, target)
            target = key = (at.x, at.y)
            known, limit = self.points, KEPT_POINTS
        route = known[key] = known.pop(key, None) or new_route(self, target)
        for key in list(known)[:max(len(known) - limit, 0)]:
            known.pop(key, None)
        return route

    def nowhere(self, target):
        """A route with no path from anywhere, for a target that is not in the space at present."""
        cdef Route route = Route.__new__(Route)
        route.target, route.space, route.clearance = target, self.space, self.clearance
        return route

    def path(self, a, b):
        """The shortest path from point a to target b; see Route.path."""
        return self.to(b).path(a)

    def length(self, a, b):
        """The length of path(a, b); infinite if there is no path."""
        return self.to(b).length(a)

    def is_straight(self, a, b):
        """Whether there is a path from point a to target b, and it does not bend."""
        cdef Route route = self.to(b)
        cdef Vec at = read(self.space, a)
        cdef Start start
        if not begin(route, at, &start) or start.detour:
            return False
        end = chain(route.paths, start.node).pop()
        return (apart(at, start.node.at) + start.node.rest
                <= apart(at, vec(end[0], end[1])) + self.mesh.slack)


cdef object read_area(target):
    try:
        return read_plan(target) if isinstance(target, str) else walkable_area([target])
    except InputError as error:
        raise InputError(str(error).replace("the plan", "the target")) from None


cdef list path_out(Router router, point):
    """From a point to the free zone; just the point if it is there, and empty with no path."""
    cdef Vec at = vec(point[0], point[1])
    cdef int32_t triangle = locate(router.mesh, at)
    cdef Node node
    if triangle >= 0 and router.mesh.triangles[triangle].zone == FREE:
        return [point]
    triangle = in_band(router.space, router.mesh, triangle, at)
    if triangle < 0 or not look_up(router.escapes, triangle, at, &node):
        return []
    return [point, *chain(router.escapes, node)]


cdef Route new_route(Router router, target):
    from swarmcore.spaces.routing.route_shapes import SAFE, Goals, area_goals, describe, edges_of

    cdef Route route = Route.__new__(Route)
    route.safe = SAFE * router.zones.clearance
    route.wall_goal = vec(INFINITY, INFINITY)
    if isinstance(target, tuple):
        if not router.space.contains(target):
            raise InputError(
                f"the target {describe(target)} is outside the walkable area, or on a wall; "
                "move it inside"
            )
        goals = Goals()
        if way := path_out(router, target):
            goals.add_end(way, route.safe)
        if len(way) != 1:
            route.wall_goal = vec(target[0], target[1])
        route.low, route.high = vec(INFINITY, INFINITY), vec(-INFINITY, -INFINITY)
    else:
        goals = area_goals(router.zones, target, lambda point: path_out(router, point))
        route.outline = edges_of(target)
        route.low.x, route.low.y, route.high.x, route.high.y = target.bounds
    nodes, points, lines = goals.rows()
    route.paths = map_paths(router.mesh, FREE, nodes, points, lines, 0)
    route.target, route.space, route.clearance = target, router.space, router.clearance
    route.mesh, route.escapes = router.mesh, router.escapes
    if not isinstance(target, tuple):  # points are many, and each must be cheap to set up
        fill_squares(route)
    return route
