"""Checkpoints of a million birds, and a sweep on two workers."""

import math
import tempfile
from pathlib import Path

import swarmcore as sc
from harness import Side, compare

BIRDS, DENSITY, SIGHT = 1_000_000, 0.02, 5
SWEEP_STEPS = 400


def flock():
    params = {"size": math.sqrt(BIRDS / DENSITY), "sight": SIGHT}
    sim = sc.Simulation("flock", seed=1, params=params, agents={"bird": BIRDS}, threads=1)
    sim.step()  # which leaves the rows in cell order
    return sim


def stepping():
    with flock() as sim:
        yield lambda: sim.run(steps=10)


def saving():
    with flock() as sim, tempfile.TemporaryDirectory() as folder:
        yield lambda: sim.save(Path(folder, "birds.ckpt"))


def loading():
    with tempfile.TemporaryDirectory() as folder:
        with flock() as sim:
            sim.save(Path(folder, "birds.ckpt"))
        yield lambda: sc.load(Path(folder, "birds.ckpt"), threads=1)


def sweeping(name, workers):
    def prepare():
        with tempfile.TemporaryDirectory() as out:
            yield lambda: sc.sweep(
                "flock", {"size": [700, 710]}, replicates=8, seed=1, steps=SWEEP_STEPS,
                params={"sight": SIGHT}, agents={"bird": 10_000}, workers=workers, out=out,
            )  # fmt: skip

    return Side(name, prepare, rounds=2)


STEPS = Side("10 steps:", stepping, rounds=3)

test_save = compare("Saving 1,000,000 birds", Side("save:", saving, rounds=3), STEPS, at_most=1)
test_load = compare("Loading 1,000,000 birds", Side("load:", loading, rounds=3), STEPS, at_most=1)
test_sweep = compare(
    "A sweep of 16 runs of 10,000 birds, with starting its workers",
    sweeping("two workers:", 2),
    sweeping("one worker:", 1),
    at_least=1.8,
)
