"""JuPedSim's API over the crowd world. benchmarks/test_jupedsim.py sets it beside the real one."""

import gc
import itertools
import math
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import shapely
from shapely import box

import swarmcore_crowd.jupedsim as jps

EXAMPLES = Path(__file__).parents[2] / "plugins" / "crowd" / "examples"
#: The visits and the evacuation time that JuPedSim 1.4.2 gives.
EXPECTED = {
    "bottleneck": ({"door": 60}, 55.5),
    "direct_steering": ({"meeting": 6}, 20.7),
    "fixed_route": ({"paintings": 10, "statues": 10, "door": 10}, 29.7),
    "geometry_switch": ({"shutter": 20, "door": 20}, 23.3),
    "inflow": ({"entrance": 30, "door": 30}, 40.5),
    "journey_switch": ({"main": 6, "fire": 6}, 30.7),
    "least_targeted": ({"left": 8, "middle": 8, "right": 8}, 51.0),
    "round_robin": ({"north": 20, "south": 10}, 25.7),
    "ticket_queue": ({"desk": 12, "door": 12}, 49.2),
    "waiting_set": ({"platform": 15, "train": 16}, 35.1),
}
MODELS = [name for name in jps.__all__ if f"{name}AgentParameters" in jps.__all__]
ROOM = box(0, 0, 10, 10)
SPACED = {"polygon": box(0, 0, 5, 5), "distance_to_agents": 0.4, "distance_to_polygon": 0.2}
RINGS = {"center_point": (0, 0), "circle_segment_radii": [(0, 2), (2, 3)]}


class Room:
    """A simulation with an exit in the east."""

    def __init__(self, model="CollisionFreeSpeedModel", geometry=ROOM, **options):
        self.sim = jps.Simulation(model=getattr(jps, model)(), geometry=geometry, **options)
        self.parameters = getattr(
            jps, f"{model}AgentParameters", jps.CollisionFreeSpeedModelAgentParameters
        )
        self.exit = self.sim.add_exit_stage(box(9, 4, 10, 6))
        self.out = self.way(self.exit)

    def way(self, *stages):
        """The keywords for a journey through these stages."""
        description = jps.JourneyDescription(stages)
        for here, there in itertools.pairwise(stages):
            description.set_transition_for_stage(
                here, jps.Transition.create_fixed_transition(there)
            )
        return {"journey_id": self.sim.add_journey(description), "stage_id": stages[0]}

    def add(self, position, **given):
        id = self.sim.add_agent(self.parameters(position=position, **self.out | given))
        return self.sim.agent(id)


@pytest.fixture
def room():
    return Room()


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = path.read_text().replace("import jupedsim as", "import swarmcore_crowd.jupedsim as")
    exec(compile(code, path, "exec"), names := {})
    visits, seconds = EXPECTED[path.stem]
    assert names["jps"] is jps
    assert names["visits"] == visits
    assert names["sim"].elapsed_time() == pytest.approx(seconds, rel=0.15)


# People


def test_ids_count_from_one_in_each_simulation():
    for room in Room(), Room():
        assert (room.exit, room.out["journey_id"]) == (1, 1)
        assert [room.add((1, y)).id for y in (1, 2)] == [1, 2]
        assert [agent.position for agent in room.sim.agents()] == [(1, 1), (1, 2)]


def test_people_added_together_keep_their_own_ways_and_parameters(room):
    point = room.sim.add_waypoint_stage((5, 9), 0.5)
    ways = [room.out, room.way(point, room.exit)] * 2
    agents = [room.add((1, k + 1), desired_speed=k / 2, **way) for k, way in enumerate(ways)]
    assert room.sim.get_stage(point).count_targeting() == 2
    assert [{"journey_id": a.journey_id, "stage_id": a.stage_id} for a in agents] == ways
    assert [agent.model.desired_speed for agent in agents] == [0, 0.5, 1, 1.5]
    assert agents[1].target == (5, 9)


def test_one_who_reaches_an_exit_stays_for_an_iteration(room):
    sim, leaver, other = room.sim, room.add((8.9, 5)), room.add((1, 1))
    while not sim.removed_agents():
        sim.iterate()
    assert sim.removed_agents() == [leaver.id]
    assert (leaver.journey_id, leaver.stage_id) == (room.out["journey_id"], room.exit)
    assert leaver.position[0] >= 9
    assert sim.agent_count() == sim.get_stage(room.exit).count_targeting() == 2
    sim.iterate()
    assert (list(sim.agents()), sim.removed_agents()) == ([other], [])
    with pytest.raises(RuntimeError, match="agent 1 has been removed"):
        leaver.position  # noqa: B018


def test_an_empty_simulation_goes_on(room):
    room.sim.iterate(200)
    agent = room.add((1, 5))
    room.sim.iterate(100)
    assert (room.sim.iteration_count(), room.sim.elapsed_time()) == (300, 3)
    assert agent.position == pytest.approx((2.2, 5))
    assert agent.orientation == pytest.approx((1, 0))


def test_queries_see_the_present(room):
    room.add((1, 5)), room.add((1, 1), desired_speed=0)
    room.sim.iterate(100)
    assert room.sim.agents_in_range((2.2, 5), 0.001) == [1]
    assert room.sim.agents_in_range((1, 2), 1) == [2]
    assert room.sim.agents_in_polygon([(0, 0), (9, 0), (2, 2), (0, 9)]) == [2]


def test_changes_show_during_a_loop_over_everybody(room):
    queue = room.sim.add_queue_stage([(3, 5)])
    way = room.way(queue, room.exit)
    room.add((2, 5), **way)
    room.sim.iterate()
    [agent] = room.sim.agents()
    assert (agent.stage_id, agent.model.radius) == (queue, 0.2)
    agent.model.radius = 0.3
    room.sim.get_stage(queue).pop(1)
    assert (agent.stage_id, agent.model.radius) == (room.exit, 0.3)
    room.sim.switch_agent_journey(agent.id, **way)
    assert agent.stage_id == queue
    assert room.add((7, 7)).model.radius == 0.2


def test_a_longer_time_gap_is_kept_from_afar(room):
    follower, _ = room.add((1, 5)), room.add((3.4, 5), desired_speed=0)
    follower.model.time_gap = 4
    room.sim.iterate()
    assert follower.position[0] == pytest.approx(1 + 0.01 * 2 / 4)


def test_bodies_may_overlap_only_at_the_start(room):
    room.add((1, 1)), room.add((1.27, 1), desired_speed=0)
    with pytest.raises(RuntimeError, match=r"too close to agent 1 at \(1, 1\)"):
        room.add((0.9, 1))
    room.sim.iterate()
    with pytest.raises(RuntimeError, match=r"agent 2 .* more than 0.4 m"):
        room.add((1.6, 1))
    assert room.add((1.7, 1)).id == 3


@pytest.mark.parametrize("model", MODELS)
def test_every_parameter_reaches_the_person_and_can_be_written(model):
    room = Room(model)
    defaults, state = vars(room.parameters()), getattr(jps, f"{model}State")
    names = [
        name for name, value in defaults.items() if hasattr(state, name) and np.isscalar(value)
    ]
    given = {name: defaults[name] * 0.9 + 0.001 * k for k, name in enumerate(names)}
    agent = room.add((2, 5), **given)
    assert isinstance(agent.model, state)
    assert {name: getattr(agent.model, name) for name in names} == pytest.approx(given)
    for name in names:
        setattr(agent.model, name, defaults[name])
    assert all(getattr(agent.model, name) == defaults[name] for name in names)
    agent.model.desired_speed = 0.5
    room.sim.iterate(400)
    before = agent.position
    room.sim.iterate(100)
    assert math.dist(before, agent.position) == pytest.approx(0.5, abs=0.01)
    with pytest.raises(RuntimeError, match="desired_speed is -3; give a number from 0 to"):
        agent.model.desired_speed = -3
    with pytest.raises(AttributeError):
        agent.model.desired_sped = 1


def test_force_models_set_out_in_motion():
    social = Room("SocialForceModel")
    agent = social.add((5, 5), velocity=(0, 0.5))
    assert agent.model.velocity == (0, 0.5)
    agent.model.velocity = (0, -0.5)
    social.sim.iterate()
    assert agent.position[1] == pytest.approx(4.995, abs=2e-4)
    centrifugal = Room("GeneralizedCentrifugalForceModel")
    agent = centrifugal.add((5, 5), speed=1, orientation=(0, 2))
    centrifugal.sim.iterate()
    assert agent.position[1] == pytest.approx(5.01, abs=5e-4)
    with pytest.raises(RuntimeError, match=r"orientation is \(0, 0\)"):
        centrifugal.add((1, 1), orientation=(0, 0))


def test_the_models_own_parameters_count():
    def sidestep(strength):
        model = jps.CollisionFreeSpeedModel(strength_geometry_repulsion=strength)
        sim = jps.Simulation(model=model, geometry=ROOM)
        stage = sim.add_waypoint_stage((9, 0.25), 0.1)
        way = {"journey_id": sim.add_journey(jps.JourneyDescription([stage])), "stage_id": stage}
        id = sim.add_agent(jps.CollisionFreeSpeedModelAgentParameters(position=(1, 0.25), **way))
        sim.iterate(50)
        return sim.agent(id).position[1] - 0.25

    assert sidestep(0) == pytest.approx(0)
    assert sidestep(5) > 0.03


def test_walkers_pass_each_other_head_on():
    room = Room("WalkerModel")
    room.add((3, 5)), room.add((7, 5), **room.way(room.sim.add_exit_stage(box(0, 4, 1, 6))))
    room.sim.iterate(1000)
    assert room.sim.agent_count() == 0


def test_old_names_work_and_warn(room):
    with pytest.warns(DeprecationWarning, match="v0 is deprecated, use 'desired_speed'") as caught:
        agent = room.add((1, 1), v0=0.7)
        assert agent.model.v0 == 0.7
        agent.model.v0 = 0.9
    assert [each.filename for each in caught] == [__file__] * 3
    assert agent.model.desired_speed == 0.9


# Stages


def test_a_removed_person_frees_its_slot(room):
    queue = room.sim.add_queue_stage([(5, 5), (4, 5)])
    way = room.way(queue, room.exit)
    first, second = room.add((4.5, 5), **way), room.add((3.5, 5), **way)
    room.sim.iterate(100)
    assert room.sim.get_stage(queue).enqueued() == [first.id, second.id]
    assert room.sim.mark_agent_for_removal(first.id)
    room.sim.iterate(200)
    assert room.sim.get_stage(queue).enqueued() == [second.id]
    assert second.position == pytest.approx((5, 5), abs=0.05)


def test_a_last_stage_leads_to_itself(room):
    stage = room.sim.add_waiting_set_stage([(5, 5)])
    agent, handle = room.add((4, 5), **room.way(stage)), room.sim.get_stage(stage)
    room.sim.iterate(10)
    assert (handle.state, handle.waiting()) == (jps.WaitingSetState.ACTIVE, [agent.id])
    handle.state = jps.WaitingSetState.INACTIVE
    room.sim.iterate(10)
    assert (handle.count_waiting(), agent.stage_id) == (0, stage)


def test_targets_and_direct_steering(room):
    steered = room.way(room.sim.add_direct_steering_stage())
    agent = room.add((1, 1), **room.way(room.sim.add_waypoint_stage((1, 9), 0.5)))
    agent.target = (9, 1)
    room.sim.iterate()
    assert agent.target == (1, 9)
    room.sim.switch_agent_journey(agent.id, **steered)
    assert agent.target == (1, 9)
    room.sim.switch_agent_journey(agent.id, **room.out)
    agent.target = (2, 1)
    room.sim.switch_agent_journey(agent.id, **steered)
    room.sim.iterate(200)
    assert agent.position == pytest.approx((2, 1), abs=0.05)
    with pytest.raises(RuntimeError, match=r"\(20, 1\), in a wall or outside"):
        agent.target = (20, 1)


def queue_with_a_gap(room):
    description = jps.JourneyDescription([queue := room.sim.add_queue_stage([(5, 5)])])
    description.set_transition_for_stage(queue, jps.Transition.create_fixed_transition(room.exit))
    room.sim.add_journey(description)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda room: Room(dt=-1), "dt"),
        (lambda room: Room(geometry="POLYGON"), "the geometry is not valid WKT"),
        (lambda room: Room(geometry=[(0, 0), (1, 1)]), "three or more corners"),
        (lambda room: Room(geometry=ROOM - box(4, 0, 5, 10)), "in 2 parts"),
        (lambda room: jps.Simulation(model="cfsm", geometry=ROOM), "the model is 'cfsm'"),
        (lambda room: room.add((11, 1)), r"\(11.0, 1.0\) is in a wall or outside"),
        (lambda room: room.add((1, math.nan)), "two finite numbers"),
        (lambda room: room.add((1, 1), desired_speed=-3), "desired_speed is -3"),
        (lambda room: room.add((1, 1), radius="wide"), "radius is 'wide'"),
        (lambda room: room.add((1, 1), journey_id=0), "no journey 0"),
        (lambda room: room.add((1, 1), stage_id=7), r"no stage 7; give one of \[1\]"),
        (lambda room: room.sim.add_agent(jps.SocialForceModelAgentParameters()), "this model's"),
        (lambda room: room.sim.agent(5), "no agent 5"),
        (lambda room: room.sim.mark_agent_for_removal(0), "no agent 0"),
        (lambda room: room.sim.get_stage(0), "no stage 0"),
        (lambda room: room.sim.iterate(-1), "count is -1"),
        (lambda room: room.sim.add_queue_stage([]), "one or more places"),
        (lambda room: room.sim.add_waypoint_stage((20, 1), 1), "outside"),
        (lambda room: room.way(room.sim.add_direct_steering_stage(), 1), "mixes direct steering"),
        (lambda room: jps.Transition.create_round_robin_transition([]), "one or more stages"),
        (lambda room: jps.Transition.create_round_robin_transition([(1, 0)]), "weight"),
        (queue_with_a_gap, "not one of its stages"),
    ],
)
def test_a_mistake_is_refused_at_once_and_harms_nothing(room, mistake, message):
    with pytest.raises(RuntimeError, match=message):
        mistake(room)
    agent = room.add((1, 5))
    room.sim.iterate()
    assert (room.sim.agent_count(), agent.id, agent.position) == (1, 1, (1.012, 5))


def test_nobody_is_added_behind_a_crack():
    room = Room(excluded_areas=[box(4, 0, 5, 4.995), box(4, 5.005, 5, 10)])
    with pytest.raises(RuntimeError, match=r"no way leads from \(1.0, 1.0\)"):
        room.add((1, 1))


def test_unsupported_names_say_so():
    with pytest.raises(NotImplementedError, match="does not support JuPedSim's as_native"):
        jps.WarpDriverModelAgentParameters().as_native()
    with pytest.raises(AttributeError, match="does not support 'native'"):
        jps.native  # noqa: B018
    with pytest.warns(UserWarning, match="holes= is ignored"):
        Room(holes=[])


def test_tracing_and_log_callbacks(room, monkeypatch):
    monkeypatch.setattr(jps.reporting, "_callbacks", {})
    jps.set_error_callback((heard := []).append)
    with pytest.raises(RuntimeError) as error:
        room.sim.agent(1)
    assert heard == [str(error.value)]
    room.sim.set_tracing(True)
    room.sim.iterate()
    trace = room.sim.get_last_trace()
    assert trace.iteration_duration >= trace.operational_level_duration > 0
    assert jps.get_build_info().library_version in str(jps.get_build_info())


# Geometry


def test_a_geometry_that_would_bury_somebody_changes_nothing(room):
    agent = room.add((3, 5))
    with pytest.raises(RuntimeError, match=r"\b1 at \(3"):
        room.sim.switch_geometry(ROOM - box(2, 4, 4, 6))
    assert room.sim.get_geometry().holes() == []
    room.sim.switch_geometry(ROOM - box(5, 4, 6, 6))
    geometry = room.sim.get_geometry()
    assert shapely.Polygon(geometry.boundary(), geometry.holes()).area == 98
    assert shapely.from_wkt(geometry.as_wkt()).area == 98
    room.sim.iterate(250)
    assert abs(agent.position[1] - 5) > 1
    with pytest.raises(RuntimeError, match="in a wall"):
        room.add((5.5, 5))


def test_routing_engine():
    floor = ROOM - box(4, 0, 5, 5)
    engine = jps.RoutingEngine(floor)
    way = engine.compute_waypoints((1, 1), (9, 1))
    assert (way[0], way[-1]) == ((1, 1), (9, 1))
    assert shapely.LineString(way).distance(floor.boundary) == pytest.approx(0.2, abs=0.02)
    assert engine.is_routable((1, 1)) and not engine.is_routable((4.5, 1))
    corners, triangles = engine.mesh()
    assert shapely.union_all(shapely.polygons(np.array(corners)[triangles])).equals(floor)
    with pytest.raises(RuntimeError, match="in a wall"):
        engine.compute_waypoints((1, 1), (4.5, 1))


# Places


@pytest.mark.parametrize(
    ("name", "given", "counts"),
    [
        ("by_number", {"number_of_agents": 40}, [40]),
        ("by_density", {"density": 1.5}, [38]),
        ("in_circles_by_number", RINGS | {"numbers_of_agents": [5, 7]}, [12]),
        ("in_circles_by_density", RINGS | {"densities": [1, 2]}, [3 + 7]),
        ("until_filled", {}, range(80, 105)),
        ("by_percentage", {"percent": 50}, range(40, 53)),
    ],
)
def test_distributions(name, given, counts):
    distribute, before = getattr(jps, f"distribute_{name}"), np.random.get_state()
    places = distribute(seed=1, **SPACED, **given)
    assert len(places) in counts
    assert min(itertools.starmap(math.dist, itertools.combinations(places, 2))) >= 0.4
    assert np.min(places) >= 0.2 and np.max(places) <= 4.8
    assert places == distribute(seed=1, **SPACED, **given) != distribute(**SPACED, **given)
    np.testing.assert_equal(np.random.get_state(), before)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"numbers_of_agents": [500, 1]}, jps.AgentNumberError, "ring 0 to 2 m: 500 people do not"),
        ({"numbers_of_agents": [1]}, jps.IncorrectParameterError, "2 rings and 1 values"),
        ({"polygon": [(0, 0), (1, 0), (1, 1)]}, jps.IncorrectParameterError, "shapely Polygon"),
        ({"center_point": (1, 2, 3)}, jps.IncorrectParameterError, "center_point"),
        ({"circle_segment_radii": [(-1, 1), (1, 2)]}, jps.NegativeValueError, "radius is -1"),
        ({"circle_segment_radii": [(1, 3), (0, 2)]}, jps.OverlappingCirclesError, "overlap"),
        ({"circle_segment_radii": [(2, 1), (3, 4)]}, jps.OverlappingCirclesError, "smaller"),
    ],
)
def test_distribution_errors(given, error, message):
    with pytest.raises(error, match=message):
        jps.distribute_in_circles_by_number(
            **SPACED | RINGS | {"numbers_of_agents": [1, 1]} | given
        )


# Trajectories


def test_a_recording_across_a_geometry_switch(tmp_path):
    pedpy, path = pytest.importorskip("pedpy"), tmp_path / "out.sqlite"
    for _ in range(2):  # the second replaces the first
        writer = jps.SqliteTrajectoryWriter(output_file=path, every_nth_frame=10)
        room = Room(trajectory_writer=writer)
        room.add((1, 5))
        room.sim.iterate(55)
        room.sim.switch_geometry(box(0, 0, 12, 10))
        room.sim.iterate(45)
        writer.close()
    recording = jps.Recording(path)
    assert (recording.num_frames, recording.fps, recording.bounds().width) == (11, 10, 12)
    assert recording.frame(10).agents == [jps.RecordingAgent(1, room.sim.agent(1).position, (1, 0))]
    plans = [recording.geometry_id_for_frame(k) for k in range(11)]
    assert plans == [plans[0]] * 6 + [plans[-1]] * 5 and plans[0] != plans[-1]
    assert recording.geometry().area == 120
    read = pedpy.load_trajectory_from_jupedsim_sqlite(trajectory_file=path)
    assert read.frame_rate == 10
    assert read.data.x.tolist() == pytest.approx(1 + 0.12 * np.arange(11))
    assert pedpy.load_walkable_area_from_jupedsim_sqlite(trajectory_file=path).area == 120


def test_a_writer_that_is_not_closed_loses_nobody(tmp_path):
    path = tmp_path / "out.sqlite"
    room = Room(trajectory_writer=jps.SqliteTrajectoryWriter(output_file=path))
    room.add((8.5, 5))
    while room.sim.agent_count():
        room.sim.iterate()
    assert jps.Recording(path).frame(10).agents[0].position == pytest.approx((8.98, 5))
    room.sim.iterate(40)
    frames = room.sim.iteration_count() // 4 + 1
    del room
    gc.collect()
    assert jps.Recording(path).num_frames == frames


def test_files_that_cannot_be_used(tmp_path):
    path = tmp_path / "other.sqlite"
    with pytest.raises(jps.TrajectoryWriter.Exception, match="every_nth_frame is 0"):
        jps.SqliteTrajectoryWriter(output_file=path, every_nth_frame=0)
    with pytest.raises(jps.TrajectoryWriter.Exception, match="folder that exists"):
        jps.SqliteTrajectoryWriter(output_file=tmp_path / "no" / "out.sqlite")
    with pytest.raises(RuntimeError, match="there is no file"):
        jps.Recording(path)
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE other (x)")
    with pytest.raises(RuntimeError, match="cannot read trajectories"):
        jps.Recording(path)
