"""The arrays that a canvas holds, as the viewer and the renderer read them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

ROLES = ("border", "floor", "wall", "grid", "ink", "faint", "accent", "good", "warn", "bad")
Shape = Literal["disc", "square", "hexagon", "arrow", "ring"]
Bounds = tuple[float, float, float, float]  # left, bottom, right, top
Floats = NDArray[np.float32]  # relative to Canvas.origin, so that large coordinates stay precise


@dataclass(frozen=True)
class Colors:
    """One colour for all, or for each item a place in a palette of at most 256."""

    palette: tuple[str, ...]
    index: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Markers:
    points: Floats  # (n, 2)
    size: float | Floats  # diameter; never drawn smaller than about two pixels
    colors: Colors
    shape: Shape
    heading: Floats | None  # radians from the x axis
    ids: NDArray[np.int64] | None  # of the agents, so that they can be clicked


@dataclass(frozen=True)
class Lines:
    segments: Floats  # (n, 2, 2)
    colors: Colors
    width: float  # pixels


@dataclass(frozen=True)
class Polygons:
    triangles: Floats  # (n, 3, 2)
    colors: Colors  # by triangle


@dataclass(frozen=True)
class Image:
    """A heat map, or cells."""

    bounds: Bounds
    colors: Colors  # its index is (rows, columns), from the bottom left
    smooth: bool


@dataclass(frozen=True)
class Text:
    point: tuple[float, float]
    text: str  # one line
    color: str
    size: float  # the height of a line, in the world's units
    align: Literal["left", "center", "right"]


@dataclass(frozen=True)
class Legend:
    """A bar from `low` to `high` if they are given; else a swatch for each of `names`."""

    label: str
    palette: tuple[str, ...]
    low: float | None = None
    high: float | None = None
    names: tuple[str, ...] = ()


Layer = Markers | Lines | Polygons | Image | Text
