"""The ways over the seams between levels, and who can take them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import shapely

from swarmcore_crowd.floors.level_map import ESCALATOR_SPEED
from swarmcore_crowd.floors.levels import SHORTEST, Edge, Flight, Floats
from swarmcore_crowd.floors.sheet import BARRIER, Sheet, touches
from swarmcore_crowd.gaps import ROUNDING, is_step_free
from swarmcore_crowd.models.walker_constants import USUAL_SPEEDS


class Crossing(NamedTuple):
    """One way over a seam. Those onto a flight have even numbers, and the next is the way back."""

    start: int  # the numbers of the levels
    end: int
    edge: Edge  # of `start`, in the drawing's coordinates
    flight: Flight  # narrowed to the free parts of its ends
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
    for bottom, top in zip(sheet.seams[::2], sheet.seams[1::2], strict=True):
        flight, ends = sheet.levels[bottom.flight].flight, (bottom, top)
        assert flight is not None
        edges = [_free_part(plan, seam.edge, sheet.shifts[seam.floor]) for seam in ends]
        flight = replace(flight, bottom=edges[0].reversed(), top=edges[1].reversed())
        for seam, edge in zip(ends, edges, strict=True):
            placed = edge.moved(sheet.shifts[seam.floor])
            enters = flight.params.direction in ("both", "up" if seam.is_bottom else "down")
            leaves = not enters or flight.params.kind != "escalator"
            found += [
                Crossing(
                    seam.floor, seam.flight, edge, flight, True, not seam.is_bottom,
                    enters and touches(plan, placed, BARRIER / 2),
                ),
                Crossing(
                    seam.flight, seam.floor, edge.reversed(), flight, False, seam.is_bottom,
                    leaves and touches(plan, placed, 1.1 * BARRIER),
                ),
            ]  # fmt: skip
    return found


def _free_part(plan: Any, edge: Edge, shift: Floats) -> Edge:
    """The widest part of a seam that no closed door or new wall blocks; if none, all of it."""
    if touches(plan, edge.moved(shift), 1.1 * BARRIER):
        return edge
    inner = edge.moved(shift - 1.1 * BARRIER * edge.outward)
    parts = shapely.get_parts(shapely.LineString(list(inner)) & plan)
    widest = max(parts, key=shapely.length, default=None)
    if widest is None or widest.length < SHORTEST:
        return edge
    places = (shapely.get_coordinates(widest) - inner.a) @ edge.along
    return Edge(edge.a + places.min() * edge.along, edge.a + places.max() * edge.along)


def reachable(starts: Iterable[int], links: Mapping[int, Iterable[int]]) -> set[int]:
    """The levels or rooms that `links` lead to from any of `starts`, and those themselves."""
    pending = list(reached := set(starts))
    while pending:
        new = set(links.get(pending.pop(), ())) - reached
        reached |= new
        pending += new
    return reached
