from collections.abc import Iterable, Mapping
from typing import Any, Self, final

from numpy.typing import ArrayLike

from swarmcore.model.agents.batch import BatchSenses
from swarmcore.model.agents.me import Stock
from swarmcore.model.agents.neighborhoods import Picks
from swarmcore.model.engine import PopulationData
from swarmcore.model.table import Column

@final
class Amounts: ...

class BatchMe(BatchSenses):
    @property
    def world(self) -> Any: ...
    def add(
        self, target: Picks | Stock, /, where: ArrayLike | None = None, **amounts: ArrayLike
    ) -> None: ...
    def take(
        self,
        source: Picks | Stock,
        /,
        where: ArrayLike | None = None,
        gain: Mapping[str, ArrayLike] | None = None,
        **amounts: ArrayLike,
    ) -> None: ...
    def kill(self, prey: Picks, /, where: ArrayLike | None = None, **gains: ArrayLike) -> None: ...
    def spawn(
        self,
        /,
        where: ArrayLike | None = None,
        inherit: bool | Iterable[str] = False,
        memory: Mapping[str, ArrayLike] | None = None,
        at: Picks | None = None,
        **columns: ArrayLike,
    ) -> None: ...
    def remove(self, where: ArrayLike | None = None) -> None: ...

@final
class BatchColumn:
    def __new__(cls, population: PopulationData, column: Column) -> Self: ...
    def __get__(self, me: BatchMe | None, owner: type | None = None, /) -> Any: ...
    def __set__(self, me: BatchMe, values: ArrayLike, /) -> None: ...
