"""Small buildings with stairs, as params."""

import numpy as np
import shapely

import swarmcore as sc


def box(*bounds):
    return shapely.box(*bounds).wkt


def across(x, width=1.2):
    return [[x, 4], [x, 4 + width]]


def two_floors(people=None, *, up=False, width=1.2, stair=None, **more):
    """A straight flight, 5 m long and 3 m high, between two rooms."""
    start, end = ("ground", "first") if up else ("first", "ground")
    ends = {"ground": across(10, width), "first": across(15, width)}
    ends = {floor: {"floor": floor, "line": line} for floor, line in ends.items()}
    way_out = box(24.5, 0, 25, 10) if up else box(0, 0, 0.5, 10)
    return {
        "floors": {
            "ground": {"plan": box(0, 0, 10, 10), "elevation": 0},
            "first": {"plan": box(15, 0, 25, 10), "elevation": 3},
        },
        "stairs": {"north": {"bottom": ends["ground"], "top": ends["first"], **(stair or {})}},
        "stages": {"out": {"kind": "exit", "floor": end, "area": way_out}},
        "lines": {"start": ends[start], "end": ends[end]},
        "people": [{"floor": start, **(people or {"count": 60})}],
    } | more


def stack(storeys, count, door="far", **more):
    """Rooms above each other, each with a door of 1 m to the landing of one switchback."""
    doorway, room = {
        "far": ((1.5, 0.8, 1.7, 1.8), (1.7, -4, 11, 6)),
        "beside the way down": ((0.25, -0.2, 1.25, 0), (-4, -9, 6, -0.2)),
    }[door]
    plan = shapely.union_all([shapely.box(*each) for each in ((0, 0, 1.5, 2.6), doorway, room)])
    bottom = {"floor": "ground", "line": [[0, 0], [0, 1.2]]}
    top = {"floor": "upper", "line": [[0, 1.4], [0, 2.6]]}
    return {
        "floors": {
            "ground": {"plan": box(0, -3, 6, 6)},
            "upper": {"plan": plan.wkt, "elevation": 3, "repeat": storeys, "height": 3},
        },
        "stairs": {"main": {"bottom": bottom, "top": top, "switchback": True}},
        "stages": {"out": {"kind": "exit", "floor": "ground", "area": box(5.5, -3, 6, 6)}},
        "lines": {"end": bottom},
        "people": [{"floor": "upper", "count": count}],
    } | more


def crowd(params, **options):
    return sc.Simulation("crowd", **{"seed": 1, "params": params} | options)


def emptied(params, **options):
    with crowd(params, **options) as sim:
        sim.run(until=600)
    assert sim.metrics()["inside"] == 0
    return sim


def flow(sim, line="end"):
    """People a second, without the first and the last tenth."""
    times = np.sort([time for _, time in sim.world.crossings[line]])
    first, last = len(times) // 10, 9 * len(times) // 10
    return (last - first) / (times[last] - times[first])
