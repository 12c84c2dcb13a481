"""The epidemic follows its chances, on every space."""

import numpy as np
import pytest

import swarmcore as sc

SPACES = ["grid", "small_world", "clustered"]


def virus(agents, seed=1, compile=None, **params):
    return sc.Simulation("virus", seed=seed, params=params, agents=agents, compile=compile)


def assert_follows(happened, chances):
    chances = np.broadcast_to(chances, happened.shape)
    assert abs(happened.sum() - chances.sum()) <= 4 * np.sqrt((chances * (1 - chances)).sum())


@pytest.mark.parametrize("order", ["together", "in_turn"])
@pytest.mark.parametrize("space", SPACES)
def test_hosts_are_conserved_and_compiling_changes_nothing(space, order):
    results = []
    params = {"space": space, "order": order, "size": 20, "infected": 5, "mortality": 0.05}
    for compile in False, True:
        with virus({"host": 200}, compile=compile, **params) as sim:
            for _ in range(15):
                sim.step()
                counts = sim.metrics()
                assert sum(counts.values()) == 200 and min(counts.values()) >= 0
            assert counts["dead"] == 200 - len(sim.table()["id"]) > 0
            table = sim.table() | sim.world.infections.table()
            results.append({name: a.tolist() for name, a in table.items() if name != "kind"})
    assert results[0] == results[1]


def test_recovery_and_death_follow_their_chances():
    with virus({"host": 200_000}, size=300, infected=200_000) as sim:
        sim.step()
        table = sim.table()
    recovered = np.isin(np.arange(200_000), table["id"][table["recovered"]])
    assert_follows(recovered, 0.035)
    assert_follows(~np.isin(np.arange(200_000), table["id"])[~recovered], 0.005)


@pytest.mark.parametrize("space", SPACES)
def test_infection_follows_the_ill_in_range_and_one_of_them_is_blamed(space):
    with virus({"host": 10_000}, space=space, size=70, infected=1000, mortality=0) as sim:
        cells, before = sim.world.hosts.space, sim.table()["location_id"]
        sim.step()
        after, links = sim.table(), sim.world.infections.table()
    ill = np.bincount(before[:1000], minlength=len(cells))
    around = [cells.around(cell, 1).tolist() for cell in range(len(cells))]
    exposure = np.array([ill[near].sum() for near in around])[before[1000:]]
    for n in range(5):
        assert_follows(after["infected"][1000:][exposure == n], 1 - 0.6**n)
    assert sorted(links["target"]) == (1000 + np.flatnonzero(after["infected"][1000:])).tolist()
    for source, target in zip(links["source"], links["target"], strict=True):
        assert source < 1000 and before[source] in around[before[target]]
    assert all(to in around[at] for at, to in zip(before, after["location_id"], strict=True))


def test_the_recovered_stay_well():
    with virus({"host": 50}, size=1, infection=1, recovery=1) as sim:
        sim.run(steps=5)
        assert sim.metrics() == {"susceptible": 0, "infected": 0, "recovered": 50, "dead": 0}
