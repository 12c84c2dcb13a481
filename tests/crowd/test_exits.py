"""An exit passes what a door of its width does, wherever it is drawn."""

import functools
import math

import numpy as np
import pytest
import shapely
from shapely import affinity, box

import swarmcore as sc

ROOM = box(0, 0, 8, 5)
MIXED = {"uniform": [0.97, 1.62]}


def drawings(width):
    """By name: a plan and its exit. The door is in the room's east wall, which is 0.2 m thick."""
    low, high = 2.5 - width / 2, 2.5 + width / 2
    doorway = box(8, low, 8.2, high)
    with_yard = shapely.union_all([ROOM, doorway, box(8.2, -2, 13, 7)])
    return {
        "far outside": (with_yard, box(11.2, -2, 13, 7)),
        "1 m outside": (with_yard, box(9.2, -2, 13, 7)),
        "just outside": (with_yard, box(8.3, -2, 13, 7)),
        "the whole yard": (with_yard, box(8.2, -2, 13, 7)),
        "a box outside": (with_yard, box(8.2, low, 9.2, high)),
        "in the doorway": (ROOM | doorway, doorway),
        "a strip inside": (ROOM, box(7.8, low, 8, high)),
        "a thin strip": (ROOM, box(7.97, low, 8, high)),
        "a box inside": (ROOM, box(8 - min(width, 1), low, 8, high)),
        "loosely over the door": (with_yard, box(7.7, low - 0.6, 10, high + 0.4)),
        "over the whole wall": (with_yard, box(7.5, -2, 13, 7)),
        "over the wall": (ROOM, box(7.7, low, 9, high)),
    }


def evacuate(plan, exit, seed=1, dt=0.05, count=100, **person):
    people = [{"count": count, "area": box(0, 0, 6.8, 5), **person}]
    params = {"plan": plan, "stages": {"out": {"kind": "exit", "area": exit}}, "people": people}
    return sc.run("crowd", seed=seed, params=params | {"dt": dt}, threads=1)["metrics"]


def time_of(drawing, seeds=(1,), **person):
    return np.mean([evacuate(*drawing, seed, **person)["evacuation_time"] for seed in seeds])


@functools.cache
def time_through_door(width):
    walk = 3 / 1.3
    return time_of(drawings(width)["far outside"], (1, 2, 3), desired_speed=MIXED) - walk


@pytest.mark.parametrize("name", list(drawings(1))[1:])
@pytest.mark.parametrize("width", [0.8, 1, 2])
def test_the_time_is_that_of_the_door(width, name):
    time = time_of(drawings(width)[name], desired_speed=MIXED)
    assert time == pytest.approx(time_through_door(width), rel=0.1)


@pytest.mark.parametrize(
    "person",
    [
        {"desired_speed": 0.7},
        {"desired_speed": 2},
        {"radius": 0.23},
        {"time_gap": 1.2},
        {"agent": "cfsm"},
    ],
    ids=str,
)
def test_also_for_other_people(person):
    far, strip = (drawings(1.2)[name] for name in ("far outside", "a strip inside"))
    walk = 3 / person.get("desired_speed", 1.3)
    through_door = time_of(far, (1, 2), count=80, **person) - walk
    assert time_of(strip, count=80, **person) == pytest.approx(through_door, rel=0.1)


def test_each_door_to_one_exit_round_a_building_has_its_own_flow():
    doors = [box(8, 2, 8.2, 3), box(-0.2, 2, 0, 3)]
    plan = box(-5, -5, 13, 10) - (
        ROOM.buffer(0.2, join_style="mitre") - shapely.union_all([ROOM, *doors])
    )
    near, far = (plan - ROOM.buffer(gap, join_style="mitre") for gap in (0.5, 3.2))
    assert time_of((plan, near)) == pytest.approx(time_of((plan, far), (1, 2)) - 2, rel=0.1)


@pytest.mark.parametrize(
    ("drawing", "exits"),
    [
        ("a strip inside", [box(7.8, 2, 8, 3), box(7.7, 2, 8, 3)]),
        ("a strip inside", [box(7.8, 2, 8, 2.8), box(7.8, 2.2, 8, 3)]),
        ("in the doorway", [box(8, 2, 8.2, 3), box(8.1, 2, 8.2, 3)]),
        ("just outside", [box(8.5, 1.5, 9, 2.45), box(8.5, 2.55, 9, 3.5)]),
    ],
    ids=["nested", "overlapping", "in one doorway", "side by side"],
)
def test_exits_in_one_door_share_its_flow(drawing, exits):
    params = {
        "plan": drawings(1)[drawing][0],
        "stages": {k: {"kind": "exit", "area": area} for k, area in zip("ab", exits, strict=True)},
        "journeys": {"out": {"start": {"round_robin": {"a": 1, "b": 1}}}},
        "people": [{"count": 100, "area": box(0, 0, 6.8, 5), "desired_speed": MIXED}],
    }
    time = sc.run("crowd", seed=1, params=params)["metrics"]["evacuation_time"]
    assert time == pytest.approx(time_through_door(1), rel=0.1)


def test_a_turned_drawing_gives_the_same_time():
    def turned(shape):
        return affinity.rotate(shape, 33, origin=(0, 0))

    times = []
    for name in "in the doorway", "a strip inside", "just outside":
        plan, exit = map(turned, drawings(1)[name])
        params = {"plan": plan, "stages": {"out": {"kind": "exit", "area": exit}}}
        people = [{"count": 100, "area": turned(box(0, 0, 6.8, 5)), "desired_speed": MIXED}]
        times.append(sc.run("crowd", seed=1, params=params | {"people": people})["time"])
    assert times == pytest.approx([time_through_door(1)] * 3, rel=0.1)


@pytest.mark.parametrize(
    ("plan", "exit"),
    [
        (box(0, 0, 10, 5), shapely.Point(9, 2.5).buffer(1)),
        (box(0, 0, 12, 5) - box(9.9, 2, 10.2, 2.3), box(8, 1.5, 10, 3.5)),
    ],
    ids=["a wall", "a column"],
)
def test_an_exit_that_just_touches_something_keeps_its_width(plan, exit):
    assert time_of((plan, exit)) == pytest.approx(time_of((box(0, 0, 12, 5), exit)), rel=0.1)


def test_one_who_comes_alone_does_not_wait():
    params = {"plan": ROOM, "stages": {"out": {"kind": "exit", "area": box(7.5, 2, 8, 3)}}}
    result = sc.run("crowd", params=params | {"people": [{"positions": [(1, 2.5)]}]})
    assert result["time"] == pytest.approx(6.5 / 1.34, abs=0.06)


@pytest.mark.parametrize("agent", ["cfsm", "cfsm-v3", "avm", "sfm"])
def test_an_exit_that_a_wall_keeps_a_model_from_is_reached(agent):
    assert evacuate(ROOM, box(7.95, 2, 8, 4), dt=0.01, count=3, agent=agent)["exited"] == 3


def test_who_stands_in_an_exit_leaves_at_its_start():
    params = {"plan": ROOM, "stages": {"out": {"kind": "exit", "area": box(7, 2, 8, 3)}}}
    result = sc.run("crowd", params=params | {"people": [{"positions": [(7.5, 2.5)], "start": 20}]})
    assert result["metrics"]["evacuation_time"] == pytest.approx(20)


def test_an_empty_building_has_no_evacuation_time():
    assert math.isnan(evacuate(*drawings(1)["a box inside"], count=0)["evacuation_time"])


@pytest.mark.parametrize(("agent", "dt"), [("walker", 0.2), ("cfsm", 0.5), ("sfm", 0.05)])
def test_a_step_that_is_too_long_is_refused(agent, dt):
    with pytest.raises(sc.InputError, match=rf"dt is {dt}, .*{agent}.* give dt = "):
        evacuate(*drawings(1)["a box inside"], dt=dt, agent=agent)
