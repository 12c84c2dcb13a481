from collections.abc import Callable, Iterable
from typing import Any, Final, TypeAlias, final

from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.queueing.buffers import Buffer, Transfer

_Call: TypeAlias = Callable[..., object] | None

@final
class Store(Buffer):
    def __init__(
        self, queue: EventQueue, capacity: float = ..., items: Iterable[Any] = (), *, name: str = ""
    ) -> None: ...
    items: Final[tuple[Any, ...]]
    level: Final[int]
    def put(
        self,
        item: object,
        then: _Call = None,
        /,
        *args: object,
        priority: Any = 0,
        timeout: float | None = None,
        on_timeout: _Call = None,
    ) -> Transfer: ...
    def get(
        self,
        then: _Call = None,
        /,
        *args: object,
        where: _Call = None,
        timeout: float | None = None,
        on_timeout: _Call = None,
    ) -> Transfer: ...

@final
class Container(Buffer):
    def __init__(
        self, queue: EventQueue, capacity: float = ..., level: float = 0, *, name: str = ""
    ) -> None: ...
    level: Final[float]
    def put(
        self,
        amount: float,
        then: _Call = None,
        /,
        *args: object,
        timeout: float | None = None,
        on_timeout: _Call = None,
    ) -> Transfer: ...
    def get(
        self,
        amount: float,
        then: _Call = None,
        /,
        *args: object,
        timeout: float | None = None,
        on_timeout: _Call = None,
    ) -> Transfer: ...
