from enum import IntEnum
from typing import Any, Self, final

class Fetch(IntEnum):
    GIVEN = 0
    GLOBAL = 1
    CELL = 2
    CODE = 3
    CLASS_ATTRIBUTE = 4
    OWN_ATTRIBUTE = 5
    ITEM = 6
    CALL = 7

class Check(IntEnum):
    IS = 0
    TYPE = 1
    REAL = 2
    WHOLE = 3

class Absent: ...

def fetch(how: int, parent: object, key: object) -> Any: ...

@final
class Inputs:
    last_step: int
    def __new__(
        cls, steps: list[Any], slots: list[int], copied: list[int], appended: list[int]
    ) -> Self: ...
