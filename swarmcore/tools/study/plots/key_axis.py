"""Where the values of a varied key lie on an axis, and how they are labelled."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.tools.study.plots.page import short
from swarmcore.tools.sweep.estimates import is_number

MOST_TICKS = 20


def identity(value: Any) -> tuple[str, Any]:
    """Equal for 1 and 1.0, but not for True or "1"."""
    if is_number(value) and not isinstance(value, bool):
        return "number", value
    return "other", json.dumps(value, sort_keys=True)


class KeyAxis:
    """`values` has one for each setting. Its distinct ones are the levels.

    Numbers and booleans are sorted, and other levels keep the order in which they were given.
    """

    def __init__(self, key: str, values: Sequence[Any]) -> None:
        self.key, self.name = key, short(key)
        distinct = {identity(value): value for value in values}
        numbers = sorted(each for each in distinct if each[0] == "number")
        others = [each for each in distinct if each[0] != "number"]
        if all(isinstance(distinct[each], bool) for each in others):
            others.sort()
        places = {each: place for place, each in enumerate(numbers + others)}
        self.levels = [distinct[each] for each in places]
        self.level_of = np.array([places[identity(value)] for value in values])
        self.labels = _labels(self.levels)
        # Large whole numbers may differ by less than a float can tell.
        self.is_numeric = len({float(number) for _, number in numbers}) == len(places)
        spots = np.array(self.levels if self.is_numeric else range(len(places)), float)
        self.spots: NDArray[np.float64] = spots  # of the levels
        self.positions = spots[self.level_of]  # of the settings
        self.is_log = self.is_numeric and _is_log_spaced(spots)

    def label_of(self, setting: int) -> str:
        return f"{self.name}={self.labels[self.level_of[setting]]}"

    def lay_out(self, axes: Any, which: str = "x") -> None:
        """For drawing at `positions`."""
        axis = getattr(axes, f"{which}axis")
        if not self.is_numeric:
            self.mark_levels(axes, which)
            axes.set(**{f"{which}lim": (-0.5, len(self.levels) - 0.5)})
            return
        axis.set_label_text(self.name + " (log scale)" * self.is_log)
        if self.is_log and self.spots[0] == 0:
            getattr(axes, f"set_{which}scale")("symlog", linthresh=self.spots[1], linscale=0.5)
        elif self.is_log:
            getattr(axes, f"set_{which}scale")("log")
        elif all(isinstance(level, int) for level in self.levels):
            axis.get_major_locator().set_params(integer=True)
        if self.is_log and len(self.levels) <= 7:
            axis.set_ticks(self.spots, self.labels)
            axis.set_ticks([], minor=True)

    def mark_levels(self, axes: Any, which: str) -> None:
        """For drawing at `level_of`."""
        every = math.ceil(len(self.levels) / (10 if self.is_numeric else MOST_TICKS))
        labels, axis = self.labels[::every], getattr(axes, f"{which}axis")
        is_crowded = which == "x" and len(labels) * (max(map(len, labels)) + 1) > 28
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axis.set_ticks(range(0, len(self.levels), every), labels, **slant)
        axis.set_label_text(self.name)


def _labels(levels: list[Any]) -> list[str]:
    """As short as leaves them distinct."""
    for digits in 4, 8, 17:
        labels = [
            f"{v:.{digits}g}" if isinstance(v, float) else short(v, 24) or '""' for v in levels
        ]
        if len(set(labels)) == len(labels):
            return labels
    return [f"{short(level, 20)} #{number}" for number, level in enumerate(levels, 1)]


def _is_log_spaced(spots: NDArray[np.float64]) -> bool:
    """Whether their logarithms are the more evenly spread. One of them may be zero."""
    positive = spots[spots > 0]
    if spots[0] < 0 or len(positive) < 3 or positive[-1] / 16 < positive[0]:
        return False
    even = np.linspace(0, 1, len(positive))
    linear, logarithmic = (
        np.abs((each - each[0]) / (each[-1] - each[0]) - even).mean()
        for each in (positive, np.log(positive))
    )
    return bool(logarithmic < linear / 2)
