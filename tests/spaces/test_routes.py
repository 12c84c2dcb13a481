import heapq
import math
import pickle

import numpy as np
import pytest
import shapely
from shapely import LineString, Point, Polygon, box

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.spaces.continuous.floor_plan import read_plan
from swarmcore.spaces.continuous.obstacles import Circle
from swarmcore.spaces.continuous.space import ContinuousSpace
from swarmcore.spaces.routing.routes import Route, Router

ROOM = box(0, 0, 10, 10)
PLANS = ["BUW", "arena", "SiB2023_entrance_jupedsim"]


def divided(*openings, thickness=0.2):
    wall = box(5, 0, 5 + thickness, 10)
    for low, high in openings:
        wall -= box(4, low, 6, high)
    return ROOM - wall


def cluttered(seed):
    """Odd seeds line boxes up on a lattice, so that many corners are in line."""
    rng = np.random.default_rng(seed)
    if seed % 2:
        solids = [box(x, y, x + 1, y + 0.5) for x, y in rng.integers(0, 20, (25, 2)) / 2]
    else:
        solids = [Polygon(at + rng.normal(0, 0.8, (3, 2))) for at in rng.uniform(0, 10, (20, 2))]
    return ROOM - shapely.union_all(solids)


def scatter(area, count, seed=0):
    rng = np.random.default_rng(seed)
    points = np.empty((0, 2))
    while len(points) < count:
        drawn = rng.uniform(area.bounds[:2], area.bounds[2:], (20 * count, 2))
        points = np.vstack([points, drawn[shapely.contains_xy(area, *drawn.T)]])
    return points[:count]


def cross(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def reference(free, target, starts):
    """Dijkstra's search over all lines of sight between the corners that jut into `free`."""
    roomy = free.buffer(1e-6, join_style="mitre")
    shapely.prepare(roomy)
    corners = [np.array([[*target, 0, 0, 0, 0]])]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(free))):
        at = shapely.get_coordinates(ring)[:-1]
        a, b = at - np.roll(at, 1, axis=0), np.roll(at, -1, axis=0) - at
        corners.append(np.hstack([at, a, b])[cross(a, b) < 0])
    rows = np.vstack([*corners, np.pad(starts, ((0, 0), (0, 4)))])
    points, before, after = np.hsplit(rows, 3)
    costs = np.full(len(points), np.inf)
    costs[0], heap = 0, [(0.0, 0)]
    while heap:
        cost, k = heapq.heappop(heap)
        if cost > costs[k] or k >= len(points) - len(starts):
            continue
        way = points - points[k]
        offers = cost + np.hypot(*way.T)
        # A shortest way only grazes the corners that it bends at.
        grazes = (cross(way, before) * cross(way, after) <= 1e-9) & (
            cross(way, before[k]) * cross(way, after[k]) <= 1e-9
        )
        better = np.flatnonzero(grazes & (offers < costs - 1e-9))
        lines = np.stack(np.broadcast_arrays(points[k], points[better]), axis=1)
        for other in better[shapely.covers(roomy, shapely.linestrings(lines))]:
            costs[other] = offers[other]
            heapq.heappush(heap, (offers[other], other))
    return costs[-len(starts) :]


def follow(route, start, stride, push=0.0):
    """Walk, while pushed about, until within a step of a point or inside an area."""
    rng = np.random.default_rng(0)
    at = tuple(start)
    for _ in range(int(2 * route.length(at) / stride) + 60):
        if route.length(at) <= (stride if isinstance(route.target, tuple) else 0):
            return
        way = np.subtract(route.next_point(at), at)
        step = way / np.hypot(*way) * stride + rng.normal(0, push * stride, 2)
        if route.length(at) < stride:
            step = way
        at = route.space.end_of_move(at, step)
    pytest.fail(f"from {tuple(start)} in steps of {stride}, still at {at}")


def check_paths(area, route, starts):
    shapely.prepare(area)
    for start, length in zip(starts, route.lengths(starts), strict=True):
        if length < math.inf:
            line = LineString(route.path(start))
            assert line.length == pytest.approx(length, abs=1e-6)
            assert length == 0 or area.covers(line), line.wkt
            assert route.space.line_of_sight(start, route.next_point(start))


@pytest.mark.parametrize("seed", range(12))
def test_lengths_are_exact_in_the_free_zone(seed):
    area = cluttered(seed)
    free = max(shapely.get_parts(area.buffer(-0.2, quad_segs=4)), key=lambda part: part.area)
    target, *starts = scatter(free, 150, seed)
    found = Router(area).to(target).lengths(starts)
    assert found == pytest.approx(reference(free, target, starts), abs=1e-5)


@pytest.mark.parametrize("name", PLANS)
def test_real_plans_against_a_visibility_graph(shared_data, name):
    area = read_plan((shared_data / f"{name}.wkt").read_text())
    free = max(shapely.get_parts(area.buffer(-0.2, quad_segs=6)), key=lambda part: part.area)
    target, *starts = scatter(free, 200)
    expected = reference(free, target, starts)
    for shift in (0, 0), (32_500_000, 5_600_000):
        router = Router(shapely.transform(area, lambda xy, shift=shift: xy + shift))
        found = router.to(target + shift).lengths(np.add(starts, shift))
        assert found == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("name", PLANS)
def test_real_plans_are_never_left(shared_data, name):
    area = read_plan((shared_data / f"{name}.wkt").read_text())
    router, points = Router(area), scatter(area, 100)
    for target in points[:10]:
        check_paths(area, router.to(target), points)
    route = router.to(points[0])
    for start in points[:20]:
        if route.length(start) < 100:
            follow(route, start, 0.15, push=0.3)


def test_a_known_short_cut(shared_data):
    router = Router((shared_data / "BUW.wkt").read_text())
    assert router.length((43.33, 18.43), (39.13, 14.8)) <= 18.5


@pytest.mark.parametrize("seed", range(8))
def test_followers_arrive_from_anywhere(seed):
    area = cluttered(seed)
    router, starts = Router(area), scatter(area, 300, seed)
    beside_walls = scatter(area - area.buffer(-0.15), 2, seed)
    for target in [starts[0], *beside_walls, box(3, 3, 5, 4.2), box(0, 0, 10, 0.1)]:
        route = router.to(target)
        check_paths(area, route, starts)
        for start, stride in zip(starts, [0.01] + 4 * [0.05, 0.15], strict=False):
            if route.length(start) < math.inf:
                follow(route, start, stride, push=0.3)


@pytest.mark.parametrize("stride", [0.01, 0.06, 0.15])
@pytest.mark.parametrize(
    "area",
    [
        divided((4, 4.45)),
        divided((4, 4.45), thickness=1e-4),
        ROOM - Polygon([(5, -1), (5.1, -1), (5, 8)]),
    ],
    ids=["door", "thin wall", "wedge"],
)
def test_followers_pass_narrow_doors_and_sharp_tips(area, stride):
    route = Router(area).to((6, 1))
    for start in scatter(box(4.5, 3, 4.999, 6), 8):
        follow(route, start, stride)
        follow(route, start, stride, push=0.5)


def test_the_steering_point_is_never_underfoot():
    area = divided((4, 4.45))
    route = Router(area).to((9, 9))
    for start in [*scatter(area & box(4.5, 3.5, 5.7, 5), 3000), *route.path((4, 1))[:-1]]:
        assert math.dist(start, route.next_point(start)) > 0.07


@pytest.mark.parametrize("slit", [0.2, 0.3])
def test_a_slit_is_not_taken(slit):
    area = divided((1, 1 + slit), (7, 9))
    router = Router(area)
    for start in (2, 1.1), (4.95, 1.1):
        assert router.path(start, (8, 1.1))[:, 1].max() > 7
    assert LineString(router.path((2, 1), (8, 1))).distance(area.boundary) > 0.19
    assert not router.is_straight((2, 1.1), (8, 1.1))
    assert router.is_straight((2, 8), (8, 8))
    assert Router(area, clearance=0).is_straight((2, 1.1), (8, 1.1))


@pytest.mark.parametrize("depth", [1, 0.2, 0.1, 0.03, 0.004])
def test_a_wide_exit_is_met_head_on(depth):
    door = box(0, -1, 10, depth)
    route = Router(ROOM).to(door)
    path = route.path((1.03, 1.5))
    assert path[:, 0] == pytest.approx(1.03, abs=0.05)
    assert door.contains(Point(path[-1]))
    assert route.length((1.03, 1.5)) == pytest.approx(1.5 - depth, abs=0.025)
    assert route.length((4, depth / 2)) == 0


@pytest.mark.parametrize(
    "target",
    [
        box(2, 2, 8, 8) - box(3, 3, 9, 7),
        box(2, 2, 8, 8) - box(3, 3, 7, 7),
        box(1, 1, 2, 2) | box(7, 6, 9, 6.01),
        Point(5, 5).buffer(1),
    ],
)
def test_ways_lead_to_the_nearest_point_of_an_area(target):
    starts = scatter(box(0.2, 0.2, 9.8, 9.8), 2000)
    expected = shapely.distance(target, shapely.points(starts))
    assert Router(ROOM).to(target).lengths(starts) == pytest.approx(expected, abs=0.035)


def test_a_bent_passage_narrower_than_the_body_can_be_left_and_entered():
    area = ROOM | box(10, 5, 12, 5.25) | box(11.75, 5, 12, 8)
    router = Router(area)
    for a, b in ((11.9, 7.5), (1, 1)), ((1, 1), (11.9, 7.5)):
        check_paths(area, router.to(b), [a])
        follow(router.to(b), a, 0.03)


def test_obstacles_and_the_border():
    space = ContinuousSpace((10, 10), obstacles=[Circle((5, 5), 1), box(1, 8, 2, 11)])
    router = Router(space)
    round_it = 2 * math.sqrt(9 - 1.2**2) + 2.4 * math.asin(0.4)
    assert router.length((2, 5), (8, 5)) == pytest.approx(round_it, rel=0.002)
    follow(router.to((6.001, 5)), (3.999, 5), 0.05)
    assert router.length((5, 5), (8, 5)) == math.inf
    assert Router(ContinuousSpace((3, 4))).length((0, 0), (3, 4)) == pytest.approx(5, abs=0.05)


def test_no_way_says_from_where():
    route = Router(divided((4, 4.3), thickness=1e-3)).to((5.01, 1))
    assert list(route.lengths([(4.99, 1), (-1, 1), (1e300, 0)])) == [math.inf] * 3
    with pytest.raises(InputError, match=r"from \(4.99, 1\) to \(5.01, 1\).*at least 0.4"):
        route.path((4.99, 1))
    with pytest.raises(InputError, match="start is outside"):
        route.next_point((-1, 1))
    assert Router(ROOM, clearance=1e300).length((1, 1), box(5, 5, 6, 6)) == math.inf


def test_routes_are_remembered_within_limits():
    router = Router(ROOM)
    area, point = router.to(box(1, 1, 2, 2)), router.to((1, 1))
    assert router.to(Point(1, 1)) is point
    for k in range(100):
        router.to((2, 1 + k / 100))
    assert router.to(box(1, 1, 2, 2).wkt) is area
    assert router.to((1, 1)) is not point
    assert pickle.loads(pickle.dumps(router)).length((4, 5), (1, 1)) == point.length((4, 5)) == 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Router(None), "space is None"),
        (lambda: Router(ContinuousSpace((5, 5), wrap=True)), "does not wrap"),
        (lambda: Router(ContinuousSpace((5, 5, 5))), "2-D"),
        (lambda: Router(ContinuousSpace((1e-100, 1e-100))), "too extreme"),
        (lambda: Router(ROOM, -1), "clearance is -1"),
        (lambda: Router(ROOM, "wide"), "clearance is 'wide'"),
        (lambda: Router(ROOM).to((11, 2)), r"\(11, 2\) is outside"),
        (lambda: Router(ROOM).to(box(10, 0, 11, 1)), r"\(10, 0\) and \(11, 1\)"),
        (lambda: Router(ROOM).to("door"), "target is not valid WKT"),
        (lambda: Router(ROOM).to(Polygon()), "target is empty"),
        (lambda: Router(ROOM).to((1, math.nan)), "nan"),
        (lambda: Router(ROOM).to((1, 1)).lengths([1, 2]), "rows of 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_route_needs_a_router():
    for call in Route, lambda: Route.__new__(Route).lengths([(1, 1)]):
        with pytest.raises(StateError, match=r"Router\.to"):
            call()
