from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.bonds import Bonds
from swarmcore.model.engine import Cohort

END: np.dtype[Any]

def link_counts(bonds: Bonds) -> list[int]: ...
def ends_of(cohort: Cohort, rows: NDArray[Any], foreign: bool = False) -> NDArray[Any]: ...
def release(cohort: Cohort, rows: NDArray[Any]) -> None: ...
def change_ends(bonds: Bonds, ends: NDArray[Any], cut: bool) -> None: ...
