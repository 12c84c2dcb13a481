"""The speeds and flows of the SFPE's hydraulic method, and of the IMO's simplified one."""

import math
from typing import NamedTuple

from swarmcore_crowd.floors.level_map import ESCALATOR_SPEED
from swarmcore_crowd.floors.levels import USUAL_SLOPE, Flight

BOUNDARY_LAYER = 0.15  # m at each side, which does not count as width
LEAST_WIDTH = 0.1  # m of effective width
LEVEL_FLOW = 1.3  # people a second and metre, through doors and on ramps
HIGHEST_STAIR_FLOWS = 1.05, 0.88  # down and up, for a metre of clear width
ESCALATOR_DENSITY = 2.5  # people on a square metre of its steps, at most
STEEPEST_STEPS = 191 / 254  # riser over tread, of those that the SFPE's table has


class Standard(NamedTuple):
    speed: float  # m/s on the level
    speed_down: float  # along the incline
    speed_up: float
    stair_flows: tuple[float, float] | None  # down and up; None if they go by the steps

    def door_flow(self, width: float) -> float:
        return LEVEL_FLOW * _effective(width)

    def flight_flow(self, flight: Flight, is_down: bool) -> float:
        if flight.params.kind == "escalator":
            return escalator_flow(flight)
        if flight.params.kind == "ramp":
            return self.door_flow(flight.width)
        per_metre = self.stair_flows[not is_down] if self.stair_flows else _by_steps(flight)
        return per_metre * _effective(flight.width)


STANDARDS = {
    "sfpe": Standard(1.19, 0.92, 0.92, None),
    "imo": Standard(1.2, 1.0, 0.8, (1.1, 0.88)),
}


def highest_flow(flight: Flight, is_down: bool) -> float:
    """Without a standard. It holds back only the models that are faster than real people."""
    if flight.params.kind == "stair":
        return HIGHEST_STAIR_FLOWS[not is_down] * flight.width
    return escalator_flow(flight) if flight.params.kind == "escalator" else math.inf


def escalator_flow(flight: Flight) -> float:
    return ESCALATOR_DENSITY * flight.width * (flight.params.speed or ESCALATOR_SPEED)


def _effective(width: float) -> float:
    return max(width - 2 * BOUNDARY_LAYER, LEAST_WIDTH)


def _by_steps(flight: Flight) -> float:
    """Unless its steps are given, a stair counts as no easier than the usual one."""
    riser, tread = flight.params.riser, flight.params.tread
    slope = min(max(flight.rise / flight.run, USUAL_SLOPE), STEEPEST_STEPS)
    if riser and tread:
        slope = max(riser / tread, 0.5)  # the table ends there
    return 51.8 / 60 / math.sqrt(slope) / 1.064
