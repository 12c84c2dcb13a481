"""Ten times the doors or the vertices of a plan should cost little more than ten times as much."""

import math
from functools import partial

import shapely
from shapely import box

import swarmcore as sc
from harness import tenfold


def crowd(plan, **more):
    stages = {"out": {"kind": "exit", "area": box(0, 0, 2, 2)}}
    params = {"plan": plan, "stages": stages, "people": [{"count": 50}]} | more
    return sc.Simulation("crowd", seed=1, params=params, threads=1)


def closing_doors(count):
    door = {"toggle_at": [0.1]}
    doors = {f"d{k}": door | {"area": box(2 * k + 3, 4, 2 * k + 3.2, 5)} for k in range(count)}
    with crowd(box(0, 0, 2 * count + 5, 10), doors=doors) as sim:
        yield partial(sim.run, steps=3)


def round_hall(vertices):
    return shapely.Point(0, 0).buffer(50, vertices // 4)


def round_columns(vertices):
    centres = [(3 + 2 * i, 3 + 2 * j) for i in range(5) for j in range(5)]
    return box(0, 0, 14, 14) - shapely.MultiPoint(centres).buffer(0.4, vertices // 100)


def desks(vertices):
    side = round(math.sqrt(vertices / 4))
    spots = [(3 + 2 * i, 3 + 2 * j) for i in range(side) for j in range(side)]
    holes = [box(x, y, x + 1, y + 0.8).exterior for x, y in spots]
    return shapely.Polygon(box(0, 0, 2 * side + 4, 2 * side + 4).exterior, holes)


def setting_up(make_plan, vertices):
    plan = make_plan(vertices).wkt
    yield lambda: crowd(plan).run(steps=5)


test_doors = tenfold("Doors that close at once", closing_doors, 8)
test_hall = tenfold("Set-up by vertices: a round hall", partial(setting_up, round_hall), 2000)
test_columns = tenfold("Set-up by vertices: columns", partial(setting_up, round_columns), 2000)
test_desks = tenfold("Set-up by vertices: desks", partial(setting_up, desks), 2000)
