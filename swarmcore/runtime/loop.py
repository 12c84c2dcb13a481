"""The run loop: where a run ends, how it gets there, and when its observers are called."""

import math
import numbers
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from swarmcore.kernel.errors import InputError, StateError, whole_number
from swarmcore.kernel.events import Event, EventQueue, check_period
from swarmcore.model.context import context_of
from swarmcore.model.world import World
from swarmcore.runtime.thread_owner import ThreadOwner

T = TypeVar("T")


class Observer:
    """A function that is due each `every` steps, or at each beat: each `interval` from time 0."""

    _beats: Event
    _ticks: float

    def __init__(
        self, call: Callable[[Any], object], every: int | None, interval: float | None, tick: float
    ) -> None:
        self.call = call
        self.every: int | None = None
        self.interval: float | None = None
        self.seen = 0  # the last step, or with an interval the last tick, that was checked for it
        self.sees_end = False  # whether it is also due when the world finishes
        self.called_at: int | None = None  # the tick
        if interval is None:
            self.every = 1 if every is None else whole_number(every, "every", 1)
            return
        if every is not None:
            raise InputError("both `every` (steps) and `interval` (time) are given; give one")
        if isinstance(interval, bool) or not (
            isinstance(interval, numbers.Real) and 0 < float(interval) < math.inf
        ):
            raise InputError(f"interval is {interval!r:.80}; give a time above 0")
        self.interval = float(interval)
        # An event on a queue that never runs, so that beats are rounded as a world's own are.
        self._queue = EventQueue(tick)
        self._beats = self._queue.every(self.interval, int)
        self._ticks = self.interval / tick

    def next_tick(self) -> int | None:
        """The first beat that it has not seen."""
        if self.interval is None:
            return None
        beat = max(int(self.seen / self._ticks * (1 - 1e-15)), 1)
        while (tick := self._beats.tick_of(beat)) is not None and tick <= self.seen:
            beat += 1
        return tick


class End(NamedTuple):
    """None is no end. The two differ only at times so large that ticks are finer than floats."""

    last: int | None  # the last tick to run
    rest: int | None  # the tick to leave the clock on


class Loop:
    """Runs one world, for the thread that owns it. A new world gets a new loop."""

    def __init__(self, world: World, owner: ThreadOwner, observers: list[Observer]) -> None:
        self._world, self._context, self._queue = world, context_of(world), owner.queue
        self._owner, self._observers = owner, observers
        self._ranks = self._context.engine.transport.ranks
        # Ranks keep in step: they look up only between ticks, and agree there on whether to stop.
        self._lockstep = self._ranks.size > 1
        self._observed = self._context.steps
        self._failure: BaseException | None = None
        self.was_stopped = False  # whether the latest run returned before its end
        #: Called between events, at least whenever the queue's attention has been asked for.
        self.between_events: list[Callable[[], None]] = []
        for observer in observers:
            observer.seen = self._observed if observer.every else self._queue.clock.tick

    def new_observer(
        self, call: Callable[[Any], object], every: int | None, interval: float | None
    ) -> Observer:
        """One that is first due after the present."""
        observer = Observer(call, every, interval, self._queue.clock.resolution)
        observer.seen = self._observed if observer.every else self._queue.clock.tick
        if self._context.last_tick is not None:
            self._check_interval(observer, self._context.last_tick)
        return observer

    def subscribe(self, observer: Observer) -> Callable[[], None]:
        """Returns how to stop. A resumed observer may have yet to see the present step or tick."""
        if observer.every:
            self._observed = min(self._observed, observer.seen)
        self._queue.attention = True
        return add_removable(self._observers, observer)

    def is_due(self, observer: Observer) -> bool:
        """Whether the observer is still to be called for the present step."""
        steps = self._context.steps
        return observer.every is not None and observer.seen < steps and steps % observer.every == 0

    @property
    def failure(self) -> BaseException | None:
        return self._context.engine.failure if self._failure is None else self._failure

    def fail(self, error: BaseException) -> None:
        self._failure = error

    def check_whole(self) -> None:
        if (failure := self.failure) is not None:
            raise StateError(
                f"the simulation was left half-stepped by {failure!r}; it can be inspected, but "
                "must be reset() before it is run or saved"
            ) from failure

    def end(self, steps: int | None, until: float | None) -> End:
        """After `steps` more steps or at `until`, whichever is first; else the world's default."""
        clock, step = self._queue.clock, self._context.step_event
        if steps is None and until is None:
            if self._world.default_until is not None:
                until = max(self._world.default_until, self._queue.now)
            elif step is not None:
                steps = max(self._world.default_steps - self._context.steps, 0)
        last = rest = None
        are_counted = False
        if until is not None and until != math.inf:
            if isinstance(until, bool) or not isinstance(until, numbers.Real):
                raise InputError(f"until is {until!r:.80}; give a time, as a number")
            last, rest = clock.tick_until(until), clock.tick_at(until)
        if steps is not None:
            if step is None:
                raise InputError("this simulation has no steps; give a time, `until`, instead")
            count = min(whole_number(steps, "steps", 0), sys.maxsize)  # no clock has more ticks
            tick = step.tick_of(count) if count else clock.tick
            if tick is None and last is None:
                raise InputError(
                    f"{steps} steps go beyond the clock's range; ask for fewer, or use a "
                    "coarser resolution"
                )
            are_counted = tick is not None and (last is None or tick <= last)
            if tick is not None and (last is None or tick < last):
                last = rest = tick
        if last is not None:
            self._check_periods(last, steps_are_counted=are_counted)
        return End(last, rest)

    def _check_periods(self, last: int, steps_are_counted: bool) -> None:
        """Refuse a run that could never reach its end. Steps that were asked for by number may."""
        step, dt = self._context.step_event, self._world.dt
        if step is not None and dt is not None and not steps_are_counted:
            clock = self._queue.clock
            check_period(clock, dt, clock.tick, last, "dt", "give a longer dt")
        self._queue.check_periods(last, step)
        for observer in tuple(self._observers):
            self._check_interval(observer, last)

    def _check_interval(self, observer: Observer, last: int) -> None:
        if observer.interval is not None:
            clock, what = self._queue.clock, "the interval of a recording or an observer"
            check_period(clock, observer.interval, clock.tick, last, what, "give a longer interval")

    def end_of_step(self) -> End:
        """After one step or, where there are none, the events of the next time that has any."""
        if self._context.step_event is not None:
            return self.end(1, None)
        tick = self._queue.next_tick
        tick = self._queue.clock.tick if tick is None else tick
        return End(tick, tick)

    def advance(self, end: End, subject: object) -> None:
        """Run to the end, or until told to stop. Observers are called with `subject`."""
        self._plan(end.last)
        self.was_stopped = False
        try:
            self._advance(end, subject)
        finally:
            self._plan(None)

    def _plan(self, last: int | None) -> None:
        self._context.last_tick = last
        self._queue.plan_run(last)

    def _advance(self, end: End, subject: object) -> None:
        queue, owner, context = self._queue, self._owner, self._context
        (last, rest), was_finished = end, context.finished
        while True:
            owner.serve()
            queue.attention = False  # cleared first, so that a request from now on is not lost
            self.check_whole()
            for task in self.between_events:
                task()
            stopping = self._agree_to_stop() if self._lockstep else owner.stopping
            due, now = queue.next_tick, queue.clock.tick
            beat = self._next_beat() if self._observers else None
            unseen = self._observed < context.steps or (beat is not None and beat <= now)
            # A step or beat is shown once its whole tick is over, as run(steps=...) leaves it.
            if unseen and (context.finished or due != now):
                self._observe(subject)
            elif stopping or context.finished:
                has_more = due is not None and (last is None or due <= last)
                self.was_stopped = has_more and not context.finished
                if context.finished and not was_finished:
                    self._observe_end(subject)
                return
            elif due is None or (last is not None and due > last):
                if rest is None or rest <= now:
                    return
                self._wait_until(rest if beat is None else min(beat, rest))
            elif beat is not None and now < beat < due:
                self._wait_until(beat)
            elif self._wait_for(due):
                self._fire(self._limit(due, last, beat))

    def _agree_to_stop(self) -> bool:
        return self._ranks.any(self._owner.stopping, f"going on from time {self._queue.now}")

    def _wait_for(self, tick: int) -> bool:
        while not (held := self._owner.hold(self._queue.clock.time_of(tick))) and self._lockstep:
            self._queue.attention = False
            if self._owner.stopping:
                return True
        return held

    def _wait_until(self, tick: int) -> None:
        if self._wait_for(tick):
            self._queue.advance(tick)

    def _next_beat(self) -> int | None:
        first = None
        for observer in tuple(self._observers):
            if observer.interval and (tick := observer.next_tick()) is not None:
                first = tick if first is None else min(first, tick)
        return first

    def _observe(self, subject: object) -> None:
        """Each observer notes what it has seen, since an earlier one may save, or raise."""
        steps, now = self._context.steps, self._queue.clock.tick
        for observer in tuple(self._observers):
            if observer.every:
                due, observer.seen = self.is_due(observer), steps
            else:
                beat = observer.next_tick()
                due, observer.seen = beat is not None and beat <= now, now
            if due:
                observer.called_at = now
                observer.call(subject)
        self._observed = steps

    def _observe_end(self, subject: object) -> None:
        for observer in tuple(self._observers):
            if observer.sees_end and observer.called_at != self._queue.clock.tick:
                observer.call(subject)

    def _limit(self, due: int, last: int | None, beat: int | None) -> int | None:
        """The last tick that the queue may run before this loop must look again."""
        owner, context = self._owner, self._context
        if self._lockstep or owner.speed or owner.has_work or self._observed < context.steps:
            return due
        step = context.step_event.tick if context.step_event else None
        beat = None if beat is None else max(beat, due)
        return min((tick for tick in (last, step, beat) if tick is not None), default=None)

    def _fire(self, until_tick: int | None) -> None:
        self._owner.in_event = True
        try:
            while not self._queue.run(until_tick) and self._lockstep and not self._context.finished:
                self._queue.attention = False
            if self._context.engine.failure is not None:
                raise self._context.engine.failure  # the world caught it, but cannot undo the phase
        except BaseException as error:
            self._failure = error
            raise
        finally:
            self._owner.in_event = False


def add_removable(items: list[T], item: T) -> Callable[[], None]:
    """Append an item, and return how to remove it again."""
    present = [item]

    def leave() -> None:
        if present:  # a second call must not take away an equal entry of somebody else's
            items.remove(present.pop())

    items.append(item)
    return leave
