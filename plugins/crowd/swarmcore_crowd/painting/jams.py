"""Who is in a jam, and the time that people have spent in jams, by place."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

JAM_SPEED = 0.3  # m/s; somebody below this, and below the next share of its free speed, is jammed
JAM_SHARE = 0.5
AT_SLOT = 1.0  # m; within this of its place in a queue or waiting set, a person stands by choice
CELL = 0.25  # m; it divides a metre, so the cells of every level line up with its drawing


def speeds(people: sc.Columns) -> NDArray[np.float64]:
    found: NDArray[np.float64] = np.sqrt(people["vx"] ** 2 + people["vy"] ** 2)
    return found


def jam_speeds(people: Any, has_floors: bool) -> NDArray[np.float64]:
    """Below which each counts as jammed. `people` gives their columns by name."""
    pace = np.asarray(people["pace"])  # on a flight, it makes the desired speed that of the flight
    if has_floors:
        pace = np.where(people["queue_pace"] < 1, 1, pace)  # they wait their turn at a flight
    return np.asarray(np.minimum(JAM_SPEED, JAM_SHARE * np.asarray(people["desired_speed"]) * pace))


def has_way_on(people: Any) -> NDArray[np.bool_]:
    """Those who have a way, and do not stand at their place by choice."""
    remaining, stays = np.asarray(people["remaining"]), np.asarray(people["stays"])
    return np.asarray((remaining < np.inf) & ~(stays & (remaining < AT_SLOT)))


def is_jammed(population: sc.Population, now: float) -> NDArray[np.bool_]:
    """Those who have started, have a way to go on, and creep. In the order of `sc.Columns`."""
    people = sc.Columns(population)
    has_floors = "queue_pace" in population.columns  # only then is there this column
    wants_on = (people["start"] < now) & (has_way_on(people) | people["is_leaving"])
    jammed: NDArray[np.bool_] = wants_on & (speeds(people) < jam_speeds(people, has_floors))
    return jammed


class Jams:
    """Counts the jammed in each cell of the sheet, once a second."""

    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        self._by_cell: Counter[tuple[int, int]] = Counter()
        #: Rows of x, y and person-seconds, once the run has ended. Painting reads nothing else
        #: here, so a recording stores the map once.
        self.final_map: NDArray[np.float64] | None = None

    def count_second(self) -> None:
        people = sc.Columns(self._crowd.people)
        who = is_jammed(self._crowd.people, self._crowd.now)
        cells = (np.floor(np.asarray(people[axis][who]) / CELL).astype(int) for axis in "xy")
        self._by_cell.update(zip(*(each.tolist() for each in cells), strict=True))

    def keep_map(self) -> None:
        rows = self._counted()
        self.final_map = np.column_stack([(rows[:, :2] + 0.5) * CELL, rows[:, 2]])

    def table(self) -> dict[str, NDArray[Any]]:
        """So far, a row for each cell that has had a jam: its level, its middle and its total."""
        rows, sheet = self._counted(), self._crowd.sheet
        numbers, points = sheet.locate((rows[:, :2] + 0.5) * CELL)
        return {
            "floor": np.array([level.name for level in sheet.levels])[numbers],
            "plan_x": points[:, 0],
            "plan_y": points[:, 1],
            "person_seconds": rows[:, 2],
        }

    def _counted(self) -> NDArray[np.int64]:
        """Rows of a cell's column, row and count, in an order that follows from the cells alone."""
        rows = [(*cell, count) for cell, count in sorted(self._by_cell.items())]
        return np.array(rows, np.int64).reshape(-1, 3)

    def state(self) -> dict[str, Any]:
        return {"cells": self._counted(), "has_ended": self.final_map is not None}

    def restore(self, state: dict[str, Any]) -> None:
        self._by_cell = Counter({(i, j): count for i, j, count in state["cells"].tolist()})
        self.final_map = None
        if state["has_ended"]:
            self.keep_map()
