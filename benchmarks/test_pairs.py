"""All pairs in range among a million points, with the index built each time."""

import math
from functools import cache, partial

import numpy as np
from scipy.spatial import cKDTree

import swarmcore as sc
from harness import Side, compare

POINTS, SIDE = 1_000_000, 1000
RADIUS = math.sqrt(10 / math.pi)  # ten neighbours each


def ours(points):
    return sc.SpatialHash.from_points(points, size=(SIDE, SIDE)).pairs(RADIUS)


def peer(points):
    # For uniform points, these settings are faster than the defaults.
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
    return tree.query_pairs(RADIUS, output_type="ndarray")


def prepare(find):
    yield partial(find, np.random.default_rng(1).uniform(0, SIDE, (POINTS, 2)))


@cache
def check():
    found = [np.sort(timed(), axis=1) for find in (ours, peer) for timed in prepare(find)]
    np.testing.assert_array_equal(*(np.sort(p[:, 0] * POINTS + p[:, 1]) for p in found))


test_all_pairs = compare(
    "All pairs, 1,000,000 points, 10 neighbours each, build included",
    Side("swarmcore", partial(prepare, ours), check=check),
    Side("SciPy", partial(prepare, peer), check=check),
    at_least=5,
)
