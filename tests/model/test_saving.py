"""State trees of worlds' and agents' own values."""

import array
import dataclasses
import datetime
import enum
import functools
import json
import logging
import random
import threading
import typing
from collections import Counter, OrderedDict, defaultdict, deque
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import swarmcore as sc
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.decoder import Decoder
from swarmcore.model.snapshot.digest import digest_of


class Mood(enum.Enum):
    CALM = 1


class Point(typing.NamedTuple):
    x: float


@dataclasses.dataclass(frozen=True, slots=True)
class Order:
    price: float


class Ledger:
    def __init__(self, total):
        self.total = total

    def book(self, amount):
        self.total += amount

    def state(self):
        return self.total

    def restore(self, state):
        self.total = state


def encoded(value):
    return Encoder(lambda value: None).encode(value, "value")


def copied(value):
    return Decoder(None).decode(encoded(value))


ATOMS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
)
VALUES = st.recursive(
    ATOMS | st.frozensets(st.integers()) | st.sets(st.text()),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(ATOMS, inner),
    max_leaves=12,
)


@given(VALUES)
def test_plain_values_come_back_equal(value):
    assert copied(value) == value
    assert digest_of(encoded(copied(value))) == digest_of(encoded(value))
    json.dumps(encoded(value), default=np.ndarray.tolist)


@pytest.mark.parametrize(
    "value",
    [
        Mood.CALM, Point(1.5), Order(2.0), Counter("aab"), OrderedDict(a=1), deque([1], 3),
        defaultdict(list, a=[1]), Fraction(1, 3), range(2, 9, 3), 1j, Path("a/b"), np.float32(0.1),
        np.arange(6).reshape(2, 3), np.array(["a", "bc"]), np.array([[1], None], object),
        shapely.Point(0.1, 0.2).buffer(1), bytearray(b"a"), datetime.date(2030, 1, 2),
        datetime.timedelta(1, 2), sc.Message(1, [2]), np.zeros(2, "i4, f8"),
    ],
    ids=lambda value: type(value).__name__,
)  # fmt: skip
def test_other_values_keep_their_type(value):
    back = copied(value)
    assert (type(back), repr(back)) == (type(value), repr(value))


def test_generators_go_on_where_they_were():
    for generator in random.Random(1), np.random.default_rng(1):
        generator.random()
        assert copied(generator).random() == generator.random()


def test_sharing_and_cycles_survive():
    shared = [{1}]
    shared.append(shared)
    first, second, inner = copied([shared, shared, shared[0]])
    assert first is second is first[1] and inner is first[0] and first is not shared


class Hoarder(sc.Agent[sc.Actions]):
    transient = ("lock",)

    def __init__(self):
        self.lock, self.orders = threading.Lock(), []

    def update(self, actions):
        with self.lock:
            self.orders.append(Order(actions.random.random()))


class Office(sc.World):
    default_agents = {Hoarder: 2}

    def setup(self):
        self.clerks = self.add_population("clerks", sc.Actions)
        self.ledger = self.attach("ledger", Ledger(0))
        self.till = self.add_stock("till", cash=1.5)
        self.arrivals = self.random.stream("arrivals")
        self.log_to, self.rule = logging.getLogger("office"), lambda x: 2 * x
        self.audit = self.every(0.7, self.ledger.book, 1)
        self.index = sc.SpatialHash((9, 9))

    def populate(self):
        super().populate()
        self.boss, self.petty = self.clerks.get(1), Ledger(5)
        self.schedule(4.5, self.call_off, self.audit)

    def call_off(self, event):
        event.cancel()

    def step(self):
        super().step()
        self.petty.book(self.rule(self.arrivals.random()) + self.boss.id)
        self.index.insert(self.steps, (self.steps, 1))
        self.till["cash"] += len(self.index.within((0, 0), 4))


def test_a_world_goes_on_from_its_state_with_no_code_of_its_own():
    straight, restored = sc.Simulation(Office, seed=1), sc.Simulation(Office, seed=2)
    straight.run(steps=2)
    state = straight.state()
    straight.run(steps=6)
    for _ in range(2):
        restored.restore(state)
        restored.run(steps=6)
        assert restored.digest() == straight.digest()
    assert restored.world.ledger.total == 6 and not restored.world.audit.active


@pytest.mark.parametrize(
    "change",
    [
        lambda world: world.ledger.book(1),
        lambda world: world.petty.book(1),
        lambda world: world.boss.agent.orders.append(1),
        lambda world: world.till.__setitem__("cash", 0),
        lambda world: world.clerks.remove(0),
    ],
)
def test_the_digest_covers_all_state_but_not_the_seed(change):
    first, second = sc.Simulation(Office, seed=1), sc.Simulation(Office, seed=2)
    assert first.digest() == second.digest()
    change(second.world)
    assert first.digest() != second.digest()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8"])
def test_the_digest_ignores_the_sign_of_a_nan_alone(dtype):
    negative = np.array([0.0, -np.nan], dtype)
    assert digest_of(negative) == digest_of(np.array([0.0, np.nan], dtype))
    assert digest_of(negative) != digest_of(np.array([-0.0, np.nan], dtype))
    assert np.signbit(negative[1])


def test_what_cannot_be_saved_is_named_but_still_has_a_digest():
    sim = sc.Simulation(Office)
    sim.world.notes = {"a": [threading.Lock()]}
    with pytest.raises(sc.StateError, match=r"Office\['notes'\]\['a'\]\[0\]: it is <unlocked"):
        sim.state()
    assert len(sim.digest()) == 32
    del sim.world.notes
    sim.schedule(1, lambda: None)
    with pytest.raises(sc.StateError, match="<lambda>"):
        sim.state()


@pytest.mark.parametrize(
    ("column", "value"), [("x", np.nan), ("x", 1e9), ("id", -5), ("id", 10**9), ("_kind", 9)]
)
def test_damaged_columns_never_reach_compiled_code(column, value):
    sim = sc.Simulation("flock", seed=1)
    state = sim.state()
    population = state["parts"][0][1]
    columns = population[population.index("columns") + 1]
    tree = columns[columns.index(column) + 1]
    tree[1] = tree[1].copy()
    tree[1][3] = value
    with pytest.raises(sc.InputError):
        sim.restore(state)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (array.array("d", [1]), array.array("d", [2])),
        (np.random.RandomState(1), np.random.RandomState(2)),
        (functools.partial(max, 1), functools.partial(max, 2)),
        (defaultdict(lambda: 0, a=1), defaultdict(lambda: 0, a=2)),
    ],
)
def test_the_digest_sees_into_what_cannot_be_saved(first, second):
    digests = [digest_of(Encoder(lambda value: None, True).encode(v, "")) for v in (first, second)]
    assert digests[0] != digests[1]


def test_aliases_that_would_come_back_apart_are_refused():
    sim = sc.Simulation(Office)
    sim.world.grid = np.zeros((2, 2), object)
    for alias, words in (sim.world.grid[0], "a view"), (sim.world.boss.agent, "living agent"):
        sim.world.alias = alias
        with pytest.raises(sc.StateError, match=words):
            sim.state()


def test_a_factory_that_a_state_cannot_hold_is_never_replaced_silently():
    class Breeding(sc.Actions):
        @sc.action
        def breed(self, me):
            me.spawn()

    class Breeder(sc.Agent[Breeding]):
        def __init__(self, gene=0):
            self.gene = gene

        def update(self, actions):
            actions.breed()

    class Farm(sc.World):
        def setup(self):
            self.herd = self.add_population("herd", Breeding)

        def populate(self):
            self.herd.add(lambda: Breeder(7))

    sim = sc.Simulation(Farm)
    sim.restore(sim.state())
    with pytest.raises(sc.StateError, match="came from a factory"):
        sim.step()
