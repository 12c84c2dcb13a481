"""The steering points of JuPedSim's movement models.

A portal is an inner edge of the plan's constrained Delaunay triangulation. JuPedSim shortens each
by 0.2 m at both ends, and a route bends only at those ends. So people head for one point in a door,
where a route that keeps its clearance leads them round the post on an arc. Its models depend on
that: on arcs, two who come from opposite sides meet face to face.

The route still decides which corner is passed next, and on which side. Only the point beside that
corner is replaced, by the portal end that sticks out farthest as the person sees it.
"""

cimport cython
from libc.math cimport INFINITY, fmax, fmin

from swarmcore.spaces.continuous.wall cimport Vec, cross, dot, minus, vec
from swarmcore.spaces.routing.route_mesh cimport BAND, Mesh, after, triangulate

import numpy as np

from swarmcore_crowd.wall_grid import segments_of

cdef double SHORTENING = 0.2  # m at each end of a portal, or the route's clearance if that is more
cdef double ON_ARC = 0.05     # the share of the clearance by which a bend may be off its arc
# m. A portal whose line is this near counts as crossed. A wall's push can keep a person from its
# end, and then the person would only ever approach the line.
cdef double PASSED = 0.02
cdef double GOLDEN_RATIO = 1.618033988749895


@cython.final
cdef class Portals:
    def __cinit__(self, WallGrid grid not None):
        walls = segments_of(grid.area)
        points, numbers = numbered_corners(walls)
        tails, heads = inner_edges(points, numbers).T
        counts = np.bincount(tails, minlength=len(points))
        taken = np.where(starts_at_post(walls), counts[numbers[:, 0]], 0)
        first = np.concatenate([[0], np.cumsum(taken)])
        offsets = (np.cumsum(counts) - counts)[numbers[:, 0]] - first[:len(walls)]
        edges = np.lexsort((heads, tails))[np.repeat(offsets, taken) + np.arange(taken.sum())]
        spans = points[heads[edges]] - points[tails[edges]]
        lengths = np.hypot(*spans.T)
        self.grid, self.first = grid, first.astype(np.int32)
        self.rows = np.ascontiguousarray(np.column_stack([spans / lengths[:, None], lengths / 2]))

    cdef void snap(self, Route route, double x, double y, Steer* aim) noexcept nogil:
        if aim.remaining == INFINITY:
            return
        cdef Vec here = vec(x, y), bend = vec(aim.x, aim.y), corner = bend, end, best = bend
        cdef int32_t k, wall = post_beside(self, bend, route.clearance, &corner)
        if wall < 0:
            return
        cdef Vec out = minus(here, corner), way, best_way = vec(0, 0)
        cdef double turn = 1 if cross(out, minus(bend, corner)) > 0 else -1, reach
        for k in range(self.first[wall], self.first[wall + 1]):
            reach = fmin(fmax(route.clearance, SHORTENING), self.rows[k, 2])
            end = vec(corner.x + reach * self.rows[k, 0], corner.y + reach * self.rows[k, 1])
            way = minus(end, here)
            if turn * cross(out, way) > PASSED * reach and turn * cross(best_way, way) <= 0:
                best, best_way = end, way
        # Whoever sees a bend also sees all that is within `safe` of it.
        if dot(minus(best, bend), minus(best, bend)) < route.safe * route.safe or (
            route.space.sees([x, y, 0], [best_way.x, best_way.y, 0])
        ):
            aim.x, aim.y = best.x, best.y


cdef Portals portals_of(WallGrid grid):
    if grid.portals is None:
        grid.portals = Portals(grid)
    return grid.portals


cdef inline int32_t post_beside(Portals portals, Vec bend, double clearance,
                                Vec* corner) noexcept nogil:
    """The wall that starts at the corner on whose arc a bend lies, or -1."""
    cdef Py_ssize_t cell = (
        <Py_ssize_t>((bend.y - portals.grid.origin[1]) * portals.grid.scale) * portals.grid.columns
        + <Py_ssize_t>((bend.x - portals.grid.origin[0]) * portals.grid.scale)
    )
    cdef double low = (1 - ON_ARC) * clearance, high = (1 + ON_ARC) * clearance
    cdef double least = high * high, square
    cdef int32_t k, wall, found = -1
    cdef Vec start
    for k in range(portals.grid.starts[cell], portals.grid.starts[cell + 1]):
        if portals.grid.entries[k].distance > high:
            break
        wall = portals.grid.entries[k].wall
        start = vec(portals.grid.wall_data[5 * wall], portals.grid.wall_data[5 * wall + 1])
        square = dot(minus(bend, start), minus(bend, start))
        if square < least and portals.first[wall] < portals.first[wall + 1]:
            least, found, corner[0] = square, wall, start
    return found if least > low * low else -1


cdef tuple numbered_corners(walls):
    """The distinct ends of the walls, and each wall's two numbers among them.

    A rectangle has two Delaunay triangulations, and the order of the points picks one. So that
    order follows from their places alone. It is scattered, since a sorted one is slow to insert.
    """
    places, numbers = np.unique(walls.reshape(-1, 2) @ (1, 1j), return_inverse=True)
    order = np.argsort(np.arange(len(places)) * GOLDEN_RATIO % 1, kind="stable")
    points = np.column_stack([places.real, places.imag])[order]
    return points, np.argsort(order)[numbers].reshape(-1, 2)


cdef object inner_edges(points, walls):
    """Rows of two point numbers. Each edge comes once in each direction."""
    outline = np.column_stack([walls, np.full(len(walls), BAND)])[np.lexsort(walls.T)]
    size = np.ptp(points, axis=0).max()
    cdef Mesh mesh = triangulate(points, np.ascontiguousarray(outline, np.int32), size, 0)
    cdef int32_t k, side, other, count = 0
    edges = np.empty((3 * mesh.count, 2), np.int32)
    cdef int32_t[:, ::1] rows = edges
    for k in range(mesh.count):
        for side in range(3 if mesh.triangles[k].zone == BAND else 0):
            other = mesh.triangles[k].across[side]
            if other >= 0 and mesh.triangles[other].zone == BAND:
                rows[count, 0] = mesh.vertices[3 * k + side]
                rows[count, 1] = mesh.vertices[3 * k + after(side)]
                count += 1
    return edges[:count] - 3  # the mesh numbers the corners of its own frame first


cdef object starts_at_post(walls):
    """For each wall, whether it starts at a corner that juts into the floor."""
    before = np.roll(walls, 1, axis=0)
    ring_starts = np.flatnonzero((before[:, 2:] != walls[:, :2]).any(axis=1))
    before[ring_starts] = walls[np.roll(ring_starts, -1) - 1]
    into, onward = before[:, 2:] - before[:, :2], walls[:, 2:] - walls[:, :2]
    return into[:, 0] * onward[:, 1] < into[:, 1] * onward[:, 0]
