"""The files that a run keeps up to date: its checkpoint and its recordings."""

import contextlib
import math
import numbers
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.platform import repeating
from swarmcore.runtime.checkpoints import PathLike
from swarmcore.runtime.loop import add_removable
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.storage.checkpoint_target import check_target

DEFAULT_SECONDS = 600.0


@dataclass(frozen=True)
class Outputs:
    """What a run leaves on the disk."""

    checkpoint: PathLike | None = None
    checkpoint_every: int | None = None  # steps
    checkpoint_seconds: float | None = None  # of the wall clock; ten minutes by default
    record: PathLike | None = None
    record_every: int | None = None  # steps
    record_interval: float | None = None  # of the simulation's time
    record_columns: str | Sequence[str] | None = None
    overwrite: bool = False

    @contextlib.contextmanager
    def kept(self, sim: Simulation) -> Iterator[None]:
        """Write them for the run inside."""
        with contextlib.ExitStack() as stack:
            # Entered first but filled last, so that recordings are open at the final checkpoint.
            recordings = stack.enter_context(contextlib.ExitStack())
            every, seconds = self.checkpoint_every, self.checkpoint_seconds
            if self.checkpoint is not None:
                stack.enter_context(keeping_checkpoint(sim, self.checkpoint, every, seconds))
            elif every is not None or seconds is not None:
                raise InputError("there is an interval for checkpoints, but no file; give one")
            options: dict[str, Any] = {
                "every": self.record_every,
                "interval": self.record_interval,
                "columns": self.record_columns,
            }
            unfinished = internals_of(sim).recordings.unfinished
            paths = unfinished() if self.record is None else [self.record]
            if not paths and any(value is not None for value in options.values()):
                raise InputError("there are options for a recording, but no path; give --record")
            for path in paths:
                recordings.enter_context(sim.record(path, overwrite=self.overwrite, **options))
            yield


@contextlib.contextmanager
def keeping_checkpoint(
    sim: Simulation, path: PathLike, every: int | None = None, seconds: float | None = None
) -> Iterator[None]:
    """Save each `every` steps and `seconds` of the wall clock, and on leaving with a whole state.

    What cannot be saved is found now, and again after the first step, which adds most events.
    """
    core = internals_of(sim)
    seconds = DEFAULT_SECONDS if seconds is None else seconds
    if not (isinstance(seconds, numbers.Real) and 0 < seconds < math.inf):
        raise InputError(f"the seconds between checkpoints are {seconds!r}; give a number above 0")
    if every is not None and not core.has_steps:
        raise InputError("this simulation has no steps; give the seconds between checkpoints")
    core.ranks.first(lambda: check_target(Path(path)))
    try:
        core.state()
    except StateError as error:
        raise InputError(str(error)) from None
    due = threading.Event()
    failures: list[Exception] = []

    def probe(sim: Simulation) -> None:
        leave[0]()
        core.state()

    def keep() -> None:
        if sim.ranks > 1:
            due.set()
        elif not failures:
            try:
                sim.save(path)
            except Exception as error:
                failures.append(error)
                sim.stop()

    def save_if_due() -> None:
        """Ranks must save at one tick, so the clock of the first decides for all."""
        if core.ranks.first(due.is_set):
            sim.save(path)
            due.clear()

    leave = [sim.subscribe(probe)]
    if sim.ranks > 1:
        leave.append(add_removable(core.loop.between_events, save_if_due))
    if every is not None:
        leave.append(sim.subscribe(lambda sim: sim.save(path), every))
    try:
        with repeating(float(seconds), keep, "checkpoints"):
            yield
    except KeyboardInterrupt:
        if sim.failure is None:
            sim.save(path)
        raise
    else:
        if failures:
            raise failures[0]
        sim.save(path)
    finally:
        for unsubscribe in leave:
            unsubscribe()
