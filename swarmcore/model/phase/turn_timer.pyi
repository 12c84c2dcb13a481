from typing import Self, final

from swarmcore.kernel.stopwatch import Stopwatch

@final
class TurnTimer:
    def __new__(cls, watch: Stopwatch) -> Self: ...
    def account(self, kind: int) -> tuple[int, float]: ...
