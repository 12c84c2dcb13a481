"""Finding the places in which a model's code can keep a value: globals, classes and closures.

Code is followed if it is the user's, or in the package of one of the model's classes. Other
libraries are not. Of a module, only what that code names counts, unless it computes names.
"""

import contextlib
import enum
import functools
import importlib.util
import os
import re
import sys
import sysconfig
import types
from pathlib import Path
from typing import Any, NamedTuple

from swarmcore.cluster.user_code.bytecode import names_in, with_parents
from swarmcore.model.agents.agent import ACTIONS_BASES, AGENT_BASES
from swarmcore.model.agents.state import State
from swarmcore.model.world import World

MAIN = ("__main__", "__mp_main__")  # a script's name, and its name in a process that imports it
MODEL_BASES = (World, State, *AGENT_BASES, *ACTIONS_BASES)
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
COMPUTES_ATTRIBUTES = {"getattr", "setattr", "vars", "__dict__", "attrgetter"}
COMPUTES_GLOBALS = {"globals", "eval", "exec"}
COMPUTES_IMPORTS = {"import_module", "__import__", "modules"}
IMMUTABLE_TYPE = 1 << 8  # the flag of a class whose attributes cannot be set
_METHODS = (types.FunctionType, classmethod, staticmethod)
_PYDANTICS = {"model_config", "model_fields", "model_computed_fields"}


class Missing(enum.Enum):
    ABSENT = "absent"  # what a place holds while it has no value


class Place(NamedTuple):
    holder: Any  # a module's globals, a class, a function, or the cell of a closure
    key: str
    label: str  # for people

    def read(self) -> Any:
        holder = self.holder
        if type(holder) is dict:
            return holder.get(self.key, Missing.ABSENT)
        if type(holder) is types.CellType:
            try:
                return holder.cell_contents
            except ValueError:
                return Missing.ABSENT
        if type(holder) is types.FunctionType:
            return defaults_of(holder).get(self.key, Missing.ABSENT)
        return vars(holder).get(self.key, Missing.ABSENT)


def defaults_of(function: types.FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    given = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(given) | (function.__kwdefaults__ or {})


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


@functools.lru_cache(maxsize=4096)
def is_users_file(file: str) -> bool:
    """Neither Python's own nor installed. An editable install is the user's."""
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    if installed or path.is_relative_to(STANDARD_LIBRARY):
        return False
    return not any(each.name in _installed_in(each.parent) for each in (path, *path.parents))


@functools.lru_cache(maxsize=1024)
def _installed_in(folder: Path) -> set[str]:
    """The modules and packages that pip has put there, as with `--target`."""
    names = set()
    with contextlib.suppress(OSError):
        for record in folder.glob("*.dist-info/RECORD"):
            names |= set(re.findall(r"^[^/,\n]+", record.read_text(errors="replace"), re.M))
    return names


def own_names(cls: type) -> list[str]:
    """The attributes of a class, without the records that Python and pydantic keep in it."""
    skipped = {"_abc_impl", "_is_protocol"}
    if issubclass(cls, enum.Enum):
        skipped |= {*cls.__members__, *(n for n in vars(cls) if n[0] == n[-1] == "_" != n[1:2])}
    if hasattr(cls, "__pydantic_fields__"):
        skipped |= _PYDANTICS
    return [
        name
        for name, value in vars(cls).items()
        if name not in skipped
        and not isinstance(value, types.MemberDescriptorType | types.GetSetDescriptorType)
        and (not is_dunder(name) or type(value) in _METHODS)
    ]


class Reach:
    """Whoever reads the `places` gives `add` each function, class and module that they hold."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.functions: list[types.FunctionType] = []
        self.classes: list[type] = []
        self.modules: list[types.ModuleType] = []
        self.words: set[str] = set()
        self.assigned: set[str] = set()
        self.filled: set[str] = set()
        self._packages: set[str] = set()
        self._met: dict[int, Any] = {}  # holds each, so that no id is reused
        self._known: set[tuple[int, str]] = set()

    def follows(self, module: object) -> bool:
        """Given the name of a module."""
        top = str(module).partition(".")[0]
        if top == "swarmcore" or top in sys.builtin_module_names:
            return False
        if top in MAIN or top in self._packages:
            return True
        found = getattr(sys.modules.get(str(module)), "__dict__", {})
        file = found.get("__file__") or next(iter(found.get("__path__") or ()), None)
        if file is None and top != module:
            return self.follows(top)
        return top not in sys.stdlib_module_names if file is None else is_users_file(file)

    def add(self, thing: Any) -> None:
        if id(thing) in self._met:
            return
        self._met[id(thing)] = thing
        if isinstance(thing, type):
            self._add_class(thing)
        elif isinstance(thing, types.FunctionType):
            self._add_function(thing)
        elif self.follows(thing.__name__):
            self.modules.append(thing)
            self._add_attributes(thing, self.words)

    def _place(self, holder: Any, key: str, label: str) -> None:
        if (id(holder), key) not in self._known:
            self._known.add((id(holder), key))
            self.places.append(Place(holder, key, label))

    def add_global(self, namespace: dict[str, Any], name: str) -> None:
        module = namespace.get("__name__", MAIN[0])
        if not is_dunder(name) and (name in namespace or name in self.assigned):
            self._place(
                namespace, name, f"the global {name}" + f" of {module}" * (module not in MAIN)
            )

    def _add_attributes(self, module: types.ModuleType, words: set[str]) -> None:
        names = {*words, *vars(module)} if words & COMPUTES_ATTRIBUTES else words
        for name in sorted(names):
            self.add_global(vars(module), name)
        if "__getattr__" in vars(module):
            self._place(vars(module), "__getattr__", f"{module.__name__}.__getattr__")

    def _add_class(self, cls: type) -> None:
        if issubclass(cls, MODEL_BASES):
            self._packages.add(cls.__module__.partition(".")[0])
        if self.follows(cls.__module__) and not cls.__flags__ & IMMUTABLE_TYPE:
            self.classes.append(cls)
            for name in own_names(cls):
                self._place(cls, name, f"{cls.__name__}.{name}")
            namespace = getattr(sys.modules.get(cls.__module__), "__dict__", {})
            hints = repr(vars(cls).get("__annotations__", {}).values())  # text is looked up later
            for name in re.findall(r"\w+", hints):
                self.add_global(namespace, name)
            for each in (*cls.__bases__, type(cls)):
                self.add(each)
        elif issubclass(cls, MODEL_BASES):
            for each in cls.__bases__:
                self.add(each)

    def _add_function(self, function: types.FunctionType) -> None:
        """A library's decorator makes a function that is not the user's, but holds one that is."""
        is_own = self.follows(function.__globals__.get("__name__", MAIN[0]))
        if not (is_own or self.follows(function.__module__)):
            return
        code, name = function.__code__, function.__name__
        for key, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            held = Place(cell, key, "").read()
            if is_own or callable(held) or key == "registry":  # that of singledispatch
                self._place(cell, key, f"the variable {key}")
        if not is_own:
            return
        self.functions.append(function)
        for key in defaults_of(function):
            self._place(function, key, f"the default of {key!r} in {name}")
        names = names_in(code)
        self.assigned |= names.assigned
        self.filled |= names.filled
        new = set(names.words - self.words | names.assigned)
        self.words |= new
        everything = list(function.__globals__) if names.globals & COMPUTES_GLOBALS else []
        for key in sorted(names.globals.union(everything)):
            self.add_global(function.__globals__, key)
        for module in self.modules:
            self._add_attributes(module, new)
        for module_name in sorted(names.imports):
            self._add_import(module_name, function.__globals__.get("__package__"))
        if names.words & COMPUTES_IMPORTS:
            for module_name in sorted(names.words & sys.modules.keys()):
                for each in with_parents(module_name):
                    self._add_import(each, None)

    def _add_import(self, name: str, package: str | None) -> None:
        """A module of the user's is imported now, since its code may reach further."""
        # The function will report a failure itself. The end of the name may be no module at all.
        with contextlib.suppress(Exception, SystemExit):
            parts = importlib.util.resolve_name(name, package).split(".")
            if parts[0] not in sys.modules:
                spec: Any = importlib.util.find_spec(parts[0])
                file = spec.origin or next(iter(spec.submodule_search_locations))
                if not (os.path.exists(file) and is_users_file(file)):
                    return
            elif not self.follows(parts[0]):
                return
            self.add(importlib.import_module(".".join(parts)))
