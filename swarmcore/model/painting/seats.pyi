import numpy as np
from numpy.typing import NDArray

def take_seats(
    cells: NDArray[np.int64],
    ids: NDArray[np.int64],
    cell_count: int,
    room: float,
    x: NDArray[np.float32],
    y: NDArray[np.float32],
) -> NDArray[np.float32] | None: ...
