"""How a world asks for agents to be spread over cells."""

from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Scatter:
    """For `population.add(..., at=)`: random cells, with chances that follow `weights`.

    `weights` has the shape of the space. No cell is filled beyond `cap` agents.
    """

    weights: ArrayLike | None = None
    cap: int | None = None
