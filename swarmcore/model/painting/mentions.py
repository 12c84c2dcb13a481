"""What a world's painting code may read, found from the names in it and without running it.

It starts from the methods that paint, and follows each name to the functions that it could mean.
So it finds too much rather than too little, but it misses a name that is computed.
"""

import dis
import functools
import inspect
import types
from collections.abc import Iterable, Iterator
from typing import Any

from swarmcore.model.snapshot.class_names import is_library

PAINTERS = (
    *("paint", "paint_background", "paint_border", "paint_space", "paint_field", "paint_links"),
    *("paint_population", "paint_offsets", "looks", "look", "_paint_floor"),
)
BY_TEXT = {"getattr", "hasattr", "vars", "__dict__", "attrgetter"}  # take an attribute's name


class Mentions:
    """`classes` and `values` are the types and attributes of the world and the objects it holds.

    `engines` are names that stand for the engine's objects. So `people.space` does not lead to a
    world's own `space`, if "people" is among them.
    """

    def __init__(
        self, classes: Iterable[type], values: Iterable[dict[str, Any]], engines: Iterable[str]
    ) -> None:
        self._engines = frozenset(engines)
        #: Of attributes and globals, and texts that `getattr` could take.
        self.names: set[str] = set(PAINTERS)
        self.reads_memories = False  # whether it asks for a `member.agent`
        #: The namespace and the name of each global variable, by "module.name".
        self.globals: dict[str, tuple[dict[str, Any], str]] = {}
        bases = [base for cls in classes for base in cls.__mro__]
        self._packages = {_package(base) for base in bases} - {"swarmcore", "builtins"}
        self._scopes: dict[int, Any] = {id(b): vars(b) for b in bases if self._is_models(b)}
        self._scopes |= {id(each): each for each in values}
        self._seen: set[types.CodeType] = set()
        size = None
        while size != (size := (len(self._seen), len(self._scopes))):
            for scope in list(self._scopes.values()):
                for name in sorted(self.names.intersection(scope)):
                    self._follow(scope[name])
                    if "__spec__" in scope:
                        self._note_global(scope, name)

    def _is_models(self, value: Any) -> bool:
        package = _package(value)
        return package in self._packages or not is_library(package)

    def _note_global(self, scope: dict[str, Any], name: str) -> None:
        if not (callable(scope[name]) or inspect.ismodule(scope[name]) or name[:2] == "__"):
            self.globals[f"{scope.get('__name__')}.{name}"] = scope, name

    def _follow(self, value: Any) -> None:
        if isinstance(value, property):
            self._follow(value.fget)
        elif isinstance(value, functools.cached_property | functools.partial):
            self._follow(value.func)
        elif isinstance(value, staticmethod | classmethod | types.MethodType):
            self._follow(value.__func__)
        elif isinstance(value, types.FunctionType):
            self._read(value)
            self._read(inspect.unwrap(value))
        elif isinstance(value, types.ModuleType | type) and self._is_models(value):
            self._scopes[id(value)] = vars(value)
            if isinstance(value, type):
                self._follow(vars(value).get("__init__"))

    def _read(self, function: Any) -> None:
        is_new = isinstance(function, types.FunctionType) and function.__code__ not in self._seen
        if is_new and self._is_models(function):
            codes = list(_with_inner(function.__code__))
            self._seen.update(codes)
            if any(BY_TEXT.intersection(code.co_names) for code in codes):
                self.names.update(word for code in codes for word in _words(code.co_consts))
            for code in codes:
                self.names.update(self._loaded(code))
                self.reads_memories |= "agent" in code.co_names
                for name in function.__globals__.keys() & code.co_names:
                    self._note_global(function.__globals__, name)
                    self._follow(function.__globals__[name])

    def _loaded(self, code: types.CodeType) -> Iterator[str]:
        before = None
        for step in dis.get_instructions(code):
            if step.opcode in dis.hasname and not step.opname.startswith(("STORE", "DELETE")):
                is_attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
                if not (is_attribute and before in self._engines):
                    yield step.argval
            before = step.argval if isinstance(step.argval, str) else None


def _package(value: Any) -> str:
    module = value.__name__ if inspect.ismodule(value) else value.__module__
    return str(module).partition(".")[0]


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _with_inner(each)


def _words(constants: tuple[Any, ...]) -> Iterator[str]:
    for each in constants:
        if isinstance(each, tuple):
            yield from _words(each)
        elif isinstance(each, str) and each.isidentifier():
            yield each
