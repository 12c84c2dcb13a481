"""How travellers slow each other down."""

import numpy as np

from swarmcore_maps.layers import Floats, Ids
from swarmcore_maps.roads.space import Roads

SHORTEST = 20.0  # metres over which a load is spread, however short its edge
CRAWL = 0.05  # the share of the free speed that a jam keeps


class Congestion:
    """Greenshields' rule: speed falls in a straight line with the density of the others.

    `spacing` is the length of road that each takes up in a jam.
    """

    def __init__(self, roads: Roads, top_speed: float, spacing: float) -> None:
        self.free_speed = np.minimum(roads.map.speed, top_speed)
        self._each = spacing / np.maximum(roads["length"], SHORTEST)  # what one other takes away

    def shares(self, load: Ids) -> Floats:
        """Of the free speed, by edge."""
        return np.asarray(np.maximum(1 - np.maximum(load - 1.0, 0.0) * self._each, CRAWL))

    def speeds(self, load: Ids) -> Floats:
        return self.free_speed * self.shares(load)
