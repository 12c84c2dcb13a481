"""Fits the walker's constants: `python benchmarks/fit_walker.py --data FOLDER bodies routes`.

Each round simulates the fitted experiments at random points round the best constants so far, each
with a new seed. A linear model of those results, which averages their noise out, gives the next
best. The constants are printed for models/walker_constants.py, from which the search starts.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

import swarmcore as sc
from swarmcore_crowd import Crowd, Walker, rimea
from swarmcore_crowd.experiments.table import Experiment, all_experiments
from swarmcore_crowd.models import walker_constants

# The least and the most of each constant. The two groups hardly affect each other's experiments.
RANGES = {
    "bodies": {
        "time_gap": (0.4, 0.9),
        "file_gap": (1.3, 2.3),
        "push": (4, 12),
        "push_range": (0.5, 0.75),
        "wall_range": (0.22, 0.36),
        "corner_push": (5, 12),
        "corner_range": (0.18, 0.4),
        "sidestep": (0.2, 1.0),
        "lane": (0.55, 1.0),
        "creep_speed": (0.15, 0.35),
        "density_scale": (0.9, 1.4),
        "density_offset": (-0.3, 0.4),
        "wall_share": (0, 1.3),
        "oncoming": (1, 2),
        "jostling": (0.4, 2),
        "urge": (0.5, 1.3),
        "hurry": (2, 5),
    },
    "routes": {
        "crowd_price": (0.04, 0.2),
        "least_saving": (0.2, 0.4),
        "stream_width": (2, 6),
        "corner_power": (0.35, 0.7),
        "corner_worth": (0.5, 5),
    },
}
AIM = 0.3, 0.67  # the part of an allowed range that a result should lie in
STEP = 0.08  # of a constant's range: the spread of the points, and half the longest move


def corner_against_long_hall(seed):
    corner, hall = (
        sc.run(rimea.FOLDER / f"case15_{name}.toml", seed=seed, threads=1)["time"]
        for name in ("corner", "long")
    )
    return hall / corner


def experiments_for(group, folder):
    fitted = [each for each in all_experiments(folder) if each.fitted]
    if group == "bodies":
        return [each for each in fitted if not each.name.startswith("Bend")]
    case15 = Experiment("RiMEA 15", "×", 1.1, 1, 1.2, True, corner_against_long_hall)
    return [each for each in fitted if each.name.startswith("Bend")] + [case15]


def use(constants):
    walker_constants.FITTED = walker_constants.FITTED._replace(**constants)
    Walker.defaults["time_gap"] = walker_constants.FITTED.time_gap


def misfit(places):
    """From where each result lies in its allowed range, 0 to 1. Too fast counts double."""
    beyond = 2 * np.maximum(places - AIM[1], 0) + np.minimum(places - AIM[0], 0)
    outside = 3 * np.minimum(places - AIM[0] / 2, 0)
    return np.concatenate([beyond, outside, 0.15 * (places - AIM[1])])


def next_best(points, places, best):
    weights = np.exp(-np.mean((points - best) ** 2, axis=1) / (3 * STEP**2))[:, None]
    offsets = np.column_stack([np.ones(len(points)), points - best])
    model = np.linalg.lstsq(weights * offsets, weights * places, rcond=None)[0]

    def residuals(move):
        return np.concatenate([misfit(model[0] + move @ model[1:]), 0.3 * move])

    bounds = np.maximum(-best, -2 * STEP) - 1e-9, np.minimum(1 - best, 2 * STEP) + 1e-9
    move = least_squares(residuals, np.zeros(len(best)), bounds=bounds).x
    return np.clip(best + move, 0, 1), model[0] + move @ model[1:]


def fit(group, folder, rounds):
    ranges, experiments = RANGES[group], experiments_for(group, folder)
    low, high = np.array(list(ranges.values())).T
    best = (np.array([getattr(walker_constants.FITTED, n) for n in ranges]) - low) / (high - low)
    random, points, places = np.random.default_rng(1), [], []

    def constants_at(point):
        return dict(zip(ranges, (low + point * (high - low)).round(3).tolist(), strict=True))

    for _ in range(rounds):
        for _ in range(2 * len(ranges) + 2):
            points.append(np.clip(best + STEP * random.uniform(-1, 1, len(best)), 0, 1))
            use(constants_at(points[-1]))
            seed = 1000 + len(points)  # the report has the seeds from 0
            places.append([(e.simulate(seed) - e.low) / (e.high - e.low) for e in experiments])
        best, expected = next_best(np.array(points), np.array(places), best)
        print(constants_at(best), expected.round(2), sep="\n", flush=True)
    use(constants_at(best))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=RANGES)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="as for the experiments")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    Crowd.limits_exits = False  # or the limit of the gate's exit would hide the walker's own flow
    for group in options.groups:
        fit(group, options.data, options.rounds)
