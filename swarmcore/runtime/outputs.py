"""The files that a run keeps up to date: its checkpoint and its recordings."""

import contextlib
import math
import numbers
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from swarmcore.kernel.errors import InputError, ResumeWarning, StateError
from swarmcore.kernel.platform import repeating
from swarmcore.runtime.checkpoints import PathLike
from swarmcore.runtime.loop import add_removable
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.runtime.sources import code_in_use
from swarmcore.storage.checkpoint_target import claiming
from swarmcore.storage.recording.live import LiveRecording

DEFAULT_SECONDS = 600.0


@dataclass(frozen=True)
class Outputs:
    """What a run leaves on the disk."""

    checkpoint: PathLike | None = None
    checkpoint_every: int | None = None  # steps
    checkpoint_seconds: float | None = None  # of the wall clock; ten minutes by default
    record: PathLike | Literal[False] | None = None  # False: not even a checkpoint's own
    record_every: int | None = None  # steps
    record_interval: float | None = None  # of the simulation's time
    record_columns: str | Sequence[str] | None = None
    overwrite: bool = False

    def check_distinct(self, trace: PathLike | None = None) -> None:
        """Refuse one path for two outputs, of which the later would replace the earlier."""
        given = {"checkpoint": self.checkpoint, "recording": self.record, "trace": trace}
        uses: dict[str, str] = {}
        for use, path in given.items():
            if isinstance(path, str | os.PathLike):
                other = uses.setdefault(os.path.realpath(path), use)
                if other != use:
                    raise InputError(f"{path} is given for the {other} and the {use}; give two")

    @contextlib.contextmanager
    def kept(self, sim: Simulation) -> Iterator[None]:
        """Write them for the run inside."""
        self.check_distinct()
        every, seconds = self.checkpoint_every, self.checkpoint_seconds
        if self.checkpoint is None and (every is not None or seconds is not None):
            raise InputError("there is an interval for checkpoints, but no file; give one")
        options: dict[str, Any] = {
            "every": self.record_every,
            "interval": self.record_interval,
            "columns": self.record_columns,
        }
        started: list[LiveRecording] = []
        # Recordings close last, so that they are open at the final checkpoint.
        with contextlib.ExitStack() as recordings, contextlib.ExitStack() as checkpoint:
            try:
                if self.checkpoint is not None:
                    checkpoint.enter_context(_claiming(sim, Path(self.checkpoint), self.overwrite))
                    file = Path(self.checkpoint).resolve()  # the program may change its folder
                    checkpoint.enter_context(_saving(sim, file, every, seconds))
                paths = self._recordings(sim)
                if not paths and any(value is not None for value in options.values()):
                    raise InputError(
                        "there are options for a recording, but no path; give --record"
                    )
                for path in paths:
                    started.append(sim.record(path, overwrite=self.overwrite, **options))
                    recordings.enter_context(started[-1])
                yield
                checkpoint.close()
            except Exception:
                for recording in started:
                    recording.abandon()
                raise

    def _recordings(self, sim: Simulation) -> Sequence[PathLike]:
        if self.record is not None:
            return [] if self.record is False else [self.record]
        recordings = internals_of(sim).recordings
        for path, why in recordings.left_alone() if sim.rank == 0 else ():
            warnings.warn(
                f"this run is not recorded: it leaves alone {path}{why}; give --record a new "
                "place, or --no-record (record=False)",
                ResumeWarning,
                stacklevel=1,
            )
        return recordings.to_continue()


@contextlib.contextmanager
def _claiming(sim: Simulation, path: Path, overwrite: bool) -> Iterator[None]:
    core = internals_of(sim)
    claim = claiming(path, core.own_checkpoint, sim.seed, overwrite)
    with contextlib.ExitStack() as stack:
        core.ranks.first(lambda: stack.enter_context(claim))
        stack.callback(setattr, core, "claimed", core.claimed)
        core.claimed = path.resolve()
        yield


@contextlib.contextmanager
def _saving(
    sim: Simulation, path: Path, every: int | None, seconds: float | None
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
    try:
        core.state()
    except StateError as error:
        raise InputError(str(error)) from None
    core.ranks.first(lambda: code_in_use(core.world))  # now, in case it is edited during the run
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
