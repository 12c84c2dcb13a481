"""Columns of categories, references and `int | None`, and the peers that share a value."""

import enum
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
from tests.compiler.both_ways import agree
from tests.model.rule_worlds import after, column, town


class Mood(enum.Enum):
    CALM = "calm"
    CROSS = "cross"


class Rank(enum.IntEnum):
    LOW = -1
    HIGH = 5


Many = enum.Enum("Many", [f"M{k}" for k in range(60)])
WORDS = ["well", "ill"]


class Row(sc.State):
    stage: Literal["well", "ill"] = sc.visible("well")
    mood: Mood | None = sc.visible(None)
    rank: Rank = sc.visible(Rank.LOW)
    spin: Literal[-1, 1] = sc.visible(1)
    many: Many = sc.visible(Many.M0)
    school: int | None = sc.visible(None)
    boss: sc.Ref | None = sc.visible(None)
    team: int = 0


@pytest.fixture
def folk():
    return after(town(Row), 0).world.folk


def test_the_world_reads_and_writes_values(folk):
    folk["stage"][folk.ids > 1] = "ill"
    folk["mood"] = [Mood.CALM, "CROSS", "calm", None]
    folk["rank"][0], folk["school"] = 5, pd.Series([3, None, 3, 2**60 + 1], [9, 8, 7, 6], "Int64")
    folk["spin"] *= -1
    folk.get(0).boss = folk.get(3)
    assert list(folk["stage"]) == ["well", "well", "ill", "ill"] and folk["stage"][3] == "ill"
    assert (folk["mood"] != Mood.CALM).tolist() == [False, True, False, True]
    assert np.isin(folk["stage"], ["ill"]).sum() == folk.count(folk["stage"] == "ill") == 2
    assert (folk.sum("rank"), folk.sum(folk["spin"]), folk.count(folk["rank"] > 0)) == (2, -4, 1)
    assert folk.max("school", where=folk["school"] != None) == 2**60 + 1  # noqa: E711
    first = folk.get(0)
    assert first.mood is Mood.CALM and first.rank is Rank.HIGH and first.boss == folk.get(3)
    table = {name: values.tolist() for name, values in folk.table().items()}
    assert table["mood"] == ["CALM", "CROSS", "CALM", None] and table["rank"][:2] == ["HIGH", "LOW"]
    assert table["school"] == [3, None, 3, 2**60 + 1] and table["boss"] == [3, -1, -1, -1]
    folk.remove([3])
    assert first.boss is None and (folk["boss"] == None).all()  # noqa: E711


@pytest.mark.parametrize(
    ("deed", "message"),
    [
        (lambda folk: folk["stage"] == "il", "no category 'il'; give one of 'well', 'ill'"),
        (lambda folk: folk["stage"].fill(1), "no category 1"),
        (lambda folk: folk.add(count=2, stage=["ill", None]), "1 missing"),
        (lambda folk: folk.add(rank=0), "Rank.LOW, Rank.HIGH"),
        (lambda folk: folk["spin"].__iadd__(1), "no category 2"),
        (lambda folk: folk.add(school=0.5), "integers or None"),
        (lambda folk: folk.add(boss="Ann"), "refers to an agent"),
        (lambda folk: folk.sum("stage"), "no total"),
        (lambda folk: folk.mean("school"), "no total"),
    ],
)
def test_what_a_column_cannot_hold_or_do_is_refused(folk, deed, message):
    before = {name: values.tolist() for name, values in folk.table().items()}
    with pytest.raises(sc.InputError, match=message):
        deed(folk)
    assert {name: values.tolist() for name, values in folk.table().items()} == before


def mingle(me):
    see = lambda value: me.world.log("seen", value=value)  # noqa: E731
    near = me.neighbors()
    other = near.choice()
    see((me.stage, me.mood, me.rank, me.spin, me.many, me.school, me.rank + me.spin))
    see((other.stage == me.stage, other.mood is None, other.rank > me.rank, other.mood != me.mood))
    see((me.count_equal("stage", me.stage), len(near.where("mood")), near.sum("rank", "spin")))
    see((near.where("mood", "==", Mood.CROSS).ids, near.where("school", "!=", me.school).ids))
    see((near.where("boss", "==", me).ids, near.where("boss").ids, me.peers("boss").ids))
    see((other.boss == me, other.boss is me, me.boss in near, me.boss and me.boss.id))
    see((me.peers("mood").ids, me.peers("school").ids, me.peers("stage").ids))
    me.stage, me.mood = me.random.choice(WORDS), me.random.choice([Mood.CALM, Mood.CROSS, None])
    me.rank, me.spin = Rank.HIGH if other.spin > 0 else -1, -other.spin
    me.school = me.random.integer(0, 2) if me.mood else None
    me.many = Many.M59 if me.spin > 0 else other.many
    other.boss, other.mood = me.random.choice([me, None, me.boss]), me.mood
    if me.random.chance(0.1):
        me.remove()
        me.spawn(boss=other, stage="ill", school=me.school)


@pytest.mark.parametrize("order", [None, "in_turn"])
def test_turns_see_the_same_interpreted_and_compiled(order):
    agree(town(Row, mingle, space=sc.Grid((3, 3)), count=14, perception=2, order=order), 6)


def test_a_reference_reads_as_a_neighbour_or_none_once_it_is_gone():
    def follow(me):
        me.team = -1 if me.boss is None else me.boss.spin + 10 * me.boss.id
        if me.id == 1:
            me.remove()

    world = town(Row, follow, columns={"boss": [1, 2, 2, None]})
    assert column(after(world), "team") == [11, 21, -1]
    assert column(after(world, 2), "team") == [-1, 21, -1]


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda me: setattr(me, "stage", "il"), "no category 'il'"),
        (lambda me: setattr(me, "spin", me.id), "no category 0"),
        (lambda me: setattr(me.anyone(), "mood", "calm"), "Mood.CALM"),
        (lambda me: setattr(me, "boss", me.location), "refers to an agent"),
        (lambda me: me.neighbors().where("stage", "==", "il"), "no category"),
        (lambda me: me.neighbors().where("stage", "<", "ill"), "no order"),
        (lambda me: me.neighbors().max("school"), "no sum"),
        (lambda me: me.peers("tean"), "team"),
    ],
)
def test_a_turn_cannot_misuse_them(rule, message, compile):
    with pytest.raises((sc.InputError, sc.IllegalActionError), match=message):
        after(town(Row, rule, space=sc.Grid((1, 1)), perception=0), compile=compile)


def test_populations_may_give_one_name_different_categories():
    class Beast(sc.State):
        stage: Literal["ill", "wild"] = sc.visible("ill")

    def count(me):
        me.team = me.count_equal("stage", "ill")

    def setup(world):
        world.beasts = world.add_population("beasts", Beast, world.folk.space)

    class Town(town(Row, count, space=sc.Grid((1, 1)), count=2, perception=0, setup=setup)):
        def populate(self):
            super().populate()
            self.beasts.add(count=4, stage=["ill", "ill", "ill", "wild"])

    agree(Town, 1)
    assert list(after(Town).world.folk["team"]) == [3, 3]


def test_a_batch_and_the_world_compare_categories_too(scene):
    class Meeting(sc.CellBatchActions[Row]):
        @sc.action
        def meet(self, me):
            other = me.neighbors().nearest()
            me.team = me.neighbors().where("stage", "==", me.stage).count()
            me.stage[other["stage"] == "ill"] = "ill"
            me.assign(other, where=me.id == 0, mood=Mood.CROSS, boss=me.id)

    class Crowd(sc.BatchAgent[Meeting]):
        def update(self, actions):
            actions.meet()

    columns = {"stage": ["well", "ill", "ill"]}
    sim = scene(Crowd, Meeting, sc.Grid((1, 1)), count=3, perception=0, columns=columns)
    assert sim.world.folk.neighbors().where("stage", "==", "ill").count().tolist() == [2, 1, 1]
    sim.step()
    assert (column(sim, "team"), column(sim, "stage")) == ([0, 1, 1], ["ill"] * 3)
    assert (column(sim, "mood"), column(sim, "boss")) == ([None, "CROSS", None], [-1, 0, -1])


def test_a_checkpoint_keeps_categories_by_name(tmp_path):
    def world_with(*names):
        state = type("Row", (sc.State,), {"__annotations__": {"stage": Literal[names]}})
        return town(state, count=2, columns={"stage": ["ill", "well"]})

    after(world_with("well", "ill", "dead"), 0).save(tmp_path / "saved")
    with sc.load(tmp_path / "saved", world=world_with("new", "ill", "well")) as sim:
        assert column(sim, "stage") == ["ill", "well"]
    with pytest.raises(sc.InputError, match="category 'ill'"):
        sc.load(tmp_path / "saved", world=world_with("well", "sick"))


# Peers


def regroup(me):
    me.world.log("peers", id=me.id, team=me.team, ids=me.peers("team").ids)
    how, team, other = me.random.integer(0, 8), me.random.integer(0, 4), me.peers("team").choice()
    if how < 2:
        me.team = team
    elif how == 2 and other is not None:
        me.add(other, team=1)
    elif how == 3 and other is not None and me.world.folk.order != "together":
        other.team = team
    elif how == 4:
        me.spawn(team=team)
    elif how == 5:
        me.remove()
    me.world.log("deed", id=me.id, how=how, team=team, other=other and other.id)
    me.world.log("peers", id=me.id, team=me.team, ids=me.peers("team").ids)


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(["together", "in_turn"]), st.booleans())
def test_peers_equal_a_search_of_all_through_every_change(seed, order, compile):
    class Town(town(Row, count=30, order=order)):
        def step(self):
            self.folk["team"][:: self.steps + 1] = self.steps % 3
            self.folk.shuffle_storage(seed) if self.steps % 2 else None
            self.teams = dict(zip(self.folk.ids.tolist(), self.folk["team"].tolist(), strict=True))
            self.next_id, self.later = max(self.next_id, max(self.teams) + 1), lambda: None
            self.folk.ask(regroup)

        next_id, transient = 0, ("later",)

        def log(self, table, id, team, ids=None, how=None, other=None):
            if table == "peers":
                assert ids == [k for k, each in self.teams.items() if each == team and k != id]
                self.later, _ = lambda: None, self.later()
            elif order == "in_turn":
                self.apply(id, how, team, other)

        def apply(self, id, how, team, other):
            def later():
                if how == 2 and other is not None:
                    self.teams[other] += 1
                if how == 4:
                    self.teams[self.next_id], self.next_id = team, self.next_id + 1
                if how == 5:
                    del self.teams[id]

            if how < 2 or (how == 3 and other is not None):
                self.teams[id if how < 2 else other] = team
            self.later = later

    assert after(Town, 4, seed=seed, compile=compile).agent_steps > 60


@pytest.mark.parametrize("order", [None, "in_turn"])
def test_peers_are_the_same_compiled(order):
    agree(town(Row, regroup, count=40, order=order), 6)


@pytest.mark.parametrize("order", [None, "by_id"])
def test_those_whose_boss_is_gone_have_no_peers(order):
    def count(me):
        me.team = len(me.peers("boss"))

    def leave(me):
        if me.id == 0:
            me.remove()

    def pond(world):
        world.add_stock("pond", fish=1)

    options = {"count": 6, "columns": {"boss": [None, 0, 0, 1, 1, 1]}, "order": order}
    assert column(after(town(Row, count, **options)), "team") == [0, 1, 1, 2, 2, 2]
    world = town(Row, count, leave, count, setup=pond, **options)
    assert column(after(world), "team") == [0, 0, 2, 2, 2]


def test_together_a_first_query_finds_the_groups_of_the_phases_start():
    def move_on(me):
        if me.id < 4500:
            me.team += 1
        else:
            print(end="")  # so that the interpreter meets the query first
            me.school = len(me.peers("team"))

    world = town(Row, move_on, count=4501)
    agree(world, 1, threads=(1, 2), stops=True)
    assert column(after(world), "school")[-1] == 4500
