from typing import Any

from swarmcore.model.agents.handle import BasicSenses
from swarmcore.model.agents.neighbors import Neighbor, Neighbors
from swarmcore.model.links import Links
from swarmcore.model.phase.messages import Message

class LinkSenses(BasicSenses):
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
