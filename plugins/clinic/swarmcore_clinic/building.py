"""The rooms, in metres: three above a corridor, and a hall below it."""

import shapely

import swarmcore as sc

ROOMS = {"triage": (0, 8), "doctor": (8, 22), "x-ray": (22, 30)}  # from left to right
DESKS = {name: ((left + right) / 2, 11.0) for name, (left, right) in ROOMS.items()}
ENTRANCE, EXIT = (1.0, 2.0), shapely.box(29, 1, 30, 3)
SIZE, FRONT = (30, 16), 9  # the rooms' front wall is at this y


def make_space() -> sc.ContinuousSpace:
    front: shapely.geometry.base.BaseGeometry = shapely.box(0, FRONT, SIZE[0], FRONT + 0.2)
    for x, _ in DESKS.values():
        front = front.difference(shapely.box(x - 0.7, 0, x + 0.7, SIZE[1]))
    between = [shapely.box(x - 0.1, FRONT, x + 0.1, SIZE[1]) for x in (8, 22)]
    return sc.ContinuousSpace(SIZE, obstacles=[*shapely.get_parts(front), *between])
