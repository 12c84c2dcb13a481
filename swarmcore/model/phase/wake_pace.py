"""Refuse self-timed agents that keep waking so soon that the run could never end.

Their delays are not known in advance, so the pace of their wakes is measured. A burst is no
evidence: it must last for many turns of every agent.
"""

from collections.abc import Sized

from swarmcore.kernel.events import check_period
from swarmcore.model.context import WorldContext

LEAST_TURNS, TURNS_EACH = 100_000, 1000  # a measurement takes the first, and the second an agent
LONGEST_GAP = 1000  # in ticks; wakes that are further apart are never refused


class WakePace:
    def __init__(self, name: str) -> None:
        self._name = name
        self._first_tick = self._wakes = 0  # of the present measurement
        self._last_turn = 0  # the engine's count of turns at which it ends

    def count_wake(self, context: WorldContext, agents: Sized) -> None:
        self._wakes += 1
        if context.engine.agent_steps < self._last_turn:
            return
        clock, last = context.queue.clock, context.last_tick
        gap = (clock.tick - self._first_tick) / self._wakes
        if self._last_turn and last is not None and 0 < gap <= LONGEST_GAP:
            what = f"the mean time between the wakes of {self._name!r}"
            remedy = "let its agents sleep for longer"
            check_period(clock, gap * clock.resolution, clock.tick, last, what, remedy)
        self._first_tick, self._wakes = clock.tick, 0
        self._last_turn = context.engine.agent_steps + LEAST_TURNS + TURNS_EACH * len(agents)
