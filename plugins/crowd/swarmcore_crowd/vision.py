"""How far each person must sense."""

from typing import Any

import numpy as np

from swarmcore_crowd.wall_grid import FARTHEST

RANGES = 14  # of repulsion, beyond which it has fallen to a millionth
# What vision depends on.
SEEING = ("radius", "desired_speed", "time_gap", "repulsion_range", "min_vision")


def vision(person: Any, widest: float, top_pace: float = 1) -> Any:
    """How far another can be and still matter, from a mapping of columns.

    `widest` is the greatest radius, and `top_pace` the most that a zone speeds anybody up.
    """
    radius, speed, gap, reach, least = (np.positive(person[name]) for name in SEEING)
    needed = radius + widest + np.maximum(top_pace * speed * gap, RANGES * reach)
    return np.maximum(np.minimum(needed, FARTHEST), least)
