"""Wolves, sheep and grass."""

import swarmcore as sc
from swarmcore_wolfsheep.animals import Animal, Grazing, Hunting, PythonSheep, PythonWolf
from swarmcore_wolfsheep.compiled import CompiledSheep, CompiledWolf
from swarmcore_wolfsheep.world import WolfSheep

__all__ = ["Animal", "Grazing", "Hunting", "PythonSheep", "PythonWolf", "WolfSheep"]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("wolfsheep", WolfSheep)
    registry.add_agent("sheep", CompiledSheep)
    registry.add_agent("wolf", CompiledWolf)
    registry.add_agent("sheep-python", PythonSheep)
    registry.add_agent("wolf-python", PythonWolf)
