"""Lines as arrays of their straight pieces."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def segments_of(lines: Any) -> NDArray[np.float64]:
    """Of shapely lines, with the shape (n, 2, 2). Pieces without length are left out."""
    import shapely

    points, owner = shapely.get_coordinates(lines, return_index=True)
    pairs = np.stack([points[:-1], points[1:]], axis=1)[owner[:-1] == owner[1:]]
    return np.asarray(pairs[(pairs[:, 0] != pairs[:, 1]).any(axis=1)])
