"""A stair that is too narrow for two to pass serves one direction at a time.

Narrow flights that follow each other closely are one lane, since whoever waited on a landing
between them would block it.
"""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd.floors.levels import Seam
from swarmcore_crowd.floors.sheet import Sheet

TWO_LANES = 0.99  # m; the least width for them
LINKED = 3.0  # m between the ends of two flights, within which they are one lane
LONGEST_TURN = 20.0  # s for which people go in while others wait to go the other way
CLEAR = 2.0  # m; those who are so near when their turn ends still go, to leave the way free


def lanes_of(sheet: Sheet) -> NDArray[np.intp]:
    """By crossing: a number that the flights of one lane share, or -1 for a wide one."""
    lanes = np.full(len(sheet.levels), -1)
    ends: dict[int, list[Seam]] = defaultdict(list)  # by floor
    for seam in sheet.seams:
        flight = sheet.levels[seam.flight].flight
        if flight and flight.width < TWO_LANES and flight.params.direction == "both":
            if seam.is_bottom:
                lanes[seam.flight] = seam.flight
            for other in ends[seam.floor]:
                is_near = math.dist(seam.edge.middle, other.edge.middle) < LINKED
                if other.is_bottom != seam.is_bottom and (is_near or not seam.stairs):
                    lanes[lanes == lanes[seam.flight]] = lanes[other.flight]
            ends[seam.floor].append(seam)
    return np.repeat(lanes[[seam.flight for seam in sheet.seams]], 2)


class SingleLanes:
    def __init__(self, sheet: Sheet) -> None:
        self._lanes = lanes_of(sheet)
        self.are_any = bool((self._lanes >= 0).any())
        #: By lane with traffic both ways: 1 in the turn of those who go down, and when that ends.
        self.turns: dict[int, tuple[int, float]] = {}

    def who_waits(
        self,
        now: float,
        ahead: NDArray[np.int64],
        came_by: NDArray[np.int64],
        distances: NDArray[np.float64],
    ) -> NDArray[np.bool_]:
        """For each person: the crossing that it is near, and that of its last flight, or -1."""
        lanes = np.where(ahead >= 0, self._lanes[ahead], -1)
        is_down = (ahead + 1) // 2 % 2
        goes_on = (came_by >= 0) & (self._lanes[came_by] == lanes)
        is_in = (ahead % 2 == 1) | goes_on & ((came_by + 1) // 2 % 2 == is_down)
        old, self.turns, waits = self.turns, {}, np.zeros(len(ahead), bool)
        for lane in np.intersect1d(
            *(lanes[(lanes >= 0) & (is_down == k)] for k in (0, 1))
        ).tolist():
            inside = np.bincount(is_down[(lanes == lane) & is_in], minlength=2)
            before = np.flatnonzero((lanes == lane) & ~is_in)
            ways, is_close = is_down[before], distances[before] < CLEAR
            up, down = inside + np.bincount(ways[is_close], minlength=2)
            turn, end = old.get(lane, (int(down >= up), now + LONGEST_TURN))
            if now > end and not inside[turn] and not (is_close & (ways == turn)).any():
                turn, end = 1 - turn, now + LONGEST_TURN
            self.turns[lane] = turn, end
            waits[before] = (ways != turn) | (inside[1 - turn] > 0) | (now > end) & ~is_close
        return waits
