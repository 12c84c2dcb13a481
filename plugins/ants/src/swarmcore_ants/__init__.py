"""Foraging ants, which never know where they are."""

import swarmcore as sc
from swarmcore_ants.senses import Ant, Foraging
from swarmcore_ants.strategies import Follower, Scout
from swarmcore_ants.world import Ants

__all__ = ["Ant", "Ants", "Follower", "Foraging", "Scout"]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("ants", Ants)
    registry.add_agent("follower", Follower)
    registry.add_agent("scout", Scout)
