import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.spaces.continuous.obstacles import Circle
from swarmcore.spaces.continuous.space import ContinuousSpace
from swarmcore.spaces.continuous.walls import Walls

SQUARE = [(4, 4), (6, 4), (6, 6), (4, 6)]
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def test_offsets_take_the_short_way_round():
    space = ContinuousSpace((100, 100), wrap=True)
    assert space.offset((99, 0), (1, 0)) == (2, 0)
    assert space.offset((51, 51), (49, 49)) == (-2, -2)
    assert space.distance((399, 0), (2, 4)) == 5
    assert space.contains(space.wrapped((-1e-18, 100)))
    assert space.end_of_move((99, 1), (2, -2)) == (1, 99)
    assert space.nearest_wall((1, 1)) is None
    assert space.cast_ray((1, 1), (1, 0), math.inf) == math.inf


def test_the_border_blocks_and_is_sensed():
    space = ContinuousSpace((10, 10, 4), origin=(0, 0, -2))
    assert (space.size, space.origin, space.dims, space.wrap) == ((10, 10, 4), (0, 0, -2), 3, False)
    end = space.end_of_move((5, 5, 0), (1, 2, 4))
    assert end == approx((5.5, 6, 2)) and end[2] < 2
    assert space.nearest_wall((5, 5, -1), within=1) == (0, 0, -1)
    assert space.nearest_wall((5, 5, -1), within=0.99) is None
    assert space.cast_ray((5, 5, 0), (-3, 0, 0), 100) == 5
    assert space.end_of_move((0, 0, 2), (10, 0, 0)) == (10, 0, 2)
    assert space.line_of_sight((0.1, 0.7, 0.3), (10, 10, 2))
    assert not space.line_of_sight((1, 1, 1), (11, 1, 1))


def test_a_wall_stops_a_move_without_sliding():
    space = ContinuousSpace((10, 10), obstacles=[SQUARE])
    end = space.end_of_move((3, 4.5), (2, 1))
    assert end == approx((4, 5)) and end[0] < 4
    assert space.end_of_move(end, (1, 1)) == approx(end)
    assert space.end_of_move(end, (0, 3)) == (end[0], end[1] + 3)
    assert space.end_of_move((1, 4), (8, 0)) == approx((4, 4))  # along the line of an edge
    assert not space.contains((4, 5)) and not space.contains((4, 4))
    assert not space.line_of_sight((3, 5), (5, 3))
    assert space.nearest_wall((3, 5), within=1) == (1, 0)


def test_circles_are_exact():
    space = ContinuousSpace((100, 100), obstacles=[Circle((50, 50), 5)])
    assert space.cast_ray((40, 53), (1, 0), 99) == approx(6, abs=1e-12)
    assert space.nearest_wall((56, 58)) == approx((-3, -4), abs=1e-12)
    assert space.line_of_sight((40, 55 + 1e-9), (60, 55 + 1e-9))
    assert not space.line_of_sight((40, 55 - 1e-9), (60, 55 - 1e-9))


@pytest.mark.parametrize("obstacle", [Circle((0, 5), 1), shapely.box(-1, 4, 1, 6)])
def test_obstacles_reach_across_the_seam(obstacle):
    space = ContinuousSpace((10, 10), wrap=True, obstacles=[obstacle])
    assert not space.contains((9.5, 5))
    assert space.end_of_move((8, 5), (5, 0)) == approx((9, 5))
    assert space.cast_ray((8, 5), (-1, 0), math.inf) == approx(7)
    assert space.cast_ray((0, 7), (0, 1), math.inf) == approx(7)
    assert space.cast_ray((0, 1), (1, 0), math.inf) == math.inf
    assert not space.line_of_sight((8.5, 5), (1.5, 5))


def test_a_wall_that_lies_on_the_seam():
    space = ContinuousSpace(
        (0.7, 0.7), wrap=True, origin=(0.1, 0.1), obstacles=[shapely.box(0.1, 0, 0.2, 1)]
    )
    for step in (0.1, 0.2, 0.5, 7):
        end = space.end_of_move((0.7, 0.3), (step, 0))
        assert space.contains(end) and end == approx((0.8, 0.3))


def test_a_cylinder_has_a_seam_and_two_borders():
    made = ContinuousSpace((10, 6), wrap=(True, False))
    for space in made, pickle.loads(pickle.dumps(made)):
        assert space.wrap == (True, False) and "wrapped along x" in repr(space)
        assert space.offset((9, 0), (1, 6)) == (2, 6)
        assert space.wrapped((-1, 7)) == (9, 7)
        assert space.contains((0, 6)) and not space.contains((10, 3))
        assert space.end_of_move((9, 3), (2, 1)) == (1, 4)
        assert space.end_of_move((9, 3), (4, 6)) == pytest.approx((1, 6))
        assert space.nearest_wall((0.1, 2)) == (0, -2)
        assert (space.cast_ray((9, 2), (1, 0), 50), space.cast_ray((9, 2), (0, 1), 50)) == (50, 4)
    slab = ContinuousSpace((4, 4, 4), wrap=(True, True, False))
    assert slab.offset((0, 0, 0), (3, 3, 3)) == (-1, -1, 3)
    assert slab.nearest_wall((0, 0, 3)) == (0, 0, 1)
    with pytest.raises(InputError, match=r"wrap is \(True, False\); .* each of the 3 axes"):
        ContinuousSpace((4, 4, 4), wrap=(True, False))


@pytest.mark.parametrize("wrap", [False, True, (True, False), (False, True)])
@pytest.mark.parametrize("obstacles", [[], [SQUARE, Circle((0, 9), 1)]])
@given(step=st.tuples(FINITE, FINITE))
def test_any_finite_step_ends_somewhere_walkable(wrap, obstacles, step):
    space = ContinuousSpace((10, 10), wrap=wrap, obstacles=obstacles)
    assert space.contains(space.end_of_move((1, 2), step))
    if any(step):
        assert space.cast_ray((1, 2), step, math.inf) > 0


@pytest.mark.parametrize("width", [300, 1e-3])
def test_draws_are_uniform_however_thin_the_plan(width):
    strip = shapely.Polygon([(0, 0), (width, 0), (1000 + width, 1000), (1000, 1000)])
    space = ContinuousSpace.from_plan(strip, [shapely.box(-1, 250, 2000, 750), Circle((0, 0), 1)])
    points = np.array(space._draw(4000))
    assert len(points) == 4000 and all(map(space.contains, points))
    along = np.histogram(points[:, 1], bins=8, range=(0, 1000))[0]
    assert along == approx([1000, 1000, 0, 0, 0, 0, 1000, 1000], rel=0.1)
    across = np.histogram((points[:, 0] - points[:, 1]) / width, bins=4, range=(0, 1))[0]
    assert across == approx([1000] * 4, rel=0.1)


def test_draws_find_the_corners_that_a_circle_leaves():
    space = ContinuousSpace((2, 2), obstacles=[Circle((1, 1), 1.414)])
    points = space._draw(100)
    assert len(points) == 100 and {(x > 1, y > 1) for x, y in points} == set(np.ndindex(2, 2))


def test_draws_cover_a_sparse_plan_with_many_vertices():
    ring = shapely.Point(0, 0).buffer(100, quad_segs=300).exterior.buffer(0.01)
    x, y = np.array(ContinuousSpace.from_plan(ring)._draw(4000)).T
    assert np.histogram(np.arctan2(y, x), bins=4)[0] == approx([1000] * 4, rel=0.1)


@pytest.mark.parametrize("cover", [Circle((1, 1), 1.41422), shapely.box(0, 0, 2, 2)])
def test_drawing_gives_up_where_there_is_no_room(cover):
    assert ContinuousSpace((2, 2), obstacles=[cover])._draw(1) == []


@pytest.mark.parametrize(
    ("obstacles", "message"),
    [
        (None, "must be a list"),
        (Circle((1, 1), 1), "must be a list"),
        ("POLYGON ((0 0, 1 0, 1 1, 0 0))", "must be a list"),
        ([SQUARE, None], "obstacle 1 is None"),
        (SQUARE, r"obstacle 0 is \(4, 4\)"),
        ([[(0, 0), (1, 1)]], "at least 3"),
        ([[(0, 0), (1, 1), (math.nan, 0)]], "finite"),
        ([[(0, 0), (2, 2), (2, 0), (0, 2)]], r"at \(1, 1\): self-intersection"),
        ([shapely.LineString(SQUARE)], "only polygons"),
        ([Circle((1, 1), 1e9)], "4 times the size"),
    ],
)
def test_bad_obstacles(obstacles, message):
    with pytest.raises(InputError, match=message):
        ContinuousSpace((10, 10), wrap=True, obstacles=obstacles)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: ContinuousSpace((9, 9, 9), obstacles=[SQUARE]), "only in 2-D"),
        (lambda s: ContinuousSpace((1e99, 1e99), obstacles=[SQUARE]), "change the unit"),
        (lambda s: ContinuousSpace.from_plan(None), "WKT text"),
        (lambda s: Circle((1, 1), 0), "radius"),
        (lambda s: Circle((1, 1), math.nan), "radius"),
        (lambda s: Circle(None, 1), "center"),
        (lambda s: Circle((1, 2, 3), 1), "center"),
        (lambda s: s.contains(None), "not a point"),
        (lambda s: s.end_of_move((1, 1), (math.nan, 0)), "finite"),
        (lambda s: s.end_of_move((5, 5), (1, 0)), "in or on a wall"),
        (lambda s: s.nearest_wall((-1, 5)), "outside"),
        (lambda s: s.nearest_wall((1, 1), within=-1), "within is -1"),
        (lambda s: s.cast_ray((1, 1), (0, 0), 1), "points nowhere"),
        (lambda s: s.cast_ray((1, 1), (1, 0), None), "reach is None"),
        (lambda s: s.walls.work((math.nan, 1), (1, 1)), "in the space"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call(ContinuousSpace((10, 10), obstacles=[SQUARE]))


def test_a_space_is_initialised_exactly_once():
    blank = ContinuousSpace.__new__(ContinuousSpace)
    assert "not initialised" in repr(blank)
    with pytest.raises(StateError):
        blank.contains((0, 0))
    with pytest.raises(InputError):
        Walls().work((0, 0), (0, 0))
    space = ContinuousSpace((10, 10), obstacles=[SQUARE])
    with pytest.raises(StateError):
        space.__init__((1, 1))
    with pytest.raises(AttributeError):
        space.obstacles = ()
    assert repr(space) == "<ContinuousSpace 10 × 10, 1 obstacle>"


def test_pickling():
    for space in (
        ContinuousSpace((9, 9), wrap=True, origin=(1, 1), obstacles=[SQUARE, Circle((1, 1), 1)]),
        ContinuousSpace.from_plan("POLYGON ((0 0, 20 0, 0 20, 0 0))", [SQUARE]),
    ):
        copy = pickle.loads(pickle.dumps(space))
        assert (repr(copy), copy._draw(5)) == (repr(space), space._draw(5))


def test_an_open_space_does_not_load_shapely():
    code = (
        "import sys; from swarmcore.spaces.continuous.space import ContinuousSpace;"
        "ContinuousSpace((1, 1)); sys.exit('shapely' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
