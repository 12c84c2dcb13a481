"""Natural code on categories and references gives the right values, or stops with the remedy."""

import types
from typing import Literal

import numpy as np
import pytest

import swarmcore as sc
from swarmcore.kernel.errors import IllegalActionError, InputError
from tests.model.rule_worlds import after, column, town
from tests.model.test_categories import Mood, Row

both_ways = pytest.mark.parametrize("compile", [False, True])
PLAY = types.SimpleNamespace(stage="lit")


def own_typo(me):
    me.team = me.stage == "il"


def typo_of_a_peer(me):
    for other in me.peers("team").shuffled():
        if other.stage in ("well", "il"):
            me.spin = -1


def name_of_a_member(me):
    other = me.peers("team").choice()
    me.team = other.mood != "CALM"


@both_ways
@pytest.mark.parametrize("rule", [own_typo, typo_of_a_peer, name_of_a_member])
def test_a_rule_cannot_compare_with_a_category_that_is_not_there(rule, compile):
    with pytest.raises(InputError, match=r"mistakes.py:\d+: \w+\.\w+ is never .* give one of"):
        after(town(Row, rule), compile=compile)


def test_other_objects_may_have_an_attribute_with_the_name_of_a_category():
    def rule(me):
        for other in me.peers("stage"):
            me.team += other.stage == "well"
        other = PLAY
        me.team += (other.stage == "lit") + (PLAY.stage == "lit") + (me.stage != "ill")

    assert column(after(town(Row, rule)), "team") == [6] * 4


def test_a_rule_may_name_the_categories_of_another_population():
    class Named(sc.State):
        stage: Literal["il"] = "il"

    world = town(Row, own_typo, setup=lambda world: world.add_population("others", Named))
    assert list(after(world).world.folk["team"]) == [0] * 4


def test_isin_takes_categories_as_equality_does():
    folk = after(town(Row, columns={"mood": ["CALM", "CROSS", None, "CALM"]}), 0).world.folk
    assert np.isin(folk["mood"], ["CALM"]).tolist() == [True, False, False, True]
    assert np.isin(folk["mood"], {Mood.CROSS, None}).tolist() == [False, True, True, False]
    assert np.isin(folk["mood"][1:], "CALM", invert=True).tolist() == [True, True, False]
    assert np.isin(folk["rank"], ["LOW"]).all() and not np.isin(folk["mood"], []).any()
    assert np.concatenate([folk["stage"], np.unique(folk["stage"])]).tolist() == ["well"] * 5
    with pytest.raises(InputError, match="no category 'CLAM'"):
        np.isin(folk["mood"], ["CLAM"])


def test_a_reference_is_no_index():
    columns = {"boss": [None, 3, None, 2], "team": [10, 11, 12, 13]}
    folk = after(town(Row, columns=columns), 0).world.folk
    folk.remove([0])
    with pytest.raises(InputError, match=r"pop.index\(pop\['boss'\]\[has\]\)"):
        folk["team"][folk["boss"]]
    with pytest.raises(InputError, match="indexed by position"):
        folk["stage"][folk["boss"]] = "ill"
    has = folk["boss"] != None  # noqa: E711
    assert folk["team"][folk.index(folk["boss"][has])].tolist() == [13, 12]


@both_ways
@pytest.mark.parametrize(
    ("name", "remedy"), [("school", "'school', '!=', None"), ("stage", "'stage', '==', 'ill'")]
)
def test_where_needs_a_value_if_it_could_mean_several(name, remedy, compile):
    def rule(me):
        me.team = len(me.peers("stage").where(name))

    with pytest.raises(IllegalActionError, match=remedy):
        after(town(Row, rule), compile=compile)


def test_where_alone_leaves_out_none_for_a_whole_population():
    columns = {"boss": [None, 0, 0], "mood": ["CALM", None, None]}
    world = town(
        Row, space=sc.Grid((3, 1)), at=[(0, 0), (1, 0), (2, 0)], columns=columns, perception=2
    )
    near = after(world, 0).world.folk.neighbors()
    assert near.where("boss").count().tolist() == [2, 1, 1]
    assert near.where("mood").count().tolist() == [0, 1, 1]
    with pytest.raises(IllegalActionError, match="None or 0"):
        near.where("school")


@both_ways
@pytest.mark.parametrize(
    ("rule", "remedy"),
    [
        (lambda me: setattr(me.peers("team")[0], "stag", "ill"), "correct 'stag', or declare it"),
        (lambda me: setattr(me.peers("team")[0], "location", me.location), r"place\(\)"),
        (lambda me: setattr(me.peers("team")[0], "position", (0, 0)), r"place\(\)"),
    ],
)
def test_a_bad_assignment_to_another_gives_the_remedy(rule, remedy, compile):
    with pytest.raises(AttributeError, match=remedy):
        after(town(Row, rule, space=sc.Grid((3, 3))), compile=compile)


def test_a_function_for_where_gives_the_remedy():
    with pytest.raises(InputError, match="where is a function; give a mask"):
        after(town(Row), 0).world.folk.ask(print, where=lambda me: me.team > 0)


def refer_ahead(me):
    me.boss = me.id + 1


def make_another_refer_ahead(me):
    me.peers("team")[0].boss = 4


@both_ways
@pytest.mark.parametrize(
    "rule", [refer_ahead, make_another_refer_ahead, lambda me: me.spawn(boss=99)]
)
def test_a_turn_cannot_refer_to_an_id_that_is_not_issued(rule, compile):
    with pytest.raises(InputError, match="none has had the id"):
        after(town(Row, rule), compile=compile)


@pytest.mark.parametrize(
    "deed",
    [
        lambda folk: folk.__setitem__("boss", [0, 1, 2, 4]),
        lambda folk: folk["boss"].fill(4),
        lambda folk: setattr(folk.get(0), "boss", 4),
        lambda folk: folk.add(count=2, boss=[5, 6]),
        lambda folk: folk.spawn(folk.ids == 0, boss=99),
    ],
)
def test_the_world_cannot_refer_to_an_id_that_is_not_issued(deed):
    folk = after(town(Row), 0).world.folk
    with pytest.raises(InputError, match="none has had the id"):
        deed(folk)
    folk.remove([3])
    folk.add(count=3, boss=[6, 3, 4])
    assert list(folk["boss"]) == [-1, -1, -1, 6, 3, 4]


@pytest.mark.parametrize(
    "deed",
    [
        lambda me: setattr(me, "boss", me.id + 1),
        lambda me: me.assign(me.neighbors().nearest(), boss=3),
        lambda me: me.spawn(boss=3),
    ],
)
def test_a_batch_cannot_refer_to_an_id_that_is_not_issued(scene, deed):
    class Meeting(sc.CellBatchActions[Row]):
        @sc.action
        def meet(self, me):
            deed(me)

    class Crowd(sc.BatchAgent[Meeting]):
        def update(self, actions):
            actions.meet()

    with pytest.raises(InputError, match="none has had the id 3"):
        scene(Crowd, Meeting, sc.Grid((1, 1)), count=3, perception=0).step()
