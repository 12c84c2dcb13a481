"""Bringing a world to life: its structure first, and then its agents."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random import Random
from swarmcore.model.agent import AGENT_BASES
from swarmcore.model.attributes import attributes_of
from swarmcore.model.border import Ranks
from swarmcore.model.cast import Cast, Casting, Directory
from swarmcore.model.engine import Engine
from swarmcore.model.params import Params
from swarmcore.model.stage import Stage
from swarmcore.model.world import World


def set_up(
    cls: type[World],
    params: Params,
    agents: Cast | None,
    queue: EventQueue,
    random: Random,
    pool: Pool,
    directory: Directory,
    listeners: list[Callable[[str], object]],
    kept: dict[object, Any] | None = None,
    ranks: Ranks | None = None,
) -> World:
    world = cls()
    border = (ranks or Ranks()).border()
    engine = Engine(queue.clock, pool, random.seed, world, directory.agent_names, border)
    border.start(engine)
    stage = Stage(
        queue, random, engine, Casting(directory), listeners, {} if kept is None else kept
    )
    world._stage, world.params = stage, params
    # Read before setup(), which may then size its structure by the cast, or set a default one.
    default = world.default_agents
    stage.cast = stage.casting.read(default if agents is None else agents)
    world.setup()
    if agents is None and world.default_agents is not default:
        stage.cast = stage.casting.read(world.default_agents)
    if any(map(len, stage.populations.values())):
        raise StateError(
            f"{cls.__name__}.setup() added agents, but it also runs before a stored state is "
            "loaded; add them in populate()"
        )
    for space in stage.grounds.keys() - {p.space for p in stage.populations.values()}:
        if any(repr(p.space) == repr(space) for p in stage.populations.values()):
            raise InputError(f"a field is on a second {space!r}; give it the population's own")
    for population in stage.populations.values():
        population._cohort.habitat.complete()
    stage.declaring, stage.declared = False, attributes_of(world)
    world.__dict__ = dict(vars(world))  # Python 3.11 reads a dict that shares its keys slowly
    stepped = [p for p in stage.populations.values() if not (p.self_timed or p.passive)]
    if world.dt is None and cls.step is not World.step:
        raise InputError(f"{cls.__name__} has a step() but its dt is None; set one, or use every()")
    if world.dt is not None and (stepped or cls.step is not World.step):
        stage.step_event = queue.every(world.dt, world._step)
    return world


def populate(world: World, cast_was_given: bool) -> None:
    stage = world._stage
    world.populate()
    if cast_was_given and stage.cast and not stage.cast_was_read:
        raise InputError(
            f"{type(world).__name__} makes its own agents and never reads `self.cast`; "
            "leave the agents out"
        )


def listed(agents: Cast | None) -> Cast | None:
    """A cast that can be read more than once."""
    if isinstance(agents, Mapping):
        return dict(agents)
    return list(agents) if isinstance(agents, Iterable) and not isinstance(agents, str) else agents


def pristine(agents: Cast | None) -> Callable[[], Cast | None]:
    """How to get the cast again as it is now, before a run has changed the objects in it."""
    specs = agents if isinstance(agents, dict) else ()
    # A factory stays itself: the copy of a bound method would copy its owner, and go stale.
    factories = {id(spec): spec for spec in specs if not isinstance(spec, AGENT_BASES)}
    try:
        kept = copy.deepcopy(agents, dict(factories))
    except Exception as error:
        cause = error

        def refuse() -> None:
            raise StateError(
                "the agent objects could not be copied, so the run cannot start again; "
                "give a factory in their place"
            ) from cause

        return refuse
    return lambda: copy.deepcopy(kept, dict(factories))
