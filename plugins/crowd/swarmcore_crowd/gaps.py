"""The narrow places of a floor: doors, and gaps between walls and furniture."""

import numpy as np
from numpy.typing import NDArray

from swarmcore import find_gaps

__all__ = ["ROUNDING", "STEP_FREE", "find_gaps", "is_step_free", "widths_of"]

ROUNDING = 1e-6  # m; a gap that is this much narrower than asked for still counts as wide enough
# Routes are kept by clearance. Somebody who can take no steps needs routes of its own, so its
# clearance is less by this than that of others of its size.
STEP_FREE = 1e-7


def widths_of(gaps: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.hypot(gaps[:, 2] - gaps[:, 0], gaps[:, 3] - gaps[:, 1]))


def is_step_free(clearance: float) -> bool:
    return 0.5 * STEP_FREE < round(clearance, 6) - clearance < 1.5 * STEP_FREE
