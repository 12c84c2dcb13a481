"""A million birds: against ten thousand, on two threads, and in memory."""

import math
from dataclasses import replace

import swarmcore as sc
from harness import Side, compare, peak_megabytes, record

MILLION, DENSITY, SIGHT, STEPS = 1_000_000, 0.02, 5, 20


def flock(name, birds, threads=1):
    def prepare():
        params = {"size": math.sqrt(birds / DENSITY), "sight": SIGHT}
        agents = {"bird": birds}
        with sc.Simulation("flock", seed=1, params=params, agents=agents, threads=threads) as sim:
            yield lambda: sim.run(steps=STEPS)

    return Side(name, prepare, per=birds * STEPS)


LARGE = flock("1,000,000 birds:", MILLION)

test_size = compare(
    "A bird-step in a large flock and a small one, same density",
    LARGE,
    flock("10,000 birds:", 10_000),
    at_most=1.5,
)
test_threads = compare(
    "A bird-step among 1,000,000 birds",
    flock("two threads:", MILLION, threads=2),
    replace(LARGE, name="one thread:"),
    at_least=1.6,
)


def test_memory():
    imports = peak_megabytes("run flock --agents bird=1 --steps 1")
    peak = peak_megabytes(
        "run flock --agents bird=1000000 --set size=7071 --set sight=5 --steps 20"
    )
    record("Peak memory beyond the imports, 1,000,000 birds", peak - imports, "MB", under=300)
