from typing import Final, Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd.wayfinding.lattice import Lattice
from swarmcore_crowd.zones import Zones

@final
class Prices:
    crowded: Final[int]
    def __new__(cls, lattice: Lattice, free_density: float, slope: float, samples: int) -> Self: ...
    def add_zones(self, zones: Zones) -> None: ...
    def add_people(self, nodes: NDArray[np.int32], weight: float) -> None: ...
    def set_corners(
        self, nodes: NDArray[np.int32], widths: NDArray[np.float64], power: float
    ) -> None: ...
    def at(self, nodes: NDArray[np.int32]) -> NDArray[np.float64]: ...
