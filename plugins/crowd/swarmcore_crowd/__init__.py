"""Evacuations and other crowds."""

import swarmcore as sc
from swarmcore_crowd.cfsm import CollisionFreeSpeed
from swarmcore_crowd.person import Person, Walking
from swarmcore_crowd.trajectories import SqliteTrajectories
from swarmcore_crowd.walker import Walker
from swarmcore_crowd.world import Crowd

__all__ = ["CollisionFreeSpeed", "Crowd", "Person", "Walker", "Walking"]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("crowd", Crowd)
    registry.add_agent("walker", Walker)
    registry.add_agent("cfsm", CollisionFreeSpeed)
    registry.add_recorder(".sqlite", SqliteTrajectories)
