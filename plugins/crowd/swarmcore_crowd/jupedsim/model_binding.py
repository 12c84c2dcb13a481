"""Which swarmcore agent, parameter class and state class belong to each JuPedSim model."""

import operator

from swarmcore_crowd.jupedsim import models, states
from swarmcore_crowd.jupedsim.columns import NUMBERS, numeric_fields, read_number
from swarmcore_crowd.jupedsim.reporting import runtime_error

AGENTS = {
    models.CollisionFreeSpeedModel: "cfsm",
    models.CollisionFreeSpeedModelV2: "cfsm-v2",
    models.CollisionFreeSpeedModelV3: "cfsm-v3",
    models.AnticipationVelocityModel: "avm",
    models.SocialForceModel: "sfm",
    models.GeneralizedCentrifugalForceModel: "gcfm",
    models.WarpDriverModel: "warp-driver",
    models.WalkerModel: "walker",
}


class ModelBinding:
    """Translates the model of one simulation, and its agent parameters, into columns."""

    def __init__(self, model: object) -> None:
        known = next((cls for cls in AGENTS if isinstance(model, cls)), None)
        if known is None:
            names = ", ".join(f"{cls.__name__}()" for cls in AGENTS)
            raise runtime_error(f"the model is {model!r:.80}; give one of {names}")
        self.agent = AGENTS[known]
        family = models.CollisionFreeSpeedModel if known is models.WalkerModel else known
        self.parameters = getattr(models, f"{family.__name__}AgentParameters")
        self.state: type[states.ModelState] = getattr(states, f"{family.__name__}State")
        self.has_inertia = hasattr(self.parameters, "orientation")
        #: The values that the model sets for everybody, by column.
        self.shared_values = {
            NUMBERS[n]: read_number(getattr(model, n), n) for n in numeric_fields(known)
        }
        self._names = numeric_fields(self.parameters)
        self._values = operator.attrgetter(*self._names)
        #: The columns that each person's agent parameters set.
        self.own_columns = [NUMBERS[name] for name in self._names]
        self.radius_index = self.own_columns.index("radius")

    def least_distance(self, radius: float, other: float) -> float:
        """A new person's centre must be more than this from that of another."""
        if self.agent == "warp-driver":
            return -1
        return radius if self.agent == "sfm" else radius + other

    def read(self, parameters: object) -> list[float]:
        """The checked values of one person, in the order of `own_columns`."""
        if not isinstance(parameters, self.parameters):
            raise runtime_error(
                f"the parameters are {parameters!r:.80}; give this model's, "
                f"{self.parameters.__name__}"
            )
        return list(map(read_number, self._values(parameters), self._names))
