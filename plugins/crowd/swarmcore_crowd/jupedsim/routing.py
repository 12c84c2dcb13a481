"""Routes without a simulation."""

import functools
from typing import Any

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_crowd.jupedsim.geometry import Area, read_floor, read_point
from swarmcore_crowd.jupedsim.reporting import as_runtime_error, runtime_error, unsupported
from swarmcore_crowd.scenario.groups import Point

CLEARANCE = 0.2  # m, as in a simulation


class RoutingEngine:
    """Finds the routes that people take in a geometry. It also takes `excluded_areas`."""

    def __init__(self, geometry: Area, **kwargs: Any) -> None:
        self._floor = read_floor(geometry, kwargs.get("excluded_areas"))
        with as_runtime_error():
            self._router = sc.Router(self._floor, CLEARANCE)
        self._route_to = functools.lru_cache(16)(self._router.to)

    def compute_waypoints(self, frm: Point, to: Point) -> list[Point]:
        """The shortest route that keeps 0.2 m from walls, with both its ends."""
        frm, to = read_point(frm, "the start"), read_point(to, "the end")
        for point in frm, to:
            if not self.is_routable(point):
                raise runtime_error(f"{point} is in a wall or outside the geometry; move it")
        with as_runtime_error():
            route = self._route_to(to)
            if np.isinf(route.length(frm)):
                raise runtime_error(
                    f"no way leads from {frm} to {to}; open one that is {2 * CLEARANCE} m wide"
                )
            return [(x, y) for x, y in route.path(frm).tolist()]

    def is_routable(self, p: Point) -> bool:
        """Whether a point is on the floor."""
        return self._router.space.contains(read_point(p, "the point"))

    def mesh(self) -> tuple[list[Point], list[list[int]]]:
        """A triangulation of the floor: its corners, and three indices for each triangle."""
        triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(self._floor))
        corners, which = np.unique(shapely.get_coordinates(triangles), axis=0, return_inverse=True)
        return [(x, y) for x, y in corners.tolist()], which.reshape(-1, 4)[:, :3].tolist()

    def edges_for(self, vertex_id: int) -> Any:
        raise unsupported("RoutingEngine.edges_for", "take the edges from mesh()")
