"""A resource's capacity by shifts."""

import bisect
import itertools
import math
import numbers
from collections.abc import Mapping
from typing import Any

from swarmcore.kernel.clock import Clock
from swarmcore.kernel.errors import InputError, whole_number

NEVER = 2**63 - 1  # a tick
UNLIMITED = 2**63 - 1  # a capacity


class Timetable:
    """`shifts` gives the capacity from each time on. With a `period`, they come round again."""

    def __init__(self, clock: Clock, shifts: Any, period: float | None, what: str) -> None:
        try:
            pairs = sorted(shifts.items() if isinstance(shifts, Mapping) else map(tuple, shifts))
            times, counts = zip(*pairs, strict=True)
        except (TypeError, ValueError):
            raise InputError(
                f"{what} is {shifts!r:.80}; give a number, or times with their capacities, as in "
                "{0: 2, 12: 0, 13: 2}"
            ) from None
        end: Any = math.inf if period is None else period
        if not (isinstance(end, numbers.Real) and float(end) > 0):
            raise InputError(f"the period is {period!r:.80}; give a time above 0")
        end = float(end)
        for time in times:
            if not (isinstance(time, numbers.Real) and 0 <= float(time) < end):
                raise InputError(f"{what} changes at {time!r:.80}; give times from 0, below {end}")
        fresh = Clock(clock.resolution)
        self._starts: list[int] = [fresh.tick_at(time) for time in times]
        self.counts: list[int] = [
            UNLIMITED if count == math.inf else whole_number(count, what, 0) for count in counts
        ]
        if len(set(self._starts)) < len(times):
            raise InputError(f"{what} changes twice at one time, in {list(times)}; leave one out")
        self._period: int = NEVER
        if end < math.inf:
            self._period = max(fresh.tick_at(end), self._starts[-1] + 1)
        if self._starts[0]:  # the last shift goes on into the next round
            self._starts.insert(0, 0)
            self.counts.insert(0, 0 if self._period == NEVER else self.counts[-1])

    def described(self) -> list[int]:
        return [self._period, *self._starts, *self.counts]

    def at(self, tick: int) -> tuple[int, int]:
        """The capacity, and the tick of the next shift."""
        rounds, within = divmod(tick, self._period)
        k = bisect.bisect(self._starts, within)
        start = self._starts[k] if k < len(self._starts) else self._period
        return self.counts[k - 1], min(rounds * self._period + start, NEVER)

    def offered(self, first: int, last: int, in_use: int) -> float:
        """The integral over ticks of the capacity, or of the units in use where those are more."""
        rounds, rest = divmod(last - first, self._period)
        total = 0
        if rounds:
            spans = (b - a for a, b in itertools.pairwise([*self._starts, self._period]))
            total = rounds * sum(
                s * max(n, in_use) for s, n in zip(spans, self.counts, strict=True)
            )
        tick = last - rest
        while tick < last:
            count, change = self.at(tick)
            total += (min(change, last) - tick) * max(count, in_use)
            tick = change
        return float(total)
