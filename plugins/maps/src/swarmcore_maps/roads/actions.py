"""The base of a world's Actions on roads."""

from typing import TypeVar

import swarmcore as sc
from swarmcore_maps.roads.senses import RoadSenses

S = TypeVar("S", bound=sc.State)


class RoadActions(sc.LinkActions[S], RoadSenses):
    """Adds plan(), move(), ahead() and the rest of what an agent on roads can do."""
