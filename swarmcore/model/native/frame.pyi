from enum import IntEnum
from typing import final

class NoteCode(IntEnum):
    FLOAT = 0
    INT = 1
    BOOL = 2
    OBJECT = 3
    TUPLE = 4
    LIST = 5
    DICT = 6
    APPLY = 7
    ATTACH = 8

@final
class CallFrame: ...
