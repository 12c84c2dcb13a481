"""How grids and graphs are shared among ranks."""

import importlib.util
import math

import numpy as np

from swarmcore.cluster.array_layout import Array
from swarmcore.cluster.communicator import Communicator
from swarmcore.cluster.partition import BoxPartition, Keys, Partition, by_rank
from swarmcore.cluster.shard import Shard
from swarmcore.spaces.discrete.graph import Graph
from swarmcore.spaces.discrete.grid import Grid
from swarmcore.spaces.discrete.ranges import Anywhere, Offsets
from swarmcore.spaces.discrete.space import CellSpace


class CellPartition(Partition):
    """Its ranges are counted in hops."""

    space: CellSpace

    def sight(self, shard: Shard) -> float:
        return self._hops(shard, "perception")

    def turn_range(self, shard: Shard, duration: float) -> float:
        # An agent can tell which of the cells that it may move to are empty.
        return max(super().turn_range(shard, duration), self._hops(shard, "mobility"))

    def _hops(self, shard: Shard, limit: str) -> float:
        cells = self.space.range(shard.limits.get(limit))
        if isinstance(cells, Offsets):
            return max((sum(map(abs, offset)) for offset in cells.offsets), default=0)
        return math.inf if isinstance(cells, Anywhere) else shard.greatest_of(cells.size)

    def reach(self, turn_range: float, shards: list[Shard]) -> float:
        return math.floor(turn_range) if turn_range < len(self.space) else math.inf


class GridPartition(CellPartition, BoxPartition):
    """In runs of cell ids, so that a rank's part of a field is contiguous."""

    def __init__(self, comm: Communicator, grid: Grid) -> None:
        # Only x leads from the last ids to the first; other axes wrap within a line of cells.
        BoxPartition.__init__(self, comm, ["location_id"], [0], [len(grid)], grid.wrap_by_axis[0])
        self.space = grid

    def reach(self, turn_range: float, shards: list[Shard]) -> float:
        line = math.prod(self.space.shape[1:])  # ids from one line of cells to the next
        return (super().reach(turn_range, shards) + 1) * line


class GraphPartition(CellPartition):
    """The nodes of a graph: by METIS where it is installed, and else in runs of ids."""

    def __init__(self, comm: Communicator, graph: Graph) -> None:
        super().__init__(comm, ["location_id"])
        self.space, self.nodes = graph, len(graph)
        self._tails, self._heads = graph.edges.astype(np.int32).T
        self._assign(np.zeros(self.nodes, np.int64))

    def cut(self, places: list[Keys]) -> None:
        counts = sum(np.bincount(keys[0], minlength=self.nodes) for keys in places)
        self._assign(self.comm.sum(np.asarray(counts), "weighing a graph"))

    def _assign(self, agents: Array) -> None:
        # Empty nodes weigh a little too, so that they are spread over the ranks as well.
        weights = 1 + agents * (16 * self.nodes // max(int(agents.sum()), 1) or 1)
        self.parts = self.comm.first(lambda: self._partition(weights))
        # By reach and rank: our nodes that it needs.
        self._wanted: dict[float, dict[int, Array]] = {}

    def _partition(self, weights: Array) -> Array:
        size = self.comm.size
        if importlib.util.find_spec("pymetis") is None or self.nodes < 2 * size:
            return np.array((weights.cumsum() - weights / 2) * size / weights.sum(), np.int32)
        import pymetis

        ends = np.concatenate([[self._tails, self._heads], [self._heads, self._tails]], axis=1)
        ends = ends[:, ends[0] != ends[1]].astype(np.int64)  # METIS needs both ways, and no loops
        tails, heads = np.divmod(np.unique(ends[0] * self.nodes + ends[1]), self.nodes)
        adjacency = pymetis.CSRAdjacency(tails.searchsorted(np.arange(self.nodes + 1)), heads)
        return np.array(pymetis.part_graph(size, adjacency, vweights=weights)[1], np.int32)

    def owners(self, keys: Keys) -> Array:
        owners: Array = self.parts.take(keys[0])
        return owners

    def prepare(self, reach: float) -> None:
        if reach in self._wanted:
            return
        mine = self.parts == self.comm.rank
        reached, hops = mine | (reach == math.inf), 1
        while hops <= reach and (new := reached[self._tails] & ~reached[self._heads]).any():
            reached[self._heads[new]] = True
            hops += 1
        nodes = np.flatnonzero(reached & ~mine)
        requests = {rank: nodes[rows] for rank, rows in by_rank(self.parts[nodes]).items()}
        self._wanted[reach] = self.comm.swap(requests, "asking for nodes")

    def near(self, keys: Keys, reach: float) -> dict[int, Array]:
        wanted = self._wanted[reach].items()
        return {rank: np.flatnonzero(np.isin(keys[0], nodes)) for rank, nodes in wanted}
