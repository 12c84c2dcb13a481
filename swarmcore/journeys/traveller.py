"""The columns that journeys need."""

from swarmcore.model.state import State


class Traveller(State):
    """The base of the State of agents with journeys. Only `Journeys` writes these columns."""

    journey: int = -1
    stage: int = -1
    goal: int = -1  # where it heads, as an index of `Journeys.routes`
    stays: bool = False  # it is to wait at its goal, and not just to pass
    came_from: int = -2  # the stage whose transition chose this one; -1 the start, and -2 none
    stages_begun: int = 0  # keys its random choices
    last_x: float = 0.0  # at the last update, to tell whether it has stepped over its exit
    last_y: float = 0.0
