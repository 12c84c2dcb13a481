from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.engine import Engine, PopulationData

ORDERS: tuple[str, ...]

def use_rule(
    engine: Engine,
    population: PopulationData,
    rule: Callable[..., object] | None,
    rule_class: type | None,
) -> None: ...
def act(
    engine: Engine,
    population: PopulationData,
    name: str,
    mask: NDArray[np.bool_] | None,
    order: str | None,
    duration: float | None,
) -> None: ...
def wake(engine: Engine, population: PopulationData, checks_races: bool) -> None: ...
def touched(engine: Engine, acting: PopulationData) -> list[int]: ...
def check_order(cls: type, is_batch: bool, order: str) -> None: ...
def sense(
    engine: Engine,
    population: PopulationData,
    mask: NDArray[np.bool_],
    observe: Callable[[Any], object],
    duration: float,
    number: int,
) -> list[Any]: ...
