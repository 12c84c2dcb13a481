"""Cython agents on cells count, claim and link just as the bundled Python agents do."""

import importlib
import json
import os
import sys
from pathlib import Path

import pytest

import swarmcore as sc
from swarmcore.testing import Scene, check_world
from swarmcore_wolfsheep import Animal, Grazing, Hunting, Sheep

CASES = ["schelling", "wolfsheep", "virus grid", "virus small_world", "virus clustered"]
ORDERS = ["together", "in_turn"]
IN_ONE_PROCESS = ["seed", "instances", "threads", "storage", "resume", "painting", "metrics"]


@pytest.fixture(scope="module")
def twins(probes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "probes", probes)
        patch.syspath_prepend(Path(__file__).parent)
        yield importlib.import_module("cell_twins")


def outcome(steps=15, **options):
    with sc.Simulation(**options) as sim:
        sim.run(steps=steps)
        tables = [sim.table(name) for name in sim.world.populations]
        if hasattr(sim.world, "infections"):
            tables.append(sim.world.infections.table())
        if hasattr(sim.world, "timer"):
            tables.append({"timer": sim.world.timer.values})
        return [{name: a.tolist() for name, a in t.items() if name != "kind"} for t in tables]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("case", CASES)
def test_the_forms_agree_alone_and_mixed(twins, case, order):
    expected = outcome(**twins.options(case, order, 0), compile=False)
    assert outcome(**twins.options(case, order, 1)) == expected
    assert outcome(**twins.options(case, order, 0.5), compile=False) == expected
    assert outcome(**twins.options(case, order, 0.5), compile=True) == expected


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("case", CASES[:3])
def test_a_mixed_cast_passes_the_checks_in_one_process(twins, case, order):
    report = check_world(**twins.options(case, order, 0.5), steps=6, only=IN_ONE_PROCESS)
    assert report["resume"].status == "passed"


@pytest.mark.parametrize("case", CASES[:3])
def test_enough_to_be_sorted_by_cell_are_the_same_on_threads(twins, probes, case):
    agents = {
        "schelling": {probes.Resident: 141_000},
        "wolfsheep": {probes.Sheep: 141_000, probes.Wolf: 20_000},
        "virus grid": {probes.Host: 141_000},
    }[case]
    options = twins.options(case, "together", 1) | {"agents": agents}
    options["params"] |= {"size": 550}
    assert outcome(3, **options, threads=1) == outcome(3, **options, threads=3)


def test_threads_that_cannot_be_used_are_not_passed(twins, probes):
    options = {"params": {"size": 10, "order": "together"}, "agents": {probes.Resident: 20}}
    finding = check_world(twins.Town, only="threads", **options)["threads"]
    assert finding.status == "skipped"
    assert "4,200 agents would need them" in finding.message


def test_a_mixed_cast_is_the_same_on_ranks(twins, probes, mpiexec):
    path = filter(None, [str(Path(probes.__file__).parent), os.environ.get("PYTHONPATH")])
    env = {"PYTHONPATH": os.pathsep.join(path)}
    one, three = (mpiexec(ranks, twins.__file__, env=env) for ranks in (1, 3))
    assert one.returncode == three.returncode == 0, one.stderr + three.stderr
    assert list(json.loads(one.stdout)) == CASES and one.stdout == three.stdout


@pytest.mark.parametrize("order", ORDERS)
def test_of_two_wolves_after_one_sheep_either_eats_it(probes, order):
    class Lane(sc.World):
        def setup(self):
            lane, around = sc.Grid((3, 1)), sc.Moore(1, own=False)
            self.herd = self.add_population("herd", Grazing, lane)
            self.pack = self.add_population(
                "pack", (Hunting, probes.Hunting), lane, state=Animal, order=order,
                perception=around, mobility=around,
            )  # fmt: skip

        def populate(self):
            self.herd.add(Sheep, at=(1, 0))
            self.pack.add(probes.Wolf, 2, at=[(0, 0), (2, 0)])

    wins = 0
    for seed in range(200):
        with sc.Simulation(Lane, seed=seed) as sim:
            sim.world.pack.act()
            energy = list(sim.world.pack["energy"])
            assert sorted(energy) == [0, 13] and len(sim.world.herd) == 0
            wins += energy[0] > 0
    assert 75 < wins < 125


def test_agents_with_nowhere_to_go_stay(twins, probes):
    town = {"world": twins.Town, "params": {"size": 3}, "agents": {probes.Resident: 9}, "seed": 1}
    assert outcome(0, **town) == outcome(3, **town)
    params = {"size": 1, "sheep_fertility": 0, "wolf_fertility": 0}
    agents = {probes.Sheep: 3, probes.Wolf: 3}
    with sc.Simulation(twins.Pasture, seed=1, params=params, agents=agents) as sim:
        sim.run(steps=30)
        assert sim.metrics() == {"sheep": 0, "wolves": 0, "grass": 1}


def test_one_turn_in_a_scene(twins, probes):
    with Scene(twins.Pasture, params={"size": 5}) as scene:
        wolf, other = scene.add(probes.Wolf, at=(2, 2)), scene.add(probes.Wolf, at=(0, 0))
        scene.turn(wolf)
        assert max(abs(each - 2) for each in wolf.position) == 1 and other.position == (0, 0)
