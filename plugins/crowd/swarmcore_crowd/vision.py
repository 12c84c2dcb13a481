"""How far each person must sense."""

from typing import Any

import numpy as np

from swarmcore_crowd.wall_grid import DEFAULT_REACH

CUTOFF_RANGES = 14  # a repulsion falls below a millionth of its strength in so many ranges
# The parameters on which a person's `vision` depends.
VISION_PARAMETERS = ("radius", "desired_speed", "time_gap", "repulsion_range", "min_vision")


def vision(person: Any, widest: float, max_pace: float = 1) -> Any:
    """The greatest distance at which a neighbour can matter. `person` maps column names to values.

    `widest` is the greatest radius in the crowd, and `max_pace` the greatest pace of any zone.
    """
    radius, speed, gap, reach, least = (np.positive(person[name]) for name in VISION_PARAMETERS)
    needed = radius + widest + np.maximum(max_pace * speed * gap, CUTOFF_RANGES * reach)
    return np.maximum(np.minimum(needed, DEFAULT_REACH), least)
