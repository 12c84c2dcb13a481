"""What a session shows, and the small things that both kinds of source use."""

import math
import numbers
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError

MOST_SAMPLES, MOST_METRICS = 1024, 48


@dataclass
class SourceView:
    """One moment. `seconds` is how long the model was held up for it."""

    canvas: Canvas
    status: dict[str, Any]
    agent: Mapping[str, Any] | None = None
    seconds: float = 0.0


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


class Charts:
    """Metrics over the whole run, in bounded memory: when it is full, every other sample goes."""

    def __init__(self) -> None:
        self._times = np.zeros(MOST_SAMPLES)
        self._series: dict[str, NDArray[np.float64]] = {}
        self._kept = self._length = self._offered = 0
        self._stride = 1

    @property
    def latest(self) -> float | None:
        return float(self._times[self._length - 1]) if self._length else None

    def add(self, now: float, metrics: Mapping[str, Any]) -> None:
        """The newest sample is always shown. Unless it is due to be kept, the next replaces it."""
        again = now == self.latest
        if self._kept == MOST_SAMPLES and not again:
            self._kept, self._stride = MOST_SAMPLES // 2, self._stride * 2
            for values in (self._times, *self._series.values()):
                values[: self._kept] = values[::2].copy()
        row = self._length - 1 if again else self._kept
        numeric = {str(k): v for k, v in metrics.items() if isinstance(v, numbers.Real)}
        for name in numeric:
            if name not in self._series and len(self._series) < MOST_METRICS:
                self._series[name] = np.full(MOST_SAMPLES, np.nan)
        self._times[row], self._length = now, row + 1
        for name, values in self._series.items():
            values[row] = numeric.get(name, np.nan)
        if not again:
            self._kept += self._offered % self._stride == 0
            self._offered += 1

    def described(self) -> dict[str, Any]:
        return {
            "times": self._times[: self._length].copy(),
            "series": [(name, v[: self._length].copy()) for name, v in self._series.items()],
        }


def reference_text(id: int | None, is_gone: bool) -> str:
    return "None" if id is None else f"agent {id}" + " (gone)" * is_gone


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
