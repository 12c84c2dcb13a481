from collections.abc import Callable
from inspect import Signature
from typing import Any, Concatenate, Final, ParamSpec, Self, TypeVar, final

from typing_extensions import disjoint_base

from swarmcore.kernel.fast_calls import FastMethod
from swarmcore.kernel.random import Samplers
from swarmcore.model.engine import PopulationData
from swarmcore.model.table import Column

_Actions = TypeVar("_Actions")
_Result = TypeVar("_Result")
_Rest = ParamSpec("_Rest")

@disjoint_base
class Handle: ...

@disjoint_base
class ColumnAttribute:
    def __new__(cls, population: PopulationData, column: Column) -> Self: ...

@final
class TurnRandom(Samplers): ...

class BasicSenses(Handle):
    @property
    def id(self) -> int: ...
    @property
    def now(self) -> float: ...
    @property
    def phase(self) -> str: ...
    @property
    def outcome(self) -> bool | None: ...
    @property
    def random(self) -> Samplers: ...
    def sleep(self, delay: float) -> None: ...

@final
class Action(FastMethod):
    rule: Final[Any]
    owners: Final[set[type]]
    @property
    def __signature__(self) -> Signature: ...

def action(
    method: Callable[Concatenate[_Actions, Any, _Rest], _Result],
) -> Callable[Concatenate[_Actions, _Rest], _Result]: ...
