"""Evacuations and other crowds."""

import swarmcore as sc
from swarmcore_crowd.actions import Walking
from swarmcore_crowd.models.avm import AnticipationVelocity
from swarmcore_crowd.models.cfsm import CollisionFreeSpeed, CollisionFreeSpeedV2
from swarmcore_crowd.models.cfsm_v3 import CollisionFreeSpeedV3
from swarmcore_crowd.models.gcfm import CentrifugalForce
from swarmcore_crowd.models.sfm import SocialForce
from swarmcore_crowd.models.walker import Walker
from swarmcore_crowd.models.warp_driver import WarpDriver
from swarmcore_crowd.person import Person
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
    "WarpDriver",
]

MODELS: dict[str, type] = {
    "walker": Walker,
    "cfsm": CollisionFreeSpeed,
    "cfsm-v2": CollisionFreeSpeedV2,
    "cfsm-v3": CollisionFreeSpeedV3,
    "avm": AnticipationVelocity,
    "sfm": SocialForce,
    "gcfm": CentrifugalForce,
    "warp-driver": WarpDriver,
}


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("crowd", Crowd)
    for name, model in MODELS.items():
        registry.add_agent(name, model)
    registry.add_recorder(".sqlite", SqliteTrajectories)
    registry.add_command("crowd", "swarmcore_crowd.commands:crowd", "Tools for evacuation studies.")
