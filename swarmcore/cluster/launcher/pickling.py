"""Pickling the functions and classes of a model, so that another process gets them as they are now.

This adds to cloudpickle. A function of the user's always goes by value, but keeps the globals of
its module, which it shares with the others. A class that cannot be imported goes without its
attributes. `handover` sends those globals and attributes, one by one.
"""

import dataclasses
import enum
import functools
import importlib
import importlib.util
import linecache
import marshal
import mmap
import os
import sys
import threading
import types
from collections.abc import Callable
from typing import IO, Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import pydantic

from swarmcore.cluster.launcher.script import Script
from swarmcore.cluster.user_code.contents import ATOMS, CODE, LRU_CACHE, cached_results
from swarmcore.cluster.user_code.reach import MAIN, Missing, Place, Reach
from swarmcore.model.agents.handle import action
from swarmcore.model.snapshot.class_names import class_at

ACTION: Any = type(action(lambda self, me: None))
LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
FUNCTION_FIELDS = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__annotations__"),
    *("__defaults__", "__kwdefaults__", "__dict__"),
)
#: What a class needs when it is made.
CLASS_FIELDS = ("__module__", "__doc__", "__slots__", "__orig_bases__")


@dataclasses.dataclass(eq=False)
class Namespace:
    """Stands for the globals of functions, which are not to be copied whole."""

    values: dict[str, Any]


class Sources:
    """Says how the other process gets each module and class, and notes what has been sent."""

    def __init__(self) -> None:
        self.script, self.reach = Script(), Reach()
        self.uses_main = False
        self.copied: dict[int, Any] = {}  # the functions that go by value
        self.lines: dict[str, list[str]] = {}  # the source of cells, which the compiler reads
        self._namespaces: dict[int, Namespace] = {}

    def namespace(self, values: dict[str, Any]) -> Namespace:
        return self._namespaces.setdefault(id(values), Namespace(values))

    def is_imported(self, module: str) -> bool:
        if module in MAIN:
            return bool(self.script.how)
        found = getattr(sys.modules.get(module), "__dict__", {})
        has_file = os.path.isfile(found.get("__file__") or "") or "__path__" in found
        return has_file or not self.reach.follows(module)

    def is_importable(self, cls: type) -> bool:
        if cls.__module__ in MAIN and cls.__qualname__.split(".")[0] not in self.script.defined:
            return False
        is_there = class_at(cls.__module__, cls.__qualname__) is cls
        return is_there and self.is_imported(cls.__module__)

    @functools.cached_property
    def singletons(self) -> dict[int, tuple[str, str]]:
        """Objects that a library holds, such as its global generator. A copy would be another."""
        found: dict[int, tuple[str, str]] = {}
        for name, module in list(sys.modules.items()):
            if type(module) is types.ModuleType and not self.reach.follows(name):
                top = name.partition(".")[0]
                for key, value in list(vars(module).items()):
                    cls = type(value)
                    if cls in ATOMS or issubclass(cls, CODE) or key == "_":
                        continue
                    is_stream = name == "sys" and key.startswith("std")
                    if is_stream or cls is object or str(cls.__module__).partition(".")[0] == top:
                        found.setdefault(id(value), (name, key))
        return found


class ModelPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: IO[bytes], sources: Sources) -> None:
        super().__init__(file, 5)
        self._sources, self._reach = sources, sources.reach

    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if issubclass(cls, type):
            return self._class(value)
        if cls is types.FunctionType:
            return self._function(value)
        if cls is Namespace:
            name = value.values.get("__name__", "")
            if getattr(sys.modules.get(name), "__dict__", None) is value.values:
                return vars, (sys.modules[name],)
            return dict, ({"__name__": name, "__package__": value.values.get("__package__")},)
        if issubclass(cls, types.ModuleType) and self._reach.follows(value.__name__):
            return self._module(value)
        if cls is types.CodeType:  # cloudpickle would drop the name of its file
            return marshal.loads, (marshal.dumps(value),)
        if cls is types.CellType:
            return _new_cell, ()  # filled with its function, which it may hold
        if cls is ACTION:
            return action, (value.__rule__,)
        if cls is LRU_CACHE and self._reach.follows(value.__module__):
            self._keep_name(value)
            only = cached_results(value)
            kept = [only[()]] if () in only else []
            return _cached, (value.__wrapped__, value.cache_parameters(), kept)
        if cls in LOCKS:
            return LOCKS[cls], ()
        if cls is np.memmap and isinstance(value.base, mmap.mmap) and value.mode == "r":
            order = "C" if value.flags.c_contiguous else "F"
            return cls, (value.filename, value.dtype, "r", value.offset, value.shape, order)
        if home := self._sources.singletons.get(id(value)):
            return _library_object, home
        if hasattr(cls, "model_classes") and cls.__module__.startswith("swarmcore."):
            for each in value.model_classes():  # those that it only names
                self._reach.add(each)
        return NotImplemented

    def _keep_name(self, function: Any) -> None:
        """Ranks send each other a function by its name, which must then lead to the copy."""
        module, name = str(function.__module__), function.__qualname__
        if class_at(module, name) is function and self._reach.follows(module):
            self._reach.add_global(vars(sys.modules[module]), name.partition(".")[0])

    def _module(self, module: types.ModuleType) -> Any:
        self._reach.add(module)
        if module.__name__ in MAIN:
            self._sources.uses_main = True
            return _module, (MAIN[0], None)
        if not self._sources.is_imported(module.__name__):
            return _empty_module, (module.__name__,)
        file = vars(module).get("__file__")
        return _module, (module.__name__, file and os.path.abspath(file))

    def _class(self, cls: Any) -> Any:
        self._reach.add(cls)
        if not self._reach.follows(cls.__module__):
            return super().reducer_override(cls)
        if self._sources.is_importable(cls):
            return _class_in, (self._sources.namespace(_home_of(cls)), cls.__qualname__)
        self._sources.uses_main |= cls.__module__ in MAIN
        if issubclass(cls, enum.Enum):
            return super().reducer_override(cls)
        fields = {name: vars(cls)[name] for name in CLASS_FIELDS if name in vars(cls)}
        fields["__qualname__"] = cls.__qualname__
        return _new_class, (type(cls), cls.__name__, cls.__bases__, fields)

    def _function(self, function: Any) -> Any:
        homes = function.__module__, function.__globals__.get("__name__", MAIN[0])
        is_there = class_at(str(function.__module__), function.__qualname__) is function
        if is_there and not any(map(self._reach.follows, homes)):
            return NotImplemented
        self._reach.add(function)
        self._sources.copied[id(function)] = function
        self._keep_name(function)
        file = function.__code__.co_filename
        if file not in self._sources.lines and not os.path.isfile(file):
            self._sources.lines[file] = linecache.getlines(file)
        namespace = self._sources.namespace(function.__globals__)
        fields = {name: getattr(function, name) for name in FUNCTION_FIELDS}
        cells = function.__closure__ or ()
        state = fields, [Place(cell, "", "").read() for cell in cells]
        return _new_function, (function.__code__, namespace, cells), state, None, None, _set_fields


def _home_of(cls: type) -> dict[str, Any]:
    return vars(sys.modules[cls.__module__])


# The other process calls these.


def _module(name: str, file: str | None) -> types.ModuleType:
    """One that was loaded from a file, under a name that no import finds, is loaded so again."""
    if name in sys.modules or file is None:
        return importlib.import_module(name)
    try:
        spec = importlib.util.find_spec(name)
    except ImportError:
        spec = None
    if spec is not None and spec.origin and os.path.realpath(spec.origin) == os.path.realpath(file):
        return importlib.import_module(name)
    found: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _empty_module(name: str) -> types.ModuleType:
    return sys.modules.setdefault(name, types.ModuleType(name))


def _library_object(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _class_in(namespace: dict[str, Any], qualified_name: str) -> Any:
    first, *rest = qualified_name.split(".")
    return functools.reduce(getattr, rest, namespace[first])


def _new_class(metaclass: type, name: str, bases: tuple[type, ...], fields: dict[str, Any]) -> type:
    if any(issubclass(base, pydantic.BaseModel) for base in bases):
        fields["model_config"] = {"defer_build": True}  # until it has its fields
    return types.new_class(name, bases, {"metaclass": metaclass}, lambda body: body.update(fields))


def _new_cell() -> types.CellType:
    return types.CellType()


def _new_function(code: types.CodeType, namespace: dict[str, Any], cells: Any) -> Any:
    return types.FunctionType(code, namespace, closure=cells)


def _set_fields(function: Any, state: tuple[dict[str, Any], Any]) -> None:
    for name, value in state[0].items():
        setattr(function, name, value)
    for cell, contents in zip(function.__closure__ or (), state[1], strict=True):
        if contents is not Missing.ABSENT:
            cell.cell_contents = contents


def _cached(function: Callable[..., Any], options: dict[str, Any], kept: list[Any]) -> Any:
    """`kept` may have the result of a call without arguments, which a program may have changed."""
    if not kept:
        return functools.lru_cache(**options)(function)

    @functools.wraps(function)
    def first_kept(*args: Any, **keywords: Any) -> Any:
        return kept.pop() if kept else function(*args, **keywords)

    cached = functools.lru_cache(**options)(first_kept)
    cached()
    cached.__wrapped__ = function
    return cached
