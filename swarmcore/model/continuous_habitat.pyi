from typing import Any, final

from swarmcore.model.habitat import Habitat

OPTIONS: tuple[str, ...]

@final
class ContinuousHabitat(Habitat):
    def __init__(self, *args: Any, **options: Any) -> None: ...
