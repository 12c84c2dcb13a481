"""Putting rows that are spread over the ranks in the order of their keys, a block at a time.

The blocks are dealt to the ranks in runs: the first rank gets the first few, and so on. In one
round each rank gets one of its blocks, so it never holds more than its own rows and one block.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.cluster.communicator import Communicator
from swarmcore.model import distributed

Array = NDArray[Any]


class Blocks:
    """`keys` are this rank's: ascending, and not negative. Equal keys must be on one rank."""

    def __init__(self, comm: Communicator, keys: Array, count: int) -> None:
        self._comm, self._keys = comm, keys
        cuts = np.searchsorted(keys, self._keys_at(np.arange(0, count, distributed.BLOCK)[1:]))
        starts = comm.sum(cuts, "measuring blocks") if len(cuts) else cuts
        #: Where each block starts, among this rank's rows and among all.
        self._cuts, self._starts = [0, *cuts.tolist(), len(keys)], [0, *starts.tolist()]

    def _keys_at(self, places: Array) -> Array:
        """The key of the row at each of these places in the order, found by bisection."""
        if not len(places):
            return places
        greatest = max(self._comm.all(int(self._keys[-1]) if len(self._keys) else 0, "the keys"))
        low, high = np.zeros(len(places), np.int64), np.full(len(places), greatest, np.int64)
        while (low < high).any():
            middle = low + (high - low) // 2
            counts = self._comm.sum(np.searchsorted(self._keys, middle, "right"), "cutting blocks")
            is_later = counts <= places
            low, high = np.where(is_later, middle + 1, low), np.where(is_later, high, middle)
        return low

    def _rounds(self, takers: int) -> Iterator[tuple[int, dict[int, slice]]]:
        """Where this rank's block starts, and which of this rank's rows go to each rank."""
        count, cuts = len(self._starts), self._cuts
        rounds = -(-count // takers)
        for done in range(rounds):
            dealt = enumerate(range(done, count, rounds))
            rows = {rank: slice(cuts[k], cuts[k + 1]) for rank, k in dealt if cuts[k] < cuts[k + 1]}
            yield self._starts[min(self._comm.rank * rounds + done, count - 1)], rows

    def deal(self, values: Array, takers: int) -> Iterator[tuple[int, Array]]:
        """Deal to the first so many ranks. A round yields a place and a block, maybe empty."""
        for start, rows in self._rounds(takers):
            sent = {rank: (self._keys[each], values[each]) for rank, each in rows.items()}
            if came := self._comm.swap(sent, "streaming a block"):
                keys, entries = map(np.concatenate, zip(*came.values(), strict=True))
                yield start, entries[np.argsort(keys, kind="stable")]
            else:
                yield start, values[:0]

    def places(self) -> Array:
        """Where this rank's rows stand in the order."""
        places = np.empty(len(self._keys), np.int64)
        for start, rows in self._rounds(self._comm.size):
            sent = {rank: self._keys[each] for rank, each in rows.items()}
            answers = {}
            if came := self._comm.swap(sent, "ordering keys"):
                order = np.argsort(np.concatenate(list(came.values())), kind="stable")
                found = np.empty_like(order)
                found[order] = np.arange(start, start + len(order))
                ends = np.cumsum([len(keys) for keys in came.values()])
                answers = dict(zip(came, np.split(found, ends[:-1]), strict=True))
            for rank, answer in self._comm.swap(answers, "placing keys").items():
                places[rows[rank]] = answer
        return places
