"""Claims are served by lot while the amounts last, and a race is an error."""

import itertools
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
from tests.compiler.both_ways import agree
from tests.model.rule_worlds import after, column, town


class Purse(sc.State):
    goods: int = sc.visible(0)
    money: float = sc.visible(10.0)
    key: bool = sc.visible(False)
    mood: Literal["calm", "cross"] = sc.visible("calm")
    group: int = 0
    whom: int = -1
    wants: int = 0
    kills: bool = False


def buy(me):
    if me.id:
        me.take(me.find(0), goods=1, money=-3)


def buy_alone(me):
    if me.id:
        me.take(me.find(0), goods=1, money=-3, exclusive=True)


@pytest.mark.parametrize(
    ("rule", "stock", "served"), [(buy, 1000, 100), (buy, 30, 30), (buy_alone, 1000, 1)]
)
def test_a_seller_serves_buyers_while_its_goods_last(rule, stock, served):
    sim = after(town(Purse, rule, count=101, columns={"goods": [stock] + [0] * 100}))
    seller = sim.world.folk.get(0)
    assert (seller.goods, seller.money) == (stock - served, 10 + 3 * served)
    assert sim.world.folk.has_won().sum() == served == 100 - sim.failed["claims"]


def test_every_affordable_gift_happens():
    def give(me):
        me.take(me.anyone(), money=-1)

    sim = after(town(Purse, give, count=1000))
    assert sim.world.folk.has_won().all() and sim.world.folk.sum("money") == 10_000


def test_what_a_claim_brings_cannot_be_spent_in_the_same_phase():
    def take_from_the_last(me):
        if me.id:
            me.take(me.find(me.id - 1), goods=1)

    for seed in range(10):
        world = town(Purse, take_from_the_last, count=3, columns={"goods": [1, 0, 0]})
        assert column(after(world, seed=seed, compile=False), "goods") == [0, 1, 0]


def test_a_boolean_is_taken_once():
    def grab(me):
        if me.id:
            me.take(me.find(0), key=1)

    sim = after(town(Purse, grab, columns={"key": [True, False, False, False]}))
    assert not column(sim, "key")[0] and sum(column(sim, "key")) == 1


def claim(me):
    if me.kills:
        me.kill(me.find(me.whom))
    else:
        me.take(me.find(me.whom), goods=me.wants)


def served_in(order, goods, wishes):
    """Who is left, and with what, if the claims are served in this order."""
    left, goods, alive = list(goods), list(goods), set(range(len(goods)))
    for id in order:
        whom, wants, kills = wishes[id]
        payer = whom if wants > 0 else id
        if {id, whom} <= alive and kills:
            alive.remove(whom)
        elif {id, whom} <= alive and left[payer] >= abs(wants):
            left[payer] -= abs(wants)
            goods[id], goods[whom] = goods[id] + wants, goods[whom] - wants
    return {id: goods[id] for id in alive}


@settings(max_examples=60)
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=5, max_size=5), st.integers(0, 99))
def test_the_result_is_that_of_serving_the_claims_in_some_order(draws, seed):
    goods = [each[0] for each in draws]
    wishes = [((id + 1 + d[1]) % 5, 2 * d[2] - 3, d[3] == 0) for id, d in enumerate(draws)]
    columns = dict(zip(["whom", "wants", "kills"], zip(*wishes, strict=True), strict=True))
    world = town(Purse, claim, count=5, columns=columns | {"goods": goods})
    sim = after(world, seed=seed, compile=False)
    found = dict(zip(column(sim, "id"), column(sim, "goods"), strict=True))
    assert any(found == served_in(each, goods, wishes) for each in itertools.permutations(range(5)))


def test_in_turn_a_turn_makes_several_claims_which_are_served_in_order():
    def shop(me):
        for other in me.peers("group") if me.id == 0 else ():
            me.take(other, goods=1, money=-4)

    columns = {"goods": [0, 0, 1, 1, 1]}
    sim = after(town(Purse, shop, count=5, columns=columns, order="in_turn"))
    assert column(sim, "goods") == [2, 0, 0, 0, 1] and sim.failed["claims"] == 2
    with pytest.raises(sc.IllegalActionError, match="in_turn"):
        after(town(Purse, shop, count=5, columns=columns))


@pytest.mark.parametrize("order", [None, "by_id"])
def test_additions_to_the_dead_are_counted(order):
    def bequeath(me):
        if me.id == 0:
            me.add(me.find(1), money=1, goods=1)
            me.add(me.find(2), money=1)
            me.kill(me.find(1))

    assert after(town(Purse, bequeath, order=order)).failed["additions"] == 1


def test_a_category_cannot_be_added_or_taken():
    for rule in (lambda me: me.add(me.anyone(), mood=1), lambda me: me.take(me.anyone(), mood=1)):
        with pytest.raises(sc.IllegalActionError, match=r"other\.mood = "):
            after(town(Purse, rule), compile=True)


# Races


def tax(me, other):
    due = other.money / 2
    me.add(other, money=-due)


def all_tax(me):
    if me.id:
        tax(me, me.find(0))


def tax_and_spend(me):
    if me.id == 1:
        tax(me, me.find(0))
    elif me.id == 0:
        me.money -= 1


def tax_and_take(me):
    if me.id == 1:
        tax(me, me.find(0))
    elif me.id == 2:
        me.take(me.find(0), money=1)


def tax_and_give(me):
    if me.id == 1:
        tax(me, me.find(0))
    elif me.id == 0:
        me.take(me.find(3), money=-1)


def tax_the_rich(me):
    for other in me.peers("group").where("money", ">", 5):
        me.add(other, money=-5)


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize(
    ("rule", "lines"),
    [
        (all_tax, ["due = other.money / 2", "me.add(other, money=-due)", "agent 2 added"]),
        (tax_and_spend, ["me.add(other, money=-due)", "agent 0 changed it itself", "money -= 1"]),
        (tax_and_take, ["me.add(other, money=-due)", "me.take(me.find(0), money=1)"]),
        (tax_and_give, ["me.add(other, money=-due)", "me.take(me.find(3), money=-1)"]),
        (tax_the_rich, ['.where("money", ">", 5)', "me.add(other, money=-5)"]),
    ],
)
def test_a_race_stops_the_run_unless_the_order_is_named(rule, lines, compile):
    with pytest.raises(sc.IllegalActionError, match="a race") as caught:
        after(town(Purse, rule), compile=compile)
    for text in [*lines, "test_claims.py:", "'in_turn'", "'together'", "me.take"]:
        assert text in str(caught.value)
    for order in "together", "in_turn":
        assert column(after(town(Purse, rule, order=order)), "money")[0] < 10


def blind(me):
    me.add(me.find((me.id + 1) % 4), money=1)
    me.money -= 1


def reads_another(me):
    if me.id > 1:
        me.add(me.find(0), money=me.find(1).money + me.find(0).goods)


def alone(me):
    tax(me, me.find((me.id + 1) % 4))
    me.add(me.find((me.id + 1) % 4), money=1)


def reads_afterwards(me):
    if me.id:
        me.add(me.find(0), money=1)
        me.wants = me.find(0).money > 5


def tax_and_fail_to_take(me):
    if me.id == 1:
        tax(me, me.find(0))
    elif me.id:
        me.take(me.find(0), money=99)
    else:
        me.money += 0


@pytest.mark.parametrize(
    "rule", [blind, reads_another, alone, reads_afterwards, tax_and_fail_to_take]
)
def test_what_is_no_race_runs_on(rule):
    agree(town(Purse, rule), 2)


@pytest.mark.parametrize("compile", [False, True])
def test_a_race_is_found_among_many_reads_and_on_cells_and_stocks(compile):
    def many_reads(me):
        if me.id < 2:
            richest = max(me.peers("group"), key=lambda other: (other.money, other.id == 5))
            me.add(richest, money=-1)

    def graze(me):
        me.add(me.location, grass=-me.location.grass)

    def fish(me):
        me.add(me.world.pond, fish=-me.world.pond["fish"])

    def setup(world):
        world.pond = world.add_stock("pond", fish=9)
        world.add_field("grass", world.folk.space, initial=1)

    options = {"space": sc.Grid((1, 1)), "perception": 0, "setup": setup, "count": 2000}
    for rule, target in (many_reads, "agent 5"), (graze, "cell 0"), (fish, "the stock 'pond'"):
        with pytest.raises(sc.IllegalActionError, match=f"agent 0 read '.*' of {target}"):
            after(town(Purse, rule, **options), compile=compile)


def test_a_batch_has_races_too(scene):
    class Taxing(sc.CellBatchActions[Purse]):
        @sc.action
        def tax(self, me):
            other = me.neighbors().nearest()
            me.add(other, money=-other["money"])

    class Collectors(sc.BatchAgent[Taxing]):
        def update(self, actions):
            actions.tax()

    with pytest.raises(sc.IllegalActionError, match="a race"):
        scene(Collectors, Taxing, sc.Grid((1, 1)), count=3, perception=0).step()
