"""The region of a point, in plain Python that the compiler can inline.

A grid of square buckets covers the map. Each bucket has an anchor, a point for which it is known
which regions hold it, and lists the edges that touch it. A point is in a region if the anchor is
and the line between them crosses an even number of the region's edges, or the other way round.
Where rounding could change the side of a line that a point is on, shapely decides.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..layers import Floats, Ids
from .fields import degrees_around
from .outlines import Outlines, distinct, outlines_of, spread

# An anchor's place in its bucket. Borders that follow a lattice or its diagonals miss it.
ANCHOR_X, ANCHOR_Y = math.sqrt(2) - 1, 1 / math.sqrt(3)
ROUNDING = 1e-15  # a bound on the error of a cross product, as a share of its terms
BUCKETS_PER_EDGE, FEWEST_BUCKETS, MOST_BUCKETS = 1, 1 << 14, 1 << 20
CHUNK = 1 << 20  # the most pairs of a point and an edge that are tested at once
ENTRIES_PER_EDGE = 2  # buckets are made larger where long edges or overlaps would need more


class RegionLocator:
    """A *candidate* is a region that reaches into a bucket. Those of a bucket ascend by id."""

    far_shape = (0, 0)

    def __init__(self, shapes: NDArray[np.object_], crs: str | None = None) -> None:
        import shapely

        self.shapes, lines = shapes, outlines_of(shapes)
        self.left, self.bottom = lines.starts.min(axis=0).tolist()
        self.right, self.top = lines.starts.max(axis=0).tolist()
        self.crs = crs
        self.degrees = degrees_around((self.left, self.bottom, self.right, self.top), crs)
        width, height = self.right - self.left, self.top - self.bottom
        buckets = min(FEWEST_BUCKETS + BUCKETS_PER_EDGE * len(lines.region), MOST_BUCKETS)
        entries = FEWEST_BUCKETS + ENTRIES_PER_EDGE * len(lines.region)
        # Far more than the rounding of a coordinate, and far less than a bucket.
        margin = 1e-13 * max(map(abs, (self.left, self.bottom, self.right, self.top)))
        self.size: float = max(
            math.sqrt(width * height / buckets),
            max(width, height) / buckets,
            float(shapely.length(shapes).sum()) / entries,
            math.sqrt(shapely.area(shapes).sum() / entries),
            1000 * margin,
        )
        self.columns, self.rows = int(width / self.size) + 1, int(height / self.size) + 1

        bucket, edge = self._touched(lines, margin)
        starts, ends = lines.starts[edge], lines.ends[edge]
        way, to_anchor = ends - starts, self._anchors(bucket) - starts
        side = way[:, 0] * to_anchor[:, 1] - way[:, 1] * to_anchor[:, 0]
        #: By bucket: whether its anchor is too near an edge to be of use.
        self.is_doubtful = np.zeros(self.columns * self.rows, bool)
        self.is_doubtful[bucket[np.abs(side) <= margin * np.hypot(*way.T)]] = True

        # A candidate's key is bucket × the number of regions + region.
        listed, inside = bucket * len(shapes) + lines.region[edge], self._covered(lines)
        keys = distinct(np.concatenate([listed, inside]))
        #: By bucket: where its candidates begin, and lastly how many there are.
        self.first_candidate = np.searchsorted(
            keys, np.arange(len(self.is_doubtful) + 1) * len(shapes)
        )
        #: By candidate.
        self.region, self.holds_anchor = keys % len(shapes), np.zeros(len(keys), bool)
        self.holds_anchor[np.searchsorted(keys, inside)] = True
        self.first_edge = np.append(np.searchsorted(listed, keys), len(listed))
        #: x and y of the start and the end, turned so that the anchor is on the left.
        self.edges = np.asarray(
            np.where(side[:, None] > 0, np.c_[starts, ends], np.c_[ends, starts]), float
        )
        self._points_at_once = CHUNK // max(int(np.diff(self.first_edge).max()), 32) + 1

    def one(self, x: float, y: float) -> int:
        if not (self.left <= x <= self.right and self.bottom <= y <= self.top):
            return -1
        column, row = int((x - self.left) / self.size), int((y - self.bottom) / self.size)
        bucket = column * self.rows + row
        if self.is_doubtful[bucket]:
            return self._ask_shapely(x, y, bucket)
        dx = self.left + (column + ANCHOR_X) * self.size - x
        dy = self.bottom + (row + ANCHOR_Y) * self.size - y
        edges, first_edge = self.edges, self.first_edge
        for candidate in range(self.first_candidate[bucket], self.first_candidate[bucket + 1]):
            is_inside = bool(self.holds_anchor[candidate])
            for k in range(first_edge[candidate], first_edge[candidate + 1]):
                ax, ay = float(edges[k, 0]) - x, float(edges[k, 1]) - y
                bx, by = float(edges[k, 2]) - x, float(edges[k, 3]) - y
                side = _sign(ax * by, ay * bx)
                if side > 0:  # the anchor's side
                    continue
                if (ax == 0 or by == 0) and (ay == 0 or bx == 0):  # exactly in line with the edge
                    if min(ax, bx) <= 0 <= max(ax, bx) and min(ay, by) <= 0 <= max(ay, by):
                        return int(self.region[candidate])
                    continue
                straddle = _sign(dx * ay, dy * ax) * _sign(dx * by, dy * bx)
                if straddle > 0:
                    continue
                if side == 0 or straddle == 0:
                    return self._ask_shapely(x, y, bucket)
                is_inside = not is_inside
            if is_inside:
                return int(self.region[candidate])
        return -1

    def many(self, x: Floats, y: Floats) -> Ids:
        found = np.full(len(x), -1, np.int64)
        rows = np.flatnonzero(
            (self.left <= x) & (x <= self.right) & (self.bottom <= y) & (y <= self.top)
        )
        for start in range(0, len(rows), self._points_at_once):
            part = rows[start : start + self._points_at_once]
            found[part] = self._within_bounds(np.column_stack([x[part], y[part]]))
        return found

    def _within_bounds(self, points: Floats) -> Ids:
        """As `one`, with a round for each candidate. Points near an edge are left to that."""
        bucket = self._cells(points) @ np.array([self.rows, 1])
        found, is_doubtful = np.full(len(points), -1, np.int64), self.is_doubtful[bucket]
        candidate, end = self.first_candidate[bucket], self.first_candidate[bucket + 1]
        rows, to_anchor = np.arange(len(points)), self._anchors(bucket) - points
        while len(rows := rows[(found[rows] < 0) & (candidate[rows] < end[rows])]):
            own = candidate[rows]
            run, k = spread(self.first_edge[own], self.first_edge[own + 1] - self.first_edge[own])
            ax, ay, bx, by = (self.edges[k] - np.tile(points[rows[run]], 2)).T
            dx, dy = to_anchor[rows[run]].T
            side = _signs(ax * by, ay * bx)
            straddle = _signs(dx * ay, dy * ax) * _signs(dx * by, dy * bx)
            may_cross = (side <= 0) & (straddle <= 0)
            is_doubtful[rows[run[may_cross & (side * straddle == 0)]]] = True
            is_odd = np.bincount(run[may_cross], minlength=len(rows)) % 2 == 1
            found[rows] = np.where(self.holds_anchor[own] != is_odd, self.region[own], -1)
            candidate[rows] += 1
        found[is_doubtful] = [self.one(x, y) for x, y in points[is_doubtful].tolist()]
        return found

    def _ask_shapely(self, x: float, y: float, bucket: int) -> int:
        import shapely

        regions = self.region[self.first_candidate[bucket] : self.first_candidate[bucket + 1]]
        holders = regions[shapely.intersects(self.shapes[regions], shapely.Point(x, y))]
        return int(holders[0]) if len(holders) else -1

    def _cells(self, points: Floats) -> Ids:
        """The column and the row of each point's bucket."""
        cells = ((points - (self.left, self.bottom)) / self.size).astype(np.int64)
        return np.asarray(np.clip(cells, 0, (self.columns - 1, self.rows - 1)))

    def _anchors(self, buckets: Ids) -> Floats:
        cells = np.column_stack(np.divmod(buckets, self.rows))
        offsets: Floats = (cells + np.array([ANCHOR_X, ANCHOR_Y])) * self.size
        return np.asarray(offsets + np.array([self.left, self.bottom]))

    def _touched(self, lines: Outlines, margin: float) -> tuple[Ids, Ids]:
        """Pairs of a bucket and an edge that comes within `margin` of it, and some more; sorted."""
        way = lines.ends - lines.starts
        pieces = (np.abs(way).max(axis=1) / self.size).astype(np.int64) + 1
        edge, k = spread(0, pieces)
        step = (way / pieces[:, None])[edge]
        start = lines.starts[edge] + k[:, None] * step
        low = self._cells(start + np.minimum(step, 0) - margin)
        span = self._cells(start + np.maximum(step, 0) + margin) - low + 1
        piece, k = spread(0, span[:, 0] * span[:, 1])
        across, up = np.divmod(k, span[piece, 1])
        bucket = (low[piece, 0] + across) * self.rows + low[piece, 1] + up
        return np.divmod(distinct(bucket * len(way) + edge[piece]), len(way))

    def _covered(self, lines: Outlines) -> Ids:
        """The keys of the candidates that hold their anchor: along each row, between crossings."""
        xs = self.left + (np.arange(self.columns) + ANCHOR_X) * self.size
        ys = self.bottom + (np.arange(self.rows) + ANCHOR_Y) * self.size
        (ax, ay), (bx, by) = lines.starts.T, lines.ends.T
        first, end = (
            np.searchsorted(ys, np.minimum(ay, by)),
            np.searchsorted(ys, np.maximum(ay, by)),
        )
        k, row = spread(first, end - first)
        column = np.searchsorted(xs, ax[k] + (ys[row] - ay[k]) / (by - ay)[k] * (bx - ax)[k])
        order = np.lexsort([column, row, lines.region[k]])
        enters, leaves = order[::2], order[1::2]
        run, covered = spread(column[enters], column[leaves] - column[enters])
        bucket = covered * self.rows + row[enters][run]
        return bucket * len(self.shapes) + lines.region[k[enters]][run]


def _sign(first: float, second: float) -> int:
    """Of the difference between two products, or 0 if rounding leaves it in doubt."""
    bound = ROUNDING * (abs(first) + abs(second))
    return 1 if first - second > bound else -1 if second - first > bound else 0


def _signs(first: Floats, second: Floats) -> NDArray[np.int8]:
    bound = ROUNDING * (np.abs(first) + np.abs(second))
    return np.asarray((first - second > bound).astype(np.int8) - (second - first > bound))
