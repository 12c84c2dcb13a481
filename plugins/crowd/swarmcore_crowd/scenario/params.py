"""What a crowd scenario says: the plan, its stages, journeys and lines, and the people."""

import tomllib
from importlib import resources
from typing import Annotated, Any, Literal, Self

import pydantic

import swarmcore as sc
from swarmcore_crowd.floors.params import (
    FloorName,
    FloorParams,
    LineParams,
    MaxFlow,
    RoomParams,
    StairParams,
    Times,
)
from swarmcore_crowd.scenario.drawn_plan import DrawnPlan
from swarmcore_crowd.scenario.groups import GroupParams, Point
from swarmcore_crowd.scenario.profiles import Profiles

MAX_LINES = 62  # each has a bit in a person's `crossed` column
MAX_PACE = 5
DEFAULT_FLOW = 1.9  # people a second through a door of 1 m
OFFICE = "office"  # the bundled plan, which comes with its stages and people


class ExitParams(sc.Params):
    kind: Literal["exit"]
    area: sc.Plan
    floor: FloorName = None
    max_flow: MaxFlow = None


class WaypointParams(sc.Params):
    kind: Literal["waypoint"]
    at: Point
    distance: float = sc.Field(0.5, gt=0, description="From which it counts as reached, m")
    floor: FloorName = None


class QueueParams(sc.Params):
    kind: Literal["queue"]
    slots: list[Point] = sc.Field(min_length=1)
    every: float | None = sc.Field(None, gt=0, description="Seconds between releases")
    count: int = sc.Field(1, ge=1, description="People in each release")
    start: float | None = sc.Field(None, ge=0, description="Time of the first release")
    floor: FloorName = None

    @pydantic.model_validator(mode="after")
    def _check_timing(self) -> Self:
        if self.every is None and (self.start is not None or self.count != 1):
            raise ValueError("start and count belong to timed releases; give `every` as well")
        return self


class WaitingSetParams(sc.Params):
    kind: Literal["waiting_set"]
    slots: list[Point] = sc.Field(min_length=1)
    active: bool = True
    toggle_at: Times = sc.Field(
        [], description="Times at which it lets its people go, or holds them again"
    )
    floor: FloorName = None


class DirectSteeringParams(sc.Params):
    kind: Literal["direct_steering"]


StageParams = Annotated[
    ExitParams | WaypointParams | QueueParams | WaitingSetParams | DirectSteeringParams,
    sc.Field(discriminator="kind"),
]


class DoorParams(sc.Params):
    area: sc.Plan = sc.Field(description="What is a wall while the door is closed")
    open: bool = True
    toggle_at: Times = sc.Field([], description="Times at which it closes, or opens again")
    floor: FloorName = None
    max_flow: MaxFlow = None


class ZoneParams(sc.Params):
    area: sc.Plan
    pace: float = sc.Field(gt=0, le=MAX_PACE, description="Multiplies the desired speed")
    floor: FloorName = None


class SwapParams(sc.Params):
    at: float = sc.Field(ge=0, description="Time, s")
    plan: DrawnPlan
    floor: FloorName = None


class ChoiceParams(sc.Params):
    """A transition to one of several stages. Give one of its keys."""

    round_robin: dict[str, Annotated[int, sc.Field(gt=0)]] | None = sc.Field(None, min_length=1)
    random: dict[str, Annotated[float, sc.Field(ge=0)]] | None = sc.Field(None, min_length=1)
    least_targeted: list[str] | None = sc.Field(None, min_length=1)
    nearest: list[str] | None = sc.Field(None, min_length=1)
    quickest: dict[str, Annotated[float, sc.Field(gt=0)]] | None = sc.Field(
        None, min_length=1, description="Stages, or the people a second that each lets through"
    )
    by_group: list[str] | None = sc.Field(
        None, min_length=1, description="A stage for each `group` from 0"
    )

    @pydantic.field_validator("quickest", mode="before")
    @classmethod
    def _add_default_flows(cls, given: Any) -> Any:
        is_listed = isinstance(given, list | tuple) and all(isinstance(n, str) for n in given)
        return dict.fromkeys(given, DEFAULT_FLOW) if is_listed else given

    @pydantic.model_validator(mode="after")
    def _check_keys(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self

    def given(self) -> tuple[str, Any]:
        """The one key that is given, and its value."""
        return next((key, value) for key, value in self if value is not None)


def _tag_of(value: Any) -> str:
    return "<choice>" if isinstance(value, dict | ChoiceParams) else "<stage>"


StageOrChoice = Annotated[
    Annotated[str, pydantic.Tag("<stage>")] | Annotated[ChoiceParams, pydantic.Tag("<choice>")],
    pydantic.Discriminator(_tag_of),
]


Line = Annotated[
    Annotated[tuple[Point, Point], pydantic.Tag("<ends>")]
    | Annotated[LineParams, pydantic.Tag("<table>")],
    pydantic.Discriminator(lambda v: "<table>" if isinstance(v, dict | LineParams) else "<ends>"),
]


class JourneyParams(sc.Params):
    start: StageOrChoice
    next: dict[str, StageOrChoice] = sc.Field({}, description="What follows each stage")

    def has_quickest_choice(self) -> bool:
        choices = self.start, *self.next.values()
        return any(isinstance(each, ChoiceParams) and each.quickest for each in choices)


class CrowdParams(sc.Params):
    plan: DrawnPlan | None = sc.Field(
        OFFICE, description="Walkable area: a WKT or DXF file, or WKT"
    )
    floors: dict[str, FloorParams] = sc.Field({}, description="Several plans, in place of one")
    stairs: dict[str, StairParams] = sc.Field({}, description="And ramps and escalators")
    rooms: dict[str, RoomParams] = sc.Field({}, description="Named areas, to load and report on")
    standard: Literal["sfpe", "imo"] | None = sc.Field(
        None, description="Whose speeds and flows replace the measured ones"
    )
    dt: float = sc.Field(0.05, gt=0, le=1, description="Length of a step, s")
    clearance: float | None = sc.Field(
        None, gt=0, description="The least that routes keep from walls, m; else the radius"
    )
    patience: float | None = sc.Field(
        120, gt=0, description="Seconds without any progress, after which the run ends"
    )
    stages: dict[str, StageParams] = sc.Field(
        {}, description="Exits, waypoints, queues, waiting sets"
    )
    journeys: dict[str, JourneyParams] = sc.Field({}, description="Ways through the stages")
    lines: dict[str, Line] = sc.Field(
        {}, max_length=MAX_LINES, description="Measurement lines, each from a point to a point"
    )
    doors: dict[str, DoorParams] = sc.Field({}, description="Areas that can be closed")
    zones: dict[str, ZoneParams] = sc.Field({}, description="Areas that change people's speed")
    swaps: list[SwapParams] = sc.Field([], description="Plans that replace the present one")
    blocked_exits: list[str] = sc.Field([], description="Exits that nobody can use")
    blocked_stairs: list[str] = sc.Field([], description="Stairs that nobody can use")
    profiles: Profiles = sc.Field({}, description="Kinds of people, and mixes of them")
    people: list[GroupParams] = sc.Field([], description="Groups of people, and sources")

    @pydantic.model_validator(mode="before")
    @classmethod
    def _default_to_office(cls, given: Any) -> Any:
        """A scenario without a plan starts from the bundled office, and overrides its keys."""
        if isinstance(given, dict) and given.get("floors"):
            return {"plan": None} | given
        if not isinstance(given, dict) or given.get("plan", OFFICE) != OFFICE:
            return given
        text = resources.files("swarmcore_crowd").joinpath("office.toml").read_text("utf-8")
        office = tomllib.loads(text)["params"]
        changes = given.get("people")
        if isinstance(changes, dict) and all(isinstance(each, dict) for each in changes.values()):
            groups = {str(number): group for number, group in enumerate(office["people"])}
            for number, change in changes.items():  # as from --set people.0.count=50
                groups[number] = groups.get(number, {}) | change
            given = given | {"people": list(groups.values())}
        return office | given | {"plan": office["plan"]}

    @pydantic.field_validator("lines")
    @classmethod
    def _check_lines(cls, lines: dict[str, Any]) -> Any:
        for name, line in lines.items():
            if isinstance(line, tuple) and (start := line[0]) == line[1]:
                raise ValueError(f"{name!r} starts and ends at {start}; give two different points")
        return lines

    @pydantic.model_validator(mode="after")
    def _check_floors(self) -> Self:
        if bool(self.floors) == (self.plan is not None):
            raise ValueError("give either a `plan`, or `floors` that each have one")
        if self.stairs and not self.floors:
            raise ValueError("stairs join floors; give `floors` in place of `plan`")
        return self

    def all_journeys(self) -> dict[str, JourneyParams]:
        """The journeys by name. The default is one, `out`, to the nearest exit."""
        exits = [name for name, stage in self.stages.items() if isinstance(stage, ExitParams)]
        if self.journeys or not exits:
            return self.journeys
        return {"out": JourneyParams.model_validate({"start": {"nearest": exits}})}
