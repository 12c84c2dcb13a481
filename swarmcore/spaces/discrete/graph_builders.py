"""The edges of the standard graphs, each listed one way. Graph's class methods are the way in.

Pairs of n nodes are numbered round a ring: pair k joins node k % n to the one k // n + 1 places
further on. The first n (n - 1) / 2 numbers are then every pair once, and the first few n of them
are a ring lattice.
"""

from math import pi, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import check_memory
from swarmcore.kernel.random import Random, Samplers, domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.spaces.discrete.cell_input import Ints
from swarmcore.spaces.discrete.graph_input import distinct
from swarmcore.spaces.discrete.preferential_attachment import attach
from swarmcore.spaces.scalars import read_real, read_whole, shown

BUILD_BYTES = 128  # for each node and each edge, at the peak
RETRIES = 32  # attempts to rewire an edge to a pair that is still free


def uniform_edges(n: int, degree: float, random: Random | int) -> Ints:
    n, count = read_counts(n, degree)
    seed, pairs = seed_of(random), n * (n - 1) // 2
    # Choose the edges or the gaps, whichever are fewer: each round then finds half of the rest.
    wanted = min(count, pairs - count)
    chosen, turn = np.empty(0, np.int64), 0
    while len(chosen) < wanted:
        fresh = np.sort(draws(seed, wanted - len(chosen), turn).integer(0, pairs))
        chosen = distinct(np.sort(np.concatenate([chosen, fresh]), kind="stable"))
        turn += 1
    return numbered(n, chosen if wanted == count else np.delete(np.arange(pairs), chosen))


def clustered_edges(
    n: int, degree: float, random: Random | int
) -> tuple[Ints, NDArray[np.float64]]:
    from swarmcore.spaces.index.spatial_hash import SpatialHash  # few runs need it

    n, count = read_counts(n, degree)
    side, each = sqrt(n), draws(seed_of(random), n, 0)
    points = side * np.column_stack([each.random(), each.random()])
    radius = 1.03 * sqrt(2 * max(count, 1) / (n * pi))
    index = SpatialHash.from_points(points, size=(side, side), cell=radius)
    while len(pairs := index.pairs(radius)) < count:
        radius *= 1.1
    lengths = ((points[pairs[:, 0]] - points[pairs[:, 1]]) ** 2).sum(axis=1)
    return pairs[np.argpartition(lengths, count - 1)[:count]], points


def ring_edges(n: int, degree: int) -> Ints:
    n, half = read_half(n, degree, 0)
    return numbered(n, np.arange(n * half))


def small_world_edges(n: int, degree: int, rewire: float, random: Random | int) -> Ints:
    n, half = read_half(n, degree, 0)
    chance, seed = read_real(rewire, "rewire", 1), seed_of(random)
    edges = ring_edges(n, degree)
    moving = np.flatnonzero(draws(seed, len(edges), 0).chance(chance))
    taken = np.array([-1])
    for turn in range(1, RETRIES + 1):
        if not len(moving) or n == 2 * half + 1:
            break
        # New ends lie beyond the lattice, so an edge that finds no free pair can stay where it is.
        starts = edges[moving, 0]
        ends = (starts + draws(seed, len(moving), turn).integer(half + 1, n - half)) % n
        keys = np.minimum(starts, ends) * n + np.maximum(starts, ends)
        keys, first = np.unique(keys, return_index=True)
        free = taken[np.searchsorted(taken, keys, "right") - 1] != keys
        edges[moving[first[free]], 1] = ends[first[free]]
        taken = np.sort(np.concatenate([taken, keys[free]]), kind="stable")
        moving = np.delete(moving, first[free])
    return edges


def scale_free_edges(n: int, degree: int, random: Random | int) -> Ints:
    n, half = read_half(n, degree, 2)
    founders = numbered(half + 1, np.arange(half * (half + 1) // 2))
    edges = np.empty((len(founders) + half * (n - half - 1), 2), np.int64)
    edges[: len(founders)] = founders
    attach(edges.reshape(-1), half, seed_of(random))
    return edges


def numbered(n: int, pairs: Ints) -> Ints:
    return np.column_stack([pairs % n, (pairs % n + pairs // n + 1) % n])


def draws(seed: int, count: int, turn: int) -> RandomArray:
    return RandomArray(seed, domain("graph"), np.arange(count), turn)


def seed_of(random: Any) -> int:
    """One draw, so that a generator gives another graph each time."""
    if not isinstance(random, Samplers):
        if not hasattr(type(random), "__index__"):
            raise InputError(f"random is {shown(random)}; give a world's `random`, or a seed")
        random = Random(read_whole(random, "the seed", 0, 2**64 - 1))
    return int(random.integer(0, 2**63 - 1))


def read_counts(n: Any, degree: Any) -> tuple[int, int]:
    """The numbers of nodes and of edges."""
    nodes = read_whole(n, "the number of nodes", 1)
    edges = round(nodes * read_real(degree, f"the degree of {nodes:,} nodes", nodes - 1) / 2)
    check_memory(nodes + edges, BUILD_BYTES, "nodes and edges")
    return nodes, edges


def read_half(n: Any, degree: Any, least: int) -> tuple[int, int]:
    """The number of nodes, and half the degree."""
    whole = read_whole(degree, "the degree", least)
    if whole % 2:
        raise InputError(
            f"the degree is {whole}, but each node brings half that many edges, so it must be "
            f"even; give {whole - 1} or {whole + 1}"
        )
    return read_counts(n, whole)[0], whole // 2
