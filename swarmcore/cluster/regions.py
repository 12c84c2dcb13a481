"""How a space is cut into one region for each rank, and who lies near which region.

A place is a list of key arrays: coordinates, a cell's id, or an agent's own id. Every rank works
out the same cut from the same numbers, and no result of a model depends on it.
"""

import importlib.util
import math
from typing import Any

import numpy as np

from swarmcore.cluster.layout import Array
from swarmcore.cluster.network import Network
from swarmcore.spaces.graph import Graph

SAMPLES = 4096  # places that each rank gives for a cut, which then errs by about 2%
Keys = list[Array]


class Regions:
    def __init__(self, network: Network) -> None:
        self.network = network

    def cut(self, places: list[Keys]) -> None:
        """Cut anew, by the places of this rank's populations. All ranks must call it."""
        raise NotImplementedError

    def owners(self, keys: Keys) -> Array:
        raise NotImplementedError

    def outside(self, keys: Keys) -> Array:
        """The rows that are not in this rank's region."""
        return np.flatnonzero(self.owners(keys) != self.network.rank)

    def prepare(self, reach: float) -> None:
        """All ranks must call it before `near`."""

    def near(self, keys: Keys, reach: float) -> dict[int, Array]:
        """For other ranks, at least the rows that are within reach of their regions."""
        raise NotImplementedError


class Boxes(Regions):
    """Recursive bisection: a box is cut across its longest side, between halves of its ranks."""

    def __init__(self, network: Network, low: Any, size: Any, wrap: bool) -> None:
        super().__init__(network)
        self.low, self.size, self.wrap = np.array(low, float), np.array(size, float), wrap
        self._split(np.empty((0, len(self.low))), np.empty(0))

    def cut(self, places: list[Keys]) -> None:
        stride = 1 + sum(len(keys[0]) for keys in places) // SAMPLES
        points = [np.column_stack([key[::stride] for key in keys]) for keys in places]
        samples = self.network.all((np.concatenate(points), stride), "cutting a space")
        weights = [np.full(len(points), stride) for points, stride in samples]
        self._split(np.concatenate([points for points, _ in samples]), np.concatenate(weights))

    def _split(self, points: Array, weights: Array) -> None:
        #: By rank: each box holds [low, high), and the outer ones reach to infinity.
        self.lows = np.full((self.network.size, len(self.low)), -np.inf)
        self.highs = -self.lows
        self._planes: dict[int, tuple[int, float]] = {}  # by the first rank above each
        pending = [(0, self.network.size, points, weights)]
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
        pending = [(0, self.network.size, np.arange(len(owners)))]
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
        return self._beyond(keys, self.lows[self.network.rank], self.highs[self.network.rank])

    def _gaps(self, low: Array, high: Array, ranks: Any) -> Array:
        """Along each axis, between boxes and those of some ranks."""
        their_low, their_high = self._within(ranks)
        gaps: Array = np.maximum(their_low - high, low - their_high)
        for shift in (self.size, -self.size) if self.wrap else ():
            gaps = np.minimum(gaps, np.maximum(their_low + shift - high, low - their_high - shift))
        return gaps

    def near(self, keys: Keys, reach: float) -> dict[int, Array]:
        me = self.network.rank
        reach += 1e-9 * float((abs(self.low) + self.size).max())  # more than any rounding
        low, high = self._within(me)
        is_cut = np.isfinite(self.lows[me]), np.isfinite(self.highs[me])
        if self.wrap:
            is_cut = (is_cut[0] | is_cut[1],) * 2
        rows = self._beyond(
            keys,
            np.where(is_cut[0], low + reach, -np.inf),
            np.where(is_cut[1], high - reach, np.inf),
        )
        points = np.column_stack([key[rows] for key in keys])
        ranks = np.flatnonzero((self._gaps(low, high, slice(None)) <= reach).all(axis=1))
        return {
            rank: rows[(self._gaps(points, points, rank) <= reach).all(axis=1)]
            for rank in ranks.tolist()
            if rank != me
        }


class Parts(Regions):
    """The nodes of a graph: by METIS where it is installed, and else in runs of ids."""

    def __init__(self, network: Network, graph: Graph) -> None:
        super().__init__(network)
        self.nodes = len(graph)
        self._tails, self._heads = graph.edges.astype(np.int32).T
        self._assign(np.zeros(self.nodes, np.int64))

    def cut(self, places: list[Keys]) -> None:
        counts = sum(np.bincount(keys[0], minlength=self.nodes) for keys in places)
        self._assign(self.network.sum(np.asarray(counts), "weighing a graph"))

    def _assign(self, agents: Array) -> None:
        # Nodes count a little too, so that a part without agents is not all of the rest.
        weights = 1 + agents * (16 * self.nodes // max(int(agents.sum()), 1) or 1)
        self.parts = self.network.first(lambda: self._partition(weights))
        self._wanted: dict[float, dict[int, Array]] = {}  # by reach and rank: nodes of this one

    def _partition(self, weights: Array) -> Array:
        size = self.network.size
        if importlib.util.find_spec("pymetis") is None or self.nodes < 2 * size:
            return np.array((weights.cumsum() - weights / 2) * size / weights.sum(), np.int32)
        import pymetis

        ends = np.concatenate([[self._tails, self._heads], [self._heads, self._tails]], axis=1)
        ends = ends[:, ends[0] != ends[1]].astype(np.int64)  # it needs both ways, and no loops
        tails, heads = np.divmod(np.unique(ends[0] * self.nodes + ends[1]), self.nodes)
        adjacency = pymetis.CSRAdjacency(tails.searchsorted(np.arange(self.nodes + 1)), heads)
        return np.array(pymetis.part_graph(size, adjacency, vweights=weights)[1], np.int32)

    def owners(self, keys: Keys) -> Array:
        owners: Array = self.parts.take(keys[0])
        return owners

    def prepare(self, reach: float) -> None:
        if reach in self._wanted:
            return
        mine = self.parts == self.network.rank
        reached, hops = mine | (reach == math.inf), 1
        while hops <= reach and (new := reached[self._tails] & ~reached[self._heads]).any():
            reached[self._heads[new]] = True
            hops += 1
        nodes = np.flatnonzero(reached & ~mine)
        wishes = {rank: nodes[rows] for rank, rows in by_rank(self.parts[nodes]).items()}
        self._wanted[reach] = self.network.swap(wishes, "asking for nodes")

    def near(self, keys: Keys, reach: float) -> dict[int, Array]:
        wanted = self._wanted[reach].items()
        return {rank: np.flatnonzero(np.isin(keys[0], nodes)) for rank, nodes in wanted}


def by_rank(ranks: Array) -> dict[int, Array]:
    """The ascending indices of the entries that name each rank."""
    order = np.argsort(ranks, kind="stable")
    present, starts = np.unique(ranks[order], return_index=True)
    return dict(zip(present.tolist(), np.split(order, starts[1:]), strict=False))
