"""The run loop: where a run ends, how it gets there, and when its observers are called."""

import math
import numbers
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.world import World
from swarmcore.runner import Runner

Observers = list[tuple[Callable[[Any], object], int]]  # each with the steps between its calls


class End(NamedTuple):
    """None is no end. The two differ only at times so large that ticks are finer than floats."""

    last: int | None  # the last tick to run
    rest: int | None  # the tick to leave the clock on


class Loop:
    """Runs one world, for the thread that has claimed the runner. A new world gets a new loop."""

    def __init__(self, world: World, runner: Runner, observers: Observers) -> None:
        self._world, self._stage, self._queue = world, world._stage, runner.queue
        self._runner, self._observers = runner, observers
        self._observed = self._stage.steps
        self._failure: BaseException | None = None

    @property
    def failure(self) -> BaseException | None:
        return self._stage.engine.failure if self._failure is None else self._failure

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
        clock, step = self._queue.clock, self._stage.step_event
        if steps is None and until is None:
            if self._world.default_until is not None:
                until = max(self._world.default_until, self._queue.now)
            elif step is not None:
                steps = max(self._world.default_steps - self._stage.steps, 0)
        last = rest = None
        if until is not None and until != math.inf:
            if isinstance(until, bool) or not isinstance(until, numbers.Real):
                raise InputError(f"until is {until!r:.80}; give a time, as a number")
            last, rest = clock.tick_until(until), clock.tick_at(until)
        if steps is not None:
            if step is None:
                raise InputError("this simulation has no steps; give a time, `until`, instead")
            count = min(whole(steps, "steps", 0), sys.maxsize)  # no clock has more ticks
            tick = step.tick_of(count) if count else clock.tick
            if tick is None and last is None:
                raise InputError(
                    f"{steps} steps go beyond the clock's range; ask for fewer, or use a "
                    "coarser resolution"
                )
            if tick is not None and (last is None or tick < last):
                last = rest = tick
        return End(last, rest)

    def end_of_step(self) -> End:
        """After one step or, where there are none, the events of the next time that has any."""
        if self._stage.step_event is not None:
            return self.end(1, None)
        tick = self._queue.next_tick
        tick = self._queue.clock.tick if tick is None else tick
        return End(tick, tick)

    def advance(self, end: End, subject: object) -> None:
        """Run to the end, or until told to stop. Observers are called with `subject`."""
        queue, runner, stage = self._queue, self._runner, self._stage
        last, rest = end
        while True:
            runner.serve()
            queue.attention = False  # before reading what it stands for, so that no call is lost
            self.check_whole()
            due = queue.next_tick
            # A step is shown once its whole tick is over, as run(steps=...) leaves it.
            if self._observed < stage.steps and (stage.finished or due != queue.clock.tick):
                self._observe(subject)
            elif runner.stopping or stage.finished:
                return
            elif due is None or (last is not None and due > last):
                if rest is None or rest <= queue.clock.tick:
                    return
                if runner.hold(queue.clock.time_of(rest)):
                    queue.advance(rest)
            elif runner.hold(queue.clock.time_of(due)):
                self._fire(self._reach(due, last))

    def _observe(self, subject: object) -> None:
        steps = self._observed = self._stage.steps
        for observer, every in tuple(self._observers):
            if steps % every == 0:
                observer(subject)

    def _reach(self, due: int, last: int | None) -> int | None:
        """The last tick that the queue may run before this loop must look again."""
        runner, stage = self._runner, self._stage
        if runner.speed is not None or runner.has_work or self._observed < stage.steps:
            return due
        step = stage.step_event.tick if stage.step_event else None
        return min((tick for tick in (last, step) if tick is not None), default=None)

    def _fire(self, until_tick: int | None) -> None:
        self._runner.in_event = True
        try:
            self._queue.run(until_tick)
            if self._stage.engine.failure is not None:
                raise self._stage.engine.failure  # the world caught it, but cannot undo the phase
        except BaseException as error:
            self._failure = error
            raise
        finally:
            self._runner.in_event = False


def whole(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r:.80}; give a whole number from {least} up")
    return int(value)
