import math

import numpy as np
import pyproj
import pytest
import shapely
from area_scenes import UTM, Person, X, Y, hill, made, region_map, simulate, squares
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore.canvas import Image


def with_water(self):
    self.ground = maps.Raster(self, hill(), name="ground")
    self.water = self.add_field("water", self.ground)
    self.people = self.add_population("people", Person, self.ground, perception=1)


@pytest.fixture(scope="module")
def ground():
    return made(maps.Raster, hill())


quarters = st.integers(-8, 56).map(lambda k: k * 6.25)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(quarters, quarters)
def test_a_point_is_in_the_last_square_that_holds_it(ground, x, y):
    point = X + x, Y + y
    holders = np.flatnonzero(shapely.intersects_xy(squares(12, 8, 25), *point))
    cell = holders[-1] if len(holders) else None
    value = math.nan if cell is None else hill().values.flat[cell]
    assert ground.cell_at(point) == ground.cell_at(np.array(point)) == cell
    assert ground.cell_at([point]).tolist() == [-1 if cell is None else cell]
    np.testing.assert_equal([ground.at(point), *ground.at([point])], [value, value])


def test_odd_points(ground):
    odd = [(math.nan, Y), (X, math.inf), (-1e308, 1e308)]
    assert np.isnan([*ground.at(odd), *map(ground.at, odd)]).all()
    assert ground.at([]).shape == (0,)
    assert ground.at(np.zeros((3, 4, 2)), 7).tolist() == [[7] * 4] * 3
    for wrong in 5, (1, 2, 3), "here", None:
        with pytest.raises(sc.InputError, match="not a point"):
            ground.at(wrong)


def test_cells_without_data_are_blocked_for_agents_and_for_every_field():
    world = simulate(with_water).world
    assert np.array_equal(world.ground.blocked, np.isnan(hill().values))
    gap = world.ground.centre(world.ground.id_of((3, 3)))
    assert math.isnan(world.water.at(gap))
    assert world.water.at(gap, default=-1) == -1
    assert world.ground.field.sum() == pytest.approx(np.nansum(hill().values))
    with pytest.raises(sc.InputError, match="blocked"):
        world.people.add(1, at=(3, 3))


def test_a_change_shows_in_points_and_features_but_not_in_the_map():
    world = simulate(with_water).world
    world.ground.values += 1
    world.water[2, 1] = 5
    point = X + 60, Y + 30
    assert (world.ground.at(point), world.water.at(point)) == (3.1, 5)
    assert world.ground.map.values[2, 1] == 2.1
    shapes, columns, crs = world.ground.features()
    (row,) = np.flatnonzero(shapely.intersects_xy(shapes, *point))
    assert {name: values[row] for name, values in columns.items()} == {
        "id": 17,
        "ground": 3.1,
        "water": 5,
    }
    assert (len(shapes), crs) == (12 * 8 - 3, None)


def test_centres(ground):
    assert ground.bounds == (X, Y, X + 300, Y + 200)
    assert ground.cell_at(ground.centres()).tolist() == list(range(96))
    assert ground.centre(9) == tuple(ground.centres()[9]) == (X + 37.5, Y + 37.5)
    with pytest.raises(sc.InputError, match="no cell -1"):
        ground.centre(-1)


@pytest.mark.parametrize("crs", [None, UTM])
def test_a_raster_like_another(crs):
    def setup(self):
        self.first = first = maps.Raster(self, hill(), crs=crs)
        coarse = maps.RasterMap(np.array([[1.0, 2], [3, 4]]), X - 50, Y + 50, 100)
        self.second = maps.Raster(self, coarse, like=first, name="second", crs=crs)
        self.third = maps.Raster(self, first.values * 2, like=first, name="third")
        with pytest.raises(sc.InputError, match="one value for each cell"):
            maps.Raster(self, np.ones((2, 2)), like=first, name="fourth")

    world, expected = simulate(setup).world, np.full((12, 8), np.nan)
    expected[:2, 2:6], expected[:2, 6:], expected[2:6, 2:6], expected[2:6, 6:] = 1, 2, 3, 4
    assert world.first.bounds == world.second.bounds == world.third.bounds
    np.testing.assert_equal(world.second.values, expected)
    np.testing.assert_equal(world.third.values, hill().values * 2)


def test_totals_by_region():
    def setup(self):
        with_water(self)
        self.zones = maps.Regions(self, region_map(squares(2, 2)))

    world, values = simulate(setup).world, hill().values
    totals = [np.nansum(values[x : x + 4, y : y + 4]) for x in (0, 4) for y in (0, 4)]
    assert world.zones.sum(world.ground) == pytest.approx(totals)
    world.water.values = 1
    assert world.zones.sum(world.water).tolist() == [14, 15, 16, 16]


def test_gaps_and_dry_cells_are_left_clear_and_agents_stand_on_their_cells():
    sim = simulate(with_water)
    sim.world.water[0, 1] = 2
    sim.world.people.add(1, at=(2, 1))
    canvas = sim.paint()
    ground, water = (each for each in canvas.layers if isinstance(each, Image))

    def clear(image):
        return np.array([c[7:] == "00" for c in image.colors.palette])[image.colors.index].T

    assert np.array_equal(clear(ground), sim.world.ground.blocked)
    assert np.argwhere(~clear(water)).tolist() == [[0, 1]]
    assert (np.reshape(water.bounds, (2, 2)) + canvas.origin).ravel().tolist() == [
        X,
        Y,
        X + 300,
        Y + 200,
    ]
    assert (canvas.layers[-1].points + canvas.origin).tolist() == [[X + 62.5, Y + 37.5]]


def test_a_long_raster_is_sampled_for_its_picture():
    layer = maps.RasterMap(np.arange(10_000.0)[:, None], 0, 0, 1)
    image = simulate(lambda self: maps.Raster(self, layer)).paint().layers[1]
    assert image.bounds == (0, 0, 10_000, 1)
    assert image.colors.index.shape == (1, 4096)
    assert np.unique(image.colors.index).tolist() == list(range(255))


def test_agents_are_scattered_by_a_raster_with_gaps_and_their_cells_are_no_points():
    class Town(sc.World):
        def setup(self):
            counts = np.array([[np.nan, 0], [3, 0]])
            self.homes = maps.Raster(self, counts, corner=(5e5, 5e6), cell_size=10, crs=32632)
            self.people = self.add_population("people", sc.State, self.homes)

        def populate(self):
            self.people.add(count=5, at=sc.Scatter(self.homes.values))

    world = sc.Simulation(Town).world
    assert {each.position for each in world.people} == {(1, 0)}
    with pytest.raises(sc.InputError, match=r"\(1, 0\) are the coordinates of a cell"):
        world.people.ask(lambda me: me.world.homes.at(me.position))


@pytest.mark.parametrize(("size", "crs"), [(7, UTM), (70, UTM), (7, 2952)])
def test_a_raster_like_another_keeps_its_total_and_its_place(size, crs):
    counts = np.random.default_rng(1).integers(0, 99, (140 // size,) * 2).astype(float)
    counts[1, 0] = np.nan
    corner = pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform(X + 33, Y + 33)
    options = {"corner": corner, "cell_size": size, "crs": crs}

    def setup(self):
        first = maps.Raster(self, hill(), crs=UTM)
        self.array = maps.Raster(self, counts, like=first, name="a", resampling="sum", **options)
        ready = maps.read_raster(counts, **options)
        self.ready = maps.Raster(self, ready, like=first, name="b", resampling="sum")

    world = simulate(setup).world
    for raster in world.array, world.ready:
        assert raster.field.sum() == pytest.approx(np.nansum(counts), rel=1e-6)
        assert raster.blocked[0].all()
        assert raster.blocked[8:].all()
