"""What any Python value holds, as a flat list that is equal for equal contents.

Nothing is refused: what cannot be seen into counts by its type. Functions, classes and modules
stand for themselves, and are added to a `Reach`.
"""

import contextlib
import contextvars
import enum
import functools
import gc
import hashlib
import io
import marshal
import mmap
import os
import random
import threading
import types
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from swarmcore.cluster.user_code.reach import Missing, Reach, is_dunder
from swarmcore.kernel.random import Random
from swarmcore.model.agents.attributes import slots_of

Tokens = list[Any]
ATOMS = {type(None), bool, int, float, str, Missing}
CODE = (type, types.FunctionType, types.ModuleType)
GENERATORS = (random.Random, np.random.BitGenerator, np.random.RandomState, Random)
LRU_CACHE = type(functools.cache(len))
#: Packages whose objects change without any bearing on a model, or lead to the whole process.
OPAQUE = {"concurrent", "IPython", "logging", "mpi4py", "multiprocessing", "os", "pydantic"} | {
    *("pydantic_core", "rich", "swarmcore", "threading", "tqdm", "typing", "weakref", "_pytest")
}
BYTES_A_STEP = 1000  # reading this many takes about as long as visiting one object
MOST_DEPTH = 60  # what is nested deeper is visited later, so that Python's stack has room


class Contents:
    """One pass over some values. An object that it meets again counts as a reference."""

    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.met: dict[int, Any] = {}  # holds each, so that no id is reused
        self.steps = 0  # the work done
        self.streams = 0  # generators and iterators met, which change by being read
        self.in_library = 0  # above 0 while it is among what a library's object has handed out
        self._out: Tokens = []
        self._depth = 0
        self._deep: list[Any] = []

    def of(self, value: Any, name: str = "") -> Tokens:
        outer, self._out = self._out, []
        self.visit(value, name)
        while self._deep and not self._depth:
            self.visit(self._deep.pop())
        tokens, self._out = self._out, outer
        return tokens

    def visit(self, value: Any, name: str = "") -> None:
        """`name` is that of the variable or attribute that holds the value."""
        self.steps += 1
        if type(value) in ATOMS:
            self._out.append(value if value == value else "nan")
        elif issubclass(type(value), CODE):
            self.reach.add(value)
            self._out.append(value)
            if type(value) is types.FunctionType and value.__dict__ and id(value) not in self.met:
                self.met[id(value)] = value
                self._attributes(value.__dict__ if self.reach.follows(value.__module__) else {})
        elif type(value) is not tuple and id(value) in self.met:
            self._out.append("met")
        elif self._depth > MOST_DEPTH:
            self._deep.append(value)
        else:
            self.met[id(value)] = value
            self._depth += 1
            self.look_into(value)
            self._depth -= 1

    def _all(self, values: Iterable[Any]) -> None:
        for value in values:
            self.visit(value)

    def _attributes(self, values: Mapping[str, Any]) -> None:
        for name, value in list(values.items()):
            if not is_dunder(str(name)) or name == "__wrapped__":
                start = len(self._out)
                self.visit(value, name)
                if len(self._out) > start:
                    self._out.append(name)

    def _bytes(self, data: Any) -> None:
        self.steps += len(data) // BYTES_A_STEP
        self._out += len(data), zlib.crc32(data)

    def look_into(self, value: Any) -> None:
        cls = type(value)
        self._out.append(cls.__name__)
        self.reach.add(cls)
        if issubclass(cls, list | tuple | dict | set | frozenset | deque):
            self._container(value)
            self._attributes(getattr(value, "__dict__", {}))
            self.visit(getattr(value, "default_factory", None))
        elif cls in (np.ndarray, np.memmap) or issubclass(cls, np.generic):
            self._array(np.asarray(value))
        elif cls in (bytes, bytearray):
            self._bytes(value)
        elif issubclass(cls, enum.Enum):
            self._attributes(
                {k: v for k, v in vars(value).items() if k[0] != "_" or k == "_value_"}
            )
        elif cls is LRU_CACHE:
            self._attributes({k: v for k, v in vars(value).items() if k != "cache_parameters"})
            self.look_into_cache(value.__name__, cached_results(value))
        elif (parts := _parts_of_callable(value)) is not None:
            self._all(parts)
        elif value is random.random.__self__ or value is np.random.rand.__self__:  # type: ignore[attr-defined]
            self._out.append("global")
        else:
            self.streams += issubclass(cls, (*GENERATORS, Iterator))
            self._object(value)

    def look_into_cache(self, name: str, entries: Mapping[Any, Any]) -> None:
        """What a cache holds depends on what has been asked of it, so by default it is left out."""

    def _container(self, value: Any) -> None:
        self._out.append(len(value))
        if len(value) > 64:
            with contextlib.suppress(ValueError):  # unless all in it is plain
                plain = dict(value) if isinstance(value, dict) else value
                self._bytes(marshal.dumps(plain, 2))  # a version that ignores who shares what
                self.steps += len(value) // 10
                return
        if isinstance(value, set | frozenset):
            self._out += sorted(text_of(self.of(each)) for each in list(value))
        else:
            self._all(list(value))
        if isinstance(value, dict):
            self._all(list(dict.values(value)))

    def _array(self, array: Any) -> None:
        self._out += array.dtype.str, array.shape
        owner = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap) and not array.flags.writeable:
            return  # a file that may be larger than the memory
        if array.dtype.hasobject:
            self._all(array.ravel().tolist())
        elif array.nbytes:
            self._bytes(np.ascontiguousarray(array).reshape(-1).view(np.uint8))

    def _object(self, value: Any) -> None:
        cls = type(value)
        if cls is Random:
            self._handed_out([value.state()])
        elif cls is types.GeneratorType:
            frame = value.gi_frame
            self._out.append(frame and frame.f_lasti)
            held = gc.get_referents(value)  # its function, its variables, and its loops' iterators
            self._all(each for each in held if not isinstance(each, types.FrameType | str))
        elif cls is contextvars.ContextVar:
            self.visit(value.get(None))
        elif issubclass(cls, io.IOBase) and not issubclass(cls, io.StringIO | io.BytesIO):
            with contextlib.suppress(OSError, ValueError, AttributeError):
                if not value.writable():
                    self._out.append(os.lseek(value.fileno(), 0, os.SEEK_CUR))
        elif self.reach.follows(cls.__module__) or cls in (types.SimpleNamespace, threading.local):
            self._attributes(attributes_in(value))
            self._handed_out(_state_of_base(value))
        elif cls.__module__.partition(".")[0] not in OPAQUE:
            self._handed_out(_state_of(value))

    def _handed_out(self, values: list[Any]) -> None:
        self.in_library += 1
        self._all(values)
        self.in_library -= 1


def attributes_in(owner: Any) -> dict[str, Any]:
    """Without the results of a `cached_property`."""
    cls: Any = type(owner)
    found = {}
    with contextlib.suppress(AttributeError):
        found = dict(object.__getattribute__(owner, "__dict__"))
    if cls is threading.local:
        found = dict(vars(owner))
    for name in slots_of(cls):
        with contextlib.suppress(AttributeError):
            found[name] = object.__getattribute__(owner, name)
    return {
        name: value for name, value in found.items() if not _is_lazy(cls, name) or _is_stream(value)
    }


def _is_stream(value: Any) -> bool:
    return issubclass(type(value), (*GENERATORS, np.random.Generator, Iterator))


def _is_lazy(cls: type, name: str) -> bool:
    return any(type(vars(base).get(name)) is functools.cached_property for base in cls.__mro__)


def _parts_of_callable(value: Any) -> list[Any] | None:
    cls = type(value)
    if cls is types.MethodType:
        return [value.__func__, value.__self__]
    if cls in (types.BuiltinMethodType, types.MethodWrapperType):
        return [value.__name__, value.__self__]
    if issubclass(cls, staticmethod | classmethod):
        return [value.__func__]
    if issubclass(cls, property):
        return [value.fget, value.fset, value.fdel]
    if issubclass(cls, functools.partial | functools.partialmethod):
        return [value.func, *value.args, *value.keywords.values()]
    if issubclass(cls, functools.cached_property):
        return [value.func]
    if cls is types.MappingProxyType:
        return gc.get_referents(value)
    if cls.__module__.startswith("swarmcore.") and hasattr(value, "__adopt__"):  # an action
        return [value.__rule__]
    return None


def _state_of_base(value: Any) -> list[Any]:
    """What the user's subclass of a generator or of an array has besides its attributes."""
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return [random.Random.getstate(value)]
    if isinstance(value, np.random.Generator):
        return [value.bit_generator]
    return [np.asarray(value)] if isinstance(value, np.ndarray) else []


def _state_of(value: Any) -> list[Any]:
    """Of a library's object: what the copy protocol tells, or else what it refers to."""
    try:
        if type(value).__module__ == "itertools":
            with warnings.catch_warnings(action="ignore"):  # later Pythons drop their copying
                parts = value.__reduce_ex__(4)
        else:
            parts = value.__reduce_ex__(4)
    except Exception:
        if isinstance(value, Iterator):
            shown = repr(value)
            return ["" if " at 0x" in shown else shown, *gc.get_referents(value)]
        return [_without_caches(value, attributes_in(value))]
    if isinstance(parts, str):
        return [parts, getattr(value, "__wrapped__", None)]
    state = [list(part) if isinstance(part, Iterator) else part for part in parts[1:5]]
    return [_without_caches(value, part) if type(part) is dict else part for part in state]


def _without_caches(owner: Any, state: dict[Any, Any]) -> dict[Any, Any]:
    """Libraries keep results and flags in private attributes, which a mere read may set."""
    return {
        name: value
        for name, value in state.items()
        if not (str(name)[:1] == "_" and ("cache" in name or type(value) is bool))
        and not _is_lazy(type(owner), name)
    }


def cached_results(function: Any) -> dict[Any, Any]:
    """The entries of an `lru_cache`, which only the garbage collector is shown."""
    held = gc.get_referents(function)
    table = next((x for x in reversed(held) if type(x) is dict and x is not vars(function)), {})
    if function.cache_parameters()["maxsize"] is None:
        return table
    keys, entries, items = set(map(id, table)), {}, iter(held)
    for key in items:  # each key is followed by its result
        if id(key) in keys:
            entries[key] = next(items)
    return entries


def name_of(code: Any) -> str:
    return str(getattr(code, "__qualname__", code.__name__))


def text_of(tokens: Tokens, describe: Callable[[Any], object] = name_of) -> str:
    """A digest that is the same in every process. `describe` is for functions and classes."""
    plain = [
        describe(each) if isinstance(each, CODE) else hex(each) if type(each) is int else each
        for each in tokens
    ]
    return hashlib.sha256(ascii(plain).encode()).hexdigest()[:32]
