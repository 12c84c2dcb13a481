from typing import Final, final

TURN_DOMAIN: int

@final
class Turn:
    queries: Final[int]
    neighbors: Final[int]
