from collections.abc import Generator
from typing import Any, Final, Self, final

from typing_extensions import disjoint_base

from swarmcore.kernel.event_heap import Task
from swarmcore.kernel.events import EventQueue

PENDING: object

@disjoint_base
class Awaitable: ...

@final
class Completion(Awaitable): ...

@final
class Process(Task):
    def __new__(
        cls, queue: EventQueue, generator: Generator[Any, Any, Any], delay: float = 0
    ) -> Self: ...
    alive: Final[bool]
    value: Final[Any]
    def interrupt(self, cause: object = None) -> None: ...
