"""A made-up town in a river valley, for runs that are given no map."""

import numpy as np

import swarmcore as sc
from swarmcore.adapters import Bounds
from swarmcore_maps.files.pieces import components
from swarmcore_maps.layers import Floats, RasterMap, RoadMap

BLOCK = 80.0  # metres between junctions
AVENUES = 5  # every fifth street is whole, faster, and has a bridge
MISSING = 0.15  # of the other streets
SPEEDS = 30 / 3.6, 50 / 3.6
CELLS = 160  # of the valley, along its longer side
BANKS = 14.0  # metres from the river up to the rim


def river_at(x: Floats) -> Floats:
    """Its y, with both as shares of the town's sides."""
    return 0.42 + 0.09 * np.sin(5.2 * x + 0.6)


def streets(size: int, bounds: Bounds | None = None, crs: str | None = None) -> RoadMap:
    """A bent grid of `size` by `size` junctions, stretched over `bounds` if they are given."""
    random = sc.Random(size)
    left, bottom, right, top = bounds or (0, 0, BLOCK * size, BLOCK * size)
    grid = np.indices((size, size)).reshape(2, -1).T
    shares = (grid + 0.5 + _draws(random, grid.shape) * 0.22) / size
    ids = np.arange(size * size).reshape(size, size)
    along_x, along_y = (
        np.c_[ids[:-1].ravel(), ids[1:].ravel()],
        np.c_[ids[:, :-1].ravel(), ids[:, 1:].ravel()],
    )
    ends = np.concatenate([along_x, along_y])
    lines = np.concatenate([grid[along_x[:, 0], 1], grid[along_y[:, 0], 0]])
    is_avenue = lines % AVENUES == min(2, size - 1)
    is_north = shares[:, 1] > river_at(shares[:, 0])
    is_bridge = is_north[ends[:, 0]] != is_north[ends[:, 1]]
    kept = is_avenue | (~is_bridge & (_draws(random, len(ends)) > 2 * MISSING - 1))
    piece = components(ends[kept], size * size)
    kept &= piece[ends[:, 0]] == np.bincount(piece).argmax()
    used, ends = np.unique(ends[kept], return_inverse=True)
    ends = ends.reshape(-1, 2)

    middles = shares[used][ends].mean(axis=1) + _draws(random, ends.shape) * 0.08 / size
    nodes, middles = (
        each * (right - left, top - bottom) + (left, bottom) for each in (shares[used], middles)
    )
    points = np.stack([nodes[ends[:, 0]], middles, nodes[ends[:, 1]]], axis=1)
    road = np.arange(len(ends)).repeat(2)
    return RoadMap(
        nodes=nodes,
        points=points.reshape(-1, 2),
        offsets=3 * np.arange(len(ends) + 1),
        lengths=np.linalg.norm(np.diff(points, axis=1), axis=2).sum(axis=1),
        ends=ends,
        road=road,
        is_reversed=np.arange(len(road)) % 2 == 1,
        speed=np.take(SPEEDS, is_avenue[kept][road]),
        columns={"bridge": is_bridge[kept][road]},
        crs=crs,
    )


def valley(bounds: Bounds, crs: str | None = None) -> RasterMap:
    """Heights in metres over these bounds and a little beyond, with the river's bed at 0."""
    left, bottom, right, top = bounds
    side = max(right - left, top - bottom) / (CELLS - 12)
    x, y = (
        (np.arange(int(extent / side) + 12) - 5.5) * side / max(extent, side)
        for extent in (right - left, top - bottom)
    )
    x, y = x[:, None], y[None, :]
    across = np.abs(y - river_at(x))
    hills = 1 + 0.3 * np.sin(9 * x + 4 * y) + 0.2 * np.cos(7 * y - 11 * x)
    heights = 1.5 * np.tanh(across * 60) + BANKS * 2.2 * across**1.5 * hills
    return RasterMap(heights, left - 6 * side, bottom - 6 * side, side, crs)


def _draws(random: sc.Random, shape: int | tuple[int, ...]) -> Floats:
    """Between -1 and 1."""
    count = int(np.prod(shape))
    return np.reshape([random.uniform(-1, 1) for _ in range(count)], shape)
