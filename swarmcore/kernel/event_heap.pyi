from typing import Never, Self, final

from typing_extensions import disjoint_base

from swarmcore.kernel.clock import Clock

@final
class Event:
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...  # always raises
    @property
    def number(self) -> int: ...
    @property
    def active(self) -> bool: ...
    @property
    def tick(self) -> int | None: ...
    @property
    def time(self) -> float | None: ...
    def cancel(self) -> None: ...
    def tick_of(self, k: int) -> int | None: ...

@final
class EventHeap:
    def __new__(cls, clock: Clock) -> Self: ...

@disjoint_base
class Task:
    @property
    def name(self) -> str: ...
