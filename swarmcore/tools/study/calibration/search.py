"""Choosing the settings to try: half are Optuna's, and half are steps from the best trial.

Optuna's sampler finds the right valley but closes in slowly, and local steps do the opposite.
"""

import contextlib
import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swarmcore.tools.study.calibration.observations import Array
from swarmcore.tools.study.calibration.trials import Trial, Trials
from swarmcore.tools.study.extra import library

BATCH = 8  # trials at a time. It must not follow the workers, or the result would
AT_RANDOM = 16  # the first trials


def search(trials: Trials, count: int, seed: int) -> Iterator[list[Trial]]:
    """Yields each batch. A longer search starts as a shorter one does."""
    optuna = library("optuna", "a calibration")
    shares = {key: optuna.distributions.FloatDistribution(0, 1) for key in trials.ranges}
    with _quiet(optuna):
        sampler = optuna.samplers.TPESampler(
            seed=seed % 2**32, n_startup_trials=AT_RANDOM, multivariate=True, constant_liar=True
        )
        study = optuna.create_study(sampler=sampler)
    random = np.random.default_rng(seed)
    for start in range(0, count, BATCH):
        with _quiet(optuna):
            best = min(trials.distinct, key=lambda trial: trial.loss, default=None)
            if start >= AT_RANDOM and best is not None and best.error is None:
                for place in _near_best(best, trials.distinct, random):
                    study.enqueue_trial(dict(zip(shares, place.tolist(), strict=True)))
            asked = [study.ask(shares) for _ in range(min(BATCH, count - start))]
        batch = trials.at([np.array([each.params[key] for key in shares]) for each in asked])
        with _quiet(optuna):
            for each, trial in zip(asked, batch, strict=True):
                study.tell(each, trial.loss)
        yield batch


def _near_best(best: Trial, trials: list[Trial], random: np.random.Generator) -> list[Array]:
    """Newton's step, a part of it, a step at random, and one away from the next best trials."""
    size = len(best.place)
    leaders = sorted(trials, key=lambda trial: trial.loss)[: 2 * size + 2]
    moves = np.array([trial.place - best.place for trial in leaders])
    scatter = np.sqrt((moves**2).mean(axis=0))
    newton = lowest_near(best, trials, 1) - best.place
    part = min(0.5, math.hypot(*scatter) / (math.hypot(*newton) + 1e-12))
    onward = -moves[: size + 2].sum(axis=0) / (size + 1)
    steps = newton, part * newton, scatter * random.standard_normal(size), onward
    return [(best.place + step).clip(0, 1) for step in steps]


@contextlib.contextmanager
def _quiet(optuna: Any) -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def lowest_near(
    start: Trial, trials: Sequence[Trial], breadth: int, fixed: tuple[int, float] | None = None
) -> Array:
    """Newton's step from `start`, on a fit to the nearest trials.

    `fixed` is the number of a parameter that is not free, and the share that it is to have.
    """
    size, place = len(start.place), start.place.copy()
    free = list(range(size))
    if fixed is not None:
        place[free.pop(fixed[0])] = fixed[1]
    others = [trial for trial in trials if trial.error is None and trial is not start]
    others.sort(key=lambda trial: math.dist(trial.place, start.place))
    unknowns = size if start.errors is not None else size * (size + 3) // 2
    near = others[: breadth * (2 * unknowns + 1)]
    if len(near) < unknowns or not free:
        return place
    moves = np.array([trial.place - start.place for trial in near])
    lengths = np.linalg.norm(moves, axis=1)
    weights = 1 / (lengths + 0.1 * lengths.mean())[:, None] ** 2
    with np.errstate(all="ignore"):
        slope, curvature = _local_fit(start, near, moves, weights)
    if not (np.isfinite(slope).all() and np.isfinite(curvature).all() and curvature.any()):
        return place
    while free:  # a parameter that would leave its range stays at the end, and the rest move again
        bends, directions = np.linalg.eigh(curvature[np.ix_(free, free)])
        bends = np.abs(bends) + 1e-6 * np.abs(curvature).max()
        place[free] = start.place[free]
        pull = (slope + curvature @ (place - start.place))[free]
        place[free] -= directions @ (directions.T @ pull / bends)
        outside = [axis for axis in free if not 0 <= place[axis] <= 1]
        place = place.clip(0, 1)
        if not outside:
            break
        free.remove(outside[0])
    return place


def _local_fit(
    start: Trial, near: list[Trial], moves: Array, weights: Array
) -> tuple[Array, Array]:
    """The gradient and the Hessian: from the errors as linear, or else the loss as quadratic."""
    if start.errors is not None:
        changes = np.array([trial.errors for trial in near]) - start.errors
        jacobian = np.linalg.lstsq(moves * weights, changes * weights, rcond=None)[0]
        return jacobian @ start.errors, jacobian @ jacobian.T
    size = moves.shape[1]
    pairs = list(itertools.combinations_with_replacement(range(size), 2))
    terms = np.column_stack([moves, *(moves[:, i] * moves[:, j] for i, j in pairs)])
    rises = np.array([[trial.loss - start.loss] for trial in near])
    found = np.linalg.lstsq(terms * weights, rises * weights, rcond=None)[0][:, 0]
    half = np.zeros((size, size))
    half[np.triu_indices(size)] = found[size:]
    return found[:size], half + half.T
