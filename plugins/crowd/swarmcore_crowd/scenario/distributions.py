"""The distributions from which a scenario can draw people's parameters."""

import functools
import math
from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.person import LIMITS

MAX_DRAWS = 10_000  # of one value, after which its bounds count as unreachable

NonNegative = Annotated[float, sc.Field(ge=0)]


class Distribution(sc.Params):
    """Give one of the first six keys. A draw outside `min` and `max` is repeated."""

    uniform: tuple[float, float] | None = sc.Field(None, description="Low, high")
    normal: tuple[float, NonNegative] | None = sc.Field(
        None, description="Mean, standard deviation"
    )
    lognormal: tuple[float, NonNegative] | None = sc.Field(
        None, description="Those of the logarithm"
    )
    triangular: tuple[float, float, float] | None = sc.Field(None, description="Low, mode, high")
    exponential: float | None = sc.Field(None, gt=0, description="Mean")
    choice: list[float] | None = sc.Field(None, min_length=1)
    weights: list[NonNegative] | None = sc.Field(None, description="For `choice`; else all alike")
    min: float | None = None
    max: float | None = None

    @pydantic.model_validator(mode="after")
    def _check_keys(self) -> Self:
        kinds = list(type(self).model_fields)[:6]
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"give a number, or exactly one of {', '.join(kinds)}")
        bounds = [bound for bound in (self.min, self.max) if bound is not None]
        for values in list(self.uniform or self.triangular or ()), bounds:
            if values != sorted(values):
                raise ValueError(f"{values} must go from low to high; swap them")
        if self.weights is not None and not (
            len(self.weights) == len(self.choice or ()) and any(self.weights)
        ):
            raise ValueError(f"weights is {self.weights}; give one for each `choice`, not all 0")
        return self

    def typical_values(self) -> list[float]:
        """The mean, ends or choices. They must lie within the parameter's limits."""
        if self.normal:
            return [self.normal[0]]
        if self.lognormal:
            return [math.exp(min(self.lognormal[0], 700))]
        return list(self.uniform or self.triangular or self.choice or [self.exponential or 0])

    def likely_values(self) -> list[float]:
        """As `typical_values`, within `min` and `max`, and without choices of no weight."""
        values = self.typical_values()
        if self.weights:
            values = [value for value, weight in zip(values, self.weights, strict=True) if weight]
        return [self._clipped(value) for value in values]

    def highest_value(self) -> float:
        """What hardly any draw exceeds."""
        if self.normal:
            return self._clipped(self.normal[0] + 4 * self.normal[1])
        if self.lognormal:
            return self._clipped(math.exp(min(self.lognormal[0] + 4 * self.lognormal[1], 700)))
        return self._clipped(max(self.likely_values()) * (10 if self.exponential else 1))

    def _clipped(self, value: float) -> float:
        value = value if self.min is None else max(value, self.min)
        return value if self.max is None else min(value, self.max)

    def sampler(self, random: sc.Random) -> Callable[[], float]:
        if self.choice:
            return functools.partial(random.choice, self.choice, self.weights)
        if self.exponential:
            return functools.partial(random.exponential, self.exponential)
        kind, arguments = next((kind, given) for kind, given in self if given is not None)
        return functools.partial(getattr(random, kind), *arguments)

    def draw(self, name: str, count: int, random: sc.Random) -> NDArray[np.float64]:
        sample, (low, high) = self.sampler(random), LIMITS[name]
        low = low if self.min is None else max(low, self.min)
        high = high if self.max is None else min(high, self.max)

        def within_bounds() -> float:
            for _ in range(MAX_DRAWS):
                if low <= (value := sample()) <= high:
                    return value
            raise sc.InputError(
                f"{name} must be from {low:g} to {high:g}, but its distribution hardly ever is; "
                "widen `min` and `max`, or move the distribution"
            )

        return np.array([within_bounds() for _ in range(count)])


def _tag_of(value: Any) -> str:
    return "<drawn>" if isinstance(value, dict | Distribution) else "<constant>"


NumberOrDistribution = Annotated[
    Annotated[float, pydantic.Tag("<constant>")] | Annotated[Distribution, pydantic.Tag("<drawn>")],
    pydantic.Discriminator(_tag_of),
]
