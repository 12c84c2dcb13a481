from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.engine import PopulationData
from swarmcore.model.link_store import LinkStore

END: np.dtype[Any]

def link_counts(links: LinkStore) -> list[int]: ...
def ends_of(
    population: PopulationData, rows: NDArray[Any], foreign: bool = False
) -> NDArray[Any]: ...
def release(population: PopulationData, rows: NDArray[Any]) -> None: ...
def change_ends(links: LinkStore, ends: NDArray[Any], cut: bool) -> None: ...
