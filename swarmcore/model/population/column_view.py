"""A column as world code holds it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from swarmcore.kernel.arguments import all_present, by_position
from swarmcore.model.distributed import Distributed, frozen
from swarmcore.model.population.store import PopulationStore

EVERY = slice(None)
NUMBERS = (int, float, np.number, np.bool_)


def _is_plain(value: Any) -> bool:
    """Whether NumPy itself computes with this operand, and no `__array_ufunc__` has a say."""
    return (
        (cls := type(value)) is int
        or cls is float
        or cls is np.ndarray
        or (isinstance(value, NUMBERS) and not hasattr(value, "__array_ufunc__"))
    )


# The operators below do what the mixin's do through `__array_ufunc__`, in half the time.


def _operator(ufunc: np.ufunc) -> Callable[..., Any]:
    def operate(self: "ColumnView", other: Any) -> Any:
        if _is_plain(other):
            return ufunc(self.copy(), other)
        if type(other) is ColumnView:
            return ufunc(self.copy(), other.copy())
        if getattr(other, "__array_ufunc__", True) is None:
            return NotImplemented
        return ufunc(self, by_position(other))

    return operate


def _in_place_operator(ufunc: np.ufunc) -> Callable[..., Any]:
    def operate(self: "ColumnView", other: Any) -> Any:
        store, other = self._check(), by_position(other)
        if self._indices is not EVERY:
            return ufunc(self, other, out=(self,))
        if type(other) is np.ndarray:
            values = store.read(self._name)
            store.write(self._name, EVERY, ufunc(values, other, out=values))
            return self
        if type(other) is ColumnView and other._is_whole(store):
            other = store.local.stored(other._name)
        elif not _is_plain(other):
            return ufunc(self, other, out=(self,))
        values = store.local.stored(self._name, True)  # the order of the rows does not matter
        ufunc(values, other, values)
        return self

    return operate


class ColumnView(NDArrayOperatorsMixin):
    """One value for each agent, in id order. Use it as an array; writes go to the population.

    It holds no values itself, which is how it can raise once agents have acted, come or gone.
    """

    __slots__ = ("_indices", "_name", "_store", "_version")

    def __init__(self, store: PopulationStore, name: str, indices: Any = EVERY) -> None:
        self._store, self._name, self._indices = store, name, indices
        self._version = store.version

    def _check(self) -> PopulationStore:
        store = self._store
        if store.version != self._version:
            store.check_version(self._version, f"column {self._name!r}")
        return store

    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __add__, __iadd__ = _operator(np.add), _in_place_operator(np.add)
    __sub__, __isub__ = _operator(np.subtract), _in_place_operator(np.subtract)
    __mul__, __imul__ = _operator(np.multiply), _in_place_operator(np.multiply)
    __truediv__, __itruediv__ = _operator(np.divide), _in_place_operator(np.divide)
    __and__, __iand__ = _operator(np.bitwise_and), _in_place_operator(np.bitwise_and)
    __or__, __ior__ = _operator(np.bitwise_or), _in_place_operator(np.bitwise_or)

    def _select(self, index: Any) -> Any:
        index = index._as_index() if isinstance(index, ColumnView) else by_position(index)
        return index if self._indices is EVERY else self._indices[index]

    def _as_index(self) -> NDArray[Any]:
        return self.copy()

    def copy(self) -> NDArray[Any]:
        """The values as an ordinary array, which may be kept."""
        return self._check().read(self._name, self._indices)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> NDArray[Any]:
        return self.copy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        values = np.asarray(self.copy(), dtype)
        values.setflags(write=bool(copy))  # a write to what seems a view would be lost
        return values

    def __len__(self) -> int:
        store = self._check()
        return len(store if self._indices is EVERY else self._indices)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.copy())

    def __bool__(self) -> bool:
        return bool(self.copy())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            indices = np.arange(*index.indices(len(self)))
            return type(self)(self._store, self._name, self._select(indices))
        if index is None or index is Ellipsis or isinstance(index, tuple):
            return np.asarray(self)[index]
        return self._check().read(self._name, self._select(index))

    def __setitem__(self, index: Any, values: Any) -> None:
        self._check().write(self._name, self._select(index), as_array(values))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(as_array(self), name)

    def fill(self, value: Any) -> None:
        self[:] = value

    def _is_whole(self, store: PopulationStore) -> bool:
        return self._check() is store and self._indices is EVERY

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        inputs = tuple(map(by_position, inputs))
        if method == "__call__" and not options:
            return ufunc(*[v.copy() if isinstance(v, ColumnView) else v for v in inputs])

        outputs = options.get("out", ())
        if method == "at":
            outputs = inputs[:1]
        elif (
            method == "__call__"
            and ufunc.signature is None
            and len(options) == len(outputs) == 1
            and outputs[0] is self
            and all(
                value._is_whole(self._store)
                if isinstance(value, ColumnView)
                else np.isscalar(value)
                for value in (self, *inputs)
            )
        ):
            # Row by row within one table, so the order of the rows does not matter.
            stored = self._store.local.stored
            arrays = [stored(v._name) if isinstance(v, ColumnView) else v for v in inputs]
            ufunc(*arrays, out=stored(self._name, True))
            return self

        copies: dict[int, NDArray[Any]] = {}

        def plain(value: Any) -> Any:
            if isinstance(value, ColumnView):
                if id(value) not in copies:
                    copies[id(value)] = value.copy()
                return copies[id(value)]
            return value

        options = {k: tuple(map(plain, v)) if k == "out" else plain(v) for k, v in options.items()}
        result = getattr(ufunc, method)(*map(plain, inputs), **options)
        for output in outputs:
            if isinstance(output, ColumnView):
                output[:] = copies[id(output)]
        return outputs[0] if len(outputs) == 1 and method != "at" else result

    def __repr__(self) -> str:
        if self._version != self._store.version:
            return f"<column {self._name!r}, no longer valid>"
        return f"<column {self._name!r}: {self.copy()}>"


def as_array(values: Any) -> Any:
    """As `np.asarray`, but an array that is distributed over ranks is not gathered."""
    if isinstance(values, ColumnView):
        return frozen(values.copy())
    return values if isinstance(values, Distributed) else np.asarray(all_present(values))


def is_whole_column(values: Any, store: PopulationStore, name: str) -> bool:
    return isinstance(values, ColumnView) and values._name == name and values._is_whole(store)
