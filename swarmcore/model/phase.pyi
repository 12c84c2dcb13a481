from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.engine import Cohort, Engine

ORDERS: tuple[str, ...]
SHUFFLE_DOMAIN: int
SENSE_DOMAIN: int

def act(
    engine: Engine,
    cohort: Cohort,
    name: str,
    mask: NDArray[np.bool_] | None,
    order: str,
    duration: float | None,
) -> None: ...
def wake(engine: Engine, cohort: Cohort) -> None: ...
def check_order(cls: type, is_batch: bool, order: str) -> None: ...
def sense(
    engine: Engine,
    cohort: Cohort,
    mask: NDArray[np.bool_],
    observe: Callable[[Any], object],
    duration: float,
    number: int,
) -> list[Any]: ...
