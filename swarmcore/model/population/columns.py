"""The half of `Population` that reads and writes whole columns, and reduces them."""

import typing
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.neighborhoods import Neighborhoods
from swarmcore.model.distributed import entrywise, total_of
from swarmcore.model.engine import GRANTED
from swarmcore.model.population.column_random import Draws
from swarmcore.model.population.column_view import EVERY, ColumnView, as_array, is_whole_column
from swarmcore.model.population.core import PopulationCore

Mask = str | ColumnView | ArrayLike | None  # a group's name, or True or False for each agent


class ColumnAccess:
    def __init__(self, core: PopulationCore) -> None:
        self._core, self.name = core, core.data.name

    def __len__(self) -> int:
        return len(self._core.store)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that can be read."""
        return self._core.column_names()

    def __getitem__(self, name: str) -> ColumnView:
        return ColumnView(self._core.store, self._core.readable(name))

    def __setitem__(self, name: str, values: ColumnView | ArrayLike) -> None:
        if self._core.readable(name) not in self._core.data.fields:
            raise InputError(f"{name!r} changes only through methods, such as place()")
        if is_whole_column(values, self._core.store, name):
            return  # the end of `population[name] += ...`
        array = as_array(values)
        if array.shape not in ((), (len(self),)):
            raise InputError(f"{name} is given shape {array.shape}; give one value, or {len(self)}")
        self._core.store.write(name, EVERY, array)

    @property
    def ids(self) -> NDArray[np.int64]:
        return self._core.store.read("id")

    @property
    def positions(self) -> NDArray[Any]:
        """A copy, with a row for each agent."""
        return self._core.data.index.positions(self._core.store.read)

    def index(self, ids: ArrayLike) -> NDArray[np.intp]:
        """Where these ids stand in the columns: `population["money"][population.index(ids)]`."""
        known, wanted = self.ids, np.asarray(ids)
        for missing in wanted[~np.isin(wanted, known)][:1]:
            raise StateError(f"{self.name!r} has no agent {missing}")
        return np.asarray(np.searchsorted(known, wanted))

    def table(self) -> dict[str, NDArray[Any]]:
        """A copy of every column, and the name of each agent's `kind`."""
        read = self._core.store.read
        table = {"id": self.ids} | self._core.data.index.coordinates(read)
        table |= {name: read(name) for name in self.columns[1:]}
        names = np.array([kind.name for kind in self._core.context.engine.kinds], object)
        return table | {"kind": entrywise(names.take, read("_kind"))}

    def is_kind(self, kind: str | type) -> NDArray[np.bool_]:
        """Which agents have this class or name."""
        wanted = self._core.context.engine.filter(kind).by_kind()
        return typing.cast(
            NDArray[np.bool_], entrywise(wanted.take, self._core.store.read("_kind"))
        )

    def has_won(self) -> NDArray[np.bool_]:
        """Whose claim was granted in the latest `act()`; if self-timed, in its latest turn."""
        return typing.cast(NDArray[np.bool_], self._core.store.read("_outcome") == GRANTED)

    def _values(self, column: str | ColumnView | ArrayLike, where: Mask) -> NDArray[Any]:
        if isinstance(column, str) and where is None:
            return self._core.store.stored(self._core.readable(column))
        values: NDArray[Any] = as_array(self[column] if isinstance(column, str) else column)
        return values if where is None else values[mask_of(self, where)]

    def count(self, where: Mask = None) -> int:
        return len(self) if where is None else int(np.count_nonzero(mask_of(self, where)))

    def sum(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> Any:
        """The exact total of a column, or of any array of one value for each agent."""
        return total_of(self._values(column, where))

    def mean(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> float:
        """NaN if there is nobody."""
        values = self._values(column, where)
        return total_of(values) / len(values) if len(values) else np.nan

    def min(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> Any:
        """Infinity if there is nobody."""
        values = self._values(column, where)
        return values.min().item() + 0 if len(values) else np.inf  # + 0: never -0.0 by row order

    def max(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> Any:
        """Minus infinity if there is nobody."""
        values = self._values(column, where)
        return values.max().item() + 0 if len(values) else -np.inf

    def neighbors(
        self, kind: str | type | None = None, radius: float | None = None
    ) -> Neighborhoods:
        """What every agent would find if it looked now, to be reduced to one value each."""
        return self._core.store.neighbors(kind, radius, self.random)

    @property
    def random(self) -> RandomArray:
        """The usual samplers, with one draw for each agent, keyed by its id."""
        return typing.cast(RandomArray, Draws(self._core.next_draws))


def mask_of(population: ColumnAccess, where: Mask) -> NDArray[np.bool_]:
    mask: NDArray[np.bool_] = as_array(population[where] if isinstance(where, str) else where)
    if mask.dtype != bool or mask.shape != (len(population),):
        raise InputError(
            f"where has shape {mask.shape} and type {mask.dtype}; give a group's name, or "
            f"True or False for each of the {len(population)} agents"
        )
    return mask
