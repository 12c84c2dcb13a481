"""What a session shows, and the small things that both kinds of source use."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError

MOST_LINES, LONGEST_LINE = 100, 500  # of what a world has said


@dataclass
class SourceView:
    """One moment. `seconds` is how long the model was held up for it."""

    canvas: Canvas
    status: dict[str, Any]
    agent: Mapping[str, Any] | None = None
    seconds: float = 0.0
    last_seen: float | None = None  # the time of `agent`, if it has gone since


class Source(Protocol):
    #: What changes seldom: the name and the form. It is sent whenever it is a new object.
    about: dict[str, Any]

    @property
    def playing(self) -> bool: ...

    def stamp(self) -> object:
        """A cheap value that changes whenever `look` would give something new."""

    def look(self, selected: int | None) -> SourceView: ...
    def handle(self, command: str, message: Mapping[str, Any]) -> None: ...
    def close(self) -> None: ...


class TimeBudget:
    """Keeps some repeated work to a share of the wall clock."""

    def __init__(self, share: float) -> None:
        self._rest, self._due = 1 / share - 1, 0.0

    @property
    def wait(self) -> float:
        return max(self._due - time.perf_counter(), 0.0)

    def spend(self, seconds: float) -> None:
        self._due = time.perf_counter() + seconds * self._rest


def number_in(message: Mapping[str, Any], key: str) -> float:
    value = message.get(key)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{key} is {value!r:.80}; give a number")
    return value


def speed_in(message: Mapping[str, Any]) -> float | None:
    """None is as fast as it goes."""
    if message.get("speed") is None:
        return None
    if (speed := number_in(message, "speed")) <= 0:
        raise InputError(f"speed is {speed}; give a number above 0")
    return speed
