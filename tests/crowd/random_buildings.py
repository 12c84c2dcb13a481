"""Ordinary buildings from a seed. `python tests/crowd/random_buildings.py 500` empties so many.

Rooms lie on both sides of a corridor, which may bend. They have doors from 0.7 m, doors between
them, furniture and columns. People have mixed speeds and start delays, some go by a waypoint, and
some cross to the far exit against the others.
"""

import sys

import numpy as np
import shapely
from shapely import affinity, box

import swarmcore as sc

WALL = 0.2
DOORS = 0.7, 0.7, 0.75, 0.8, 0.9, 1.0, 1.2


def furnished(room, doors, random):
    """Furniture leaves the doors free, and shuts off no part of the room."""
    left, bottom, right, top = room.bounds
    floor, keep_free = room, shapely.union_all(doors).buffer(0.9)
    for _ in range(random.integers(0, 1 + room.area // 6)):
        x, y = random.uniform((left, bottom), (right, top))
        piece = box(x, y, x + random.uniform(0.4, 2), y + random.uniform(0.4, 1))
        piece = affinity.rotate(piece, random.choice([0, 0, 90, random.uniform(0, 180)]))
        piece = shapely.Point(x, y).buffer(0.25) if random.random() < 0.15 else piece
        rest = floor - piece
        if not piece.intersects(keep_free) and all(
            rest.buffer(-margin).geom_type == "Polygon" for margin in (1e-3, 0.1, 0.2, 0.3)
        ):
            floor = rest
    return floor


def row_of_rooms(length, wall_at, side, random):
    """Returns the rooms with their furniture, and their doorways."""
    depth, x, rooms, doors = random.uniform(3, 7), 0, [], []
    near, far = wall_at + side * WALL, wall_at + side * (WALL + depth)
    while x + 3 <= length:
        end = min(x + random.uniform(3, 9), length)
        width = random.choice(DOORS)
        at = random.uniform(x, end - width)
        doors.append(box(at, wall_at, at + width, near))
        if rooms and random.random() < 0.3:
            y = random.uniform(min(near, far), max(near, far) - 0.8)
            doors.append(box(x - WALL, y, x, y + 0.8))
        rooms.append(box(x, near, end, far))
        x = end + WALL
    return [furnished(room, doors, random) for room in rooms], doors


def building(seed):
    """The parameters of a crowd."""
    random = np.random.default_rng(seed)
    length, width = random.uniform(12, 32), random.choice([1.1, 1.2, 1.5, 2, 3])
    north, south = row_of_rooms(length, width, 1, random), row_of_rooms(length, 0, -1, random)
    rooms, parts = north[0] + south[0], [*north[1], *south[1], box(-1, 0, length + 1, width)]
    west, east = random.uniform(0.8, width, 2)
    parts.append(box(-1.3, 0, -1, west))
    exits = {"west": parts[-1]}
    if random.random() < 0.5:  # a bend, with the exit a strip inside the wall
        parts.append(box(length + 1, -8, length + 1 + width, width))
        exits["east"] = box(length + 1, -8, length + 1 + east, -7.7)
    else:  # a door, with the exit in a yard
        parts += [box(length + 1, 0, length + 1.2, east), box(length + 1.2, -3, length + 6, 5)]
        exits["east"] = box(length + random.uniform(1.2, 5), -3, length + 6, 5)
    angle = random.choice([0, random.uniform(0, 360)])

    def turned(shape):
        return affinity.rotate(shape, angle, origin=(0, 0))

    stages = {name: {"kind": "exit", "area": turned(area)} for name, area in exits.items()}
    journeys = {name: {"start": name} for name in exits} | {
        "near": {"start": {"nearest": [*exits]}}
    }
    for name in "ab":
        room = rooms[random.integers(len(rooms))].buffer(-0.4)
        point = shapely.Point(random.uniform(0, length), width / 2)
        point = room.representative_point() if room.area and random.random() < 0.5 else point
        stages[name] = {"kind": "waypoint", "at": turned(point).coords[0]}
        journeys[name] = {"start": name, "next": {name: {"nearest": [*exits]}}}
    people = [
        {
            "area": turned(room),
            "count": 1 + int(room.buffer(-0.25).area * random.uniform(0.05, 0.9)),
            "journey": random.choice([*journeys, "near", "near"]),
            "desired_speed": {"normal": [1.25, 0.3], "min": 0.4, "max": 2},
            "start": {"uniform": [0, random.choice([0.1, 20, 90])]},
        }
        for room in rooms
    ]
    plan = turned(shapely.union_all([*rooms, *parts]))
    return {"plan": plan, "stages": stages, "journeys": journeys, "people": people}


def evacuate(seed):
    """Returns the metrics. It raises if a step has crossed a wall."""
    with sc.Simulation("crowd", seed=seed, params=building(seed), threads=1) as sim:
        people, plan, steps = sim.world.people, sim.world.space.plan, []
        ids, before = people.ids, people.positions
        while len(people) and not sim.world.stuck and sim.now < 3600:
            sim.step()
            if len(people) < len(ids):
                ids, before = people.ids, before[np.isin(ids, people.ids)]
            steps.append(np.stack([before, before := people.positions], axis=1))
        steps = np.concatenate(steps)
        far_from_walls = plan.buffer(-1.1 * np.linalg.norm(steps[:, 1] - steps[:, 0], axis=1).max())
        steps = steps[~shapely.contains_xy(far_from_walls, steps[:, 0])]
        assert shapely.covers(plan, shapely.linestrings(steps)).all(), (
            f"seed {seed}: through a wall"
        )
        return sim.metrics()


if __name__ == "__main__":
    failed = [seed for seed in range(*map(int, sys.argv[1:])) if evacuate(seed)["inside"]]
    sys.exit(f"not emptied: {failed}" if failed else print("all emptied"))
