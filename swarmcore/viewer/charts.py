"""The charts of a live run or of a recording, in the form that page/charts.js draws.

A live run is sampled on its own clock, so neither its speed nor what is drawn changes a chart.
Only metrics that take long to read are passed over, and then the charts say so.
"""

import math
import numbers
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from swarmcore.kernel.clock import Clock
from swarmcore.render.replay import Replay
from swarmcore.runtime.loop import Observer, add_removable
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.storage.meanings import Meanings, meanings_of
from swarmcore.storage.recording.row_buffer import own_name
from swarmcore.viewer.series import Floats, Series, thinned
from swarmcore.viewer.source import TimeBudget

MOST_METRICS = 48
FEWEST_INTERVALS = 2048  # in the whole run of a world without steps
USUAL_LENGTH = 8  # of time, taken for such a run if it has no end
# Metrics that take at most these seconds to read are never passed over.
CHEAP_AT_A_STEP, CHEAP_AT_AN_INTERVAL = 0.005, 0.001
SHARE = 0.03  # of a run's time, for dearer ones
PACED_SHARE = 0.5  # of the time between two samples, where a set speed leaves that much
TRIALS, TRIAL_SECONDS = 3, 0.25  # readings, or else their time, before the cost counts as known


class Charts:
    """The metrics of one simulation. They start again whenever that is reset or restored.

    To go back in a run and keep them, call `detach`, go back, and call `rewind`. Call `catch_up`
    and `described` between events.
    """

    def __init__(self) -> None:
        self._undo: list[Callable[[], None]] = []
        self._series: dict[str, Series] = {}
        self._costs: deque[float] = deque(maxlen=5)  # of the latest readings, in seconds
        self._missed: float | None = None  # the time of the latest sample, if it was passed over
        self._first_missed = math.inf  # the time of the first one that can no longer be taken
        #: The latest error of `metrics()`. It leaves the state whole, so the run goes on.
        self.fault: BaseException | None = None

    def attach(self, sim: Simulation, end: float | None = None) -> None:
        """Start again from the present of `sim`. `end` is the time up to which it is to run."""
        self.detach()
        self._sim, self._core, self._end = sim, internals_of(sim), end
        self._core.owner.call(self._start)

    def detach(self) -> None:
        """Stop sampling, and keep the samples."""
        while self._undo:
            self._undo.pop()()

    def rewind(self, sim: Simulation) -> None:
        """Drop the samples after the present of `sim`, and go on with it.

        It is an earlier moment of the same run, in the same simulation or in a new one.
        """
        self.detach()
        self._sim, self._core = sim, internals_of(sim)

        def go_on() -> None:
            for series in self._series.values():
                series.drop_after(sim.now)
            self._series = {name: each for name, each in self._series.items() if len(each)}
            if self._first_missed > sim.now:
                self._first_missed = math.inf
            self.fault, self._missed = None, None
            self._subscribe()
            self._read()

        self._core.owner.call(go_on)

    def catch_up(self) -> None:
        """Read the present metrics for `described`, unless that would hold up a run too long."""
        sim = self._sim
        if not sim.running or sim.paused or (self._read_at != sim.now and self._can_afford()):
            self._read()
        if self._missed == self._read_at:  # as after each single step
            self._missed = None
            self._keep()

    def described(self) -> dict[str, Any]:
        """The samples, and the latest reading as the end of each line."""
        names = [*dict.fromkeys([*self._series, *self._values])]
        lines = {
            name: self._series.get(name, Series()).line_to(
                self._read_at, self._values.get(name, math.nan)
            )
            for name in names[:MOST_METRICS]
        }
        sampled = ""
        if self._first_missed < math.inf or self._missed is not None:
            sampled = (
                f"Sampled: the metrics take {1e3 * min(self._costs):,.0f} ms to read, so some "
                "moments were passed over, and peaks may be missing. A lower speed gets more."
            )
        return _described(lines, len(names), self._meanings, sampled)

    def _start(self) -> None:
        self.detach()
        core = self._core
        self._series, self._budget, self.fault = {}, TimeBudget(SHARE), None
        self._first_missed, self._missed = math.inf, None
        self._costs.clear()
        self._meanings, self._origin = meanings_of(core.world), core.queue.clock.tick
        self._subscribe()
        self._read()
        self._keep()

    def _subscribe(self) -> None:
        core = self._core
        if core.has_steps:
            self._observer = core.loop.new_observer(self._sample, None, None)
        else:
            clock, ends = core.queue.clock, (self._end, core.world.default_until)
            lengths = [end - clock.time_of(self._origin) for end in ends if end is not None]
            self._observer = _WideningObserver(self._sample, clock, self._origin, lengths)
        self._undo = [
            core.loop.subscribe(self._observer),
            add_removable(core.after_rebuild, self._start),
        ]

    def _sample(self, sim: Simulation) -> None:
        if self._missed is not None:
            self._first_missed, self._missed = min(self._first_missed, self._missed), None
        if self._can_afford():
            self._read()
            self._keep()
        else:
            self._missed = sim.now

    def _can_afford(self) -> bool:
        """The least recent cost counts, since a first call or a busy machine slows any one."""
        core, costs = self._core, self._costs
        if not self._budget.wait or (len(costs) < TRIALS and sum(costs) < TRIAL_SECONDS):
            return True
        if isinstance(self._observer, _WideningObserver):
            allowed, gap = CHEAP_AT_AN_INTERVAL, self._observer.ticks * core.queue.clock.resolution
        else:
            allowed, gap = CHEAP_AT_A_STEP, core.world.dt or 0
        if speed := core.owner.speed:
            allowed = max(allowed, PACED_SHARE * gap / speed)
        return min(costs) <= allowed

    def _read(self) -> None:
        started = time.perf_counter()
        try:
            metrics = self._sim.metrics().items()
            values = {str(k): _finite(v) for k, v in metrics if isinstance(v, numbers.Real)}
        except (Exception, SystemExit) as error:
            self.fault, values = error, {}
        self._read_at, self._values = self._sim.now, values
        self._costs.append(time.perf_counter() - started)
        self._budget.spend(self._costs[-1])

    def _keep(self) -> None:
        for name in self._values:
            if name not in self._series and len(self._series) < MOST_METRICS:
                self._series[name] = Series()
        for name, series in self._series.items():
            series.add(self._read_at, self._values.get(name, math.nan))


class _WideningObserver(Observer):
    """Due at an interval that doubles as the run grows, so that no run has too many samples.

    It starts at the tick `origin`, as the longest power of two that is at most 1 and fine enough
    for each of the `lengths` that the run may have.
    """

    def __init__(
        self, call: Callable[[Any], object], clock: Clock, origin: int, lengths: list[float]
    ) -> None:
        super().__init__(call, None, None, clock.resolution)
        # With a fixed interval, the loop would refuse a run to a distant end.
        self.every, self.interval, self.seen = None, math.inf, clock.tick
        length = min((each for each in lengths if 0 < each < math.inf), default=USUAL_LENGTH)
        first = 2.0 ** math.floor(math.log2(min(length / FEWEST_INTERVALS, 1)))
        self._origin, self._first = origin, max(round(first / clock.resolution), 1)

    @property
    def ticks(self) -> int:
        """The present interval."""
        longest_run = 2 * FEWEST_INTERVALS * self._first
        return self._first << (max(self.seen - self._origin, 0) // longest_run).bit_length()

    def next_tick(self) -> int | None:
        ticks = self.ticks
        tick = (self.seen // ticks + 1) * ticks
        return tick if tick < 2**63 - 1 else None


def recorded_charts(replay: Replay) -> tuple[dict[str, Any], list[Floats]]:
    """The charts of a recording, and each chart's value in every frame."""
    steps, times, metrics = replay.steps, replay.times, replay.metrics
    numeric = [name for name, values in metrics.items() if values.dtype.kind in "biuf"]
    columns = {
        own_name(name): np.where(np.isfinite(metrics[name]), metrics[name], np.nan).astype(float)
        for name in numeric[:MOST_METRICS]
    }
    lines = {name: thinned(np.asarray(times, float), values) for name, values in columns.items()}
    sampled = ""
    if len(steps) > 1 and (steps[-1] == steps[0] or np.diff(steps).max() > 1):
        sampled = f"Sampled: the recording has {len(steps):,} frames, and nothing between them."
    return _described(lines, len(numeric), replay.meanings, sampled), list(columns.values())


def _described(
    lines: dict[str, tuple[Floats, Floats]], count: int, meanings: Meanings, sampled: str
) -> dict[str, Any]:
    notes = [sampled] if sampled else []
    if count > len(lines):
        notes.append(f"These are the first {len(lines)} of {count:,} metrics.")
    return {
        "time": meanings.time._asdict(),
        "series": [
            {"name": name, **meanings.of(name)._asdict(), "times": times, "values": values}
            for name, (times, values) in lines.items()
        ],
        "notes": notes,
    }


def _finite(value: numbers.Real) -> float:
    """NaN for what cannot be drawn."""
    try:
        number = float(value)
    except OverflowError:
        return math.nan
    return number if math.isfinite(number) else math.nan
