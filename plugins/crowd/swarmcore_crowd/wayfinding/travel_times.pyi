from typing import Final, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore_crowd.wayfinding.lattice import Lattice
from swarmcore_crowd.wayfinding.prices import Prices

@final
class TravelTimes:
    limit: Final[float]
    settled: Final[int]
    def __new__(
        cls, lattice: Lattice, ends: ArrayLike, lengths: ArrayLike, rests: ArrayLike = 0
    ) -> Self: ...
    def march(
        self, prices: Prices | None, limit: float = ..., wanted: NDArray[np.int32] | None = None
    ) -> None: ...
    def at(self, nodes: NDArray[np.int32]) -> NDArray[np.float64]: ...

@final
class Detours:
    priced: Final[TravelTimes]
    plain: Final[TravelTimes]
    def __new__(cls, priced: TravelTimes, plain: TravelTimes) -> Self: ...
    def weigh(
        self, prices: Prices, least_share: float, base_delay: float, corner_worth: float
    ) -> None: ...
