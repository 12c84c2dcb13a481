"""What layers share, and worlds that have several: compiled, resumed, recorded and painted."""

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely
from area_scenes import (
    UTM,
    Person,
    Valley,
    X,
    Y,
    districts,
    hill,
    made,
    region_map,
    simulate,
    squares,
)

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore.canvas import Image, Lines, Markers, Polygons, Text
from swarmcore.render.replay import Replay
from swarmcore.testing import check_world
from swarmcore_maps.atlas import project, shapes_in
from swarmcore_maps.scale_bar import round_length


def digest(steps=4, **options):
    with sc.Simulation(Valley, seed=1, **options) as sim:
        sim.run(steps=steps)
        return sim.digest()


def test_later_layers_are_projected_to_the_system_of_the_first():
    def setup(self):
        self.first = maps.Regions(self, region_map(squares(1, 1)), crs=UTM)
        corner = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(X, Y)
        box = shapely.box(*corner, corner[0] + 0.001, corner[1] + 0.001)
        self.second = maps.Regions(self, region_map([box]), crs=4326, name="second")

    world = simulate(setup).world
    assert pyproj.CRS(world.second.crs) == pyproj.CRS(UTM)
    assert world.second.shapes[0].distance(shapely.Point(X, Y)) < 1e-3


def test_a_world_chooses_its_system_before_its_first_layer():
    def setup(self):
        maps.use_crs(self, 2952)
        self.layer = maps.Regions(self, districts(), crs=UTM)
        maps.use_crs(self, "EPSG:2952")
        with pytest.raises(sc.InputError, match="before making any layer"):
            maps.use_crs(self, UTM)
        with pytest.raises(sc.InputError, match="not projected in metres"):
            maps.use_crs(self, 4326)

    assert pyproj.CRS(simulate(setup).world.layer.crs).to_epsg() == 2952


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"crs": UTM}, {}, "no real place"),
        ({}, {"crs": UTM}, "no real place"),
        ({"crs": UTM}, {"crs": "EPSG:32618"}, r"lies \d+ km from 'regions'"),
        ({}, {"name": "regions"}, "cannot name a layer"),
    ],
)
def test_layers_that_do_not_belong_together_are_refused(first, second, message):
    def setup(self):
        maps.Regions(self, districts(), **first)
        maps.Raster(self, hill(), **second)

    with pytest.raises(sc.InputError, match=message):
        simulate(setup)


def test_a_layer_is_made_in_setup():
    with pytest.raises(sc.StateError, match="setup"):
        maps.Raster(simulate(lambda self: None).world, hill())


def test_notes_are_announced():
    said = []

    def setup(self):
        bow = shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])
        maps.Regions(self, [bow], crs="local", name="farms")

    sc.run(type("Farms", (sc.World,), {"setup": setup}), until=0, listener=said.append)
    assert len(said) == 1
    assert said[0].startswith("farms: repaired")


def test_a_reset_keeps_a_file_but_not_a_map_that_follows_the_seed(tmp_path):
    path = tmp_path / "ground.asc"
    path.write_text("ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 9\n7\n")

    def setup(self):
        self.read = maps.Raster(self, str(path), crs="local")
        self.drawn = maps.Raster(self, [[self.random.random()]], cell_size=9, name="drawn")

    sim = simulate(setup)
    before = sim.world
    sim.reset(seed=2)
    assert sim.world.read.map is before.read.map
    assert sim.world.drawn.map.values != before.drawn.map.values


def test_reading_layers_compiles_and_keeps_the_digest():
    params = {"walkers": 5000}
    with sc.Simulation(Valley, seed=1, params=params, compile=True, threads=2) as sim:
        report = sc.profile(sim, steps=4, lines=False)
        assert sim.digest() == digest(params=params, compile=False)
    assert sorted(kind["native_turns"] for kind in report["classes"]) == [40, 120, 20_000]


def test_compiled_turns_in_turn_read_what_the_one_before_has_added():
    def fill(me):
        me.total = me.world.water.at(me.world.elevation.centre(me.location_id))
        me.add(me.location, water=1)

    with sc.Simulation(Valley, seed=1, compile=True) as sim:
        climbers = sim.world.climbers
        climbers.add(20, at=(0, 0))
        climbers.ask(fill, order="in_turn")
        totals = climbers["total"][climbers["location_id"] == 0]
        assert sorted(totals) == list(range(len(totals)))


def test_compiled_turns_find_regions_on_borders_too():
    def find(me):
        district = me.world.districts.at(me.position)
        me.district = -1 if district is None else district

    with sc.Simulation(Valley, seed=1, compile=True, params={"walkers": 0}) as sim:
        shapes, walkers = sim.world.districts.shapes, sim.world.walkers
        points = shapely.get_coordinates(shapely.segmentize(shapes, 7))
        walkers.add(len(points), at=points)
        walkers.ask(find)
        holds = shapely.intersects_xy(shapes[:, None], *points.T)
        assert (walkers["district"] == np.where(holds.any(axis=0), holds.argmax(axis=0), -1)).all()


def test_a_resume_and_a_what_if_read_the_present_fields(tmp_path):
    with sc.Simulation(Valley, seed=1, compile=True) as sim:
        sim.run(steps=2)
        sim.save(tmp_path / "saved")
    found = []
    for params, compile in ({}, True), ({"rain": 3}, True), ({"rain": 3}, False):
        with sc.load(tmp_path / "saved", world=Valley, params=params, compile=compile) as sim:
            sim.run(steps=2)
            found.append(sim.digest())
    assert digest(compile=False) == found[0] != found[1] == found[2]


def test_layers_in_a_container_are_saved():
    def setup(self):
        self.layers = [maps.Regions(self, districts()), maps.Raster(self, hill())]

    sim = simulate(setup)
    sim.world.layers[1].values += 1
    with sim.fork() as other:
        assert other.world.layers[1].at((X, Y)) == 1
        assert other.world.layers[1] is not sim.world.layers[1]
        assert other.digest() == sim.digest()


def test_check_world():
    check_world(Valley, steps=3)


def test_a_replay_has_the_picture_of_the_run(tmp_path):
    registry = sc.Registry.installed()
    registry.add_world("valley", Valley)
    with sc.Simulation("valley", seed=1, registry=registry) as sim:
        with sim.record(tmp_path / "run"):
            sim.run(steps=2)
        live = sim.paint()
    replay = Replay(tmp_path / "run", registry)
    again = replay.paint(-1)
    assert replay.note is None
    assert (again.bounds, again.legends) == (live.bounds, live.legends)
    for old, new in zip(live.layers, again.layers, strict=True):
        if isinstance(old, Markers):
            assert np.array_equal(old.points[old.ids.argsort()], new.points[new.ids.argsort()])
        elif not isinstance(old, Text):
            assert np.array_equal(old.colors.index, new.colors.index)


def test_rasters_lie_beneath_regions_and_floors_beneath_both():
    with sc.Simulation(Valley, seed=1) as sim:
        layers = sim.paint().layers
    kinds = [type(each) for each in layers]
    assert kinds[:7] == [Polygons] * 3 + [Image, Image, Polygons, Lines]
    assert all(each.colors.palette == ("floor",) for each in layers[:3])
    assert kinds[-3:] == [Markers] * 3


def test_one_scale_bar_is_in_view_beneath_the_map_in_every_frame():
    with sc.Simulation(Valley, seed=1) as sim:
        first, canvas, bottom = sim.paint(), sim.paint(), sim.world.districts.bounds[1]
    (text,) = (each for each in canvas.layers if isinstance(each, Text))
    halves = [each for each in canvas.layers if isinstance(each, Polygons)][-2:]
    assert text.text == "50 m"
    assert np.ptp([each.triangles[..., 0] for each in halves]) == pytest.approx(50)
    assert canvas.bounds == first.bounds
    assert canvas.bounds[1] < text.point[1] - text.size / 2
    assert text.point[1] + text.size / 2 < bottom - canvas.origin[1]


def test_a_closer_view_stays_as_it_is_and_holds_the_scale_bar():
    def paint_background(self, canvas):
        canvas.view((X, Y, X + 40, Y + 40))

    sim = simulate(lambda self: maps.Raster(self, hill()), paint_background=paint_background)
    canvas = sim.paint()
    assert canvas.bounds == (0, 0, 40, 40)
    assert canvas.layers[-1].text == "10 m"
    assert all(0 < each < 40 for each in canvas.layers[-1].point)


@pytest.mark.parametrize(("most", "length"), [(1000, 1000), (999.9, 500), (0.3, 0.2), (7e4, 5e4)])
def test_round_lengths(most, length):
    assert round_length(most) == pytest.approx(length)


def test_a_plane_holds_its_layers_corners():
    layer = made(maps.Regions, region_map([shapely.box(-0.7, 0.1, 1e6 / 3, 0.3)]))
    assert layer.plane() is layer.plane()
    assert layer.plane().contains(layer.bounds[:2])
    assert layer.plane().contains(layer.bounds[2:])


def test_points_and_shapes_are_brought_to_the_system_of_a_map():
    utm = pyproj.CRS(UTM).to_wkt()
    degrees = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(X, Y)
    point = shapely.Point(degrees)
    frame = gpd.GeoDataFrame({"a": [1], "b": [2]}, geometry=[point], crs=4326)
    for given in degrees, point:
        assert project(given, 4326, utm).tolist() == pytest.approx([X, Y], abs=1e-3)
    for given in [degrees], [point], frame, frame.geometry.to_crs(3857):
        np.testing.assert_allclose(project(given, 4326, utm), [[X, Y]], atol=1e-3)
    assert project([], 4326, utm).shape == (0, 2)
    assert np.isnan(project([None, shapely.Point()], 4326, utm)).all()
    for given in point, [point], gpd.GeoSeries([point]):
        assert shapes_in(given, utm).tolist() == [point]
    assert shapes_in(frame, utm)[0].distance(shapely.Point(X, Y)) < 1e-3
    assert shapes_in(frame[:0], utm).shape == (0,)
    for call, message in [
        (lambda: project((X, Y), 4326, utm), "has no place"),
        (lambda: project(degrees, 4326, None), "no real place"),
        (lambda: project(point.buffer(1), 4326, utm), "not a point"),
        (lambda: shapes_in(frame, None), "no real place"),
        (lambda: shapes_in([1, 2], utm), "not a shape"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            call()


@pytest.mark.parametrize(("cls", "source"), [(maps.Raster, hill), (maps.Regions, districts)])
def test_degrees_are_refused_unless_they_are_projected(cls, source):
    layer, point = made(cls, source(), crs=UTM), (X + 160, Y + 60)
    degrees = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(*point)
    series, expected = gpd.GeoSeries([shapely.Point(degrees)], crs=4326), layer.at(point)
    assert layer.at(layer.project(degrees)) == layer.at(shapely.Point(point)) == expected
    assert layer.at(series).tolist() == [expected]
    for wrong in degrees, degrees[::-1], [point, degrees], series[0]:
        with pytest.raises(sc.InputError, match="are degrees"):
            layer.at(wrong)
    np.testing.assert_equal(layer.at((0.0, 0.0)), np.nan if cls is maps.Raster else None)


def test_compiled_turns_miss_a_real_map_but_refuse_degrees():
    def look(me):
        me.total = me.world.ground.at((me.total, 43.6), -79.4)

    def setup(self):
        self.ground = maps.Raster(self, hill(), crs=UTM)
        self.people = self.add_population("people", Person, self.ground.plane())

    methods = {
        "setup": setup,
        "populate": lambda self: self.people.add(5),
        "step": lambda self: self.people.ask(look),
    }
    with sc.Simulation(type("Place", (sc.World,), methods), seed=1, compile=True) as sim:
        assert sc.profile(sim, steps=1, lines=False)["classes"][0]["native_turns"] == 5
        with pytest.raises(sc.InputError, match="are degrees"):
            sim.step()
