"""Fields on cells, as worlds and agents read and change them."""

import math

import numpy as np
import pytest

import swarmcore as sc


class Belly(sc.State):
    sugar: float = 0.0
    energy: int = 0


class Free(sc.CellActions[Belly]):
    @sc.action
    def do(self, me, deed):
        deed(me)


@pytest.fixture
def meadow(scene):
    def make(deed=id, space=None, **options):
        space = sc.Grid((4, 3)) if space is None else space

        def setup(world):
            world.sugar = world.add_field("sugar", space)
            world.grass = world.add_field("grass", space, bool, True)
            world.timer = world.add_field("timer", space, int, 3, visible=False)

        options = {"perception": 1, "mobility": 2} | options
        return scene(lambda self, actions: actions.do(deed), Free, space, setup=setup, **options)

    return make


def test_agents_read_what_the_world_wrote(meadow):
    read = []

    def deed(me):
        cells = me.perceived_cells()
        read.append([me.location.sugar, cells.sum("sugar"), cells.where("grass").ids])

    sim = meadow(deed, at=[(0, 1)])
    sim.world.sugar.values = np.arange(12).reshape(4, 3)
    sim.step()
    sim.world.sugar.values += 1
    sim.world.grass[1] = False
    sim.step()
    assert read == [[1, 15, [0, 1, 2, 3, 4, 5]], [2, 21, [0, 1, 2]]]


@pytest.mark.parametrize(
    "peek",
    [
        lambda me: me.location.timer,
        lambda me: me.perceived_cells().sum("timer"),
        lambda me: me.perceived_cells().where("timer"),
        lambda me: me.mobility_field()[-1].sugar,
        lambda me: me.mobility_field().max("sugar"),
        lambda me: me.mobility_field().where("sugar"),
        lambda me: (me.move_to(6), me.destination.sugar),
    ],
)
def test_a_hidden_field_or_an_unperceived_cell_cannot_be_read(meadow, peek):
    with pytest.raises(sc.IllegalActionError):
        meadow(peek, at=[(0, 0)]).step()


def test_a_cell_cannot_be_written_to(meadow):
    sim = meadow(lambda me: setattr(me.location, "sugar", 5))
    with pytest.raises((AttributeError, sc.IllegalActionError)):
        sim.step()
    assert sim.world.sugar.sum() == 0


def test_the_array_is_out_of_reach_during_a_phase(meadow):
    with pytest.raises(sc.StateError):
        meadow(lambda me: me.world.sugar.values).step()


def test_additions_merge_exactly_and_show_after_the_phase(meadow):
    amounts = [1e100, 0.1, -1e100, 0.2, 0.3]

    def deed(me):
        me.add(me.location, sugar=amounts[me.id], timer=2)
        assert me.location.sugar == 0

    sim = meadow(deed, at=[(1, 2)] * 5)
    sim.step()
    assert (sim.world.sugar[1, 2], sim.world.timer[1, 2]) == (math.fsum(amounts), 13)


def test_additions_to_perceived_and_unperceived_cells_merge(meadow):
    def deed(me):
        me.add(me.mobility_field().where("id", "==", 0)[0], sugar=[1e100, 1, -1e100][me.id])

    sim = meadow(deed, at=[(0, 0), (2, 0), (1, 0)])
    sim.step()
    assert sim.world.sugar[0, 0] == 1


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_a_cell_serves_whole_claims_by_lot_until_it_runs_out(meadow, order):
    served = np.zeros(4)
    for seed in range(100):
        sim = meadow(
            lambda me: me.take(me.location, sugar=2), at=[(1, 1)] * 4, order=order, seed=seed
        )
        sim.world.sugar[1, 1] = 5
        sim.step()
        assert sorted(sim.table()["sugar"]) == [0, 0, 2, 2] and sim.world.sugar.sum() == 1
        served += sim.table()["sugar"] > 0
    assert (abs(served - 50) < 18).all()


def test_what_the_taker_has_no_column_for_is_used_up(meadow):
    sim = meadow(
        lambda me: me.take(me.location, grass=1, timer=-7, gain={"energy": 5}), at=[(1, 1)] * 3
    )
    sim.step()
    assert sorted(sim.table()["energy"]) == [0, 0, 5]
    assert (sim.world.grass.sum(), sim.world.timer[1, 1]) == (11, 10)


@pytest.mark.parametrize(
    ("space", "around"),
    [
        (sc.Grid((5, 5)), 8),
        (sc.Grid((3, 3, 3)), 26),
        (sc.HexGrid((5, 5)), 6),
        (sc.Graph.ring(9, 4), 4),
    ],
)
def test_diffusion_shares_equally_and_decay_takes_a_share(meadow, space, around):
    sugar, centre = meadow(space=space).world.sugar, len(space) // 2
    sugar.values.flat[centre] = 8
    sugar.diffuse(0.5)
    expected = np.zeros(len(space))
    expected[space.around(centre, 1)], expected[centre] = 4 / around, 4
    assert sugar.values.ravel() == pytest.approx(expected)
    sugar.decay(0.25)
    assert sugar.sum() == pytest.approx(6)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda world: world.sugar.diffuse(1.5),
        lambda world: world.sugar.decay(np.nan),
        lambda world: world.timer.decay(0.5),
        lambda world: world.grass.diffuse(0.5),
        lambda world: setattr(world.sugar, "values", [1, 2, 3]),
    ],
)
def test_misuse_is_refused(meadow, misuse):
    with pytest.raises(sc.InputError):
        misuse(meadow().world)


@pytest.mark.parametrize("name", ["id", "distance", "is_empty", "agents", "two words", "folk"])
def test_a_name_that_is_taken_is_refused(scene, name):
    grid = sc.Grid((2, 2))
    with pytest.raises(sc.InputError):
        scene(id, Free, grid, setup=lambda world: world.add_field(name, grid))


def test_fields_and_their_draws_are_restored_and_digested(meadow):
    def grow(sim):
        world = sim.world
        world.sugar.values += world.sugar.random.random()
        world.grass.values = world.grass.random.chance(0.5)
        return sim.digest()

    first, second = meadow(), meadow(seed=2)
    assert first.digest() != grow(first)
    assert len(np.unique(first.world.sugar.values)) == 12
    second.restore(first.state())
    assert grow(first) == grow(second)
