"""Building a world: setup() declares its structure, and then populate() adds its agents."""

import copy
import enum
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random import Random
from swarmcore.model.agents.agent import AGENT_BASES
from swarmcore.model.agents.attributes import attributes_of
from swarmcore.model.agents.cast import Cast, RegistryView, Roles
from swarmcore.model.context import WorldContext, context_of
from swarmcore.model.engine import Engine
from swarmcore.model.painting.categories import category_columns
from swarmcore.model.params import Params
from swarmcore.model.population.core import core_of
from swarmcore.model.ranks import Ranks
from swarmcore.model.transport import Transport
from swarmcore.model.world import World


def bind(world: World, context: WorldContext, params: Params) -> World:
    world._context, world.params = context, params  # noqa: SLF001
    return world


def set_up(
    cls: type[World],
    params: Params,
    agents: Cast | None,
    queue: EventQueue,
    random: Random,
    pool: Pool,
    registry: RegistryView,
    listeners: list[Callable[[str], object]],
    kept: dict[object, Any] | None = None,
    transport: Transport | None = None,
) -> World:
    world = cls()
    transport = transport or Transport(Ranks())
    engine = Engine(queue.clock, pool, random.seed, world, registry.agent_names, transport)
    transport.start(engine)
    kept = {} if kept is None else kept
    context = WorldContext(queue, random, engine, Roles(registry), listeners, kept)
    bind(world, context, params)
    # Read before setup(), which may then size its structure by the cast, or set a default one.
    default = world.default_agents
    try:
        context.cast = context.roles.read(default if agents is None else agents)
    except InputError:
        if agents is not None:
            _check_takes_agents(world)
        raise
    world.setup()
    if agents is None and world.default_agents is not default:
        context.cast = context.roles.read(world.default_agents)
    if any(map(len, context.populations.values())):
        raise StateError(
            f"{cls.__name__}.setup() added agents, but it also runs before a stored state is "
            "loaded; add them in populate()"
        )
    used = [repr(population.space) for population in context.populations.values()]
    for adapter in context.adapters:
        if not adapter.populations and repr(adapter.space) in used:
            raise InputError(
                f"a field is on a second {adapter.space!r}; give it the population's own"
            )
    for population in context.populations.values():
        core_of(population).data.index.complete()
        classes = (c for each in category_columns(population).values() for c in each.classes)
        context.event_log.enums.update(each for each in classes if issubclass(each, enum.Enum))
    context.declaring, context.declared = False, attributes_of(world)
    world.__dict__ = dict(vars(world))  # Python 3.11 reads a dict that shares its keys slowly
    stepped = [p for p in context.populations.values() if not (p.self_timed or p.passive)]
    if world.dt is None and cls.step is not World.step:
        raise InputError(f"{cls.__name__} has a step() but its dt is None; set one, or use every()")
    if world.dt is not None and (stepped or cls.step is not World.step):
        context.step_event = queue.every(world.dt, world._step)
    return world


def _check_takes_agents(world: World) -> None:
    """Refuse a cast for a world of States alone, in which no name of an agent could be right."""
    try:
        world.setup()
    except Exception:  # it may need the cast that could not be read
        return
    populations = world.populations.values()
    states = [each.name for each in populations if core_of(each).schema.is_plain]
    if states and all(each.passive for each in populations):
        raise InputError(
            f"{type(world).__name__} takes no agents, since {states[0]!r} has a State alone, and "
            "populate() says how many; leave the agents out, and make their number a parameter"
        ) from None


def populate(world: World, cast_was_given: bool) -> None:
    context = context_of(world)
    world.populate()
    if cast_was_given and context.cast and not context.cast_was_read:
        raise InputError(
            f"{type(world).__name__} makes its own agents and never reads `self.cast`; "
            "leave the agents out"
        )


def listed(agents: Cast | None) -> Cast | None:
    """A cast that can be read more than once."""
    if isinstance(agents, Mapping):
        return dict(agents)
    return list(agents) if isinstance(agents, Iterable) and not isinstance(agents, str) else agents


def cast_copier(agents: Cast | None) -> Callable[[], Cast | None]:
    """How to get the cast again as it is now, before a run has changed the objects in it."""
    specs = agents if isinstance(agents, dict) else ()
    # Factories are not copied: the copy of a bound method would get a copy of its owner.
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
