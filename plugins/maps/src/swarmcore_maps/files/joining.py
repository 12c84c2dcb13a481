"""Lines become a network: cut where they meet, with what is drawn twice kept once.

Equal points become one *vertex*, and so do ends within the tolerance. Each pair of segments that
come close then yields vertices to merge, and *cuts*: vertices to insert into a segment. After the
cuts, overlapping lines consist of equal segments, of which the first is kept. A road is a run of
kept segments between two nodes. Points are complex numbers, which NumPy sorts and subtracts.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_maps.files.pieces import components
from swarmcore_maps.files.segment_pairs import MOST_PAIRS, close_pairs
from swarmcore_maps.layers import Floats, Ids

Points = NDArray[np.complex128]
Mask = NDArray[np.bool_]
ROUNDING = 1e-6  # metres within which points are equal at any tolerance
OVERLAP = 0.01  # metres within which two lines that run together are one
MOST_CROSSINGS = 5_000_000


@dataclass(frozen=True)
class Network:
    points: Floats
    offsets: Ids
    ends: Ids
    owners: Ids  # by road: the lines that give its edges along and against it, or -1
    doubled: float = 0.0  # metres that were drawn again, in a direction that they already had
    overpasses: int = 0  # crossings of lines on different levels


class _Segments(NamedTuple):
    first: Ids  # vertices
    last: Ids
    line: Ids

    def where(self, rows: Mask | Ids) -> "_Segments":
        return _Segments(self.first[rows], self.last[rows], self.line[rows])

    def renumbered(self, vertices: Ids) -> "_Segments":
        merged = _Segments(vertices[self.first], vertices[self.last], self.line)
        return merged.where(merged.first != merged.last)

    def line_ends(self) -> tuple[Ids, Ids]:
        is_first = np.diff(self.line, prepend=-1) != 0
        return self.first[is_first], self.last[np.roll(is_first, -1)]

    def degrees(self, count: int) -> Ids:
        return np.bincount(np.append(self.first, self.last), minlength=count)


def joined(
    points: Floats, lines: Ids, ways: Ids, levels: Ids, tolerance: float, join_crossings: bool
) -> Network:
    """`lines` has the line of each point. By line, `ways` is 1 or -1 if one-way, and else 0."""
    places, vertices = np.unique(points[:, 0] + 1j * points[:, 1], return_inverse=True)
    segments = _Segments(vertices[:-1], vertices[1:], lines[1:]).where(
        (lines[:-1] == lines[1:]) & (vertices[:-1] != vertices[1:])
    )
    tolerance = max(tolerance, ROUNDING)
    if len(segments.line):
        segments = segments.renumbered(_merged_ends(places, segments, tolerance))
    overpasses = 0
    if len(segments.line):
        meetings = _Meetings(places, segments, levels, tolerance, join_crossings)
        places, segments = meetings.cut()
        overpasses = len(meetings.overpasses)
    if not len(segments.line):
        return Network(points[:0], np.zeros(1, np.int64), *np.zeros((2, 0, 2), np.int64))
    return _roads(places, segments, ways, levels, overpasses)


def _xy(places: Points) -> Floats:
    return np.column_stack([places.real, places.imag])


def _pairs_within(places: Points, distance: float) -> Ids:
    from scipy.spatial import KDTree  # type: ignore[import-untyped]

    tree = KDTree(_xy(places), balanced_tree=False)
    is_few = len(places) ** 2 <= MOST_PAIRS
    if not is_few and tree.count_neighbors(tree, distance) > MOST_PAIRS:
        raise sc.InputError(
            f"over {MOST_PAIRS:,} pairs of points are within {distance:g} m of each other; give "
            "a smaller tolerance"
        )
    pairs: Ids = tree.query_pairs(distance, output_type="ndarray")
    return pairs


def _leaders(pairs: Ids, rank: NDArray[Any]) -> Ids:
    """For each vertex, the one of the highest rank among those that pairs connect it to."""
    leaders = np.arange(len(rank))
    members, links = np.unique(pairs, return_inverse=True)
    if len(members):
        groups = components(links.reshape(-1, 2), len(members))
        order = np.lexsort((-rank[members], groups))
        leaders[members] = members[order[np.unique(groups[order], return_index=True)[1]]][groups]
    return leaders


def _merged_ends(places: Points, segments: _Segments, tolerance: float) -> Ids:
    ends, degrees = np.unique(segments.line_ends()), segments.degrees(len(places))
    pairs = ends[_pairs_within(places[ends], tolerance)]
    leaders = _leaders(pairs, degrees)
    # A road drawn as many short lines must not shrink to a point, so only its loose ends merge.
    is_chain = np.isin(leaders, leaders[np.abs(places - places[leaders]) > 3 * tolerance])
    if is_chain.any():
        leaders = _leaders(
            pairs[~is_chain[pairs[:, 0]] | (degrees[pairs] == 1).any(axis=1)], degrees
        )
    return leaders


class _Meetings:
    """Finds where segments touch, overlap or cross, and cuts them there."""

    def __init__(
        self,
        places: Points,
        segments: _Segments,
        levels: Ids,
        tolerance: float,
        join_crossings: bool,
    ) -> None:
        self._places, self._segments, self._levels = places, segments, levels[segments.line]
        self._tolerance, self._join_crossings = tolerance, join_crossings
        self._overlap = min(tolerance, OVERLAP)
        self._degrees = segments.degrees(len(places))
        self._is_end = np.zeros(len(places), bool)
        self._is_end[np.ravel(segments.line_ends())] = True
        none = np.zeros((0, 2), np.int64)
        self._merges, self._cuts = [none], [none]  # pairs of vertices; a segment and a vertex
        self._crossings: list[Points] = []  # new vertices
        self._count = len(places)
        self.overpasses: set[complex] = set()

    def cut(self) -> tuple[Points, _Segments]:
        first, last, line = self._segments
        for pair in close_pairs(
            _xy(self._places[first]), _xy(self._places[last]), line, self._tolerance
        ):
            self._compare(*pair)
        known = len(self._places)
        places = np.concatenate([self._places, *self._crossings])
        cut_segments, cut_vertices = np.concatenate(self._cuts).T
        if len(places) > known:  # three lines may cross in one point
            new = np.unique(cut_vertices)
            self._merges.append(new[_pairs_within(places[new], ROUNDING)])
        rank = np.zeros(len(places), np.int64)
        rank[:known] = self._degrees + known * self._is_end
        leaders = _leaders(np.concatenate(self._merges), rank)
        start, stop = places[first[cut_segments]], places[last[cut_segments]]
        along = ((places[cut_vertices] - start) / (stop - start)).real
        owners = np.append(np.arange(len(line)), cut_segments)
        order = np.lexsort((np.append(np.full(len(line), -np.inf), along), owners))
        owners, starts = owners[order], np.append(first, cut_vertices)[order]
        stops = np.where(np.diff(owners, append=-1) == 0, np.roll(starts, -1), last[owners])
        return places, _Segments(starts, stops, line[owners]).renumbered(leaders)

    def _compare(self, ours: Ids, theirs: Ids) -> None:
        first, last, _ = self._segments
        # Each of the four rows has one end of a segment, and the other segment.
        tips = np.stack([first[ours], last[ours], first[theirs], last[theirs]])
        others = np.stack([theirs, theirs, ours, ours])
        at = self._places[tips]
        start, stop = at[[2, 2, 0, 0]], at[[3, 3, 1, 1]]
        length = np.abs(stop - start)
        local = (at - start) * (stop - start).conj() / length  # along and beside the other
        gaps = np.abs(local - np.clip(local.real, 0, length))
        is_shared = (tips == tips[[2, 2, 0, 0]]) | (tips == tips[[3, 3, 1, 1]])
        is_level = self._levels[ours] == self._levels[theirs]

        is_on = gaps <= self._overlap
        along = np.vstack([np.zeros(len(ours)), length[2], local.real[2:]])
        span = np.where(is_on, along, -np.inf).max(axis=0) - np.where(is_on, along, np.inf).min(
            axis=0
        )
        overlaps = is_on & is_level & (span > 2 * self._overlap)
        # Between levels only a loose end joins: a line that goes on passes over or under.
        is_tee = self._is_end[tips] & (gaps <= self._tolerance)
        is_tee &= is_level | (self._degrees[tips] == 1)
        touches = (gaps <= ROUNDING) & is_level & self._join_crossings
        joins = (overlaps | is_tee | touches) & ~is_shared
        reach = np.where(is_tee, self._tolerance, np.where(overlaps, self._overlap, ROUNDING))
        self._join(tips[joins], others[joins], reach[joins])

        if self._join_crossings:
            side = local.imag
            crosses = (side[0] * side[1] < 0) & (side[2] * side[3] < 0)
            crosses &= ~(joins | is_shared).any(axis=0)
            rows = np.flatnonzero(crosses)
            share = side[0, rows] / (side[0, rows] - side[1, rows])
            places, meets = at[0, rows] + share * (at[1, rows] - at[0, rows]), is_level[rows]
            self.overpasses.update(places[~meets].round(2).tolist())
            self._cross(ours[rows[meets]], theirs[rows[meets]], places[meets])

    def _join(self, vertices: Ids, segments: Ids, reach: Floats) -> None:
        """Merge each vertex with an end of its segment within reach, or else cut the segment."""
        tips = np.stack([self._segments.first[segments], self._segments.last[segments]])
        gaps = np.abs(self._places[tips] - self._places[vertices])
        nearer, is_near = np.choose(gaps.argmin(axis=0), tips), gaps.min(axis=0) <= reach
        # Two ends have had their chance to merge, and a vertex of both lines joins them already.
        merges = is_near & ~(self._is_end[vertices] & self._is_end[nearer])
        self._merges.append(np.column_stack([vertices, nearer])[merges])
        self._cuts.append(np.column_stack([segments, vertices])[~is_near])

    def _cross(self, ours: Ids, theirs: Ids, places: Points) -> None:
        vertices = self._count + np.arange(len(places))
        self._count += len(places)
        if self._count - len(self._places) + len(self.overpasses) > MOST_CROSSINGS:
            raise sc.InputError(
                f"the lines cross over {MOST_CROSSINGS:,} times; give fewer lines, or "
                "join_crossings=False"
            )
        self._crossings.append(places)
        self._cuts += [np.column_stack([each, vertices]) for each in (ours, theirs)]


def _roads(places: Points, segments: _Segments, ways: Ids, levels: Ids, overpasses: int) -> Network:
    is_node = np.zeros(len(places), bool)
    is_node[np.ravel(segments.line_ends())] = True
    kept, owners, doubled = _distinct(places, segments, ways, levels)
    is_node |= kept.degrees(len(places)) != 2
    begins = is_node[kept.first]
    begins[0] = True
    begins[1:] |= (kept.first[1:] != kept.last[:-1]) | (owners[1:] != owners[:-1]).any(axis=1)
    starts = np.flatnonzero(begins)
    stops = np.append(starts[1:], len(begins))
    vertices = np.insert(kept.first, stops, kept.last[stops - 1])
    tips = np.column_stack([kept.first[starts], kept.last[stops - 1]])
    _, first_seen, ends = np.unique(tips, return_index=True, return_inverse=True)
    ends = np.argsort(np.argsort(first_seen))[ends].reshape(-1, 2)
    offsets = np.append(0, stops + np.arange(1, len(stops) + 1))
    return Network(_xy(places[vertices]), offsets, ends, owners[starts], doubled, overpasses)


def _distinct(
    places: Points, segments: _Segments, ways: Ids, levels: Ids
) -> tuple[_Segments, Ids, float]:
    """The first of each set of equal segments, its owners, and the length of needless copies."""
    first, last, line = segments
    keys = np.minimum(first, last) * len(places) + np.maximum(first, last)
    if levels.any():
        keys = np.unique(keys, return_inverse=True)[1] * (levels.max() + 1) + levels[line]
    _, kept, group = np.unique(keys, return_index=True, return_inverse=True)
    heading = np.where(first == first[kept[group]], 1, -1)
    # A direction goes to the first line that allows it, and rather to one that is drawn that way.
    nobody = 2 * len(line)
    winners = np.full((2, len(kept)), nobody)
    for row, direction in zip(winners, (1, -1), strict=True):
        rows = np.flatnonzero(ways[line] * heading != -direction)
        np.minimum.at(row, group[rows], rows + len(line) * (heading[rows] != direction))
    is_needless = np.ones(len(line), bool)
    is_needless[winners[winners < nobody] % len(line)] = False
    doubled = np.abs(places[first[is_needless]] - places[last[is_needless]]).sum()
    owners = np.where(winners < nobody, line[winners % len(line)], -1).T
    order = np.argsort(kept)
    return segments.where(kept[order]), owners[order], float(doubled)
