"""What an embedding program holds: one world, its clock, and the means to run it."""

import copy
import functools
import math
import numbers
import os
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random import Random
from swarmcore.model.building import populate, set_up
from swarmcore.model.cast import Cast
from swarmcore.model.params import Params, read_params
from swarmcore.model.saving import restore_world, world_digest, world_state
from swarmcore.model.tables import plain_metrics, table_of
from swarmcore.model.world import World
from swarmcore.registry import Registry
from swarmcore.runner import Runner

T = TypeVar("T")
End = tuple[int | None, int | None]  # the last tick to run, and the one to leave the clock on


class Bare(World):
    """The world of a simulation that has none."""

    dt = None


@dataclass(frozen=True)
class Snapshot:
    """A copy of a simulation's readable state at one moment between events."""

    time: float
    steps: int
    metrics: dict[str, Any]
    tables: dict[str, dict[str, NDArray[Any]]]


class Simulation:
    """One run of a world, given by name or class. Without one, it is a bare event simulator.

    `agents` replaces the world's default cast. It maps names, classes or factories to counts, or
    lists agent objects. With no seed, one is drawn. `threads` is all cores by default.
    """

    def __init__(
        self,
        world: str | type[World] | None = None,
        *,
        seed: int | None = None,
        params: Mapping[str, Any] | Params | None = None,
        agents: Cast | None = None,
        threads: int | None = None,
        resolution: float | None = None,
        registry: Registry | None = None,
    ) -> None:
        self.registry = registry or (Registry() if world is None else Registry.installed())
        cls = self.registry.world(world) if isinstance(world, str) else world or Bare
        if not (isinstance(cls, type) and issubclass(cls, World)):
            raise InputError(f"world is {world!r:.80}; give a name, or a subclass of sc.World")
        self._cls = cls
        self.name = world if isinstance(world, str) else self.registry.name_of(cls)
        self.params = read_params(cls.Params, params)
        self.random = Random(secrets.randbits(32) if seed is None else seed)
        self._pool = Pool(_cores() if threads is None else threads)
        self._queue = EventQueue(cls.resolution if resolution is None else resolution)
        self._runner = Runner(self._queue)
        self._observers: list[tuple[Callable[[Any], object], int]] = []
        self._listeners: list[Callable[[str], object]] = []
        self._background: Future[None] | None = None
        self._in_event = False
        self._agents = _pristine(agents)

        # These are called once for each event, so they are the queue's own methods.
        #: `schedule(delay, fn, *args, priority=0)` returns an Event, which can be cancelled.
        self.schedule = self._queue.schedule
        self.schedule_at = self._queue.schedule_at
        #: `every(period, fn, *args, start=None, end=None, priority=0)`
        self.every = self._queue.every
        self._build(agents)

    def _build(self, agents: Cast | None, state: dict[str, Any] | None = None) -> None:
        started = time.perf_counter()
        self._failure: BaseException | None = StateError("the world was not fully set up")
        self._queue.clear()
        self._world = set_up(
            self._cls, self.params, agents, self._queue, self.random, self._pool,
            self.registry, self._listeners,
        )  # fmt: skip
        self._stage = self._world._stage
        if state is None:
            populate(self._world, agents is not None)
        else:
            restore_world(self._world, state)
        self._observed = self._stage.steps
        self._failure = None
        self.setup_seconds = time.perf_counter() - started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<simulation of {self.name}, seed {self.seed}, at time {self.now}>"

    # Reading

    @property
    def world(self) -> Any:
        """None for a bare simulation."""
        return None if self._cls is Bare else self._world

    @property
    def seed(self) -> int:
        return self.random.seed

    @property
    def threads(self) -> int:
        return self._pool.threads

    @property
    def now(self) -> float:
        return self._queue.now

    @property
    def steps(self) -> int:
        return self._stage.steps

    @property
    def agent_count(self) -> int:
        return sum(map(len, self._stage.populations.values()))

    @property
    def agent_steps(self) -> int:
        """How many turns agents have taken."""
        return self._stage.engine.agent_steps

    @property
    def finished(self) -> bool:
        """Whether nothing more will happen: the world has ended, or no event is pending."""
        return self._stage.finished or not len(self._queue)

    @property
    def failure(self) -> BaseException | None:
        """The exception that left the state half-stepped, if one has."""
        return self._failure or self._stage.engine.failure

    @property
    def running(self) -> bool:
        return self._runner.running

    @property
    def paused(self) -> bool:
        return self._runner.paused

    def metrics(self) -> dict[str, Any]:
        return self._runner.call(lambda: plain_metrics(self._world))

    def table(self, population: str | None = None) -> dict[str, NDArray[Any]]:
        """A copy of a population's columns, in id order. By default, of all populations."""
        return self._runner.call(lambda: table_of(self._world, population))

    def digest(self) -> str:
        """A fingerprint of the model's state: equal runs have equal digests."""
        return self._runner.call(lambda: world_digest(self._world))

    def snapshot(self) -> Snapshot:
        """Any thread may ask at any time. It waits for the present event to end."""

        def take() -> Snapshot:
            tables = {name: p.table() for name, p in self._stage.populations.items()}
            return Snapshot(self.now, self.steps, plain_metrics(self._world), tables)

        return self._runner.call(take)

    # State

    def state(self) -> dict[str, Any]:
        """Everything that decides the future, as plain values and arrays."""

        def take() -> dict[str, Any]:
            self._check_whole()
            if self._in_event:
                raise StateError("the state is incomplete during an event; use submit(sim.state)")
            header = {"world": self.name, "params": self.params.model_dump(mode="json")}
            return header | world_state(self._world)

        return self._runner.call(take)

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state()` of the same world, taking over its seed and parameters."""
        if not isinstance(state, dict) or state.get("world") != self.name:
            found = state.get("world") if isinstance(state, dict) else state
            raise InputError(f"this is a state of {found!r:.80}; give one of {self.name!r}")

        def rebuild() -> None:
            if state["params"] != self.params.model_dump(mode="json"):
                self.params = read_params(self._cls.Params, state["params"])
            self.random.reseed(state["random"]["seed"])
            self._build(self._agents(), state)

        self._between_runs(rebuild)

    def reset(self, seed: int | None = None) -> None:
        """Start again at time 0, with the same seed unless another is given. Observers stay."""

        def rebuild() -> None:
            agents = self._agents()
            self.random.reseed(self.seed if seed is None else seed)
            self._build(agents)

        self._between_runs(rebuild)

    def _between_runs(self, work: Callable[[], None]) -> None:
        self._runner.claim(threading.current_thread())
        try:
            work()
        finally:
            self._runner.release()

    def close(self) -> None:
        """End any run and free the threads. The state can still be read."""
        self._runner.set(closed=True, stopping=True)
        self._runner.wait_until_idle()
        self._pool.close()

    # Watching and steering

    def subscribe(self, observer: Callable[[Self], object], every: int = 1) -> Callable[[], None]:
        """Call `observer(sim)` after each step, or each `every`-th. Returns how to unsubscribe."""
        return _enlist(self._observers, (observer, _whole(every, "every", 1)))

    def listen(self, listener: Callable[[str], object]) -> Callable[[], None]:
        """Call `listener(text)` with what the world announces. Returns how to stop."""
        return _enlist(self._listeners, listener)

    def submit(self, fn: Callable[..., T], /, *args: Any, **options: Any) -> Future[T]:
        """Call `fn` between two events, or now if nothing is running. Safe from any thread."""
        return self._runner.submit(functools.partial(fn, *args, **options))

    def pause(self) -> None:
        """Hold the run after the present event. Submitted work is still done."""
        self._runner.set(paused=True)

    def resume(self) -> None:
        self._runner.set(paused=False)

    def stop(self) -> None:
        """End the run after the present event. It can be run on later."""
        self._runner.set(stopping=True)

    def pace(self, speed: float | None) -> None:
        """Let at most `speed` units of time pass in a second; None is as fast as it goes."""
        if speed is not None and not (isinstance(speed, numbers.Real) and speed > 0):
            raise InputError(f"speed is {speed!r}; give a number above 0, or None")
        self._runner.set(speed=speed)

    # Running

    def run(
        self, steps: int | None = None, until: float | None = None, *, speed: float | None = None
    ) -> None:
        """Run `steps` more steps, or up to and including the time `until`, whichever is first.

        With neither, the world's default end applies; `until=math.inf` is no end.
        """
        self._runner.claim(threading.current_thread())
        try:
            end = self._begin(steps, until, speed)
            with self._runner.interruptible():
                self._advance(*end)
        finally:
            self._runner.release()

    def step(self) -> None:
        """Run one step. Where there are no steps, run the events of the next time that has any."""
        if self._stage.step_event is not None:
            self.run(steps=1)
        elif (tick := self._queue.next_tick) is not None:
            self.run(until=self._queue.clock.time_of(tick))

    def start(
        self, steps: int | None = None, until: float | None = None, *, speed: float | None = None
    ) -> Future[None]:
        """As `run`, on a thread of its own. The Future gets the run's error, if it has one."""
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                try:
                    self._advance(*end)
                finally:
                    self._runner.release()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(None)

        thread = threading.Thread(target=work, name="swarmcore run", daemon=True)
        self._runner.claim(threading.current_thread())
        try:
            end = self._begin(steps, until, speed)
        except BaseException:
            self._runner.release()
            raise
        self._background = future
        self._runner.hand_to(thread)
        thread.start()
        return future

    def wait(self, timeout: float | None = None) -> None:
        """Wait for the run that `start` began, and raise its error. Ctrl-C stops the run."""
        if self._background is not None:
            with self._runner.interruptible():
                self._background.result(timeout)

    def _check_whole(self) -> None:
        if (failure := self.failure) is not None:
            raise StateError(
                f"the simulation was left half-stepped by {failure!r}; it can be inspected, but "
                "must be reset() before it is run or saved"
            ) from failure

    def end_time(self, steps: int | None = None, until: float | None = None) -> float | None:
        """The time at which `run(steps, until)` would end at the latest; None if it has no end."""
        tick = self._end(steps, until)[1]
        return None if tick is None else self._queue.clock.time_of(tick)

    def _begin(self, steps: int | None, until: float | None, speed: float | None) -> End:
        self._check_whole()
        self.pace(speed)
        return self._end(steps, until)

    def _end(self, steps: int | None, until: float | None) -> End:
        clock, step = self._queue.clock, self._stage.step_event
        if steps is None and until is None:
            if self._world.default_until is not None:
                until = max(self._world.default_until, self.now)
            elif step is not None:
                steps = max(self._world.default_steps - self.steps, 0)
        last = rest = None
        if until is not None and until != math.inf:
            last, rest = clock.tick_until(until), clock.tick_at(until)
        if steps is not None:
            if step is None:
                raise InputError(f"{self.name} has no steps; give a time, `until`, instead")
            tick = step.tick_of(steps) if _whole(steps, "steps", 0) else clock.tick
            if tick is None and last is None:
                raise InputError(
                    f"{steps} steps go beyond the clock's range; ask for fewer, or use a "
                    "coarser resolution"
                )
            if tick is not None and (last is None or tick < last):
                last = rest = tick
        return last, rest

    def _advance(self, last: int | None, rest: int | None) -> None:
        queue, runner, stage = self._queue, self._runner, self._stage
        while True:
            queue.attention = False
            runner.serve()
            self._check_whole()
            due = queue.next_tick
            # A step is shown once its whole tick is over, as run(steps=...) leaves it.
            if self._observed < stage.steps and (stage.finished or due != queue.clock.tick):
                self._observed = stage.steps
                for observer, every in tuple(self._observers):
                    if stage.steps % every == 0:
                        observer(self)
                continue
            if runner.stopping or stage.finished:
                return
            if due is None or (last is not None and due > last):
                if rest is None or rest <= queue.clock.tick:
                    return
                if runner.hold(queue.clock.time_of(rest)):
                    queue.advance(rest)
            elif runner.hold(queue.clock.time_of(due)):
                one_tick = runner.speed is not None or self._observed < stage.steps
                step = stage.step_event.tick if stage.step_event else None
                ends = [tick for tick in (last, step) if tick is not None]
                self._fire(due if one_tick else min(ends, default=None))

    def _fire(self, until_tick: int | None) -> None:
        self._in_event = True
        try:
            self._queue.run(until_tick)
            if self._stage.engine.failure is not None:
                raise self._stage.engine.failure  # the world caught it, but cannot undo the phase
        except BaseException as error:
            self._failure = error
            raise
        finally:
            self._in_event = False


def structure_of(cls: type[World], params: Mapping[str, Any], registry: Registry) -> World:
    """A world that has been set up, but has no agents."""
    checked = read_params(cls.Params, params)
    return set_up(cls, checked, None, EventQueue(cls.resolution), Random(0), Pool(1), registry, [])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _whole(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}; give a whole number from {least} up")
    return int(value)


def _enlist(items: list[T], item: T) -> Callable[[], None]:
    def leave() -> None:
        items[:] = [other for other in items if other is not item]

    items.append(item)
    return leave


def _pristine(agents: Cast | None) -> Callable[[], Cast | None]:
    """How to get the cast again as it is now, before a run has changed the objects in it."""
    try:
        kept = copy.deepcopy(agents)
    except Exception as error:
        cause = error

        def refuse() -> None:
            raise StateError(
                "the agent objects could not be copied, so the run cannot start again; "
                "give a factory in their place"
            ) from cause

        return refuse
    return lambda: copy.deepcopy(kept)
