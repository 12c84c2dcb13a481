from typing import Final, final

@final
class Turn:
    queries: Final[int]
    neighbors: Final[int]
