"""What an embedding program holds: one world, its clock, and the means to run it."""

import contextlib
import functools
import importlib
import numbers
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.processes import Process
from swarmcore.kernel.resources import Resource
from swarmcore.kernel.version import __version__
from swarmcore.model.agents.cast import Cast
from swarmcore.model.context import context_of
from swarmcore.model.distributed import made_whole
from swarmcore.model.painting.picture import paint
from swarmcore.model.params import Params
from swarmcore.model.population.core import core_of
from swarmcore.model.readout import plain_metrics, table_of, whole_table
from swarmcore.model.snapshot.world_state import world_digest, world_state
from swarmcore.model.world import World
from swarmcore.runtime.builder import Bare, WorldBuilder, ranks_of
from swarmcore.runtime.loop import End, Loop, Watch, enlist
from swarmcore.runtime.recordings import Recordings
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.thread_owner import Runner
from swarmcore.storage.checkpoint import write_checkpoint
from swarmcore.storage.origin import origin_of
from swarmcore.storage.recording.live import History, LiveRecording

T = TypeVar("T")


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
            parts = WorldBuilder(
                world, seed, params, agents, threads, resolution, registry, ranks, compile
            )
            if listener is not None:
                parts.listeners.append(_callable(listener, "listener"))
            self._assemble(parts)

    @classmethod
    def _from_state(cls, parts: WorldBuilder, state: dict[str, Any]) -> Self:
        sim = cls.__new__(cls)
        sim._assemble(parts, state)
        return sim

    def _assemble(self, parts: WorldBuilder, state: dict[str, Any] | None = None) -> None:
        self._parts, self._ranks, self._queue = parts, parts.ranks, parts.queue
        self.name, self.registry, self.random = parts.name, parts.registry, parts.random
        self._runner = Runner(self._queue, self.ranks > 1)
        self._observers: list[Watch] = []

        # These are called once for each event, so they are the queue's own methods.
        #: `schedule(delay, fn, *args, priority=0)` returns an Event, which can be cancelled.
        self.schedule = self._queue.schedule
        self.schedule_at = self._queue.schedule_at
        #: `every(period, fn, *args, start=None, end=None, priority=0)`
        self.every = self._queue.every
        self._planned_end: float | None = None  # of the latest run, for `resume` to go on to
        self._build(parts.cast(), state)

    def _build(self, agents: Cast | None, state: dict[str, Any] | None) -> None:
        started = time.perf_counter()
        self._world = self._parts.build(agents, state)
        self._context = context_of(self._world)
        self._loop = Loop(self._world, self._runner, self._observers)
        self._recordings = Recordings()
        self.setup_seconds = time.perf_counter() - started

    def process(self, generator: Generator[Any, Any, Any], delay: float = 0) -> Process:
        """Run a generator that yields delays, requests and processes."""
        return Process(self._queue, generator, delay)

    def resource(self, capacity: int = 1, name: str = "resource") -> Resource:
        """A resource of the program's own. One that is saved belongs to a world: `add_resource`."""
        return Resource(self._queue, capacity, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<simulation of {self.name}, seed {self.seed}, at time {self.now}>"

    def _repr_png_(self) -> bytes | None:
        """Jupyter's picture. The renderer builds on this module, so it is looked up by name."""
        png: bytes | None = importlib.import_module("swarmcore.render.files").png_of(self)
        return png

    # Reading

    @property
    def world(self) -> Any:
        """None for a bare simulation."""
        return None if self._parts.cls is Bare else self._world

    @property
    def params(self) -> Params:
        return self._parts.params

    @property
    def seed(self) -> int:
        return self.random.seed

    @property
    def threads(self) -> int:
        return self._parts.pool.threads

    @property
    def rank(self) -> int:
        """This process's number among `ranks`."""
        return self._ranks.rank

    @property
    def ranks(self) -> int:
        return self._ranks.size

    @property
    def own_agents(self) -> int:
        """How many of the agents this rank holds."""
        return sum(len(core_of(each).data) for each in self._context.populations.values())

    @property
    def now(self) -> float:
        return self._queue.now

    @property
    def steps(self) -> int:
        return self._context.steps

    @property
    def agent_count(self) -> int:
        return sum(map(len, self._context.populations.values()))

    @property
    def agent_steps(self) -> int:
        """How many turns agents have taken."""
        return self._context.engine.agent_steps

    @property
    def finished(self) -> bool:
        """Whether nothing more will happen: the world has ended, or no event is pending."""
        return self._context.finished or not len(self._queue)

    @property
    def failure(self) -> BaseException | None:
        """The exception that left the state half-stepped, if one has."""
        return self._loop.failure

    @property
    def running(self) -> bool:
        return self._runner.running

    @property
    def paused(self) -> bool:
        return self._runner.paused

    def _read(self, what: str, work: Callable[[], T]) -> T:
        """Between events, and on all ranks or none."""

        def together() -> T:
            with self._ranks.together(what):
                return work()

        return self._runner.call(together)

    def metrics(self) -> dict[str, Any]:
        return self._read("reading the metrics", lambda: plain_metrics(self._world))

    def table(self, population: str | None = None) -> dict[str, NDArray[Any]]:
        """A copy of a population's columns, in id order. By default, of all populations."""
        return self._read("reading a table", lambda: table_of(self._world, population))

    def digest(self) -> str:
        """A fingerprint of the model's state: equal runs have equal digests."""
        return self._read("taking the digest", lambda: world_digest(self._world))

    def paint(self) -> Canvas:
        """The world's picture, as arrays. Any thread may ask, and it changes nothing."""
        return self._read("painting", lambda: paint(self._world))

    def snapshot(self) -> Snapshot:
        """Any thread may ask at any time. It waits for the present event to end."""

        def take() -> Snapshot:
            tables = {name: whole_table(p) for name, p in self._context.populations.items()}
            return Snapshot(self.now, self.steps, plain_metrics(self._world), tables)

        return self._read("taking a snapshot", take)

    # State

    def state(self) -> dict[str, Any]:
        """Everything that decides the future, as plain values and arrays."""
        if self.ranks == 1:
            return self._state()
        return self._read("gathering the state", lambda: dict(made_whole(self._state())))

    def _state(self) -> dict[str, Any]:
        """On ranks, its arrays are still divided among them."""

        def take() -> dict[str, Any]:
            self._loop.check_whole()
            if self._runner.in_event:
                raise StateError("the state is incomplete during an event; use submit(sim.state)")
            return {
                "world": self.name,
                "params": self.params.model_dump(mode="json"),
                "setup_seed": self._parts.setup_seed,
                **world_state(self._world),
            }

        return self._read("taking the state", take)

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state()` of the same world, taking over its seed and parameters.

        A wrong or damaged state raises InputError, and changes nothing.
        """
        found = state.get("world") if isinstance(state, dict) else state
        if not (isinstance(state, dict) and isinstance(found, str) and found == self.name):
            raise InputError(f"this is a state of {found!r:.80}; give one of {self.name!r}")
        with self._between_runs():
            self._rebuild(self._parts.rehearse(state), state["setup_seed"], state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint, which `sc.load` goes on from. A failure leaves any earlier one."""

        def write() -> None:
            state = self._state()
            header = {"swarmcore": __version__, **self._origin(), "end": self._planned_end}
            header["recordings"] = self._recordings.mark(self, Path(path))
            write_checkpoint(None if self.rank else Path(path), header, state)

        self._read("saving", write)

    def _origin(self) -> dict[str, Any]:
        package = self.registry.package_of(self._parts.cls)
        return origin_of(self._world, self.name, package, self._parts.cast_given)

    def fork(self, seed: int | None = None) -> Self:
        """An independent copy, for what-if questions. A `seed` gives it new draws from here."""
        state, parts = self.state(), self._parts.twin()
        with self._ranks.together("forking"):
            twin = self._from_state(parts, state)
        if seed is not None:
            twin.reseed(seed)
        return twin

    def reseed(self, seed: int) -> None:
        """Draw from another seed from now on. What has happened stays."""
        with self._between_runs():
            self.random.reseed(seed)
            self._context.engine.seed = self.seed

    def reset(self, seed: int | None = None) -> None:
        """Start again at time 0, with the same seed unless another is given. Observers stay."""
        with self._between_runs():
            self._rebuild(self.params, self.seed if seed is None else seed)

    def _rebuild(self, params: Params, seed: int, state: dict[str, Any] | None = None) -> None:
        agents, old = self._parts.cast(), self._context
        self._recordings.close()
        self._parts.change(params, seed)
        try:
            self._build(agents, state)
        except BaseException as error:
            self._loop.fail(error)
            raise
        finally:
            old.engine.retired = old is not self._context

    @contextlib.contextmanager
    def _between_runs(self) -> Iterator[None]:
        self._runner.claim(to_run=False)
        try:
            with self._ranks.together("starting anew"):
                yield
        finally:
            self._runner.release()

    def close(self) -> None:
        """End any run and recording, and free the threads. The state can still be read."""
        was_open = not self._runner.closed
        self._runner.close()
        self._parts.pool.close()
        try:
            if not self._runner.in_event or self._runner.is_mine:  # an aborted one may never end
                self._recordings.close()
        finally:
            if was_open:
                self._ranks.leave()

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
        watch = self._loop.new_watch(_callable(observer, "observer"), every, interval)
        return self._loop.watch(watch)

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
        return self._read(
            "starting to record",
            lambda: self._recordings.start(self, place, every, interval, columns, overwrite),
        )

    def listen(self, listener: Callable[[str], object]) -> Callable[[], None]:
        """Call `listener(text)` with what the world announces. Returns how to stop."""
        return enlist(self._parts.listeners, _callable(listener, "listener"))

    def submit(self, fn: Callable[..., T], /, *args: Any, **options: Any) -> Future[T]:
        """Call `fn` between two events, or now if nothing is running. Safe from any thread."""
        return self._runner.submit(functools.partial(fn, *args, **options))

    def pause(self) -> None:
        """Hold this run after the present event, or else the next. Submitted work is still done."""
        self._runner.set(paused=True)

    def resume(self) -> None:
        self._runner.set(paused=False)

    def stop(self) -> None:
        """End the run after the present event. It can be run on later."""
        self._runner.set(stopping=True)

    def pace(self, speed: float | None) -> None:
        """Let at most `speed` units of time pass in a second of this run, or else of the next.

        None is as fast as it goes.
        """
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
        self._runner.claim(to_run=True)
        try:
            end = self._begin(steps, until, speed)
            with self._runner.interruptible():
                self._advance(end)
        finally:
            self._runner.release()

    def step(self) -> None:
        """Run one step. Where there are no steps, run the events of the next time that has any."""
        self._runner.claim(to_run=True)
        try:
            self.resume()
            with self._runner.interruptible():
                self._advance(self._loop.end_of_step(), flush=False)
        finally:
            self._runner.release()

    def start(
        self, steps: int | None = None, until: float | None = None, *, speed: float | None = None
    ) -> Future[None]:
        """As `run`, on a thread of its own. The Future gets the run's error, if it has one."""
        self._runner.claim(to_run=True)
        try:
            end = self._begin(steps, until, speed)
            return self._runner.start(functools.partial(self._advance, end))
        except BaseException:
            if self._runner.is_mine:
                self._runner.release()
            raise

    def wait(self, timeout: float | None = None) -> None:
        """Wait for the run that `start` began, and raise its error. Ctrl-C is as in `run`."""
        self._runner.wait(timeout)

    def end_time(self, steps: int | None = None, until: float | None = None) -> float | None:
        """The time at which `run(steps, until)` would end at the latest; None if it has no end."""
        tick = self._loop.end(steps, until).rest
        return None if tick is None else self._queue.clock.time_of(tick)

    def _advance(self, end: End, flush: bool = True) -> None:
        recordings = self._recordings
        self._context.event_log.early, recordings.bookmarks = None, []
        try:
            with self._ranks.together("running"):
                self._loop.advance(end, self)
                self._context.engine.transport.check_alike()
                if flush:
                    recordings.flush()
        except BaseException as error:
            with contextlib.suppress(Exception):  # the first error is the one to report
                recordings.flush()
            with contextlib.suppress(StateError):  # a rank may be gone
                if self._ranks.any(self.failure is not None, "failing") and self.failure is None:
                    self._loop.fail(error)
            raise

    def _begin(self, steps: int | None, until: float | None, speed: float | None) -> End:
        self._loop.check_whole()
        if speed is not None:
            self.pace(speed)
        self._planned_end = self.end_time(steps, until)
        return self._loop.end(steps, until)


def _callable(value: T, name: str) -> T:
    if not callable(value):
        raise InputError(f"{name} is {value!r:.80}; give a function")
    return value
