"""Going on from a checkpoint, and keeping one up to date during a run."""

import contextlib
import math
import numbers
import os
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.platform import repeating
from swarmcore.model.agents.cast import Cast, read_count
from swarmcore.model.params import located, with_values
from swarmcore.model.snapshot.class_names import find_class
from swarmcore.model.snapshot.codec import FITS
from swarmcore.model.world import World
from swarmcore.runtime.builder import WorldBuilder, ranks_of, undamaged
from swarmcore.runtime.core import SimulationCore
from swarmcore.runtime.loop import add_removable
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.simulation import Simulation, internals_of, simulation_of
from swarmcore.storage.checkpoint import check_target, read_checkpoint

PathLike = str | os.PathLike[str]
DEFAULT_SECONDS = 600.0


def load(
    path: PathLike,
    *,
    world: type[World] | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    threads: int | None = None,
    registry: Registry | None = None,
    comm: Any = None,
    compile: bool | None = None,
) -> Simulation:
    """The simulation that `save` or `--checkpoint` wrote to a file.

    Its world must be installed, already imported, or given. `params` changes parameters from here
    on. `agents` is needed only for the factories of a cast that had some. With `comm` it goes on
    over those ranks, however many wrote the file.
    """
    ranks = ranks_of(comm)
    with ranks.together("reading a checkpoint"):
        header, state = read_checkpoint(Path(path))
    registry = registry or Registry.installed()
    try:
        cls = world or _world_of(header, registry)
        seed, resolution = state["setup_seed"], state["queue"]["resolution"]
        params = with_values(located(state["params"], None), params or {})
        cast = _cast_in(header, registry, cls) if agents is None else agents
        builder = WorldBuilder(
            cls, seed, params, cast, threads, resolution, registry, ranks, compile
        )
        with ranks.together("loading"), undamaged():
            core = SimulationCore(builder, state)
        core.planned_end = header["end"]
        core.recordings.read(header)
        return simulation_of(core, Simulation)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"the checkpoint {path} is damaged ({error!r:.100})") from error


def _world_of(header: dict[str, Any], registry: Registry) -> type[World]:
    name, package = header["world"], header["package"]
    if package is not None and name in registry.world_names():
        return registry.world(name)
    named = next((entry.cls for entry in registry.entries("world") if entry.name == name), None)
    found: type[World] | None = find_class(header["class"], lambda c: issubclass(c, World), named)
    if found is not None:
        return found
    if package is None:
        raise InputError(
            f"its world {header['class']} is not from a plugin, and opening a file never runs "
            f"code; name it with --world file.py:{name}, or with load(..., world={name})"
        )
    problems = "".join(f". Also, {problem}" for problem in registry.problems())
    raise InputError(f"its world {name!r} is not installed; install {package}{problems}")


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


def _cast_in(header: dict[str, Any], registry: Registry, world: type[World]) -> Cast | None:
    """The stored cast, of the classes that are registered or imported, by their present names."""
    if header["cast"] is None:
        return None
    known = registry.agent_names()
    cast: dict[Any, int] = {}
    for name, where, count in header["cast"]:
        cls = find_class(where, FITS["agent class"], registry.stored_agent(name), world.__module__)
        if cls is not None and name in registry.formerly(cls):
            name = registry.name_of(cls)
        spec = name if name in known else cls
        if spec is not None:
            cast[spec] = cast.get(spec, 0) + read_count(count, name)
    return cast
