"""Nobody is moved or left out silently, whatever slips a plan has."""

import numpy as np
import pytest
import shapely
from shapely import affinity, box

import swarmcore as sc
from swarmcore_crowd import building
from swarmcore_crowd.scenario import placement

HALL, OUT = box(0, 0, 10, 6), box(0, 0, 1, 1)


def crowd(plan, *people, exit=OUT, **more):
    params = {"plan": plan, "stages": {"out": {"kind": "exit", "area": exit}}, "people": people}
    sim = sc.Simulation("crowd", seed=1, params=params | more, listener=(heard := []).append)
    sim.heard = heard
    return sim


def exited(sim):
    sim.run(until=300)
    return sim.metrics()["exited"]


def two_rooms(*doors):
    openings = [box(10, 1 + 2 * k, 10.2, 1 + 2 * k + width) for k, width in enumerate(doors)]
    return shapely.union_all([box(0, 0, 10, 10), box(10.2, 0, 20.2, 10), *openings])


@pytest.mark.parametrize(
    "group",
    [
        {"count": 9},
        {"density": 1, "area": box(0, 0, 30, 10)},
        {"fill": 0.1},
        {"rate": 1, "count": 5},
        {"rings": [{"outer": 30, "count": 5}], "center": (10, 5)},
    ],
)
def test_a_sealed_room_is_named_with_its_widest_gap(group):
    message = r"100(\.1)? m² of its area, round \(1\d.*gap at \(10(\.2)?, 3\.1\d\).* 0.35 m.* 0.4 m"
    with pytest.raises(sc.InputError, match=message):
        crowd(two_rooms(0.2, 0.35), group)


def test_the_gap_that_is_named_may_be_rooms_away():
    plan = two_rooms(0.3) | box(20.2, 4, 21, 4.38) | box(21, 0, 25, 5)
    with pytest.raises(sc.InputError, match=r"20 m² .* gap at \(10(\.2)?, 1.15\)"):
        crowd(plan, {"count": 3, "area": box(21, 0, 25, 5)})


def test_a_room_without_a_door_is_named():
    with pytest.raises(sc.InputError, match=r"100 m² .* is 0.2 m from \(10.2"):
        crowd(two_rooms(), {"count": 9})


def test_a_sealed_room_outside_the_area_or_with_its_own_exit_is_fine():
    assert exited(crowd(two_rooms(0.3), {"count": 5, "area": box(0, 0, 10.3, 10)})) == 5
    exits = {"a": OUT, "b": box(19, 9, 20, 10)}
    stages = {name: {"kind": "exit", "area": area} for name, area in exits.items()}
    assert exited(crowd(two_rooms(), {"count": 9}, stages=stages)) == 9


def test_a_pocket_behind_a_desk_is_left_empty():
    plan = HALL - box(9, 4.6, 9.4, 5.8) - box(9, 4.4, 9.8, 4.6)
    with crowd(plan, {"fill": 1}) as sim:
        assert not shapely.contains_xy(box(9.4, 4.6, 10, 6), sim.world.people.positions).any()
    with pytest.raises(sc.InputError, match="too narrow"):
        crowd(plan, {"count": 1, "area": box(9.4, 4.6, 10, 6)})


@pytest.mark.parametrize(
    ("group", "more", "words"),
    [
        ({"count": 9, "radius": 0.4}, {}, "radius 0.4 m need 0.8"),
        ({"count": 30, "radius": {"choice": [0.2, 0.4]}}, {}, "radius 0.4 m need 0.8"),
        ({"count": 9, "agent": "sfm"}, {}, "radius 0.3 m need 0.6"),
        ({"count": 9}, {"clearance": 0.3}, "`clearance` = 0.3 needs 0.6"),
        ({"positions": [(15, 5), (16, 5)], "radius": 0.4}, {}, r"\(15, 5\), like 1 more.*0.8"),
        ({"positions": [(15, 5)], "radius": 0.4, "rate": 1, "end": 9}, {}, r"\(15, 5\).*0.8"),
    ],
)
def test_each_group_goes_by_its_own_size(group, more, words):
    with pytest.raises(sc.InputError, match=words):
        crowd(two_rooms(0.5), group, **more)


def test_slim_people_pass_where_others_cannot():
    radius = {"choice": [0.15, 0.4], "weights": [1, 0]}
    assert exited(crowd(two_rooms(0.35), {"count": 6, "radius": radius})) == 6


def test_a_wheelchair_does_not_start_in_a_cubicle_that_it_cannot_leave():
    sim = crowd(HALL | box(10, 2, 10.1, 2.7) | box(10.1, 2, 11.6, 3.5))
    with pytest.raises(sc.InputError, match=r"0.7 m where bodies of radius 0.4"):
        sim.world.add_people([(2, 2), (11, 3)], radius=0.4)
    sim.world.add_people([(2, 2), (11, 3)], radius=[0.4, 0.2])
    assert exited(sim) == 2


def test_later_stages_count_but_not_those_of_other_groups():
    stages = {
        "desk": {"kind": "waypoint", "at": (15, 5)},
        "stairs": {"kind": "exit", "area": OUT},
        "ramp": {"kind": "exit", "area": box(19, 8, 20.2, 10)},
    }
    journey = {"start": "desk", "next": {"desk": {"by_group": ["stairs", "ramp"]}}}
    wide = {"count": 2, "radius": 0.4, "area": box(11, 0, 20, 7)}
    more = {"stages": stages, "journeys": {"j": journey}}
    crowd(two_rooms(0.7), wide | {"group": 1}, **more)
    with pytest.raises(sc.InputError, match="no way to 'stairs'"):
        crowd(two_rooms(0.7), wide, **more)


@pytest.mark.parametrize("radius", [0.45, {"uniform": [0.15, 0.5]}, {"normal": [0.3, 0.05]}])
@pytest.mark.parametrize("how", [{"count": 60}, {"fill": 1}, {"rate": 2000, "count": 60}])
def test_nobody_starts_with_the_body_in_a_wall(radius, how):
    plan = HALL - box(4, 2, 6, 4)
    with crowd(plan, how | {"radius": radius}, exit=box(0, 0, 2, 1)) as sim:
        if "rate" in how:
            sim.step()
        people = sim.world.people
        room = shapely.distance(plan.boundary, shapely.points(people.positions))
        assert len(room) > 20 and (room >= np.asarray(people["radius"])).all()


@pytest.mark.parametrize("degrees", [0, 30, 77])
@pytest.mark.parametrize("agent", ["walker", "cfsm"])
def test_a_gap_as_wide_as_the_body_is_passed(degrees, agent):
    plan, start, out = (
        affinity.rotate(shape, degrees, origin=(0, 0))
        for shape in (two_rooms(0.4), shapely.Point(12, 1.2), OUT)
    )
    sim = crowd(plan, {"positions": start.coords[:], "agent": agent, "radius": 0.2}, exit=out)
    assert exited(sim) == 1 or agent == "cfsm"  # whose walls push harder than it walks
    assert sim.metrics()["cut_off"] == 0


@pytest.mark.parametrize("agent", ["walker", "cfsm"])
def test_points_on_the_outline_count_as_floor(agent):
    stages = {
        "wall": {"kind": "waypoint", "at": (10, 1)},
        "corner": {"kind": "waypoint", "at": (10, 6)},
        "desk": {"kind": "queue", "slots": [(5, 6), (4, 6)], "every": 20},
        "steered": {"kind": "direct_steering"},
        "out": {"kind": "exit", "area": OUT},
    }
    journeys = {
        "j": {"start": "wall", "next": {"wall": "corner", "corner": "desk", "desk": "out"}},
        "steered": {"start": "steered"},
    }
    group = {"positions": [(10, 0), (5, 0)], "journey": "j", "agent": agent}
    sim = crowd(HALL, group, stages=stages, journeys=journeys, patience=30)
    (id,) = sim.world.add_people([(0, 3)], "steered", agent)
    sim.world.journeys.steer(id, (3, 6))
    assert exited(sim) == 2
    assert sim.world.people.get(id).position == pytest.approx((3, 6), abs=0.5)


@pytest.mark.parametrize("degrees", [7, 30, 61])
def test_a_closed_door_in_a_rounded_drawing_cuts_people_off(degrees):
    plan, door, out, start = (
        shapely.transform(affinity.rotate(shape, degrees, origin=(0, 0)), lambda xy: xy.round(3))
        for shape in (two_rooms(1), box(10.05, 1, 10.15, 2), OUT, shapely.Point(12, 1))
    )
    sim = crowd(plan, {"positions": start.coords[:]}, exit=out, doors={"d": {"area": door}})
    sim.world.close_door("d", strand=True)
    assert (len(sim.world.space.plan.geoms), sim.metrics()["cut_off"]) == (2, 1)


@pytest.mark.parametrize(
    ("factor", "unit", "plan", "out"),
    [
        (1000, "milli", HALL, OUT),
        (1000, "milli", box(0, 0, 4, 3), box(0, 0, 0.1, 0.9)),
        (1000, "milli", box(0, 0, 300, 200), OUT),
        (100, "centi", HALL, OUT),
        (100, "centi", box(0, 0, 40, 30), box(0, 0, 0.5, 2)),
    ],
)
def test_a_plan_in_other_units_is_refused(factor, unit, plan, out):
    plan, out = (affinity.scale(shape, factor, factor, origin=(0, 0)) for shape in (plan, out))
    with pytest.raises(sc.InputError, match=f"{unit}metres.* by {factor},"):
        crowd(plan, {"density": 1}, exit=out)


def test_large_sites_are_in_metres():
    assert not crowd(box(0, 0, 1000, 10), exit=box(990, 0, 1000, 10)).heard
    assert not crowd(box(0, 0, 2000, 2000), exit=box(0, 0, 5, 2000)).heard
    assert "centimetres" in crowd(box(0, 0, 1000, 600), exit=box(0, 0, 20, 90)).heard[0]


def redrawn(polygon, shift):
    rings = [np.roll(ring.coords[:-1], shift, axis=0)[::-1] for ring in shapely.get_rings(polygon)]
    return shapely.Polygon(rings[0], rings[:0:-1])


@pytest.mark.parametrize("degrees", [0, 25])
@pytest.mark.parametrize("how", [{"count": 40}, {"density": 4.5}, {"fill": 0.5}])
def test_starts_follow_from_the_shape_and_the_seed_alone(degrees, how):
    plan = box(0, 0, 8, 8) - box(2, 2, 3, 3) - shapely.Point(6, 5).buffer(0.5)
    plan = affinity.rotate(plan, degrees, origin=(0, 0))
    first, *others = (
        crowd(each, how).world.people.positions
        for each in (plan, redrawn(plan, 1), redrawn(plan, 2))
    )
    assert all(np.array_equal(first, other) for other in others)


def test_starts_are_the_same_with_every_version_of_geos():
    starts = crowd(HALL - box(2, 2, 3, 3), {"count": 40}).world.people.positions
    assert starts.sum(axis=0) == pytest.approx([212.72185, 123.613002], abs=1e-6)


def test_points_are_uniform_in_a_thin_area():
    strip = affinity.rotate(box(0, 0, 100, 0.01), 45, origin=(0, 0))
    points = placement.SamplingArea(strip).sample(4000, np.random.default_rng(1))
    assert np.histogram(np.hypot(*points.T), 4)[0] == pytest.approx([1000] * 4, rel=0.12)


@pytest.mark.parametrize("by", ["timetable", "events", "program"])
def test_doors_that_close_together_rebuild_the_floor_once(by, monkeypatch):
    built, make_space = [], building.make_space
    monkeypatch.setattr(building, "make_space", lambda *a: built.append(a) or make_space(*a))
    times = [0.1] * (by == "timetable")
    doors = {f"d{k}": {"area": box(k, 2, k + 0.5, 3), "toggle_at": times} for k in range(2, 8)}
    sim = crowd(HALL, {"count": 3}, doors=doors)
    if by == "program":
        sim.world.close_door(list(doors))
    for name in doors if by == "events" else ():
        sim.schedule(0.1, sim.world.close_door, name)
    sim.run(until=0.1)
    assert (len(built), sim.world.space.plan.area) == (2, 57)


def test_an_event_sees_its_door_closed_and_a_checkpoint_keeps_those_about_to(tmp_path):
    doors = {"a": {"area": box(2, 2, 3, 3)}, "b": {"area": box(5, 2, 6, 3)}}
    sim, areas = crowd(HALL, {"positions": [(9, 5)]}, doors=doors), []
    sim.schedule(0.1, lambda: (sim.world.close_door("a"), areas.append(sim.world.space.plan.area)))
    sim.schedule(0.22, lambda: (sim.world.close_door("b"), sim.stop()))
    sim.run()
    sim.save(tmp_path / "saved")
    with sc.load(tmp_path / "saved") as loaded:
        loaded.run(until=1), sim.run(until=1)
        assert (areas, loaded.world.space.plan.area, loaded.digest()) == ([59], 58, sim.digest())
