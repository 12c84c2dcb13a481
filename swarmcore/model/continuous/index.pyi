from typing import Any, final

from swarmcore.model.space_index import SpaceIndex

@final
class ContinuousIndex(SpaceIndex):
    def replace_space(self, space: Any) -> None: ...
