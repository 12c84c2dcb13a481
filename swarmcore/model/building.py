"""Bringing a world to life: its structure first, and then its agents."""

from collections.abc import Callable

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random import Random
from swarmcore.model.attributes import attributes_of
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
) -> World:
    world = cls()
    engine = Engine(queue.clock, pool, random.seed, world, directory.agent_names)
    stage = Stage(queue, random, engine, Casting(directory), listeners)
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
    stage.declaring, stage.declared = False, attributes_of(world)
    stepped = [p for p in stage.populations.values() if not p.self_timed]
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
