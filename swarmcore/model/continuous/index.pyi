from typing import Any, final

from swarmcore.model.space_index import SpaceIndex

OPTIONS: tuple[str, ...]

@final
class ContinuousIndex(SpaceIndex):
    def __init__(self, *args: Any, **options: Any) -> None: ...
    def replace_space(self, space: Any) -> None: ...
