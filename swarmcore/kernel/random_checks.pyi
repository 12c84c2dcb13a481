from collections.abc import Collection
from typing import Self, final

@final
class Weights:
    def __new__(cls, weights: Collection[float], count: int) -> Self: ...
