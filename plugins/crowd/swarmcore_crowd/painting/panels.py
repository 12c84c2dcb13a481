"""The picture of a building: a panel for each storey, or a single one for a scenario with one plan.

A floor is shown where it lies on the sheet. A flight or a landing is moved from its own place on
the sheet to the panel of its storey. Whatever does not change is painted through `canvas.once`.
"""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.floors.levels import Floats
from swarmcore_crowd.floors.sheet import Sheet, shifted
from swarmcore_crowd.painting import flights, labels, maps, places
from swarmcore_crowd.painting.labels import Box, Label
from swarmcore_crowd.segments import segments_of

if TYPE_CHECKING:
    from swarmcore_crowd.scenario.params import CrowdParams

MAX_WALL_WIDTH = 0.6  # m; a narrower gap between rooms is shown as a solid wall
MANY_PANELS = 6  # with more, walls are drawn thinner
COUNT = "999 people"  # for which a title leaves room
SLIVER = 1e-4  # m; rounding opens narrower gaps between levels


class Panels:
    """It keeps parts of the sheet and not the sheet itself, whose reads a replay watches."""

    def __init__(self, sheet: Sheet, scenario: "CrowdParams") -> None:
        self.is_building = sheet.has_floors
        self._scenario, self._levels, self._seams = scenario, sheet.levels, sheet.seams
        self._floors = sheet.levels[: len(sheet.floors)]
        self._map = sheet.map if sheet.has_floors else None
        self._bounds, self._gap = sheet.bounds, sheet.gap
        #: For each level: the number of its panel, and the way there from its place on the sheet.
        self._panel_of = np.array([sheet.numbers[level.storey] for level in sheet.levels])
        self._offsets = sheet.shifts[self._panel_of] - sheet.shifts
        self._layout = functools.lru_cache(4)(self._lay_out)

    # Where things are

    def _levels_at(self, points: Floats) -> NDArray[np.intp]:
        if self._map is None:
            return np.zeros(len(points), np.intp)
        return self._map.numbers_at(np.ascontiguousarray(points, float))

    def offsets_at(self, points: Floats) -> Floats:
        """From points of the sheet to where they are shown."""
        return np.asarray(self._offsets[self._levels_at(points)])

    def _boxes(self, space: sc.ContinuousSpace) -> Floats:
        """Of the panels. A single plan may be swapped for one that reaches further."""
        if self.is_building:
            return np.array([self._bounds + np.tile(floor.shift, 2) for floor in self._floors])
        return np.array([labels.around([self._bounds, shapely.bounds(space.plan)])])

    def extent(self, space: sc.ContinuousSpace) -> Box:
        return labels.around(self._boxes(space))

    def _shown(self, shapes: Any) -> NDArray[Any]:
        """The parts of shapes on the sheet, each moved to where it is shown."""
        parts = shapely.get_parts(shapes)
        parts = parts[~shapely.is_empty(parts)]
        offsets = self.offsets_at(shapely.bounds(parts)[:, :2])
        moves = offsets.repeat(shapely.get_num_coordinates(parts), axis=0)
        return np.asarray(shapely.transform(parts, lambda points: points + moves))

    def _lay_out(self, space: sc.ContinuousSpace) -> "_Layout":
        walkable: Any = space.plan
        if self.is_building:
            parts = shapely.buffer(self._shown(space.plan), SLIVER, join_style="mitre")
            walkable = shapely.union_all(parts)
        return _Layout(self._scenario, self._boxes(space), walkable, self._gap, self._titles())

    def _titles(self) -> list[str]:
        floors = self._floors if self.is_building else []
        return [f"{floor.name}, {round(floor.elevation, 2) + 0:g} m" for floor in floors]

    # From the bottom up

    def paint_background(self, canvas: sc.Canvas, space: sc.ContinuousSpace) -> None:
        layout = self._layout(space)
        canvas.view(layout.view)

        def paint(part: sc.Canvas) -> None:
            part.polygons(layout.walkable, "floor")
            if self.is_building:
                for floor, box in zip(self._floors, layout.views, strict=True):
                    part.name_view(floor.name, box)

        canvas.once(("floor", space), paint)

    def paint_density(self, canvas: sc.Canvas, space: sc.ContinuousSpace, points: Floats) -> None:
        maps.paint_density(canvas, self._layout(space).boxes, *self._in_panels(points))

    def paint_jams(self, canvas: sc.Canvas, space: sc.ContinuousSpace, jams: Floats) -> None:
        """`jams` has rows of x and y on the sheet, and person-seconds."""

        def paint(part: sc.Canvas) -> None:
            boxes = self._layout(space).boxes
            maps.paint_jams(part, boxes, *self._in_panels(jams[:, :2]), jams[:, 2])

        canvas.once(("jams", space, jams.tobytes()), paint)

    def _in_panels(self, points: Floats) -> tuple[NDArray[np.intp], Floats]:
        """The panel of each point of the sheet, and where it is shown."""
        numbers = self._levels_at(points)
        return self._panel_of[numbers], points + self._offsets[numbers]

    def paint_fixtures(
        self,
        canvas: sc.Canvas,
        space: sc.ContinuousSpace,
        doors: dict[str, str],
        zones: dict[str, tuple[str, float]],
    ) -> None:
        canvas.once(("outside", space), lambda part: self._cover_outside(part, space))
        areas = tuple(zones.values())
        canvas.once(("zones", areas), lambda part: places.paint_zones(part, areas))
        canvas.once(("walls", space), lambda part: self._paint_walls_and_places(part, space))
        proper = tuple(area for name, area in doors.items() if name not in self._stair_names)
        canvas.once(("doors", proper, space), lambda part: places.paint_doors(part, proper, space))

    @functools.cached_property
    def _stair_names(self) -> set[str]:
        """A stair is closed by a door of its name, which is not painted."""
        return {name for seam in self._seams for name in seam.stairs}

    def _cover_outside(self, canvas: sc.Canvas, space: sc.ContinuousSpace) -> None:
        """The maps are rectangles, and show only where people can walk."""
        layout = self._layout(space)
        beyond = 2 * maps.cell_size(layout.boxes)
        whole = shapely.box(*self.extent(space)).buffer(beyond, join_style="mitre")
        canvas.polygons(whole.difference(layout.walkable), "border")
        closed = layout.walkable.buffer(MAX_WALL_WIDTH / 2, join_style="mitre")
        closed = closed.buffer(-MAX_WALL_WIDTH / 2, join_style="mitre")
        filled: Any = shapely.polygons(
            shapely.get_exterior_ring(shapely.get_parts(layout.walkable))
        )
        canvas.polygons(shapely.union_all([closed, *filled]).difference(layout.walkable), "wall")

    def _paint_walls_and_places(self, canvas: sc.Canvas, space: sc.ContinuousSpace) -> None:
        layout, levels = self._layout(space), self._levels
        walls: Any = shapely.boundary(space.plan)
        legend = {}
        if self.is_building:
            canvas.lines(segments_of(shapely.boundary(layout.frames)), "grid")
        if seams := self._seams:
            legend = flights.paint(
                canvas, levels, seams, self._panel_of, space.plan, layout.walkable
            )
            ends = [
                shifted(seam.edge.inset(2 * SLIVER).strip(-SLIVER, SLIVER), levels[k].shift)
                for seam in seams
                for k in (seam.floor, seam.flight)
            ]
            walls = walls.difference(shapely.union_all(ends))
        places.paint_rooms(canvas, self._scenario, space.plan, layout.room_size)
        width = 2 if len(self._floors) <= MANY_PANELS else 1
        canvas.lines(segments_of(self._shown(walls)), "wall", width)
        places.paint_stages(canvas, self._scenario)
        if lines := list(self._scenario.lines.values()):
            places.paint_lines(canvas, self._shown(shapely.linestrings(np.array(lines))))
        if legend:
            canvas.legend("flights", legend)

    def paint_words(
        self, canvas: sc.Canvas, space: sc.ContinuousSpace, points: Floats, has_ended: bool
    ) -> None:
        """The names of stages and storeys, and how many of the points are in each panel."""
        layout = self._layout(space)
        canvas.once(("words", space), layout.paint_words)
        if self.is_building:
            counts = np.bincount(self._in_panels(points)[0], minlength=len(self._floors))
            for count, box, title in zip(counts.tolist(), layout.boxes, layout.titles, strict=True):
                if count or not has_ended:
                    text = "1 person" if count == 1 else f"{count:,} people"
                    right = box[0] + layout.title_width
                    canvas.text((right, title.middle[1]), text, "ink", title.size, "right")


class _Layout:
    """Where the words go, and what is in view. `boxes` has the bounds of each panel."""

    def __init__(
        self, scenario: "CrowdParams", boxes: Floats, walkable: Any, gap: float, titles: list[str]
    ) -> None:
        self.boxes, self.walkable = boxes, walkable
        left, bottom, right, top = labels.around(boxes)
        width, height = boxes[0, 2:] - boxes[0, :2]
        whole, panel = max(right - left, top - bottom), max(width, height)
        self.room_size = min(whole / 60, panel / 25)
        self.titles: list[Label] = []
        self.title_width = width  # of the row with the title and the number of people
        taken: list[Box] = []
        size = min(whole / 60, panel / 20)
        if titles:
            longest = max(labels.width_of(f"{title}  {COUNT}") for title in titles)
            size = min(whole / 45, 0.55 * gap, (width + 0.8 * gap) / longest)
            self.title_width = max(width, size * longest)
            for title, (x, _, _, y) in zip(titles, boxes.tolist(), strict=True):
                self.titles.append(Label.at(title, x, y + 0.2 * size, size))
                start = x + self.title_width - size * labels.width_of(COUNT)
                taken += [self.titles[-1].box, Label.at(COUNT, start, y + 0.2 * size, size).box]
        self._stages = labels.stage_labels(scenario, min(whole / 60, size), walkable, taken)
        own, outlines = [[box] for box in boxes], shapely.box(*boxes.T)
        for box in [*taken, *(label.box for label in self._stages)]:
            distances = shapely.distance(shapely.box(*box), outlines)
            own[int(distances.argmin())].append(box)
        margin = np.array([-1, -1, 1, 1]) * (min(0.1 * gap, size / 2) if titles else 0)
        self.views = np.array([labels.around(each) for each in own]) + margin  # with their words
        self.frames = shapely.box(*self.views.T)
        self.view = labels.around(self.views)

    def paint_words(self, canvas: sc.Canvas) -> None:
        plates = [shapely.box(*label.box) for label in self._stages]
        if plates := [plate for plate in plates if (plate & self.walkable).area > plate.area / 20]:
            canvas.polygons(plates, "floor")
        for label in self._stages:
            canvas.text(label.middle, label.text, size=label.size)
        for label in self.titles:
            canvas.text((label.box[0], label.middle[1]), label.text, "ink", label.size, "left")
