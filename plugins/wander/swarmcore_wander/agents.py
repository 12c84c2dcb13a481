"""Two ways to wander. What each remembers is in its own attributes, which no one else sees."""

import math

import swarmcore as sc
from swarmcore_wander.world import WanderActions

COMPLAINT = "Too close!"


def walk(actions: WanderActions, heading: float) -> bool:
    """Go as far as a turn allows. False if a wall is in the way."""
    return actions.move(
        (actions.max_move * math.cos(heading), actions.max_move * math.sin(heading))
    )


class Loner(sc.Agent[WanderActions]):
    """Moves away from anyone near, and otherwise at random."""

    PERSONAL_SPACE = 3.0  # m

    def __init__(self) -> None:
        self.heading: float | None = None
        self.crowded = False

    def update(self, actions: WanderActions) -> None:
        nearest = actions.neighbors(radius=self.PERSONAL_SPACE).nearest()
        if nearest is not None and not self.crowded:
            actions.send(COMPLAINT, to=nearest)
        self.crowded = nearest is not None

        if self.heading is None:  # at the start, and after bumping into a wall
            self.heading = actions.random.uniform(0, math.tau)
        elif nearest is not None and nearest.distance > 0:
            self.heading = math.atan2(-nearest.dy, -nearest.dx)
        else:
            self.heading += actions.random.normal(0, 0.5)
        if not walk(actions, self.heading):
            self.heading = None


class Curler(sc.Agent[WanderActions]):
    """Walks in curls that tighten and open again, and curls the other way if told off."""

    def __init__(self) -> None:
        self.heading: float | None = None
        self.age = 0
        self.hand = 1  # 1 curls left, -1 right

    def update(self, actions: WanderActions) -> None:
        if any(message.body == COMPLAINT for message in actions.messages()):
            self.hand = -self.hand
        if self.heading is None:
            self.heading = actions.random.uniform(0, math.tau)
        self.age += 1
        self.heading += self.hand * (0.45 + 0.35 * math.sin(self.age / 3))
        if not walk(actions, self.heading):
            self.heading = None
