"""Read a drawing that follows JuPedSim's conventions, with a layer for each kind of area."""

import math
import re
from collections import defaultdict
from typing import Any

import shapely

import swarmcore as sc
from swarmcore_crowd.drawings.layers import Roles
from swarmcore_crowd.drawings.outlines import read_areas
from swarmcore_crowd.drawings.result import Group, ImportedDrawing, Room, Waypoint
from swarmcore_crowd.drawings.shapes import BODY, POCKET, cut_off, polygons, rounded, union
from swarmcore_crowd.drawings.stairs import read_stairs
from swarmcore_crowd.drawings.strokes import Stroke
from swarmcore_crowd.drawings.text import counted, listed, place, quoted
from swarmcore_crowd.person import LIMITS

NEAR = 0.5  # m by which a text or the end of a journey may miss its area
MAX_PEOPLE = 1_000_000
SETTING = re.compile(r"\b(\w{1,40})\s*=\s*([^\s;]*[^\s;,])")
OTHER_NAMES = {"v0": "desired_speed"}


class JupedsimLayers:
    def __init__(self, strokes: list[Stroke], roles: Roles, scale: float, gap: float) -> None:
        self._strokes, self._roles, self._scale, self._gap = strokes, roles, scale, gap
        self.found = ImportedDrawing(shapely.Polygon())
        outline = union(self._areas("walkable"))
        if outline.is_empty:
            raise sc.InputError(
                f"its walkable layer has no closed outline. {' '.join(self.found.warnings)}"
            )
        self.found.walls = union(self._areas("obstacles"))
        self.found.stairs = read_stairs(self._on("stairs"), scale, gap)
        self.found.floor = rounded(outline - union([self.found.walls, *self.found.stairs]))
        if self.found.floor.is_empty:
            raise sc.InputError(
                "its obstacles cover the whole walkable area; draw each as an outline of its own"
            )

    def read_all(self, texts: list[Stroke], area_per_person: float) -> ImportedDrawing:
        found = self.found
        for number, area in enumerate(self._on_floor("exits", "exit"), 1):
            found.exits[f"exit_{number}"] = area
        found.start_areas = self._on_floor("distributions", "start area")
        if not (ways_out := [*found.exits.values(), *found.stairs]):
            found.warnings.append(
                "There is no exit, so the scenario has no people. Draw exits as closed outlines "
                "on a layer 'jps-exits', or add them to the scenario."
            )
            return found
        for part in cut_off(found.floor, ways_out):
            if part.area >= POCKET:
                room = part.buffer(BODY, join_style="mitre") & found.floor
                found.sealed.append(Room(f"area {len(found.sealed) + 1}", room))
        if not found.start_areas:
            found.warnings.append(
                f"There is no start area, so the floor gets a person to {area_per_person:g} m²."
            )
            rest = found.floor - union([*found.exits.values(), *(r.area for r in found.sealed)])
            if rest.area >= 1:
                found.groups = [Group(rounded(rest), max(round(rest.area / area_per_person), 1))]
            return found
        self._add_groups(self._settings(texts), self._routes(), area_per_person)
        return found

    def _on(self, role: str) -> list[Stroke]:
        return [stroke for stroke in self._strokes if stroke.layer in self._roles[role]]

    def _areas(self, role: str) -> list[Any]:
        areas, loose = read_areas(self._on(role), self._scale, self._gap)
        if loose := [line for line in loose if line.length > 0.05]:
            self.found.warnings.append(
                f"Left out of the {role} layer: {counted(len(loose), 'open line')}, at "
                f"{listed([place(line) for line in loose])}. Close what is meant as an outline, "
                "or raise --gap."
            )
        return areas

    def _on_floor(self, role: str, noun: str) -> list[Any]:
        kept = []
        for area in self._areas(role):
            if (area & self.found.floor).area > 1e-4:
                kept.append(rounded(area))
            else:
                self.found.warnings.append(
                    f"The {noun} at {place(area)} is not on the floor, and is left out. Draw it "
                    "within the walkable area."
                )
        return kept

    def _settings(self, texts: list[Stroke]) -> dict[int, dict[str, float]]:
        """What texts such as "number=5" say, by the number of their start area."""
        settings: dict[int, dict[str, float]] = defaultdict(dict)
        starts, warn = _Areas(self.found.start_areas), self.found.warnings.append
        for text in texts:
            pairs, point = SETTING.findall(text.text or ""), text.point(self._scale)
            is_meant = "parameters" in text.layer or text.layer in self._roles["distributions"]
            if not pairs or not is_meant:
                continue
            if (start := starts.at(point)) is None:
                warn(f"The parameters at {place(point)} are in no start area, and are left out.")
                continue
            for key, value in pairs:
                name = OTHER_NAMES.get(key.lower(), key.lower())
                if name == "number" or name in LIMITS:
                    settings[start][name] = _number(name, value, point)
                else:
                    warn(f"The parameter {quoted(key)} at {place(point)} is unknown, and left out.")
        return settings

    def _routes(self) -> dict[int, list[list[str]]]:
        """The stages of each journey, by the number of its start area."""
        found = self.found
        circles = self._on_floor("waypoints", "waypoint")
        for number, circle in enumerate(circles, 1):
            at, radius = circle.centroid, float(shapely.minimum_bounding_radius(circle))
            if not found.floor.contains(at):
                at = (circle & found.floor).representative_point()
            point = round(at.x, 3), round(at.y, 3)
            found.waypoints[f"waypoint_{number}"] = Waypoint(point, max(round(radius, 2), 0.1))
        starts, stages = _Areas(found.start_areas), _Areas([*found.exits.values(), *circles])
        names = [*found.exits, *found.waypoints]
        begun, onward, unused = [], {}, []
        for line in (line for each in self._on("journeys") for line in each.lines(self._scale)):
            points = list(shapely.points(line.coords))
            met = [None if (k := stages.at(point)) is None else names[k] for point in points]
            start, end = starts.at(points[0]), starts.at(points[-1])
            if met[0] in found.exits or (start is None and end is not None and not met[-1]):
                start, met = end, met[::-1]  # it is drawn backwards
            route = list(dict.fromkeys(name for name in met if name))
            if met[0] in found.waypoints:
                onward[met[0]] = route[1:]
            elif start is not None and route:
                begun.append((start, route, line))
            elif line.length > NEAR:
                unused.append(line)
        routes = defaultdict(list)
        for start, route, line in begun:
            while (more := onward.get(route[-1])) and not set(more) & set(route):
                route += more
            if route[-1] in found.exits:
                routes[start].append([*(n for n in route if n in found.waypoints), route[-1]])
            else:
                unused.append(line)
        if unused:
            found.warnings.append(
                f"Left out: {counted(len(unused), 'journey')} not from a start area to an exit, "
                f"at {listed([place(line) for line in unused])}."
            )
        return routes

    def _add_groups(
        self,
        settings: dict[int, dict[str, float]],
        routes: dict[int, list[list[str]]],
        area_per_person: float,
    ) -> None:
        found, guessed = self.found, []
        journeys: dict[tuple[str, ...], str] = {}
        sealed = union(room.area for room in found.sealed)
        for number, drawn in enumerate(found.start_areas):
            parameters = settings[number]
            area = rounded(drawn - sealed) if drawn.intersects(sealed) else drawn
            usable = area & found.floor
            if area is not drawn and not polygons(usable.buffer(-BODY)):
                raise sc.InputError(
                    f"the start area at {place(drawn)} has no way to an exit; draw a door at "
                    f"least {2 * BODY:g} m wide, or remove the area"
                )
            if "number" not in parameters:
                guessed.append(place(drawn))
            count = int(parameters.pop("number", max(round(usable.area / area_per_person), 1)))
            ways = routes.get(number) or [[]]
            for k, route in enumerate(ways):  # several journeys share the people evenly
                name = journeys.setdefault(tuple(route), f"journey_{len(journeys) + 1}")
                share = count // len(ways) + (k < count % len(ways))
                found.groups.append(Group(area, share, None, name if routes else None, parameters))
        if routes:
            found.journeys = {name: list(route) for route, name in journeys.items()}
        if guessed:
            found.warnings.append(
                f"No text 'number=…' is in the start areas at {listed(guessed)}, so they get a "
                f"person to {area_per_person:g} m²."
            )


class _Areas:
    def __init__(self, areas: list[Any]) -> None:
        self._areas, self._tree = areas, shapely.STRtree(areas)

    def at(self, point: Any) -> int | None:
        """The number of the smallest area at a point, or else of the nearest."""
        found = self._tree.query_nearest(point, NEAR).tolist()
        return min(found, key=lambda number: self._areas[number].area, default=None)


def _number(name: str, text: str, point: Any) -> float:
    least, most = (0, MAX_PEOPLE) if name == "number" else LIMITS[name][:2]
    is_count = name in ("number", "group")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not (least <= value <= most and math.isfinite(value)) or (is_count and not text.isdecimal()):
        raise sc.InputError(
            f"the text at {place(point)} gives {name} as {quoted(text)}; give a "
            f"{'whole ' * is_count}number from {least:,} to {most:,}"
        )
    return value
