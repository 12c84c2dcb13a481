"""Evacuations and other crowds."""

import swarmcore as sc
from swarmcore_crowd.models.avm import AnticipationVelocity
from swarmcore_crowd.models.cfsm import CollisionFreeSpeed, CollisionFreeSpeedV2
from swarmcore_crowd.models.cfsm_v3 import CollisionFreeSpeedV3
from swarmcore_crowd.models.gcfm import CentrifugalForce
from swarmcore_crowd.models.sfm import SocialForce
from swarmcore_crowd.models.walker import Walker
from swarmcore_crowd.person import Person, Walking
from swarmcore_crowd.trajectories import SqliteTrajectories
from swarmcore_crowd.world import Crowd

__all__ = [
    "AnticipationVelocity",
    "CentrifugalForce",
    "CollisionFreeSpeed",
    "CollisionFreeSpeedV2",
    "CollisionFreeSpeedV3",
    "Crowd",
    "Person",
    "SocialForce",
    "Walker",
    "Walking",
]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("crowd", Crowd)
    registry.add_agent("walker", Walker)
    registry.add_agent("cfsm", CollisionFreeSpeed)
    registry.add_agent("cfsm-v2", CollisionFreeSpeedV2)
    registry.add_agent("cfsm-v3", CollisionFreeSpeedV3)
    registry.add_agent("avm", AnticipationVelocity)
    registry.add_agent("sfm", SocialForce)
    registry.add_agent("gcfm", CentrifugalForce)
    registry.add_recorder(".sqlite", SqliteTrajectories)
