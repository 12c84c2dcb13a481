"""The array that world code gets on ranks, in place of a column or a field.

World code runs on every rank, and must see what it would in one process. So whatever goes entry by
entry, or is a total that no order can change, is done on this rank's part. Anything else first
gathers the whole array, and uses that from then on. That is slower, and never wrong.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from swarmcore.cluster.array_layout import Array, ArrayLayout
from swarmcore.cluster.operands import checksum
from swarmcore.kernel.exact import exact_sum, merge_sums, partial_sum
from swarmcore.model.distributed import Distributed
from swarmcore.model.population.column_view import EVERY, ColumnView

# Functions that go entry by entry, with how many arrays they take.
ENTRYWISE: dict[Any, int] = {np.where: 3, np.clip: 3, np.isclose: 2} | dict.fromkeys(
    [np.copy, np.nan_to_num, np.round, np.zeros_like, np.ones_like], 1
)
ALONG_ROWS = {np.linalg.norm, np.sum, np.mean, np.min, np.max, np.any, np.all, np.argmin, np.argmax}
TOTALS = {np.any, np.all, np.min, np.max, np.sum, np.count_nonzero}


class DistributedArray(NDArrayOperatorsMixin, Distributed):
    origin = 0  # a checksum of what it was worked out from, as far as that is known

    def __init__(self, layout: ArrayLayout, local: Array) -> None:
        self.layout, self.local = layout, local
        self._whole: Array | None = None

    @property
    def is_whole(self) -> bool:
        return self._whole is not None

    def whole(self) -> Array:
        if self._whole is None:
            self._whole = self.layout.whole(self.local)
        return self._whole

    # As an array

    @property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        return self.local.dtype

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.layout.shape + self.local.shape[1:]

    @property
    def ndim(self) -> int:
        return self.layout.dims + self.local.ndim - 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.whole())

    def __bool__(self) -> bool:
        return bool(self.whole())

    def __contains__(self, value: Any) -> bool:
        return value in self.whole()

    def __str__(self) -> str:
        return str(self.whole())

    def __format__(self, spec: str) -> str:
        return format(self.whole(), spec)

    def __reduce__(self) -> Any:
        return self.whole().__reduce__()

    def __repr__(self) -> str:
        return f"<array of {self.dtype}, of which this rank has {len(self.local)} entries>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.whole(), dtype, copy=copy) if copy else np.asarray(self.whole(), dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        if getattr(np, name, None) in {*ALONG_ROWS, *TOTALS, np.clip, np.round}:
            return lambda *args, **options: getattr(np, name)(self, *args, **options)
        return getattr(self.whole(), name)

    def copy(self) -> Any:
        return self.entrywise(np.ndarray.copy)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy()

    def astype(self, dtype: DTypeLike, **options: Any) -> Any:
        if options or np.dtype(dtype).kind not in "biuf":  # the width of text follows its content
            return self.whole().astype(dtype, **options)
        return self.entrywise(lambda part: part.astype(dtype))

    def __getitem__(self, index: Any) -> Any:
        if self._is_by_row(index):
            return DistributedView(self, index)
        if (mask := self.mask_in(index)) is not None:
            return DistributedArray(self.layout.where(mask), self.local[mask])
        return self.whole()[gathered(index)]

    def __setitem__(self, index: Any, values: Any) -> None:
        if not self.put(index, values):
            self.whole()[gathered(index)] = gathered(values)

    def put(self, index: Any, values: Any) -> bool:
        """Assign without gathering, if that can be done."""
        if not self.is_whole and (index is Ellipsis or (type(index) is slice and index == EVERY)):
            index, layout, ndim = EVERY, self.layout, self.ndim
        elif self._is_by_row(index):
            layout, ndim = self.layout, self.local[index].ndim
        elif (index := self.mask_in(index)) is not None:
            layout, ndim = self.layout.where(index), self.local.ndim
        else:
            return False
        if (part := part_of(values, layout, ndim)) is not None:
            self.local[index] = part
        return part is not None

    def _is_by_row(self, index: Any) -> bool:
        """Whether an index keeps every row, as in `points[:, 0]`."""
        return (
            not self.is_whole
            and self.layout.dims == 1
            and type(index) is tuple
            and all(each is None or type(each) in (int, slice) for each in index)
            and index[:1] == (EVERY,)
        )

    def mask_in(self, index: Any) -> Array | None:
        """This rank's part of a boolean mask over this array; None for any other index."""
        is_array = isinstance(index, np.ndarray | DistributedArray | ColumnView)
        if self.is_whole or not is_array or index.dtype != bool or index.shape != self.layout.shape:
            return None
        mask: Array | None = part_of(index, self.layout, self.layout.dims)
        return mask

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        outputs = options.get("out", ())
        if any(isinstance(value, ColumnView) for value in (*inputs, *outputs)):
            return NotImplemented
        if method == "__call__" and ufunc.signature is None and options.keys() <= {"out", "dtype"}:
            result = _by_entry(ufunc, inputs, options)
            if result is not None:
                return result
        result = getattr(ufunc, method)(*gathered(inputs), **gathered(options))
        return outputs[0] if len(outputs) == 1 else result

    def __array_function__(self, fn: Any, types: Any, args: Any, options: Any) -> Any:
        result = None if self.is_whole else self._in_parts(fn, args, options)
        return fn(*gathered(args), **gathered(options)) if result is None else result

    def _in_parts(self, fn: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Apply a NumPy function without gathering; None if that cannot be done."""
        if len(args) == ENTRYWISE.get(fn) and all(map(np.isscalar, options.values())):
            return _by_entry(fn, args, options)
        if fn is np.column_stack and all(np.ndim(each) == 1 for each in args[0]):
            return _by_entry(lambda *columns: fn(columns), tuple(args[0]), {})
        if len(args) != 1 or args[0] is not self:
            return None
        if fn in (np.shape, np.ndim, np.size) and not options:
            return getattr(self, fn.__name__)
        by_row = self.layout.dims == 1 and self.ndim == 2 and options in ({"axis": 1}, {"axis": -1})
        if fn in ALONG_ROWS and by_row:
            return DistributedArray(self.layout, fn(self.local, axis=1))
        is_exact = self.dtype.kind in ("biu" if fn is np.sum else "biuf")
        if fn in TOTALS and is_exact and not options:
            mine = [fn(self.local)] if self.local.size else []
            parts = [x for each in self.layout.comm.all(mine, "a total") for x in each]
            return (np.sum if fn is np.count_nonzero else fn)(parts) if parts else fn(self.local)
        return None

    # For the model

    def entrywise(self, fn: Callable[[Array], Array]) -> Any:
        if self.is_whole:
            return fn(self.whole())
        result = DistributedArray(self.layout, fn(self.local))
        result.origin = self.origin
        return result

    def total(self) -> Any:
        if self.is_whole:
            return exact_sum(self.whole())
        return merge_sums(self.layout.comm.all(partial_sum(self.local), "an exact sum"))

    def blocks(self) -> Iterator[Array]:
        if not self.is_whole:
            yield from (block for _, block in self.layout.blocks(self.local, 1))
        elif self.layout.comm.rank == 0:
            yield self.whole().reshape(-1)

    def own_blocks(self) -> Iterator[tuple[int, Array]]:
        if self.is_whole:
            return ((0, block) for block in self.blocks())
        return self.layout.blocks(self.local, self.layout.comm.size)

    def from_first(self, value: Any) -> Any:
        return self.layout.comm.first(lambda: value)


class DistributedView(DistributedArray):
    """Some columns of a distributed array. Gathering either gathers both."""

    def __init__(self, base: DistributedArray, index: Any) -> None:
        super().__init__(base.layout, base.local[index])
        self._base, self._index = base, index

    @property
    def is_whole(self) -> bool:
        return self._base.is_whole

    def whole(self) -> Array:
        view: Array = self._base.whole()[self._index]
        return view


def gathered(value: Any) -> Any:
    """Arguments, with each distributed array gathered into an ordinary one."""
    if type(value) in (list, tuple):
        return type(value)(map(gathered, value))
    if type(value) is dict:
        return {key: gathered(item) for key, item in value.items()}
    return value.whole() if isinstance(value, DistributedArray) else value


def _plain(value: Any) -> Any:
    value = value.copy() if isinstance(value, ColumnView) else value
    return value.whole() if isinstance(value, DistributedArray) and value.is_whole else value


def part_of(value: Any, layout: ArrayLayout, ndim: int) -> Any:
    """The part of an operand that lines up with this rank's part of an array, or None."""
    value = _plain(value)
    if isinstance(value, DistributedArray):
        fits = value.ndim == ndim and value.layout.dims == layout.dims
        return layout.taken_from(value.layout, value.local) if fits else None
    layout.comm.operands.note(array := np.asarray(value))
    if value is None or array.ndim <= ndim - layout.dims:
        return value
    fits = array.ndim == ndim and array.shape[: layout.dims] == layout.shape
    return layout.own(array) if fits else None


def _by_entry(fn: Any, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Apply a function to this rank's entries alone; None if the arrays do not line up."""
    inputs, outputs = tuple(map(_plain, inputs)), options.get("out", ())
    shares = outputs or [value for value in inputs if isinstance(value, DistributedArray)]
    if len(outputs) > 1 or not shares or not isinstance(_plain(shares[0]), DistributedArray):
        return None
    lead = max(shares, key=lambda share: (share.ndim, share.layout.serial))
    parts = [part_of(value, lead.layout, lead.ndim) for value in inputs]
    if any(part is None and value is not None for part, value in zip(parts, inputs, strict=True)):
        return None
    with _alike(lead.layout, fn is np.power or "raise" in np.geterr().values()):
        result = fn(*parts, **options | ({"out": lead.local} if outputs else {}))
    if isinstance(result, tuple):
        return tuple(DistributedArray(lead.layout, each) for each in result)
    array = lead if outputs else DistributedArray(lead.layout, result)
    array.origin = checksum(*(each for each in inputs if type(each) is not np.ndarray))
    return array


def _alike(layout: ArrayLayout, may_fail: bool) -> contextlib.AbstractContextManager[None]:
    """An error that one entry causes is raised on every rank, so that a world can catch it."""
    return layout.comm.together("computing") if may_fail else contextlib.nullcontext()


def own_entries(values: Any, layout: ArrayLayout) -> Any:
    """This rank's part of one value, or of one for each entry."""
    part = part_of(values, layout, layout.dims)
    return layout.own(np.broadcast_to(values, layout.shape)) if part is None else part


class DistributedSamplers:
    """The samplers of a RandomArray, with distributed arrays as parameters and results."""

    def __init__(self, random: Any, layout: ArrayLayout) -> None:
        self._random, self._layout = random, layout

    def __getattr__(self, name: str) -> Callable[..., DistributedArray]:
        def draw(*args: Any, **options: Any) -> DistributedArray:
            args = tuple(own_entries(value, self._layout) for value in args)
            options = {key: own_entries(value, self._layout) for key, value in options.items()}
            with _alike(self._layout, any(map(np.ndim, [*args, *options.values()]))):
                return DistributedArray(self._layout, getattr(self._random, name)(*args, **options))

        return draw

    def choice(self, sequence: Any, weights: Any = None) -> DistributedArray:
        layout, weights = self._layout, gathered(weights)
        if np.ndim(weights) == 2:  # a row for each entry
            rows = np.broadcast_to(weights, (math.prod(layout.shape), np.shape(weights)[1]))
            weights = rows[layout.positions]
        with _alike(layout, np.ndim(weights) == 2):
            return DistributedArray(layout, self._random.choice(gathered(sequence), weights))


def cast(column: Any, values: Any) -> Any:
    """A value that does not fit the column is refused on every rank."""
    if not isinstance(values, DistributedArray):
        return column.cast(values)
    if values.dtype == column.dtype:
        return values
    with values.layout.comm.together("converting values"):
        return values.entrywise(column.cast)
