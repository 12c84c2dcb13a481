"""What was understood of a drawing. Shapes are shapely geometries, in metres."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import shapely


class Room(NamedTuple):
    name: str  # unique
    area: Any


class Group(NamedTuple):
    """People who start in one area."""

    area: Any
    people: int
    room: str | None = None
    journey: str | None = None
    parameters: dict[str, float] = {}


class Waypoint(NamedTuple):
    at: tuple[float, float]
    distance: float


class Mark(NamedTuple):
    """An opening in a wall."""

    area: Any
    width: float


@dataclass
class ImportedDrawing:
    floor: Any  # the walkable area
    exits: dict[str, Any] = field(default_factory=dict)
    rooms: list[Room] = field(default_factory=list)  # those with a way out
    groups: list[Group] = field(default_factory=list)
    start_areas: list[Any] = field(default_factory=list)  # JuPedSim's distributions
    waypoints: dict[str, Waypoint] = field(default_factory=dict)
    journeys: dict[str, list[str]] = field(default_factory=dict)  # the stages, in order
    walls: Any = field(default_factory=shapely.Polygon)
    doors: list[Mark] = field(default_factory=list)  # between rooms
    stairs: list[Any] = field(default_factory=list)  # their outlines, cut out of the floor
    windows: list[Mark] = field(default_factory=list)
    doubtful: list[Mark] = field(default_factory=list)  # door or window, and taken as wall
    leaks: list[Mark] = field(default_factory=list)  # bare gaps to the outside, taken as wall
    sealed: list[Room] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    storey: str | None = None  # its name among the floors of a scenario
    area_per_person: float = 0  # in rooms
    unit: str = "m"
    unit_source: str = ""
    scenario: Path | None = None
    picture: Path | None = None

    @property
    def size(self) -> tuple[float, float]:
        left, bottom, right, top = self.floor.bounds
        return right - left, top - bottom

    def named_doors(self) -> dict[str, Mark]:
        prefix = f"{self.storey}_" if self.storey else ""
        return {f"{prefix}door_{number}": door for number, door in enumerate(self.doors, 1)}

    def summary(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""

        def at(shape: Any) -> list[float]:
            return [round(value, 2) for value in shape.representative_point().coords[0]]

        def rooms(found: list[Room]) -> list[dict[str, Any]]:
            return [{"name": name, "area": round(a.area, 2), "at": at(a)} for name, a in found]

        def marks(found: list[Mark]) -> list[dict[str, Any]]:
            return [{"width": round(width, 2), "at": at(area)} for area, width in found]

        return {
            "scenario": self.scenario and str(self.scenario),
            "picture": self.picture and str(self.picture),
            "unit": self.unit,
            "size": [round(value, 2) for value in self.size],
            "area": round(self.floor.area, 2),
            "people": sum(group.people for group in self.groups),
            "exits": [{"name": name, "at": at(area)} for name, area in self.exits.items()],
            "start_areas": len(self.start_areas),
            "rooms": rooms(self.rooms),
            "sealed": rooms(self.sealed),
            "doors": marks(self.doors),
            "stairs": [shapely.get_coordinates(a.exterior)[:-1].tolist() for a in self.stairs],
            "windows": marks(self.windows),
            "doubtful": marks(self.doubtful),
            "leaks": marks(self.leaks),
            "warnings": self.warnings,
        }
