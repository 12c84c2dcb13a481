"""One metric over time, in bounded memory and with its peaks."""

import bisect
import math
from array import array

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
SPANS = 512  # of time in a chart, at most; each is narrower than a pixel
MOST_KEPT = 16 * SPANS
RECENT = 2 * SPANS  # the latest samples are all kept, so that going back a little loses none


def thinned(times: Floats, values: Floats, spans: int = SPANS) -> tuple[Floats, Floats]:
    """The first and last sample, and of each span of time its least, its greatest and a NaN.

    A span's length is a power of two, so each lies within one of any longer series. Thinning early
    therefore changes nothing that later thinning keeps.
    """
    if len(times) <= 2 * spans:
        return times, values
    length = 2.0 ** math.ceil(math.log2((times[-1] - times[0]) / spans or 1))
    _, starts, span_of = np.unique(
        np.floor((times - times[0]) / length), return_index=True, return_inverse=True
    )
    least, greatest = (pick.reduceat(values, starts)[span_of] for pick in (np.fmin, np.fmax))
    is_kept = np.zeros(len(times), bool)
    is_kept[[0, -1]] = True
    for is_wanted in values == least, values == greatest, np.isnan(values):
        rows = np.flatnonzero(is_wanted)
        is_kept[rows[np.diff(span_of[rows], prepend=-1) > 0]] = True  # the first of each span
    return times[is_kept], values[is_kept]


class Series:
    """Samples must come in order of time. NaN is a gap."""

    def __init__(self) -> None:
        self._times, self._values = array("d"), array("d")

    def __len__(self) -> int:
        return len(self._times)

    def add(self, time: float, value: float) -> None:
        self._times.append(time)
        self._values.append(value)
        if len(self._times) > MOST_KEPT:
            older = np.array(self._times[:-RECENT]), np.array(self._values[:-RECENT])
            # Finer than a chart, which has shorter spans again after going back.
            times, values = thinned(*older, 2 * SPANS)
            self._times[:-RECENT] = array("d", times.tobytes())
            self._values[:-RECENT] = array("d", values.tobytes())

    def drop_after(self, time: float) -> None:
        kept = bisect.bisect_right(self._times, time)
        del self._times[kept:], self._values[kept:]

    def line_to(self, time: float, value: float) -> tuple[Floats, Floats]:
        """What to draw: the samples before `time`, and then this one, which is not kept."""
        before = bisect.bisect_left(self._times, time)
        return thinned(
            np.append(self._times[:before], time), np.append(self._values[:before], value)
        )
