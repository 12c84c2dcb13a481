"""Wolves, sheep and grass. Read animals.py first, and then world.py."""

import swarmcore as sc
from swarmcore_wolfsheep.animals import Animal, Grazing, Hunting, Sheep, Wolf
from swarmcore_wolfsheep.world import WolfSheep

__all__ = ["Animal", "Grazing", "Hunting", "Sheep", "Wolf", "WolfSheep"]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("wolfsheep", WolfSheep)
    registry.add_agent(
        "sheep",
        Sheep,
        formerly=[  # so that files from version 0.1.0 open; a new agent needs none of this
            "sheep-python",
            "swarmcore_wolfsheep.animals:PythonSheep",
            "swarmcore_wolfsheep.compiled:CompiledSheep",
        ],
    )
    registry.add_agent(
        "wolf",
        Wolf,
        formerly=[
            "wolf-python",
            "swarmcore_wolfsheep.animals:PythonWolf",
            "swarmcore_wolfsheep.compiled:CompiledWolf",
        ],
    )
