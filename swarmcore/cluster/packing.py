"""A model's values as bytes for another rank.

Pickle alone would change the order of a set, and make copies of views.
"""

import io
import itertools
import pickle
from typing import Any

import numpy as np

from swarmcore.cluster.shared_state_check import refusal
from swarmcore.model.snapshot import array_memory, set_layout
from swarmcore.model.snapshot.references import References
from swarmcore.model.world import World

PLAIN = {type(None), bool, int, float, str, tuple, list, dict}


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, world: World) -> None:
        super().__init__(file, 5)
        self._references = References(world)
        self._object_arrays: dict[int, Any] = {}  # the first for each owner of memory
        self._sets: dict[int, tuple[int, object]] = {}  # holds each, so that no id is reused

    def persistent_id(self, value: Any) -> Any:
        cls = type(value)
        if cls in PLAIN:
            return None
        if cls is not set and cls is not frozenset:
            return self._references.refer(value)
        if id(value) in self._sets and cls is set:
            return ["set", self._sets[id(value)][0]]
        number, _ = self._sets.setdefault(id(value), (len(self._sets), value))
        items = list(value)
        return [cls.__name__, number, items, set_layout.layout_of(value, items)]

    def reducer_override(self, value: Any) -> Any:
        if type(value) is itertools.cycle:  # whose copy has another digest
            raise pickle.PicklingError("it holds an itertools.cycle")
        if type(value) is not np.ndarray:
            return NotImplemented
        owner: Any = array_memory.owner_of(value)
        if value.dtype.hasobject:
            if self._object_arrays.setdefault(id(owner), value) is not value:
                raise pickle.PicklingError("it holds views of one array of objects")
            return NotImplemented
        if owner is not value:
            place = value.shape, value.strides, array_memory.offset_in(owner, value)
            return _view, (owner, value.dtype, place, value.flags.writeable)
        axes = array_memory.axis_order(value) or list(range(value.ndim))
        dense = value.transpose(axes)
        return _array, (dense.tobytes(), dense.dtype, dense.shape, axes, value.flags.writeable)


def _array(data: bytes, dtype: np.dtype[Any], shape: Any, axes: Any, is_writable: bool) -> Any:
    """With memory of its own. Pickle's would be a view, which a checkpoint stores as one."""
    array = array_memory.in_order(np.ndarray(shape, dtype, data), axes)
    array.setflags(write=is_writable)
    return array


def _view(owner: Any, dtype: np.dtype[Any], place: Any, is_writable: bool) -> Any:
    view = array_memory.view_of(owner, dtype, *place)
    if not is_writable:
        view.setflags(write=False)
    return view


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, world: World) -> None:
        super().__init__(io.BytesIO(data))
        self._references = References(world)
        self._sets: dict[int, set[Any]] = {}

    def persistent_load(self, tree: Any) -> Any:
        if tree[0] == "frozenset":
            return set_layout.frozen_set(*tree[2:])
        if tree[0] != "set":
            return self._references.find(tree)
        values = self._sets.setdefault(tree[1], set())  # one of its items may have referred to it
        if tree[2:]:
            set_layout.fill(values, *tree[2:])
        return values


def pack(world: World, value: Any) -> bytes:
    """The world and its parts go by name, and are not copied."""
    file = io.BytesIO()
    try:
        _Pickler(file, world).dump(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise refusal(
            world,
            f"a memory or a message cannot be sent to another rank ({error})",
            "use plain values, or a `transient` attribute that stays as `__init__` made it",
        ) from error
    return file.getvalue()


def unpack(world: World, data: bytes) -> Any:
    return _Unpickler(data, world).load()
