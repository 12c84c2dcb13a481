"""The inside of a `Simulation`: its present world, and how that is run, saved and replaced."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from swarmcore.kernel.errors import StateError
from swarmcore.kernel.version import __version__, versions
from swarmcore.model.agents.cast import Cast
from swarmcore.model.context import context_of
from swarmcore.model.params import Params
from swarmcore.model.snapshot.stored_params import given_tree
from swarmcore.model.snapshot.world_state import world_state
from swarmcore.runtime import global_generators
from swarmcore.runtime.builder import State, WorldBuilder
from swarmcore.runtime.loop import End, Loop, Observer
from swarmcore.runtime.outside_state import OutsideState
from swarmcore.runtime.recordings import Recordings
from swarmcore.runtime.sources import sources_of
from swarmcore.runtime.thread_owner import ThreadOwner
from swarmcore.storage.checkpoint import write_checkpoint
from swarmcore.storage.checkpoint_target import OwnCheckpoint, refuse_if_claimed, stamp_of

T = TypeVar("T")


class SimulationCore:
    """Tools reach it with `internals_of(sim)`.

    A reset or a restore replaces `world`, `context`, `loop` and `recordings`; the rest stays.
    """

    def __init__(
        self, builder: WorldBuilder, state: State | None = None, earlier: Params | None = None
    ) -> None:
        self.builder, self.ranks, self.queue = builder, builder.ranks, builder.queue
        self.owner = ThreadOwner(self.queue, on_ranks=self.ranks.size > 1)
        self.planned_end: float | None = None  # of the latest run, for `resume` to go on to
        self.claimed: Path | None = None  # the checkpoint that no other run may write meanwhile
        #: Called once a reset or a restore has replaced the world.
        self.after_rebuild: list[Callable[[], None]] = []
        self._observers: list[Observer] = []
        self._checked: set[type] = set()  # the classes of the values that have been read back
        self._watch = builder.files.watching(lambda: builder.queue.firing)
        self._build(builder.cast(), state, earlier)

    def _build(
        self, agents: Cast | None, state: State | None, earlier: Params | None = None
    ) -> None:
        started = time.perf_counter()
        self.world = self.builder.build(agents, state, earlier)
        self.context, self._outside = context_of(self.world), OutsideState(self.world)
        self.loop = Loop(self.world, self.owner, self._observers)
        self.recordings = Recordings(self.builder, self.world, self.loop, self.owner)
        self.own_checkpoint: OwnCheckpoint | None = None
        self.setup_seconds = time.perf_counter() - started

    def rebuild(self, params: Params, seed: int, state: State | None = None) -> None:
        agents, old = self.builder.cast(), self.context
        self.recordings.close()
        self.builder.change(params, seed)
        try:
            self._build(agents, state)
        except BaseException as error:
            self.loop.fail(error)
            raise
        finally:
            old.engine.retired = old is not self.context
        for task in tuple(self.after_rebuild):
            task()

    @property
    def has_steps(self) -> bool:
        return self.context.step_event is not None

    def read(self, what: str, work: Callable[[], T]) -> T:
        """Do `work` between events, and on all ranks or none. `what` names it in errors."""

        def together() -> T:
            with self.ranks.together(what), self.builder.files.guarded():
                return work()

        return self.owner.call(together)

    @contextlib.contextmanager
    def between_runs(self) -> Iterator[None]:
        with self.owner.claimed(to_run=False), self.ranks.together("starting anew"):
            yield

    def state(self, with_params: bool = True) -> State:
        """On ranks, its arrays are still divided among them."""

        def take() -> State:
            self.loop.check_whole()
            if self.owner.in_event:
                raise StateError("the state is incomplete during an event; use submit(sim.state)")
            self._outside.check_unchanged()
            builder = self.builder
            state = {"world": builder.name, "setup_seed": builder.setup_seed}
            state |= world_state(self.world, self._checked, with_params)
            if with_params:
                state["given"] = given_tree(builder.given, builder.params, builder.registry)
            if (generators := global_generators.state()) is not None:
                state["global_generators"] = generators
            return state

        return self.read("taking the state", take)

    def save(self, path: Path) -> None:
        real = Path(os.path.realpath(path))
        if real != self.claimed:
            self.ranks.first(lambda: refuse_if_claimed(path))
        state = self.state()
        header = {"swarmcore": __version__, **self.builder.origin(self.world)}
        header["versions"] = versions(header["package"])
        if not self.ranks.rank:
            self.builder.files.written.add(os.path.abspath(path))  # the model may name it
            header["sources"] = sources_of(self.world, self.builder.files)
        header |= {"end": self.planned_end, "recordings": self.recordings.mark(path)}
        write_checkpoint(path, header, state, self.ranks)
        self.own_checkpoint = OwnCheckpoint(real, stamp_of(real), self.builder.random.seed)

    def advance(self, end: End, subject: object, flush: bool = True) -> None:
        """Run to `end`, on the thread that owns the model. Observers are called with `subject`."""
        loop, recordings = self.loop, self.recordings
        self.context.event_log.early, recordings.bookmarks = None, []
        try:
            with self.ranks.together("running"), self._watch:
                loop.advance(end, subject)
                self.context.engine.transport.check_alike()
                if flush:
                    recordings.flush()
        except BaseException as error:
            with contextlib.suppress(Exception):  # the first error is the one to report
                recordings.flush()
            with contextlib.suppress(StateError):  # a rank may be gone
                if self.ranks.any(loop.failure is not None, "failing") and loop.failure is None:
                    loop.fail(error)
            raise

    def close(self) -> None:
        was_open = not self.owner.closed
        self.owner.close()
        self.builder.pool.close()
        try:
            if not self.owner.in_event or self.owner.is_mine:  # an aborted event may never end
                self.recordings.close()
        finally:
            if was_open:
                self.ranks.leave()
