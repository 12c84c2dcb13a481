"""Wolves, sheep and grass. Read animals.py first, and then world.py."""

import swarmcore as sc
from swarmcore_wolfsheep.animals import Animal, Grazing, Hunting, Sheep, Wolf
from swarmcore_wolfsheep.world import WolfSheep

__all__ = ["Animal", "Grazing", "Hunting", "Sheep", "Wolf", "WolfSheep"]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("wolfsheep", WolfSheep)
    registry.add_agent("sheep", Sheep, formerly=["sheep-python"])  # for old files
    registry.add_agent("wolf", Wolf, formerly=["wolf-python"])  # for old files
