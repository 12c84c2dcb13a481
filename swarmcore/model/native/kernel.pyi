from typing import Any, Self, final

from swarmcore.model.engine import Engine, Kind
from swarmcore.model.native.inputs import Inputs
from swarmcore.model.table import Column

@final
class Kernel:
    kind: Kind
    program: Any
    inputs: Inputs
    fits: bool
    native: int
    replayed: int
    with_objects: int
    phases_left: int
    stops: dict[int, int]
    def __new__(
        cls, engine: Engine, kind: Kind, program: object, inputs: Inputs, written: list[Column]
    ) -> Self: ...
    def load(self, address: int) -> None: ...
    def open(self) -> bool: ...

def is_traced() -> bool: ...
