from typing import Final, Never, Self, final

from typing_extensions import disjoint_base

from swarmcore.kernel.clock import Clock

@final
class Event:
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...  # always raises
    number: Final[int]
    active: Final[bool]
    tick: Final[int | None]
    time: Final[float | None]
    def cancel(self) -> None: ...
    def tick_of(self, k: int) -> int | None: ...

@final
class EventHeap:
    def __new__(cls, clock: Clock) -> Self: ...

@disjoint_base
class Task:
    name: Final[str]
