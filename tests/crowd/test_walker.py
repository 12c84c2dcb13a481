"""The walker agrees with experiments, and nobody gets stuck or enters a wall."""

import numpy as np
import pytest
import shapely
from shapely import box

import swarmcore as sc
from swarmcore_crowd import Walking, experiments
from swarmcore_crowd.experiments import setups

SEEDS = range(12)


def crowd(plan, groups, seed=1, threads=1, agent="walker", **more):
    """Each group is (its exit, what a scenario says of its people)."""
    params = {
        "plan": plan,
        "stages": {f"e{k}": {"kind": "exit", "area": exit} for k, (exit, _) in enumerate(groups)},
        "journeys": {f"j{k}": {"start": f"e{k}"} for k in range(len(groups))},
        "people": [{"journey": f"j{k}", "agent": agent} | who for k, (_, who) in enumerate(groups)],
    }
    return sc.Simulation("crowd", seed=seed, params=params | more, threads=threads)


def time_to_empty(sim):
    with sim:
        sim.run(until=20_000)
        assert sim.metrics()["inside"] == 0, f"seed {sim.seed}: {sim.world.people.positions[:9]}"
        return sim.metrics()["evacuation_time"]


def two_rooms(width, length, seed):
    far = 6 + length
    link = box(6, 3 - width / 2, far, 3 + width / 2)
    plan = shapely.union_all([box(0, 0, 6, 6), link, box(far, 0, far + 6, 6)])
    return crowd(
        plan,
        [
            (box(far + 5.5, 0, far + 6, 6), {"count": 15, "area": box(1, 0, 6, 6)}),
            (box(0, 0, 0.5, 6), {"count": 15, "area": box(far, 0, far + 5, 6)}),
        ],
        seed,
    )


def head_on(seed):
    shift = 0.01 * seed
    groups = [
        (box(19.5, 0, 20, 4), {"positions": [(5, 2)]}),
        (box(0, 0, 0.5, 4), {"positions": [(15 + shift, 2 + shift * (-1) ** seed)]}),
    ]
    return crowd(box(0, 0, 20, 4), groups, seed)


def narrow_door(seed):
    plan = box(0, 0, 10, 6) - box(5, 0, 5.2, 2.775) - box(5, 3.225, 5.2, 6)
    return crowd(plan, [(box(9, 0, 10, 6), {"count": 1, "area": box(0, 0, 5, 6)})], seed)


def slit(seed):
    plan = box(0, 0, 10, 10) - box(5, 0, 5.2, 1.9) - box(5, 2.1, 5.2, 8)
    return crowd(plan, [(box(9, 1, 10, 3), {"count": 5, "area": box(1, 1, 4, 3)})], seed)


def wedge(seed):
    plan = box(0, 0, 10, 10) - shapely.Polygon([(4.9, 0), (5.1, 0), (5, 7)])
    return crowd(plan, [(box(6, 0, 10, 0.5), {"count": 15, "area": box(1, 0, 4.8, 4)})], seed)


@pytest.mark.parametrize(
    ("scene", "limit"),
    [
        (head_on, 15),
        (lambda seed: two_rooms(1, 0.2, seed), 120),
        (lambda seed: two_rooms(0.5, 5, seed), 400),
        (narrow_door, 15),
        (slit, 25),
        (wedge, 40),
    ],
    ids=["head on", "door both ways", "passage both ways", "narrow door", "slit", "wedge"],
)
def test_everybody_gets_out(scene, limit):
    assert max(time_to_empty(scene(seed)) for seed in SEEDS) < limit


class Rammer(sc.Agent[Walking]):
    def update(self, actions):
        actions.walk(1e6, actions.random.normal(0, 1e5))


@pytest.mark.parametrize("agent", ["walker", "cfsm", Rammer])
def test_nobody_enters_a_wall_or_beats_its_speed(agent):
    plan = box(0, 0, 12, 8) - box(8, 0, 8.05, 3.5) - box(8, 4.5, 8.05, 8)
    sim = crowd(plan, [(box(11, 0, 12, 8), {"count": 0})])
    places = [(0.5 + 0.7 * x, 0.7 + 1.2 * y) for x in range(10) for y in range(6)]
    sim.world.add_people(places, "j0", agent, desired_speed=3)
    people = sim.world.people
    shapely.prepare(plan)
    for _ in range(300):
        ids, before = people.ids, people.positions
        sim.step()
        before, after = before[np.isin(ids, people.ids)], people.positions
        assert shapely.covers(plan, shapely.linestrings(np.stack([before, after], 1))).all()
        assert np.linalg.norm(after - before, axis=1).max(initial=0) <= 3 * 0.05 * (1 + 1e-9)
    assert sim.metrics()["exited"] > 0


def test_a_person_walks_straight_to_the_near_end_of_a_wide_exit():
    sim = crowd(box(0, 0, 14, 6), [(box(2, 0, 12, 0.5), {"positions": [(2.5, 2)]})])
    assert time_to_empty(sim) == pytest.approx(1.5 / 1.34, abs=0.1)


def test_an_exit_thinner_than_a_body_along_a_wall_is_reached():
    assert time_to_empty(crowd(box(0, 0, 6, 6), [(box(2, 0, 4, 0.05), {"count": 20})])) < 15


def test_walls_hide_neighbours():
    seen = {}

    class Looker(sc.Agent[Walking]):
        def update(self, actions):
            seen[actions.id] = sorted(actions.neighbors().ids), len(actions.walls())

    sim = crowd(box(0, 0, 20, 20) - box(10, 3, 10.1, 10), [(box(0, 0, 1, 1), {"count": 0})])
    sim.world.add_people([(9.6, 9), (10.5, 9), (10.05, 10.4)], "j0", Looker)
    sim.step()
    assert seen == {0: ([2], 3), 1: ([2], 3), 2: ([0, 1], 3)}


# Corridors and bends of 10 m take long, and so do the seeds of the manual's table.
QUICK = [case for case in experiments.all_experiments() if "10 m" not in case.name]


@pytest.mark.parametrize("case", QUICK, ids=lambda case: case.name)
def test_the_walker_agrees_with_an_experiment(case):
    is_noisy = "2.8 m long" in case.name or case.name.startswith(("Two", "Mixed"))
    slack = 1.03 if case.name.startswith("Mixed") else 1  # "no faster", within the noise
    assert case.low <= case.mean(range(3 if is_noisy else 1)) <= slack * case.high


def test_the_flow_of_a_door_grows_evenly_with_its_width():
    flows = np.array([setups.thin_door(width, 1) for width in (0.8, 0.9, 1.0, 1.1, 1.2)])
    assert ((flows[1:] > flows[:-1]) & (flows[1:] < 1.25 * flows[:-1])).all()


def test_the_walker_agrees_at_the_gate_and_in_single_file(shared_data):
    cases = experiments.all_experiments(shared_data)
    cases = [case for case in cases if case.name.startswith(("Gate", "Single"))]
    values = {case: case.mean(range(3)) for case in cases}
    assert (
        len(cases) == 14
        and {c.name: v for c, v in values.items() if not c.low <= v <= c.high} == {}
    )


def exits_of(plan, count):
    """The plans mark none, so take squares at points that lie far apart along the outline."""
    inner = plan.buffer(-0.6)
    outline = max(getattr(inner, "geoms", [inner]), key=lambda part: part.area).exterior
    points = [outline.interpolate(k / count, normalized=True) for k in range(count)]
    return shapely.union_all([point.buffer(1.5, cap_style="square") for point in points]) & plan


@pytest.mark.parametrize(
    ("name", "people", "exits"),
    [("arena", 300, 2), ("BUW", 1000, 3), ("SiB2023_entrance_jupedsim", 6000, 40)],
)
def test_real_plans_empty(shared_data, name, people, exits):
    path = shared_data / f"{name}.wkt"
    plan = sc.ContinuousSpace.from_plan(path.read_text()).plan
    sim = crowd(path, [(exits_of(plan, exits), {"count": people})], threads=2)
    assert time_to_empty(sim) > 5
    assert sim.metrics()["exited"] == people


@pytest.mark.parametrize("agent", ["walker", "cfsm"])
def test_threads_and_storage_change_nothing(agent):
    def digest(threads):
        plan = box(0, 0, 70, 70) - box(30, 5, 31, 60)
        sim = crowd(plan, [(box(69, 30, 70, 34), {"count": 6000})], threads=threads, agent=agent)
        sim.world.people.shuffle_storage(threads)
        sim.run(steps=10)
        return sim.digest()

    assert digest(1) == digest(2) == digest(5)
