from typing import Final, final

@final
class LinkStore:
    layers: Final[dict[str, int]]
    remote_cuts: Final[list[tuple[int, int, float, int, int, int, bool]]]
    def layer(self, name: object) -> int: ...
