"""Going on from a checkpoint."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.cast import Cast, read_count
from swarmcore.model.params import Params
from swarmcore.model.snapshot import stored_params
from swarmcore.model.snapshot.class_names import find_class
from swarmcore.model.snapshot.decoder import FITS
from swarmcore.model.world import World
from swarmcore.runtime import sources
from swarmcore.runtime.builder import WorldBuilder, ranks_of, undamaged
from swarmcore.runtime.core import SimulationCore
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.simulation import Simulation, simulation_of
from swarmcore.storage.checkpoint import read_checkpoint, read_header
from swarmcore.storage.checkpoint_target import OwnCheckpoint, stamp_of

PathLike = str | os.PathLike[str]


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
    stamp = stamp_of(path)
    with ranks.together("reading a checkpoint"):
        header, state = read_checkpoint(Path(path), ranks)
    registry = registry or Registry.installed()
    try:
        cls = world or _world_of(header, registry)
        seed, resolution = state["setup_seed"], state["queue"]["resolution"]
        stored = stored_params.read(state["params"], state["module"], cls, registry)
        given, earlier = stored_params.read_given(state, stored, cls, registry), None
        if params:
            earlier, (stored, given) = stored, stored_params.with_changes(stored, given, params)
        cast = _cast_in(header, registry, cls) if agents is None else agents
        builder = WorldBuilder(
            cls, seed, stored, cast, threads, resolution, registry, ranks, compile
        )
        builder.given = given
        with ranks.together("loading"), undamaged():
            core = SimulationCore(builder, state, earlier)
        core.planned_end = None if builder.has_new_end else header["end"]
        if "sources" in header and not ranks.rank:
            sources.compare(header["sources"], core.world, builder.files, path)
        core.recordings.read(header)
        same = earlier is None or not stored_params.changed_names(earlier, stored)
        core.own_checkpoint = OwnCheckpoint(Path(path).resolve(), stamp, builder.random.seed, same)
        return simulation_of(core, Simulation)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"the checkpoint {path} is damaged ({error!r:.100})") from error


def params_class(path: PathLike, world: type[World] | None, comm: Any) -> type[Params]:
    """That of a checkpoint's world, from its header alone."""
    header = ranks_of(comm).first(lambda: read_header(Path(path)))
    with undamaged():
        return (world or _world_of(header, Registry.installed())).Params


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
