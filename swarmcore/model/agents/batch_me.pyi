from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, final

from numpy.typing import ArrayLike

from swarmcore.model.agents.batch import BatchSenses
from swarmcore.model.agents.handle import ColumnAttribute
from swarmcore.model.agents.me import Stock
from swarmcore.model.agents.neighborhoods import Picks

_Mask: TypeAlias = ArrayLike | None
_Target: TypeAlias = Picks | Stock
_Values: TypeAlias = Mapping[str, ArrayLike] | None

class BatchMe(BatchSenses):
    @property
    def world(self) -> Any: ...
    def add(self, target: _Target, /, where: _Mask = None, **amounts: ArrayLike) -> None: ...
    def assign(self, target: Picks, /, where: _Mask = None, **values: Any) -> None: ...
    def take(
        self,
        source: _Target,
        /,
        where: _Mask = None,
        gain: _Values = None,
        exclusive: bool = False,
        **amounts: ArrayLike,
    ) -> None: ...
    def kill(
        self, prey: Picks, /, where: _Mask = None, exclusive: bool = False, **gains: ArrayLike
    ) -> None: ...
    def spawn(
        self,
        /,
        where: _Mask = None,
        inherit: bool | Iterable[str] = False,
        memory: _Values = None,
        at: Picks | None = None,
        **columns: Any,
    ) -> None: ...
    def remove(self, where: _Mask = None) -> None: ...

@final
class BatchColumn(ColumnAttribute):
    def __get__(self, me: BatchMe | None, owner: type | None = None, /) -> Any: ...
    def __set__(self, me: BatchMe, values: ArrayLike, /) -> None: ...
