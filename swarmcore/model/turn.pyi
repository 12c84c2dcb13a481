from typing import final

TURN_DOMAIN: int

@final
class Turn:
    @property
    def queries(self) -> int: ...
    @property
    def neighbors(self) -> int: ...
