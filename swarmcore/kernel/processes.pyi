from collections.abc import Generator
from typing import Any, Self, final

from typing_extensions import disjoint_base

from swarmcore.kernel.event_heap import Task
from swarmcore.kernel.events import EventQueue

PENDING: object

@disjoint_base
class Awaitable: ...

@final
class Ending(Awaitable): ...

@final
class Process(Task):
    def __new__(
        cls, queue: EventQueue, generator: Generator[Any, Any, Any], delay: float = 0
    ) -> Self: ...
    @property
    def alive(self) -> bool: ...
    @property
    def value(self) -> Any: ...
    def interrupt(self, cause: object = None) -> None: ...
