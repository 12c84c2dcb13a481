import json
import subprocess
import sys

import numpy as np
import pytest

import swarmcore as sc

BIRDS = ["bird", "bird-numpy", "bird-python"]


def motion(sim):
    table = sim.table()
    return np.column_stack([table[name] for name in ("x", "y", "vx", "vy")])


def test_in_turn_gives_the_outcomes_of_the_standard_model():
    """The figures are the mean and deviation over 100 seeds of an independent program."""
    outcomes = []
    for seed in range(20):
        sim = sc.Simulation("flock", seed=seed, params={"order": "in_turn"})
        sim.run(steps=50)
        halfway = sim.metrics()["neighbors"]
        sim.run()
        outcomes.append((halfway, sim.metrics()["neighbors"], sim.metrics()["polarization"]))
    assert np.mean(outcomes, axis=0).tolist() == [
        pytest.approx(31.2, abs=4.1),
        pytest.approx(51.4, abs=8.5),
        pytest.approx(0.14, abs=0.07),
    ]


@pytest.mark.parametrize("bird", BIRDS)
def test_one_step_equals_plain_numpy(bird):
    size, sight = 60, 4
    sim = sc.Simulation("flock", seed=1, params={"size": size, "sight": sight}, agents={bird: 300})
    x, v = np.hsplit(motion(sim), 2)
    offsets = (x[None] - x[:, None] + size / 2) % size - size / 2
    distances = np.linalg.norm(offsets, axis=2)
    seen = (distances <= sight) & ~np.eye(len(x), dtype=bool)
    close, n = seen & (distances < 1), seen.sum(axis=1, keepdims=True)
    assert close.any()
    assert n.min() == 0
    assert sim.metrics()["neighbors"] == pytest.approx(n.mean())

    pull = np.einsum("ij,ijk->ik", 0.03 * seen - 0.015 * close, offsets) + 0.05 * seen @ v
    v = v + pull / np.maximum(n, 1)
    v /= np.linalg.norm(v, axis=1, keepdims=True)
    sim.step()
    np.testing.assert_allclose(motion(sim), np.hstack([(x + v) % size, v]), atol=1e-12)
    assert sim.metrics()["polarization"] == pytest.approx(np.linalg.norm(v.mean(axis=0)))


@pytest.mark.parametrize(
    ("agents", "order"),
    [
        ({"bird-numpy": 400}, "together"),
        ({"bird-python": 400}, "together"),
        ({"bird-python": 100, "bird": 150, "bird-numpy": 150}, "together"),
        ({"bird-python": 200, "bird": 200}, "in_turn"),
    ],
    ids=str,
)
def test_the_birds_agree_to_rounding(agents, order):
    sims = [
        sc.Simulation("flock", seed=1, params={"order": order}, agents=cast)
        for cast in (agents, {"bird": 400})
    ]
    for sim in sims:
        sim.run(steps=5)
    np.testing.assert_allclose(*map(motion, sims), atol=1e-11)


def test_an_empty_sky():
    result = sc.run("flock", agents=dict.fromkeys(BIRDS, 0), steps=2)
    assert (result["agents"], result["steps"]) == (0, 2)


MILLION = """
import resource, sys
import swarmcore.runtime.launch, swarmcore_flock
from swarmcore.cli import main

def peak():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with open("/proc/self/status") as status:  # here ru_maxrss would start at the parent's
        return 1024 * int(status.read().split("VmHWM:")[1].split()[0])

before = peak()
main(sys.argv[1:], standalone_mode=False)
print(peak() - before)
"""


def test_a_million_birds_fit_in_300_mb():
    line = "run flock --agents bird=1000000 --set size=7071 --set sight=5 --steps 20 --json"
    output = subprocess.check_output([sys.executable, "-c", MILLION, *line.split()], timeout=300)
    result, growth = map(json.loads, output.splitlines())
    assert result["agent_steps"] == 20_000_000
    assert growth < 300e6
