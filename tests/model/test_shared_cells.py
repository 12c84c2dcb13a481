"""Agents that share a cell do not hide each other."""

import itertools
import math

import numpy as np
import pytest
from PIL import ImageColor

import swarmcore as sc
from swarmcore.canvas import THEMES, Lines, Markers
from swarmcore.model.painting.seats import take_seats
from swarmcore.render.drawing import draw
from swarmcore.render.replay import Replay


class Body(sc.State):
    ill: bool = False


def town(space, places, **methods):
    """A population for each list of places."""

    class Town(sc.World):
        def setup(self):
            self.all = [self.add_population(f"p{k}", Body, space) for k in range(len(places))]
            self.ties = self.add_links("ties")

        def populate(self):
            for population, at in zip(self.all, places, strict=True):
                population.add(count=len(at), at=at)

    return sc.Simulation(type("Town", (Town,), methods), seed=1)


def layers(canvas):
    return [each for each in canvas.layers if isinstance(each, Markers) and each.ids is not None]


def markers(canvas):
    return {
        id: (tuple(point), size)
        for layer in layers(canvas)
        for id, point, size in zip(
            layer.ids.tolist(),
            layer.points.tolist(),
            np.broadcast_to(layer.size, len(layer.ids)).tolist(),
            strict=True,
        )
    }


def check_apart(found):
    for (a, size), (b, other) in itertools.combinations(found.values(), 2):
        assert math.dist(a, b) >= (size + other) / 2


SPACES = [
    (sc.Grid((3, 3)), (1, 1)),
    (sc.Grid((300, 300)), (1, 1)),
    (sc.Grid((3, 3, 3)), (1, 1, 1)),
    (sc.HexGrid((3, 3)), (1, 1)),
    (sc.Graph.ring(6), 1),
    (sc.Graph(2, [(0, 1)], positions=[(5e6, 5e6), (5e6 + 1, 5e6)]), 1),
]


@pytest.mark.parametrize("counts", [(2,), (1, 1), (7, 30)])
@pytest.mark.parametrize(("space", "cell"), SPACES, ids=repr)
def test_they_are_spread_within_it_whatever_their_rows(space, cell, counts):
    [(middle, whole)] = markers(town(space, [[cell]]).paint()).values()
    sim = town(space, [[cell] * count for count in counts])
    found = markers(sim.paint())
    assert len(found) == sum(counts)
    check_apart(found)
    assert np.abs(np.array([point for point, _ in found.values()]) - middle).max() < 0.625 * whole
    sim.world.all[-1].shuffle_storage()
    assert markers(sim.paint()) == found


def test_seats_are_those_of_a_slow_search():
    random = np.random.default_rng(1)
    cells, ids = random.geometric(0.05, 3000), random.permutation(10**5)[:3000]
    x, y = np.zeros((2, 3000), np.float32)
    largest = take_seats(cells, ids, cells.max() + 1, 1, x, y)
    for cell in set(cells):
        rows, taken = sorted(np.flatnonzero(cells == cell), key=ids.__getitem__), set()
        side = math.ceil(math.sqrt(len(rows)))
        for row in rows:
            seat = next(s for k in itertools.count(ids[row]) if (s := k % side**2) not in taken)
            taken.add(seat)
            wanted = (seat % side + 0.5) / side - 0.5, 0.5 - (seat // side + 0.5) / side
            assert math.dist((x[row], y[row]), wanted) < 1e-6
            assert math.isclose(largest[row], 0.95 / side if side > 1 else math.inf, rel_tol=1e-6)


def test_those_who_stay_keep_their_seats_and_links_end_there():
    sim = town(sc.Grid((3, 3)), [[(1, 1)] * 4], look=lambda self, member: sc.Look(size=2))
    before = markers(sim.paint())
    check_apart(before)
    sim.world.all[0].remove([0])
    sim.world.ties.add([1], [2])
    canvas = sim.paint()
    assert markers(canvas) == {id: before[id] for id in (1, 2, 3)}
    link = [each for each in canvas.layers if isinstance(each, Lines)][-1]
    assert [tuple(end) for end in link.segments[0].tolist()] == [before[1][0], before[2][0]]


def test_tiles_keep_their_cells_beneath_the_others():
    def looks(self, population):
        return sc.Look(shape="square" if population.name == "p1" else "disc")

    sim = town(sc.Grid((2, 1)), [[(0, 0)] * 3, [(0, 0), (1, 0)]], looks=looks)
    tiles, _ = layers(sim.paint())
    assert (tiles.size, sorted(tiles.points.tolist())) == (
        pytest.approx(0.9),
        [[0.5, 0.5], [1.5, 0.5]],
    )


@pytest.mark.parametrize("space", [sc.Grid((2, 2)), sc.ContinuousSpace((2, 2))], ids=repr)
def test_the_rarer_colour_is_on_top(space):
    look = sc.Look("ill", size=lambda all: 0.001 * (1 + all["id"]))
    sim = town(space, [[(1, 1)] * 9], looks=lambda self, population: look)
    sim.world.all[0]["ill"][[0, 4]] = True
    (layer,) = layers(sim.paint())
    assert (set(layer.ids[-2:]), layer.colors.index.tolist()) == ({0, 4}, [0] * 7 + [1] * 2)
    assert layer.size == pytest.approx(0.001 * (1 + layer.ids))


def test_common_colours_stay_mixed():
    canvas, colors = sc.Canvas(), np.r_[2, np.arange(30_001) % 2]
    canvas.markers(
        np.zeros((len(colors), 2)), color=colors, rarest_on_top=True, categories=[*"abc"]
    )
    index = canvas.layers[0].colors.index
    assert index[-1] == 2
    assert index[-1001:-1].mean() == pytest.approx(0.5, abs=0.01)


def test_the_smaller_population_is_on_top():
    canvas = town(sc.Grid((3, 3)), [[(1, 1)], [(1, 1)] * 3]).paint()
    assert [len(layer.ids) for layer in layers(canvas)] == [3, 1]


@pytest.mark.parametrize("hosts", [1000, 50_000])
def test_the_one_ill_host_shows(hosts):
    with sc.Simulation("virus", seed=4, agents={"host": hosts}) as sim:
        canvas = sim.paint()
    canvas.legends.clear()
    pixels = np.asarray(draw(canvas)).astype(int)
    assert (np.abs(pixels - ImageColor.getrgb(THEMES["light"]["bad"])).max(axis=2) < 30).any()


def test_replays_spread_them_too(tmp_path):
    with sc.Simulation("wolfsheep", seed=1) as sim:
        sim.record(tmp_path / "own").close()
        assert markers(Replay(tmp_path / "own").paint(0)) == markers(sim.paint())
    with town(sc.Grid((9, 9)), [[(1, 1)] * 3, [(1, 1), (8, 8)]]) as sim:
        sim.record(tmp_path / "plain").close()
    found = markers(Replay(tmp_path / "plain").paint(0))
    assert len(found) == 5
    check_apart(found)
