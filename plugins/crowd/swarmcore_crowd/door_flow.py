"""How many people a second a door lets through."""

from typing import Any


def door_flow(person: Any, width: float) -> float:
    return max(2.1 * (width - 0.15), 1.0)
