"""Robots with bodies and eight rays each, against as many birds at that density."""

import importlib
import math
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import swarmcore as sc
from harness import Side, compare

COUNT, DENSITY, SIGHT, STEPS = 100_000, 0.02, 5, 20
SIZE = math.sqrt(COUNT / DENSITY)


class Yard(sc.World):
    def setup(self):
        space = sc.ContinuousSpace((SIZE, SIZE), wrap=True)
        self.add_population(
            "robots", sc.CompiledContinuousActions, space, sight=SIGHT, max_speed=1, radius=0.5
        )


@cache
def robot():
    """Built as a third party would build it."""
    folder = Path(tempfile.mkdtemp())
    shutil.copy(Path(__file__).with_name("robots.pyx"), folder)
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "-qi", "robots.pyx"]
    paths = {"PYTHONPATH": sc.get_include(), "CFLAGS": "-O3 -ffp-contract=off"}
    subprocess.run(command, cwd=folder, env=os.environ | paths, check=True, capture_output=True)
    sys.path.append(str(folder))
    module = importlib.import_module("robots")
    shutil.rmtree(sys.path.pop())
    return module.Robot


def robots():
    with sc.Simulation(Yard, seed=1, agents={robot(): COUNT}, threads=1) as sim:
        yield lambda: sim.run(steps=STEPS)


def birds():
    params = {"size": SIZE, "sight": SIGHT}
    with sc.Simulation("flock", seed=1, params=params, agents={"bird": COUNT}, threads=1) as sim:
        yield lambda: sim.run(steps=STEPS)


test_robots = compare(
    "An agent-step among 100,000 robots with bodies and 8 rays, or birds",
    Side("robots:", robots, per=COUNT * STEPS),
    Side("birds:", birds, per=COUNT * STEPS),
    at_most=5,
)
