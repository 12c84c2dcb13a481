"""Links on ranks. Each end is held where its agent is, and travels with it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarmcore.cluster.array_layout import Array, ArrayLayout, find
from swarmcore.cluster.blocks import Blocks
from swarmcore.cluster.distributed_array import DistributedArray
from swarmcore.cluster.local_world import LocalWorld
from swarmcore.cluster.partition import by_rank
from swarmcore.cluster.shard import END, change_ends
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model import distributed
from swarmcore.model.links import Links
from swarmcore.model.population.store import PopulationStore
from swarmcore.model.snapshot.shares.stored_array import rows_of

COLUMNS = ("source", "target", "weight")


class DistributedLinks(Links):
    def __init__(self, engine: Any, name: str, directed: bool) -> None:
        self.local_world: LocalWorld = engine.transport.local

    def _arrows(self) -> int:
        counts = self.local_world.link_counts
        return counts[self._number] if self._number < len(counts) else 0

    def _populations(self, ids: Array) -> Array:
        numbers = np.zeros(len(ids), np.int64)
        for number, shard in self.local_world.shards.items():
            numbers[shard.rows_of(ids) >= 0] = 1 + number
        numbers = self.local_world.comm.sum(numbers, "finding the ends of links") - 1
        for id in ids[numbers < 0][:1]:
            raise _missing(id)
        return numbers

    def _change(self, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike | None) -> None:
        *ids, weight = self._read(sources, targets, weights)
        populations = self._populations(np.column_stack(ids).ravel()).reshape(-1, 2).T
        for inward in (0, 1):
            ends = self._records(ids, populations, weight, inward)
            change_ends(self.local_world.engine.links, ends, weights is None)
        self.local_world.sync()

    def _records(self, ids: Any, populations: Any, weight: Array, inward: int) -> Array:
        """One end of each link. `ids` and `populations` are the sources' and then the targets'."""
        ends = np.empty(len(weight), END)
        ends["weight"], ends["layer"] = weight, self._number
        ends["holder"], ends["other"], ends["inward"] = ids[inward], ids[1 - inward], inward
        ends["population"], ends["other_population"] = populations[inward], populations[1 - inward]
        return ends

    def _ends(self, id: int, inward: bool) -> Array:
        self.local_world.engine.check_idle()
        shards = self.local_world.shards.values()
        here = any(shard.rows_of(np.array([id]))[0] >= 0 for shard in shards)
        for ends in self.local_world.comm.all(super()._ends(id, inward) if here else None, "links"):
            if ends is not None:
                return ends.copy()
        return super()._ends(id, inward)  # which raises

    def table(self) -> dict[str, Array]:
        tables = self.local_world.comm.all(super().table(), "listing links")
        whole = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        order = np.argsort(whole["source"], kind="stable")
        return {name: values[order] for name, values in whole.items()}

    def state(self) -> dict[str, Any]:
        """The table, of which each rank has the links that start at its agents."""
        comm, own, count = self.local_world.comm, super().table(), self._arrows()
        layout = ArrayLayout(comm, Blocks(comm, own["source"], count).places(), (count,))
        return {name: DistributedArray(layout, values) for name, values in own.items()}

    def restore(self, state: dict[str, Any]) -> None:
        """The ranks read the table in turns of a block each, and send each end to its agent."""
        comm, count, block = self.local_world.comm, len(state["source"]), distributed.BLOCK
        if any(state[name].shape != (count,) for name in COLUMNS):
            raise InputError(f"the stored links of {self.name!r} are damaged")
        with comm.together("restoring links"):
            directory = Directory(self.local_world)
            for start in range(0, count, block * comm.size):
                rows = slice(start + block * comm.rank, start + block * (comm.rank + 1))
                *ids, weight = self._read(*(rows_of(state[name], rows) for name in COLUMNS))
                ranks, populations = zip(*map(directory.look_up, ids), strict=True)
                for inward in (0, 1):
                    ends = self._records(ids, populations, weight, inward)
                    sent = {rank: ends[which] for rank, which in by_rank(ranks[inward]).items()}
                    for came in comm.swap(sent, "placing links").values():
                        change_ends(self.local_world.engine.links, came, False)
        self.local_world.sync()


class Directory:
    """The rank and population of each agent. A hash of its id says which rank keeps the entry."""

    def __init__(self, local_world: LocalWorld) -> None:
        self._comm = local_world.comm
        stores = [
            (number, PopulationStore(local_world.engine, shard.population).read("id"))
            for number, shard in local_world.shards.items()
        ]
        ids = np.concatenate([np.empty(0, np.int64), *(ids for _, ids in stores)])
        numbers = np.repeat(np.array([n for n, _ in stores], np.uint8), [len(i) for _, i in stores])
        sent = {rank: (ids[rows], numbers[rows]) for rank, rows in self._keepers(ids).items()}
        came = {self._comm.rank: (ids[:0], numbers[:0])} | self._comm.swap(sent, "listing agents")
        ids, numbers = map(np.concatenate, zip(*came.values(), strict=True))
        ranks = np.repeat(np.array(list(came), np.int32), [len(i) for i, _ in came.values()])
        order = np.argsort(ids, kind="stable")
        self._ids, self._ranks, self._numbers = ids[order], ranks[order], numbers[order]

    def _keepers(self, ids: Array) -> dict[int, Array]:
        hashes = ids.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
        return by_rank((hashes % np.uint64(self._comm.size)).astype(np.int32))

    def look_up(self, ids: Array) -> tuple[Array, Array]:
        """The ranks and populations of these agents. All ranks must ask together."""
        keepers, answers = self._keepers(ids), {}
        questions = {rank: ids[rows] for rank, rows in keepers.items()}
        for rank, wanted in self._comm.swap(questions, "asking for agents").items():
            places, found = find(self._ids, wanted)
            for id in wanted[~found][:1]:
                raise _missing(id)
            answers[rank] = self._ranks[places], self._numbers[places]
        ranks, numbers = np.empty(len(ids), np.int32), np.empty(len(ids), np.uint8)
        for rank, answer in self._comm.swap(answers, "finding agents").items():
            ranks[keepers[rank]], numbers[keepers[rank]] = answer
        return ranks, numbers


def _missing(id: int) -> StateError:
    return StateError(f"there is no agent {id}: it was removed, or never existed")
