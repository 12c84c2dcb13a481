"""The hottest lines of a model's Python code, found by interrupting it now and then."""

import contextlib
import linecache
import os
import sysconfig
import time
from collections import defaultdict
from collections.abc import Iterator
from traceback import walk_stack
from types import FrameType
from typing import Any

import numpy as np

from swarmcore.kernel.errors import PACKAGE_FOLDER
from swarmcore.kernel.platform import processor_timer

INTERVAL = 0.004  # seconds of processor time; the system may round it up
MOST_ROWS = 20

_COMPILER = PACKAGE_FOLDER + "compiler" + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_NUMPY = os.path.dirname(np.__file__) + os.sep
# The functions of the core that call a model, as opposed to those that a model calls.
_DRIVERS = {"act", "advance", "run", "timed"}


class LineSampler:
    """Time in the engine's actions, NumPy or the standard library counts for the calling line."""

    def __init__(self) -> None:
        self.sampled = False
        self._seconds: defaultdict[tuple[str, str, int], float] = defaultdict(float)
        self._last = 0.0

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        """It does nothing off the main thread, or where it could not put the handler back."""
        self._last = time.thread_time()
        with processor_timer(INTERVAL, self._sample) as self.sampled:
            yield

    def _sample(self, number: int, frame: FrameType | None) -> None:
        # Signals wait for compiled code to end, so a sample stands for every interval that is over.
        seconds = (time.thread_time() - self._last) // INTERVAL * INTERVAL
        self._last += seconds
        if frame is not None and frame.f_lineno == frame.f_code.co_firstlineno:
            frame = frame.f_back  # it has only just been entered
        if frame and any(
            each.f_code.co_filename.startswith(_COMPILER) for each, _ in walk_stack(frame)
        ):
            return
        while seconds and frame is not None:
            code = frame.f_code
            if code.co_filename.startswith(PACKAGE_FOLDER):
                if code.co_name in _DRIVERS:
                    return
            elif not _is_library(code.co_filename):
                line = frame.f_lineno or code.co_firstlineno
                self._seconds[code.co_filename, code.co_qualname, line] += seconds
                return
            frame = frame.f_back

    def lines(self) -> list[dict[str, Any]]:
        return [
            {
                "file": file,
                "line": line,
                "function": function,
                "code": linecache.getline(file, line).strip(),
                "seconds": seconds,
            }
            for (file, function, line), seconds in _hottest(self._seconds)
        ]

    def functions(self) -> list[dict[str, Any]]:
        totals: defaultdict[tuple[str, str], float] = defaultdict(float)
        for (file, function, _), seconds in self._seconds.items():
            totals[file, function] += seconds
        return [
            {"file": file, "function": function, "seconds": seconds}
            for (file, function), seconds in _hottest(totals)
        ]


def _hottest(seconds: dict[Any, float]) -> list[tuple[Any, float]]:
    return sorted(seconds.items(), key=lambda item: -item[1])[:MOST_ROWS]


def _is_library(file: str) -> bool:
    return file.startswith((_NUMPY, "<frozen ")) or (
        file.startswith(_STANDARD) and "-packages" not in file
    )
