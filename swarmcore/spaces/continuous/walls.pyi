from collections.abc import Sequence
from typing import Final

from typing_extensions import disjoint_base

@disjoint_base
class Walls:
    def __len__(self) -> int: ...
    nbytes: Final[int]
    def work(self, start: Sequence[float], end: Sequence[float]) -> tuple[int, int, int]: ...
