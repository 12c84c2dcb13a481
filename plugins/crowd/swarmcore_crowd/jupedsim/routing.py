"""Routes without a simulation."""

import functools
from typing import Any

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_crowd.jupedsim.geometry import Area, on_floor, read_floor, read_point
from swarmcore_crowd.jupedsim.open_crowd import CLEARANCES
from swarmcore_crowd.jupedsim.reporting import as_runtime_error, runtime_error, unsupported
from swarmcore_crowd.scenario.groups import Point


class RoutingEngine:
    """Finds the routes that people take in a geometry. It also takes `excluded_areas`."""

    def __init__(self, geometry: Area, **kwargs: Any) -> None:
        self._floor = read_floor(geometry, kwargs.get("excluded_areas"))
        with as_runtime_error():
            self._space = sc.ContinuousSpace.from_plan(self._floor)
        self._router = functools.cache(functools.partial(sc.Router, self._space))

    def compute_waypoints(self, frm: Point, to: Point) -> list[Point]:
        """The shortest route, with both its ends. It keeps 0.2 m from walls if it can."""
        frm, to = read_point(frm, "the start"), read_point(to, "the end")
        start, end = on_floor(self._space, frm), on_floor(self._space, to)
        if start is None or end is None:
            raise runtime_error(
                f"{to if start else frm} is in a wall or outside the geometry; move it"
            )
        with as_runtime_error():
            for clearance in CLEARANCES:
                if np.isfinite((route := self._router(clearance).to(end)).length(start)):
                    return [frm, *((x, y) for x, y in route.path(start)[1:-1].tolist()), to]
        raise runtime_error(
            f"no way leads from {frm} to {to}; open one that is over {2 * CLEARANCES[-1]} m wide"
        )

    def is_routable(self, p: Point) -> bool:
        """Whether a point is on the floor or its outline."""
        return on_floor(self._space, read_point(p, "the point")) is not None

    def mesh(self) -> tuple[list[Point], list[list[int]]]:
        """A triangulation of the floor: its corners, and three indices for each triangle."""
        triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(self._floor))
        corners, which = np.unique(shapely.get_coordinates(triangles), axis=0, return_inverse=True)
        return [(x, y) for x, y in corners.tolist()], which.reshape(-1, 4)[:, :3].tolist()

    def edges_for(self, vertex_id: int) -> Any:
        raise unsupported("RoutingEngine.edges_for", "take the edges from mesh()")
