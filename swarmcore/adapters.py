"""What the authors of spaces build on. See docs/new-spaces.md."""

from swarmcore.canvas import Bounds, Shape
from swarmcore.canvas.coloring import Scale
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.cells.adapter import GraphAdapter, GridAdapter
from swarmcore.model.context import WorldContext, context_of
from swarmcore.model.painting.panels import union
from swarmcore.model.population.population import mask_of
from swarmcore.model.space_index import PLACING_DOMAIN
from swarmcore.spaces.space import Space

__all__ = [
    "PLACING_DOMAIN",
    "Bounds",
    "GraphAdapter",
    "GridAdapter",
    "RandomArray",
    "Scale",
    "Shape",
    "Space",
    "WorldContext",
    "context_of",
    "mask_of",
    "union",
]
