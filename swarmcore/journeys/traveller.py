"""The columns that journeys need."""

from swarmcore.model.agents.state import State


class Traveller(State, inner=["goal", "stays", "came_from", "stages_begun", "last_x", "last_y"]):
    """The base of the State of agents with journeys. Only `Journeys` writes these columns."""

    journey: int = -1
    stage: int = -1
    goal: int = -1  # where it heads, for `Journeys.route_of`
    stays: bool = False  # it is to wait at its goal, and not just to pass
    # Which transition chose its stage: the id of the stage before, or a key from description.py.
    came_from: int = -2
    stages_begun: int = 0  # keys its random choices
    last_x: float = (
        0.0  # in a plane: at the last update, to tell whether it has stepped over its exit
    )
    last_y: float = 0.0
