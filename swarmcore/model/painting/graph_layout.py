"""Places for the nodes of a graph that has none.

Edges pull and all nodes push. The graph is first merged into ever smaller ones, and each is laid
out from the one below, so that a few rounds untangle it. In a large graph the push is a convolution
on a mesh, so a round takes time in proportion to the nodes and edges.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.complex128]  # x + iy, about 1 apart
Edges = NDArray[Any]  # (m, 2)

EXACT = 200  # up to this many nodes, every pair is counted
WORK = 1_500_000  # nodes and edges that the rounds of one level visit
GRAVITY = 0.15  # it keeps loose parts near; more would fold a lattice


def rows(count: int) -> Places:
    """In reading order, and a little wider than high."""
    row, column = np.divmod(np.arange(count), int(np.ceil(np.sqrt(1.5 * count))) or 1)
    return np.asarray(column - 1j * row)


def lay_out(count: int, edges: Edges) -> Places:
    if not len(edges) or count < 3:
        return rows(count)
    return _lay_out(count, edges, np.random.default_rng(0))


def _lay_out(count: int, edges: Edges, random: np.random.Generator) -> Places:
    places = random.normal(size=count) + 1j * random.normal(size=count)
    if count > 12:
        groups = _merge(count, edges, random)
        fewer = int(groups.max()) + 1
        a, b = groups[edges[:, 0]], groups[edges[:, 1]]
        keys = np.sort((np.minimum(a, b) * fewer + np.maximum(a, b))[a != b])
        keys = keys[np.diff(keys, prepend=-1) > 0]
        coarse = _lay_out(fewer, np.column_stack(np.divmod(keys, fewer)), random)
        places = (coarse[groups] + 0.25 * places) * np.sqrt(count / fewer)
    return relax(places, edges, min(60, WORK // (count + len(edges))), 1.5)


def _merge(count: int, edges: Edges, random: np.random.Generator) -> NDArray[np.intp]:
    """Group nodes: after a shuffle, each joins the first of itself and its neighbours."""
    rank = random.permutation(count)
    least = rank.copy()
    for a, b in (edges.T, edges.T[::-1]):
        np.minimum.at(least, a, rank[b])
    groups = (np.cumsum(np.bincount(least) > 0) - 1)[least]
    return groups if groups.max() < 0.8 * count else groups // 2  # loose nodes would never merge


def relax(places: Places, edges: Edges, rounds: int, stride: float) -> Places:
    """Move each node by at most `stride` a round, and by less towards the end."""
    count, (a, b) = len(places), np.ascontiguousarray(edges.T)
    for k in range(rounds):
        places = places - places.mean()
        way = places[b] - places[a]
        pull = way * np.sqrt(np.abs(way)) * (count / max(count, len(edges)))
        force = _push(places) - GRAVITY * places
        for unit, part in (1, pull.real), (1j, pull.imag):
            force += unit * (np.bincount(a, part, count) - np.bincount(b, part, count))
        limit = stride * (1 - k / rounds) ** 2 + 0.02
        places = places + force * np.minimum(0.2, limit / (np.abs(force) + 1e-12))
    return places


def _push(places: Places) -> Places:
    """The push on each node from all others, in inverse proportion to their distance."""
    if len(places) <= EXACT:
        return np.asarray(_falloff(places[:, None] - places).sum(axis=1))
    side = int(min(192, 16 * np.ceil(np.sqrt(len(places)) / 8)))
    x, y = places.real - places.real.min(), places.imag - places.imag.min()
    width = max(x.max(), y.max(), 1e-9) / (side - 1.001)
    (u, i), (v, j) = np.modf(x / width), np.modf(y / width)
    first = (i * side + j).astype(np.intp)
    corners = [
        (first + di * side + dj, (u if di else 1 - u) * (v if dj else 1 - v))
        for di in (0, 1)
        for dj in (0, 1)
    ]
    mass = np.sum([np.bincount(cell, share, side * side) for cell, share in corners], axis=0)
    spectrum = np.fft.fft2(mass.reshape(side, side).astype(np.complex64), (2 * side, 2 * side))
    field = np.fft.ifft2(spectrum * _kernel(side))[:side, :side].ravel() / width
    return np.asarray(sum(field[cell] * share for cell, share in corners))


def _falloff(way: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(way / (way.real**2 + way.imag**2 + 1e-6))


@functools.lru_cache(4)
def _kernel(side: int) -> NDArray[np.complex64]:
    offsets = np.fft.fftfreq(2 * side, 1 / (2 * side))
    return np.fft.fft2(_falloff(offsets[:, None] + 1j * offsets)).astype(np.complex64)
