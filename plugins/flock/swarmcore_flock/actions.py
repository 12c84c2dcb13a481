"""What a bird can do: see its neighbours, and fly one unit in a direction of its choice."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc

Floats = NDArray[np.float64]


class Bird(sc.State):
    vx: float = sc.visible(0.0)
    vy: float = sc.visible(0.0)


class BirdActions(sc.ContinuousActions[Bird]):
    @sc.action
    def velocity(self, me: Bird) -> tuple[float, float]:
        return me.vx, me.vy

    @sc.action
    def fly(self, me: Bird, x: float, y: float) -> None:
        """Fly one unit along (x, y); nowhere if that is zero."""
        length = math.sqrt(x * x + y * y) or 1.0
        x, y = x / length, y / length
        me.move((x, y))
        me.vx, me.vy = x, y


class BirdBatchActions(sc.ContinuousBatchActions[Bird]):
    @sc.action
    def velocity(self, me: Any) -> tuple[Floats, Floats]:
        return me.vx.copy(), me.vy.copy()  # the columns themselves would be writable

    @sc.action
    def fly(self, me: Any, x: Floats, y: Floats) -> None:
        length = np.sqrt(x * x + y * y)
        length[length == 0] = 1.0
        x, y = x / length, y / length
        me.move(np.column_stack((x, y)))
        me.vx, me.vy = x, y
