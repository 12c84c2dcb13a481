"""How far a setting's runs are from observed series, and what chance alone does to that.

The loss is the energy score: the mean distance from a run to the data, less half the mean distance
between two runs. Its expectation is least for the setting that made the data. A squared error of
single runs would favour settings with little noise, and one of their mean would be thrown by a
single epidemic that dies out. For a model without noise it is the root mean square error.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from swarmcore.tools.study.calibration.observations import Array, Observations
from swarmcore.tools.sweep.estimates import student_95

STAND_INS = 400  # sets of made-up observations
AT_ONCE = 32  # settings whose distances are worked out together
FAR = 6  # times the usual distance from the median run: a course of another kind
STILL = 0.2  # of the usual change over time: a run in which next to nothing happened


class Score:
    """A run is a row with a value for each observed point."""

    def __init__(self, data: Observations) -> None:
        self.data = data
        self._courses = [np.flatnonzero(data.course == k) for k in np.unique(data.course)]
        #: With these, each metric has the same weight, whatever its size and its count of points.
        self.weights = np.empty(len(data.value))
        for metric in range(len(data.names)):
            self.weights[data.metric == metric] = 1 / _scale(data.value[data.metric == metric])
        for points in self._courses:
            counts = np.bincount(metrics := data.metric[points])
            self.weights[points] /= np.sqrt(counts[metrics] * np.count_nonzero(counts))

    def loss(self, runs: Array) -> float:
        return max(float(self.losses(runs, self.data.value[None])[0]), 0.0)

    def errors(self, runs: Array) -> Array:
        """Of the median run, weighted. They are small where the loss is."""
        errors: Array = (np.median(runs, axis=0) - self.data.value) * self.weights
        return errors

    def losses(self, runs: Array, observed: Array) -> Array:
        """One for each row of `observed`."""
        losses: Array = self.table([runs], observed)[0]
        return losses

    def table(self, settings: Sequence[Array], observed: Array) -> Array:
        """The losses of settings with equally many runs: a row for each setting."""
        rows = []
        for start in range(0, len(settings), AT_ONCE):
            some = settings[start : start + AT_ONCE]
            distances = self._distances(np.vstack(some), observed)
            for runs, own in zip(some, np.split(distances, len(some)), strict=True):
                pairs = max(len(runs) * (len(runs) - 1), 1)
                rows.append(own.mean(axis=0) - self._distances(runs, runs).sum() / (2 * pairs))
        return np.array(rows)

    def _distances(self, runs: Array, others: Array) -> Array:
        distances = np.zeros((len(runs), len(others)))
        for points in self._courses:
            # Measured from the data, the squares are small enough to subtract.
            these, those = (
                (rows[:, points] - self.data.value[points]) * self.weights[points]
                for rows in (runs, others)
            )
            squares = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T
            distances += np.sqrt(squares.clip(0))
        return distances / len(self._courses)

    def usual(self, runs: Array) -> Array:
        """Without those that took a course of another kind than the data, such as dying out.

        They show that other data could have come about, and not how far the fit to these is off.
        """
        middle = np.median(runs, axis=0)[None]
        away = self._distances(runs, middle)[:, 0]
        own = self._distances(self.data.value[None], middle)[0, 0]
        is_near = away <= FAR * max(float(np.median(away)), own)
        changes = self._changes(runs)
        usual_change = min(
            float(np.quantile(changes, 0.75)), self._changes(self.data.value[None])[0]
        )
        usual: Array = runs[is_near & (changes >= STILL * usual_change)]
        return usual

    def is_still_beside(self, runs: Array) -> bool:
        """Whether next to nothing happens in the data, compared with most of these runs."""
        own = self._changes(self.data.value[None])[0]
        return bool(own < STILL**2 * np.median(self._changes(runs)))

    def is_still_by_chance(self, runs: Array) -> bool:
        """Whether the data are like one of these runs in which, beside another, little happens.

        The runs are of one setting, so chance alone made the difference.
        """
        is_like, is_any_lively = np.ones(len(runs), bool), False
        for metric in range(len(self.data.names)):
            own = self.data.metric == metric
            changes = np.ptp(runs[:, own], axis=1)
            away = np.abs(runs[:, own] - self.data.value[own]).max(axis=1)
            is_like &= np.maximum(changes, away) <= STILL**2 * changes.max()
            is_any_lively |= bool(changes.any())
        return is_any_lively and bool(is_like.any())

    def _changes(self, runs: Array) -> Array:
        """How much each run's metrics vary over time."""
        level = np.empty_like(runs)
        for metric in range(len(self.data.names)):
            own = self.data.metric == metric
            level[:, own] = runs[:, own].mean(axis=1, keepdims=True)
        changes: Array = np.linalg.norm((runs - level) * self.weights, axis=1)
        return changes

    def stand_ins(self, fresh: Array, noise: Array, seed: int) -> Array:
        """Data as they might have been, from `fresh` runs and the noise of measuring."""
        random = np.random.default_rng(seed)
        count = STAND_INS if noise.any() or len(self._courses) > 1 else len(fresh)
        stand_ins: Array = random.standard_normal((count, len(noise))) * noise
        for points in self._courses:
            picks = random.permutation(count) % len(fresh)
            stand_ins[:, points] += fresh[:, points][picks]
        return stand_ins

    def measuring_noise(self, fresh: Array, free: int) -> Array:
        """For each point, the size of the scatter that the data have and the model's runs lack.

        `fresh` has runs of a fit of `free` parameters.
        """
        data, middle = self.data, np.median(fresh, axis=0)
        residuals = np.vstack([data.value, fresh]) - middle
        noise = np.zeros(len(data.value))
        for course, metric in itertools.product(self._courses, range(len(data.names))):
            points = course[data.metric[course] == metric]
            if len(points):
                squares = _roughness(residuals[:, points]) ** 2
                seen, simulated = squares[0].mean(), np.median(squares[1:].mean(axis=1))
                if seen > simulated:
                    # It may grow with the values, but a few quiet points prove no quiet stretch.
                    nearby = np.convolve(np.pad(squares[0], 2, "edge"), np.ones(5) / 5, "valid")
                    noise[points] = np.sqrt(np.maximum(nearby, seen) * (1 - simulated / seen))
        # Few points show their noise poorly, and the fit has absorbed some of it.
        freedom = max(len(noise) - free, 1)
        noise *= student_95(min(freedom, 200)) / 1.96 * math.sqrt(len(noise) / freedom)
        return noise


def _scale(values: Array) -> float:
    """Their standard deviation, or their size if they are too few or too alike to have one."""
    size = float(np.abs(values).mean())
    deviation = float(values.std())
    return deviation if len(values) > 2 and deviation > 1e-9 * size else size or 1.0


def _roughness(rows: Array) -> Array:
    """Each value's step away from its neighbours, scaled to keep the size of independent noise."""
    if rows.shape[1] < 5:
        return rows
    inner = np.diff(rows, 2, axis=1) / 6**0.5
    return np.hstack([inner[:, :1], inner, inner[:, -1:]])
