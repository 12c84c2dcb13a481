from typing import Any

from swarmcore.model.handle import Basics
from swarmcore.model.links import Links
from swarmcore.model.mail import Message
from swarmcore.model.neighbors import Neighbor, Neighbors

class Social(Basics):
    def out_neighbors(
        self, layer: str | Links | None = None, kind: str | type | None = None
    ) -> Neighbors: ...
    def in_neighbors(
        self, layer: str | Links | None = None, kind: str | type | None = None
    ) -> Neighbors: ...
    def send(
        self, body: Any, to: Neighbor | int | None = None, layer: str | Links | None = None
    ) -> None: ...
    def messages(self) -> list[Message]: ...
