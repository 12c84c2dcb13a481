import math

import numpy as np
import pytest

import swarmcore as sc
from swarmcore_ants import Foraging


def test_food_is_conserved_each_ant_has_one_crumb_and_bodies_never_overlap():
    with sc.Simulation("ants", seed=1, params={"size": 20, "crumbs": 300}) as sim:
        ants, crumbs = sim.world.ants, sim.world.crumbs
        for time in np.arange(0.25, 80, 0.25):
            sim.run(until=time)
            assert len(crumbs) + ants.sum("delivered") == 300
            carriers = crumbs["carrier"].copy()
            held = carriers >= 0
            assert len(set(carriers[held])) == held.sum()
            assert (crumbs.positions[held] == ants.positions[ants.index(carriers[held])]).all()
            gaps = np.linalg.norm(ants.positions[:, None] - ants.positions, axis=2)
            assert gaps[np.triu_indices(len(ants), 1)].min() >= 0.3
            assert np.abs(ants.positions - 10).max() <= 10 - 0.15
        assert ants.sum("delivered") > 50


def test_an_ant_is_offered_nothing_that_tells_its_place():
    offered = {name for name in dir(Foraging) if not name.startswith("_")}
    assert offered == {
        *("id", "now", "phase", "outcome", "random", "sleep", "walk", "lay", "smell"),
        *("home_bearing", "food_bearing", "carrying", "grab", "deliver"),
    }


@pytest.mark.parametrize("name", ["position", "neighbors", "world", "me", "x", "heading", "turn"])
def test_reaching_for_the_truth_fails(name):
    class Cheat(sc.Agent[Foraging]):
        def update(self, actions):
            getattr(actions, name)

    with pytest.raises(AttributeError, match=name):
        sc.run("ants", seed=1, agents={Cheat: 1}, until=2)


def test_pheromone_halves_in_its_half_life():
    with sc.Simulation("ants", seed=1, agents={"scout": 0}) as sim:
        sim.world.deposit(3.5, 4.5)
        sim.run(until=40)
        assert math.isclose(sim.world.pheromone_at(3.1, 4.9), 0.5)


def test_followers_bring_home_clearly_more():
    runs = [sc.run("ants", seed=seed, until=300)["metrics"] for seed in range(10)]
    followers, scouts = np.array([(m["home_follower"], m["home_scout"]) for m in runs]).T
    assert (followers > scouts).all()
    assert followers.sum() > 1.5 * scouts.sum() > 0


def test_a_checkpoint_goes_on_exactly(tmp_path):
    with sc.Simulation("ants", seed=2) as sim:
        sim.run(until=40)
        sim.save(tmp_path / "ants.checkpoint")
        with sc.load(tmp_path / "ants.checkpoint") as twin:
            for each in sim, twin:
                each.run(until=70)
            assert sim.digest() == twin.digest()
        assert sim.paint().layers
