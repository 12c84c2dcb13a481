"""A period so short that the run could never end is refused."""

import math

import pytest

import swarmcore as sc


class Stepping(sc.World):
    class Params(sc.Params):
        dt: float = 1.0
        last_step: int = 1000

    def setup(self):
        self.dt = self.params.dt

    def step(self):
        if self.steps == self.params.last_step:
            self.finish()

    def tick(self):
        pass


def test_a_short_dt_is_refused_and_nothing_is_lost():
    sim = sc.Simulation(Stepping, params={"dt": 1e-9})
    with pytest.raises(sc.InputError, match=r"dt is 1e-09.* 1e\+12 times by time 1000.*longer dt"):
        sim.run(until=1000)
    sim.run(steps=5, until=1000)
    assert sim.steps == 5


@pytest.mark.parametrize(
    ("dt", "end"), [(1e-9, {"until": math.inf}), (1e-9, {"steps": 10**12}), (1, {"until": 9e9})]
)
def test_long_runs_may_begin(dt, end):
    sim = sc.Simulation(Stepping, params={"dt": dt})
    sim.run(**end)
    assert sim.steps == 1000


def test_a_short_period_is_refused_until_it_is_cancelled(tmp_path):
    sim = sc.Simulation(Stepping)
    event = sim.every(1e-9, sim.world.tick)
    sim.save(tmp_path / "saved")
    for each in (sim, sc.load(tmp_path / "saved", world=Stepping)):
        with pytest.raises(sc.InputError, match=r"period of Stepping.tick is 1e-09.*`end`"):
            each.run(steps=100)
    event.cancel()
    sim.run(steps=100)
    assert sim.steps == 100


def test_a_period_counts_only_between_its_start_and_end():
    sim, fired = sc.Simulation(Stepping), []
    sim.every(1e-9, fired.append, 1, end=1e-7)
    sim.every(1e-9, fired.append, 2, start=500)
    sim.schedule(3, lambda: sim.every(1e-9, fired.append, 3, end=3 + 1e-8))
    sim.run(steps=100)
    assert fired == [1] * 100 + [3] * 10
    sim.every(1e-9, fired.append, 4)  # no run is under way


@pytest.mark.parametrize(
    ("what", "during"),
    [
        ("every", False),
        ("every", True),
        ("subscribe", False),
        ("subscribe", True),
        ("record", False),
    ],
)
def test_each_kind_of_period_is_refused_before_or_during_a_run(what, during):
    sim = sc.Simulation(Stepping)
    add = {
        "every": lambda: sim.every(1e-9, int),
        "subscribe": lambda: sim.subscribe(id, interval=1e-9),
        "record": lambda: sim.record(interval=1e-9),
    }[what]
    sim.schedule(2, add) if during else add()
    with pytest.raises(sc.InputError, match=r"is 1e-09.*never end.*longer"):
        sim.run(steps=100)


def restless(naps):
    class Napper(sc.Agent[sc.Actions]):
        def update(self, actions):
            actions.sleep(1e-9 if actions.now < naps * 1e-9 else math.inf)

    class Dormitory(sc.World):
        def setup(self):
            self.add_population("folk", sc.Actions, self_timed=True)

    return sc.Simulation(Dormitory, agents={Napper: 100})


def test_agents_that_keep_waking_at_once_are_refused_but_a_burst_is_not():
    with pytest.raises(sc.InputError, match=r"wakes of 'folk' is 1e-09.*sleep for longer"):
        restless(math.inf).run(until=1000)
    sim = restless(1000)
    sim.run(until=1000)
    assert sim.now == 1000
