"""One space on ranks: its partition, what is in it, and when to cut it anew."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array
from swarmcore.cluster.partition import Keys, Partition
from swarmcore.cluster.shard import Shard
from swarmcore.model import distributed

IMBALANCE = 1.1  # of the busiest rank's agents to the mean, beyond which the space is cut anew
LONGEST_PAUSE = 64  # the most chances to cut that are skipped, while cutting does not help
MOST_BATCHES = 8  # of one migration; each costs a pass over all rows


class Domain:
    def __init__(self, partition: Partition) -> None:
        self.comm, self.partition = partition.comm, partition
        self.shards: list[Shard] = []
        self.fields: list[Any] = []  # see model/cells/distributed_fields.py
        self.placed_at: object = None  # the world's state when all were last on their own ranks
        self._pause = self._pause_left = 0

    def keys(self, shard: Shard) -> Keys:
        return [shard.array(name) for name in self.partition.columns]

    def misplaced(self) -> Iterator[dict[Shard, tuple[Array, Array]]]:
        """The rows that belong to other ranks, and those ranks, after any new cut.

        Many come in several batches, since they are copied three times on their way. The last rows
        come first, so that the others keep their numbers when those have left.
        """
        misplaced, loads, count = self._count()
        self._pause_left = max(self._pause_left - 1, 0)
        if _is_uneven(loads) and not self._pause_left:
            self.partition.cut([self.keys(shard) for shard in self.shards])
            for field in self.fields:
                field.follow_cut()
            misplaced, loads, count = self._count()
            self._pause = min(2 * self._pause + 1, LONGEST_PAUSE) if _is_uneven(loads) else 0
            self._pause_left = self._pause
        batches = min(1 + count // (self.comm.size * distributed.BLOCK), MOST_BATCHES)
        for k in reversed(range(batches)):
            yield {
                shard: (_batch(rows, k, batches), _batch(owners, k, batches))
                for shard, (rows, owners) in misplaced.items()
            }

    def _count(self) -> tuple[dict[Shard, tuple[Array, Array]], Array, int]:
        """The misplaced rows, each rank's agents after they have moved, and how many move."""
        misplaced, loads = {}, np.zeros(self.comm.size, np.int64)
        for shard in self.shards:
            keys = self.keys(shard)
            rows = self.partition.outside(keys)
            misplaced[shard] = rows, self.partition.owners([key[rows] for key in keys])
            loads += np.bincount(misplaced[shard][1], minlength=len(loads))
            loads[self.comm.rank] += len(keys[0]) - len(rows)
        count = sum(len(rows) for rows, _ in misplaced.values())
        totals = self.comm.sum(np.append(loads, count), "counting agents")
        return misplaced, totals[:-1], int(totals[-1])


def _batch(values: Array, number: int, batches: int) -> Array:
    return values[len(values) * number // batches : len(values) * (number + 1) // batches]


def _is_uneven(loads: Array) -> bool:
    return bool(loads.max() > max(IMBALANCE * loads.mean(), math.ceil(loads.mean())))
