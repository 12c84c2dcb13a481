"""What the model layer has for each kind of space."""

from dataclasses import dataclass

from swarmcore.kernel.errors import InputError
from swarmcore.model.batch import BatchBasics
from swarmcore.model.cell_habitat import CellHabitat
from swarmcore.model.cell_senses import CellBatchSenses, CellNeighbor, CellSenses
from swarmcore.model.cells import CompiledCellActions
from swarmcore.model.compiled import CompiledLinkActions
from swarmcore.model.continuous import CompiledContinuousActions
from swarmcore.model.continuous_habitat import ContinuousHabitat
from swarmcore.model.continuous_senses import ContinuousBatchSenses, ContinuousSenses
from swarmcore.model.habitat import Habitat
from swarmcore.model.neighbors import Neighbor
from swarmcore.model.social import Social
from swarmcore.spaces.cells import CellSpace
from swarmcore.spaces.continuous import ContinuousSpace


@dataclass(frozen=True)
class Support:
    description: str
    habitat: type[Habitat]
    senses: tuple[type, type, type]  # for Python, batch and compiled agents
    neighbor: type[Neighbor] = Neighbor


NOWHERE = Support("no space", Habitat, (Social, BatchBasics, CompiledLinkActions))
SUPPORT: dict[type, Support] = {
    ContinuousSpace: Support(
        "a continuous space",
        ContinuousHabitat,
        (ContinuousSenses, ContinuousBatchSenses, CompiledContinuousActions),
    ),
    CellSpace: Support(
        "a grid or graph",
        CellHabitat,
        (CellSenses, CellBatchSenses, CompiledCellActions),
        CellNeighbor,
    ),
}


def support_for(space: object, offers: tuple[type, ...]) -> Support:
    """Find the support for a space, and check that these Actions can work in it."""
    found = next((s for cls, s in SUPPORT.items() if isinstance(space, cls)), NOWHERE)
    if found is NOWHERE and space is not None:
        raise InputError(f"{space!r:.80} is not a space; give one such as sc.ContinuousSpace")
    for other in SUPPORT.values():
        for offer in offers:
            if other is not found and issubclass(offer, other.senses):
                raise InputError(
                    f"{offer.__name__} needs {other.description}, but the population has "
                    f"{found.description}; give it one, or use other Actions"
                )
    return found
