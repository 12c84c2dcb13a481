"""Holds each exit to the flow of a door of its width.

People vanish at an exit, so nobody is ahead to slow the next, and more would pass than any door
lets through. So each mouth of an exit takes a time for each person, and so does each narrower
opening just before it. Exits that overlap or adjoin also share the mouths of their joint area.
Whoever comes sooner stands at the exit until its turn.
"""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore_crowd.door_flow import door_flow
from swarmcore_crowd.exit_shapes import APPROACH, Opening, measure_exits, nearest_mouth
from swarmcore_crowd.gaps import widths_of

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

GATE = 0.73  # m; a narrower opening with a funnel before it passes what a door of this width does
ABREAST = 0.25  # s of an exit's flow that may pass at once
ARMS_LENGTH = 0.4  # m from a body; whoever can get no nearer to an exit has reached it
KEPT_FLOORS = 8  # whose exits are remembered, so that toggling a door does not measure them again


class ExitFlows:
    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        stages = [crowd.stage(name) for name in crowd.scenario.stages if crowd.limits_exits]
        self._exits = [stage for stage in stages if stage.kind == "exit"]
        measure = functools.partial(measure_exits, [stage.area for stage in self._exits])
        self._measure = crowd.once("exits", lambda: functools.lru_cache(KEPT_FLOORS)(measure))
        self._free_at: dict[tuple[float, ...], float] = {}  # by opening, or by an exit's id
        self._mouths: dict[int, dict[Opening, Any]] = {}  # by the id of the exit
        self._shared: dict[int, dict[Opening, Any]] = {}  # likewise
        self._gaps: list[Opening] = []
        if self._exits:
            crowd.journeys.wait_at_exits(self._wait)
            self.fit_floor()

    def fit_floor(self) -> None:
        """Call it when the floor has changed."""
        if not self._exits:
            return
        mouths, shared, gaps = self._measure(self._crowd.space)
        self._mouths = {stage.id: own for stage, own in zip(self._exits, mouths, strict=True)}
        self._shared = dict(zip(self._mouths, shared, strict=True))
        counts = [0] * (self._exits[-1].goal + 1)
        for stage, own in zip(self._exits, gaps, strict=True):
            counts[stage.goal] = len(own)
        rows = np.concatenate(gaps)
        openings = np.column_stack([(rows[:, :2] + rows[:, 2:]) / 2, widths_of(rows)])
        self._gaps = [Opening(*row) for row in openings.round(3).tolist()]
        self._crowd.rules.set_openings(rows, counts, APPROACH)

    def _wait(self, id: int, exit: Any) -> float:
        """Book a person's passage. Returns how long it must wait for that, in whole steps."""
        crowd, person = self._crowd, self._crowd.people.get(id)
        if person.start > crowd.now:  # it was put there, and has not set off yet
            return float(person.start - crowd.now)
        numbers = {person.openings >> shift & 2**20 - 1 for shift in (0, 20, 40)}
        openings = {self._gaps[k - 1] for k in numbers if 0 < k <= len(self._gaps)}
        mouths = nearest_mouth(self._mouths.get(exit.id, {}), person.position)
        mouths |= nearest_mouth(self._shared.get(exit.id, {}), person.position)
        wait, own_flow = 0.0, getattr(crowd.scenario.stages.get(exit.name), "max_flow", None)
        for opening in sorted(openings | mouths):
            free_at = max(self._free_at.get(opening, 0), crowd.now)
            width = (
                opening.width if opening in mouths or crowd.standard else max(opening.width, GATE)
            )
            self._free_at[tuple(opening)] = free_at + 1 / self._flow(person, width, own_flow)
            wait = max(wait, free_at - ABREAST - crowd.now)
        if own_flow:
            free_at = max(self._free_at.get((exit.id,), 0), crowd.now)
            self._free_at[exit.id,] = free_at + 1 / own_flow
            wait = max(wait, free_at - crowd.now)
        steps = round(wait / crowd.params.dt)
        person.is_leaving = steps > 0
        return steps * crowd.params.dt

    def _flow(self, person: Any, width: float, own_flow: float | None) -> float:
        """An exit's own flow replaces that of the standard."""
        standard, flow = self._crowd.standard, door_flow(person, width)
        return flow if own_flow or standard is None else min(flow, standard.door_flow(width))

    def width_of(self, exit: Any) -> float:
        """Of all its mouths."""
        return sum(mouth.width for mouth in self._mouths.get(exit.id, ()))

    def admit_stalled(self) -> None:
        """Once a second: take in those whom a wall, or others, keep just short of their exit."""
        people = self._crowd.people
        if not self._exits:
            return
        remaining, before = people["remaining"].copy(), people["last_remaining"].copy()
        people["last_remaining"] = remaining
        is_near = np.maximum(remaining, before) < people["radius"] + ARMS_LENGTH
        stalled = is_near & (remaining + 0.1 * people["desired_speed"] * people["pace"] > before)
        stalled &= people["goal"] == people["aimed_for"]
        if people.count(stalled):
            at_exits = np.isin(people["stage"][stalled], list(self._mouths))
            self._crowd.journeys.arrive(people["id"][stalled][at_exits])

    def state(self) -> dict[tuple[float, ...], float]:
        return dict(self._free_at)

    def restore(self, state: dict[tuple[float, ...], float]) -> None:
        self._free_at = dict(state)
