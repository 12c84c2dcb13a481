"""The wall index, held against shapely."""

import math
import random

import numpy as np
import pytest
import shapely
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from shapely.affinity import rotate, translate

from swarmcore.spaces.continuous.floor_plan import read_plan
from swarmcore.spaces.continuous.obstacles import Circle
from swarmcore.spaces.continuous.space import ContinuousSpace

REAL_PLANS = ["BUW.wkt", "SiB2023_entrance_jupedsim.wkt", "arena.wkt"]
# A room with a pillar, a needle, a sharp corner, and two holes that meet in a point.
ROOM = read_plan(
    "POLYGON ((0 0, 10 0, 30 0.1, 10 0.2, 10 10, 0 10, 0 0), (2 2, 3 2, 3 3, 2 3, 2 2),"
    " (3 3, 4 3.5, 3.5 4, 3 3), (1 7, 9 7.001, 9 7, 1 7), (6 2, 8 3, 7 5, 6 2))"
)

# Whole numbers make edges coincide with each other, the border and the cells of the tree.
corner = st.tuples(st.integers(-3, 19), st.integers(-3, 19))
triangles = st.lists(
    st.tuples(corner, corner, corner).map(shapely.Polygon).filter(lambda shape: shape.area > 0),
    min_size=1,
    max_size=10,
)


def jostle(space, vertices, steps, seed):
    """Moves that press on, aim at vertices, run along walls and creep: (start, end) pairs."""
    rng = random.Random(seed)
    moves = []
    for at in space._draw(steps // 500, seed):
        for _ in range(25):
            kind, index = rng.randrange(5), rng.randrange(len(vertices) - 1)
            angle, length = rng.uniform(0, math.tau), 10 ** rng.uniform(-13 * (kind == 4), 1.5)
            step = length * math.cos(angle), length * math.sin(angle)
            if kind == 0:
                index = np.abs(vertices - at).sum(axis=1).argpartition(3)[rng.randrange(3)]
                step = tuple((vertices[index] - at) * rng.choice([1, 1, 2]))
            elif kind == 1:
                dx, dy = space.nearest_wall(at)
                step = -dy / math.hypot(dx, dy) * length, dx / math.hypot(dx, dy) * length
            elif kind == 2:
                step = tuple(vertices[index + 1] - vertices[index])
            for _ in range(20):
                moves.append((at, at := space.end_of_move(at, step)))
                if kind == 3:
                    step = step[0] + rng.gauss(0, length), step[1] + rng.gauss(0, length)
    return np.array(moves)


def check_watertight(area, steps, seed=0):
    space = ContinuousSpace.from_plan(area)
    moves = jostle(space, shapely.get_coordinates(area), steps, seed)
    shapely.prepare(area)
    assert shapely.contains_xy(area, moves[:, 1]).all()
    moved = moves[(moves[:, 0] != moves[:, 1]).any(axis=1)]
    assert len(moved) > steps / 10
    assert shapely.covers(area, shapely.linestrings(moved)).all()
    # Everybody can go back the way they came, unless that shaved a vertex.
    vertices = shapely.multipoints(shapely.get_coordinates(area))
    for start, end in moved[::10]:
        back = space.end_of_move(end, (start - end) / 2)
        if math.dist(back, (start + end) / 2) > 1e-4:
            assert vertices.distance(shapely.LineString([start, end])) < 1e-8


def check_senses(space, solid, points, rng):
    """`solid` is all that is not walkable, as one geometry."""
    outline = solid.boundary
    for at in points:
        offset = space.nearest_wall(at)
        assert math.hypot(*offset) == approx(outline.distance(shapely.Point(at)), abs=1e-8)
        assert outline.distance(shapely.Point(np.add(at, offset))) < 1e-8
        assert space.nearest_wall(at, math.hypot(*offset) * 0.999) is None
        angle, reach = rng.uniform(0, math.tau), rng.uniform(0, 30)
        way = np.array([math.cos(angle), math.sin(angle)])
        hits = outline.intersection(shapely.LineString([at, at + reach * way]))
        free = reach if hits.is_empty else hits.distance(shapely.Point(at))
        assert space.cast_ray(at, way, reach) == approx(free, abs=1e-7)
        end = space.end_of_move(at, reach * way)
        assert space.contains(end) and space.distance(end, at + free * way) < 1e-4
        other = rng.choice(points)
        sight = shapely.LineString([at, np.add(at, space.offset(at, other))])
        assert at == other or space.line_of_sight(at, other) != solid.intersects(sight)


def around(area):
    return area.envelope.buffer(100).difference(area)


@pytest.mark.parametrize("angle", [0, 31])
@pytest.mark.parametrize("shift", [(0, 0), (-432_109.87, 5_712_345.67)])
def test_no_move_crosses_a_wall(angle, shift):
    check_watertight(translate(rotate(ROOM, angle), *shift), 10_000)


@pytest.mark.parametrize("name", REAL_PLANS)
def test_real_plans(shared_data, name):
    area = read_plan((shared_data / name).read_text())
    check_watertight(area, 10_000)
    space = ContinuousSpace.from_plan(area)
    check_senses(space, around(area), space._draw(100), random.Random(0))
    points = np.random.default_rng(0).uniform(area.bounds[:2], area.bounds[2:], (3000, 2))
    assert list(map(space.contains, points)) == shapely.contains_xy(area, points).tolist()


@settings(max_examples=100)
@given(triangles, st.tuples(st.booleans(), st.booleans()))
def test_overlapping_obstacles(shapes, wrap):
    space = ContinuousSpace((16, 16), wrap=wrap, obstacles=shapes)
    xs, ys = (range(-48, 49, 16) if wraps else [0] for wraps in wrap)
    shapes = [translate(shape, dx, dy) for shape in shapes for dx in xs for dy in ys]
    grid = np.array(list(np.ndindex(32, 32))) / 2
    covered = shapely.STRtree(shapes).query(shapely.points(grid), "intersects")[0]
    assert {k for k, point in enumerate(grid) if not space.contains(point)} == set(covered)
    points = space._draw(8)
    assume(points)
    far = 100 * np.array(wrap)
    border = [around(shapely.box(*-far, *far + 16))]
    check_senses(space, shapely.union_all(shapes + border), points, random.Random(0))


@pytest.mark.parametrize("origin", [0, 5e6])
def test_no_move_enters_a_circle(origin):
    rng = np.random.default_rng(0)
    centres, radii = origin + rng.uniform(0, 30, (80, 2)), rng.uniform(0.01, 2, 80)
    circles = [Circle(*pair) for pair in zip(centres, radii, strict=True)]
    space = ContinuousSpace((30, 30), origin=(origin, origin), obstacles=circles)
    moves = jostle(space, centres, 10_000, 0)
    start, way = moves[:, None, 0] - centres, moves[:, None, 1] - moves[:, None, 0]
    share = np.clip(-(start * way).sum(2) / ((way * way).sum(2) + 1e-300), 0, 1)
    assert (np.linalg.norm(start + share[..., None] * way, axis=2) > radii).all()
    for at in origin + rng.uniform(0, 30, (500, 2)):
        gap = (np.linalg.norm(centres - at, axis=1) - radii).min()
        assert space.contains(at) == (gap > 0)
        if gap > 0:
            gap = min(gap, *(at - origin), *(origin + 30 - at))
            assert math.hypot(*space.nearest_wall(at)) == approx(gap)


@pytest.mark.parametrize("shift", [0, 5e6])
def test_pressing_into_a_corner_traps_nobody(shift):
    space = ContinuousSpace.from_plan(translate(ROOM, shift, shift))
    rng = random.Random(0)
    at = (shift + 9, shift + 0.1)
    for _ in range(5000):
        at = space.end_of_move(at, (0.1, rng.choice([0, rng.gauss(0, 1e-3)])))
    assert at[0] > shift + 29
    assert space.end_of_move(at, (-25, 0)) == (at[0] - 25, at[1])


def pillars(count, west, spacing):
    x, y = west + spacing * np.array(list(np.ndindex(count, count))).T
    return list(shapely.box(x, y, x + spacing / 3, y + spacing / 3))


@pytest.mark.parametrize(("side", "spacing"), [(512, 3), (2**20, 10_000), (2**20, 0.001)])
def test_distant_walls_add_no_work(side, spacing):
    near = pillars(10, 1, 3)
    alone = ContinuousSpace((32, 32), obstacles=near)
    among = ContinuousSpace((side, side), obstacles=near + pillars(60, 100, spacing))
    paths = np.random.default_rng(0).uniform(4, 26, (300, 2, 2))
    before, after = (np.sum([s.walls.work(*path) for path in paths], 0) for s in (alone, among))
    assert (after <= 1.05 * before).all()
    assert among.walls.nbytes < 500 * len(among.walls)


def test_memory_follows_the_walls_in_a_bundle_of_long_ones():
    rails = [[(0, k), (1e6, 1e6 + k), (1e6, 1e6 + k + 0.1)] for k in range(100)]
    walls = ContinuousSpace((2e6, 2e6), obstacles=rails).walls
    assert walls.nbytes < 20_000 * len(walls)
