"""The processes of a run. This form is for one process; `swarmcore.cluster` has that for MPI."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class Traffic:
    """Running totals of one rank."""

    wait_seconds: float = 0.0  # inside MPI
    border_seconds: float = 0.0  # on migrants, ghosts and requests, outside MPI
    sent_bytes: int = 0
    messages: int = 0  # sent to a single rank
    exchanges: int = 0  # in which all ranks take part
    gathered_bytes: int = 0  # of arrays that world code needed whole


class Ranks:
    """All ranks must make the same calls, in the same order."""

    rank, size = 0, 1

    def __init__(self) -> None:
        self.traffic = Traffic()

    def all(self, value: T, what: str = "a value") -> list[T]:
        """What each rank gives."""
        return [value]

    def any(self, flag: bool, what: str) -> bool:
        return any(self.all(flag, what))

    def first(self, fn: Callable[[], T]) -> T:
        """Call `fn` on the first rank alone. All get its result, or its error."""
        return fn()

    def swap(self, values: dict[int, Any], what: str) -> dict[int, Any]:
        """Send each rank its value, and return what came, by sender."""
        return values

    def together(self, what: str) -> contextlib.AbstractContextManager[None]:
        """An error inside, on any rank, is raised on all."""
        return contextlib.nullcontext()

    def leave(self) -> None:
        """Say that this rank is done, so that none waits for it."""
