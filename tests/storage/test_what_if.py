"""Parameters that change on loading take effect, or are refused by name."""

import collections
import dataclasses
import functools

import numpy as np
import pytest

import swarmcore as sc


@dataclasses.dataclass
class Policy:
    fine: float
    fines: int = 0


class Person(sc.State):
    reach: float = 0.0
    money: float = 0.0


class Town(sc.World):
    class Params(sc.Params):
        rate: float = 1.0
        lockdown: float | None = 20
        strength: float = 0.5
        audit: float = 4
        audits_end: float = 99
        fine: float = 1.0
        budget: float = 100
        price: float = 1.0
        reach: float = 1.0
        money: float = 5.0
        count: int = 3
        fair: float = 25
        days: int = 30
        dt: float = 1.0

    def setup(self):
        params = self.params
        self.dt, self.default_steps = params.dt, params.days
        self.per_step, self.total, self.budget = params.rate / 2, 0.0, params.budget
        self.policy, self.audits = Policy(params.fine), []
        self.limits = np.full(2, params.rate)
        self.first_limit = self.limits[:1]
        price = params.price
        self.cost = lambda amount: price * amount
        self.people = self.add_population("people", Person)
        self.toll = self.add_field("toll", sc.Grid((2, 2)), initial=params.price)
        if params.lockdown is not None:
            self.closing = self.schedule_at(params.lockdown, self.close, params.strength)
        self.every(params.audit, self.audit, end=params.audits_end)

    def populate(self):
        params = self.params
        self.people.add(count=params.count, reach=params.reach, money=params.money)
        self.schedule_at(params.fair, self.close, 3)

    def close(self, strength):
        self.total *= strength

    def audit(self):
        self.audits.append(self.now)

    def step(self):
        self.total += self.per_step
        self.budget -= 1
        self.policy.fines += 1
        self.people["money"] += 1


def what_if(path, at=10, **changes):
    sim = sc.Simulation(Town, seed=1)
    sim.run(until=at)
    sim.save(path / "a")
    return sc.load(path / "a", params=changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"lockdown": 12}, {"lockdown": 28, "strength": 0.1}, {"lockdown": None}, {"fair": 20},
        {"fine": 3}, {"price": 2}, {"reach": 4}, {"audits_end": 13},
    ],
    ids=str,
)  # fmt: skip
def test_what_the_run_has_not_met_yet_is_as_in_a_new_run(changes, tmp_path):
    resumed, straight = what_if(tmp_path, **changes), sc.Simulation(Town, seed=1, params=changes)
    resumed.save(tmp_path / "b")
    again = sc.load(tmp_path / "b")
    for sim in resumed, again, straight:
        sim.run(until=30)
    assert resumed.digest() == again.digest() == straight.digest()
    assert resumed.world.cost(1) == again.world.cost(1) == straight.params.price


def test_an_event_that_was_not_there_is_added_in_its_place(tmp_path):
    what_if(tmp_path, lockdown=None).save(tmp_path / "b")
    resumed = sc.load(tmp_path / "b", params={"lockdown": 25})
    straight = sc.Simulation(Town, seed=1, params={"lockdown": 25})
    resumed.run(until=30), straight.run(until=30)
    assert resumed.digest() == straight.digest()


def test_derived_values_change_from_here_on(tmp_path):
    sim = what_if(tmp_path, rate=100, audit=3, dt=0.25)
    sim.run(until=15)
    assert (sim.steps, sim.world.total) == (30, 5 + 20 * 50)
    assert sim.world.audits == [4, 8, 11, 14] and sim.world.first_limit[0] == 100
    assert np.shares_memory(sim.world.first_limit, sim.world.limits)


def test_a_resumed_run_goes_on_to_its_new_end(tmp_path):
    sc.run(Town, seed=1, checkpoint=tmp_path / "a")
    assert sc.resume(tmp_path / "a", params={"days": 40})["steps"] == 40


@pytest.mark.parametrize(
    ("at", "changes", "words"),
    [
        (10, {"lockdown": 10}, "the event close at time 10 would be in the past"),
        (22, {"lockdown": 28}, "the event close at time 20 has happened"),
        (22, {"strength": 0.1}, "the event close at time 20 has happened"),
        (26, {"fair": 29}, "the event close at time 25 has happened"),
        (10, {"audits_end": 5}, "the event audit"),
        (10, {"budget": 5}, "the run has altered Town.budget"),
        (10, {"money": 50}, "the column 'money' of 'people'"),
        (10, {"count": 9}, "which agents 'people' started with"),
    ],
    ids=str,
)
def test_what_the_run_has_altered_or_used_is_refused(at, changes, words, tmp_path):
    with pytest.raises(sc.InputError, match=f"cannot change '{min(changes)}' .*{words}"):
        what_if(tmp_path, at, **changes)


@pytest.mark.parametrize(
    ("world", "changes"),
    [
        ("crowd", {"dt": 0.01}),
        ("crowd", {"people.0.desired_speed": 0.5}),
        ("wander", {"dt": 0.5}),
        ("flock", {"sight": 20}),
        ("wolfsheep", {"wolf_fertility": 0.5}),
        ("schelling", {"wanted": 7}),
    ],
    ids=str,
)
def test_bundled_worlds_follow(world, changes, tmp_path):
    sim = sc.Simulation(world, seed=1)
    sim.run(steps=3), sim.save(tmp_path / "a"), sim.run(steps=10)
    changed = sc.load(tmp_path / "a", params=changes)
    changed.run(steps=10)
    assert changed.digest() != sim.digest()


@pytest.mark.parametrize(
    ("world", "changes", "words"),
    [
        ("crowd", {"people.0.count": 5}, "'people'"),
        ("crowd", {"dt": 0.5}, "wrong with steps above"),
        ("schelling", {"size": 102}, "'size'.*numbered"),
        ("flock", {"size": 75}, "'size'.*does not fit"),
        ("virus", {"infected": 20}, "'infected'.*only the start uses it"),
    ],
    ids=str,
)
def test_bundled_worlds_refuse(world, changes, words, tmp_path):
    sim = sc.Simulation(world, seed=1)
    sim.run(steps=3), sim.save(tmp_path / "a")
    with pytest.raises(sc.InputError, match=words):
        sc.load(tmp_path / "a", params=changes)


@dataclasses.dataclass(frozen=True)
class Disease:
    spread: float


class Meter:
    def __init__(self, rate):
        self.rate, self.total = rate, 0

    def state(self):
        return {"rate": self.rate, "total": self.total}

    def restore(self, state):
        vars(self).update(state)


class Choices(sc.World):
    class Params(sc.Params):
        policy: str = "mild"
        region: int = 2
        spread: float = 1.0
        window: int = 2
        desks: int = 2
        day: float = 2
        dose: int = 1
        period: float = 2

    def setup(self):
        params = self.params
        self.policies = {"mild": {"fine": 1}, "hard": {"fine": 9}}
        self.current, self.day = self.policies[params.policy], params.day
        self.regions, self.stocks = [{"doses": 0} for _ in range(3)], np.zeros((3, 2))
        self.target, self.stock = self.regions[params.region], self.stocks[params.region]
        self.disease, self.meter, self.seen = Disease(params.spread), Meter(params.spread), []
        self.window = collections.deque(maxlen=params.window)
        self.desk = self.add_resource("desk", params.desks)
        self.schedule_at(params.day, self.lock, True)
        self.schedule(1, self.give, params.dose)
        self.every(params.period, self.count, start=params.period)

    @functools.cached_property
    def tenfold(self):
        return 10 * self.params.spread

    def lock(self, on):
        if on:
            self.schedule_at(self.day + 6, self.lock, False)

    def give(self, dose):
        self.schedule(3, self.give, dose)

    def count(self):
        self.meter.total += 1

    def step(self):
        self.desk.capacity, self.used = 9, self.tenfold
        self.window.append(self.disease.spread)
        self.seen.append(self.disease)
        self.target["doses"] += 1
        self.stock += 1


def chosen(path, **changes):
    sim = sc.Simulation(Choices)
    sim.run(steps=5), sim.save(path / "a")
    sim = sc.load(path / "a", params=changes)
    sim.run(steps=2)
    return sim.world


def test_a_parameter_that_picks_an_object_leaves_the_others_alone(tmp_path):
    world = chosen(tmp_path, policy="hard", region=0)
    assert world.policies == {"mild": {"fine": 1}, "hard": {"fine": 9}}
    assert world.current is world.policies["hard"]
    assert [each["doses"] for each in world.regions] == world.stocks[:, 0].tolist() == [2, 0, 5]


def test_all_who_hold_an_object_see_it_change(tmp_path):
    world = chosen(tmp_path, spread=3, period=3)
    assert {each.spread for each in world.seen} == {3} and world.used == 30
    assert (world.meter.rate, world.meter.total) == (3, 3)


@pytest.mark.parametrize(
    "changes", [{"window": 4}, {"desks": 4}, {"day": 7}, {"dose": 3, "spread": 5}], ids=str
)
def test_more_that_is_refused(changes, tmp_path):
    with pytest.raises(sc.InputError, match=f"cannot change '{min(changes)}' at time 5"):
        chosen(tmp_path, **changes)
