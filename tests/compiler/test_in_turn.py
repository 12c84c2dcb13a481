"""Turns that change what they see, in any order of deeds, and are then undone."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import swarmcore as sc
from tests.compiler.both_ways import agree, probing, world_of

ANYWHERE = [
    "near = me.neighbors()",
    "rich = me.neighbors().where('coins', '>', 2)",
    "see((near.ids, rich.ids, near.sum('coins'), [o.offset for o in near]))",
    "see((me.position, me.neighbors().ids, me.neighbors().where('lit').ids))",
    "see([(o.position, o.coins, o.lit) for o in me.neighbors()])",
    "for o in me.neighbors().where('coins', '<', 4): o.coins += 2",
    "for o in rich: o.lit, o.secret = not o.lit, o.heat",
    "if o := near.choice(): o.coins = me.coins; me.take(o, coins=1)",
    "if o := me.neighbors().nearest(): me.add(o, coins=1); o.wins = 1",
    "if (o := near.choice()) and me.random.chance(0.1): me.kill(o)",
    "me.coins, me.wins = me.random.integer(0, 5), me.random.integer(0, 2)",
    "see(me.peers('wins').ids)",
    "if me.random.chance(0.1): me.spawn(at=None)",
    "if me.random.chance(0.3): print(end='')",
]
ON_CELLS = [
    "if cell := me.mobility_field().choice(): me.move_to(cell)",
    "if cell := me.random_cell(empty=True): me.move_to(cell)",
    "for cell in me.mobility_field().empty(): me.move_to(cell); see(me.neighbors().ids)",
    "see([(c.id, c.offset, c.is_empty) for c in me.mobility_field()])",
    "see((me.count_equal('coins', me.coins), me.location.id, me.destination.id))",
    "for c in me.perceived_cells().where('grass', '<', 2): c.grass += 1; see(c.agents().ids)",
    "cs = me.mobility_field().filter(lambda c: c.is_empty); see((cs.within(1) or cs).ids)",
    "if c := me.perceived_cells().choice(): me.take(c, grass=1)",
]
IN_THE_PLANE = [
    "dx, dy = me.random.direction(); me.move((dx * me.max_move / 2, dy * me.max_move / 2))",
    "see((me.nearest_wall(), me.wall_distance((1, 0)), me.max_move))",
]
SPACES = {
    "single": (sc.Grid((7, 6), capacity=1), ON_CELLS, {"perception": 1, "mobility": 1}),
    "ring": (
        sc.Grid((5, 4), wrap=True),
        ON_CELLS,
        {"perception": sc.Moore(1, own=False), "mobility": sc.Moore(1, own=False)},
    ),
    "anywhere": (
        sc.Grid((6, 5), capacity=2),
        ON_CELLS,
        {"perception": "reach", "mobility": sc.Anywhere(own=False)},
    ),
    "plane": (sc.ContinuousSpace((6, 6)), IN_THE_PLANE, {"sight": 2, "max_speed": 2}),
}


def check(name, lines):
    space, own, limits = SPACES[name]

    def setup(world):
        if own is ON_CELLS:
            world.add_field("grass", space, int)

    body = "\n".join([*ANYWHERE[:2], *lines, ANYWHERE[3]])
    model = probing("CellActions" if own is ON_CELLS else "ContinuousActions", body)
    agree(world_of(model, space, setup=setup, order="in_turn", **limits), 4, stops=True)


@pytest.mark.parametrize("name", SPACES)
@settings(max_examples=4, phases=[Phase.generate])  # explaining traces, so nothing is compiled
@given(data=st.data())
def test_any_order_of_deeds_gives_the_same_compiled(name, data):
    lines = st.sampled_from(ANYWHERE) | st.sampled_from(SPACES[name][1])
    check(name, data.draw(st.lists(lines, min_size=4, max_size=9)))


@pytest.mark.parametrize("name", SPACES)
def test_all_deeds_are_undone_by_a_stop_at_the_end(name):
    check(name, [*ANYWHERE[5:7], *SPACES[name][1], *ANYWHERE])
