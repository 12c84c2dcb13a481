"""How an array lies in memory: whose memory it is, and in which order its axes come."""

import functools
import json
import warnings
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

Array = NDArray[Any]


def owner_of(array: Array) -> Array | bytearray:
    """The outermost array or bytearray that this one is a view of; else the array itself."""
    owner: Array | bytearray = array
    base: Any = array.base
    while base is not None:
        if type(base) is bytearray or (type(base) is np.ndarray and is_dense(base)):
            owner = base
        base = base.obj if isinstance(base, memoryview) else getattr(base, "base", None)
    return owner


def axis_order(array: Array) -> list[int] | None:
    """The axes from the slowest in memory to the fastest; None for the usual order."""
    if array.flags.c_contiguous:
        return None
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


def is_dense(array: Array) -> bool:
    """Whether its items fill one block of memory."""
    return array.transpose(axis_order(array) or range(array.ndim)).flags.c_contiguous


def in_order(array: Array, axes: list[int]) -> Array:
    """The array whose `transpose(axes)` is the given one, with memory of its own."""
    return array.transpose(np.argsort(axes).tolist()).copy(order="K")


def offset_in(owner: Array | bytearray, view: Array) -> int:
    start = _bytes_of(owner).__array_interface__["data"][0]
    return int(view.__array_interface__["data"][0] - start) if view.size else 0


def view_of(owner: Any, dtype: np.dtype[Any], shape: Any, strides: Any, offset: int) -> Array:
    """Raises ValueError for one that would reach beyond its owner."""
    memory = _bytes_of(owner)
    if dtype.hasobject or min(shape, default=0) < 0:
        raise ValueError(f"a view has the type {dtype} and the shape {shape}")
    if not memory.size or 0 in shape:
        return np.empty(0, dtype).reshape(shape)
    reach = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    first, last = (offset + sum(side(each, 0) for each in reach) for side in (min, max))
    if first < 0 or last + dtype.itemsize > memory.size:
        raise ValueError("a view reaches beyond its array")
    return np.ndarray(shape, dtype, memory, offset, strides)


def _bytes_of(owner: Array | bytearray) -> Array:
    if isinstance(owner, bytearray):
        return np.frombuffer(owner, np.uint8)
    return np.asarray(owner).ravel(order="K").view(np.uint8)


@functools.lru_cache(maxsize=256)
def has_stored_form(dtype: np.dtype[Any]) -> bool:
    """Whether a checkpoint's description of this type gives it back."""
    try:
        with warnings.catch_warnings(action="error"):
            described = json.loads(json.dumps(npy.dtype_to_descr(dtype)))
        return bool(dtype.itemsize and npy.descr_to_dtype(described) == dtype)
    except (TypeError, ValueError, Warning):
        return False
