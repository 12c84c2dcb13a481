"""The samples and the indices of Morris's and Sobol's methods, through SALib."""

import math
import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.tools.study.extra import library
from swarmcore.tools.study.ranges import Range
from swarmcore.tools.sweep.plan import replicate_seed

Floats = NDArray[np.float64]
LEVELS = 4  # of Morris's grid
JUMP = LEVELS / (2 * (LEVELS - 1))  # its step, as a share of a range
RESAMPLES = 200
MOST_GROUPS = 10  # of replicates, which are left out in turn
Z_95 = 1.959964
PURPOSE = "a sensitivity analysis"


class Method(ABC):
    """A sample of `settings`, and the indices that follow from a metric's values in them."""

    name: str
    default_samples: int
    few_samples: int  # with fewer, the intervals are themselves unreliable
    extra_settings: int  # a sample has a setting for each range, and these
    with_intervals: tuple[str, ...]  # the names of indices; the first gives the ranking
    without_intervals: tuple[str, ...] = ()

    def __init__(self, ranges: dict[str, Range], samples: int, seed: int) -> None:
        self.ranges, self.samples = ranges, samples
        # SALib would take 0 as no seed, and draw from NumPy's global generator.
        self._sampling_seed, self._resampling_seed = (replicate_seed(seed, k) + 1 for k in (-1, -2))
        self._shares = self._sample()
        self.settings = [
            {key: self._value(ranges[key], x) for key, x in zip(ranges, row, strict=True)}
            for row in self._shares.tolist()
        ]

    def indices(self, values: Floats) -> dict[str, Floats]:
        """Each index by range, with NAME_low and NAME_high. `values` is by setting and replicate.

        SALib's interval is for the choice of settings. As all settings share their seeds, it
        misses what other seeds would change, so a jackknife over the replicates adds that.
        """
        found = self._analyzed(values.mean(axis=1), RESAMPLES)
        replicates = values.shape[1]
        groups = np.array_split(np.arange(replicates), min(replicates, MOST_GROUPS))
        parts = [np.delete(values, group, axis=1) for group in groups if replicates > 1]
        others = [self._analyzed(part.mean(axis=1), 2) for part in parts]
        indices: dict[str, Floats] = {}
        for name in self.with_intervals:
            half = found[f"{name}_half"]
            if others:
                variance = np.var([each[name] for each in others], axis=0) * (len(others) - 1)
                half = np.hypot(half, Z_95 * np.sqrt(variance))
            least = 0 if name == self.with_intervals[0] else -np.inf  # it is a mean of sizes
            low = np.maximum(found[name] - half, least)
            indices |= {name: found[name], f"{name}_low": low, f"{name}_high": found[name] + half}
        return indices | {name: found[name] for name in self.without_intervals}

    def varies(self, means: Floats) -> bool:
        """Whether the values that the indices rest on differ."""
        return differ(means)

    def _problem(self) -> dict[str, Any]:
        count = len(self.ranges)
        names = [f"x{k}" for k in range(count)]
        return {"num_vars": count, "names": names, "bounds": [[0.0, 1.0]] * count}

    def _value(self, range_: Range, share: float) -> float:
        return range_.at(share)

    @abstractmethod
    def _sample(self) -> Floats:
        """For each setting and range, a share from 0 to 1."""

    @abstractmethod
    def _analyzed(self, means: Floats, resamples: int) -> dict[str, Floats]:
        """Each index, and half the width of its interval as NAME_half."""


class Morris(Method):
    name, default_samples, few_samples, extra_settings = "morris", 20, 10, 1
    with_intervals, without_intervals = ("mu_star",), ("mu", "sigma")

    def _sample(self) -> Floats:
        shares = library("SALib.sample.morris", PURPOSE).sample(
            self._problem(), self.samples, num_levels=LEVELS, seed=self._sampling_seed
        )
        levels: Floats = np.rint(shares * (LEVELS - 1))  # so that equal points are exactly equal
        return levels / (LEVELS - 1)

    def _value(self, range_: Range, share: float) -> float:
        """The grid runs from end to end, so a whole number is simply the nearest."""
        value = range_._replace(is_whole=False).at(share)
        return round(value) if range_.is_whole else value

    def _analyzed(self, means: Floats, resamples: int) -> dict[str, Floats]:
        # SALib divides each change by JUMP, but rounding makes a whole number's step another.
        shares = [
            [_share_of(each[key], range_) for key, range_ in self.ranges.items()]
            for each in self.settings
        ]
        paths = np.reshape(shares, (self.samples, -1, len(self.ranges)))
        steps = np.abs(np.diff(paths, axis=1)).max(axis=2)
        changes = np.diff(means.reshape(self.samples, -1), axis=1) * JUMP / steps
        outputs = np.pad(changes.cumsum(axis=1), ((0, 0), (1, 0))).ravel()
        found = library("SALib.analyze.morris", PURPOSE).analyze(
            self._problem(),
            self._shares,
            outputs,
            num_resamples=resamples,
            num_levels=LEVELS,
            seed=self._resampling_seed,
        )
        names = {"mu_star": "mu_star", "mu_star_half": "mu_star_conf", "mu": "mu", "sigma": "sigma"}
        return {ours: np.array(found[theirs], float) for ours, theirs in names.items()}


def _share_of(value: float, range_: Range) -> float:
    if range_.is_log:
        return math.log(value / range_.low) / math.log(range_.high / range_.low)
    return (value - range_.low) / (range_.high - range_.low)


class Sobol(Method):
    name, default_samples, few_samples, extra_settings = "sobol", 256, 64, 2
    with_intervals = "total", "first"

    def varies(self, means: Floats) -> bool:
        """The variance comes from the first and the last setting of each sample."""
        return differ(means.reshape(self.samples, -1)[:, [0, -1]])

    def _sample(self) -> Floats:
        # The sequence is made in powers of two, and any start of it is a valid sample.
        shares: Floats = library("SALib.sample.sobol", PURPOSE).sample(
            self._problem(),
            1 << (self.samples - 1).bit_length(),
            calc_second_order=False,
            seed=self._sampling_seed,
        )
        return shares[: self.samples * (len(self.ranges) + self.extra_settings)]

    def _analyzed(self, means: Floats, resamples: int) -> dict[str, Floats]:
        names = {"total": "ST", "total_half": "ST_conf", "first": "S1", "first_half": "S1_conf"}
        if not self.varies(means):
            return {name: np.zeros(len(self.ranges)) for name in names}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Constant values")  # in a resample of a few
            found = library("SALib.analyze.sobol", PURPOSE).analyze(
                self._problem(),
                means / np.abs(means).max(),  # whose squares cannot overflow
                calc_second_order=False,
                num_resamples=resamples,
                seed=self._resampling_seed,
            )
        return {ours: np.array(found[theirs], float) for ours, theirs in names.items()}


METHODS: dict[str, type[Method]] = {each.name: each for each in (Morris, Sobol)}


def differ(values: Floats) -> bool:
    """By more than rounding."""
    return bool(np.ptp(values) > 1e-13 * np.abs(values).max())


def share_of_chance(values: Floats, replicates: int) -> float:
    """The share that seeds have in the variance of a mean of `replicates` runs.

    `values` is by setting and seed, with two or more of each.
    """
    if not np.ptp(values, axis=1).any():
        return 0.0
    values = values / np.abs(values).max()
    settings, seeds = values.shape
    means = values.mean(axis=1)
    chance = values.var(axis=1, ddof=1).mean() / replicates
    # What a seed adds to every setting alike does not make their means differ.
    rest = values - means[:, None] - values.mean(axis=0) + values.mean()
    noise = (rest**2).sum() / ((settings - 1) * (seeds - 1)) / seeds
    return float(chance / (chance + max(means.var(ddof=1) - noise, 0)))
