"""Named kinds of people, mixes of them, and drawing the parameters of a group from its mix."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import pydantic
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.person import LIMITS, Person
from swarmcore_crowd.scenario.distributions import (
    Distribution,
    NumberOrDistribution,
    check_limits,
    draw_together,
)

Value = float | Distribution
STAIR_SPEEDS = "speed_down", "speed_up"
SPEEDS = "desired_speed", *STAIR_SPEEDS

# The ranges of the three speeds, in m/s. docs/occupants.md gives the sources.
WALKERS = {
    "adult": ((0.95, 1.55), (0.62, 1.02), (0.48, 0.78)),
    "child": ((0.60, 1.20), (0.39, 0.79), (0.30, 0.61)),
    "elderly": ((0.50, 1.10), (0.34, 0.75), (0.27, 0.59)),
}
# Likewise, after each group's percentage of the passengers.
IMO_GROUPS = {
    "female_under_30": (7, (0.93, 1.55), (0.56, 0.94), (0.47, 0.79)),
    "female_30_to_50": (7, (0.71, 1.19), (0.49, 0.81), (0.44, 0.74)),
    "female_over_50": (16, (0.56, 0.94), (0.45, 0.75), (0.37, 0.61)),
    "female_impaired_1": (10, (0.43, 0.71), (0.34, 0.56), (0.28, 0.46)),
    "female_impaired_2": (10, (0.37, 0.61), (0.29, 0.49), (0.23, 0.39)),
    "male_under_30": (7, (1.11, 1.85), (0.76, 1.26), (0.50, 0.84)),
    "male_30_to_50": (7, (0.97, 1.62), (0.64, 1.07), (0.47, 0.79)),
    "male_over_50": (16, (0.84, 1.40), (0.50, 0.84), (0.38, 0.64)),
    "male_impaired_1": (10, (0.64, 1.06), (0.38, 0.64), (0.29, 0.49)),
    "male_impaired_2": (10, (0.55, 0.91), (0.33, 0.55), (0.25, 0.41)),
}
BUNDLED = *WALKERS, "wheelchair", *IMO_GROUPS, "imo"
# Times the model's radius, which is fitted to adults. By their shoulders it would be 0.82, but then
# children would pass a door faster than adults, and no measurement here supports that.
CHILD_SIZE = 0.95
WHEELCHAIR_RADIUS = 0.35  # m in every model, since a frame cannot turn sideways as shoulders do
WHEELCHAIR_SPEEDS = 0.4, 1.0  # m/s


def _tag_of(value: Any) -> str:
    return "<mix>" if isinstance(value, dict) else "<name>"


Shares = dict[str, Annotated[float, sc.Field(ge=0, le=1e9)]]
NameOrMix = Annotated[
    Annotated[str, pydantic.Tag("<name>")] | Annotated[Shares, pydantic.Tag("<mix>")],
    pydantic.Discriminator(_tag_of),
]


class _ProfileKeys(sc.Params):
    profile: NameOrMix | None = sc.Field(
        None, description="A name, or names with their shares. The other keys override it"
    )


if not TYPE_CHECKING:  # add a key for each of a person's parameters
    _ProfileKeys = pydantic.create_model(
        "_ProfileKeys",
        __base__=_ProfileKeys,
        **dict.fromkeys(LIMITS, (NumberOrDistribution | None, None)),
    )


class ProfileParams(_ProfileKeys):
    """People's parameters, on top of those of another profile or of a mix."""

    group: NumberOrDistribution | None = sc.Field(
        None, description="A number for `by_group` to go by"
    )

    @pydantic.field_validator(*LIMITS)
    @classmethod
    def _check_limits(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        check_limits(str(info.field_name), value)
        return value

    @pydantic.field_validator("profile")
    @classmethod
    def _check_shares(cls, profile: Any) -> Any:
        if isinstance(profile, dict) and not any(profile.values()):
            raise ValueError(f"the mix {profile} has nobody; give a share above 0")
        return profile


def bundled_profile(name: str, usual_radius: float) -> ProfileParams:
    """One of `BUNDLED`, for a movement model with this default radius."""
    keys: dict[str, Any]
    if name == "imo":
        keys = {"profile": {group: row[0] for group, row in IMO_GROUPS.items()}}
    elif name == "wheelchair":
        keys = {"desired_speed": {"uniform": WHEELCHAIR_SPEEDS}, "speed_down": 0, "speed_up": 0}
        keys["radius"] = max(WHEELCHAIR_RADIUS, usual_radius)
    else:
        ranges = WALKERS.get(name) or IMO_GROUPS[name][1:]
        keys = {speed: {"uniform": ends} for speed, ends in zip(SPEEDS, ranges, strict=True)}
        keys["radius"] = usual_radius * (CHILD_SIZE if name == "child" else 1)
    return ProfileParams.model_validate(keys)


class Profile(NamedTuple):
    """One kind of people in a mix, with every override applied."""

    share: float
    values: dict[str, Value]
    # By stair speed, the `desired_speed` that it was given with, if that has been overridden.
    given_for: dict[str, Value]

    def overridden(self, keys: ProfileParams, usual_speed: float) -> "Profile":
        own = {name: value for name in LIMITS if (value := getattr(keys, name)) is not None}
        given_for = self.given_for
        if "desired_speed" in own:
            before = self.values.get("desired_speed", usual_speed)
            given_for = {name: before for name in STAIR_SPEEDS if name in self.values} | given_for
        given_for = {name: speed for name, speed in given_for.items() if name not in own}
        return Profile(self.share, self.values | own, given_for)

    def draw(self, count: int, random: sc.Random) -> dict[str, Any]:
        """A number or `count` values for each parameter. Each is drawn from its own stream."""
        found: dict[str, Any] = dict(self.values)
        for name, value in self.values.items():
            if name not in SPEEDS and isinstance(value, Distribution):
                found[name] = value.draw(name, count, random.stream(name))
        speeds = [(name, self.values[name]) for name in SPEEDS if name in self.values]
        former = [("desired_speed", speed) for speed in self.given_for.values()]
        drawn = draw_together(speeds + former, count, random)
        found |= {name: values for (name, _), values in zip(speeds, drawn, strict=False)}
        for name, before in zip(self.given_for, drawn[len(speeds) :], strict=True):
            now = found["desired_speed"]
            moves = np.minimum(now, before) > 0  # scaling to 0 would bar a person from stairs
            factor = np.where(moves, now, 1) / np.where(moves, before, 1)
            found[name] = np.minimum(found[name] * factor, LIMITS[name].high)
        return found


class Mix:
    """The profiles of a group. One that names none has a single profile, of its own keys."""

    def __init__(
        self, keys: ProfileParams, own: Mapping[str, ProfileParams], defaults: Mapping[str, float]
    ) -> None:
        """`own` has the scenario's profiles, and `defaults` those of the movement model."""
        self._own = own
        self.defaults = {name: column_default(name) for name in LIMITS} | dict(defaults)
        self.profiles = [each for each in self._expand(keys, 1, ()) if each.share]
        self.shares = np.array([each.share for each in self.profiles])

    def _expand(
        self, keys: ProfileParams, share: float, path: tuple[str, ...]
    ) -> Iterator[Profile]:
        speed = self.defaults["desired_speed"]
        if keys.profile is None:
            yield Profile(share, {}, {}).overridden(keys, speed)
            return
        parts = {keys.profile: 1.0} if isinstance(keys.profile, str) else keys.profile
        for name in sorted(parts):  # so that the order of the keys does not change a run
            part = share * parts[name] / sum(sorted(parts.values()))
            for profile in self._expand(self._named(name, path), part, (*path, name)):
                yield profile.overridden(keys, speed)

    def _named(self, name: str, path: tuple[str, ...]) -> ProfileParams:
        """A scenario's profile replaces the bundled one of its name, and can build on that one."""
        if name in self._own and name not in path:
            return self._own[name]
        if name in BUNDLED:
            return bundled_profile(name, self.defaults["radius"])
        if name in path:
            circle = " → ".join([*path[path.index(name) :], name])
            raise sc.InputError(f"profile {name!r} contains itself ({circle}); leave one out")
        raise sc.InputError(
            sc.unknown("profile", name, list(dict.fromkeys([*self._own, *BUNDLED])))
        )

    def value(self, profile: Profile, name: str) -> Value:
        return profile.values.get(name, self.defaults[name])

    def draw(self, count: int, random: sc.Random, by_lot: bool) -> dict[str, Any]:
        """Values of the parameters that any of the profiles sets, for so many people."""
        if len(self.profiles) == 1:
            found = self.profiles[0].draw(count, random)
        else:
            kinds = self._kinds(count, random.stream("profile"), by_lot)
            found = {name: np.empty(count) for each in self.profiles for name in each.values}
            for kind in np.unique(kinds).tolist():
                who = np.flatnonzero(kinds == kind)
                drawn = self.profiles[kind].draw(len(who), random)
                speed = drawn.get("desired_speed", self.defaults["desired_speed"])
                drawn = self.defaults | usual_stair_speeds(speed) | drawn
                for name, values in found.items():
                    values[who] = drawn[name]
        return {
            name: np.asarray(found[name], int if name == "group" else float)
            for name in LIMITS
            if name in found
        }

    def _kinds(self, count: int, random: sc.Random, by_lot: bool) -> NDArray[np.int64]:
        """The index of each person's profile."""
        options = range(len(self.profiles))
        if by_lot:
            shares = self.shares.tolist()
            return np.array([random.choice(options, shares) for _ in range(count)], np.int64)
        # Each count is rounded up or down by lot, so that many small groups keep the shares too.
        ends = np.floor((np.cumsum(self.shares) * count).round(9) + random.random())
        counts = np.diff(ends, prepend=0)
        kinds = np.repeat(options, counts.astype(int)).tolist()
        random.shuffle(kinds)
        return np.array(kinds, np.int64)


def column_default(name: str) -> float:
    declared = getattr(Person, name)
    return float(getattr(declared, "default", declared))  # `sc.visible` wraps it


def usual_stair_speeds(desired_speed: Any) -> dict[str, Any]:
    """For those in a mix whose profile has none, while another has."""
    usual = column_default("desired_speed")
    factor = np.where(np.greater(desired_speed, 0), desired_speed, usual) / usual
    return {name: column_default(name) * factor for name in STAIR_SPEEDS}


def _check_names(profiles: dict[str, ProfileParams]) -> dict[str, ProfileParams]:
    for name in profiles:
        try:
            Mix(ProfileParams.model_validate({"profile": name}), profiles, {})
        except sc.InputError as error:
            raise ValueError(f"{name}: {error}") from None
    return profiles


Profiles = Annotated[dict[str, ProfileParams], pydantic.AfterValidator(_check_names)]
