"""How often a calibration's spread holds the true values.

`python calibration_coverage.py [N [CASE...]]` fits each case, or those with these numbers, to N
sets of data with the default options. Each set has a seed of its own.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import swarmcore as sc
from swarmcore.tools.study.calibration.spread import STILL_BY_CHANCE

VIRUS = {"infection": (0.05, 0.8), "recovery": (0.005, 0.2), "mortality": (0, 0.05)}
CLINIC = {"arrivals": (6, 20), "doctor_time": (8, 30)}
ONE_THREAD = ThreadPoolExecutor(1)
GROWTH = {"rate": (0.01, 1), "capacity": (200, 3000)}


class Growth(sc.World):
    """Logistic growth, without noise."""

    class Params(sc.Params):
        rate: float = 0.2
        capacity: float = 1000

    default_steps = 40

    def setup(self):
        self.size = 10.0

    def step(self):
        self.size += self.params.rate * self.size * (1 - self.size / self.params.capacity)

    def metrics(self):
        return {"size": self.size}


def epidemic(truth, seed):
    """With an odd seed, only two metrics are seen, at every fifth step."""
    series = sc.sweep(
        "virus", params=truth, seed=1000 + seed, record_every=1, executor=ONE_THREAD
    ).series
    if seed % 2:
        return series.select(["step", "infected", "dead"]).take(list(range(0, 101, 5)))
    return series


def queue(truth, seed):
    """Eight hours. The doctors can see 14.1 patients an hour if each takes 17 minutes."""
    options = {"seed": 1000 + seed, "until": 480, "record_interval": 30, "executor": ONE_THREAD}
    series = sc.sweep("clinic", params=truth, **options).series
    return series.select(["time", "treated", "doctor_queue"]).slice(1)


def growth(noise, every):
    def observe(truth, seed):
        series = sc.sweep(Growth, params=truth, record_every=every, executor=ONE_THREAD).series
        errors = np.random.default_rng(seed).normal(0, noise, len(series))
        return {"step": series["step"], "size": series["size"].to_numpy() + errors}

    return observe


TRUE_GROWTH = {"rate": 0.2, "capacity": 1000}
CASES = [
    ("virus", "virus", VIRUS, {"infection": 0.4, "recovery": 0.035}, epidemic),
    ("virus", "virus", VIRUS, {"infection": 0.2, "recovery": 0.06}, epidemic),
    ("virus", "virus", VIRUS, {"infection": 0.3, "recovery": 0.1, "mortality": 0.02}, epidemic),
    ("growth, exact", Growth, GROWTH, TRUE_GROWTH, growth(0, 1)),
    ("growth, 41 points ± 30", Growth, GROWTH, TRUE_GROWTH, growth(30, 1)),
    ("growth, 9 points ± 30", Growth, GROWTH, TRUE_GROWTH, growth(30, 5)),
    ("virus", "virus", VIRUS, {"infection": 0.15, "recovery": 0.045, "mortality": 0.01}, epidemic),
    ("clinic", "clinic", CLINIC, {"arrivals": 13.5, "doctor_time": 17}, queue),
]


def main(count=10, *numbers):
    for number in numbers or range(len(CASES)):
        name, world, ranges, truth, observe = CASES[number]
        ranges = {key: ranges[key] for key in truth}
        results = [
            sc.calibrate(world, ranges, observe(truth, seed), seed=seed, executor=ONE_THREAD)
            for seed in range(100 * number, 100 * number + count)
        ]
        print(f"{name}: {np.median([result.ran for result in results]):.0f} runs each")
        for key, value in truth.items():
            spreads = np.array([result.spread[key] for result in results])
            missed = np.flatnonzero((spreads[:, 0] > value) | (value > spreads[:, 1]))
            low, high = np.median(spreads, axis=0)
            print(
                f"  {key}={value}: held in {count - len(missed)} of {count}; median spread "
                f"{low:.3g} to {high:.4g}; missed in sets {missed.tolist()}",
                flush=True,
            )
        if still := [k for k, result in enumerate(results) if STILL_BY_CHANCE in result.notes]:
            print(f"  died out at once, so with all of each range: sets {still}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
