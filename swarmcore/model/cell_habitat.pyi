from typing import Any, final

from swarmcore.model.ground import Ground
from swarmcore.model.habitat import Habitat

@final
class CellHabitat(Habitat):
    def __init__(self, *args: Any, **options: Any) -> None: ...
    @property
    def ground(self) -> Ground: ...
