from typing import Self

from typing_extensions import disjoint_base

@disjoint_base
class Pool:
    def __new__(cls, threads: int) -> Self: ...
    @property
    def threads(self) -> int: ...
    def close(self) -> None: ...
