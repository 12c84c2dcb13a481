"""Links on ranks. Each end is held where its agent is, and travels with it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarmcore.cluster.array_layout import Array
from swarmcore.cluster.local_world import LocalWorld
from swarmcore.cluster.shard import END, change_ends
from swarmcore.kernel.errors import StateError
from swarmcore.model.links import Links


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
            raise StateError(f"there is no agent {id}: it was removed, or never existed")
        return numbers

    def _change(self, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike | None) -> None:
        *ids, weight = self._read(sources, targets, weights)
        populations = self._populations(np.column_stack(ids).ravel()).reshape(-1, 2).T
        ends = np.empty(len(weight), END)
        ends["weight"], ends["layer"] = weight, self._number
        for inward in (0, 1):
            ends["holder"], ends["other"], ends["inward"] = ids[inward], ids[1 - inward], inward
            ends["population"] = populations[inward]
            ends["other_population"] = populations[1 - inward]
            change_ends(self.local_world.engine.links, ends, weights is None)
        self.local_world.sync()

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
