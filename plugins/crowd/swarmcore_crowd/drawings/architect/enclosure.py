"""Shut every opening, to find the spaces of a building and which side of each is outside."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import shapely

from swarmcore_crowd.drawings.architect.openings import Kind, Opening, link_ends
from swarmcore_crowd.drawings.architect.room_names import Labels
from swarmcore_crowd.drawings.architect.symbols import Symbols
from swarmcore_crowd.drawings.architect.walls import SINGLE, Walls, solid
from swarmcore_crowd.drawings.shapes import (
    BODY,
    filled,
    grown,
    in_reading_order,
    is_narrower,
    polygons,
    union,
)
from swarmcore_crowd.drawings.text import place

OUTSIDE = -1  # in place of the number of a space
COLUMN = 1.5  # m; a smaller piece of wall that stands free encloses nothing
PASSAGE = 2.5  # m; a wider gap in an inner wall does not divide two rooms
PROBE = 0.03  # m beside an opening, where its sides are looked up
OPEN_AIR = re.compile(
    r"\b(porch|deck|patio|terrace|terrasse|veranda|balcony|balkon|carport|canopy|vordach|yard)\b",
    re.IGNORECASE,
)


class Enclosure:
    """`sides` has the two spaces of each real opening, or None for a side that is walled up."""

    def __init__(self, walls: Walls, symbols: Symbols, labels: Labels, gap: float) -> None:
        self.warnings: list[str] = []
        self._walls, self._labels = walls, labels
        drawn = [each for each in symbols.openings if each.kind is not Kind.BARE]
        bare = [each for each in symbols.openings if each.kind is Kind.BARE]
        self.glass = _glass(walls, symbols)
        self.mended = union(each.area for each in bare if each.width <= gap)
        self._fixed = union([walls.area, self.glass, self.mended])
        bare = [each for each in bare if each.width > gap]
        self._shut(drawn)
        self._shut(drawn + self._outdoors(bare))
        self._shut([each for each in self.sides if each in drawn or self.is_outer(each)])
        self._shut_missing_corners()
        self._open_porches()
        self._divide_rooms([each for each in bare if each not in self.sides])

    def is_outer(self, opening: Opening) -> bool:
        sides = self.sides[opening]
        return sides.count(OUTSIDE) == 1 and None not in sides

    def is_inner(self, opening: Opening) -> bool:
        return not {None, OUTSIDE} & set(self.sides[opening])

    def _shut(self, openings: list[Opening]) -> None:
        self._barrier = union([self._fixed, *(each.area for each in openings)])
        self._envelope = filled(self._barrier)
        shapely.prepare([self._barrier, self._envelope])
        spaces = polygons(self._envelope - self._barrier)
        self._slivers = union(each for each in spaces if is_narrower(each, 2 * BODY))
        wide = [each for each in spaces if not is_narrower(each, 2 * BODY)]
        self._look_up(in_reading_order(wide), openings)

    def _look_up(self, spaces: list[Any], openings: list[Opening]) -> None:
        self.spaces, tree = spaces, shapely.STRtree(spaces)
        shapely.prepare(spaces)

        def side(opening: Opening, sign: int) -> int | None:
            for share in 0.5, 0.25, 0.75:  # another wall may meet it
                at = opening.at(share * opening.width, sign * (opening.depth / 2 + PROBE))
                point = shapely.Point(at)
                for number in tree.query(point):
                    if spaces[number].contains(point):
                        return int(number)
                if not self._barrier.intersects(point) and not self._slivers.intersects(point):
                    return OUTSIDE
            return None

        self.sides = {each: (side(each, -1), side(each, 1)) for each in openings}

    def _openings_by_space(self) -> dict[int | None, list[Opening]]:
        found = defaultdict(list)
        for opening, sides in self.sides.items():
            for side in set(sides):
                found[side].append(opening)
        return found

    def _columns(self) -> Any:
        parts = polygons(self._barrier)
        found = union(p for p in parts if 2 * shapely.minimum_bounding_radius(p) < COLUMN)
        shapely.prepare(found)
        return found

    def _outdoors(self, gaps: list[Opening]) -> list[Opening]:
        """The gaps that are in no enclosed space, and so may be leaks."""
        columns = self._columns()
        return [
            gap
            for gap in gaps
            if not self._envelope.contains(shapely.Point(gap.at(gap.width / 2)))
            and not columns.intersects(gap.area)
        ]

    def _shut_missing_corners(self) -> None:
        """Walls that stop without facing each other. They may also just flank an entrance."""
        known = list(self.sides)
        taken = union([self._columns(), *(each.area for each in known)])
        shapely.prepare(taken)
        ends = [
            end
            for end in self._walls.ends
            if not self._envelope.intersects(shapely.Point(end.middle + PROBE * end.outward))
            and not taken.intersects(shapely.Point(end.middle).buffer(PROBE))
        ]
        if not (links := link_ends(ends, self._barrier)):
            return
        self._shut(known + links)
        by_space, kept = self._openings_by_space(), []
        for link in filter(self.is_outer, links):
            number = max(side for side in self.sides[link] if side is not None)
            others = [each for each in by_space[number] if each.kind is not Kind.BARE]
            ratio = self.spaces[number].area / link.width**2
            if ratio > 1.5 or any(map(self.is_outer, others)):
                kept.append(link)
            elif ratio > 0.5 and any(each.kind is Kind.DOOR for each in others):
                self.warnings.append(
                    f"The space at {place(self.spaces[number])} is open to the outside for "
                    f"{link.width:.3g} m at {place(link.area)}, and is taken as outdoors. If it is "
                    "a room, draw its wall."
                )
        self._shut(known + kept)

    def _open_porches(self) -> None:
        """Among double lines, a single one may be the edge of a porch, and not a wall."""
        by_space, outline = self._openings_by_space(), self._envelope.boundary
        has_exit = any(each.kind is Kind.DOOR and self.is_outer(each) for each in self.sides)
        edges = outline & grown(self._walls.single, PROBE) if self._walls.is_double else None
        rooms = []
        for number, space in enumerate(self.spaces):
            drawn = [each for each in by_space[number] if each.kind is not Kind.BARE]
            leak = max((each.width for each in by_space[number] if each not in drawn), default=0)
            has_edge = edges is not None and (edges & grown(space, 4 * SINGLE)).length > 1
            is_porch = False
            if drawn and (has_edge or leak) and not any(map(self.is_outer, drawn)):
                has_window = any(each.kind is Kind.WINDOW for each in drawn)
                is_porch = (
                    (has_edge and (has_window or not has_exit))
                    or space.area < 0.5 * leak**2
                    or bool(OPEN_AIR.search(self._labels.of(space)))
                )
            if drawn and not any(map(self.is_outer, drawn)) and self._is_frame(number, drawn):
                is_porch = True
            if is_porch:
                self.warnings.append(
                    f"The space at {place(space)} has no outer wall on one side, and is taken as "
                    "outdoors. If it is a room, draw that wall like the others."
                )
            else:
                rooms.append(space)
        self._look_up(rooms, list(self.sides))

    def _is_frame(self, number: int, drawn: list[Opening]) -> bool:
        """Whether a space lies round a building, within a fence or the frame of the sheet."""
        outline = self.spaces[number].exterior
        is_around = not any(outline.dwithin(each.area, PROBE) for each in drawn)
        is_fence = self._walls.single.area < self._walls.area.area / 2 and (
            self._walls.single.dwithin(outline, PROBE)
        )
        return is_around and (is_fence or any(each.kind is Kind.WINDOW for each in drawn))

    def _divide_rooms(self, gaps: list[Opening]) -> None:
        """A doorway without a door also divides two rooms."""
        columns, indoors = self._columns(), union(self.spaces)
        shapely.prepare(indoors)
        self.passages = [
            gap
            for gap in gaps
            if gap.width <= (PASSAGE if gap.is_paired else PASSAGE / 2)
            and indoors.contains(gap.box(PROBE, gap.width - PROBE, -0.001, 0.001))
            and not columns.intersects(gap.area)
        ]
        self.rooms = in_reading_order(polygons(indoors - union(p.area for p in self.passages)))


def _glass(walls: Walls, symbols: Symbols) -> Any:
    """Windows that are in no gap, such as bays and curtain walls."""
    sure, possible = symbols.other_lines()
    if possible:
        shut = union([walls.area, *(each.area for each in symbols.openings)])
        lines = np.array(possible, object)
        ends = [shapely.get_point(lines, k) for k in (0, 1)]
        shapely.prepare(envelope := filled(shut))
        spans = shapely.dwithin(walls.area, ends, PROBE).all(axis=0)
        spans &= shapely.length(lines) > 2 * BODY  # a jamb touches its wall with both ends too
        sure += list(lines[spans | ~shapely.contains(envelope, lines)])
    if not sure:
        return shapely.Polygon()
    glass = grown(shapely.line_merge(shapely.MultiLineString(sure)).simplify(0.002), SINGLE)
    return solid(union([glass, walls.area & grown(glass, 2 * BODY)]), 2 * BODY)
