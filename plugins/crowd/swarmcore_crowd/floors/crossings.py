"""The ways over the seams between levels, and who can take them."""

from typing import Any, NamedTuple

import shapely

from swarmcore_crowd.floors.level_map import ESCALATOR_SPEED
from swarmcore_crowd.floors.levels import Edge, Flight
from swarmcore_crowd.floors.sheet import BARRIER, Sheet, touches
from swarmcore_crowd.gaps import ROUNDING, is_step_free
from swarmcore_crowd.models.walker_constants import USUAL_SPEEDS


class Crossing(NamedTuple):
    """One way over a seam. Those onto a flight have even numbers, and the next is the way back."""

    start: int  # the numbers of the levels
    end: int
    edge: Edge  # of `start`, in the drawing's coordinates
    flight: Flight
    is_entry: bool  # onto the flight
    is_down: bool
    is_open: bool

    def admits(self, clearance: float) -> bool:
        if self.is_entry and is_step_free(clearance) and self.flight.params.kind != "ramp":
            return False
        return self.is_open and self.flight.width >= 2 * clearance - ROUNDING

    @property
    def weight(self) -> float:
        """The metres of level floor that take as long as one metre, in plan, of the way to it."""
        if self.is_entry:
            return 1
        params, (level, down, up) = self.flight.params, USUAL_SPEEDS
        speed = (down if self.is_down else up) if params.kind == "stair" else level
        speed = min(speed, params.speed or speed)
        if params.kind == "escalator":
            speed = params.speed or ESCALATOR_SPEED
        return level / (speed * self.flight.cosine)


def crossings_of(sheet: Sheet, plan: Any) -> list[Crossing]:
    """`plan` is the sheet's, less its closed doors and the barriers of its closed stairs."""
    shapely.prepare(plan)
    found = []
    for seam in sheet.seams:
        flight, edge = sheet.levels[seam.flight].flight, sheet.edge_of(seam)
        assert flight is not None
        way = flight.params.direction
        enters = way in ("both", "up" if seam.is_bottom else "down")
        leaves = not enters or flight.params.kind != "escalator"
        found += [
            Crossing(
                seam.floor, seam.flight, seam.edge, flight, True, not seam.is_bottom,
                enters and touches(plan, edge, BARRIER / 2),
            ),
            Crossing(
                seam.flight, seam.floor, seam.edge.reversed(), flight, False, seam.is_bottom,
                leaves and touches(plan, edge, 1.1 * BARRIER),
            ),
        ]  # fmt: skip
    return found
