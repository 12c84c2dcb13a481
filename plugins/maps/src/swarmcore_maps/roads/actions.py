"""The bases of a world's State and Actions on roads."""

from typing import TYPE_CHECKING, TypeVar

import swarmcore as sc
from swarmcore_maps.roads.senses import RoadSenses

S = TypeVar("S", bound=sc.State)


class RoadActions(sc.LinkActions[S], RoadSenses):
    """Adds plan(), move(), ahead() and the rest of what an agent on roads can do."""


if TYPE_CHECKING:

    class RoadState(RoadSenses, sc.State): ...  # type: ignore[misc]

else:

    class RoadState(sc.State):
        """Any State will do on roads. With this one, editors know what `me` can do there."""
