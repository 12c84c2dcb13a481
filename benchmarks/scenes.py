"""Crowd scenes, with the same plan, exit and starts for swarmcore and for JuPedSim.

with ours(offices(10_000), "cfsm", dt=0.01) as sim:
    sim.run(steps=100)
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import shapely
from shapely import box

import swarmcore as sc
from swarmcore_crowd.scenario.placement import SamplingArea, numpy_generator, place_exactly

BUW = Path(__file__).resolve().parents[2] / "shared" / "data" / "BUW.wkt"  # not ours to ship
SIB = BUW.with_name("SiB2023_entrance_jupedsim.wkt")
SPACING, WALL_DISTANCE = 0.45, 0.25  # JuPedSim refuses bodies that touch each other or a wall
PER_OFFICE = 20
WALL = 0.2


@dataclass(frozen=True)
class Scene:
    plan: shapely.Polygon
    exit: shapely.Polygon
    starts: list[list[float]]


def starts_in(area, count, seed=1):
    region, nobody = SamplingArea(area.buffer(-WALL_DISTANCE)), shapely.get_coordinates([])
    return place_exactly(region, count, SPACING, nobody, numpy_generator(sc.Random(seed))).tolist()


@cache
def room(count):
    """A square with one person a square metre, and a 2 m exit in the middle of one side."""
    side = math.sqrt(count)
    floor, low, high = box(0, 0, side, side), side / 2 - 1, side / 2 + 1
    plan = floor | box(side, low, side + 2, high)
    return Scene(plan, box(side + 1, low, side + 2, high), starts_in(floor, count))


@cache
def offices(count):
    """Offices of 8 × 6 m, with a 1.2 m door, two desks and 20 people each.

    They line both sides of 3 m corridors, which join a spine with the exit at its end.
    """
    rooms = math.ceil(count / PER_OFFICE)
    along = math.ceil(math.sqrt(rooms))
    wings, pitch = math.ceil(rooms / along / 2), 2 * 6 + 3 + 3 * WALL
    office = box(0, 0, 8, 6) - box(1.2, 2.6, 2.8, 3.4) - box(5.2, 2.6, 6.8, 3.4)
    parts, starts = [box(-3, -10, 0, (wings - 1) * pitch + 3)], []
    for number in range(rooms):
        wing, place = divmod(number, 2 * along)
        column, above = divmod(place, 2)
        x, y = WALL + column * (8 + WALL), wing * pitch
        corner = (x, y + 3 + WALL if above else y - WALL - 6)
        floor = shapely.transform(office, lambda points, corner=corner: points + corner)
        door = box(x + 3.4, y + 2, x + 4.6, y + 4) if above else box(x + 3.4, y - 1, x + 4.6, y + 1)
        parts += [floor, door, box(-1, y, x + 8, y + 3)]
        starts += starts_in(floor, min(PER_OFFICE, count - len(starts)), seed=number)
    plan = shapely.union_all(parts, grid_size=0.001).simplify(1e-6)
    return Scene(shapely.from_wkb(plan.wkb), box(-3, -10, 0, -9), starts)


@cache
def buw(count):
    """The plan marks no exits, so one is put on the free floor that is farthest west."""
    plan = sc.read_plan(BUW.read_text())
    if isinstance(plan, shapely.MultiPolygon):
        plan = max(plan.geoms, key=lambda part: part.area)
    x, y = min(shapely.get_coordinates(plan.buffer(-0.75)).tolist())
    exit = box(x - 0.5, y - 0.5, x + 0.5, y + 0.5)
    roomy = max(shapely.get_parts(plan.buffer(-WALL_DISTANCE)), key=lambda part: part.area)
    return Scene(plan, exit, starts_in((roomy.buffer(WALL_DISTANCE) & plan) - exit, count))


def sib_scenario(count, exits=8):
    """As TOML. The plan marks no exits, so squares of 3 m are spread along its outline."""
    plan = sc.read_plan(SIB.read_text())
    outline = max(shapely.get_parts(plan.buffer(-0.6)), key=lambda part: part.area).exterior
    lines = ['world = "crowd"', "seed = 1", "[params]", f"plan = '{SIB}'"]
    lines += [f"people = [{{ count = {count} }}]", "[params.stages]"]
    for k in range(exits):
        area = outline.interpolate(k / exits, normalized=True).buffer(1.5, cap_style="square")
        lines.append(f'exit{k} = {{ kind = "exit", area = "{area.wkt}" }}')
    return "\n".join(lines)


def ours(scene, agent="walker", threads=1, **params):
    params |= {
        "plan": scene.plan,
        "stages": {"out": {"kind": "exit", "area": scene.exit}},
        "people": [{"agent": agent, "positions": scene.starts}],
    }
    return sc.Simulation("crowd", seed=1, params=params, threads=threads)


def theirs(scene):
    """With its defaults: the collision-free speed model, at dt 0.01."""
    import jupedsim as jps

    sim = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=scene.plan)
    stage = sim.add_exit_stage(scene.exit)
    journey = sim.add_journey(jps.JourneyDescription([stage]))
    for start in scene.starts:
        sim.add_agent(
            jps.CollisionFreeSpeedModelAgentParameters(
                position=tuple(start), journey_id=journey, stage_id=stage
            )
        )
    return sim
