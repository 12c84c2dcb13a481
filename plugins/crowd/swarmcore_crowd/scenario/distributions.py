"""The distributions from which a scenario can draw people's parameters."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.person import LIMITS, check_parameters

MAX_DRAWS = 10_000  # of one value, after which its bounds count as unreachable
RANKS = 200  # the fewest draws that are sorted to find values of one quantile
KINDS = "uniform", "normal", "lognormal", "triangular", "exponential", "gamma", "weibull", "choice"
ORDERS = {"gamma": "[shape, scale]", "weibull": "[scale, shape]"}
LEAST_SHAPE = 0.01  # below it, draws overflow
STEEPEST_DELAY = 10  # a Weibull shape above it leaves times before moving with hardly any spread

NonNegative = Annotated[float, sc.Field(ge=0)]


class Distribution(sc.Params):
    """Give one of the first eight keys. A shifted draw outside `min` and `max` is repeated."""

    uniform: tuple[float, float] | None = sc.Field(None, description="Low, high")
    normal: tuple[float, NonNegative] | None = sc.Field(
        None, description="Mean, standard deviation"
    )
    lognormal: tuple[float, NonNegative] | None = sc.Field(
        None, description="Those of the logarithm"
    )
    triangular: tuple[float, float, float] | None = sc.Field(None, description="Low, mode, high")
    exponential: float | None = sc.Field(None, gt=0, description="Mean")
    gamma: tuple[float, float] | None = sc.Field(None, description="Shape, scale")
    weibull: tuple[float, float] | None = sc.Field(None, description="Scale, shape")
    choice: list[float] | None = sc.Field(None, min_length=1)
    weights: list[NonNegative] | None = sc.Field(None, description="For `choice`; else all alike")
    shift: float = sc.Field(0.0, description="Added to each draw")
    min: float | None = sc.Field(None, description="Of the value after the shift")
    max: float | None = sc.Field(None, description="Of the value after the shift")

    @pydantic.field_validator("gamma", "weibull", mode="wrap")
    @classmethod
    def _check_shape_and_scale(
        cls, given: Any, read: pydantic.ValidatorFunctionWrapHandler, info: pydantic.ValidationInfo
    ) -> Any:
        kind = str(info.field_name)
        remedy = f"{kind} is {given!r:.80}; give {ORDERS[kind]}"
        try:
            pair = read(given)
        except pydantic.ValidationError:
            raise ValueError(f"{remedy}, as two numbers") from None
        if pair is not None:
            shape, scale = pair if kind == "gamma" else pair[::-1]
            if shape < LEAST_SHAPE or scale <= 0:
                raise ValueError(f"{remedy}, with a shape from {LEAST_SHAPE} and a scale above 0")
        return pair

    @pydantic.model_validator(mode="after")
    def _check_keys(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"give a number, or exactly one of {', '.join(KINDS)}")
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
        return [value + self.shift for value in self._unshifted_values()]

    def _unshifted_values(self) -> list[float]:
        if self.gamma:
            return [self.gamma[0] * self.gamma[1]]
        if self.weibull:
            return [self.weibull[0]]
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
            highest = self.normal[0] + 4 * self.normal[1]
        elif self.lognormal:
            highest = math.exp(min(self.lognormal[0] + 4 * self.lognormal[1], 700))
        elif self.gamma:
            highest = (self.gamma[0] + 4 * math.sqrt(self.gamma[0]) + 5) * self.gamma[1]
        elif self.weibull:
            highest = self.weibull[0] * 10 ** (1 / self.weibull[1])
        else:
            highest = (max(self.likely_values()) - self.shift) * (10 if self.exponential else 1)
        return self._clipped(highest + self.shift)

    def _clipped(self, value: float) -> float:
        value = value if self.min is None else max(value, self.min)
        return value if self.max is None else min(value, self.max)

    def sampler(self, random: sc.Random) -> Callable[[], float]:
        """Draws without the shift and the bounds."""
        if self.weibull:
            scale, shape = self.weibull
            return lambda: scale * math.pow(random.exponential(), 1 / shape)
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
                if low <= (value := sample() + self.shift) <= high:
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


def check_limits(name: str, value: float | Distribution | None) -> None:
    """Refuse a number or a distribution that does not suit the person's parameter of this name."""
    if isinstance(value, Distribution):
        if name == "group" and value.choice is None:
            raise ValueError("groups are whole numbers; draw them as in {choice = [0, 1]}")
        scale, shape = value.weibull or (0, 0)
        if name == "start" and shape > max(scale, STEEPEST_DELAY):
            raise ValueError(
                f"weibull is [{scale:g}, {shape:g}], so that everybody would set off at about "
                f"{scale + value.shift:g} s; swap them, since the order is {ORDERS['weibull']}"
            )
        check_parameters({name: value.typical_values()})
    elif value is not None:
        check_parameters({name: value})


def likely_values(value: float | Distribution) -> list[Any]:
    return value.likely_values() if isinstance(value, Distribution) else [value]


def draw_together(
    parameters: Sequence[tuple[str, float | Distribution]], count: int, random: sc.Random
) -> list[Any]:
    """A number or `count` values for each parameter. Each person's are of one quantile.

    Uniform distributions share it exactly. Others are drawn many times and sorted, and each person
    takes one rank in all of them, which leaves every distribution as it is.
    """
    found: list[Any] = [value for _, value in parameters]
    drawn = {k: each for k, each in enumerate(found) if isinstance(each, Distribution)}
    if len(drawn) < 2:
        for k, each in drawn.items():
            found[k] = each.draw(parameters[k][0], count, random.stream(parameters[k][0]))
        return found
    shared = random.stream("quantile")
    if all(each.uniform and each.min is None and each.max is None for each in drawn.values()):
        quantiles = np.array([shared.random() for _ in range(count)])
        for k, each in drawn.items():
            found[k] = np.interp(quantiles, (0, 1), each.typical_values())
        return found
    size = max(count, RANKS)
    ranks = shared.sample(range(size), count)
    for k, each in drawn.items():
        name = parameters[k][0]
        found[k] = np.sort(each.draw(name, size, random.stream(name)))[ranks]
    return found
