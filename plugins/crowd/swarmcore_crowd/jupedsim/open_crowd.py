"""The crowd world under a script, with JuPedSim's rules where they differ from ours.

JuPedSim routes through any gap. Here a route avoids gaps that are too narrow for the body, but a
person who has no other way is given a smaller clearance instead of being refused.
"""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore_crowd.scenario.groups import Point
from swarmcore_crowd.scenario.params import CrowdParams
from swarmcore_crowd.world import Crowd

CLEARANCES = (0.2, 0.15, 0.1, 0.05, 0.01)  # m; JuPedSim's, and those that are tried after it
MIN_ROOM = 1.0  # m²; a smaller pocket behind a narrow gap is taken to hold no stage


def least_clearance(floor: shapely.Polygon) -> float | None:
    """The world's `clearance`, by which it checks stages. A low one costs a set of routes."""
    rooms = shapely.area(shapely.get_parts(floor.buffer(-CLEARANCES[0], quad_segs=2))) > MIN_ROOM
    return None if rooms.sum() == 1 else CLEARANCES[-1]


class OpenCrowdParams(CrowdParams):
    dt: float = sc.Field(0.01, gt=0, description="Length of a step, s")


class OpenCrowd(Crowd):
    """A crowd that does not finish when it is empty, as the script may add more people."""

    Params = OpenCrowdParams
    limits_exits = keeps_widths = checks_dt = checks_units = False

    def setup(self) -> None:
        super().setup()
        #: By id, the clearances of those who have no way with the one of their radius.
        self.lowered: dict[int, float] = {}
        self.clearances_to_try = functools.lru_cache(256)(self._clearances_to_try)
        self.stage_route = functools.cache(self._stage_route)

    def expects_more(self) -> bool:
        return True

    def clearances_for(self, radii: ArrayLike) -> NDArray[np.float64]:
        return super().clearances_for(np.minimum(radii, CLEARANCES[0]))

    def set_clearances(self, who: Any, radii: ArrayLike) -> None:
        super().set_clearances(who, radii)
        if self.lowered:
            ids, usual = (self.people[name][who].tolist() for name in ("id", "clearance"))
            own = [self.lowered.get(id, each) for id, each in zip(ids, usual, strict=True)]
            self.people["clearance"][who] = own
            self.add_routes(own)

    def _clearances_to_try(self, radius: float) -> list[float]:
        usual = float(self.clearances_for(radius))
        return [usual, *(each for each in CLEARANCES if each < usual)]

    def _stage_route(self, stage: int, clearance: float) -> Any:
        route = self.journeys.stage(stage).route
        return None if route is None else self.journeys.route_to(route.target, clearance)

    def clearance_to(
        self, start: Point, radius: float, stages: Iterable[int], target: Point | None = None
    ) -> float | None:
        """The greatest clearance with a way to all these stages and a target, if there is one."""
        for clearance in self.clearances_to_try(radius):
            routes = [self.stage_route(stage, clearance) for stage in stages]
            if target is not None:
                routes.append(self.journeys.route_to(target, clearance))
            if math.inf not in [route.length(start) for route in routes if route is not None]:
                return clearance
        return None

    def pass_narrow_legs(self, stages: Iterable[int]) -> None:
        """Let a journey through these stages be checked by the least clearance."""
        for stage in stages:
            self.journeys.stage(stage).route = self.stage_route(stage, CLEARANCES[-1])

    def swap_plan(self, plan: Any, strand: bool = False, floor: str | None = None) -> None:
        """Only those with no way by the least clearance are cut off. Fit the others afterwards."""
        try:
            super().swap_plan(plan, strand)
        except sc.InputError:
            before = self.people["clearance"].copy()
            self.people["clearance"] = CLEARANCES[-1]
            try:
                super().swap_plan(plan, strand)
            finally:
                self.people["clearance"] = before
        self.stage_route.cache_clear()
