"""Schelling's model gives the outcomes of an independent program."""

import numpy as np
import pytest

import swarmcore as sc

HAPPY = {1: (0.864, 0.004), 5: (0.952, 0.004), 20: (0.9996, 0.0004)}  # mean and deviation


def test_the_reference_outcomes():
    happy = {step: [] for step in HAPPY}
    for seed in range(20):
        with sc.Simulation("schelling", seed=seed) as sim:
            for step in HAPPY:
                sim.run(steps=step - sim.steps)
                happy[step].append(sim.metrics()["happy"])
    for step, (mean, deviation) in HAPPY.items():
        assert np.mean(happy[step]) == pytest.approx(mean, abs=deviation)


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_compiling_changes_nothing(order):
    homes = []
    for compile in False, True:
        with sc.Simulation("schelling", seed=1, params={"order": order}, compile=compile) as sim:
            sim.run(steps=5)
            homes.append(sim.table()["location_id"].tolist())
    assert homes[0] == homes[1] and len(set(homes[0])) == 8000


def test_happy_is_the_share_with_enough_of_their_group_around():
    params = {"size": 12, "radius": 1, "wanted": 3}
    with sc.Simulation("schelling", seed=1, params=params, agents={"resident": 100}) as sim:
        sim.step()
        x, y, blue = (sim.table()[name] for name in ("x", "y", "blue"))
        alike = (abs(x - x[:, None]) <= 1) & (abs(y - y[:, None]) <= 1) & (blue == blue[:, None])
        assert sim.metrics()["happy"] == np.mean(alike.sum(axis=1) - 1 >= 3)
        assert blue.sum() == 50


@pytest.mark.parametrize("compile", [False, True])
def test_in_a_full_town_everybody_stays(compile):
    town = {"params": {"size": 3}, "agents": {"resident": 9}}
    with sc.Simulation("schelling", seed=1, **town, compile=compile) as sim:
        homes = sim.table()["location_id"].tolist()
        sim.run(steps=3)
        assert sim.table()["location_id"].tolist() == homes


def test_a_town_that_is_too_small_says_how_many_fit():
    with pytest.raises(sc.InputError, match="room for 9 more agents, not 8,000"):
        sc.Simulation("schelling", seed=1, params={"size": 3})
