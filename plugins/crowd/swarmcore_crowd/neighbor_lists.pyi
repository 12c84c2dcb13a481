from typing import Final, final

@final
class NeighborLists:
    enabled: bool
    phases_served: Final[int]
