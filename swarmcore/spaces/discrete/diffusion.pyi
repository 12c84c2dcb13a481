import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.pool import Pool
from swarmcore.spaces.discrete.space import CellSpace

def diffuse(
    space: CellSpace, values: NDArray[np.float64], share: float, pool: Pool | None = None
) -> None: ...
