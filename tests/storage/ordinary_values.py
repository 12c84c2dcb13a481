"""Values and patterns that a modeller might keep in a world, for tests of saving and of ranks.

Each is a pair: how `setup()` or `populate()` makes it, and how a step uses and changes it. A use
returns a number, which the world adds up, so that any difference reaches the digest.
"""

import array
import collections
import dataclasses
import datetime
import enum
import functools
import itertools
import random
import types
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from pathlib import PureWindowsPath

import networkx
import numpy as np
import pandas
import polars
import pyarrow
import shapely

import swarmcore as sc


class Mood(enum.Flag):
    CALM, TIRED = 1, 2


@dataclasses.dataclass(eq=False)
class Node:
    weight: float
    near: set = dataclasses.field(default_factory=set)


@dataclasses.dataclass
class Basket(list):
    owner: int = 0


class Plain:
    count = 0


class Forgetful:
    def __init__(self):
        self.kept, self.lost = 0, 0

    def state(self):
        return self.kept

    def restore(self, state):
        self.kept, self.lost = state, 0


class Reader:
    def __init__(self, values):
        self.values = values


def bump(values, index=...):
    values[index] += 1
    return float(np.sum(values))


def churn(values):
    values.update(range(len(values) * 7, len(values) * 7 + 900, 37))
    values.difference_update(list(values)[::3])
    return values.pop() + sum(k * item for k, item in enumerate(values))


def counter():
    count = 0

    def following():
        nonlocal count
        count += 1
        return count

    return following


def ring():
    first, second = Node(1.0), Node(2.0)
    first.near.add(second), second.near.add(first)
    return first.near


def round_the_ring(near):
    (second,) = near
    (first,) = second.near
    first.weight += 1
    return first.weight + (first.near is near)


def views(cut, order="C"):
    whole = np.arange(24.0).reshape(4, 6).copy(order)
    return cut(whole), whole


def through_view(pair):
    return bump(pair[0]) + pair[1].ravel("K") @ np.arange(pair[1].size)


def twins():
    bits = np.random.PCG64(3)
    return np.random.Generator(bits), np.random.Generator(bits)


def grow(graph):
    graph.add_edge(len(graph), len(graph) // 2)
    graph.remove_edge(0, 1), graph.add_edge(0, 1)
    return sum(k * node for k, node in enumerate(graph[0])) + graph.degree(1)


def frame():
    return pandas.DataFrame(
        {
            "n": [1, 2],
            3: [(0, 1), None],
            "kind": pandas.Categorical(["b", "a"], ["b", "a"]),
            "maybe": pandas.array([1, None], "Int64"),
            "name": ["x", None],
            "when": pandas.date_range("2030-01-01", periods=2, tz="Europe/Oslo"),
        },
        index=pandas.date_range("2030-01-01", periods=2, freq="D"),
    )


def use_frame(table):
    table["n"] += 1
    return int(table["n"].sum()) + (table.iloc[0, 1] == (0, 1)) + len(table.index.freqstr)


def forget(value):
    value.kept, value.lost = value.kept + 1, value.lost + 1
    return value.kept + value.lost


def grown(values):
    values.append(len(values))
    return len(values)


def counted(holder):
    holder.count += 1
    return holder.count


def shared_bytes():
    data = bytearray(8)
    return np.frombuffer(data, np.uint8), data


OSLO = zoneinfo.ZoneInfo("Europe/Oslo")

#: These go on exactly.
KEPT = {
    "set": (lambda: {5, 13, 21}, churn),
    "set in a cycle": (ring, round_the_ring),
    "frozenset": (lambda: frozenset([16, 8, 0]), lambda v: next(iter(v))),
    "slice of an array": (lambda: views(lambda a: a[1:3, ::2]), through_view),
    "reversed": (lambda: views(lambda a: a[::-1]), through_view),
    "transposed": (lambda: views(lambda a: a.T[1], "F"), through_view),
    "other type": (lambda: views(lambda a: a.view(np.int64)[0]), through_view),
    "Fortran order": (
        lambda: np.ones((3, 2), order="F"),
        lambda v: bump(v.ravel("K"), 1) + v[1, 0],
    ),
    "windows": (
        lambda: views(lambda a: np.lib.stride_tricks.sliding_window_view(a.ravel(), 3)),
        lambda v: bump(v[1]) + v[0].sum() + v[0].flags.writeable,
    ),
    "field of records": (
        lambda: (lambda a: (a["b"], a))(np.zeros(3, [("a", "i1"), ("b", "f8")])),
        lambda v: bump(v[0]) + v[1]["b"].sum(),
    ),
    "bytes": (shared_bytes, lambda v: bump(v[0]) + sum(v[1])),
    "children": (lambda: np.random.default_rng(5), lambda v: v.spawn(1)[0].random() + v.random()),
    "half a draw": (lambda: np.random.default_rng(5), lambda v: v.integers(9, dtype=np.uint32)),
    "shared bits": (twins, lambda v: v[0].random() + 2 * v[1].random()),
    "RandomState": (lambda: np.random.RandomState(2), lambda v: v.normal()),
    "seeds": (lambda: np.random.SeedSequence(4), lambda v: v.spawn(1)[0].generate_state(1)[0]),
    "gauss": (lambda: random.Random(1), lambda v: v.gauss(0, 1)),
    "namespace": (lambda: types.SimpleNamespace(count=0), counted),
    "array.array": (lambda: array.array("d"), grown),
    "deque": (lambda: collections.deque(maxlen=3), grown),
    "huge": (lambda: [10**5000], lambda v: v[0] % 7),
    "numbers": (lambda: (Fraction(1, 3), Decimal("1.10"), -0.0), lambda v: len(repr(v))),
    "flag": (lambda: Mood.CALM | Mood.TIRED, lambda v: v.value),
    "second 2:30": (
        lambda: datetime.datetime(2030, 10, 27, 2, 30, fold=1, tzinfo=OSLO),
        lambda v: v.timestamp(),
    ),
    "fold": (lambda: datetime.datetime(2030, 1, 1, fold=1), lambda v: v.fold),
    "path": (lambda: PureWindowsPath("a/b"), lambda v: len(v.parts)),
    "ring": (lambda: shapely.box(0, 0, 1, 1).exterior, lambda v: len(v.geom_type)),
    "graph": (lambda: networkx.path_graph(4), grow),
    "directed graph": (lambda: networkx.path_graph(4, networkx.DiGraph), grow),
    "pandas": (frame, use_frame),
    "series": (lambda: frame().groupby(["kind", "n"], observed=True)["maybe"].sum(), len),
    "polars": (lambda: polars.DataFrame({"a": [1, None], "b": ["x", "y"]}), lambda v: v["a"].sum()),
    "arrow": (lambda: pyarrow.table({"a": [1, 2, 3]})[1:], lambda v: v["a"][0].as_py()),
}
#: These have no stored form, or would come back different.
REFUSED = {
    "plain object": (Plain, counted),
    "list with a field": (Basket, grown),
    "forgetful state()": (Forgetful, forget),
    "iterator": (lambda: itertools.cycle([1, 2, 3]), next),
    "masked": (lambda: np.ma.masked_equal([1, 2], 2), lambda v: v.sum()),
    "partial": (lambda: functools.partial(grown, []), lambda v: v()),
    "view of objects": (lambda: (lambda a: (a[1:], a))(np.zeros(3, object)), through_view),
}


# Patterns that need the world, and are made in setup()


def slice_of_a_field(world):
    world.north = world.sugar.values[:2]
    return lambda: bump(world.north) + world.sugar.sum()


def closure(world):
    world.following = counter()
    return lambda: world.following()


def closure_over_an_attribute(world):
    world.items = items = []
    world.add_item = lambda: grown(items)
    return lambda: world.add_item() + len(world.items)


def helper_with_an_attribute(world):
    world.level = np.zeros(3)
    world.helper = Reader({"top": world.level[1:]})
    return lambda: bump(world.level) + world.helper.values["top"].sum()


def bound_method(world):
    world.rng = np.random.default_rng(1)
    world.draw = world.rng.random
    return lambda: world.draw() + world.rng.random()


def alias_of_a_parameter(world):
    world.queue = world.params.waiting
    world.queue.append(0)
    return lambda: grown(world.queue) + len(world.params.waiting)


PATTERNS = {
    each.__name__: each
    for each in (
        slice_of_a_field, closure, closure_over_an_attribute, helper_with_an_attribute,
        bound_method, alias_of_a_parameter,
    )
}  # fmt: skip
VALUES = KEPT | REFUSED


class Tally(sc.State):
    total: float = 0.0


class Counting(sc.ContinuousActions[Tally]):
    @sc.action
    def add(self, me, amount):
        me.total += amount


class Keeper(sc.Agent[Counting]):
    """It crosses the space, so that on ranks its memory moves between them."""

    def __init__(self, names=()):
        self.values = {name: VALUES[name][0]() for name in names}

    def update(self, actions):
        actions.move((3, 3))
        for name, value in self.values.items():
            actions.add(float(VALUES[name][1](value)))


class Ordinary(sc.World):
    class Params(sc.Params):
        in_setup: list[str] = []
        in_populate: list[str] = []
        in_agents: list[str] = []
        patterns: list[str] = []
        waiting: list = []

    transient = ("uses", "helper", "draw")

    def setup(self):
        space = sc.ContinuousSpace((10, 10), wrap=True)
        self.keepers = self.add_population("keepers", Counting, space, sight=1, max_speed=5)
        self.sugar = self.add_field("sugar", sc.Grid((4, 4)))
        self.total, self.values = 0.0, {name: VALUES[name][0]() for name in self.params.in_setup}
        self.uses = [PATTERNS[name](self) for name in self.params.patterns]

    def populate(self):
        self.values |= {name: VALUES[name][0]() for name in self.params.in_populate}
        self.keepers.add(functools.partial(Keeper, self.params.in_agents), 4)

    def step(self):
        super().step()
        for name, value in self.values.items():
            self.total += float(VALUES[name][1](value))
        self.total += sum(float(use()) for use in self.uses)
