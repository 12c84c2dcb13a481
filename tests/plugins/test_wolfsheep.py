"""Wolves and sheep give the outcomes of an independent program."""

import numpy as np
import pytest

import swarmcore as sc
from swarmcore_wolfsheep import Animal, Grazing, Hunting, Sheep, Wolf

OUTCOMES = {  # mean and deviation
    10: {"sheep": (2668, 73), "wolves": (1410, 58), "grass": (3999, 106)},
    100: {"sheep": (1352, 116), "wolves": (2387, 171), "grass": (5981, 225)},
}


def test_the_reference_outcomes():
    found = {step: [] for step in OUTCOMES}
    for seed in range(20):
        with sc.Simulation("wolfsheep", seed=seed) as sim:
            for step in OUTCOMES:
                sim.run(steps=step - sim.steps)
                found[step].append(sim.metrics())
    for step, expected in OUTCOMES.items():
        for name, (mean, deviation) in expected.items():
            assert np.mean([each[name] for each in found[step]]) == pytest.approx(
                mean, abs=deviation
            )


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_compiling_changes_nothing(order):
    results = []
    for compile in False, True:
        with sc.Simulation("wolfsheep", seed=1, params={"order": order}, compile=compile) as sim:
            sim.run(steps=10)
            tables = [sim.table(name) for name in ("herd", "pack")]
            columns = [t[name].tolist() for t in tables for name in ("id", "location_id", "energy")]
            results.append((columns, sim.world.timer.values.tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize("order", ["together", "in_turn"])
@pytest.mark.parametrize("compile", [False, True])
def test_of_two_wolves_after_one_sheep_either_eats_it(compile, order):
    class Lane(sc.World):
        def setup(self):
            lane, around = sc.Grid((3, 1)), sc.Moore(1, own=False)
            self.herd = self.add_population("herd", Grazing, lane)
            self.pack = self.add_population(
                "pack", Hunting, lane, state=Animal, order=order,
                perception=around, mobility=around,
            )  # fmt: skip

        def populate(self):
            self.herd.add(Sheep, at=(1, 0))
            self.pack.add(Wolf, 2, at=[(0, 0), (2, 0)])

    wins = 0
    for seed in range(200):
        with sc.Simulation(Lane, seed=seed, compile=compile) as sim:
            sim.world.pack.act()
            energy = list(sim.world.pack["energy"])
            assert sorted(energy) == [0, 13] and len(sim.world.herd) == 0
            wins += energy[0] > 0
    assert 75 < wins < 125


def test_a_large_pasture_is_the_same_on_threads_and_with_storage_shuffled():
    def digest(threads):
        params, agents = {"size": 550, "order": "together"}, {"sheep": 141_000, "wolf": 20_000}
        with sc.Simulation(
            "wolfsheep", seed=1, params=params, agents=agents, threads=threads
        ) as sim:
            for step in range(3):
                for population in sim.world.populations.values() if threads > 1 else ():
                    population.shuffle_storage(step)
                sim.step()
            return sim.digest()

    assert digest(1) == digest(3)


@pytest.mark.parametrize("compile", [False, True])
def test_animals_with_nowhere_to_go_starve_and_the_grass_grows(compile):
    params = {"size": 1, "sheep_fertility": 0, "wolf_fertility": 0}
    agents = {"sheep": 3, "wolf": 3}
    with sc.Simulation("wolfsheep", seed=1, params=params, agents=agents, compile=compile) as sim:
        sim.run(steps=30)
        assert sim.metrics() == {"sheep": 0, "wolves": 0, "grass": 1}
