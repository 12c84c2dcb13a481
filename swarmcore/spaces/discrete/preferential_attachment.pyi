import numpy as np
from numpy.typing import NDArray

def attach(ends: NDArray[np.int64], links: int, seed: int) -> None: ...
