"""A speed limits a step, however many phases it has."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import swarmcore as sc

TRACK = sc.ContinuousSpace((1000, 10))
TOO_FAR = r"cannot move 1\.2 in one step; its speed allows 1 for the step.*duration="


class Legs(sc.State):
    speed: float = 1.0
    share: float = 1.0  # of what is left, which it moves in a turn


class Running(sc.ContinuousActions[Legs]):
    @sc.action
    def run(self, me):
        me.move((me.share * me.max_move / 2, 0))
        me.move((me.share * me.max_move, 0))


class RunningTogether(sc.ContinuousBatchActions[Legs]):
    @sc.action
    def run(self, me):
        me.move(np.outer(me.share * me.max_move / 2, (1, 0)))
        me.move(np.outer(me.share * me.max_move, (1, 0)))


class Runner(sc.Agent[Running]):
    def update(self, actions):
        actions.run()


class Runners(sc.BatchAgent[RunningTogether]):
    def update(self, actions):
        actions.run()


class Race(sc.World):
    def setup(self):
        forms = Running, RunningTogether
        self.folk = self.add_population("folk", forms, TRACK, max_speed="speed")


PHASES = st.tuples(
    st.sampled_from([None, None, None, 0.5]),
    st.sampled_from(["together", "in_turn"]),
    st.lists(st.sampled_from([None, 0.0, 0.3, 1.0]), min_size=20, max_size=20),
    st.sampled_from(["", "", "step", "birth", "death", "shuffle", "restore", "slow"]),
)


@pytest.mark.parametrize(("agent", "compile"), [(Runner, False), (Runner, True), (Runners, False)])
@settings(max_examples=30, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(PHASES, min_size=2, max_size=8))
def test_phases_share_an_allowance_as_a_plain_account_says(agent, compile, phases):
    class Idle(Race):
        def step(self):
            pass

    sim = sc.Simulation(Idle, seed=1, compile=compile, registry=sc.Registry())
    sim.world.folk.add(agent, 10, at=(0, 5), speed=np.arange(10.0))
    used = dict.fromkeys(range(30), 0.0)
    for duration, order, shares, then in phases:
        folk = sim.world.folk
        shares, expected = shares[: len(folk)], folk["x"].copy()
        folk["share"] = [share or 0 for share in shares]
        for k, (member, share) in enumerate(zip(folk, shares, strict=True)):
            left = member.speed * duration if duration else max(member.speed - used[member.id], 0)
            first = (share or 0) * left / 2
            distance = first + (share or 0) * (left - first)
            expected[k] += distance
            used[member.id] += 0 if duration else distance
        acting = [share is not None for share in shares]
        folk.act(where=acting, duration=duration, order=order if agent is Runner else None)
        np.testing.assert_allclose(folk["x"], expected, atol=1e-12)
        if then == "step":
            sim.run(1)
            used = dict.fromkeys(used, 0.0)
        elif then == "birth":
            folk.spawn(folk.ids == folk.ids[-1])
        elif then == "death":
            folk.remove(folk.ids[:1].tolist())
        elif then == "shuffle":
            folk.shuffle_storage()
        elif then == "restore":
            sim.restore(sim.state())
        elif then == "slow":
            folk["speed"] /= 2


def test_the_error_names_the_step_and_the_remedy(scene):
    def update(self, actions):
        actions.move((0.6, 0))

    folk = scene(update, sc.ContinuousActions, TRACK, max_speed=1).world.folk
    folk.act()
    folk.act(duration=0.6)
    with pytest.raises(sc.IllegalActionError, match=TOO_FAR):
        folk.act()


class Dash(Race):
    """Three events at one time, in a world without steps."""

    dt = None

    def populate(self):
        self.folk.add(Runner, 3, at=(0, 5), share=0.5)
        self.schedule(4, self.first)

    def first(self):
        self.folk.act()
        self.folk["share"] = 1
        self.schedule(0, self.more)
        self.schedule(0, self.more)
        self.announce("between")

    def more(self):
        self.folk.act()


def test_a_checkpoint_between_two_events_of_one_time(tmp_path):
    sim = sc.Simulation(Dash, seed=1)
    sim.listen(lambda _: sim.stop())
    sim.run()
    assert list(sim.world.folk["x"]) == [2.5] * 3
    sim.save(tmp_path / "between.ckpt")
    twin = sc.load(tmp_path / "between.ckpt", world=Dash)
    sim.run(), twin.run()
    assert list(twin.world.folk["x"]) == [4] * 3 and twin.digest() == sim.digest()


def test_damaged_distances_are_refused():
    sim = sc.Simulation(Dash, seed=1)
    sim.run()
    for damaged in (["list"], ["list", 1.0], None):
        with pytest.raises(sc.InputError, match="damaged"):
            sim.restore(sim.state() | {"moved": damaged})


def test_a_self_timed_agent_cannot_outrun_its_speed(scene):
    def update(self, actions):
        actions.move((actions.max_move, 0))
        actions.sleep(actions.random.choice([0, 0, 0.25, 1]))

    options = {"at": [(0, 5)] * 5, "max_speed": 2, "self_timed": True}
    sim = scene(update, sc.ContinuousActions, TRACK, **options)
    sim.run(until=5)
    for _ in range(3):
        sim.world.folk.act()
    assert list(sim.world.folk["x"]) == [10] * 5
