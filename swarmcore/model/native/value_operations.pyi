from enum import IntEnum

from swarmcore.model.native.operation import Operation

class NumberKind(IntEnum):
    INT = 0
    FLOAT = 1
    BOOL = 2
    NO_NUMBER = 3

OPERATIONS: dict[str, Operation]
