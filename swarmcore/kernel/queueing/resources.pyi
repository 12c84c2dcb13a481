from collections.abc import Callable
from typing import Any, Final, Never, Self, TypeAlias, final

from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.queueing.processes import Awaitable

_Call: TypeAlias = Callable[..., object] | None
STATUSES: tuple[str, ...]

@final
class Request(Awaitable):
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...  # always raises
    def __enter__(self) -> Self: ...
    def __exit__(self, kind: object, error: object, traceback: object) -> None: ...
    resource: Final[Resource]
    number: Final[int]
    priority: Final[float]
    units: Final[int]
    held_for: Final[float | None]
    status: Final[str]
    held: Final[bool]
    wait: Final[float]
    def release(self) -> None: ...
    def cancel(self) -> None: ...
    def label(self) -> list[int | str]: ...

@final
class Resource:
    capacity: float
    def __new__(
        cls,
        queue: EventQueue,
        capacity: Any = 1,
        name: str = "resource",
        *,
        period: float | None = None,
        queue_limit: int | None = None,
    ) -> Self: ...
    name: Final[str]
    queue_length: Final[int]
    in_use: Final[int]
    def request(
        self,
        then: _Call = None,
        /,
        *args: object,
        priority: float = 0,
        timeout: float | None = None,
        preempt: bool = False,
        units: int = 1,
        on_timeout: _Call = None,
        on_preempt: _Call = None,
        on_refuse: _Call = None,
    ) -> Request: ...
    def release(self, request: Request) -> None: ...
    def reset_statistics(self) -> None: ...
    def statistics(self) -> dict[str, float]: ...
    def find(
        self,
        number: int,
        priority: int | str,
        stage: int,
        asked: int,
        answered: int,
        units: int = 1,
        lost: int = 0,
    ) -> Request: ...
    def state(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
