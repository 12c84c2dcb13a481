"""How often a calibration's spread holds the true values.

`python calibration_coverage.py [N [CASE...]]` fits each case, or those with these numbers, to N
sets of data with the default options. Each set has a seed of its own.
"""

import sys

import numpy as np

import swarmcore as sc

VIRUS = {"infection": (0.05, 0.8), "recovery": (0.005, 0.2), "mortality": (0, 0.05)}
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
    series = sc.sweep("virus", params=truth, seed=1000 + seed, record_every=1, workers=1).series
    if seed % 2:
        return series.select(["step", "infected", "dead"]).take(list(range(0, 101, 5)))
    return series


def growth(noise, every):
    def observe(truth, seed):
        series = sc.sweep(Growth, params=truth, record_every=every, workers=1).series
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
]


def main(count=10, *numbers):
    for number in numbers or range(len(CASES)):
        name, world, ranges, truth, observe = CASES[number]
        ranges = {key: ranges[key] for key in truth}
        results = [
            sc.calibrate(world, ranges, observe(truth, seed), seed=seed, workers=1)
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


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
