from typing import Final, Self

from typing_extensions import disjoint_base

@disjoint_base
class Pool:
    def __new__(cls, threads: int) -> Self: ...
    threads: Final[int]
    def close(self) -> None: ...
