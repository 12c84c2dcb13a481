"""Grids and their ranges, against a reference that measures the way to every cell."""

import itertools
import pickle
from math import prod, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.spaces.discrete.grid import Grid, HexGrid
from swarmcore.spaces.discrete.ranges import (
    Anywhere,
    Hops,
    Moore,
    Nothing,
    Offsets,
    OwnCell,
    VonNeumann,
)
from swarmcore.spaces.discrete.space import CellSpace
from swarmcore.spaces.discrete.stencils import HIT

SIZES = st.integers(0, 3) | st.sampled_from([5, 40, 2**31 - 1])


@st.composite
def grids(draw):
    kind, dims = draw(st.sampled_from([(Grid, 2), (Grid, 3), (HexGrid, 2)]))
    size = [draw(st.integers(1, 9 if dims == 2 else 5)) for _ in range(dims)]
    wrap = draw(st.tuples(*[st.booleans()] * dims))
    size[1] += size[1] % 2 if wrap[1] and kind is HexGrid else 0
    cells = st.tuples(*(st.integers(0, side - 1) for side in size))
    return kind(size, wrap=wrap, blocked=draw(st.none() | st.lists(cells, max_size=8)))


def ranges_on(grid):
    sized = [Hops] if isinstance(grid, HexGrid) else [Moore, VonNeumann]
    parts = st.integers(-2, 2) | st.integers(-12, 12)
    offsets = st.lists(st.tuples(*[parts] * grid.dims), max_size=6)
    return st.one_of(
        *(st.builds(kind, SIZES | st.just("sight"), st.booleans()) for kind in sized),
        st.builds(Offsets, offsets, st.booleans()),
        st.sampled_from([OwnCell(), Nothing(), Anywhere(), Anywhere(own=False)]),
    )


def ways(grid, a, b):
    """The offsets from a to b and to its images: axial on a hexagonal grid."""
    laps = itertools.product(*([1, 0, -1] if wraps else [0] for wraps in grid.wrap_by_axis))
    for lap in laps:
        image = [at + n * side for at, n, side in zip(b, lap, grid.size, strict=True)]
        way = [to - at for at, to in zip(a, image, strict=True)]
        if isinstance(grid, HexGrid):
            way[0] -= image[1] // 2 - a[1] // 2
        yield way


def measure(grid, a, b):
    """The shortest offset (the first, and so the positive one, of equals), and d2."""
    if isinstance(grid, HexGrid):
        q, r = min(ways(grid, a, b), key=lambda w: (2 * w[0] + w[1]) ** 2 + 3 * w[1] ** 2)
        steps = min(max(abs(q), abs(r), abs(q + r)) for q, r in ways(grid, a, b))
        return [q + r / 2, r * sqrt(0.75), 0], steps**2
    way = min(ways(grid, a, b), key=lambda w: sum(part**2 for part in w))
    return [*way, 0][:3], sum(part**2 for part in way)


def lands(grid, a, offset):
    to = [at + part for at, part in zip(a, offset, strict=True)]
    if isinstance(grid, HexGrid):
        to[0] += to[1] // 2 - a[1] // 2
    return tuple(np.where(grid.wrap_by_axis, np.mod(to, grid.size), to))


def reference(grid, centre, reach, size):
    cells = list(np.ndindex(grid.size))
    a, found = cells[centre], []
    for cell, b in enumerate(cells):
        way, d2 = measure(grid, a, b)
        inside = {
            Moore: max(map(abs, way)) <= size,
            VonNeumann: sum(map(abs, way)) <= size,
            Hops: d2 <= size**2,
            Offsets: any(lands(grid, a, step) == b for step in getattr(reach, "offsets", ())),
            Anywhere: True,
        }.get(type(reach), False)
        if (reach.own if a == b else inside) and not grid.blocked[b]:
            found.append((cell, way, d2))
    return found


@settings(max_examples=600)
@given(grids(), st.data())
def test_ranges_match_the_reference(grid, data):
    reach = data.draw(ranges_on(grid))
    own_size = reach.size != "sight" and data.draw(st.integers(0, 3)) < 3
    size = reach.size if own_size else data.draw(SIZES)
    middle = grid.id_of([side // 2 for side in grid.size])
    for centre in (middle, data.draw(st.integers(0, len(grid) - 1))):
        expected = reference(grid, centre, reach, size)
        hits = np.frombuffer(grid._hits(centre, reach, size), HIT)
        assert [(h["row"], h["offset"].tolist(), h["d2"]) for h in hits] == expected
        ids = [cell for cell, *_ in expected]
        assert [c for c in range(-1, len(grid) + 1) if grid._holds(centre, reach, size, c)] == ids
        if own_size:
            assert grid.around(centre, reach).tolist() == ids


def test_moore_2_on_a_wrapped_3_by_3_grid_is_9_cells():
    for cell in range(9):
        assert Grid((3, 3), wrap=True).around(cell, Moore(2)).tolist() == list(range(9))


def test_a_cylinder_joins_one_axis():
    made = Grid((4, 5), wrap=[True, False])
    for grid in made, pickle.loads(pickle.dumps(made)):
        assert (grid.wrap, repr(grid)) == ((True, False), "<Grid 4 × 5, wrapped along x>")
        assert grid.around(0, VonNeumann(1)).tolist() == [0, 1, 5, 15]
        assert grid.id_of((-1, 2)) == 17
    with pytest.raises(InputError, match=r"\(9, 5\) is outside"):
        made.id_of((9, 5))
    assert Grid((4, 5), wrap=np.array([True, True])).wrap is True
    assert Grid((4, 5), wrap=(False, False)).wrap is False
    assert HexGrid((4, 3), wrap=(True, False)).wrap_by_axis == (True, False)


@pytest.mark.parametrize("wrap", ["xy", (True,), (True, False, True), (1, 0), None, {True, False}])
def test_a_bad_wrap_is_refused(wrap):
    with pytest.raises(InputError, match=r"wrap is .*each of the 2 axes, as in \(True, False\)"):
        Grid((4, 4), wrap=wrap)


def test_many_offsets_across_a_seam_are_sorted():
    grid, square = Grid((12, 12), wrap=True), Offsets(itertools.product(range(-4, 5), repeat=2))
    assert grid.around(0, square).tolist() == grid.around(0, Moore(4)).tolist()


@pytest.mark.parametrize("size", [(46340, 46340), (2**31 - 1, 1), (1, 2**31 - 1), (1290,) * 3])
def test_the_largest_grids_take_no_memory(size):
    grid, last = Grid(size, wrap=True, capacity=1), prod(size) - 1
    near = grid.around(last, 1)
    assert (len(near), near[0], near[-1]) == (prod(min(side, 3) for side in size), 0, last)
    assert grid.blocked.shape == size


def test_ids_and_coordinates():
    grid = Grid((4, 5, 6))
    every = np.array(list(np.ndindex(4, 5, 6)))
    assert grid.id_of(every).tolist() == list(range(120))
    assert np.array_equal(grid.coordinates(range(120)), every)
    assert np.array_equal(grid.centres(), every + 0.5)
    assert (grid.id_of((1, 2, 3)), grid.coordinates(45)) == (45, (1, 2, 3))
    assert (grid.id_of([]).shape, grid.coordinates([]).shape) == ((0,), (0, 3))
    assert Grid((4, 5), wrap=True).id_of((-1, 7)) == 17


def test_the_centres_of_neighbouring_hexagons_are_1_apart():
    grid = HexGrid((5, 5))
    for cell in (11, 12):
        ways = grid.centres()[grid.around(cell, Hops(own=False))] - grid.centres()[cell]
        assert np.hypot(*ways.T) == pytest.approx([1] * 6)


def test_blocked_cells_and_capacities_are_copied_and_read_only():
    capacity = np.array([[1, 0, 2], [3, 4, 5]])
    made = HexGrid((2, 3), blocked={(1, 2)}, capacity=capacity)
    capacity[0, 0] = 9
    for grid in (made, pickle.loads(pickle.dumps(made))):
        assert repr(grid) == "<HexGrid 2 × 3, 2 blocked>"
        assert grid.around(0, Anywhere()).tolist() == [0, 2, 3, 4]
        assert grid.capacity.tolist() == [[1, 0, 2], [3, 4, 5]]
        for array in (grid.blocked, grid.capacity):
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True
    assert (Grid((2, 2)).capacity, Grid((2, 2), capacity=3).capacity) == (None, 3)
    assert Grid((1, 2), blocked=[[True, True]]).around(0, 1).size == 0


def test_plain_values_stand_for_ranges():
    grid = Grid((3, 3))
    assert [grid.range(v) for v in (None, np.int8(2), "eye")] == [Nothing(), Moore(2), Moore("eye")]
    assert HexGrid((3, 3)).range(2) == Hops(2)
    assert {Offsets([[1, 0], (1, 0)]), Offsets(np.array([[1, 0]]))} == {Offsets([(1, 0)])}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Grid(5), "2 or 3 whole"),
        (lambda: Grid((2.5, 3)), "2 or 3 whole"),
        (lambda: Grid(range(10**15)), "GB"),
        (lambda: Grid((0, 3)), "side of the grid is 0"),
        (lambda: Grid((10**5, 10**5)), "limit"),
        (lambda: Grid((3, 3), wrap="yes"), "True or False"),
        (lambda: Grid((3, 3), capacity=0), "capacity is 0"),
        (lambda: Grid((3, 3), capacity=True), "capacity"),
        (lambda: Grid((1, 2), capacity=[[1, -1]]), "is -1"),
        (lambda: Grid((3, 3), capacity=[1, 2]), "shape"),
        (lambda: Grid((3, 3), blocked=np.ones((2, 3), bool)), "shape"),
        (lambda: Grid((3, 3), blocked=np.ones((3, 3), int)), "bool array"),
        (lambda: Grid((3, 3), blocked=[(3, 0)]), r"\(3, 0\) is outside"),
        (lambda: HexGrid((3, 3, 3)), "give 2 whole"),
        (lambda: HexGrid((4, 3), wrap=True), "even number of rows"),
        (lambda: Grid((3, 3)).id_of((0, -1)), "outside"),
        (lambda: Grid((3, 3)).coordinates([9]), "id 9"),
        (lambda: Grid((3, 3)).around(9, 1), "0 to 8"),
        (lambda: Grid((3, 3)).around(0, "sight"), "column"),
        (lambda: Grid((3, 3)).around(0, Offsets([(1, 1, 1)])), "2-D"),
        (lambda: Grid((3, 3)).range(Offsets([(1, 1, 1)])), "2-D"),
        (lambda: Grid((3, 3)).range(Hops()), "Moore or VonNeumann"),
        (lambda: Grid((3, 3)).range(1.5), "not a range"),
        (lambda: Grid((3, 3)).range(Moore), "not a range"),
        (lambda: HexGrid((3, 3)).range(Moore()), "use Hops"),
        (lambda: Moore(-1), "is -1"),
        (lambda: Moore(True), "whole number"),
        (lambda: Hops(1, own=None), "True or False"),
        (lambda: Offsets((1, 0)), "2 parts"),
        (lambda: Offsets([(1, 0.5)]), "0.5"),
        (lambda: Offsets(itertools.repeat((1, 0))), "fewer"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_grid_is_made_exactly_once():
    with pytest.raises(StateError):
        Grid((3, 3)).__init__((9, 9))
    for bare in (Grid.__new__(Grid), CellSpace.__new__(CellSpace)):
        with pytest.raises(StateError):
            bare.around(0, 1)
