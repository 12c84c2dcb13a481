"""The mean and the quantiles of a metric over the runs of one setting, with 95% intervals."""

import functools
import math
import numbers
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError

QUANTILES = (0.05, 0.5, 0.95)
Estimate = dict[str, Any]


def read_quantiles(given: Iterable[float] | None) -> tuple[float, ...]:
    if given is None:
        return QUANTILES
    shares = list(given) if isinstance(given, Iterable) else [given]
    for share in shares:
        if isinstance(share, bool) or not (isinstance(share, numbers.Real) and 0 < share < 1):
            raise InputError(f"a quantile is {share!r:.80}; give shares between 0 and 1, as 0.95")
    return tuple(sorted(set(map(float, shares))))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e300  # which NaN is not


def estimate(values: Sequence[Any], quantiles: Sequence[float] = QUANTILES) -> Estimate:
    """The mean and quantiles of one value for each run, as in `SweepResult.summary`.

    The mean rests on the `n` values that are finite. For the quantiles, a None or NaN counts as
    beyond all others.
    """
    sample = [float(value) for value in values if is_number(value)]
    n, found = len(sample), dict.fromkeys(("mean", "low", "high"))
    if n:
        found["mean"] = mean = statistics.mean(sample) if n < 100 else math.fsum(sample) / n
    if n > 1:
        spread = math.hypot(*(value - mean for value in sample)) / math.sqrt(n - 1)
        half = student_95(n - 1) * spread / math.sqrt(n)
        found |= {"low": mean - half, "high": mean + half}
    below = sum(isinstance(value, int | float) and value <= -1e300 for value in values)
    ordered = [-math.inf] * below + sorted(sample) + [math.inf] * (len(values) - n - below)
    shares = [_quantile(ordered, share) for share in quantiles]
    return {"n": n, "runs": len(values), **found, "quantiles": shares}


def _quantile(ordered: list[float], share: float) -> dict[str, float]:
    """Between neighbouring runs it is linear. An end that the runs cannot bound is infinite."""
    place = round(share * (len(ordered) - 1), 9)
    lower, upper = ordered[math.floor(place)], ordered[math.ceil(place)]
    if math.isinf(upper) or math.isinf(lower):
        value = upper if math.isinf(upper) else lower
    else:
        value = lower + (upper - lower) * (place % 1)
    padded = [-math.inf, *ordered, math.inf]
    low, high = (padded[rank] for rank in interval_ranks(len(ordered), share))
    return {"quantile": share, "value": value, "low": low, "high": high}


@functools.lru_cache(maxsize=256)
def interval_ranks(count: int, share: float) -> tuple[int, int]:
    """The places, from 1, of the runs between which a quantile lies with a chance of 95% or more.

    The number of runs below the quantile is binomial, whatever the metric's distribution.
    """
    k = np.arange(1, count + 1)
    steps = np.log((count - k + 1) / k) + math.log(share / (1 - share))
    chances = np.exp(count * math.log1p(-share) + np.concatenate([[0], steps.cumsum()]))
    low = int(np.searchsorted(chances.cumsum(), 0.025, side="right"))
    high = count + 1 - int(np.searchsorted(chances[::-1].cumsum(), 0.025, side="right"))
    return low, high


def worded(found: Estimate) -> str:
    mean, high = found["mean"], found["high"]
    text = "none" if mean is None else f"{mean:.6g}"
    text += "" if high is None else f" ± {high - mean:.3g}"
    return text + (f" ({found['n']} of {found['runs']})" if found["n"] < found["runs"] else "")


def worded_quantile(found: dict[str, float]) -> str:
    """A run without a value, such as an evacuation that did not end, counts as never."""
    value = "never" if found["value"] == math.inf else f"{found['value']:.6g}"
    ends = ["?" if math.isinf(found[end]) else f"{found[end]:.4g}" for end in ("low", "high")]
    return value if ends == ["?", "?"] else f"{value} [{', '.join(ends)}]"


def quantile_name(share: float) -> str:
    return "median" if share == 0.5 else f"{100 * share:g}%"


@functools.lru_cache(maxsize=256)
def student_95(freedom: int) -> float:
    """The t for which P(|T| < t) is 0.95, by bisection on the angle atan(t / √freedom)."""
    low, high = 0.0, math.pi / 2
    for _ in range(55):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, freedom) < 0.95 else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _within(angle: float, freedom: int) -> float:
    """For whole degrees of freedom, P(|T| < t) is a finite series in the angle's cosine."""
    odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total
