"""Additions, claims, births and deaths."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmcore as sc

SPACE = sc.ContinuousSpace((10, 10), wrap=True)


class Purse(sc.State):
    goods: int = sc.visible(0)
    money: float = 10.0
    meals: int = 0


class Anything(sc.ContinuousActions[Purse]):
    @sc.action
    def do(self, me, deed):
        return deed(me)


@pytest.fixture
def market(scene):
    """Each agent's turn is `deed(me)`."""

    def make(deed, **options):
        return scene(lambda self, actions: actions.do(deed), Anything, SPACE, sight=20, **options)

    return make


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_ten_agents_each_remove_themselves(market, order):
    sim = market(lambda me: me.remove(), count=10, order=order)
    sim.run(steps=2)
    assert (sim.agent_steps, sim.agent_count) == (10, 0)


def test_in_turn_an_agent_removed_before_its_turn_does_not_act(market):
    sim = market(lambda me: me.kill(me.neighbors()[0], meals=1), count=2, order="by_id")
    sim.step()
    assert sim.agent_steps == 1
    assert (sim.table()["id"].tolist(), sim.table()["meals"].tolist()) == ([0], [1])


def buy_from_the_first(me):
    if me.id:
        me.take(me.find(0), goods=1, money=-3)


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_two_buyers_and_one_good_make_one_whole_trade_and_each_wins_half(market, order):
    winners = Counter()
    for seed in range(200):
        sim = market(
            buy_from_the_first, count=3, columns={"goods": [1, 0, 0]}, seed=seed, order=order
        )
        sim.step()
        table = sim.table()
        (winner,) = table["id"][table["goods"] == 1]
        assert table["goods"].sum() == 1
        assert (table["money"][0], table["money"][winner], table["money"][3 - winner]) == (
            13,
            7,
            10,
        )
        winners[winner] += 1
    assert 75 < winners[1] < 125


def test_a_claim_that_cannot_be_met_blocks_nobody(market):
    for seed in range(20):
        columns = {"goods": [1, 0, 0], "money": [0, 2, 3]}
        sim = market(buy_from_the_first, count=3, columns=columns, seed=seed)
        sim.step()
        assert sim.table()["goods"].tolist() == [0, 0, 1]


def test_the_outcome_is_known_on_the_next_turn_only(market):
    outcomes = []

    def deed(me):
        outcomes.append(me.outcome)
        if me.now == 1:
            buy_from_the_first(me)

    market(deed, count=3, columns={"goods": [1, 0, 0]}).run(steps=3)
    assert outcomes[:4] + outcomes[6:] == [None] * 7
    assert sorted(outcomes[4:6]) == [False, True]


def test_an_exclusive_claim_must_be_best_at_both_ends(market):
    """In a ring where each hunts the next, no hunter is eaten and nobody is eaten twice."""

    def hunt(me):
        me.kill(me.find((me.id + 1) % 9), exclusive=True, meals=1)

    for seed in range(30):
        sim = market(hunt, count=9, seed=seed)
        sim.step()
        assert 1 <= 9 - sim.agent_count == sim.world.folk.sum("meals") <= 4


@given(st.integers(0, 2**32), st.sampled_from(["together", "in_turn"]))
def test_random_trades_conserve_goods_and_money(market, seed, order):
    def trade(me):
        amount = me.random.integer(-3, 4)
        me.take(me.neighbors().choice(), goods=amount, money=-2 * amount)

    sim = market(trade, count=12, columns={"goods": 2}, seed=seed, order=order)
    sim.run(steps=10)
    folk = sim.world.folk
    assert (folk.sum("goods"), folk.sum("money")) == (24, 120)
    assert folk.min("goods") >= 0 and folk.min("money") >= 0
    assert (folk["goods"] * 2 + folk["money"] == 14).all()


def test_a_stock_serves_by_lot_while_it_lasts(market):
    def add_pond(world):
        world.pond = world.add_stock("pond", goods=7)

    served = set()
    for seed in range(20):
        sim = market(
            lambda me: me.take(me.world.pond, goods=2, gain={"meals": 1}),
            count=6, setup=add_pond, seed=seed,
        )  # fmt: skip
        sim.step()
        assert sim.world.pond["goods"] == 1
        assert (
            sorted(sim.table()["goods"]) == [0, 0, 0, 2, 2, 2] and sim.world.folk.sum("meals") == 3
        )
        served.update(sim.table()["id"][sim.table()["meals"] == 1])
    assert len(served) == 6


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=12))
def test_additions_merge_exactly(market, amounts):
    sim = market(lambda me: me.add(me.find(0), money=amounts[me.id]), count=len(amounts))
    sim.step()
    assert sim.table()["money"][0] == math.fsum([10, *amounts])


def test_the_newborn_are_numbered_by_parent_and_birth_and_act_next_time(market):
    def breed(me):
        for birth in range(2):
            me.spawn(goods=10 * me.id + birth)

    sim = market(breed, count=3)
    sim.world.folk.shuffle_storage(3)
    sim.step()
    table = sim.table()
    assert sim.agent_steps == 3
    assert table["goods"][3:].tolist() == [0, 1, 10, 11, 20, 21]
    assert table["x"][3:].tolist() == table["x"][:3].repeat(2).tolist()


@pytest.mark.parametrize(
    ("legacy", "expected"),
    [
        ({}, {"genes": [], "age": 0}),
        ({"inherit": True}, {"genes": [1], "age": 1}),
        ({"inherit": ["genes"]}, {"genes": [1], "age": 0}),
        ({"inherit": True, "memory": {"age": 9}}, {"genes": [1], "age": 9}),
    ],
)
def test_a_birth_says_what_the_young_remembers(scene, legacy, expected):
    class Parent(sc.Agent[Anything]):
        def __init__(self):
            self.genes, self.age = [], 0

        def update(self, actions):
            self.genes.append(1)
            self.age += 1
            actions.do(lambda me: me.spawn(**legacy))

    sim = scene(Parent, Anything, SPACE)
    sim.step()
    parent, young = (member.agent for member in sim.world.folk)
    assert vars(young) == expected
    assert young.genes is not parent.genes


@pytest.mark.parametrize(
    ("deed", "error", "words"),
    [
        (lambda me: [me.take(me.find(1)), me.take(me.find(1))], sc.IllegalActionError, "once"),
        (lambda me: me.take(me.find(0), goods=1), sc.IllegalActionError, "itself"),
        (lambda me: me.take(1, goods=1), sc.IllegalActionError, "neighbour"),
        (lambda me: me.take(me.find(1), money=math.nan), sc.IllegalActionError, "finite"),
        (lambda me: me.take(me.find(1), goods=0.5), sc.InputError, "integers"),
        (lambda me: me.add(me.find(1), gods=1), sc.InputError, "did you mean 'goods'"),
        (lambda me: [me.add(me.find(1), goods=2**62) for _ in "ab"], OverflowError, "64 bits"),
        (lambda me: setattr(me, "goods", "many"), sc.InputError, "integers"),
        (lambda me: setattr(me, "gods", 1), AttributeError, "gods"),
        (lambda me: me.world.folk["goods"].copy(), sc.StateError, "during a phase"),
        (lambda me: me.world.folk.act(), sc.StateError, "during a phase"),
        (lambda me: me.world.folk.remove(1), sc.StateError, "during a phase"),
        (lambda me: me.sleep(1), sc.IllegalActionError, "self-timed"),
    ],
)
def test_bad_requests_are_refused(market, deed, error, words):
    with pytest.raises(error, match=words):
        market(lambda me: me.id or deed(me), count=2).step()
