"""An agent's attributes are the same to Python, whether its object or the columns hold them."""

import dataclasses
import enum
import gc
import sys
import typing
import weakref

import numpy as np
import pytest
from both_ways import agree, module_of, run, turns_of

import swarmcore as sc


class Row(sc.State):
    total: float = 0.0


class Living(sc.Actions[Row]):
    @sc.action
    def live(self, me, inherit):
        me.total += me.world.rate
        if me.random.chance(0.2):
            me.spawn(inherit)
        if me.random.chance(0.15):
            me.remove()


def colony(cast, before=None, after=None):
    class Colony(sc.World):
        default_agents = cast
        transient = ("held",)

        def setup(self):
            self.folk = self.add_population("folk", Living)
            self.rate, self.held = 0.5, []

        def step(self):
            before and before(self)
            self.folk.act()
            after and after(self)

    return Colony


class Mood(enum.Enum):
    CALM = 1
    CROSS = 2


class Pair(typing.NamedTuple):
    one: object
    other: object


class Counter(sc.Agent[Living]):
    def __init__(self):
        self.count = 0

    def update(self, actions):
        self.count += 1
        actions.live(self.count % 2 == 0)


class Varied(Counter):
    """It swaps values of every shape."""

    VALUES = (
        0, -0.0, True, None, "a", Mood.CALM, (), (1, (2.5, "b")), Pair(1, None), 2**70, [1], {1: 2},
        np.int8(3), np.float32(0.1), np.True_, np.arange(3), (1, [2]), tuple(range(9)), b"x", 2**63,
    )  # fmt: skip

    def __init__(self, place=0):
        super().__init__()
        self.one, self.other = self.VALUES[place], self.VALUES[place - 1]

    def update(self, actions):
        self.one, self.other = self.other, self.one
        super().update(actions)


class Slots(sc.Agent[Living]):
    __slots__ = ("__hidden", "count", "unset")

    def __init__(self):
        self.count, self.__hidden = 0, 1.5

    def update(self, actions):
        self.count, self.__hidden = self.count + 1, self.__hidden * 2
        actions.live(True)


class SlotsAndDict(Slots):
    def __init__(self):
        super().__init__()
        self.more = 1

    def update(self, actions):
        self.more += self.count
        super().update(actions)


class Forgetful(Counter):
    transient = ("cache",)

    def __init__(self):
        self.count, self.cache = 0, 1

    def update(self, actions):
        self.cache += 1
        super().update(actions)


class OwnState(Counter):
    def state(self):
        return [self.count]

    def restore(self, state):
        (self.count,) = state


class Defaults(Counter):
    """The order of its attributes differs from agent to agent."""

    count = early = late = 0

    def __init__(self):
        pass

    def update(self, actions):
        if actions.random.chance(0.5):
            self.early += 1
        else:
            self.late += 1
        super().update(actions)


@dataclasses.dataclass
class Data(Counter):
    count: int = 3
    seen: list = dataclasses.field(default_factory=list)

    def update(self, actions):
        self.seen.append(self.count)
        super().update(actions)


class Blank(sc.Agent[Living]):
    def update(self, actions):
        actions.live(False)


class Copier(Counter):
    def __deepcopy__(self, memo):
        young = Copier()
        young.count = self.count + 100
        return young


class Circular(Counter):
    transient = ("itself",)

    def __init__(self):
        self.count, self.itself = 0, self


CLASSES = [Counter, Slots, SlotsAndDict, Forgetful, OwnState, Defaults, Data, Blank, Copier]
CLASSES += [Circular]


def show(world):
    for member in world.folk:
        shown = getattr(member.agent, "__dict__", {})
        world.log("agents", id=member.id, shown=repr(shown | {"itself": None}))


@pytest.mark.parametrize("cls", CLASSES)
def test_each_sort_of_class(cls, tmp_path):
    world, registry = colony({cls: 12}), sc.Registry()
    registry.add_world("colony", world), registry.add_agent("agent", cls)
    agree(world, 6, stops=cls in (Defaults, Data))
    agree(colony({cls: 12}, after=lambda world: world.steps % 2 or show(world)), 6, stops=True)
    digests = set()
    for first in False, True:
        with sc.Simulation(world, seed=1, registry=registry, compile=first) as sim:
            sim.run(3)
            sim.save(tmp_path / "half")
            resumed = sc.load(tmp_path / "half", registry=registry, compile=not first)
            with sim.fork() as twin, resumed:
                for each in sim, twin, resumed:
                    each.run(3)
                    digests.add(each.digest())
            sim.reset(1)
            sim.run(6)
            digests.add(sim.digest())
    assert len(digests) == 1


def test_values_of_every_shape():
    world = colony({}, after=lambda world: world.steps % 3 or show(world))
    world.populate = lambda self: [self.folk.add(Varied(k), 2) for k in range(len(Varied.VALUES))]
    agree(world, 6, stops=True)


def test_what_the_world_does_to_objects_between_phases():
    def meddle(world):
        for member in world.folk:
            agent, case = member.agent, (member.id + world.steps) % 9
            if case == 0:
                agent.count = 0.5
            elif case == 1:
                agent.extra = member.id
            elif case == 2:
                vars(agent).pop("extra", None)
            elif case == 3:
                world.held.append(agent)
            elif case == 4:
                world.held.append(vars(agent))
            elif case == 5:
                world.held.append(weakref.ref(agent))
        for each in world.held:
            each = each() if isinstance(each, weakref.ref) else each
            world.log("held", it=repr(each if isinstance(each, dict | None) else vars(each)))
        del world.held[::3]

    agree(colony({Counter: 20}, before=meddle), 8, stops=True)


class Follower(Counter):
    transient = ("leader",)
    leader = None

    def update(self, actions):
        self.count += 1
        if self.leader is not None:
            self.count += self.leader.count
            self.leader.count += 1


@pytest.mark.parametrize("count", [10, 4500])
def test_agents_that_hold_each_other(count):
    def introduce(world):
        ids = world.folk.ids
        for one, other in [(0, -1), (1, 1), (-2, 3)]:
            world.folk.get(ids[one]).agent.leader = world.folk.get(ids[other]).agent

    agree(colony({Follower: count}, before=introduce), 3, threads=(3,), stops=True)


def test_a_finalizer_sees_the_last_turn():
    last_words = []

    class Mortal(Counter):
        def __del__(self):
            last_words.append(self.count)

    def note(world):
        world.folk.ids  # noqa: B018 (it clears the dead away)
        world.log("dead", counts=sorted(last_words))

    def forget(world):
        world.steps > 1 or gc.collect()  # the agents of the earlier run
        last_words.clear()

    agree(colony({Mortal: 20}, before=forget, after=note), 5)


@pytest.mark.parametrize("count", [9, 50_001])
def test_a_factory_is_called_for_each_agent_in_order(count):
    made = []

    def factory():
        agent = Counter()
        agent.count = len(made)
        made.append(agent if len(made) % 4000 == 3 else None)
        return agent

    def populate(world):
        made.clear()
        world.folk.add(factory, count)

    world = colony({}, after=lambda world: world.log("made", n=len(made), count=made[3].count))
    world.populate = populate
    agree(world, 1, threads=(3,))


def test_a_factory_that_changes_what_turns_read():
    worlds = []

    def factory():
        worlds[-1].rate += 1
        return Counter()

    def populate(world):
        worlds.append(world)
        world.folk.add(factory, 20)

    world = colony({})
    world.populate, world.step = populate, lambda self: self.folk.act(order="in_turn")
    agree(world, 4)


class Nest(sc.World):
    def setup(self):
        self.folk, self.rate = self.add_population("folk", Living), 1

    def populate(world):
        class Nestling(sc.Agent[Living]):
            def update(self, actions):
                actions.live(world.rate > 0)

        world.folk.add(Nestling, 9)


@pytest.mark.parametrize("name", [colony({Data: 9}), Nest, "schelling", "virus", "wolfsheep"])
def test_a_closed_simulation_is_freed(name):
    sim = sc.Simulation(name, seed=1, compile=True)
    sim.run(2)
    sim.close()
    world = weakref.ref(sim.world)
    del sim
    gc.collect()
    assert world() is None


def test_a_tracer_sees_every_turn():
    calls = []

    def drive(sim):
        sim.step()
        native, before, acting = turns_of(sim).native, sys.gettrace(), sim.agent_count
        sys.settrace(lambda frame, event, _: calls.append(frame.f_code.co_name))
        try:
            sim.step()
        finally:
            sys.settrace(before)
        assert (calls.count("update"), turns_of(sim).native) == (acting, native)
        sim.step()
        assert turns_of(sim).native > native > 0

    assert run(colony({Counter: 9}), 0, drive, compile=True)[0].error is None


@pytest.mark.skipif(not hasattr(sys, "monitoring"), reason="it came with Python 3.12")
def test_agents_are_interpreted_under_a_monitoring_debugger():
    sys.monitoring.use_tool_id(sys.monitoring.DEBUGGER_ID, "a test")
    try:
        assert run(colony({Counter: 9}), 2, compile=True)[1].native == 0
    finally:
        sys.monitoring.free_tool_id(sys.monitoring.DEBUGGER_ID)


def test_a_model_that_calls_id_keeps_each_object():
    model = module_of(
        """
import swarmcore as sc

def key_of(agent):
    return id(agent)

class Counter(sc.Agent):
    def update(self, actions):
        if actions.random.chance(0.1):
            SEEN.setdefault(key_of(self), set()).add(actions.id)

SEEN = {}
"""
    )
    _, turns = run(colony({model.Counter: 200}), 50, compile=True)
    assert turns.native > 5000
    assert all(len(ids) == 1 for ids in model.SEEN.values())
    assert len(model.SEEN) == len(set().union(*model.SEEN.values()))
