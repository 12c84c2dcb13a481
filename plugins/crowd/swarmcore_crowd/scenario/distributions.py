"""Each person's parameters: their limits, and the distributions that they can be drawn from."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc

#: The least and the most, both allowed.
LIMITS: dict[str, tuple[float, float]] = {
    "radius": (0.01, 2),
    "desired_speed": (0, 10),
    "time_gap": (0.01, 10),
    "start": (0, 1e9),
    "repulsion": (0, 1e6),
    "repulsion_range": (0.001, 10),
    "wall_repulsion": (0, 1e6),
    "wall_repulsion_range": (0.001, 10),
    "top_speed": (0, 100),
    "min_vision": (0, 4),
    "range_ahead": (0.01, 1000),
    "range_aside": (0.01, 1000),
    "max_swerve": (0, math.pi),
    "buffer": (0, 100),
    "wall_buffer": (0, 1),
    "pushout": (0, 100),
    "anticipation_time": (0, 5),
    "reaction_time": (0.001, 100),
    "mass": (0.1, 1000),
    "stiffness": (0, 1e8),
    "friction": (0, 1e8),
    "rest_half_length": (0.01, 2),
    "rest_half_width": (0.01, 2),
    "stretch": (0, 10),
    "fade": (0.001, 0.4),
    "wall_fade": (0.001, 0.4),
    "max_repulsion": (0, 1000),
    "max_wall_repulsion": (0, 1000),
    "group": (0, 1e9),
}
REDRAWS = 10_000  # for one value, before its bounds count as out of reach

Spread = Annotated[float, sc.Field(ge=0)]


class Distribution(sc.Params):
    """Give one of the first six keys. A draw outside `min` and `max` is repeated."""

    uniform: tuple[float, float] | None = sc.Field(None, description="Low, high")
    normal: tuple[float, Spread] | None = sc.Field(None, description="Mean, standard deviation")
    lognormal: tuple[float, Spread] | None = sc.Field(None, description="Those of the logarithm")
    triangular: tuple[float, float, float] | None = sc.Field(None, description="Low, mode, high")
    exponential: float | None = sc.Field(None, gt=0, description="Mean")
    choice: list[float] | None = sc.Field(None, min_length=1)
    weights: list[Spread] | None = sc.Field(None, description="For `choice`; else all alike")
    min: float | None = None
    max: float | None = None

    @pydantic.model_validator(mode="after")
    def _is_one(self) -> Self:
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

    def named_values(self) -> list[float]:
        """Those that the scenario plainly expects some people to have."""
        if self.normal:
            return [self.normal[0]]
        if self.lognormal:
            return [math.exp(min(self.lognormal[0], 700))]
        return list(self.uniform or self.triangular or self.choice or [self.exponential or 0])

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
            for _ in range(REDRAWS):
                if low <= (value := sample()) <= high:
                    return value
            raise sc.InputError(
                f"{name} must be from {low:g} to {high:g}, but its distribution hardly ever is; "
                "widen `min` and `max`, or move the distribution"
            )

        return np.array([within_bounds() for _ in range(count)])


def _form(value: Any) -> str:
    return "<drawn>" if isinstance(value, dict | Distribution) else "<constant>"


Attribute = Annotated[
    Annotated[float, pydantic.Tag("<constant>")] | Annotated[Distribution, pydantic.Tag("<drawn>")],
    pydantic.Discriminator(_form),
]


def check_attributes(attributes: Mapping[str, ArrayLike]) -> None:
    for name, given in attributes.items():
        if name not in LIMITS:
            continue
        values, (low, high) = np.ravel(given), LIMITS[name]
        if values.dtype.kind not in "iuf":
            raise sc.InputError(f"{name} is {given!r:.80}; give a number, or one for each person")
        for value in values[~((low <= values) & (values <= high))][:1]:
            raise sc.InputError(f"{name} is {value:g}; give a number from {low:g} to {high:g}")
        for value in values[values % 1 != 0][:1] if name == "group" else ():
            raise sc.InputError(f"group is {value:g}; give a whole number")
