"""One seed gives one result, in every installed world."""

import pytest

import swarmcore as sc
from swarmcore.testing import check_world

WORLDS = [world["name"] for world in sc.list_plugins()["worlds"]]
STEPS = 6
IN_ONE_PROCESS = ["seed", "instances", "threads", "storage", "resume", "painting", "metrics"]
CASES = {name: {"world": name} for name in WORLDS} | {
    "flock in turn": {"world": "flock", "params": {"order": "in_turn"}},
    "mixed flock": {"world": "flock", "agents": {"bird": 60, "bird-numpy": 60, "bird-python": 60}},
    # Enough to be threaded, and sorted by cell
    "big flock": {
        "world": "flock",
        "params": {"size": 1600, "sight": 5},
        "agents": {"bird": 50_000},
    },
    "crowded wander": {"world": "wander", "params": {"size": 10}},
    "schelling together": {"world": "schelling", "params": {"order": "together"}},
    "wolfsheep together": {"world": "wolfsheep", "params": {"order": "together"}},
    **{
        f"virus {space} {order}": {
            "world": "virus",
            "params": {"space": space, "order": order, "size": 20, "infected": 50},
        }
        for space in ("small_world", "clustered")
        for order in ("together", "in_turn")
    },
    # Likewise on cells
    "big schelling": {
        "world": "schelling",
        "params": {"size": 550, "radius": 1, "wanted": 1, "order": "together"},
        "agents": {"resident": 141_000},
        "compile": True,
    },
    "big virus": {
        "world": "virus",
        "params": {"size": 550, "infected": 300},
        "agents": {"host": 141_000},
        "compile": True,
    },
}


@pytest.mark.parametrize("world", WORLDS)
def test_a_world_passes_every_check(world):
    assert check_world(world).passed


@pytest.mark.parametrize("case", [name for name in CASES if name not in WORLDS])
def test_a_variant_passes_the_checks_in_one_process(case):
    report = check_world(**CASES[case], steps=STEPS, only=IN_ONE_PROCESS)
    assert report["resume"].status == "passed"
    if case.startswith("big"):
        assert report["threads"].message == "the same on 4 threads"


@pytest.fixture(scope="module", params=CASES)
def make(request):
    return lambda seed=1: sc.Simulation(**CASES[request.param], seed=seed, threads=1)


def finish(sim):
    with sim:
        for _ in range(STEPS):
            sim.step()
        return sim.digest()


@pytest.fixture(scope="module")
def expected(make):
    return finish(make())


def test_a_restored_state_goes_on_the_same(make, expected):
    first, second = make(), make(seed=2)
    for _ in range(STEPS // 2):
        first.step()
    second.restore(first.state())
    assert second.digest() == first.digest()
    for _ in range(STEPS - STEPS // 2):
        second.step()
    assert second.digest() == expected


def test_watching_changes_nothing(make, expected):
    def look(sim):
        for table in sim.snapshot().tables.values():
            for column in table.values():
                column[:] = column[::-1].copy()
        return sim.metrics(), sim.table(), sim.digest(), sim.state()

    sim = make()
    look(sim)
    sim.subscribe(look, every=2)
    sim.listen(len)
    assert finish(sim) == expected


def test_reset_equals_a_new_simulation(make, expected):
    sim = make(seed=2)
    sim.step()
    sim.reset(1)
    assert finish(sim) == expected
