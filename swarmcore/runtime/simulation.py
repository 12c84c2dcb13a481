"""What an embedding program holds: one world, its clock, and the means to run it."""

import functools
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError, StateError, checked_function
from swarmcore.kernel.events import Timed
from swarmcore.kernel.queueing.processes import Process
from swarmcore.kernel.queueing.resources import Resource
from swarmcore.kernel.queueing.signals import Events
from swarmcore.kernel.queueing.stores import Container, Store
from swarmcore.model.agents.cast import Cast
from swarmcore.model.distributed import made_whole
from swarmcore.model.painting.picture import paint
from swarmcore.model.params import Params
from swarmcore.model.population.core import core_of
from swarmcore.model.readout import plain_metrics, table_of, whole_table
from swarmcore.model.snapshot.world_state import world_digest
from swarmcore.model.world import World
from swarmcore.runtime import global_generators
from swarmcore.runtime.builder import Bare, WorldBuilder, ranks_of
from swarmcore.runtime.core import SimulationCore
from swarmcore.runtime.loop import End, add_removable
from swarmcore.runtime.registry import Registry
from swarmcore.storage.closing import Closing
from swarmcore.storage.recording.live import History, LiveRecording

T = TypeVar("T")
S = TypeVar("S", bound="Simulation")


@dataclass(frozen=True)
class Snapshot:
    """A copy of a simulation's readable state at one moment between events."""

    time: float
    steps: int
    metrics: dict[str, Any]
    tables: dict[str, dict[str, NDArray[Any]]]


class Simulation(Timed, Closing):
    """One run of a world, given by name or class. Without one, it is a bare event simulator.

    `agents` replaces the world's default cast. It maps names, classes or factories to counts, or
    lists agent objects. With no seed, one is drawn. `threads` is all cores by default.
    `listener` is as in `listen`, and also hears what the world announces while it is set up.
    With `comm`, an mpi4py communicator, it runs over those ranks, which must all make the same
    calls. Python agents are compiled once that pays; `compile=True` does it at once, and `False`
    never. The results are the same.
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
        listener: Callable[[str], object] | None = None,
        comm: Any = None,
        compile: bool | None = None,
    ) -> None:
        ranks = ranks_of(comm)
        with ranks.together("setting up"):
            builder = WorldBuilder(
                world, seed, params, agents, threads, resolution, registry, ranks, compile
            )
            if listener is not None:
                builder.listeners.append(checked_function(listener, "listener"))
            self._wrap(SimulationCore(builder))

    def _wrap(self, core: SimulationCore) -> None:
        self._core, self._builder, self._queue = core, core.builder, core.queue
        self.name, self.registry = core.builder.name, core.builder.registry
        self.random = core.builder.random
        # These are called once for each event, so they are the queue's own methods.
        #: `schedule(delay, fn, *args, priority=0)` returns an Event, which can be cancelled.
        self.schedule = core.queue.schedule
        self.schedule_at = core.queue.schedule_at
        #: `every(period, fn, *args, start=None, end=None, priority=0)`
        self.every = core.queue.every
        #: `process(generator, delay=0)` runs one that yields delays, requests and events.
        self.process = functools.partial(Process, core.queue)
        #: Things for processes to wait for.
        events = Events(core.queue)
        self.event, self.timeout = events.event, events.timeout
        self.any_of, self.all_of = events.any_of, events.all_of

    # These are the program's own. Those that are saved belong to a world, as by `add_resource`.

    def resource(
        self,
        capacity: float | Mapping[Any, int] = 1,
        name: str = "resource",
        *,
        period: float | None = None,
        queue_limit: int | None = None,
    ) -> Resource:
        """Units, and a queue for them. The capacity may be a timetable, with a `period`."""
        return Resource(self._core.queue, capacity, name, period=period, queue_limit=queue_limit)

    def store(
        self, capacity: float = math.inf, items: Iterable[Any] = (), name: str = "store"
    ) -> Store:
        return Store(self._core.queue, capacity, items, name=name)

    def container(
        self, capacity: float = math.inf, level: float = 0, name: str = "container"
    ) -> Container:
        return Container(self._core.queue, capacity, level, name=name)

    def __repr__(self) -> str:
        return f"<simulation of {self.name}, seed {self.seed}, at time {self.now}>"

    def _repr_png_(self) -> bytes | None:
        """Jupyter's picture. With None, it shows the text alone."""
        if self.world is None:
            return None
        from swarmcore.render.drawing import png_of  # which loads Pillow

        return png_of(*self._core.owner.call(lambda: (self.paint(), self.name, self.now)))

    # Reading

    @property
    def world(self) -> Any:
        """None for a bare simulation."""
        return None if self._builder.cls is Bare else self._core.world

    @property
    def params(self) -> Params:
        return self._builder.params

    @property
    def seed(self) -> int:
        return self.random.seed

    @property
    def threads(self) -> int:
        return self._builder.pool.threads

    @property
    def rank(self) -> int:
        """This process's number among `ranks`."""
        return self._core.ranks.rank

    @property
    def ranks(self) -> int:
        return self._core.ranks.size

    @property
    def own_agents(self) -> int:
        """How many of the agents this rank holds."""
        return sum(len(core_of(each).data) for each in self._core.context.populations.values())

    @property
    def setup_seconds(self) -> float:
        return self._core.setup_seconds

    @property
    def steps(self) -> int:
        return self._core.context.steps

    @property
    def agent_count(self) -> int:
        return sum(map(len, self._core.context.populations.values()))

    @property
    def agent_steps(self) -> int:
        """How many turns agents have taken."""
        return self._core.context.engine.agent_steps

    @property
    def failed(self) -> dict[str, int]:
        """How many claims, births and moves have failed, and additions have gone to the dead."""
        return self._core.context.engine.count_failures()

    @property
    def finished(self) -> bool:
        """Whether nothing more will happen: the world has ended, or no event is pending."""
        return self._core.context.finished or not len(self._core.queue)

    @property
    def failure(self) -> BaseException | None:
        """The exception that left the state half-stepped, if one has."""
        return self._core.loop.failure

    @property
    def running(self) -> bool:
        return self._core.owner.running

    @property
    def paused(self) -> bool:
        return self._core.owner.paused

    def metrics(self) -> dict[str, Any]:
        return self._core.read("reading the metrics", lambda: plain_metrics(self._core.world))

    def table(self, population: str | None = None) -> dict[str, NDArray[Any]]:
        """A copy of a population's columns, in id order. By default, of all populations."""
        return self._core.read("reading a table", lambda: table_of(self._core.world, population))

    def digest(self) -> str:
        """A fingerprint of the model's state: equal runs have equal digests."""
        return self._core.read("taking the digest", lambda: world_digest(self._core.world))

    def paint(self) -> Canvas:
        """The world's picture, as arrays. Any thread may ask, and it changes nothing."""
        return self._core.read("painting", lambda: paint(self._core.world))

    def snapshot(self) -> Snapshot:
        """Any thread may ask at any time. It waits for the present event to end."""

        def take() -> Snapshot:
            tables = {name: whole_table(p) for name, p in self._core.context.populations.items()}
            return Snapshot(self.now, self.steps, plain_metrics(self._core.world), tables)

        return self._core.read("taking a snapshot", take)

    # State

    def state(self) -> dict[str, Any]:
        """Everything that decides the future, as plain values and arrays."""
        if self.ranks == 1:
            return self._core.state()
        return self._core.read("gathering the state", lambda: dict(made_whole(self._core.state())))

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state()` of the same world, taking over its seed and parameters.

        A wrong or damaged state raises InputError, and changes nothing.
        """
        found = state.get("world") if isinstance(state, dict) else state
        if not (isinstance(state, dict) and isinstance(found, str) and found == self.name):
            raise InputError(f"this is a state of {found!r:.80}; give one of {self.name!r}")
        with self._core.between_runs():
            self._core.rebuild(self._builder.check_state(state), state["setup_seed"], state)
            self._builder.take_given(state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint, which `sc.load` goes on from. A failure leaves any earlier one."""
        self._core.read("saving", lambda: self._core.save(Path(path)))

    def fork(self, seed: int | None = None) -> Self:
        """An independent copy, for what-if questions. A `seed` gives it new draws from here."""
        try:
            state = self.state()
            builder = self._builder.copy(self._builder.params_in(state))
        except StateError:  # parameters without a stored form are shared, which a file cannot do
            state = dict(made_whole(self._core.state(with_params=False)))
            builder = self._builder.copy(self.params)
        with self._core.ranks.together("forking"):
            twin = simulation_of(SimulationCore(builder, state), type(self))
        if seed is not None:
            twin.reseed(seed)
        return twin

    def reseed(self, seed: int) -> None:
        """Draw from another seed from now on. What has happened stays."""
        with self._core.between_runs():
            self.random.reseed(seed)
            self._core.context.engine.seed = self.seed
            global_generators.seed(self.seed)

    def reset(self, seed: int | None = None) -> None:
        """Start again at time 0, with the same seed unless another is given. Observers stay."""
        with self._core.between_runs():
            self._core.rebuild(self.params, self.seed if seed is None else seed)

    def close(self) -> None:
        """End any run and recording, and free the threads. The state can still be read."""
        self._core.close()

    # Watching and steering

    def subscribe(
        self,
        observer: Callable[[Self], object],
        every: int | None = None,
        *,
        interval: float | None = None,
    ) -> Callable[[], None]:
        """Call `observer(sim)` after each step, each `every`-th, or each `interval` of time.

        Returns how to unsubscribe.
        """
        loop, call = self._core.loop, checked_function(observer, "observer")
        return loop.subscribe(loop.new_observer(call, every, interval))

    @overload
    def record(
        self, path: None = None, *, every: int | None = None, interval: float | None = None
    ) -> History: ...

    @overload
    def record(
        self,
        path: str | os.PathLike[str],
        *,
        every: int | None = None,
        interval: float | None = None,
        columns: str | Iterable[str] | None = None,
        overwrite: bool = False,
    ) -> LiveRecording: ...

    def record(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        every: int | None = None,
        interval: float | None = None,
        columns: str | Iterable[str] | None = None,
        overwrite: bool = False,
    ) -> History | LiveRecording:
        """Record a frame now, and after each step, each `every`-th, or each `interval` of time.

        Without a path, the metrics are kept in memory. Just after `sc.load`, the path of the
        checkpoint's own recording continues it.
        """
        if not (path is None or (isinstance(path, str | os.PathLike) and os.fspath(path))):
            raise InputError(f"path is {path!r:.80}; give the name of a folder")
        place = None if path is None else Path(path)
        return self._core.read(
            "starting to record",
            lambda: self._core.recordings.start(place, every, interval, columns, overwrite),
        )

    def listen(self, listener: Callable[[str], object]) -> Callable[[], None]:
        """Call `listener(text)` with what the world announces. Returns how to stop."""
        return add_removable(self._builder.listeners, checked_function(listener, "listener"))

    def submit(self, fn: Callable[..., T], /, *args: Any, **options: Any) -> Future[T]:
        """Call `fn` between two events, or now if nothing is running. Safe from any thread."""
        return self._core.owner.submit(functools.partial(fn, *args, **options))

    def pause(self) -> None:
        """Hold this run after the present event, or else the next. Submitted work is still done."""
        self._core.owner.set(paused=True)

    def resume(self) -> None:
        self._core.owner.set(paused=False)

    def stop(self) -> None:
        """End the run after the present event. It can be run on later."""
        self._core.owner.set(stopping=True)

    def pace(self, speed: float | None) -> None:
        """Let at most `speed` units of time pass in a second of this run, or else of the next.

        None is as fast as it goes.
        """
        if speed is not None and not (isinstance(speed, numbers.Real) and speed > 0):
            raise InputError(f"speed is {speed!r}; give a number above 0, or None")
        self._core.owner.set(speed=speed)

    # Running

    def run(
        self, steps: int | None = None, until: float | None = None, *, speed: float | None = None
    ) -> None:
        """Run `steps` more steps, or up to and including the time `until`, whichever is first.

        With neither, the world's default end applies; `until=math.inf` is no end.
        """
        with self._core.owner.claimed(to_run=True):
            end = self._begin(steps, until, speed)
            with self._core.owner.interruptible():
                self._core.advance(end, self)

    def step(self) -> None:
        """Run one step. Where there are no steps, run the events of the next time that has any."""
        with self._core.owner.claimed(to_run=True):
            self.resume()
            with self._core.owner.interruptible():
                self._core.advance(self._core.loop.end_of_step(), self, flush=False)

    def start(
        self, steps: int | None = None, until: float | None = None, *, speed: float | None = None
    ) -> Future[None]:
        """As `run`, on a thread of its own. The Future gets the run's error, if it has one."""
        self._core.owner.claim(to_run=True)
        try:
            end = self._begin(steps, until, speed)
            return self._core.owner.start(functools.partial(self._core.advance, end, self))
        except BaseException:
            if self._core.owner.is_mine:
                self._core.owner.release()
            raise

    def wait(self, timeout: float | None = None) -> None:
        """Wait for the run that `start` began, and raise its error. Ctrl-C is as in `run`."""
        self._core.owner.wait(timeout)

    def end_time(self, steps: int | None = None, until: float | None = None) -> float | None:
        """The time at which `run(steps, until)` would end at the latest; None if it has no end."""
        tick = self._core.loop.end(steps, until).rest
        return None if tick is None else self._core.queue.clock.time_of(tick)

    def _begin(self, steps: int | None, until: float | None, speed: float | None) -> End:
        self._core.loop.check_whole()
        if speed is not None:
            self.pace(speed)
        self._core.planned_end = self.end_time(steps, until)
        return self._core.loop.end(steps, until)


def internals_of(sim: Simulation) -> SimulationCore:
    """For our own tools. It is not part of the public interface."""
    return sim._core  # noqa: SLF001


def simulation_of(core: SimulationCore, cls: type[S]) -> S:
    sim = cls.__new__(cls)
    sim._wrap(core)  # noqa: SLF001
    return sim
