"""How many people a second each movement model takes through a door.

The laws sum up runs of `experiments.setups.thin_door`, at widths from 0.5 to 3 m and with one
parameter changed at a time.
"""

from typing import Any, NamedTuple

from swarmcore_crowd.models.avm import AnticipationVelocity
from swarmcore_crowd.models.cfsm import CollisionFreeSpeed
from swarmcore_crowd.models.cfsm_v3 import CollisionFreeSpeedV3
from swarmcore_crowd.models.gcfm import CentrifugalForce
from swarmcore_crowd.models.sfm import SocialForce
from swarmcore_crowd.models.walker import Walker
from swarmcore_crowd.models.warp_driver import WarpDriver

NARROWEST = 0.3  # m of useful width; an exit that is drawn narrower still takes a single file
SLOWEST = 0.05  # m/s; somebody who has got to an exit is not slower than this


class DoorLaw(NamedTuple):
    """With the model's defaults, the flow is `per_metre` times the width less `lost`."""

    per_metre: float
    lost: float
    # The flow goes with these powers of the parameters.
    speed: float
    radius: float
    time_gap: float


LAWS: dict[Any, DoorLaw] = {
    Walker: DoorLaw(2.12, 0.17, 0.7, -1.8, -0.33),
    CollisionFreeSpeed: DoorLaw(1.21, 0.16, 0.3, -1, -0.7),
    CollisionFreeSpeedV3: DoorLaw(1.07, -0.12, 0.3, -1, -0.7),
    AnticipationVelocity: DoorLaw(0.97, -0.07, 0.3, -1, -0.7),
    SocialForce: DoorLaw(1.08, 0.5, 1, -2, 0),
    CentrifugalForce: DoorLaw(0.33, 0.35, 1, 0, 0),
    WarpDriver: DoorLaw(2.0, -1.1, 1, -1, 0),
}


def _model_of(cls: type) -> Any:
    """The bundled model that a class extends. Any other is taken for a walker."""
    return next((base for base in cls.__mro__ if base in LAWS), Walker)


def door_flow(person: Any, width: float) -> float:
    """People a second, if all were like this one."""
    model = _model_of(type(person.agent))
    law, usual = LAWS[model], model.defaults
    speed = max(person.desired_speed * person.pace, SLOWEST) / usual["desired_speed"]
    speed = min(speed, (1 + speed) / 2)  # haste helps less than slowness hinders
    return float(
        law.per_metre
        * max(width - law.lost, NARROWEST)
        * speed**law.speed
        * (person.radius / usual["radius"]) ** law.radius
        * (person.time_gap / usual.get("time_gap", 1)) ** law.time_gap
    )
