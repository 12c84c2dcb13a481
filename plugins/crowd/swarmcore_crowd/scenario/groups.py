"""A scenario's groups of people: where they stand, when they arrive, and their parameters."""

import itertools
import math
from typing import Annotated, Literal, Self

import pydantic

import swarmcore as sc
from swarmcore_crowd.scenario.distributions import Distribution, NumberOrDistribution
from swarmcore_crowd.scenario.positions_csv import read_positions
from swarmcore_crowd.scenario.profiles import ProfileParams

Point = tuple[float, float]
Positions = Annotated[list[Point] | None, pydantic.BeforeValidator(read_positions)]


class RingParams(sc.Params):
    inner: float = sc.Field(0, ge=0, description="Radius, m")
    outer: float = sc.Field(gt=0, description="Radius, m")
    count: int | None = sc.Field(None, ge=0)
    density: float | None = sc.Field(None, ge=0, le=1000, description="People a square metre")

    @pydantic.model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.inner >= self.outer:
            raise ValueError(f"inner is {self.inner:g}; give less than outer, {self.outer:g}")
        if (self.count is None) == (self.density is None):
            raise ValueError("give exactly one of count, density")
        return self


class GroupParams(ProfileParams):
    """Give one of `positions`, `count`, `density`, `fill` and `rings`; or `rate`, for a source."""

    agent: str = sc.Field("walker", description="The movement model")
    journey: str | None = sc.Field(None, description="Needed if there are several")

    positions: Positions = sc.Field(None, description="A list of [x, y], or a CSV file")
    count: int | None = sc.Field(None, ge=0)
    density: float | None = sc.Field(None, ge=0, le=1000, description="People a square metre")
    fill: float | None = sc.Field(None, gt=0, le=1, description="Share of a Poisson-disc fill")
    rings: list[RingParams] | None = sc.Field(None, min_length=1)
    center: Point | None = sc.Field(None, description="Of the rings")
    area: sc.Plan | None = sc.Field(None, description="The whole plan by default")
    floor: str | None = sc.Field(None, description="Needed if there are floors")
    room: str | list[str] | None = sc.Field(None, description="In place of an area; each is loaded")
    area_per_person: float | None = sc.Field(None, ge=0.1, description="m²; it gives the count")
    spacing: float = sc.Field(0.4, ge=0.05, le=1000, description="Least between centres, m")
    wall_distance: float = sc.Field(0.2, ge=0, description="Least from a centre to a wall, m")

    rate: float | None = sc.Field(None, gt=0, le=1e6, description="People a second")
    end: float | None = sc.Field(None, gt=0, le=1e9, description="When a source closes, s")
    arrivals: Literal["regular", "poisson"] = "regular"

    start: NumberOrDistribution | None = sc.Field(
        None, description="When they set off, or a source opens, s"
    )

    @pydantic.model_validator(mode="after")
    def _check_placement(self) -> Self:
        keys = ["positions", "count", "density", "area_per_person", "fill", "rings"]
        given = [key for key in keys if getattr(self, key) is not None]
        if self.rate is not None:
            self._check_source(given)
        elif len(given) != 1:
            raise ValueError(
                f"it has {' and '.join(given) or 'nobody'}; give exactly one of "
                f"{', '.join(keys)}, or a rate"
            )
        elif self.end is not None or self.arrivals != "regular":
            raise ValueError("end and arrivals belong to a source; give a rate, or leave them out")
        if self.positions is not None and self.area is not None:
            raise ValueError("it has positions and an area; leave one out")
        if self.room is not None and (self.positions is not None or self.area is not None):
            raise ValueError("it has a room, and positions or an area; leave one out")
        if (self.rings is None) != (self.center is None):
            raise ValueError("rings and center go together; give both or neither")
        for a, b in itertools.pairwise(sorted(self.rings or [], key=lambda ring: ring.inner)):
            if b.inner < a.outer:
                raise ValueError(f"rings overlap from {b.inner:g} to {a.outer:g} m; part them")
        return self

    def _check_source(self, given: list[str]) -> None:
        for key in set(given) - {"positions", "count"}:
            raise ValueError(f"a source has no {key}; give it an area or positions")
        if self.positions == []:
            raise ValueError("positions is empty; give a source at least one, or an area")
        if self.count is None and self.end is None:
            raise ValueError("a source must run dry; give it a count or an end")
        if isinstance(self.start, Distribution):
            raise ValueError("start is when a source opens; give one number")
        if self.end is not None and self.end <= self.opening_time:
            raise ValueError(
                f"end is {self.end:g}; give a time after the start, {self.opening_time:g}"
            )

    @property
    def opening_time(self) -> float:
        return self.start if isinstance(self.start, float) else 0.0

    def is_exhausted(self, now: float, issued: int) -> bool:
        """Whether a source has nobody more to issue."""
        return issued == self.count or (self.end is not None and now >= self.end)

    def count_due(self, before: float, now: float, issued: int, random: sc.Random) -> int:
        """How many more a source issues in the step from `before` to `now`."""
        assert self.rate is not None
        end = math.inf if self.end is None else self.end
        if now < self.opening_time:
            return 0
        if self.arrivals == "poisson":
            more = random.poisson(
                self.rate * max(min(now, end) - max(before, self.opening_time), 0)
            )
        elif now < end:  # the first comes as it opens, and none as it closes
            more = math.floor(round((now - self.opening_time) * self.rate, 9)) + 1 - issued
        else:
            more = math.ceil(round((end - self.opening_time) * self.rate, 9)) - issued
        return max(more if self.count is None else min(more, self.count - issued), 0)
