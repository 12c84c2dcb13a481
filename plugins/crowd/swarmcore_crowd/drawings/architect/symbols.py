"""Tell doors from windows, by what is drawn in each gap of the walls. Lengths are in metres.

A layer of doors may hold windows too, and the other way round. So a layer is believed only if
nothing on it speaks against that. Otherwise a door needs a swing or a leaf, and a window has
several lines from jamb to jamb.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from swarmcore_crowd.drawings.architect.openings import (
    FRAME,
    Kind,
    Opening,
    find_openings,
    opening_along,
)
from swarmcore_crowd.drawings.architect.walls import Walls
from swarmcore_crowd.drawings.layers import DOOR_WORDS, WINDOW_WORDS, Roles, without_prefix
from swarmcore_crowd.drawings.shapes import grown, polygons, union
from swarmcore_crowd.drawings.strokes import Stroke
from swarmcore_crowd.drawings.swings import RADII, Swing, find_swings
from swarmcore_crowd.segments import segments_of

MARGIN = 0.15  # beside a wall, in which lines still belong to its opening
GLAZING = 3  # so many lines from jamb to jamb are a window; a threshold has one or two
LEAF = 0.08  # the thickest


class Source(NamedTuple):
    """Where some lines are from."""

    layer: str
    block_says: Kind | None  # by its name


class Symbols:
    """`openings` has each gap with its kind, and `other_lines` what belongs to none."""

    def __init__(self, strokes: list[Stroke], roles: Roles, scale: float, walls: Walls) -> None:
        self._roles, self._walls = roles, walls
        grouped: dict[Source, list[Any]] = defaultdict(list)
        for stroke in strokes:
            grouped[Source(stroke.layer, _named(stroke.block))] += stroke.lines(scale)
        self._sources = list(grouped)
        pieces = [segments_of(np.array(lines, object)) for lines in grouped.values()]
        self._segments = np.concatenate([np.empty((0, 2, 2)), *pieces])
        self._source = np.repeat(np.arange(len(pieces)), [len(each) for each in pieces]).astype(int)
        self._lines: NDArray[np.object_] = np.asarray(shapely.linestrings(self._segments))
        self._tree = shapely.STRtree(self._lines)
        self._is_swing = np.zeros(len(self._lines), np.bool_)  # of an arc or an open leaf
        self.openings = find_openings(walls)
        self._gaps = shapely.STRtree([each.area for each in self.openings])
        swings = {source: _swings_in(lines) for source, lines in grouped.items()}
        self._swinging = {source.layer for source, found in swings.items() if found}
        for opening in self.openings:
            self._swinging |= self._layers_of(self._open_leaves(opening))
        self._believed = self._believed_layers()
        leaves = [
            leaf
            for source, found in swings.items()
            for swing in found
            if self._says(source) is not Kind.WINDOW and (leaf := self._closed_leaf(swing))
        ]
        for opening in self.openings:
            opening.kind = self._kind_without_swing(opening)
        self._add_swing_doors(_join_leaves(leaves))
        self._add_plain_doors()

    def other_lines(self) -> tuple[list[Any], list[Any]]:
        """The lines outside all openings: those of windows, and those that may be."""
        rest = self._unused()
        says = [self._says(self._sources[number]) for number in self._source[rest]]
        lines = list(zip(self._lines[rest], says, strict=True))
        return [a for a, kind in lines if kind is Kind.WINDOW], [a for a, k in lines if k is None]

    def _unused(self) -> NDArray[np.intp]:
        is_used = self._is_swing.copy()
        for each in self.openings:
            if each.kind is not Kind.BARE:
                test: Any = "intersects" if each.kind is Kind.DOOR else "contains"
                is_used[self._tree.query(grown(each.area, MARGIN), test)] = True
        return np.flatnonzero(~is_used)

    def _says(self, source: Source) -> Kind | None:
        by_layer = self._believed.get(source.layer)
        return by_layer if by_layer is Kind.WINDOW else source.block_says or by_layer

    def _believed_layers(self) -> dict[str, Kind]:
        doors, windows = self._roles["doors"], self._roles["windows"]
        believed = {}
        for layer in windows - doors:
            has_doors = layer in self._swinging and not self._swinging & doors
            if not has_doors or (doors and _named(layer) is Kind.WINDOW):
                believed[layer] = Kind.WINDOW
        has_windows = any(source.layer in believed for source in self._sources)
        styles = defaultdict(set)  # by layer, the numbers of lines across its openings
        for opening in self.openings:
            inside, lines = self._across(opening)
            if lines and len(layers := self._layers_of(inside)) == 1:
                styles[layers.pop()].add(lines)
        for layer in doors - windows:
            is_uniform = layer not in self._swinging and len(styles[layer]) <= 1
            is_plain = max(styles[layer], default=0) < GLAZING and (has_windows or is_uniform)
            if is_plain or (has_windows and _named(layer) is Kind.DOOR):
                believed[layer] = Kind.DOOR
        return believed

    def _across(self, opening: Opening) -> tuple[NDArray[np.intp], int]:
        """The segments that lie along an opening, and how many lines they form across all of it."""
        half, width = opening.depth / 2 + MARGIN, opening.width
        near = self._tree.query(opening.box(0, width, -half, half))
        near = near[~self._is_swing[near]]
        local = opening.local(self._segments[near])
        along, across = np.sort(local[..., 0], axis=1), local[..., 1]
        is_along = np.ptp(across, axis=1) < 0.2 * np.ptp(along, axis=1)
        along = along.clip(0, width)
        keep = is_along & (abs(across).max(axis=1) <= half) & (np.ptp(along, axis=1) > 0.005)
        along, offsets = along[keep], across[keep].mean(axis=1)
        if _covered(along) < 0.3 * width:
            return near[:0], 0
        order = np.argsort(offsets)
        rows = np.split(along[order], np.flatnonzero(np.diff(offsets[order]) > 0.004) + 1)
        return near[keep], sum(_covered(row) >= max(0.8 * width, width - FRAME) for row in rows)

    def _layers_of(self, segments: NDArray[np.intp]) -> set[str]:
        return {self._sources[number].layer for number in set(self._source[segments])}

    def _said(self, segments: NDArray[np.intp]) -> set[Kind | None]:
        return {self._says(self._sources[number]) for number in set(self._source[segments])}

    def _kind_without_swing(self, opening: Opening) -> Kind:
        inside, lines = self._across(opening)
        said = self._said(inside)
        if Kind.WINDOW in said:
            return Kind.WINDOW
        if Kind.DOOR in said and (None not in said or lines < GLAZING):
            return Kind.DOOR
        if lines >= GLAZING:
            return Kind.WINDOW
        if lines <= 1 and self._said(self._open_leaves(opening)) - {Kind.WINDOW}:
            return Kind.DOOR
        if not said:
            return Kind.BARE
        may_be_window = lines and self._layers_of(inside) & self._roles["windows"]
        return Kind.DOUBTFUL if may_be_window else Kind.DOOR_INDOORS

    def _open_leaves(self, opening: Opening) -> NDArray[np.intp]:
        """The segments of an open leaf that stands at a jamb, or of half a leaf at each."""
        whole, halves, half = [], [], opening.depth / 2 + LEAF
        for along in 0, opening.width:
            jamb = opening.box(along - LEAF, along + LEAF, -half, half)
            near = self._tree.query(jamb, "intersects")
            steps = np.ptp(opening.local(self._segments[near]), axis=1)
            lengths = np.hypot(*steps.T)
            shares = lengths / opening.width
            is_leaf = (steps[:, 1] > 0.3 * lengths) & (lengths >= 0.55) & (lengths <= RADII[1])
            is_leaf &= ~self._is_swing[near]
            whole.append(near[is_leaf & (shares >= 0.8) & (shares <= 1.05)])
            halves.append(near[is_leaf & (shares >= 0.42) & (shares <= 0.52)])
        return np.concatenate(whole + halves if all(map(len, halves)) else whole)

    def _closed_leaf(self, swing: Swing) -> Opening | None:
        """Where the door of a swing is when it is shut. None if it is not a door's."""
        tips = [swing.arc[0], swing.arc[-1]]
        if swing.sweep > 2:  # it may swing to both sides
            tips.append(swing.arc[len(swing.arc) // 2])
        radii = [Opening(swing.hinge, tip, 2 * LEAF) for tip in tips]
        drawn = [self._is_drawn(radius) for radius in radii]
        is_hung = shapely.dwithin(self._walls.area, shapely.Point(swing.hinge), FRAME)
        if not is_hung and not (any(drawn) and swing.sweep < 2):
            return None

        def likelihood(k: int) -> tuple[bool, bool, bool, bool]:
            gap = self._gap_of(radii[k])
            points = shapely.points([radii[k].end, radii[k].at(swing.radius / 2)])
            at_wall = shapely.dwithin(self._walls.area, points, MARGIN)
            fits = gap is not None and gap.width < 2 * swing.radius + FRAME
            return fits, not drawn[k], gap is not None, bool(at_wall[0])

        scores = [likelihood(k) for k in range(len(radii))]
        best = scores.index(max(scores))
        if scores.count(scores[best]) > 1:
            return None
        parts = [grown(shapely.LineString(swing.arc), 0.01)]
        parts += [grown(radius.area, 0.03) for radius in radii[:2] if radius is not radii[best]]
        for part in parts:
            self._is_swing[self._tree.query(part, "contains")] = True
        return radii[best]

    def _is_drawn(self, radius: Opening) -> bool:
        inside = self._tree.query(grown(radius.area, 0.03), "contains")
        return bool((shapely.length(self._lines[inside]) > 0.7 * radius.width).any())

    def _gap_of(self, leaf: Opening) -> Opening | None:
        """The narrowest gap that a shut leaf lies in."""
        found = []
        for number in self._gaps.query(leaf.area, "dwithin", MARGIN):
            gap = self.openings[number]
            along, across = gap.local(np.array([leaf.start, leaf.end])).T
            is_within = along.min() > -MARGIN and along.max() < gap.width + MARGIN
            is_along = abs(gap.axes[0] @ leaf.axes[0]) > 0.96
            if is_within and is_along and abs(across).max() < gap.depth / 2 + MARGIN:
                found.append(gap)
        return min(found, key=lambda gap: gap.width, default=None)

    def _add_swing_doors(self, leaves: list[Opening]) -> None:
        for leaf in leaves:
            door = gap = self._gap_of(leaf)
            if gap is None:
                door = opening_along(leaf.start, leaf.end, self._walls)
            elif gap.width > leaf.width + FRAME:  # the rest is fixed glass, or other doors
                first, last = np.sort(gap.local(np.array([leaf.start, leaf.end]))[:, 0])
                door = Opening(gap.at(max(first, 0)), gap.at(min(last, gap.width)), gap.depth)
                if gap.kind is not Kind.BARE:
                    gap.kind = Kind.WINDOW
            if door is None:
                continue
            door.kind = self._kind_with_swing(door)
            if door is not gap:
                self.openings.append(door)

    def _kind_with_swing(self, opening: Opening) -> Kind:
        """A casement window has a swing too."""
        inside, lines = self._across(opening)
        near = self._tree.query(grown(opening.area, MARGIN), "intersects")
        swinging = near[self._is_swing[near]]
        if self._said(swinging) == {Kind.DOOR}:
            return Kind.DOOR
        most = GLAZING - 1 if self._layers_of(swinging) & self._roles["doors"] else 1
        is_glazed = lines > most or Kind.WINDOW in self._said(inside)
        return Kind.DOOR_INDOORS if is_glazed else Kind.DOOR

    def _add_plain_doors(self) -> None:
        """A line or a box on a layer of doors, where the walls have no gap with an end."""
        rest = [
            k for k in self._unused() if self._says(self._sources[self._source[k]]) is Kind.DOOR
        ]
        for cluster in polygons(union(grown(self._lines[rest], 0.01))):
            outline = shapely.minimum_rotated_rectangle(cluster)
            a, b, c = shapely.get_coordinates(outline)[:3]
            long, short = sorted([a - b, c - b], key=lambda side: -np.hypot(*side))
            if np.hypot(*short) > 0.7 or np.hypot(*long) < max(0.55, np.hypot(*short)):
                continue
            middle, half = (a + c) / 2, long / 2 * (1 - 0.02 / np.hypot(*long))
            if not shapely.dwithin(self._walls.area, outline, FRAME):
                continue
            if door := opening_along(middle - half, middle + half, self._walls):
                door.kind = Kind.DOOR
                self.openings.append(door)


def _named(name: str) -> Kind | None:
    """What the name of a block or layer says, if it says only one thing."""
    is_door, is_window = (bool(w.search(without_prefix(name))) for w in (DOOR_WORDS, WINDOW_WORDS))
    return None if is_door == is_window else Kind.DOOR if is_door else Kind.WINDOW


def _swings_in(lines: list[Any]) -> list[Swing]:
    """An arc may have been exploded into short lines."""
    short = [line for line in lines if len(line.coords) == 2 and 0 < line.length < 0.45]
    chains = shapely.get_parts(
        shapely.line_merge(shapely.set_precision(shapely.MultiLineString(short), 1e-5))
    )
    found = [swing for line in (*lines, *chains) for swing in find_swings(line)]
    return [swing for swing in found if RADII[0] <= swing.radius <= RADII[1]]


def _covered(intervals: NDArray[np.float64]) -> float:
    """The length of their union."""
    starts, ends = intervals[np.argsort(intervals[:, 0])].T
    reached = np.maximum.accumulate(np.concatenate([[-np.inf], ends]))[:-1]
    return float((ends - np.maximum(starts, reached)).clip(0).sum())


def _join_leaves(leaves: list[Opening]) -> list[Opening]:
    """The two leaves of a double door become one, as does a leaf that is drawn twice."""
    tips = np.array([shapely.Point(leaf.end) for leaf in leaves], object)
    tree, found, used = shapely.STRtree(tips), [], set[int]()
    for number, leaf in enumerate(leaves):
        if number in used:
            continue
        near = tree.query(tips[number], "dwithin", MARGIN).tolist()
        own = [k for k in near if k not in used and abs(leaves[k].axes[0] @ leaf.axes[0]) > 0.96]
        used.update(own)
        along = leaf.local(np.array([p for k in own for p in (leaves[k].start, leaves[k].end)]))[
            :, 0
        ]
        found.append(Opening(leaf.at(along.min()), leaf.at(along.max()), leaf.depth))
    return found
