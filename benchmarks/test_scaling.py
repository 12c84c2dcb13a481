"""A million birds: against ten thousand, on two threads, and in memory."""

import math
from dataclasses import replace

import pytest

import swarmcore as sc
from harness import Side, compare, peak_megabytes, record

MILLION, DENSITY, SIGHT, STEPS = 1_000_000, 0.02, 5, 20


def flock(name, birds, agent="bird", threads=1):
    def prepare():
        params = {"size": math.sqrt(birds / DENSITY), "sight": SIGHT}
        with sc.Simulation(
            "flock", seed=1, params=params, agents={agent: birds}, threads=threads
        ) as sim:
            yield lambda: sim.run(steps=STEPS)

    return Side(name, prepare, per=birds * STEPS)


LARGE = flock("1,000,000 birds:", MILLION)

test_size = compare(
    "A bird-step in a large flock and a small one, same density",
    LARGE,
    flock("10,000 birds:", 10_000),
    at_most=1.5,
)
test_cython_threads = compare(
    "A bird-step among 1,000,000 of `bird`",
    flock("two threads:", MILLION, threads=2),
    replace(LARGE, name="one thread:"),
    at_least=1.6,
)
test_python_threads = compare(
    "A bird-step among 1,000,000 of `bird-loop`",
    flock("two threads:", MILLION, "bird-loop", threads=2),
    flock("one thread:", MILLION, "bird-loop"),
    at_least=1.8,
)


@pytest.mark.parametrize("agent", ["bird", "bird-loop"])
def test_memory(agent):
    peak = peak_megabytes(
        f"run flock --agents {agent}={MILLION} --set size=7071 --set sight={SIGHT} --steps {STEPS}"
    )
    record(f"Peak memory, 1,000,000 of `{agent}`", peak, "MB", under=300)
