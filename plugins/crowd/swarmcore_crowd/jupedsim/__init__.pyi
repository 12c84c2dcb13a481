# The one list of public names. Type checkers read it, and so does __init__.py.

from .agent import Agent as Agent
from .build_info import BuildInfo as BuildInfo
from .build_info import __commit__ as __commit__
from .build_info import __compiler__ as __compiler__
from .build_info import __version__ as __version__
from .build_info import get_build_info as get_build_info
from .distributions import AgentNumberError as AgentNumberError
from .distributions import IncorrectParameterError as IncorrectParameterError
from .distributions import NegativeValueError as NegativeValueError
from .distributions import OverlappingCirclesError as OverlappingCirclesError
from .distributions import distribute_by_density as distribute_by_density
from .distributions import distribute_by_number as distribute_by_number
from .distributions import distribute_by_percentage as distribute_by_percentage
from .distributions import distribute_in_circles_by_density as distribute_in_circles_by_density
from .distributions import distribute_in_circles_by_number as distribute_in_circles_by_number
from .distributions import distribute_until_filled as distribute_until_filled
from .geometry import Geometry as Geometry
from .geometry import GeometryError as GeometryError
from .hdf5_serialization import Hdf5TrajectoryWriter as Hdf5TrajectoryWriter
from .journey import JourneyDescription as JourneyDescription
from .journey import Transition as Transition
from .models import AnticipationVelocityModel as AnticipationVelocityModel
from .models import (
    AnticipationVelocityModelAgentParameters as AnticipationVelocityModelAgentParameters,
)
from .models import CollisionFreeSpeedModel as CollisionFreeSpeedModel
from .models import CollisionFreeSpeedModelAgentParameters as CollisionFreeSpeedModelAgentParameters
from .models import CollisionFreeSpeedModelV2 as CollisionFreeSpeedModelV2
from .models import (
    CollisionFreeSpeedModelV2AgentParameters as CollisionFreeSpeedModelV2AgentParameters,
)
from .models import CollisionFreeSpeedModelV3 as CollisionFreeSpeedModelV3
from .models import (
    CollisionFreeSpeedModelV3AgentParameters as CollisionFreeSpeedModelV3AgentParameters,
)
from .models import GeneralizedCentrifugalForceModel as GeneralizedCentrifugalForceModel
from .models import (
    GeneralizedCentrifugalForceModelAgentParameters as GeneralizedCentrifugalForceModelAgentParameters,  # noqa: E501
)
from .models import SocialForceModel as SocialForceModel
from .models import SocialForceModelAgentParameters as SocialForceModelAgentParameters
from .models import WalkerModel as WalkerModel
from .models import WarpDriverModel as WarpDriverModel
from .models import WarpDriverModelAgentParameters as WarpDriverModelAgentParameters
from .recording import Recording as Recording
from .recording import RecordingAgent as RecordingAgent
from .recording import RecordingFrame as RecordingFrame
from .reporting import set_debug_callback as set_debug_callback
from .reporting import set_error_callback as set_error_callback
from .reporting import set_info_callback as set_info_callback
from .reporting import set_warning_callback as set_warning_callback
from .routing import RoutingEngine as RoutingEngine
from .serialization import SqliteTrajectoryWriter as SqliteTrajectoryWriter
from .serialization import TrajectoryWriter as TrajectoryWriter
from .simulation import Simulation as Simulation
from .simulation import Trace as Trace
from .stages import ExitStage as ExitStage
from .stages import NotifiableQueueStage as NotifiableQueueStage
from .stages import WaitingSetStage as WaitingSetStage
from .stages import WaitingSetState as WaitingSetState
from .stages import WaypointStage as WaypointStage
from .states import AnticipationVelocityModelState as AnticipationVelocityModelState
from .states import CollisionFreeSpeedModelState as CollisionFreeSpeedModelState
from .states import CollisionFreeSpeedModelV2State as CollisionFreeSpeedModelV2State
from .states import CollisionFreeSpeedModelV3State as CollisionFreeSpeedModelV3State
from .states import GeneralizedCentrifugalForceModelState as GeneralizedCentrifugalForceModelState
from .states import SocialForceModelState as SocialForceModelState
from .states import WarpDriverModelState as WarpDriverModelState
