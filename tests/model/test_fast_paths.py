"""The short cuts of interpreted turns and of column work give what the long ways give."""

import copy
import enum
import gc
import inspect
import operator
import pickle
import pydoc
import sys
import traceback
import weakref

import numpy as np
import pytest

import swarmcore as sc

PLANE = sc.ContinuousSpace((10, 10))
WIDE = [f"c{k}" for k in range(20)]


class Level(enum.IntEnum):
    HIGH = 2


class Row(sc.State):
    money: float = sc.visible(1.5)
    goods: int = sc.visible(5)
    ready: bool = False


class Desk(sc.ContinuousActions[Row]):
    @sc.action
    def echo(self, me, first=1, *rest, key=None, **options):
        """Returns its arguments."""
        return me.id, first, rest, key, options

    @sc.action
    def money(self, me):
        return me.money

    @property
    @sc.action
    def goods(self, me):
        return me.goods

    @sc.action
    def price(self, me):
        return me.world.shop.price

    @sc.action
    def do(self, me, deed):
        return deed(me)


@pytest.fixture
def turns(scene):
    """What `deed(actions)` returns in each turn."""

    def run(deed, steps=1, **options):
        results = []
        options = {"sight": 20} | options
        scene(lambda self, actions: results.append(deed(actions)), Desk, PLANE, **options).run(
            steps=steps
        )
        return results

    return run


def with_shop(shop):
    def setup(world):
        world.shop = shop

    return setup


def test_an_action_takes_any_arguments_however_it_is_reached(turns):
    def deed(actions):
        bound = actions.echo
        assert actions.echo() == (0, 1, (), None, {})
        assert bound(2, 3, key=4, more=5) == (0, 2, (3,), 4, {"more": 5})
        assert Desk.echo(actions, first=7) == Desk.echo.__call__(actions, 7)
        for count in range(1, 40):
            assert actions.echo(*range(count), key=1) == (0, 0, tuple(range(1, count)), 1, {})
        return actions.money(), actions.goods

    assert turns(deed) == [(1.5, 5)]
    for arguments in (), (None,), (3,):
        with pytest.raises(TypeError):
            Desk.echo(*arguments)


def test_an_action_looks_like_a_method_without_me():
    assert inspect.isroutine(Desk.echo)
    assert str(inspect.signature(Desk.echo)) == "(self, first=1, *rest, key=None, **options)"
    assert "Returns its arguments." in pydoc.render_doc(Desk)
    assert pickle.loads(pickle.dumps(Desk.echo)) is copy.deepcopy(Desk.echo) is Desk.echo


def test_an_action_that_only_reads_fails_at_its_own_line(turns):
    with pytest.raises(AttributeError, match="shop") as caught:
        turns(lambda actions: actions.price())
    assert traceback.extract_tb(caught.tb)[-1].line == "return me.world.shop.price"


def test_an_action_that_only_reads_is_seen_by_a_profiler(turns):
    def deed(actions):
        called, before = [], sys.getprofile()
        sys.setprofile(lambda frame, event, _: called.append(frame.f_code.co_name))
        actions.money()
        sys.setprofile(before)
        return "money" in called

    assert turns(deed) == [True]


def test_an_action_that_only_reads_runs_a_property_once(turns):
    class Plain:
        price = None

    class Counting:
        reads = 0

        @property
        def price(self):
            self.reads += 1
            raise AttributeError("closed")

    assert turns(lambda actions: actions.price(), setup=with_shop(Plain())) == [None]
    with pytest.raises(AttributeError, match="closed"):
        turns(lambda actions: actions.price(), setup=with_shop(shop := Counting()))
    assert shop.reads == 1


@pytest.mark.parametrize("name", ["money", "goods", "ready"])
@pytest.mark.parametrize(
    "value", [True, 1, 2, -1, 2.0, 0.5, 2**53 + 1, 2**63, 10**400, Level.HIGH, np.float64(1), "1"]
)
def test_an_action_writes_what_the_world_would(scene, turns, name, value):
    def written(row):
        try:
            setattr(row, name, value)
        except sc.InputError as error:
            return str(error)
        return repr(getattr(row, name))

    member = scene(lambda self, actions: None, Desk, PLANE).world.folk.get(0)
    assert turns(lambda actions: actions.do(written)) == [written(member)]


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 19])
def test_requests_name_any_number_of_columns(scene, count):
    state = type(sc.State)("Wide", (sc.State,), {"__annotations__": dict.fromkeys(WIDE, int)})

    class Trade(sc.Actions[state]):
        @sc.action
        def trade(self, me):
            if me.id == 0:
                me.add(me.find(1), **dict.fromkeys(WIDE[:count], 3))
                me.take(me.find(1), **dict.fromkeys(WIDE[:count], 1), gain={WIDE[-1]: 4})

    sim = scene(lambda self, actions: actions.trade(), Trade, count=2)
    sim.run(steps=1)
    expected = [[1, 2]] * count + [[0, 0]] * (19 - count) + [[4, 0]]
    assert [sim.world.folk[name].tolist() for name in WIDE] == expected


def test_what_an_agent_keeps_is_never_reused(turns):
    kept = []

    def deed(actions):
        near = actions.neighbors()
        others = list(near)
        for old in kept:
            with pytest.raises(sc.IllegalActionError, match="during the turn"):
                _ = old.id if isinstance(old, sc.Neighbor) else len(old)
        kept.extend([near, others[1]] if actions.id % 2 else [])
        return sorted([actions.id, *(other.id for other in others)])

    assert turns(deed, count=5, steps=2) == [list(range(5))] * 10


def test_a_turn_may_hold_more_results_than_there_are_spares(turns):
    def deed(actions):
        lists = [actions.neighbors() for _ in range(200)]
        others = [other for near in lists for other in near]
        return len(set(map(id, others))), [other.id for other in others] == lists[0].ids * 200

    assert turns(deed, count=4) == [(600, True)] * 4


def test_spares_do_not_keep_a_simulation_alive(scene):
    sim = scene(lambda self, actions: list(actions.neighbors()), Desk, PLANE, count=3, sight=20)
    sim.run(steps=1)
    world = weakref.ref(sim.world)
    del sim
    gc.collect()
    assert world() is None


@pytest.mark.parametrize("name", ["lt", "eq", "add", "truediv", "iadd", "imul", "itruediv"])
@pytest.mark.parametrize(
    "other", [2, 0.5, Level.HIGH, np.int8(3), np.arange(1, 5), [4, 3, 2, 1], 0]
)
def test_column_operators_equal_numpys(scene, name, other):
    columns = {"money": [1.0, 2, 3, 4], "goods": [5, 6, 7, 8]}
    folk = scene(lambda self, actions: None, Desk, PLANE, count=4, columns=columns).world.folk
    folk.shuffle_storage(3)
    operate, other = getattr(operator, name), other if np.any(other) else folk["goods"]
    expected = operate(np.array(columns["money"]), np.array(other))
    assert np.array_equal(operate(folk["money"], other), expected)
    assert np.array_equal(folk["money"], expected if name[0] == "i" else columns["money"])
