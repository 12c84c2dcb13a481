"""Walkers among obstacles, or in a floor plan of your own."""

import swarmcore as sc
from swarmcore_wander.agents import Curler, Loner
from swarmcore_wander.world import Wander, WanderActions, Wanderer

__all__ = ["Curler", "Loner", "Wander", "WanderActions", "Wanderer"]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("wander", Wander)
    registry.add_agent("loner", Loner)
    registry.add_agent("curler", Curler)
