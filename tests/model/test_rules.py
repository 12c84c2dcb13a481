"""Rules, assignment to others, moves that land in turn, and births on full cells."""

import collections
import functools
from typing import Literal

import numpy as np
import pytest

import swarmcore as sc
from tests.compiler.both_ways import agree
from tests.model.rule_worlds import after, column, town

ORDERS = [None, "in_turn", "by_id"]


class Person(sc.State):
    stage: Literal["well", "ill", "immune"] = sc.visible("well")
    money: int = sc.visible(5)
    traced: bool = sc.visible(False)
    household: int = 0
    infector: sc.Ref | None = None
    note: float = 0.0

    def earn(self):
        self.money += 2


def spread(me):
    for other in me.peers("household"):
        if other.stage == "well" and me.random.chance(0.1):
            other.stage, other.infector = "ill", me


def epidemic(order, count):
    class Town(sc.World):
        def setup(self):
            self.people = self.add_population("people", Person, order=order)

        def populate(self):
            self.people.add(count=count, household=np.arange(count) // 6)
            self.people["stage"][::3] = "ill"

        def step(self):
            self.people.ask(spread, where=self.people["stage"] == "ill")

    return Town


@pytest.mark.parametrize("order", ORDERS)
def test_an_epidemic_compiles_and_each_case_has_an_infector_at_home(order, tmp_path):
    world = epidemic(order, 15_000)
    agree(world, 2, threads=(1, 2))
    sim = after(world, 2, compile=True)
    sim.save(tmp_path / "half")
    sim.run(steps=2)
    with sc.load(tmp_path / "half", world=world) as resumed:
        resumed.world.people.shuffle_storage(1)
        resumed.run(steps=2)
        assert resumed.digest() == sim.digest()
    table = sim.table()
    cases = table["infector"] >= 0
    assert cases.sum() == (table["stage"] == "ill").sum() - 5000 > 3000
    assert (table["household"][table["infector"][cases]] == table["household"][cases]).all()


def pay(me, amount, times=1):
    me.money += amount * times


def test_a_rule_is_any_function_of_me():
    class Town(town(Person)):
        wage = 3

        def pay(self, me):
            me.money += self.wage

        def step(self):
            bonus = self.steps
            self.folk.ask(Person.earn)
            self.folk.ask(self.pay)
            self.folk.ask(lambda me: pay(me, bonus))
            self.folk.ask(functools.partial(pay, amount=10, times=bonus), self.folk.ids == 1)
            self.wage += 1

    agree(Town, 3)
    assert column(after(Town, 3), "money") == [29, 89, 29, 29]


def waits(me):
    yield


@pytest.mark.parametrize(
    ("rule", "message"), [("earn", "function of `me`"), (None, "without calling"), (waits, "yield")]
)
def test_what_is_no_rule_is_refused(rule, message):
    with pytest.raises(sc.InputError, match=message):
        after(town(Person, rule))


def test_a_population_of_a_state_alone_has_no_agents_to_act():
    folk = after(town(Person), 0).world.folk
    assert folk.add(2).tolist() == [4, 5] and folk.add(count=1, money=9).tolist() == [6]
    with pytest.raises(sc.InputError, match="ask"):
        folk.act()
    with pytest.raises(sc.InputError, match="count alone"):
        folk.add(sc.Agent, 2)


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        (lambda me: setattr(me, "location", me.location), "use me.move_to(cell)"),
        (lambda me: setattr(me, "cell", me.location), "me.move_to(cell)"),
        (lambda me: setattr(me, "mony", 1), "did you mean 'money'?"),
        (lambda me: me.model, "use me.world"),
        (lambda me: me.random.randint(1, 6), "integer(a, b + 1)"),
        (lambda me: me.world.random.gauss(0, 1), "normal(mean, sd)"),
        (lambda me: me.money.model, "raised by agent 0"),
    ],
)
@pytest.mark.parametrize("compile", [False, True])
def test_an_attribute_from_mesa_is_answered_with_its_equivalent(rule, advice, compile):
    with pytest.raises(AttributeError) as caught:
        after(town(Person, rule, space=sc.Grid((3, 3))), compile=compile)
    assert advice in caught.value.__notes__[0]


def test_an_error_in_a_rule_names_the_state_and_the_rules_own_line():
    def divide(me):
        me.note = 1 / (me.id - 2)

    agree(town(Person, divide), 1, stops=True, fails=ZeroDivisionError)
    with pytest.raises(ZeroDivisionError) as caught:
        after(town(Person, divide))
    assert caught.value.__notes__ == ["raised by agent 2 (Person) at time 1.0"]


class Open(Person, readable=["money", "stage"]):
    pass


class Living(sc.CellActions[Open]):
    def before_turn(self, me):
        if me.id % 2:
            me.remove()

    @sc.action
    def breed(self, me):
        me.note = me.random.random()
        me.spawn(stage="ill")


class BatchLiving(sc.CellBatchActions[Open]):
    def before_turn(self, me):
        me.remove(where=me.id % 2 == 1)

    @sc.action
    def breed(self, me):
        me.note = me.random.random()
        me.spawn(stage="ill")


class Breeder(sc.Agent[Living]):
    def update(self, actions):
        if actions.money == 5 and actions.stage == "well":
            actions.breed()


class Breeders(sc.BatchAgent[BatchLiving]):
    def update(self, actions):
        assert (actions.money == 5).all() and (actions.stage == "well").all()
        actions.breed()


def farm(agent, *rules, **options):
    class Farm(sc.World):
        def setup(self):
            actions, grid = (Living, BatchLiving), sc.Grid((2, 2))
            self.folk = self.add_population("folk", actions, grid, perception=1, **options)

        def populate(self):
            self.folk.add(agent, 4)

        def step(self):
            for rule in rules:
                self.folk.ask(rule)
            if not rules:
                self.folk.act()

    return Farm


def test_an_agent_that_before_turn_removes_gets_no_turn():
    agree(farm(Breeder), 1)
    one, many = after(farm(Breeder)), after(farm(Breeders))
    assert column(one, "id") == column(after(farm(Breeder, order="in_turn")), "id") == [0, 2, 4, 5]
    for name in "id", "stage", "note":
        assert column(many, name) == column(one, name)


@pytest.mark.parametrize("agent", [Breeder, Breeders])
def test_agents_can_be_asked_too_and_their_young_are_of_their_kind(agent):
    def split(me):
        me.spawn(money=me.money + 1)

    agree(farm(agent, split, order=None), 1)
    sim = after(farm(agent, split))
    assert column(sim, "money") == [5] * 4 + [6] * 4 and sim.world.folk.is_kind(agent).all()


@pytest.mark.parametrize(
    ("deed", "error"),
    [
        (lambda actions: actions.household, AttributeError),
        (lambda actions: setattr(actions, "money", 9), sc.IllegalActionError),
        (lambda actions: setattr(actions.neighbors()[0], "traced", True), sc.IllegalActionError),
        (lambda actions: setattr(actions.neighbors()[0], "note", 1), sc.IllegalActionError),
    ],
)
@pytest.mark.parametrize("order", [None, "in_turn"])
@pytest.mark.parametrize("compile", [False, True])
def test_an_agent_reads_only_what_is_readable_and_writes_nothing(deed, error, order, compile):
    class Cheat(sc.Agent[Living]):
        def update(self, actions):
            deed(actions)

    with pytest.raises(error):
        after(farm(Cheat, order=order), compile=compile)


# Assignment


def test_in_turn_an_assignment_is_read_back_by_every_way_of_reading():
    def rob(me):
        ill_before = me.peers("household").where("stage", "==", "ill")
        for other in me.peers("household") if me.id == 0 else ():
            other.money -= 2
            other.stage, other.note = "ill", 0.5
            me.money += me.find(other.id).money
        me.note += me.peers("household").sum("money") + 100 * len(ill_before)
        me.note += 1000 * len(me.peers("household").where("stage", "==", "ill"))

    agree(town(Person, rob, count=3, order="by_id"), 1)
    sim = after(town(Person, rob, count=3, order="by_id"))
    assert column(sim, "money") == [11, 3, 3] and column(sim, "note") == [2006, 1114.5, 1114.5]


def test_in_turn_a_hidden_column_can_be_read_back_once_it_is_assigned():
    def mark(me):
        other = me.find(1 - me.id)
        other.infector = me
        me.traced = other.infector is me

    assert column(after(town(Person, mark, count=2, order="by_id")), "traced") == [True, True]


def test_together_one_turn_wins_all_that_it_assigned_and_other_columns_still_apply():
    def visit(me):
        first = me.find(0)
        if me.id == 4:
            first.traced = True
        elif me.id:
            first.infector = me
            first.stage = "well"
            first.stage = "ill" if me.id % 2 else "immune"
            assert first.stage == "well"

    winners = collections.Counter()
    for seed in range(90):
        first = after(town(Person, visit, count=5), seed=seed, compile=seed < 3).world.folk.get(0)
        assert first.traced and first.stage == ("ill" if first.infector.id % 2 else "immune")
        winners[first.infector.id] += 1
    assert min(winners[id] for id in (1, 2, 3)) > 15


def with_fields(world):
    world.grass = world.add_field("grass", world.folk.space, int, 3)
    world.burnt = world.add_field("burnt", world.folk.space, bool)


def on_a_line(*rules, at, length=4, capacity=None, **options):
    options = {"perception": 1, "mobility": 1} | options
    grid, at = sc.Grid((length, 1), capacity=capacity), [(x, 0) for x in at]
    return town(Person, *rules, space=grid, at=at, setup=with_fields, **options)


@pytest.mark.parametrize("order", [None, "together"])
@pytest.mark.parametrize("compile", [False, True])
def test_together_a_number_of_another_cannot_be_assigned(order, compile):
    def rob(me):
        me.neighbors()[0].money -= 1

    def mow(me):
        me.location.grass = 0

    for rule in rob, mow:
        with pytest.raises(sc.IllegalActionError, match=r"me\.add or me\.take.*in_turn"):
            after(on_a_line(rule, at=[0, 1], order=order), compile=compile)


@pytest.mark.parametrize("order", ORDERS)
def test_a_field_can_be_assigned(order):
    def burn(me):
        for cell in me.perceived_cells():
            cell.burnt = True
        me.note = me.perceived_cells().sum("burnt")

    sim = after(on_a_line(burn, at=[0], order=order))
    assert sim.world.burnt.values.ravel().tolist() == [True, True, False, False]
    assert column(sim, "note") == [2 if order else 0]


def test_the_place_of_another_cannot_be_assigned():
    def push(me):
        me.neighbors()[0].location_id = 3

    with pytest.raises(sc.IllegalActionError, match="place"):
        after(on_a_line(push, at=[0, 1], order="in_turn"))


# Moves


@pytest.mark.parametrize("perception", [1, sc.Moore(1, own=False)])
def test_in_turn_a_move_lands_before_the_turn_senses_again(perception):
    def graze(me):
        left = me.neighbors()
        me.move_to(2)
        me.note = 10 * left[0].id + me.neighbors()[0].id + 100 * me.position[0]
        me.take(me.location, grass=me.location.grass, gain={"money": 1})
        me.take(me.neighbors()[0], money=2)

    def first_grazes(me):
        if me.id == 0:
            graze(me)

    world = on_a_line(first_grazes, at=[1, 0, 3], order="in_turn", perception=perception)
    agree(world, 1)
    sim = after(world)
    assert column(sim, "note") == [212, 0, 0] and column(sim, "money") == [8, 5, 3]
    assert sim.world.grass.values.ravel().tolist() == [3, 3, 0, 3]


def test_in_turn_two_moves_do_not_double_the_range():
    def run(me):
        me.move_to(me.mobility_field()[-1])
        me.note = me.mobility_field().min("dx")
        me.move_to(me.mobility_field()[-1])

    def run_on(me):
        me.move_to(1)
        me.move_to(2)

    sim = after(on_a_line(run, at=[1], order="in_turn"))
    assert (column(sim, "x"), column(sim, "note")) == ([2], [-2])
    with pytest.raises(sc.OutOfMobilityFieldError):
        after(on_a_line(run_on, at=[0], order="in_turn"), compile=True)


def test_in_turn_a_move_lands_in_continuous_space():
    def approach(me):
        if me.id == 0:
            me.move((1.5, 0))
            me.note = me.position[0] + 10 * len(me.neighbors()) + 100 * me.max_move
            me.move((0, 0.5))

    options = {"space": sc.ContinuousSpace((9, 9)), "sight": 1, "max_speed": 2, "order": "in_turn"}
    world = town(Person, approach, at=[(1, 1), (3, 1)], **options)
    agree(world, 1)
    sim = after(world)
    assert column(sim, "note")[0] == 62.5 and sim.world.folk.get(0).position == (2.5, 1.5)


@pytest.mark.parametrize("kills_first", [True, False])
def test_in_turn_a_hunter_takes_the_place_of_its_prey_and_leaves_a_young(kills_first):
    def hunt(me):
        if me.id == 0:
            prey = me.neighbors()[0]
            if kills_first:
                me.kill(prey, money=1)
            me.move_to(prey.location)
            me.kill(prey, money=1)
            me.spawn()

    sim = after(on_a_line(hunt, at=[0, 1], capacity=1, order="by_id"))
    assert (column(sim, "id"), column(sim, "x"), column(sim, "money")) == ([0, 2], [1, 0], [6, 5])
    assert sim.failed == {"claims": kills_first, "births": 0, "moves": 0, "additions": 0}


# Births where a cell holds one


def moves_and_breeds(me):
    me.spawn()
    me.move_to(me.location_id + 1)


def breeds_behind(me):
    behind = me.location
    me.move_to(me.location_id + 1)
    me.spawn(at=behind)
    me.spawn(at=behind)


def is_replaced(me):
    me.remove()
    me.spawn()
    me.spawn()


def moves_and_splits(me):
    me.move_to(me.location_id + 1)
    is_replaced(me)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("rule", "places", "failed"),
    [
        (moves_and_breeds, {0: 2, 1: 1}, 0),
        (breeds_behind, {0: 2, 1: 1}, 1),
        (is_replaced, {1: 1}, 1),
        (moves_and_splits, {1: 2, 2: 1}, 0),
    ],
)
def test_a_young_gets_the_place_that_its_parent_gives_up(rule, places, failed, order):
    sim = after(on_a_line(rule, at=[1], capacity=1, order=order))
    assert dict(zip(column(sim, "id"), column(sim, "x"), strict=True)) == places
    assert sim.failed["births"] == failed


@pytest.mark.parametrize("order", [None, "by_id"])
def test_a_move_to_a_full_cell_and_its_birth_are_counted(order, tmp_path):
    def first_breeds(me):
        if me.id == 0:
            moves_and_breeds(me)

    world = on_a_line(first_breeds, at=[0, 1], capacity=1, order=order)
    sim = after(world, 2)
    assert sim.failed == {"claims": 0, "births": 2, "moves": 2, "additions": 0}
    sim.save(tmp_path / "half")
    assert sc.resume(tmp_path / "half", world=world, steps=3)["failed"]["moves"] > 2


@pytest.mark.parametrize("order", ORDERS)
def test_a_birth_that_can_never_succeed_is_an_error(order):
    with pytest.raises(sc.IllegalActionError, match=r"agent 0 \(Person\).*never be born"):
        after(on_a_line(lambda me: me.spawn(), at=[1], capacity=1, order=order))
    sim = after(on_a_line(lambda me: me.spawn(at=None), at=[1], capacity=1, order=order))
    assert sim.failed["births"] == 1
