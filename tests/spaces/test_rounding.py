"""Plans that are right but for a rounding, and gaps that are just as wide as a body."""

import math

import numpy as np
import pytest
import shapely
from shapely import affinity, box

import swarmcore as sc
from swarmcore.spaces.continuous.triangle_cover import patches

UTM = 432109.876, 5712345.678
ANGLES = 0, 1, 7, 30, 45, 61, 89, 133, 200
DRAWINGS = [((0, 0), None), (UTM, None), ((0, 0), 6), ((0, 0), 4), (UTM, 3), ((0, 0), 2)]


def drawn(shape, degrees, offset=(0, 0), decimals=None):
    shape = affinity.translate(affinity.rotate(shape, degrees, origin=(0, 0)), *offset)
    return shape if decimals is None else shapely.transform(shape, lambda xy: xy.round(decimals))


def holes_in(area):
    return shapely.get_num_interior_rings(shapely.get_parts(area)).sum()


@pytest.mark.parametrize(("offset", "decimals"), DRAWINGS)
def test_polygons_that_touch_within_rounding_are_joined(offset, decimals):
    rooms = [box(0, 0, 5, 6), box(5.2, 0, 10, 6), box(5, 1, 5.2, 2), box(5, 4, 5.2, 5)]
    rooms += [box(0, 6, 2, 8), box(2, 6, 4, 9), box(0, 8, 2, 9), box(10, -1, 12, 7)]
    whole = shapely.union_all(rooms)
    for degrees in ANGLES:
        plan = sc.read_plan("\n".join(drawn(r, degrees, offset, decimals).wkt for r in rooms))
        assert (plan.geom_type, holes_in(plan)) == ("Polygon", 1), degrees
        assert plan.length == pytest.approx(whole.length, abs=0.2), degrees
        assert sc.read_plan(plan.wkt).equals_exact(plan, 0)


@pytest.mark.parametrize(
    ("wall", "degrees", "decimals"), [(0.01, 0, 2), (0.001, 0, 3), (0.002, 30, None), (0.05, 30, 2)]
)
def test_a_thin_wall_stays(wall, degrees, decimals):
    rooms = shapely.MultiPolygon([box(0, 0, 5, 6), box(5 + wall, 1, 10, 5)])
    rooms = drawn(rooms, degrees, decimals=decimals)
    assert sc.read_plan(rooms.wkt).equals_exact(rooms, 0)


@pytest.mark.parametrize(("offset", "decimals"), DRAWINGS)
@pytest.mark.parametrize("door", [box(5, 2, 6, 3), box(5.4, 2, 5.5, 3), box(5, 2, 5.1, 3)])
def test_a_door_leaves_no_leak(offset, decimals, door):
    rooms = box(0, 0, 5, 6) | box(5, 2, 6, 3) | box(6, 0, 10, 6)
    for degrees in ANGLES:
        plan, shut = (drawn(shape, degrees, offset, decimals).wkt for shape in (rooms, door))
        rest = sc.read_plan(plan, without=[shut])
        assert shapely.get_num_geometries(rest) == 2, degrees
        assert shapely.distance(*rest.geoms) > 0.07
        assert sc.read_plan(rest.wkt).equals_exact(rest, 0)


def test_a_door_as_thin_as_a_hairline_still_shuts():
    rest = sc.read_plan(box(0, 0, 10, 2).wkt, without=[box(5, 0, 5.00001, 2).wkt])
    assert len(sc.read_plan(rest.wkt).geoms) == 2


@pytest.mark.parametrize(
    "holes",
    [
        [box(4, 0, 5, 1)],
        [box(4, -1, 5, 1)],
        [box(4, 1, 5, 2), box(5, 1, 6, 2)],
        [box(4, 1, 5, 2), box(4.5, 1.5, 6, 3)],
        [box(4, 1, 7, 3), box(5, 1.5, 6, 2)],
        [box(4, 1, 5, 2), box(4, 1, 5, 2)],
        [box(4, 0, 5, 2), box(4, 2, 5, 4)],
    ],
)
@pytest.mark.parametrize("degrees", ANGLES)
def test_holes_may_touch_each_other_and_the_outline(holes, degrees):
    given = shapely.Polygon(box(0, 0, 10, 4).exterior, [hole.exterior for hole in holes])
    plan = sc.read_plan(drawn(given, degrees).wkt)
    expected = drawn(box(0, 0, 10, 4) - shapely.union_all(holes), degrees)
    assert plan.is_valid and (plan ^ expected).area < 1e-9
    assert sc.read_plan(plan.wkt).equals_exact(plan, 0)


@pytest.mark.parametrize(("offset", "decimals"), DRAWINGS[:-1])
def test_points_on_the_outline_are_moved_just_inside(offset, decimals):
    floor = box(0, 0, 10, 4) - box(4, 1, 5, 2)
    for degrees in ANGLES:
        space = sc.ContinuousSpace.from_plan(drawn(floor, degrees, offset))
        on, off = [(0, 0), (10, 1), (4, 1), (4.5, 2), (3, 3)], [(4.5, 1.99), (10.01, 1)]
        on, off = (drawn(shapely.MultiPoint(p), degrees, offset, decimals) for p in (on, off))
        for point in shapely.get_coordinates(on):
            place = space.onto_floor(point)
            assert space.contains(place) and math.dist(place, point) < 0.002
            assert space.onto_floor(place) == place
        assert not any(map(space.onto_floor, shapely.get_coordinates(off)))


def walls_with_gap(kind, width):
    """Across a hall of 10 × 6, with the gap from y = 3 upwards."""
    top = 3 + width
    if kind == "tips":
        low, high = [(4.5, 0), (5.5, 0), (5, 3)], [(4.5, 6), (5.5, 6), (5, top)]
        return shapely.Polygon(low) | shapely.Polygon(high)
    if kind == "tip and wall":
        return shapely.Polygon([(4, 0), (5.3, 0), (5, 3)]) | box(3, top, 7, 6)
    if kind == "staggered":
        return box(4, 0, 5, 3) | box(5 + 0.6 * width, 3 + 0.8 * width, 6, 6)
    if kind == "columns":
        columns = shapely.Point(5, 2).buffer(1, 32) | shapely.Point(5, top + 1).buffer(1, 32)
        return columns | box(4.9, 0, 5.1, 2) | box(4.9, top + 1, 5.1, 6)
    return box(4, 0, 4 + kind, 3) | box(4, top, 4 + kind, 6)


@pytest.mark.parametrize("kind", [0.01, 0.2, 3, "tips", "tip and wall", "staggered", "columns"])
@pytest.mark.parametrize(("clearance", "offset"), [(0.2, (0, 0)), (0.45, UTM)])
def test_a_gap_is_passable_if_it_is_as_wide_as_the_body(kind, clearance, offset):
    for degrees in ANGLES[::2]:
        ends = drawn(shapely.LineString([(1, 1), (9, 5)]), degrees, offset).coords
        for share in 0.96, 0.995, 1, 1.005:
            floor = box(0, 0, 10, 6) - walls_with_gap(kind, 2 * clearance * share)
            floor = drawn(floor, degrees, offset)
            router = sc.Router(floor, clearance)
            assert math.isfinite(router.length(*ends)) == (share >= 1), (degrees, share)
            if share >= 1:
                path = shapely.LineString(router.path(*ends))
                assert path.distance(floor.boundary) >= 0.94 * clearance


@pytest.mark.parametrize("degrees", ANGLES)
@pytest.mark.parametrize("share", [0.97, 0.995, 1, 1.005])
def test_so_is_a_gap_beside_a_circle(degrees, share):
    def at(x, y):
        return drawn(shapely.Point(x, y), degrees).coords[0]

    gap, floor = 0.4 * share, drawn(box(0, 0, 10, 4), degrees)
    pair = [sc.Circle(at(5, 0.5), 1), sc.Circle(at(5, 3 + gap), 1.5)]
    for circles in pair, [sc.Circle(at(5, 1), 3 - gap)]:
        router = sc.Router(sc.ContinuousSpace.from_plan(floor, circles), 0.2)
        assert math.isfinite(router.length(at(1, 1), at(9, 1))) == (share >= 1)


@pytest.mark.parametrize("seed", range(5))
def test_no_two_obstacles_are_nearer_than_the_gaps_say(seed):
    centres = np.random.default_rng(seed).uniform(1, 9, (25, 2))
    blocks = shapely.buffer(shapely.points(centres), 0.3, quad_segs=1 + 3 * seed)
    floor = box(0, 0, 10, 10) - shapely.union_all(blocks)
    gaps = shapely.linestrings(sc.find_gaps(floor, 1).reshape(-1, 2, 2))
    rings = shapely.get_rings(floor)
    for a, b in zip(*np.triu_indices(len(rings), 1), strict=True):
        line = shapely.shortest_line(rings[a], rings[b])
        if line.length < 0.99 and shapely.dwithin(line, rings, 1e-9).sum() == 2:
            assert shapely.hausdorff_distance(line, gaps).min() < 1e-6


def test_the_triangles_to_draw_from_do_not_depend_on_the_order_of_vertices():
    floor = drawn(box(0, 0, 100, 1) - box(4, 0.2, 5, 0.5) - box(7, 0.2, 9, 0.6), 40)
    one, other = (
        patches(each, np.empty(0, object), np.empty((0, 3)))
        for each in (floor, shapely.normalize(floor).reverse())
    )
    assert np.array_equal(one, other) and one[-1, 6] == pytest.approx(floor.area)
