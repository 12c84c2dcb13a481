"""`population.neighbors()` on ranks. Each reduction brings in the ghosts, and lets them go."""

import copy
from collections.abc import Callable
from functools import partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array, ArrayLayout, find
from swarmcore.cluster.distributed_array import DistributedArray, own_entries
from swarmcore.cluster.ghosts import with_ghosts
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.codings import default_operand
from swarmcore.model.agents.neighborhoods import PickedColumns, decode_picked, read_operands
from swarmcore.model.population.column_view import as_array
from swarmcore.model.population.store import changes_in

GEOMETRY = ("id", "dx", "dy", "dz", "distance")
EXACT = 2**53  # from here up, floats skip integers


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

    def where(self, column: str, test: str = "!=", value: Any = ...) -> "DistributedNeighborhoods":
        self.check()
        if value is ...:
            value = default_operand(self.store.engine.codings.get(column, set()), column)
        value = as_array(read_operands(value)).copy()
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
        arrays = _joined(layout, found if isinstance(found, tuple) else (found,))
        return arrays if isinstance(found, tuple) else arrays[0]

    def _reduce(self, how: str, *columns: str) -> Any:
        return self._run(lambda near: getattr(near, how)(*columns))

    def check_visible(self, name: str) -> None:
        self._run(lambda near: np.zeros(len(near.nearest()[name])))

    count = partialmethod(_reduce, "count")
    sum = partialmethod(_reduce, "sum")
    mean = partialmethod(_reduce, "mean")
    min = partialmethod(_reduce, "min")
    max = partialmethod(_reduce, "max")

    def nearest(self) -> "DistributedPicks":
        return DistributedPicks(self, self._run(lambda near: _geometry(near.nearest())))

    def choice(self) -> "DistributedPicks":
        return DistributedPicks(self, self._run(lambda near: _geometry(near.choice())))


def _joined(layout: ArrayLayout, parts: tuple[Array, ...]) -> tuple[Any, ...]:
    """Arrays of which these are this rank's parts. One with large integers anywhere is gathered."""

    def gathered(part: Array) -> Array:
        whole = np.empty(layout.shape, object)
        for places, values in layout.comm.all((layout.positions, part), "gathering integers"):
            whole[places] = values
        return whole

    flags = layout.comm.all([part.dtype == object for part in parts], "looking for large integers")
    return tuple(
        gathered(part) if any(has_objects) else DistributedArray(layout, part)
        for part, *has_objects in zip(parts, *flags, strict=True)
    )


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
        self._neighborhoods.check_visible(name)
        store = self._neighborhoods.store
        ids = own_entries(self.id, store.layout)
        values: Array = np.full(len(ids), np.nan)
        for shard in store.domain.shards:
            if shard.has_column(name):
                other = store.engine.transport.stores[shard.population.number]
                places, found = find(other.read("id").whole(), ids)
                picked = other.read(name).whole()[places[found]]
                values[found] = picked.astype(float)
                large = (picked >= EXACT) | (picked <= -EXACT) if picked.dtype == np.int64 else []
                if np.any(large):
                    values = values.astype(object)
                    values[np.flatnonzero(found)[large]] = picked[large]
        return _joined(store.layout, (decode_picked(store.engine, name, values),))[0]
