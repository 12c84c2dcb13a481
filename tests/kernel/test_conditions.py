"""Conditions that are nested, left and used again."""

import gc
import random

import pytest

import swarmcore as sc


@pytest.fixture
def sim():
    with sc.Simulation(seed=1) as sim:
        yield sim


def tree(events, rng, depth=3):
    """Something to wait for, and the time at which it happens."""
    if not depth or (depth < 3 and rng.random() < 0.3):
        delay = round(rng.uniform(0.1, 6), 1)
        return rng.choice([float, events.timeout])(delay), delay
    parts, times = zip(*(tree(events, rng, depth - 1) for _ in range(2)), strict=True)
    combine, pick = rng.choice([(events.any_of, min), (events.all_of, max)])
    return combine(parts), pick(times)


@pytest.mark.parametrize("pause", [0, 0.5])
def test_one_that_is_left_and_used_again_happens_in_its_own_time(pause):
    def poll(sim, condition):
        while not condition.done:
            yield condition | 0.3
            yield pause

    for seed in range(100):
        with sc.Simulation(seed=1) as sim:
            condition, time = tree(sim, random.Random(seed))
            sim.process(poll(sim, condition))
            sim.run()
            assert condition.wait == time


class Polling(sc.World):
    dt = None

    def setup(self):
        self.events = self.add_events()

    def populate(self):
        self.goal, self.time = tree(self.events, random.Random(self.random.seed))
        self.poll()

    def poll(self):
        (self.goal | 0.3).then(self.look)

    def look(self, condition):
        if not self.goal.done:
            self.schedule(0.5, self.poll)


@pytest.mark.parametrize("seed", range(4))
def test_one_that_has_been_left_survives_a_checkpoint(tmp_path, seed):
    whole, sim = sc.Simulation(Polling, seed=seed), sc.Simulation(Polling, seed=seed)
    for k in range(1, 12):
        sim.run(until=0.65 * k)
        sim.save(tmp_path / "polling")
        sim = sc.load(tmp_path / "polling", world=Polling)
    whole.run(until=sim.now)
    assert sim.digest() == whole.digest() and sim.world.goal.wait == sim.world.time


def test_a_loop_leaves_nothing_behind(sim):
    a, b = sim.event(), sim.event()

    def poll():
        for _ in range(200):
            yield a | 60 | b | 1

    def conditions():
        gc.collect()
        return sum(type(each).__name__ == "Condition" for each in gc.get_objects())

    before = conditions()
    sim.process(poll())
    sim.run()
    assert sim.now == 200 and conditions() <= before


@pytest.mark.parametrize("is_caught", [True, False])
def test_a_late_failure_stops_the_run_only_if_it_reaches_nobody(sim, is_caught):
    alarm = sim.event()

    def wait():
        yield alarm | sim.event() | 1

    sim.process(wait())
    sim.schedule(2, alarm.fail, KeyError("late"))
    if is_caught:
        alarm.then(None, on_failure=id)
        sim.run()
        assert sim.now == 2
    else:
        with pytest.raises(KeyError, match="late"):
            sim.run()


def test_its_value_has_only_those_that_were_served_by_then(sim):
    early, late = sim.timeout(1, "early"), sim.timeout(2, "late")
    refused = sim.resource(0, queue_limit=0).request()
    first = (refused & sim.store().get(timeout=0.5) & early) | late
    sim.run()
    assert first.value == {early: "early"}
