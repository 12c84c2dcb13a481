from typing import Any, final

from swarmcore.model.compiled import CompiledLinkActions
from swarmcore.model.habitat import Habitat

PLACING_DOMAIN: int

@final
class ContinuousHabitat(Habitat):
    def __init__(self, *args: Any, **options: Any) -> None: ...

class CompiledContinuousActions(CompiledLinkActions): ...
