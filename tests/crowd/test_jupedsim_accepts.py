"""The layer takes what JuPedSim 1.4.2 takes, and writes the files that it writes."""

import gc
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import pairwise

import h5py
import pytest
import shapely
from shapely import box

import swarmcore_crowd.jupedsim as jps

HALL, EAST = box(0, 0, 10, 4), box(9, 0, 10, 4)
CORNERS = [(4, 1), (5, 1), (5, 3), (4, 3)]


def simulation(geometry=HALL, model="CollisionFreeSpeedModel", **options):
    return jps.Simulation(model=getattr(jps, model)(), geometry=geometry, **options)


def journey(sim, *stages):
    description = jps.JourneyDescription(stages)
    for stage, onward in pairwise(stages):
        description.set_transition_for_stage(stage, jps.Transition.create_fixed_transition(onward))
    return {"journey_id": sim.add_journey(description), "stage_id": stages[0]}


def add(sim, position, way=None, model="CollisionFreeSpeedModel", **parameters):
    way = way or journey(sim, sim.add_exit_stage(EAST))
    given = getattr(jps, f"{model}AgentParameters")(position=position, **way, **parameters)
    return sim.agent(sim.add_agent(given))


def with_gap(width):
    return shapely.union_all([box(0, 0, 4, 4), box(4, 2, 6, 2 + width), box(6, 0, 10, 4)])


def area_of(sim):
    return shapely.from_wkt(sim.get_geometry().as_wkt()).area


# Geometry


@pytest.mark.parametrize("form", [lambda shape: shape, shapely.to_wkt], ids=["shape", "text"])
@pytest.mark.parametrize(
    ("holes", "area"),
    [
        ([box(4, 0, 5, 1)], 39),
        ([box(4, -1, 5, 1)], 39),
        ([box(4, 1, 5, 2), box(5, 1, 6, 2)], 38),
        ([box(4, 1, 5, 2), box(5, 2, 6, 3)], 38),
        ([box(4, 1, 5, 2), box(4.5, 1.5, 6, 3)], 37),
        ([box(4, 1, 6, 3), box(4.5, 1.5, 5, 2)], 36),
    ],
)
def test_holes_may_touch_and_overlap(holes, area, form):
    sim = simulation(form(shapely.Polygon(HALL.exterior, [hole.exterior for hole in holes])))
    add(sim, (1, 1))
    sim.iterate(900)
    assert (area_of(sim), sim.agent_count()) == (area, 0)


@pytest.mark.parametrize(
    "form",
    [
        lambda area: area.exterior,
        lambda area: area.exterior.coords,
        lambda area: area.exterior.wkt,
        lambda area: shapely.get_coordinates(area),
        lambda area: shapely.GeometryCollection([shapely.GeometryCollection([area.exterior])]),
    ],
)
def test_a_ring_serves_as_an_area(form):
    sim = simulation(form(HALL))
    agent = add(sim, (8.5, 2), journey(sim, sim.add_exit_stage(form(EAST))))
    assert sim.agents_in_polygon(form(HALL)) == [agent.id]
    sim.iterate(50)
    assert (area_of(sim), sim.agent_count()) == (40, 0)


@pytest.mark.parametrize(
    "text",
    ["POLYGON ((0 0, 1 0, nan 1, 0 0))", "POINT (1 1)", "GEOMETRYCOLLECTION (" * 10**5],
    ids=["nan", "point", "deep"],
)
def test_bad_text_is_refused(text):
    with pytest.raises(jps.GeometryError):
        simulation(text)


@pytest.mark.parametrize("excluded", [CORNERS, [CORNERS], box(4, 1, 5, 3), [box(4, 1, 5, 3).wkt]])
def test_excluded_areas_may_be_one_or_a_list(excluded):
    assert area_of(simulation(HALL.exterior.coords, excluded_areas=excluded)) == 38


@pytest.mark.parametrize("excluded", [[box(4, 0, 5, 4)], [HALL], [(1, 2)], 7])
def test_excluded_areas_that_cannot_be_applied_are_ignored(excluded):
    with pytest.warns(UserWarning, match="excluded_areas= is ignored"):
        assert area_of(simulation(excluded_areas=excluded)) == 40


def test_the_outline_is_floor():
    sim = simulation()
    sim.add_queue_stage([(10, 2), (9, 2)]), sim.add_waiting_set_stage([(0, 0), (9, 4)])
    way = journey(sim, sim.add_waypoint_stage((10, 1), 0.5), sim.add_exit_stage(box(0, 0, 1, 4)))
    walker = add(sim, (7, 1), way, desired_speed=1)
    steered = add(sim, (2, 3), journey(sim, sim.add_direct_steering_stage()))
    steered.target = 2, 4
    sim.iterate(100)
    assert walker.position == pytest.approx((8, 1), rel=1e-9)
    sim.iterate(1200)
    assert sim.agent_count() == 1
    assert steered.position == pytest.approx((2, 3.8), abs=0.1)
    engine = jps.RoutingEngine(HALL)
    assert engine.is_routable((0, 2))
    assert engine.compute_waypoints((0, 2), (10, 2)) == [(0, 2), (10, 2)]


# Narrow gaps


@pytest.mark.parametrize(("radius", "width"), [(0.15, 0.4), (0.1, 0.3), (0.05, 0.2)])
@pytest.mark.parametrize("by", ["exit", "waypoint", "switch", "target", "geometry"])
def test_small_people_pass_narrow_gaps(by, radius, width):
    sim = simulation(HALL if by == "geometry" else with_gap(width))
    door, steering = sim.add_exit_stage(EAST), journey(sim, sim.add_direct_steering_stage())
    out = journey(sim, *[sim.add_waypoint_stage((3, 2), 0.5)] * (by == "waypoint"), door)
    agent = add(sim, (2, 2), steering if by in ("switch", "target") else out, radius=radius)
    if by == "switch":
        sim.switch_agent_journey(agent.id, **out)
    elif by == "target":
        agent.target = 9, 2
    elif by == "geometry":
        sim.switch_geometry(with_gap(width))
    sim.iterate(500)
    assert agent.position[0] > 7


def test_a_floor_may_be_narrow_everywhere():
    sim = simulation(box(0, 0, 10, 0.35))
    queue = sim.add_queue_stage([(5, 0.175), (4.5, 0.175)])
    way = journey(sim, sim.add_waypoint_stage((2, 0.175), 0.2), queue, sim.add_exit_stage(EAST))
    add(sim, (1, 0.175), way, radius=0.1)
    sim.iterate(400)
    sim.get_stage(queue).pop(1)
    sim.iterate(400)
    assert sim.agent_count() == 0


@pytest.mark.parametrize("by", ["exit", "target", "geometry"])
def test_one_whose_only_way_is_too_narrow_is_led_there_with_a_warning(by):
    sim = simulation(HALL if by == "geometry" else with_gap(0.25))
    with pytest.warns(UserWarning, match="agent 1 has to pass a gap under 0.4 m wide"):
        way = journey(sim, sim.add_direct_steering_stage()) if by == "target" else None
        agent = add(sim, (2, 2), way)
        agent.target = 9, 2
        sim.switch_geometry(with_gap(0.25))
    agent.model.desired_speed = 1.3  # which makes the world fit all routes anew
    sim.iterate(300)
    assert agent.position == pytest.approx((3.8, 2.125), abs=0.1)


def test_one_who_has_a_choice_avoids_the_slit():
    sim = simulation(HALL - box(5, 0, 5.2, 0.9) - box(5, 1.15, 5.2, 3))
    add(sim, (2, 1))
    sim.iterate(900)
    assert sim.agent_count() == 0


def test_wide_people_are_routed_as_the_others_are():
    sim = simulation(with_gap(0.5), "SocialForceModel")
    agent = add(sim, (2, 2.25), model="SocialForceModel", radius=0.4)
    sim.iterate(100)
    assert agent.position[0] > 2.3


def test_the_routing_engine_passes_a_slit_if_it_must():
    path = jps.RoutingEngine(with_gap(0.1)).compute_waypoints((1, 1), (9, 1))
    assert with_gap(0.1).contains(shapely.LineString(path))


# Parameters and time


def test_a_written_parameter_may_exceed_the_range_for_adding():
    sim = simulation(model="GeneralizedCentrifugalForceModel")
    model = add(sim, (2, 2), model="GeneralizedCentrifugalForceModel").model
    model.a_min, model.b_min, model.b_max = 7, 8, 9
    sim.iterate(10)
    assert (model.a_min, model.b_min, model.b_max) == (7, 8, 9)


@pytest.mark.parametrize(("model", "apart"), [("SocialForceModel", 0.35), ("WarpDriverModel", 0)])
def test_some_models_take_people_who_overlap(model, apart):
    sim = simulation(model=model)
    sim.iterate()
    add(sim, (2, 2), model=model), add(sim, (2, 2 + apart), model=model)
    sim.iterate(1500)
    assert sim.agent_count() == 0


@pytest.mark.parametrize("dt", [0.5, 2])
def test_any_step_is_taken(dt):
    sim = simulation(dt=dt)
    agent = add(sim, (1, 2))
    sim.iterate()
    assert agent.position == pytest.approx((1 + 1.2 * dt, 2))


def test_steps_with_nobody_in_them_count(tmp_path):
    tracks = []
    for idle in 0, 200:
        writer = jps.SqliteTrajectoryWriter(output_file=tmp_path / "run.sqlite")
        sim = simulation(trajectory_writer=writer)
        for _ in range(2):
            sim.iterate(idle)
            agent = add(sim, (8, 2))
            sim.iterate(40)
            tracks.append(agent.position)
            sim.iterate(60)
            assert (sim.agent_count(), sim.removed_agents()) == (0, [])
        writer.close()
        steps, recording = 2 * idle + 200, jps.Recording(tmp_path / "run.sqlite")
        assert (sim.iteration_count(), sim.elapsed_time()) == (steps, steps * 0.01)
        assert recording.num_frames == steps // 4 + 1
        assert recording.frame((steps - 60) // 4).agents[0].position == tracks[-1]
    assert len(set(tracks)) == 1


# Files


def test_version_1_is_read_and_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "old.sqlite")) as db:
        db.executescript(f"""
            CREATE TABLE metadata (key, value);
            INSERT INTO metadata VALUES ('version', 1), ('fps', 25);
            CREATE TABLE geometry (wkt);
            INSERT INTO geometry VALUES ('{HALL.wkt}');
            CREATE TABLE trajectory_data (frame, id, pos_x, pos_y, ori_x, ori_y);
            INSERT INTO trajectory_data VALUES (0, 1, 1, 1, 1, 0), (2, 1, 2, 1, 1, 0);
        """)
    before, recording = path.read_bytes(), jps.Recording(path)
    assert (recording.num_frames, recording.fps, recording.bounds().center) == (3, 25, (5, 2))
    assert recording.frame(2).agents == [jps.RecordingAgent(1, (2, 1), (1, 0))]
    assert recording.geometry_id_for_frame(0) == recording.geometry_id_for_frame(2)
    assert path.read_bytes() == before


@pytest.mark.parametrize("level", [0, 1])
def test_pedpy_reads_hdf5(tmp_path, level):
    pedpy, path = pytest.importorskip("pedpy"), tmp_path / "run.h5"
    options = {"every_nth_frame": 5, "commit_every_nth_write": 3, "compression_level": level}
    sim = simulation(trajectory_writer=jps.Hdf5TrajectoryWriter(output_file=path, **options))
    add(sim, (1, 1)), add(sim, (1, 3), desired_speed=1)
    sim.iterate(50)
    del sim  # and with it the writer, which is not closed
    gc.collect()
    data = pedpy.load_trajectory_from_ped_data_archive_hdf5(trajectory_file=path)
    rows = data.data[data.data.id == 2]
    assert (data.frame_rate, rows.frame.tolist()) == (20, list(range(11)))
    assert rows.x.tolist() == pytest.approx([1 + frame / 20 for frame in range(11)])
    area = pedpy.load_walkable_area_from_ped_data_archive_hdf5(trajectory_file=path)
    assert area.polygon.equals(HALL)
    with h5py.File(path) as file:
        assert list(file) == ["trajectory"]
        assert file["trajectory"].compression == ("gzip" if level else None)
        assert file["trajectory"][-1].tolist() == pytest.approx((10, 2, 1.5, 3, 0, 1, 0), abs=1e-4)
        assert json.loads(file["trajectory"].attrs["column_units"])["x"] == "m"


def test_hdf5_lists_the_geometries_once_there_are_several(tmp_path):
    writer = jps.Hdf5TrajectoryWriter(output_file=tmp_path / "run.h5", every_nth_frame=1)
    sim, longer = simulation(trajectory_writer=writer), box(0, 0, 12, 4)
    for plan in HALL, longer, HALL:
        sim.switch_geometry(plan)
        sim.iterate(2)
    writer.close(), writer.close()
    with h5py.File(tmp_path / "run.h5") as file:
        first, second = file["geometry/hash"]
        assert shapely.equals(shapely.from_wkt(file["geometry/wkt"][:]), [HALL, longer]).all()
        assert file["frame_geometry"][:].tolist() == [(3, second), (5, first)]
        assert [file.attrs[key] for key in ("xmin", "ymin", "xmax", "ymax")] == [0, 0, 12, 4]
    with pytest.raises(jps.TrajectoryWriter.Exception, match="is not open"):
        sim.iterate()


@pytest.mark.parametrize(
    "option",
    [{"every_nth_frame": 0}, {"compression_level": 10}, {"output_file": "no/such/folder.h5"}],
)
def test_a_bad_hdf5_option_is_refused(tmp_path, option):
    with pytest.raises(jps.TrajectoryWriter.Exception, match="give a"):
        jps.Hdf5TrajectoryWriter(**{"output_file": tmp_path / "run.h5"} | option)


def test_without_h5py_the_writer_is_none():
    code = (
        "import sys; sys.modules['h5py'] = None; import swarmcore_crowd.jupedsim as jps;"
        "assert jps.Hdf5TrajectoryWriter is None and not hasattr(jps, 'native')"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
