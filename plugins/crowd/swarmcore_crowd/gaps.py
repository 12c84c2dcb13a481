"""The narrow places of a floor: doors, and gaps between walls and furniture."""

import numpy as np
from numpy.typing import NDArray

from swarmcore import find_gaps

__all__ = ["ROUNDING", "find_gaps", "widths_of"]

ROUNDING = 1e-6  # m; a gap that is this much narrower than asked for still counts as wide enough


def widths_of(gaps: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.hypot(gaps[:, 2] - gaps[:, 0], gaps[:, 3] - gaps[:, 1]))
