"""Small buildings of several storeys, drawn from a seed."""

import math
import random

import numpy as np
import shapely

SIDE = 8  # m; every floor has this square, and a stair beside it or in a well
SHAPES = "straight", "well", "switchback", "landing"
PROFILES = None, None, "adult", "elderly", "imo"


def random_building(seed):
    """The params of a scenario in which everybody has a way out."""
    draw = random.Random(seed)
    storeys, rise = draw.choice([1, 1, 2, 3]), draw.choice([0.54, 1.5, 3, 4])
    step = rise * draw.choice([1, 1, 1, -1])  # those who leave a basement go up
    plans = {f"f{k}": shapely.box(0, 0, SIDE, SIDE) for k in range(storeys + 1)}
    heights = {name: k * step for k, name in enumerate(plans)}
    stairs = {}
    for k in range(storeys):
        ends, is_west = (f"f{k}", f"f{k + 1}"), k % 2
        for name, *lines, keys in _flights(draw, ends, rise, is_west, plans, heights):
            low, high = sorted(lines, key=lambda end: heights[end[0]])
            stairs[name] = low, high, keys
    place = _placer(draw)
    exit = draw.choice([(0, 0, 0.5, 1.5), (3, 0, 5, 0.4), (0, 7.5, SIDE, SIDE)])

    def end(floor, line):
        ends = shapely.get_coordinates(place(shapely.LineString(line))).tolist()
        return {"floor": floor, "line": ends[:: draw.choice([1, -1])]}

    return {
        "dt": draw.choice([0.05, 0.05, 0.1]),
        "standard": draw.choice([None, None, "sfpe", "imo"]),
        "floors": {k: {"plan": place(plans[k]).wkt, "elevation": heights[k]} for k in plans},
        "stairs": {
            name: {"bottom": end(*low), "top": end(*high), **keys}
            for name, (low, high, keys) in stairs.items()
        },
        "stages": {"out": {"kind": "exit", "floor": "f0", "area": place(shapely.box(*exit)).wkt}},
        "people": [
            {"floor": f"f{k}", "count": draw.choice([1, 5, 25]), "profile": draw.choice(PROFILES)}
            for k in range(1, storeys + 1)
        ],
    }


def _flights(draw, ends, rise, is_west, plans, heights):
    """Those between two floors. It adds to the plans what they need."""
    near, far = ends
    shape, width = draw.choice(SHAPES), draw.choice([0.8, 0.9, 1.2, 1.2, 2, 3])
    keys, run = {"kind": draw.choice(["stair"] * 4 + ["ramp"])}, rise * draw.choice([1.2, 1.6, 2])

    def x(depth):
        return -depth if is_west else SIDE + depth

    def across(depth, y, width=width):
        return [(x(depth), y), (x(depth), y + width)]

    def box(first, bottom, second, top):
        return shapely.box(x(first), bottom, x(second), top).normalize()

    if shape == "straight":  # the far floor reaches round to its end
        y, other = draw.choice([0, 0.1, 2, 6 - width]), draw.choice([width, width, 1.2, 2])
        shift = min(max(y + draw.choice([0, 0, 0.3 * run]), 0), 6 - other)
        plans[far] |= box(-1, 6.5, run + 1, SIDE) | box(run, 0, run + 2, SIDE)
        yield far + "s", (near, across(0, y)), (far, across(run, shift, other)), keys
    elif shape == "well":  # both floors have a wing, out of which it is cut
        y = draw.choice([0, 0.05, 1.5])
        for name in ends:
            plans[name] |= box(-1, 0, run + 2, 6)
            plans[name] -= box(0, y, run, y + width)
        yield far + "w", (near, across(0, y)), (far, across(run, y)), keys
    else:
        gap = draw.choice([0, 0, 0.1, 0.2, 1])
        start = draw.choice([0, 0.5, SIDE - 2 * width - gap])
        first, second = draw.sample([start, start + width + gap], 2)
        if shape == "switchback":
            keys["switchback"] = draw.choice([True, {"landing": 1}, {"run": run, "landing": 2}])
            yield far + "b", (near, across(0, first)), (far, across(0, second)), keys
            return
        half, run = far + "h", run / 2
        plans[half] = box(run, start, run + max(width, 1), start + 2 * width + gap)
        heights[half] = (heights[near] + heights[far]) / 2
        yield half + "1", (near, across(0, first)), (half, across(run, first)), keys
        yield half + "2", (half, across(run, second)), (far, across(0, second)), keys


def _placer(draw):
    """It turns, mirrors and moves a shape."""
    angle = draw.choice([0, math.pi / 2, draw.uniform(0, 7), draw.uniform(0, 7)])
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    turn[0] *= draw.choice([1, -1])
    offset = draw.choice([(0, 0), (-31.7, 12.3), (691_234.56, 5_336_789.01)])
    digits = draw.choice([3, 12])
    return lambda shape: shapely.transform(shape, lambda xy: (xy @ turn + offset).round(digits))
