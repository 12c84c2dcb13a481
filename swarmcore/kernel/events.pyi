from collections.abc import Callable, Iterable
from typing import Any, Final, Self, TypeAlias, TypeVar

from typing_extensions import disjoint_base

from swarmcore.kernel.clock import Clock
from swarmcore.kernel.event_heap import Event as Event
from swarmcore.kernel.stopwatch import Stopwatch

_Callback: TypeAlias = Callable[..., object]
_Method = TypeVar("_Method")

MOST_FIRINGS: Final[int]

def check_period(
    clock: Clock, period: float, first: int, last: int, what: str, remedy: str
) -> None: ...
def stored_as(name: str) -> Callable[[_Method], _Method]: ...

@disjoint_base
class EventQueue:
    attention: bool
    watch: Stopwatch | None
    def __new__(cls, resolution: float = 1e-9) -> Self: ...
    def __len__(self) -> int: ...
    clock: Final[Clock]
    processes: Final[int]
    fired: Final[int]
    now: Final[float]
    firing: Final[bool]
    next_tick: Final[int | None]
    def schedule(self, delay: float, fn: _Callback, *args: object, priority: int = 0) -> Event: ...
    def schedule_at(
        self, time: float, fn: _Callback, *args: object, priority: int = 0
    ) -> Event: ...
    def schedule_tick(
        self, tick: int, fn: _Callback, *args: object, priority: int = 0
    ) -> Event: ...
    def every(
        self,
        period: float,
        fn: _Callback,
        *args: object,
        start: float | None = None,
        end: float | None = None,
        priority: int = 0,
    ) -> Event: ...
    def check_periods(self, last: int, exempt: Event | None = None) -> None: ...
    def plan_run(self, last: int | None) -> None: ...
    def find(self, number: int) -> Event: ...
    def run(self, until_tick: int | None = None) -> bool: ...
    def advance(self, tick: int) -> None: ...
    def clear(self) -> None: ...
    def state(self, describe: Callable[[_Callback, tuple[Any, ...]], object]) -> dict[str, Any]: ...
    def restore(
        self, state: dict[str, Any], resolve: Callable[[Any], tuple[_Callback, Iterable[object]]]
    ) -> None: ...

@disjoint_base
class Timed:
    _queue: EventQueue
    @property
    def now(self) -> float: ...
