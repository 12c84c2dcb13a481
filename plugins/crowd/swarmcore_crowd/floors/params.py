"""What a scenario says of its floors, stairs and rooms."""

from typing import Annotated, Any, Literal, Self

import pydantic

import swarmcore as sc
from swarmcore_crowd.scenario.drawn_plan import DrawnPlan
from swarmcore_crowd.scenario.groups import Point

MAX_STOREYS = 1000

Times = list[Annotated[float, sc.Field(ge=0)]]
MaxFlow = Annotated[float | None, sc.Field(gt=0, description="The most people a second")]
FloorName = Annotated[str | None, sc.Field(description="Needed if there are floors")]


class FloorParams(sc.Params):
    plan: DrawnPlan
    elevation: float = sc.Field(0, ge=-1e4, le=1e4, description="m")
    repeat: int | None = sc.Field(
        None, ge=1, le=MAX_STOREYS, description="Storeys with this plan, as NAME_1 and so on"
    )
    height: float | None = sc.Field(None, gt=0, le=100, description="From storey to storey, m")

    @pydantic.model_validator(mode="after")
    def _check_repeat(self) -> Self:
        if (self.repeat is None) != (self.height is None):
            raise ValueError("repeat and height go together; give both or neither")
        return self


class LineParams(sc.Params):
    floor: str
    line: tuple[Point, Point]

    @pydantic.field_validator("line")
    @classmethod
    def _check_ends(cls, line: tuple[Point, Point]) -> tuple[Point, Point]:
        if line[0] == line[1]:
            raise ValueError(f"it starts and ends at {line[0]}; give two different points")
        return line


class SwitchbackParams(sc.Params):
    run: float | None = sc.Field(None, ge=0.25, le=100, description="Of each flight, in plan, m")
    landing: float | None = sc.Field(None, ge=0.5, le=100, description="Its depth, m")


class StairParams(sc.Params):
    bottom: LineParams
    top: LineParams
    kind: Literal["stair", "ramp", "escalator"] = "stair"
    switchback: SwitchbackParams | None = sc.Field(
        None, description="Two flights and a half landing, in the place of one flight"
    )
    speed: float | None = sc.Field(
        None, gt=0, le=10, description="Along the incline, m/s: an escalator's own, or a limit"
    )
    direction: Literal["both", "up", "down"] = "both"
    riser: float | None = sc.Field(None, ge=0.05, le=0.4, description="m, for the SFPE's flow")
    tread: float | None = sc.Field(None, ge=0.1, le=1, description="m, likewise")
    max_flow: MaxFlow = None
    open: bool = True
    toggle_at: Times = sc.Field([], description="Times at which it closes, or opens again")

    @pydantic.field_validator("switchback", mode="before")
    @classmethod
    def _read_flag(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @pydantic.model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.kind == "escalator" and self.direction == "both":
            raise ValueError('an escalator runs one way; give direction = "up" or "down"')
        if (self.riser is None) != (self.tread is None):
            raise ValueError("riser and tread go together; give both or neither")
        return self


class RoomParams(sc.Params):
    area: sc.Plan
    floor: FloorName = None
