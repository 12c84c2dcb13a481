"""The spread: how far each parameter can go before the loss is worse than chance explains.

Fresh runs of the best setting stand in for the data, and are fitted among the trials. That shows,
for each parameter and side, how much worse than the best fit the true value can look. The
parameter is then pushed outwards, with the others free to make up for it, until the loss has risen
by as much. So this is a profile interval, with its limit from a parametric bootstrap.

Other settings may be noisier than the best, so each end is then tested with fresh runs of its own.
If data made there can look as much worse than their best fit as the real data do, the limit rises
and the end moves on. This is Neyman's construction, at a few settings.
"""

import dataclasses
import itertools
import math
from collections.abc import Generator

import numpy as np

from swarmcore.tools.study.calibration.observations import Array
from swarmcore.tools.study.calibration.search import AT_RANDOM, lowest_near
from swarmcore.tools.study.calibration.trials import Trial, Trials, finite, share_of
from swarmcore.tools.sweep.results import SweepResult

FRESH_RUNS, FEWEST_RUNS = 100, 20
END_RUNS = 40  # the true setting's data look worse than all of these once in 41 times
EXACT = 0.01  # of the metrics' standard deviations: a smaller error counts as none
NEAR_EDGE = 0.02  # of a range
MOST_ROUNDS, MOST_PUSHES, MOST_REFITS, MOST_TESTS = 3, 16, 4, 5
MISFIT = (
    "The best setting is further from the data than chance explains: the model, the ranges or the "
    "number of trials falls short. The spread is wider for it, but may miss."
)
STILL_BY_CHANCE = (
    "Next to nothing happens in the data, as in runs that die out at once by chance. Such data say "
    "too little about the parameters, so the spread is all of each range."
)
Side = tuple[int, int]  # a parameter's number, and -1 for its lower end or 1 for its upper
Limits = dict[Side, float]  # the highest loss of a setting that may be the true one
Spread = dict[str, tuple[float, float]]
Probing = Generator[Array, Trial, float]  # yields a place, gets its trial, and returns a share


def find_spread(
    trials: Trials, best: Trial, fresh: SweepResult, replicates: int, seed: int
) -> tuple[Spread, list[str]]:
    """With notes on it. `fresh` has runs of the best setting, with seeds that no trial had."""
    good = dataclasses.replace(fresh, runs=[run for run in fresh.runs if run["error"] is None])
    if trials.own_loss is None:
        usable = finite(trials.at_points(good))
    else:
        losses = np.array([trials.loss_of_one(good, run, replicates) for run in good.runs])
        usable = losses[np.isfinite(losses)]
    notes = []
    if lacking := len(fresh.runs) - len(usable):
        notes.append(
            f"{lacking} of {len(fresh.runs)} further runs of the best setting failed or gave no "
            "loss, and the spread rests on the others."
        )
    whole = {key: (span.low, span.high) for key, span in trials.ranges.items()}
    if len(usable) < FEWEST_RUNS:
        return whole, [*notes, "Those are too few, so the spread is all of each range."]
    if trials.own_loss is None:
        assert trials.score is not None
        if any(map(trials.score.is_still_by_chance, [usable, *_runs_of(trials)])):
            return whole, [*notes, STILL_BY_CHANCE]
        spread, limits = _spread_of_score(trials, best, usable, seed, notes)
    else:
        limits = dict.fromkeys(_sides(best), _limit_of_own(trials, best, usable, notes))
        spread = _intervals(trials, best, limits)
    if best.loss - min(t.loss for t in trials.distinct) > 0.5 * (max(limits.values()) - best.loss):
        notes.append("Seeking the spread found a clearly better setting. Give more trials.")
    return spread, _range_notes(trials, best, spread, MISFIT in notes) + notes


def _sides(best: Trial) -> list[Side]:
    return [(axis, sign) for axis in range(len(best.place)) for sign in (-1, 1)]


def _runs_of(trials: Trials) -> list[Array]:
    return [trial.runs for trial in trials.distinct if trial.runs is not None]


def _spread_of_score(
    trials: Trials, best: Trial, fresh: Array, seed: int, notes: list[str]
) -> tuple[Spread, Limits]:
    """The settings that one round tries let the next fit the stand-ins more closely."""
    score = trials.score
    assert score is not None and best.runs is not None
    usual = score.usual(fresh)
    if len(usual) < len(fresh):
        notes.append(
            f"{len(fresh) - len(usual)} of {len(fresh)} further runs of the best setting took "
            "another kind of course than the data, such as dying out. The spread leaves them out."
        )
    early = _runs_of(trials)[:AT_RANDOM]
    if np.ptp(fresh, axis=0).any() and score.is_still_beside(np.vstack(early)):
        notes.append(
            "Far less happens in the data than in most runs. If that was chance, as when an "
            "epidemic dies out at once, the true values may lie well outside the spread."
        )
    noise = score.measuring_noise(usual, len(best.place))
    stand_ins = score.stand_ins(usual, noise, seed)
    rows: list[Array] = []  # for each setting, its loss against each stand-in
    places: list[Array] = []
    spread: Spread = {}
    limits, known = dict.fromkeys(_sides(best), -math.inf), 0
    for _ in range(MOST_ROUNDS):
        # Settings between the best and a pushed one are interpolated, to fill the gaps in the fit.
        parts = (1, 1 / 2, 1 / 4) if known else (1,)
        for trial, part in itertools.product(trials.distinct[known:], parts):
            if trial.runs is not None:
                rows.append(score.losses(best.runs + part * (trial.runs - best.runs), stand_ins))
                places.append(part * (trial.place - best.place))
        losses, moves, known = np.array(rows), np.array(places), len(trials.distinct)
        least = losses.min(axis=0)
        misfit = best.loss - float(least.max())
        rises = {}
        for axis, sign in limits:
            excess = losses[sign * moves[:, axis] >= 0].min(axis=0) - least
            rises[axis, sign] = float(np.quantile(excess, 0.975, method="higher"))
        wanted = {}
        for (axis, sign), rise in rises.items():
            # The stand-ins cannot err beyond an edge, so near one the larger rise counts.
            key, span = list(trials.ranges.items())[axis]
            if key in spread and (span.low if sign > 0 else span.high) in spread[key]:
                rise = max(rise, rises[axis, -sign])
            wanted[axis, sign] = max(best.loss + max(rise, misfit), EXACT, limits[axis, sign])
        if all(wanted[side] - best.loss <= 1.1 * (limits[side] - best.loss) for side in limits):
            break
        spread = _intervals(trials, best, limits := wanted)
    if misfit > max(EXACT, 0.25 * best.loss):
        notes.append(MISFIT)
    if any(np.ptp(runs, axis=0).any() for runs in [fresh, *_runs_of(trials)]):
        return _tested(trials, best, spread, limits, noise, seed)
    return spread, limits


def _tested(
    trials: Trials, best: Trial, spread: Spread, limits: Limits, noise: Array, seed: int
) -> tuple[Spread, Limits]:
    """Each end moves on until its own runs reject it, or else to the end of its range."""
    assert best.runs is not None
    moving = limits
    for count in range(1, MOST_TESTS + 1):
        ends = {side: end for side in moving if (end := _outside(trials, spread, side))}
        if not ends:
            break
        moving = {}
        fresh = trials.fresh(list(ends.values()), len(best.runs), END_RUNS)
        for (side, end), runs in zip(ends.items(), fresh, strict=True):
            if end.loss <= (limit := _limit_at(trials, end, side, runs, noise, seed)):
                moving[side] = limit if count < MOST_TESTS else math.inf
        spread, limits = _widened(trials, best, spread, moving), limits | moving
    return spread, limits


def _outside(trials: Trials, spread: Spread, side: Side) -> Trial | None:
    """The best of the trials at or beyond an end of the spread, unless that is the range's."""
    axis, sign = side
    key, span = list(trials.ranges.items())[axis]
    end = spread[key][sign > 0]
    if end == (span.high if sign > 0 else span.low):
        return None
    first = share_of(span, end + sign * span.is_whole)
    beyond = [t for t in trials.distinct if sign * (t.place[axis] - first) > -1e-7 and not t.error]
    return min(beyond, key=lambda trial: trial.loss, default=None)


def _limit_at(
    trials: Trials, end: Trial, side: Side, fresh: Array, noise: Array, seed: int
) -> float:
    """The highest loss that `end` may have if it made the data, from its `fresh` runs."""
    score, (axis, sign) = trials.score, side
    assert score is not None
    if not len(fresh) or score.is_still_by_chance(fresh) or not len(usual := score.usual(fresh)):
        return math.inf
    stand_ins = score.stand_ins(usual, noise, seed)
    tried = [trial for trial in trials.distinct if trial.runs is not None]
    losses = score.table(_runs_of(trials), stand_ins)
    is_beyond = [sign * (trial.place[axis] - end.place[axis]) >= 0 for trial in tried]
    excess = losses[is_beyond].min(axis=0) - losses.min(axis=0)
    rise = float(np.quantile(excess, 0.975, method="higher"))
    return min(trial.loss for trial in tried) + rise


def _limit_of_own(trials: Trials, best: Trial, losses: Array, notes: list[str]) -> float:
    """The data are hidden in the loss, so the limit is what 95% of single runs stay under."""
    early = [trial.loss for trial in trials.distinct if trial.error is None][:AT_RANDOM]
    least_rise = EXACT**2 * (float(np.median(early)) - best.loss)
    if np.ptp(losses) == 0:
        notes.append(
            "The loss is the same for every seed, so the spread shows only where it is least. It "
            "knows nothing of noise in your data."
        )
    usual = float(np.quantile(losses, 0.95, method="higher"))
    return max(usual, best.loss + max(usual - float(np.median(losses)), least_rise))


def _range_notes(trials: Trials, best: Trial, spread: Spread, fits_badly: bool) -> list[str]:
    notes = []
    subject = "The data do" if trials.own_loss is None else "The loss does"
    for (key, span), share in zip(trials.ranges.items(), best.place, strict=True):
        is_open = spread[key][0] <= span.low, spread[key][1] >= span.high
        if all(is_open) and not fits_badly:
            notes.append(
                f"{subject} not constrain {key}: any value in its range may be the true one."
            )
            continue
        for side, word, end in (0, "lower", span.low), (1, "upper", span.high):
            if best.values[key] == end or (is_open[side] and abs(share - side) < NEAR_EDGE):
                notes.append(
                    f"The best {key} is at the {word} edge of its range, and a better one may lie "
                    "beyond. Widen the range."
                )
            elif is_open[side] and not fits_badly:
                notes.append(f"The spread of {key} is cut off by the {word} end of its range.")
    return notes


def _intervals(trials: Trials, best: Trial, limits: Limits) -> Spread:
    return _widened(trials, best, {key: (x, x) for key, x in best.values.items()}, limits)


def _widened(trials: Trials, best: Trial, spread: Spread, limits: Limits) -> Spread:
    """The ends that have a limit are sought side by side, so that the runs come in batches."""
    seeking = {side: _end(trials, best, limit, *side) for side, limit in limits.items()}
    answers: dict[Side, Trial] = {}
    ends = {}
    while seeking:
        places = {}
        for side, probing in list(seeking.items()):
            try:
                places[side] = probing.send(answers[side]) if answers else next(probing)
            except StopIteration as stop:
                ends[side] = stop.value
                del seeking[side]
        answers = dict(zip(places, trials.at(list(places.values())), strict=True))
    spread = dict(spread)
    for side, limit in limits.items():
        key, span = list(trials.ranges.items())[side[0]]
        within = [trial.values[key] for trial in trials.distinct if trial.loss <= limit]
        low, high = spread[key]
        values = [span.at(ends[side]), *within]
        spread[key] = (low, max(high, *values)) if side[1] > 0 else (min(low, *values), high)
    return spread


def _end(trials: Trials, best: Trial, limit: float, axis: int, sign: int) -> Probing:
    """The nearest share that is beyond the limit, or the last whole number that is within it."""
    if limit == math.inf:
        return float(sign > 0)
    key, span = list(trials.ranges.items())[axis]
    edge = span.high if sign > 0 else span.low
    beyond: float | None = None
    pushed_from = best  # in finding `beyond`
    for _ in range(MOST_PUSHES):
        within = (trial for trial in trials.distinct if trial.loss <= limit)
        inner = max(within, key=lambda trial: (sign * trial.place[axis], -trial.loss))
        if inner.values[key] == edge:
            break
        here, reach = float(inner.place[axis]), float(abs(inner.place[axis] - best.place[axis]))
        if beyond is None or sign * (beyond - here) <= 0:
            beyond, share = None, min(max(here + sign * max(0.7 * reach, 0.01), 0.0), 1.0)
        else:
            is_next = span.is_whole and abs(span.at(beyond) - inner.values[key]) <= 1
            is_close = is_next or abs(beyond - here) <= max(0.25 * reach, 0.001)
            if is_close and (pushed_from is inner or len(best.place) == 1):
                return here if is_next else beyond
            # A long push can miss a narrow valley, so the last one is made again from nearby.
            share = beyond if is_close else (here + beyond) / 2
        if span.is_whole and span.at(share) == inner.values[key]:
            share = share_of(span, inner.values[key] + sign)
        trial = yield from _pushed(trials, inner, limit, axis, share)
        if trial.loss > limit:
            beyond, pushed_from = float(trial.place[axis]), inner
    return float(sign > 0)


def _pushed(
    trials: Trials, inner: Trial, limit: float, axis: int, share: float
) -> Generator[Array, Trial, Trial]:
    """Move one parameter to `share`, and refit the others while that promises to reach `limit`."""
    place = inner.place.copy()
    place[axis] = share
    trial = yield place
    if trial.loss > limit:
        along = yield lowest_near(inner, trials.distinct, 2, (axis, share))
        trial = min(trial, along, key=lambda each: each.loss)
    for _ in range(MOST_REFITS):
        if trial.loss <= limit or trial.error is not None:
            break
        before, trial = trial, (yield lowest_near(trial, trials.distinct, 1, (axis, share)))
        if trial.loss - limit > 0.7 * (before.loss - limit):
            break
    return trial
