"""Pickle and copy an environment, whose functions are often lambdas."""

import copy
import functools
import io
import pickle
import types
import weakref
from collections.abc import Callable
from typing import Any, Self

import cloudpickle  # type: ignore[import-untyped]

from swarmcore.model.agents.handle import action
from swarmcore.model.snapshot.class_names import class_at

ACTION = type(action(lambda self, me: None))
#: The classes that were pickled by value and are whole in this process. Loading must leave them
#: alone, or the copy's methods would replace the original's.
_whole: weakref.WeakSet[type] = weakref.WeakSet()


class Copyable:
    """Any pickler gets bytes that `OwnerPickler` made, so all picklers do alike."""

    def __getstate__(self) -> bytes:
        file = io.BytesIO()
        OwnerPickler(file, self).dump(vars(self))
        return file.getvalue()

    def __setstate__(self, pickled: bytes) -> None:
        vars(self).update(OwnerUnpickler(io.BytesIO(pickled), self).load())

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


class OwnerPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Functions and classes go by name where they have one, and otherwise by value.

    The attributes that it pickles may refer to their `owner`, as a bound method does.
    """

    def __init__(self, file: io.BytesIO, owner: object) -> None:
        super().__init__(file)
        self._owner = owner

    def persistent_id(self, value: object) -> str | None:
        return "owner" if value is self._owner else None

    def reducer_override(self, value: Any) -> Any:
        if type(value) is ACTION:
            return action, (value.__rule__,)  # type: ignore[attr-defined]
        is_code = isinstance(value, type | types.FunctionType)
        if is_code and class_at(value.__module__, value.__qualname__) is value:
            return NotImplemented
        parts = super().reducer_override(value)
        if isinstance(value, type) and isinstance(parts, tuple) and len(parts) == 6:
            _whole.add(value)
            return *parts[:5], functools.partial(_fill_class, parts[5])
        return parts


class OwnerUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, owner: object) -> None:
        super().__init__(file)
        self._owner = owner

    def persistent_load(self, name: Any) -> object:
        return self._owner


def _fill_class(fill: Callable[[type, Any], object], cls: type, attributes: Any) -> None:
    if cls in _whole:
        return
    fill(cls, attributes)
    _whole.add(cls)
    for base in cls.__mro__:  # the class was made without its actions, so they do not know it
        for member in vars(base).values():
            member = member.fget if isinstance(member, property) else member
            if type(member) is ACTION:
                member.__adopt__(cls)  # type: ignore[attr-defined]
