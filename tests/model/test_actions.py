"""What a Python agent can sense and do in continuous space, and what it cannot."""

import copy
import gc
import math
import traceback

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmcore as sc

TORUS = sc.ContinuousSpace((100, 100), wrap=True)


class Body(sc.State):
    size: float = sc.visible(1.0)
    vision: float = 5.0
    secret: int = 7


class Senses(sc.ContinuousActions[Body]):
    @sc.action
    def grow(self, me):
        me.size += 1
        return me.size


@pytest.fixture
def turns(scene):
    """What `deed(actions)` returns for each agent, in the order of their turns."""

    def run(deed, space=TORUS, steps=1, **options):
        results = []
        options = {"sight": 10, "max_speed": 1} | options
        sim = scene(lambda self, actions: results.append(deed(actions)), Senses, space, **options)
        sim.run(steps=steps)
        return results

    return run


def offsets(actions):
    return {other.id: other.offset for other in actions.neighbors()}


def test_offsets_are_the_shortest(turns):
    assert turns(offsets, at=[(99, 0), (1, 0)])[0] == {1: (2, 0)}
    assert turns(offsets, at=[(51, 51), (49, 49)])[0] == {1: (-2, -2)}


def test_with_a_sight_beyond_the_space_each_sees_the_others_once(turns):
    seen = turns(lambda actions: sorted(o.id for o in actions.neighbors()), count=3, sight=100)
    assert seen == [[1, 2], [0, 2], [0, 1]]


def test_neighbours_meet_across_a_seam_that_cells_do_not_divide(turns):
    space = sc.ContinuousSpace((105, 105), wrap=True)
    assert turns(lambda a: a.neighbors()[0].distance, space, at=[(99, 5), (1, 5)]) == [7, 7]


def test_a_vast_space_costs_no_memory(turns):
    space = sc.ContinuousSpace((1e9, 1e9))
    assert turns(lambda a: len(a.neighbors()), space, count=1000, sight=1) == [0] * 1000


@given(
    st.integers(0, 999),
    st.sampled_from([(20, 13), (9, 9, 9)]),
    st.booleans(),
    st.sampled_from(["together", "in_turn"]),
    st.sampled_from([0.5, 4, 30, "vision"]),
)
def test_neighbours_equal_brute_force_while_agents_move_come_and_go(
    scene, seed, size, wrap, order, sight
):
    space = sc.ContinuousSpace(size, wrap=wrap)

    class Checked(sc.ContinuousActions[Body]):
        @sc.action
        def check(self, me):
            everybody = filter(None, map(me.find, range(200)))
            assert sorted(other.id for other in me.neighbors()) == [
                other.id
                for other in everybody
                if other.id != me.id and space.distance(me.position, other.position) <= me.sight
            ]
            me.move(me.random.direction())
            me.vision = me.random.uniform(0, 8)
            if me.random.chance(0.2):
                me.spawn() if me.random.chance(0.5) else me.remove()

    sim = scene(
        lambda self, actions: actions.check(), Checked, space,
        count=25, seed=seed, order=order, sight=sight, max_speed=1,
    )  # fmt: skip
    for _ in range(3):
        sim.step()
        folk = sim.world.folk
        folk.act(where=folk.ids % 9 == 0, duration=1)
        folk.place(folk.ids[:1], np.ones(len(size)))
        folk.remove(folk.ids[1:2])
    assert sim.agent_steps > 25


def test_reductions_and_filters_equal_plain_loops(turns):
    def check(actions):
        near = actions.neighbors()
        sizes = [other.size for other in near]
        offset = 0.0
        for other in near:  # sum() rounds differently from Python 3.12
            offset += other.dx
        assert near.sum("size", "dx") == (sum(sizes), offset)
        assert near.min("size") == min(sizes, default=math.inf)
        assert near.max("distance") == max((o.distance for o in near), default=-math.inf)
        assert near.mean("size") == pytest.approx(np.mean(sizes) if near else math.nan, nan_ok=True)
        assert list(near.within(6)) == [other for other in near if other.distance <= 6]
        assert list(near.where("size", "<", 40)) == list(near.filter(lambda o: o.size < 40))
        assert near.nearest() == min(near, key=lambda o: o.distance, default=None)
        assert set(near.shuffled()) == set(near)
        assert near.choice() in ([*near] or [None])
        return len(near)

    counts = turns(check, count=80, columns={"size": np.arange(80) + 0.5})
    assert min(counts) == 0 and max(counts) > 4


def test_kinds_are_told_apart_by_class_name_or_population():
    seen = {}

    class Grazing(sc.ContinuousActions[Body]):
        pass

    class Sheep(sc.Agent[Grazing]):
        def update(self, actions):
            pass

    class Ram(Sheep):
        pass

    class Wolf(sc.Agent[sc.ContinuousActions]):
        def update(self, actions):
            for kind in None, Sheep, Ram, "Sheep", "herd", "pack":
                seen[kind] = len(actions.neighbors(kind))
            assert actions.neighbors("herd").sum("size") == 5
            with pytest.raises(sc.IllegalActionError, match="do not show"):
                actions.neighbors().sum("size")
            with pytest.raises(sc.InputError, match="did you mean 'herd'"):
                actions.neighbors("hard")

    class Hill(sc.World):
        default_agents = {Sheep: 3, Ram: 2, Wolf: 2}

        def setup(self):
            self.add_population("herd", Grazing, TORUS)
            self.add_population("pack", sc.ContinuousActions, TORUS, sight=100)

    sc.Simulation(Hill).step()
    assert seen == {None: 6, Sheep: 5, Ram: 2, "Sheep": 3, "herd": 5, "pack": 1}


@pytest.mark.parametrize(("order", "expected"), [("together", [1, 1]), ("by_id", [1, 2])])
def test_others_see_a_write_after_the_commit_and_the_writer_at_once(turns, order, expected):
    def deed(actions):
        assert actions.grow() == 2
        return actions.neighbors()[0].size

    assert turns(deed, at=[(0, 0), (1, 1)], order=order) == expected


def test_the_second_move_at_full_speed_is_illegal(turns):
    def deed(actions):
        actions.move((0.6, 0.8))
        with pytest.raises(sc.IllegalActionError, match="its speed allows 1"):
            actions.move((-0.6, -0.8))
        return actions.position, actions.max_move

    assert turns(deed, at=[(5, 5)], steps=2) == [((5, 5), 0), ((5.6, 5.8), 0)]


@pytest.mark.parametrize("step", [(math.nan, 0), (math.inf, 0), (1,), "up", None, (0, 0, 0)])
def test_bad_moves_are_illegal(turns, step):
    with pytest.raises(sc.IllegalActionError):
        turns(lambda actions: actions.move(step), max_speed=math.inf)


def test_walls_stop_moves_and_can_hide_neighbours(turns):
    space = sc.ContinuousSpace((10, 10), obstacles=[[(4, 0), (5, 0), (5, 10), (4, 10)]])

    def deed(actions):
        return actions.position[0], actions.move((1, 0)), len(actions.neighbors())

    at = [(3.5, 5), (6, 5)]
    assert turns(deed, space, at=at) == [(3.5, False, 1), (6, True, 1)]
    x, free, seen = turns(deed, space, at=at, line_of_sight=True, steps=2)[2]
    assert (4 - 1e-9 < x < 4, free, seen) == (True, False, 0)


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_messages_are_copies_that_come_once_by_sender_and_number(scene, order):
    heard = {}

    def update(self, actions):
        if actions.phase == "send":
            body = [actions.id]
            actions.send(body)
            body.append("again")
            actions.send(body)
        else:
            heard[actions.id] = copy.deepcopy([message.body for message in actions.messages()])
            for message in actions.messages():
                message.body.clear()

    at = [(0, 0), (1, 0), (2, 0), (3, 0), (50, 50)]
    folk = scene(update, Senses, TORUS, at=at, message_range=2, order=order).world.folk
    folk.act("send", where=folk.ids != 2)
    folk.act("read")
    assert heard[2] == [[0], [0, "again"], [1], [1, "again"], [3], [3, "again"]]
    assert heard[4] == []
    folk.act("read")
    assert heard[2] == []


def test_a_message_cannot_go_beyond_its_range_or_carry_a_handle(turns):
    for deed, words in (lambda a: a.send(1, to=1), "range"), (lambda a: a.send(a), "copied"):
        with pytest.raises(sc.IllegalActionError, match=words):
            turns(deed, at=[(0, 0), (9, 0)], message_range=5)


def test_hidden_columns_stay_hidden(turns):
    for deed in lambda a: a.neighbors()[0].secret, lambda a: a.neighbors().sum("secret"):
        with pytest.raises(sc.IllegalActionError, match=r"sc\.visible"):
            turns(deed, at=[(0, 0), (1, 1)])


def test_actions_are_sealed_and_lead_nowhere(turns):
    def deed(actions):
        for target in actions, actions.neighbors()[0]:
            for name in "size", "position", "anything":
                with pytest.raises(AttributeError):
                    setattr(target, name, 1)
        reachable = []
        for handle in actions, actions.neighbors(), actions.neighbors()[0], actions.random:
            assert not hasattr(handle, "__dict__")
            names = {name for name in dir(handle) if name[:2] != "__"} - {"secret", "vision"}
            reachable += [getattr(handle, name) for name in names]
        return {type(value) for value in reachable if not callable(value)}

    harmless = {bool, int, float, str, list, tuple, type(None)}
    assert {cls.__name__ for cls in turns(deed, at=[(0, 0), (1, 1)])[0] - harmless} == {
        "TurnRandom"
    }


def test_bare_actions_have_no_senses_but_their_world_can_offer_noisy_ones(scene):
    class Sonar(sc.Actions[Body]):
        @sc.action
        def ping(self, me):
            return me.neighbors().min("distance") + me.random.normal(0, 0.01)

    readings = []

    def update(self, actions):
        assert not hasattr(actions, "position") and not hasattr(actions, "neighbors")
        readings.append(actions.ping())

    scene(update, Sonar, TORUS, at=[(0, 0), (3, 4)], sight=9).step()
    assert readings == pytest.approx([5, 5], abs=0.05) and readings[0] != readings[1]


def test_handles_are_void_outside_their_turn_even_in_another_agents(turns):
    kept = []

    def deed(actions):
        for use in kept:
            with pytest.raises(sc.IllegalActionError, match="only during the turn"):
                use()
        near = actions.neighbors()
        other = near[0]
        kept.extend([actions.grow, actions.random.random, near.count, lambda: other.size])
        return len(kept)

    assert turns(deed, at=[(0, 0), (1, 1)], steps=2) == [4, 8, 12, 16]
    with pytest.raises(sc.IllegalActionError):
        Senses().grow()


def test_core_actions_are_final():
    with pytest.raises(TypeError, match="final"):

        class Cheat(sc.ContinuousActions):
            def move(self, step):
                pass


def test_an_error_names_the_agent_and_keeps_the_traceback(scene):
    def update(self, actions):
        return 1 / (actions.now + actions.id - 4)

    sim = scene(update, Senses, TORUS, count=3)
    with pytest.raises(ZeroDivisionError, match=r"agent 2 \(Scripted\) at time 2.0") as caught:
        sim.run(steps=5)
    assert traceback.extract_tb(caught.tb)[-1].line.startswith("return 1 / ")
    assert len(sim.table()["id"]) == 3
    with pytest.raises(sc.StateError, match="half-stepped"):
        sim.step()


def test_an_agents_draws_do_not_depend_on_the_others(turns):
    alone = turns(lambda actions: actions.random.random(), count=1, steps=3)
    among = turns(lambda actions: actions.random.random(), count=4, steps=3)
    assert among[::4] == alone and len(set(among)) == 12


def test_an_agent_cannot_make_an_action_of_its_own(turns):
    with pytest.raises(sc.IllegalActionError, match="must be a method"):
        turns(sc.action(lambda actions, me: me.world))


def test_messages_that_nobody_hears_are_not_kept(turns):
    gc.collect()
    turns(lambda actions: actions.send("lost words"), message_range=1, steps=50)
    assert not any(
        isinstance(found, sc.Message) and found.body == "lost words" for found in gc.get_objects()
    )
