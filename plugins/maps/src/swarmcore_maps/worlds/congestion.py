"""How travellers slow each other down."""

import numpy as np

from swarmcore_maps.layers import Floats, Ids

SHORTEST = 20.0  # metres over which a load is spread, however short its edge
CRAWL = 0.05  # the share of the free speed that a jam keeps


def slowed(free: Floats, load: Ids, length: Floats, spacing: float) -> Floats:
    """Greenshields' rule: speed falls in a straight line with the density of the others.

    `spacing` is the length of road that each takes up in a jam.
    """
    fullness = np.maximum(load - 1, 0) * spacing / np.maximum(length, SHORTEST)
    return free * np.maximum(1 - fullness, CRAWL)
