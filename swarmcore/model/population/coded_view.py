"""A column of categories, of references or of `int | None`, as world code holds it."""

import enum
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.codings import Categories, Coding, check_issued
from swarmcore.model.distributed import entrywise
from swarmcore.model.population.column_view import EVERY, ColumnView
from swarmcore.model.population.store import PopulationStore
from swarmcore.model.table import Column

ISIN_PARAMETERS = ("element", "test_elements", "assume_unique", "invert")


def encoded(column: Column, values: Any) -> Any:
    """The codes of one value, or of an array of any sort."""
    return entrywise(column.encode, values.copy() if isinstance(values, ColumnView) else values)


class CodedView(ColumnView):
    """It reads and writes values, not their codes. `==` with one value compares the codes."""

    __slots__ = ()

    @property
    def _column(self) -> Column:
        return self._store.population.fields[self._name]

    @property
    def _coding(self) -> Coding:
        assert self._column.coding is not None
        return self._column.coding

    @property
    def name(self) -> str:
        return self._name

    def is_all_of(self, store: PopulationStore) -> bool:
        return super()._is_whole(store)

    def _decoded(self, codes: Any) -> Any:
        if np.ndim(codes) == 0:
            return codes if self._coding.is_reference else self._coding.decode(int(codes))
        return entrywise(self._coding.decode_array, codes)

    def copy(self) -> NDArray[Any]:
        values: NDArray[Any] = self._decoded(super().copy())
        return values

    __copy__ = copy

    def _as_index(self) -> NDArray[Any]:
        if self._coding.is_reference:
            own = f"pop[{self._name!r}]"
            raise InputError(
                f"{self._name!r} holds ids or None, but a column is indexed by position; with "
                f"`has = {own} != None`, index it by `pop.index({own}[has])`, calling index() on "
                "the population that is referred to"
            )
        return self.copy()

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        is_raw = not (index is None or index is Ellipsis or isinstance(index, slice | tuple))
        return self._decoded(found) if is_raw else found

    def __setitem__(self, index: Any, values: Any) -> None:
        codes = encoded(self._column, values)
        check_issued(self._coding, codes, self._store.engine.next_id, self._name)
        super().__setitem__(index, codes)

    def __eq__(self, other: Any) -> Any:
        store, is_name = self._check(), type(other) is str or isinstance(other, enum.Enum)
        if is_name and type(store) is PopulationStore and self._indices is EVERY:
            mask = store.where_equal(self._name, other)
            if mask is not None:
                return mask
        codes = super().copy()
        if other is None and self._coding.is_reference:
            return ~self._are_present(codes)
        if other is None and self._coding.none is None:
            return codes != codes
        return codes == encoded(self._column, other)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        """`np.isin` takes categories as `==` does. Other functions work as for any sequence."""
        if function is np.isin and isinstance(self._coding, Categories):
            given = dict(zip(ISIN_PARAMETERS, args, strict=False)) | options
            wanted = given.pop("test_elements")
            if given.pop("element") is self and not isinstance(wanted, ColumnView):
                wanted = list(wanted) if isinstance(wanted, set | frozenset) else wanted
                return np.isin(super().copy(), encoded(self._column, wanted), **given)
        others = tuple(cls for cls in types if cls is not CodedView)
        return np.empty(0).__array_function__(function, others, args, options)

    def _are_present(self, ids: Any) -> Any:
        populations = self._store.engine.world.populations.values()
        living = np.concatenate([np.asarray(population.ids) for population in populations])
        return entrywise(lambda each: np.isin(each, living), ids)

    def _is_whole(self, store: PopulationStore) -> bool:
        return False  # or arithmetic would go straight to the codes

    __iadd__, __isub__ = NDArrayOperatorsMixin.__iadd__, NDArrayOperatorsMixin.__isub__
    __imul__, __itruediv__ = NDArrayOperatorsMixin.__imul__, NDArrayOperatorsMixin.__itruediv__
    __iand__, __ior__ = NDArrayOperatorsMixin.__iand__, NDArrayOperatorsMixin.__ior__
