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

    def edges_by_road(self) -> Ids:
        """For each road, its forward and its reversed edge; -1 where it has none."""
        edges = np.full((len(self.lengths), 2), -1)
        edges[self.road, self.is_reversed.astype(int)] = np.arange(len(self.road))
        return edges

    def edge_columns(self) -> dict[str, NDArray[Any]]:
        """The columns that follow from how the roads are joined, as new arrays."""
        road, back = self.road, self.is_reversed.astype(int)
        return {
            "id": np.arange(len(road)),
            "start": self.ends[road, back],
            "end": self.ends[road, 1 - back],
            "twin": self.edges_by_road()[road, 1 - back],
            "length": self.lengths[road],
        }

    def road_lines(self) -> NDArray[np.object_]:
        """A shapely line for each road."""
        import shapely

        roads = np.repeat(np.arange(len(self.lengths)), np.diff(self.offsets))
        return np.asarray(shapely.linestrings(self.points, indices=roads))

    def edge_lines(self) -> NDArray[np.object_]:
        """A shapely line for each edge, in its direction."""
        import shapely

        lines = self.road_lines()[self.road]
        lines[self.is_reversed] = shapely.reverse(lines[self.is_reversed])
        return lines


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
