"""The bases of a world's Actions in continuous space."""

from swarmcore.model.agents.actions import BatchActions, LinkActions, S
from swarmcore.model.continuous.senses import ContinuousBatchSenses, ContinuousSenses


class ContinuousActions(LinkActions[S], ContinuousSenses):
    """Adds position, neighbors(), move() and walls."""


class ContinuousBatchActions(BatchActions[S], ContinuousBatchSenses):
    """Adds position, neighbors(), move() and walls."""
