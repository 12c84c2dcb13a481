"""State that no digest covers. What changes there is the likely cause of a difference."""

import itertools
from collections.abc import Iterable
from typing import Any

from swarmcore.cluster.vigil import Vigil, of_generators
from swarmcore.model.agent import Agent
from swarmcore.model.values import Encoder, digest_of
from swarmcore.simulation import Simulation

Prints = dict[str, str]  # a digest of each place, by its name
AGENTS = 200  # of a population, whose `transient` attributes are looked at


def generators() -> Prints:
    encoder = Encoder(lambda value: None, True)
    return {name: digest_of(encoder.encode(v, name)) for name, v in of_generators().items()}


def shared(sim: Simulation) -> Prints:
    """What the classes of the world, its parts and its agents hold, and the globals they name."""
    vigil, stage = Vigil(sim.world), sim.world._stage
    classes = [type(each) for each in (sim.world, *stage.parts.values())]
    classes += [cls for kind in stage.engine.kinds for cls in (kind.cls, kind.actions_class)]
    return vigil.prints(vigil.of_code(classes))


def transients(sim: Simulation) -> Prints:
    owners = [sim.world, *sim.world._stage.parts.values()]
    owners += [kind.agent for kind in sim.world._stage.engine.kinds]
    for population in sim.world.populations.values():
        if any(getattr(kind.cls, "transient", ()) for kind in population._cohort.kinds):
            agents = (member.agent for member in itertools.islice(population, AGENTS))
            owners += [agent for agent in agents if isinstance(agent, Agent)]
    values: dict[str, list[Any]] = {}
    for owner in owners:
        for name in getattr(type(owner), "transient", ()):
            place = f"the `transient` attribute {type(owner).__name__}.{name}"
            values.setdefault(place, []).append(getattr(owner, name, None))
    return Vigil(sim.world).prints(values)


def unsaved(sim: Simulation) -> Prints:
    """All of the above, and the world's own draws and events."""
    stage = sim.world._stage
    own = {"the world's random numbers": stage.random.state(), "the events": len(stage.queue)}
    return generators() | shared(sim) | transients(sim) | Vigil(sim.world).prints(own)


def changed(*moments: Prints) -> list[str]:
    """The places that are not the same at all the moments that have them."""
    names = dict.fromkeys(itertools.chain(*moments))
    return [name for name in names if len({each[name] for each in moments if name in each}) > 1]


def listing(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:4]) + (f" and {len(unique) - 4} more" if len(unique) > 4 else "")
