"""What a world paints: a list of arrays, and no drawing.

Coordinates are the world's, with y upwards. In a layer, a colour is "#rrggbb", "#rrggbbaa", or one
of ROLES, which the viewer and the renderer take from their light or dark theme.
"""

from swarmcore.canvas.canvas import Canvas
from swarmcore.canvas.layers import (
    ROLES,
    Bounds,
    Colors,
    Floats,
    Image,
    Layer,
    Legend,
    Lines,
    Markers,
    Polygons,
    Shape,
    Text,
)
from swarmcore.canvas.palettes import COLORMAPS, PALETTE, THEMES

__all__ = [
    "COLORMAPS",
    "PALETTE",
    "ROLES",
    "THEMES",
    "Bounds",
    "Canvas",
    "Colors",
    "Floats",
    "Image",
    "Layer",
    "Legend",
    "Lines",
    "Markers",
    "Polygons",
    "Shape",
    "Text",
]
