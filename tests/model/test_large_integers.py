"""Integers that no float holds are summed, compared and sent as Python would, in every form."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import swarmcore as sc

TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt}
TESTS |= {"<=": operator.le, ">": operator.gt, ">=": operator.ge}
BIG = 2**53 + 1
EDGES = [sign * 2**power + by for sign in (1, -1) for power in (0, 53, 63) for by in (-1, 0, 1)]
WHOLES = st.sampled_from([k for k in EDGES if -(2**63) <= k < 2**63])
WHOLES |= st.integers(-(2**63), 2**63 - 1)
ODD = [0.5, -0.5, math.nan, math.inf, -math.inf, 10**400, -(10**400), Fraction(2 * BIG + 1, 2)]
OPERANDS = st.sampled_from([*EDGES, *map(float, EDGES), *ODD])
COLUMNS = st.lists(WHOLES, min_size=1, max_size=6)
quick = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


class Account(sc.State):
    coins: int = sc.visible(0)
    worth: float = sc.visible(0.0)


class Looking(sc.ContinuousActions[Account]):
    pass


def company(scene, coins, update=lambda self, actions: None, **options):
    """They all see each other."""
    columns = {"coins": coins, "worth": list(map(float, coins))}
    space = sc.ContinuousSpace((2, 2))
    sim = scene(update, Looking, space, count=len(coins), columns=columns, sight=3, **options)
    return sim.world.folk


def others(values):
    return [values[:k] + values[k + 1 :] for k in range(len(values))]


def reduced(values):
    mean = sum(values) / len(values) if values else math.nan
    return sum(values), min(values, default=math.inf), max(values, default=-math.inf), mean


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert all(a == b or (a != a and b != b) for a, b in zip(ours, theirs, strict=True))


@quick
@given(COLUMNS)
@example([0, BIG, BIG, BIG])
@example([0, BIG, 1 - BIG])
def test_reductions(scene, coins):
    def of(near):
        return near.sum("coins"), near.min("coins"), near.max("coins"), near.mean("coins")

    seen, expected = [], [reduced(each) for each in others(coins)]
    folk = company(scene, coins, lambda self, actions: seen.append(of(actions.neighbors())))
    folk.act()
    assert repr(seen) == repr(expected)
    assert_same(zip(*[each.tolist() for each in of(folk.neighbors())], strict=True), expected)
    assert of(folk) == reduced(coins)
    picks = folk.neighbors().nearest()
    picked = [coins[id] if id >= 0 else math.nan for id in picks.id]
    assert_same([picks["coins"].tolist()], [picked])


@quick
@given(COLUMNS, st.lists(OPERANDS, min_size=6, max_size=6))
@example([BIG, BIG - 1, BIG], [BIG, 2.0**53, BIG - 1] * 2)
def test_where(scene, coins, operands):
    def update(self, actions):
        near, operand = actions.neighbors(), operands[actions.id]
        seen.append([near.where(name, test, operand).count() for name, test in cases])

    def counts(operands):
        return [
            [sum(TESTS[test](types[name](x), operand) for x in theirs) for name, test in cases]
            for theirs, operand in zip(others(coins), operands, strict=True)
        ]

    seen, operands, types = [], operands[: len(coins)], {"coins": int, "worth": float}
    cases = [(name, test) for name in types for test in TESTS]
    folk = company(scene, coins, update)
    folk.act()
    assert seen == counts(operands)
    for value, each in [
        (operands, operands),
        (operands[0], operands[:1] * len(coins)),
        (folk["coins"], coins),
        (folk["worth"], list(map(float, coins))),
        (np.uint64(2**63), [2**63] * len(coins)),
    ]:
        found = [folk.neighbors().where(name, test, value).count() for name, test in cases]
        assert np.transpose(found).tolist() == counts(each)


def test_the_types_of_arrays(scene):
    near = company(scene, [1, 2, 3]).neighbors()
    assert [each.dtype for each in near.sum("coins", "id", "worth")] == [np.int64, np.int64, float]
    assert near.max("coins").dtype == near.nearest()["coins"].dtype == float
    folk = company(scene, [BIG, 2, 3])
    folk["coins"] = folk.neighbors().max("coins")
    assert list(folk["coins"]) == [3, BIG, BIG]


def test_integers_under_a_name_that_others_have_floats_for(scene):
    class Loose(sc.State):
        coins: float = sc.visible(0.5)

    def setup(world):
        world.add_population("others", sc.Actions, state=Loose)

    seen = []
    folk = company(
        scene, [BIG, 2], lambda _, me: seen.append(me.neighbors().sum("coins")), setup=setup
    )
    folk.act()
    assert repr(seen) == repr([2.0, BIG]) == repr(folk.neighbors().sum("coins").tolist())


def test_fields(scene):
    def setup(world):
        world.gold = world.add_field("gold", grid, dtype=int)

    def update(self, actions):
        cells = actions.perceived_cells()
        seen.append((cells.sum("gold"), len(cells.where("gold", "==", BIG - 1))))

    seen, grid = [], sc.Grid((2, 2))
    world = scene(update, sc.CellActions, grid, perception=1, setup=setup).world
    world.gold.values = BIG
    world.folk.act()
    assert seen == [(4 * BIG, 0)] and world.gold.sum() == 4 * BIG


def auditors(scene, probes, coins, column="coins"):
    def setup(world):
        world.column = column

    options = {"state": probes.Books, "perception": 2, "message_range": 2, "setup": setup}
    columns = {"coins": coins}
    grid = sc.Grid((2, 2))
    return scene(probes.Auditor, probes.Audit, grid, count=len(coins), columns=columns, **options)


@quick
@given(st.lists(st.sampled_from([BIG, BIG - 1, -BIG, 2**60 + 1, 3]), min_size=2, max_size=6))
def test_cython_agents(scene, probes, coins):
    folk = auditors(scene, probes, coins).world.folk
    folk.act()
    folk.act()
    for member, theirs in zip(folk, others(coins), strict=True):
        assert (member.total, member.least, member.most, member.mean) == reduced(theirs)
        assert member.heard == member.read == sum(theirs) and member.rough == float(sum(theirs))
        assert member.alike == theirs.count(member.coins)


def test_cython_agents_are_refused_what_is_no_64_bit_integer(scene, probes):
    with pytest.raises(sc.IllegalActionError, match="beyond 64 bits"):
        auditors(scene, probes, [2**62] * 3).run(1)
    with pytest.raises(sc.IllegalActionError, match="as integers"):
        auditors(scene, probes, [1, 2], "dx").run(1)
