"""Birds steer towards their neighbours, away from those too close, and along with them."""

import numpy as np

import swarmcore as sc
from swarmcore_flock.actions import BirdActions, BirdBatchActions

COHESION, SEPARATION, ALIGNMENT = 0.03, 0.015, 0.05
TOO_CLOSE = 1.0


class PythonBird(sc.Agent[BirdActions]):
    """A Python object for each bird, with the neighbours summed in C."""

    def update(self, actions: BirdActions) -> None:
        near = actions.neighbors()
        dx, dy, their_vx, their_vy = near.sum("dx", "dy", "vx", "vy")
        close_x, close_y = near.within(TOO_CLOSE).sum("dx", "dy")
        n = len(near) or 1
        vx, vy = actions.velocity()
        actions.fly(
            vx + (COHESION * dx - SEPARATION * close_x + ALIGNMENT * their_vx) / n,
            vy + (COHESION * dy - SEPARATION * close_y + ALIGNMENT * their_vy) / n,
        )


class LoopingBird(sc.Agent[BirdActions]):
    """A plain loop over its neighbours."""

    def update(self, actions: BirdActions) -> None:
        dx = dy = close_x = close_y = their_vx = their_vy = 0.0
        near = actions.neighbors()
        for other in near:
            dx += other.dx
            dy += other.dy
            their_vx += other.vx
            their_vy += other.vy
            if other.distance <= TOO_CLOSE:
                close_x += other.dx
                close_y += other.dy
        n = len(near) or 1
        vx, vy = actions.velocity()
        actions.fly(
            vx + (COHESION * dx - SEPARATION * close_x + ALIGNMENT * their_vx) / n,
            vy + (COHESION * dy - SEPARATION * close_y + ALIGNMENT * their_vy) / n,
        )


class NumpyBirds(sc.BatchAgent[BirdBatchActions]):
    """All birds at once, on NumPy arrays."""

    independent = True

    def update(self, actions: BirdBatchActions) -> None:
        near = actions.neighbors()
        dx, dy, their_vx, their_vy = near.sum("dx", "dy", "vx", "vy")
        close_x, close_y = near.within(TOO_CLOSE).sum("dx", "dy")
        n = np.maximum(near.count(), 1)
        vx, vy = actions.velocity()
        actions.fly(
            vx + (COHESION * dx - SEPARATION * close_x + ALIGNMENT * their_vx) / n,
            vy + (COHESION * dy - SEPARATION * close_y + ALIGNMENT * their_vy) / n,
        )
