"""Diffusion, against a reference in which each cell hands out its parts one by one."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.pool import Pool
from swarmcore.spaces.discrete.diffusion import diffuse
from swarmcore.spaces.discrete.graph import Graph
from swarmcore.spaces.discrete.grid import Grid, HexGrid


@st.composite
def spaces(draw):
    kind, dims = draw(st.sampled_from([(Grid, 2), (Grid, 3), (HexGrid, 2), (Graph, 1)]))
    size, flag = [draw(st.integers(1, 6)) for _ in range(dims)], draw(st.booleans())
    wrap = draw(st.tuples(*[st.booleans()] * dims))
    size[-1] += size[-1] % 2 if wrap[-1] and kind is HexGrid else 0
    random = np.random.default_rng(draw(st.integers(0, 999)))
    blocked = random.random(size) < draw(st.sampled_from([0, 0.3]))
    if kind is Graph:
        return Graph(size[0], random.integers(size[0], size=(8, 2)), directed=flag, blocked=blocked)
    return kind(size, wrap=wrap, blocked=blocked)


def nominal_neighbours(space, cell):
    """Their ids, with None for those beyond the border."""
    if isinstance(space, Graph):
        return [end for start, end in space.edges if start == cell]
    at = np.array(space.coordinates(cell))
    steps = [step for step in itertools.product((-1, 0, 1), repeat=space.dims) if any(step)]
    if isinstance(space, HexGrid):
        left = at[1] % 2 - 1
        steps = [(-1, 0), (1, 0), (left, -1), (left + 1, -1), (left, 1), (left + 1, 1)]
    return [
        space.id_of(to) if all((to >= 0) & (to < space.size) | space.wrap_by_axis) else None
        for to in at + steps
    ]


@settings(max_examples=200)
@given(spaces(), st.sampled_from([0, 0.3, 1]))
def test_diffusion_matches_the_reference(space, share):
    values = np.random.default_rng(1).random(len(space))
    expected, blocked = values.copy(), space.blocked.ravel()
    for cell in np.flatnonzero(~blocked):
        others = nominal_neighbours(space, cell)
        for other in others:
            if other is not None and not blocked[other]:
                expected[cell] -= share * values[cell] / len(others)
                expected[other] += share * values[cell] / len(others)
    diffuse(space, values, share, Pool(1))
    assert values == pytest.approx(expected, abs=1e-13)
    assert values.min() >= 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: Grid((401, 333), wrap=True),
        lambda: Grid((50, 51, 53), blocked=[(9, 9, 9)]),
        lambda: HexGrid((401, 333)),
        lambda: Graph(99_999, np.random.default_rng(1).integers(99_999, size=(300_000, 2))),
    ],
)
def test_threads_change_no_bit_and_the_total_is_kept(make):
    space = make()
    start, results = np.random.default_rng(2).random(len(space)), set()
    for threads in (1, 2, 3):
        values, pool = start.copy(), Pool(threads)
        for _ in range(3):
            diffuse(space, values, 0.7, pool)
        pool.close()
        results.add(values.tobytes())
        assert values.sum() == pytest.approx(start.sum(), rel=1e-13)
    assert len(results) == 1


@pytest.mark.parametrize(
    "values",
    [[0.0] * 4, np.zeros(5), np.zeros(4, "f4"), np.zeros(8)[::2], np.frombuffer(bytes(32))],
)
def test_values_that_cannot_be_changed_in_place_are_refused(values):
    with pytest.raises(InputError, match="float64"):
        diffuse(Grid((2, 2)), values, 0.5)


@pytest.mark.parametrize("share", [-0.1, 1.1, np.nan, "half"])
def test_a_bad_share_is_refused(share):
    with pytest.raises(InputError, match="from 0 to 1"):
        diffuse(Grid((2, 2)), np.zeros(4), share)
