from typing import Any, final

from swarmcore.model.agents.link_senses import LinkSenses
from swarmcore.model.agents.neighbors import Neighbors
from swarmcore.model.space_index import SpaceIndex

PLACING_DOMAIN: int

@final
class GenericIndex(SpaceIndex):
    def __init__(self, *args: Any, **options: Any) -> None: ...

class SpaceSenses(LinkSenses):
    @property
    def position(self) -> Any: ...
    @property
    def max_move(self) -> float: ...
    def neighbors(
        self, kind: str | type | None = None, radius: float | None = None
    ) -> Neighbors: ...
    def move_to(self, place: Any) -> None: ...

def arrays_from(adapter: object, method: str, given: Any, sizes: Any, count: int) -> list[Any]: ...
