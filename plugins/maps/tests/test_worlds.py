"""The worlds `commute` and `flood`."""

import json
import subprocess
import sys

import geopandas
import numpy as np
import pyproj
import pytest
from road_scenes import chain

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore.testing import check_world
from swarmcore_maps.worlds import town

CROSS = [[(11.5, 48.1), (11.504, 48.1)], [(11.502, 48.099), (11.502, 48.101)]]


def ended(world, people, **params):
    agent = {"commute": "commuter", "flood": "evacuee"}[world]
    sim = sc.Simulation(world, seed=1, agents={agent: people}, params=params)
    sim.run(until=20_000)
    return sim


@pytest.fixture
def cross_file(tmp_path):
    lines = [*CROSS, CROSS[0][::-1]]
    features = [
        {
            "type": "Feature",
            "properties": {},
            "geometry": {"type": "LineString", "coordinates": each},
        }
        for each in lines
    ]
    path = tmp_path / "cross.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize("world", ["commute", "flood"])
def test_one_seed_gives_one_result(world):
    checks = ["compiled", "threads", "storage", "resume", "painting", "metrics"]
    params = {"rush": 5} if world == "commute" else {"delay": 5, "rise": 200}
    assert "skipped" not in str(check_world(world, params=params, only=checks))


@pytest.mark.parametrize("size", [3, 4, 9, 30])
def test_the_made_up_town_is_one_piece(size):
    roads = maps.Roads(None, town.streets(size))
    assert roads.pieces.main_nodes.all() and roads.node_count > size * size / 2


def test_everybody_makes_their_trips_on_the_lines_of_a_file(cross_file):
    metrics = ended("commute", 40, roads=cross_file, trips=3).metrics()
    metres = sum(pyproj.Geod(ellps="WGS84").line_length(*np.transpose(line)) for line in CROSS)
    assert (metrics["arrived"], metrics["travelling"]) == (120, 0)
    assert metrics["network_km"] == pytest.approx(metres / 1000, rel=1e-6)


def test_people_slow_each_other_down():
    alone, crowd = (ended("commute", n, roads=chain(1), rush=0, speed=1) for n in (1, 200))
    assert alone.metrics()["trip_time"] == 100
    assert crowd.metrics()["trip_time"] == pytest.approx(200, abs=15)  # half the road is taken


def test_roads_on_which_nobody_can_come_back_are_refused():
    with pytest.raises(sc.InputError, match="oneway=false"):
        ended("commute", 1, roads=chain(two_way=False))


def slope(heights):
    """Along the roads of `chain`, a cell every 100 m, with a node in the middle of each."""
    return maps.RasterMap(np.array(heights, float)[:, None], -50, -50, 100)


def test_a_flooded_dip_cuts_off_those_behind_it():
    options = {"roads": chain(4), "elevation": slope([5, 5, 0, 5, 9]), "shelters": 1}
    start = sc.Simulation("flood", seed=1, agents={"evacuee": 200}, params=options).table()["x"]
    people = ended("flood", 200, **options, level=1, rise=0, delay=0).table()
    expected = np.select([start < 150, start < 250], ["cut_off", "caught"], "safe")
    assert people["stage"].tolist() == expected.tolist()


def test_a_bridge_is_as_high_as_its_ends():
    ground = maps.RasterMap(np.array([[5.0], [0], [9]]), -25, -25, 50)
    options = {"elevation": ground, "shelters": 1, "level": 1, "rise": 0}
    for bridge, safe in ("yes", 50), (None, 14):
        roads = chain(1, bridge=np.array([bridge] * 2, object))
        assert ended("flood", 50, roads=roads, **options).metrics()["safe"] == pytest.approx(
            safe, abs=0 if bridge else 8
        )


def test_a_bridge_of_several_lines_does_not_lie_on_the_river_bed():
    roads = chain(4, bridge=[False] * 2 + [True] * 4 + [False] * 2)
    options = {"elevation": slope([5, 5, 0, 5, 9]), "shelters": 1, "level": 1, "rise": 0}
    assert ended("flood", 50, roads=roads, **options).metrics()["safe"] == 50


def test_another_rise_takes_effect_from_the_level_of_a_checkpoint(tmp_path):
    with sc.Simulation("flood", seed=1, agents={"evacuee": 50}, params={"level": 1}) as sim:
        sim.run(until=600)
        sim.save(tmp_path / "early")
    with sc.load(tmp_path / "early", params={"rise": 12}) as sim:
        sim.run(until=660)
        assert sim.metrics()["level"] == pytest.approx(1 + 1 + 0.2)


def test_the_water_is_as_deep_as_the_ground_is_below_a_level_that_a_what_if_has_lowered(tmp_path):
    with sc.Simulation("flood", agents={"evacuee": 50}, params={"level": 4, "rise": 0}) as sim:
        sim.run(steps=1)
        sim.save(tmp_path / "high")
    with sc.load(tmp_path / "high", params={"level": 2}) as sim:
        sim.run(steps=1)
        assert (sim.world.water.values == np.maximum(2 - sim.world.ground.values, 0)).all()


def test_an_earlier_start_saves_more():
    early, late = (ended("flood", 500, size=10, delay=delay).metrics() for delay in (0, 2000))
    assert early["safe"] > late["safe"] and late["caught"] > early["caught"]


def test_a_run_is_replayed_and_written_without_its_file(cross_file, tmp_path):
    with sc.Simulation(
        "flood", seed=1, agents={"evacuee": 30}, params={"roads": cross_file}
    ) as sim:
        sim.record(tmp_path / "run")
        sim.run(steps=5)
        maps.write_geoparquet(tmp_path / "roads.parquet", sim.world.roads)
        maps.write_geoparquet(tmp_path / "people.parquet", sim.world.people)
        sc.render_to(sim, tmp_path / "live.png", steps=0, size=200)
    cross_file.unlink()
    roads, people = (geopandas.read_parquet(tmp_path / f"{n}.parquet") for n in ("roads", "people"))
    assert len(roads) == 8 and roads.crs == people.crs == "EPSG:32632"
    assert people.distance(roads.union_all()).max() < 1e-6
    sc.render_to(tmp_path / "run", tmp_path / "replay.png", size=200)
    assert (tmp_path / "replay.png").read_bytes() == (tmp_path / "live.png").read_bytes()


def test_listing_the_worlds_loads_no_library_of_maps():
    program = (
        "import sys, swarmcore as sc; sc.Registry.installed().world('flood');"
        "print(sorted({'pyogrio', 'pyproj', 'rasterio', 'scipy'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
