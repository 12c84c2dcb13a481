"""How a space is cut into one region for each rank, and who lies near which region.

A place is a list of key arrays: coordinates, a cell's id, or an agent's own id. Every rank works
out the same cut from the same numbers, and no result of a model depends on it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array
from swarmcore.cluster.communicator import Communicator
from swarmcore.cluster.shard import Shard

SAMPLES = 4096  # places that each rank gives for a cut, which balances ranks to about 2%
SLACK = 1 + 1e-6  # widens a range by more than the rounding that its check allows
Keys = list[Array]


class Partition:
    """Returned by `SpaceAdapter.partition`. `columns` are those that hold an agent's place."""

    def __init__(self, comm: Communicator, columns: Sequence[str]) -> None:
        self.comm, self.columns = comm, columns

    def sight(self, shard: Shard) -> float:
        """The longest sight among this rank's agents of a population."""
        return shard.greatest("sight")

    def turn_range(self, shard: Shard, duration: float) -> float:
        """How far one of them can sense anything in a turn that lasts so long."""
        return max(self.sight(shard), shard.greatest("message_range"))

    def reach(self, turn_range: float, shards: list[Shard]) -> float:
        """How far ghosts must come from, in the unit of the columns."""
        return turn_range

    def cut(self, places: list[Keys]) -> None:
        """Cut anew, by the places of this rank's populations. All ranks must call it."""
        raise NotImplementedError

    def owners(self, keys: Keys) -> Array:
        raise NotImplementedError

    def outside(self, keys: Keys) -> Array:
        """The rows that are not in this rank's region."""
        return np.flatnonzero(self.owners(keys) != self.comm.rank)

    def prepare(self, reach: float) -> None:
        """All ranks must call it before `near`."""

    def near(self, keys: Keys, reach: float) -> dict[int, Array]:
        """For other ranks, at least the rows that are within reach of their regions."""
        raise NotImplementedError


class BoxPartition(Partition):
    """Recursive bisection: a box is cut across its longest side, between halves of its ranks."""

    def __init__(
        self, comm: Communicator, columns: Sequence[str], low: Any, size: Any, wrap: Any
    ) -> None:
        super().__init__(comm, columns)
        self.low, self.size = np.array(low, float), np.array(size, float)
        self.wrap = np.broadcast_to(wrap, self.size.shape)  # a flag for each axis
        self._split(np.empty((0, len(self.low))), np.empty(0))

    def cut(self, places: list[Keys]) -> None:
        stride = 1 + sum(len(keys[0]) for keys in places) // SAMPLES
        points = [np.column_stack([key[::stride] for key in keys]) for keys in places]
        samples = self.comm.all((np.concatenate(points), stride), "cutting a space")
        weights = [np.full(len(points), stride) for points, stride in samples]
        self._split(np.concatenate([points for points, _ in samples]), np.concatenate(weights))

    def _split(self, points: Array, weights: Array) -> None:
        #: By rank: each box holds [low, high), and the outer ones reach to infinity.
        self.lows = np.full((self.comm.size, len(self.low)), -np.inf)
        self.highs = -self.lows
        # The cuts as (axis, position), by the first rank above.
        self._planes: dict[int, tuple[int, float]] = {}
        pending = [(0, self.comm.size, points, weights)]
        while pending:
            first, end, points, weights = pending.pop()
            if end - first == 1:
                continue
            middle = (first + end) // 2
            share = (middle - first) / (end - first)
            if len(points):
                axis = int(np.ptp(points, axis=0).argmax())
                order = points[:, axis].argsort(kind="stable")
                before = weights[order].cumsum() - weights[order] / 2
                k = min(int(before.searchsorted(share * weights.sum())), len(order) - 1)
                at = float(points[order[k], axis])
            else:
                low, high = self._within(first)
                axis = int((high - low).argmax())
                at = float(low[axis] + share * (high - low)[axis])
            self._planes[middle] = axis, at
            self.highs[first:middle, axis] = self.lows[middle:end, axis] = at
            below = points[:, axis] < at
            pending.append((first, middle, points[below], weights[below]))
            pending.append((middle, end, points[~below], weights[~below]))

    def _within(self, rank: Any) -> tuple[Array, Array]:
        """A box, without what lies beyond the space."""
        top = self.low + self.size
        return np.clip(self.lows[rank], self.low, top), np.clip(self.highs[rank], self.low, top)

    def span(self, rank: int) -> tuple[int, int]:
        """The whole numbers in a box of one axis, as a range."""
        low, high = self._within(rank)
        return math.ceil(low[0]), math.ceil(high[0])

    def owners(self, keys: Keys) -> Array:
        owners = np.zeros(len(keys[0]), np.int32)
        pending = [(0, self.comm.size, np.arange(len(owners)))]
        while pending:
            first, end, rows = pending.pop()
            if end - first > 1 and len(rows):
                middle = (first + end) // 2
                axis, at = self._planes[middle]
                above = keys[axis][rows] >= at
                owners[rows[above]] = middle
                pending += (first, middle, rows[~above]), (middle, end, rows[above])
        return owners

    def _beyond(self, keys: Keys, low: Array, high: Array) -> Array:
        found = np.zeros(len(keys[0]), bool)
        for key, least, most in zip(keys, low.tolist(), high.tolist(), strict=True):
            if least > -math.inf:
                found |= key < least
            if most < math.inf:
                found |= key >= most
        return np.flatnonzero(found)

    def outside(self, keys: Keys) -> Array:
        return self._beyond(keys, self.lows[self.comm.rank], self.highs[self.comm.rank])

    def _gaps(self, low: Array, high: Array, ranks: Any) -> Array:
        """The distance along each axis from a box, or points, to the boxes of some ranks."""
        their_low, their_high = self._within(ranks)
        gaps: Array = np.maximum(their_low - high, low - their_high)
        lap = self.size * self.wrap
        for shift in (lap, -lap) if self.wrap.any() else ():
            gaps = np.minimum(gaps, np.maximum(their_low + shift - high, low - their_high - shift))
        return gaps

    def near(self, keys: Keys, reach: float) -> dict[int, Array]:
        me = self.comm.rank
        reach += 1e-9 * float((abs(self.low) + self.size).max())  # more than any rounding
        low, high = self._within(me)
        is_cut = np.isfinite(self.lows[me]), np.isfinite(self.highs[me])
        is_cut_at_seam = (is_cut[0] | is_cut[1]) & self.wrap
        rows = self._beyond(
            keys,
            np.where(is_cut[0] | is_cut_at_seam, low + reach, -np.inf),
            np.where(is_cut[1] | is_cut_at_seam, high - reach, np.inf),
        )
        points = np.column_stack([key[rows] for key in keys])
        ranks = np.flatnonzero((self._gaps(low, high, slice(None)) <= reach).all(axis=1))
        return {
            rank: rows[(self._gaps(points, points, rank) <= reach).all(axis=1)]
            for rank in ranks.tolist()
            if rank != me
        }


class IdPartition(BoxPartition):
    """Agents without a space are placed by their ids, and sense only along links."""

    def __init__(self, comm: Communicator) -> None:
        super().__init__(comm, ["id"], [0], [2.0**63], False)

    def near(self, keys: Keys, reach: float) -> dict[int, Array]:
        return {}


def by_rank(ranks: Array) -> dict[int, Array]:
    """The ascending indices of the entries that name each rank."""
    order = np.argsort(ranks, kind="stable")
    present, starts = np.unique(ranks[order], return_index=True)
    return dict(zip(present.tolist(), np.split(order, starts[1:]), strict=False))
