"""The edges of polygons as arrays, and helpers for runs of rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..layers import Floats, Ids


class Outlines(NamedTuple):
    """Edges that have a length, in order of region. Each has its region on its left."""

    starts: Floats  # x and y
    ends: Floats
    part: Ids  # the number of its polygon, counted over all regions
    region: Ids


def outlines_of(shapes: NDArray[np.object_]) -> Outlines:
    import shapely

    parts, regions = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    rings, owners = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    first = np.flatnonzero((ring[:-1] == ring[1:]) & (points[:-1] != points[1:]).any(axis=1))
    part = owners[ring[first]].astype(np.int64)
    return Outlines(points[first], points[first + 1], part, regions[part].astype(np.int64))


def spread(firsts: NDArray[Any] | int, counts: NDArray[Any]) -> tuple[Ids, Ids]:
    """For runs of consecutive numbers: the run that each number belongs to, and the number."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) + (firsts - (np.cumsum(counts) - counts))[runs]


def run_starts(*keys: NDArray[Any]) -> Ids:
    """The rows at which any of these columns has another value than in the row before."""
    is_new = np.ones(len(keys[0]), bool)
    is_new[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.flatnonzero(is_new)


def distinct(keys: Ids) -> Ids:
    """In ascending order. For millions, sorting is much quicker than the hashing of np.unique."""
    keys = np.sort(keys)
    return keys[run_starts(keys)]
