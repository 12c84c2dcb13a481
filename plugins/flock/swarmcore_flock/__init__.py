"""Flocking, with the same bird written in all three forms of agent."""

import swarmcore as sc
from swarmcore_flock.actions import Bird, BirdActions, BirdBatchActions
from swarmcore_flock.agents import LoopingBird, NumpyBirds, PythonBird
from swarmcore_flock.compiled import CompiledBird, CompiledBirdActions
from swarmcore_flock.world import Flock

__all__ = [
    "Bird",
    "BirdActions",
    "BirdBatchActions",
    "CompiledBird",
    "CompiledBirdActions",
    "Flock",
    "LoopingBird",
    "NumpyBirds",
    "PythonBird",
]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("flock", Flock)
    registry.add_agent("bird", CompiledBird)
    registry.add_agent("bird-loop", LoopingBird)
    registry.add_agent("bird-numpy", NumpyBirds)
    registry.add_agent("bird-python", PythonBird)
