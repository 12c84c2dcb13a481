"""`population.neighbors()` on ranks. Each reduction brings in the ghosts, and lets them go."""

import copy
from collections.abc import Callable
from functools import partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array, find
from swarmcore.cluster.distributed_array import DistributedArray, own_entries
from swarmcore.cluster.ghosts import with_ghosts
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.neighborhoods import PickedColumns
from swarmcore.model.population.column_view import as_array
from swarmcore.model.population.store import changes_in

GEOMETRY = ("id", "dx", "dy", "dz", "distance")


class DistributedNeighborhoods:
    """Has the methods of Neighborhoods. `store` is a DistributedStore."""

    def __init__(self, store: Any, kind: Any, radius: Any, random: Any) -> None:
        self.store, self._query, self._random = store, (kind, radius), random
        self._version = changes_in(store.engine)
        self.narrowing: list[tuple[str, tuple[Any, ...]]] = []

    def check(self) -> None:
        if self._version != changes_in(self.store.engine):
            raise StateError(
                "these neighbours are from before the last phase, birth or death; ask again"
            )

    def _narrowed(self, method: str, *args: Any) -> "DistributedNeighborhoods":
        neighborhoods = copy.copy(self)
        neighborhoods.narrowing = [*self.narrowing, (method, args)]
        return neighborhoods

    def within(self, radius: float) -> "DistributedNeighborhoods":
        return self._narrowed("within", radius)

    def where(self, column: str, test: str = "!=", value: Any = 0) -> "DistributedNeighborhoods":
        self.check()
        value = as_array(value).copy()
        if value.shape not in ((), (count := len(self.store),)):
            raise InputError(f"value has shape {value.shape}; give one value, or {count}")
        return self._narrowed("where", column, test, value)

    def _run(self, reduce: Callable[[Any], Any]) -> Any:
        self.check()
        store = self.store
        store.local_world.migrate_all(store.domain)
        layout = store.layout

        def integer(low: int, limits: Array) -> Array:
            return self._random.integer(low, DistributedArray(layout, limits)).local  # type: ignore[no-any-return]

        near = store.local.neighbors(*self._query, SimpleNamespace(integer=integer))
        for method, (*args, last) in self.narrowing:
            near = getattr(near, method)(*args, own_entries(last, layout))
        sight = store.domain.partition.sight(store.shard)
        with with_ghosts(store.local_world, store.domain, sight):
            found = reduce(near)
        if isinstance(found, tuple):
            return tuple(DistributedArray(layout, each) for each in found)
        return DistributedArray(layout, found)

    def _reduce(self, how: str, *columns: str) -> Any:
        return self._run(lambda near: getattr(near, how)(*columns))

    count = partialmethod(_reduce, "count")
    sum = partialmethod(_reduce, "sum")
    mean = partialmethod(_reduce, "mean")
    min = partialmethod(_reduce, "min")
    max = partialmethod(_reduce, "max")

    def nearest(self) -> "DistributedPicks":
        return DistributedPicks(self, self._run(lambda near: _geometry(near.nearest())))

    def choice(self) -> "DistributedPicks":
        return DistributedPicks(self, self._run(lambda near: _geometry(near.choice())))


def _geometry(picks: Any) -> tuple[Array, ...]:
    return tuple(picks[name] for name in GEOMETRY)


class DistributedPicks(PickedColumns):
    """The ghosts are gone by now, so a column is looked up by id."""

    def __init__(self, neighborhoods: DistributedNeighborhoods, geometry: tuple[Any, ...]) -> None:
        self._neighborhoods = neighborhoods
        self._geometry = dict(zip(GEOMETRY, geometry, strict=True))
        self.dims = neighborhoods.store.population.index.dims

    def __getitem__(self, name: str) -> Any:
        self._neighborhoods.check()
        if name in self._geometry:
            return self._geometry[name].copy()
        self._neighborhoods.sum(name)  # which refuses a column that neighbours cannot see
        ids: Any = self.id  # a DistributedArray
        store = self._neighborhoods.store
        values = np.full(len(ids.local), np.nan)
        for shard in store.domain.shards:
            if shard.has_column(name):
                other = store.engine.transport.stores[shard.population.number]
                places, found = find(other.read("id").whole(), ids.local)
                values[found] = other.read(name).whole()[places[found]]
        return DistributedArray(ids.layout, values)
