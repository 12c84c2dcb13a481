"""JuPedSim 1.4's API over the crowd world. See docs/jupedsim.md."""

from typing import TYPE_CHECKING

from swarmcore_crowd.jupedsim.agent import Agent
from swarmcore_crowd.jupedsim.build_info import VERSION, BuildInfo, get_build_info
from swarmcore_crowd.jupedsim.distributions import (
    AgentNumberError,
    IncorrectParameterError,
    NegativeValueError,
    OverlappingCirclesError,
    distribute_by_density,
    distribute_by_number,
    distribute_by_percentage,
    distribute_in_circles_by_density,
    distribute_in_circles_by_number,
    distribute_until_filled,
)
from swarmcore_crowd.jupedsim.geometry import Geometry, GeometryError
from swarmcore_crowd.jupedsim.journey import JourneyDescription, Transition
from swarmcore_crowd.jupedsim.models import (
    AnticipationVelocityModel,
    AnticipationVelocityModelAgentParameters,
    CollisionFreeSpeedModel,
    CollisionFreeSpeedModelAgentParameters,
    CollisionFreeSpeedModelV2,
    CollisionFreeSpeedModelV2AgentParameters,
    CollisionFreeSpeedModelV3,
    CollisionFreeSpeedModelV3AgentParameters,
    GeneralizedCentrifugalForceModel,
    GeneralizedCentrifugalForceModelAgentParameters,
    SocialForceModel,
    SocialForceModelAgentParameters,
    WalkerModel,
)
from swarmcore_crowd.jupedsim.recording import Recording, RecordingAgent, RecordingFrame
from swarmcore_crowd.jupedsim.reporting import (
    set_debug_callback,
    set_error_callback,
    set_info_callback,
    set_warning_callback,
    unsupported,
)
from swarmcore_crowd.jupedsim.routing import RoutingEngine
from swarmcore_crowd.jupedsim.serialization import SqliteTrajectoryWriter, TrajectoryWriter
from swarmcore_crowd.jupedsim.simulation import Simulation, Trace
from swarmcore_crowd.jupedsim.stages import (
    ExitStage,
    NotifiableQueueStage,
    WaitingSetStage,
    WaitingSetState,
    WaypointStage,
)
from swarmcore_crowd.jupedsim.states import (
    AnticipationVelocityModelState,
    CollisionFreeSpeedModelState,
    CollisionFreeSpeedModelV2State,
    CollisionFreeSpeedModelV3State,
    GeneralizedCentrifugalForceModelState,
    SocialForceModelState,
)

__all__ = [
    "Agent",
    "AgentNumberError",
    "AnticipationVelocityModel",
    "AnticipationVelocityModelAgentParameters",
    "AnticipationVelocityModelState",
    "BuildInfo",
    "CollisionFreeSpeedModel",
    "CollisionFreeSpeedModelAgentParameters",
    "CollisionFreeSpeedModelState",
    "CollisionFreeSpeedModelV2",
    "CollisionFreeSpeedModelV2AgentParameters",
    "CollisionFreeSpeedModelV2State",
    "CollisionFreeSpeedModelV3",
    "CollisionFreeSpeedModelV3AgentParameters",
    "CollisionFreeSpeedModelV3State",
    "ExitStage",
    "GeneralizedCentrifugalForceModel",
    "GeneralizedCentrifugalForceModelAgentParameters",
    "GeneralizedCentrifugalForceModelState",
    "Geometry",
    "GeometryError",
    "IncorrectParameterError",
    "JourneyDescription",
    "NegativeValueError",
    "NotifiableQueueStage",
    "OverlappingCirclesError",
    "Recording",
    "RecordingAgent",
    "RecordingFrame",
    "RoutingEngine",
    "Simulation",
    "SocialForceModel",
    "SocialForceModelAgentParameters",
    "SocialForceModelState",
    "SqliteTrajectoryWriter",
    "Trace",
    "TrajectoryWriter",
    "Transition",
    "WaitingSetStage",
    "WaitingSetState",
    "WalkerModel",
    "WaypointStage",
    "__commit__",
    "__compiler__",
    "__version__",
    "distribute_by_density",
    "distribute_by_number",
    "distribute_by_percentage",
    "distribute_in_circles_by_density",
    "distribute_in_circles_by_number",
    "distribute_until_filled",
    "get_build_info",
    "set_debug_callback",
    "set_error_callback",
    "set_info_callback",
    "set_warning_callback",
]

__version__ = VERSION
__commit__ = BuildInfo.git_commit_hash
__compiler__ = BuildInfo.compiler

_OTHER_MODEL = "use another model, such as AnticipationVelocityModel"
_UNSUPPORTED = {
    "WarpDriverModel": _OTHER_MODEL,
    "WarpDriverModelAgentParameters": _OTHER_MODEL,
    "WarpDriverModelState": _OTHER_MODEL,
    "Hdf5TrajectoryWriter": "use SqliteTrajectoryWriter, whose files PedPy also reads",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Not an AttributeError, whose text `from ... import` would drop.
        if name in _UNSUPPORTED:
            raise unsupported(name, _UNSUPPORTED[name])
        raise AttributeError(
            f"{__name__} does not support {name!r}; use the public names of JuPedSim "
            f"{__version__}, which are in __all__"
        )
