"""Roads, regions and rasters as plain data in metres. Nothing changes them, so runs can share them.

`crs` is the WKT of a projected system in metres, or None for a map of no real place.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ids = NDArray[np.int64]
#: Each array holds floats with NaN for a gap, integers, booleans, or objects such as text.
Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class RoadMap:
    """A *road* is a line between two nodes. It has an *edge* for each direction that it allows."""

    nodes: Floats  # x and y
    # By road:
    points: Floats  # the vertices of all, each road from its first node to its last
    offsets: Ids  # where the points of each begin, and lastly how many there are
    lengths: Floats  # above 0
    ends: Ids  # its first and its last node
    # By edge:
    road: Ids
    is_reversed: NDArray[np.bool_]  # it leads from its road's last node to the first
    speed: Floats  # m/s
    columns: Columns = field(default_factory=dict)
    crs: str | None = None
    node_labels: NDArray[Any] | None = None  # what the source called its nodes
    notes: tuple[str, ...] = ()  # remarks for the user, such as what was left out

    def __repr__(self) -> str:
        return f"<map of {len(self.lengths):,} roads, {self.lengths.sum() / 1000:,.1f} km>"


@dataclass(frozen=True, eq=False, repr=False)
class RegionMap:
    shapes: NDArray[np.object_]  # a valid shapely polygon or multipolygon for each region
    columns: Columns = field(default_factory=dict)
    crs: str | None = None
    notes: tuple[str, ...] = ()  # remarks for the user, such as what was left out

    def __repr__(self) -> str:
        return f"<map of {len(self.shapes):,} regions>"


@dataclass(frozen=True, eq=False, repr=False)
class RasterMap:
    values: Floats  # by [x, y] from the bottom left, with NaN where there are no data
    left: float
    bottom: float
    cell_size: float  # cells are square
    crs: str | None = None
    notes: tuple[str, ...] = ()  # remarks for the user, such as what was left out

    def __repr__(self) -> str:
        width, height = self.values.shape
        return f"<raster of {width:,} by {height:,} cells of {self.cell_size:.4g} m>"
