"""State that no digest covers. What changes there is the likely cause of a difference."""

import itertools
from collections.abc import Iterable
from typing import Any

from swarmcore.cluster.shared_state_check import SharedStateCheck, of_generators
from swarmcore.model.agents.agent import Agent
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.runtime.simulation import Simulation

Digests = dict[str, str]  # a digest of each place, by its name
AGENTS = 200  # of a population, whose `transient` attributes are looked at


def generators() -> Digests:
    encoder = Encoder(lambda value: None, True)
    return {name: digest_of(encoder.encode(v, name)) for name, v in of_generators().items()}


def shared(sim: Simulation) -> Digests:
    """What the classes of the world, its parts, agents and States hold, and their globals."""
    state_check, context = SharedStateCheck(sim.world), context_of(sim.world)
    classes = [type(each) for each in (sim.world, *context.parts.values())]
    classes += [cls for kind in context.engine.kinds for cls in (kind.cls, kind.actions_class)]
    classes += [core_of(each).schema.state for each in sim.world.populations.values()]
    return state_check.fingerprints(state_check.of_code(classes))


def transients(sim: Simulation) -> Digests:
    owners = [sim.world, *context_of(sim.world).parts.values()]
    owners += [kind.agent for kind in context_of(sim.world).engine.kinds]
    for population in sim.world.populations.values():
        if any(getattr(kind.cls, "transient", ()) for kind in core_of(population).data.kinds):
            agents = (member.agent for member in itertools.islice(population, AGENTS))
            owners += [agent for agent in agents if isinstance(agent, Agent)]
    values: dict[str, list[Any]] = {}
    for owner in owners:
        for name in getattr(type(owner), "transient", ()):
            place = f"the `transient` attribute {type(owner).__name__}.{name}"
            values.setdefault(place, []).append(getattr(owner, name, None))
    return SharedStateCheck(sim.world).fingerprints(values)


def changed_transients(one: Simulation, other: Simulation) -> list[str]:
    return changed(transients(one), transients(other))


def unsaved(sim: Simulation) -> Digests:
    """All of the above, and the world's own draws and events."""
    context = context_of(sim.world)
    own = {"the world's random numbers": context.random.state(), "the events": len(context.queue)}
    return (
        generators() | shared(sim) | transients(sim) | SharedStateCheck(sim.world).fingerprints(own)
    )


def changed(*moments: Digests) -> list[str]:
    """The places that are not the same at all the moments that have them."""
    names = dict.fromkeys(itertools.chain(*moments))
    return [name for name in names if len({each[name] for each in moments if name in each}) > 1]


def listing(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:4]) + (f" and {len(unique) - 4} more" if len(unique) > 4 else "")
