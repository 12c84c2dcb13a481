"""The spatial hash and the cell list under it, against brute force."""

import math
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.pool import Pool
from swarmcore.spaces.index.spatial_hash import SpatialHash


class BruteForce:
    def __init__(self, size, wrap, origin):
        self.size, self.wrap, self.origin = np.array(size), wrap, np.array(origin)
        self.points = {}

    def place(self, shares):
        """The point at these shares of each side."""
        point = self.origin + self.size * shares[: len(self.size)]
        point = np.where((point >= self.origin + self.size) & self.wrap, self.origin, point)
        return tuple(point.tolist())

    def hits(self, centre, radius):
        """(id, dx, dy, dz, d2), by id."""
        found = []
        for id, point in sorted(self.points.items()):
            d = [0.0, 0.0, 0.0]
            for axis, side in enumerate(self.size.tolist()):
                d[axis] = point[axis] - centre[axis]
                if self.wrap[axis] and abs(d[axis]) > side / 2:
                    d[axis] -= math.copysign(side, d[axis])
            d2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2]
            if d2 <= radius * radius:
                found.append((id, *d, d2))
        return found

    def cell(self, id, cells):
        cells = np.array(cells[: len(self.size)])
        along = (self.points[id] - self.origin) * (cells / self.size)
        return np.minimum(along.astype(int), cells - 1).tolist()[::-1]

    def build(self, cell):
        rows = np.reshape(list(self.points.values()), (-1, len(self.size)))
        return SpatialHash.from_points(
            rows, self.size, self.wrap, origin=self.origin, cell=cell, ids=list(self.points)
        )


@st.composite
def boxes(draw):
    dims = draw(st.sampled_from([2, 3]))
    sides = st.sampled_from([10.0, 10.0, 7.3, 20.0, 0.1])
    corners = st.sampled_from([0.0, 0.0, -5.0, 0.7, 1e9])
    return BruteForce(
        [draw(sides) for _ in range(dims)],
        [draw(st.booleans()) for _ in range(dims)],
        [draw(corners) for _ in range(dims)],
    )


# Twentieths land on faces and on the borders of cells; the narrow ranges crowd the seam.
share = (
    st.integers(0, 20).map(lambda n: n / 20)
    | st.floats(0, 1)
    | st.floats(0, 0.01)
    | st.floats(0.99, 1)
)
shares = st.tuples(share, share, share)
ids = st.integers(-20, 40)
radii = st.sampled_from([0, 1e-9, 0.03, 0.5, 1, 2.5, 5, 10, 1e300, math.inf]) | st.floats(0, 12)
cells = st.sampled_from([0, 1e-4, 0.02, 0.5, 1, 2.5, 5, math.inf])
starts = st.dictionaries(ids, shares, max_size=30)
changes = st.lists(st.tuples(ids, st.none() | shares), max_size=40)


def play(space, start, edits, cell):
    """Build a hash and change it point by point, in step with `space`."""
    space.points = {id: space.place(at) for id, at in start.items()}
    index = space.build(cell)
    index.within(space.origin, 0)
    for id, at in edits:
        if at is not None:
            (index.move if id in index else index.insert)(id, space.place(at))
            space.points[id] = space.place(at)
        elif id in index:
            index.remove(id)
            del space.points[id]
    return index


def pair_list(index, radius):
    return sorted(map(tuple, index.pairs(radius).tolist()))


@settings(max_examples=200)
@given(boxes(), starts, changes, st.none() | cells, shares, radii, st.integers(0, 8))
def test_queries_match_brute_force(space, start, edits, cell, at, radius, k):
    index = play(space, start, edits, cell)
    assert len(index) == len(space.points)
    assert {id: index.position(id) for id in space.points} == space.points
    outside = [np.where(space.wrap, space.place(at), space.place(np.array(at) * 4 - 2)).tolist()]
    for centre in [space.place(at), *outside, *list(space.points.values())[:3]]:
        hits = space.hits(centre, radius)
        assert index.within(centre, radius).tolist() == [hit[0] for hit in hits]
        ranked = [hit[0] for hit in sorted(hits, key=lambda hit: hit[4])]
        assert index.nearest(centre, k, radius).tolist() == ranked[:k]
    assert pair_list(index, radius) == sorted(
        (id, hit[0])
        for id, point in space.points.items()
        for hit in space.hits(point, radius)
        if id < hit[0]
    )


@settings(max_examples=200)
@given(boxes(), starts, changes, cells, shares, radii, st.booleans())
def test_hits_come_by_cell_and_id_whatever_the_history(
    space, start, edits, cell, at, radius, only_moves
):
    if only_moves and start:
        edits = [(list(start)[id % len(start)], to) for id, to in edits if to]
    changed = play(space, start, edits, cell)
    space.points = dict(reversed(space.points.items()))
    fresh = space.build(cell)
    grid = changed._layout()["cells"]
    for centre in [space.place(at), *list(space.points.values())[:3]]:
        expected = sorted(space.hits(centre, radius), key=lambda hit: space.cell(hit[0], grid))
        # repr() tells -0.0 from 0.0.
        assert repr(changed._gather(centre, radius)) == repr(expected)
        assert repr(fresh._gather(centre, radius)) == repr(expected)


@given(boxes(), starts, changes, st.none() | cells, shares, shares)
def test_within_box_matches_brute_force(space, start, edits, cell, one, other):
    index = play(space, start, edits, cell)
    low, high = space.place(one), space.place(other)
    low, high = np.where(space.wrap, [low, high], np.sort([low, high], axis=0))
    assert index.within_box(low, high).tolist() == sorted(
        id
        for id, point in space.points.items()
        if all(
            a <= x <= b if a <= b else x >= a or x <= b
            for a, x, b in zip(low, point, high, strict=True)
        )
    )


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("cell", [0.001, 0.5, 4, 50])
def test_growing_moving_and_shrinking_keep_the_order_and_bound_the_memory(dims, cell):
    random = np.random.default_rng(1)
    space = BruteForce([100.0] * dims, True, [0.0] * dims)
    index = play(space, {}, [], cell)

    def check():
        fresh = space.build(cell)
        for centre in list(space.points.values())[:20]:
            for radius in (min(cell, 10), 20):
                assert index._gather(centre, radius) == fresh._gather(centre, radius)
        layout = index._layout()
        assert layout["slots"] <= 6 * len(index) + 1100
        assert layout["buckets"] <= 33 * len(index) + 4200

    for method in [index.insert] + [index.move] * 4:
        for id in random.permutation(6000).tolist():
            space.points[id] = tuple(random.uniform(0, 100, dims))
            method(id, space.points[id])
        check()
    for id in range(5980):
        index.remove(id)
        del space.points[id]
    index.move(5999, space.points[5999])
    index.insert(0, space.points.setdefault(0, (1.0,) * dims))
    check()


@pytest.mark.parametrize("cell", [0.01, 1])
def test_threads_dead_rows_and_renumbering_leave_the_hits_alone(cell):
    random = np.random.default_rng(2)
    points, names = random.uniform(0, 100, (40_000, 2)), random.permutation(40_000)
    alive = random.random(40_000) < 0.9
    plain = SpatialHash.from_points(points[alive], (100, 100), True, cell=cell, ids=names[alive])
    index = SpatialHash.from_points(points, (100, 100), True, cell=cell, ids=names)
    expected = plain._gather((0, 0), math.inf)
    assert index._build(Pool(3), alive, renumber=True)
    assert index._gather((0, 0), math.inf) == expected
    assert not index._build(Pool(2))
    assert index._gather((0, 0), math.inf) == expected


def test_gather_skips_a_row():
    index = SpatialHash.from_points([(1, 1), (1, 1), (2, 1)], (9, 9), cell=3)
    assert [hit[0] for hit in index._gather((1, 1), 3, skip=1)] == [0, 2]


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("dims", [2, 3])
def test_many_clustered_pairs_match_a_kd_tree(dims, wrap):
    spatial = pytest.importorskip("scipy.spatial")
    random = np.random.default_rng(3)
    points = np.vstack([random.uniform(0, 100, (5000, dims)), random.normal(0, 1, (500, dims))])
    points %= 100
    tree = spatial.cKDTree(points, boxsize=100 if wrap else None)
    index = SpatialHash.from_points(points, (100,) * dims, wrap)
    for radius in (0.1, 2):
        assert pair_list(index, radius) == sorted(tree.query_pairs(radius))


def test_pairs_that_the_sample_misses_still_fit():
    # Of 15 points only the middle one is sampled, and it is alone.
    index = SpatialHash.from_points([(0, 0)] * 7 + [(5, 5)] + [(9, 9)] * 7)
    assert len(set(pair_list(index, 1))) == 42


def test_offsets_take_the_shortest_way():
    index = SpatialHash((100, 100), wrap=True)
    assert index.offset((99, 0), (1, 0)) == (2, 0)
    assert index.offset((51, 51), (49, 49)) == (-2, -2)
    assert SpatialHash((100, 100)).offset((99, 0), (1, 0)) == (-98, 0)


def test_a_radius_as_large_as_a_wrapped_box_finds_each_point_once():
    index = SpatialHash.from_points([(1, 1), (50, 50), (99, 20)], (100, 100), wrap=True)
    assert index.within((1, 1), 100).tolist() == [0, 1, 2]
    assert pair_list(index, 100) == [(0, 1), (0, 2), (1, 2)]


def test_neighbours_across_a_seam_that_is_no_multiple_of_the_radius():
    index = SpatialHash.from_points([(99, 0), (1, 0)], (105, 105), wrap=True, cell=10)
    assert index._gather((99, 0), 10, skip=0) == [(1, 7, 0, 0, 49)]


def test_nearest_respects_its_limit():
    index = SpatialHash.from_points([(0.526, 0.5)], (1, 1))
    assert index.nearest((0.5, 0.5), within=0.01).tolist() == []
    assert index.nearest((0.5, 0.5), within=0.03).tolist() == [0]
    assert index.nearest((1e308, -1e308), k=2**62).tolist() == [0]


@given(st.just(-1e-18) | st.floats(allow_nan=False, allow_infinity=False), boxes())
def test_any_point_wraps_to_the_inside(x, space):
    index = SpatialHash(space.size, wrap=True, origin=space.origin)
    index.insert(0, [x] * len(space.size))
    assert all(space.origin <= index.position(0))
    assert all(index.position(0) < space.origin + space.size)


def test_a_box_query_may_run_past_the_seam():
    index = SpatialHash.from_points([(95, 5), (5, 5), (50, 5)], (100, 100), wrap=True)
    for low, high in [(-10, 10), (90, 110), (90, 10)]:
        assert index.within_box((low, 0), (high, 9)).tolist() == [0, 1]
    assert index.within_box((20, 0), (120, 100)).tolist() == [0, 1, 2]


def test_memory_follows_the_points():
    points = np.random.default_rng(4).uniform(0, 1e9, (1000, 2))
    index = SpatialHash.from_points(points, (1e9, 1e9), cell=1)
    assert index.within(points[7], 1).tolist() == [7]
    assert len(index.within(points[7], 2e9)) == 1000
    assert index._layout()["buckets"] <= 4000


@given(st.lists(st.tuples(*[st.floats(-1e100, 1e100)] * 2), min_size=1, max_size=5))
def test_the_bounding_box_holds_every_point(points):
    index = SpatialHash.from_points(points)
    assert [index.position(row) for row in range(len(points))] == points


def test_cells_adapt_to_a_cluster_and_settle_when_radii_alternate():
    points = np.random.default_rng(5).uniform(0, 100, (5000, 2))
    index = SpatialHash.from_points(points, (1e6, 1e6))
    grids = []
    for row in range(3000):
        index.within(points[row], (0.01, 10)[row % 2])
        grids.append(index._layout()["cells"][0])
    assert len(set(grids[1000:])) == 1
    assert 0.5 < 1e6 / grids[-1] < 10


def test_threads_can_share_a_hash():
    index = SpatialHash((10, 10), wrap=True)

    def churn(first):
        for id in range(first, first + 300):
            index.insert(id, (id * 0.37, id * 0.11))
            index.pairs(0.1)
            index.nearest((5, 5), 3)
            if id % 2:
                index.remove(id)

    threads = [threading.Thread(target=churn, args=(first,)) for first in (0, 1000, 2000)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(index.within((0, 0), math.inf)) == len(index) == 450


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda _: SpatialHash(None), "size is None"),
        (lambda _: SpatialHash((1, 0)), "positive"),
        (lambda _: SpatialHash((1, math.inf)), "finite"),
        (lambda _: SpatialHash((1, 1), wrap=(True, False, True)), "wrap is"),
        (lambda _: SpatialHash((1, 1), origin=(0, 0, 0)), "origin is"),
        (lambda _: SpatialHash((1, 1), origin=(1e30, 0)), "far out"),
        (lambda _: SpatialHash((1, 1), cell=-1), "cell is -1"),
        (lambda _: SpatialHash.from_points(None), "points is None"),
        (lambda _: SpatialHash.from_points([(1, 2), (3,)]), "rows of 2 or 3"),
        (lambda _: SpatialHash.from_points([(1, 2), (3, math.nan)]), "point 1 is"),
        (lambda _: SpatialHash.from_points(np.empty((0, 2))), "give a size"),
        (lambda _: SpatialHash.from_points([(1, 2)], wrap=True), "needs one"),
        (lambda _: SpatialHash.from_points([(1, 2)], (3, 3, 3)), "give 2 sides"),
        (lambda _: SpatialHash.from_points([(1, 2)], (1, 1)), "outside"),
        (lambda _: SpatialHash.from_points([(1, 2)], ids=[0.5]), "integers"),
        (lambda _: SpatialHash.from_points([(1, 2), (3, 4)], ids=[7, 7]), "id 7 appears twice"),
        (lambda _: SpatialHash.from_points(np.zeros((10**6, 2))).pairs(1), "smaller radius"),
        (lambda index: index.insert(0, (1, 1)), "in use"),
        (lambda index: index.insert(2**63, (1, 1)), "64 bits"),
        (lambda index: index.insert(1, (1, math.nan)), "not a point"),
        (lambda index: index.move(0, (1, 11)), "outside"),
        (lambda index: index.remove(1), "no point with id 1"),
        (lambda index: index.position(None), "whole number"),
        (lambda index: index.within("ab", 1), "not a point"),
        (lambda index: index.within((1, 1), math.nan), "r is nan"),
        (lambda index: index.pairs(None), "r is None"),
        (lambda index: index.nearest((1, 1), -1), "k is -1"),
        (lambda index: index.within_box((2, 2), (1, 3)), "lowest corner first"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, complaint):
    index = SpatialHash.from_points([(5, 5)], (10, 10))
    with pytest.raises(InputError, match=complaint):
        call(index)
    assert index.within((5, 5), 0).tolist() == [0]
    assert len(index) == 1


def test_init_runs_exactly_once():
    bare = SpatialHash.__new__(SpatialHash)
    for call in (lambda: bare.pairs(1), lambda: bare.insert(0, (0, 0))):
        with pytest.raises(StateError, match="no box"):
            call()
    with pytest.raises(StateError, match="already"):
        SpatialHash((1, 1)).__init__((1, 1, 1))
