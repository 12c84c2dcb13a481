from typing import Any, final

NUMPY_NUMBERS: frozenset[type]

def shapes_of(cls: type) -> ClassShapes: ...
def is_plain_tuple(cls: type) -> bool: ...
def array_shape(value: object) -> tuple[str, type, int] | None: ...
def width_of(shape: object) -> int: ...

@final
class Attribute:
    name: str
    number: int
    is_slot: bool
    shapes: list[Any]
    width: int
    def tag_of(self, shape: object) -> int: ...

@final
class ClassShapes:
    attributes: dict[str, Attribute]
    slots: tuple[str, ...]
    version: int
    def attribute(self, name: object) -> Attribute | None: ...
