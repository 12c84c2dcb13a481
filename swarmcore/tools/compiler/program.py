"""One kind's generated module: which functions are copied, and what they know of the world."""

import ast
import contextlib
import functools
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.engine import Engine, Kind
from swarmcore.model.table import Column
from swarmcore.tools.compiler.inference import Inference, Is
from swarmcore.tools.compiler.source import Source, Uncompilable
from swarmcore.tools.compiler.statements import Translation

HEAD = """\
cimport cpython.number as _sc_number
cimport swarmcore.tools.compiler.runtime as _sc
from swarmcore.model.turn cimport Turn
from swarmcore.spaces.cell_list cimport Hit


def bind(list _sc_constants):
"""


class Program:
    """Objects reach the module as `constants`, so its text serves any simulation of this model."""

    def __init__(self, engine: Engine, kind: Kind) -> None:
        self.engine, self.kind = engine, kind
        self.sources: list[Source] = []
        self.constants: list[Any] = []
        self._leading: list[tuple[Is, ...]] = []  # by source: what its first parameters are
        self._held: dict[object, int] = {}
        #: The agent's own columns, and those that neighbours show.
        self.own = {name: _kind_of([column]) for name, column in kind.cohort.fields.items()}
        shown: dict[str, list[Column]] = {}
        for cohort in engine.cohorts:
            for name, column in cohort.columns("place", "state").items():
                if column.visible and not cohort.is_stock:
                    shown.setdefault(name, []).append(column)
        self.shown = {name: _kind_of(columns) for name, columns in shown.items()}

    def hold(self, value: Any) -> str:
        """The name of an object in the generated code."""
        key = (type(value), repr(value)) if type(value) in (str, int, float) else id(value)
        if key not in self._held:
            self._held[key] = len(self.constants)
            self.constants.append(value)
        return f"_sc_c{self._held[key]}"

    def text(self) -> str:
        functions: list[str] = []
        while (number := len(functions)) < len(self.sources):  # a translation may add more
            types = Inference(self, self.sources[number], self._leading[number])
            functions.append(ast.unparse(_indented(Translation(self, types, number).function())))
        c_types: dict[type, str] = {dict: "dict", str: "str"}
        names = [
            f"    cdef {c_types.get(type(value), 'object')} _sc_c{k} = _sc_constants[{k}]\n"
            for k, value in enumerate(self.constants)
        ]
        bodies = [function.partition("\n")[2] + "\n" for function in functions]
        listed = ", ".join(f"_sc_f{number}" for number in range(len(functions)))
        return "".join([HEAD, *names, *bodies, f"    return [{listed}]\n"])

    # Which functions

    def entry_points(self) -> tuple[int, int | None]:
        """The numbers of `update`, and of the world's `before_turn` if that is copied."""
        cls = self.kind.cls
        try:
            update = self._add(inspect.getattr_static(cls, "update"), (Is.AGENT, Is.ACTIONS))
        except Uncompilable as error:
            raise InputError(
                f"{cls.__name__}.update cannot be compiled: {error}. Move that to a method or "
                "to a function of the module, or run without compiling"
            ) from None
        return update, self._try(self.kind.before_turn, (Is.ACTIONS, Is.ME))

    def _add(self, function: Any, leading: tuple[Is, ...]) -> int:
        for number, source in enumerate(self.sources):
            if source.function is function and self._leading[number] == leading:
                return number
        self.sources.append(Source(function))
        self._leading.append(leading)
        return len(self.sources) - 1

    def _try(self, function: Any, leading: tuple[Is, ...]) -> int | None:
        with contextlib.suppress(Uncompilable):
            return self._add(function, leading)
        return None

    def method(self, owner: Is, name: str) -> tuple[str, bool] | None:
        """The copy of a method of the agent or of its actions, and whether it takes `me`."""
        cls = self.kind.cls if owner is Is.AGENT else self.kind.actions_class
        if owner is Is.AGENT and any(name == each for each, _, _ in self._assignments):
            return None
        member = inspect.getattr_static(cls, name, None)
        rule = getattr(member, "__rule__", None) if owner is Is.ACTIONS else None
        number = self._try(rule or member, (owner, Is.ME) if rule else (owner,))
        return None if number is None else (f"_sc_f{number}", rule is not None)

    def helper(self, function: Any, caller: Source) -> str | None:
        """The copy of a function of the caller's own package."""
        ours = caller.function.__module__.partition(".")[0]
        if not inspect.isfunction(function) or str(function.__module__).partition(".")[0] != ours:
            return None
        return None if (number := self._try(function, ())) is None else f"_sc_f{number}"

    # What is known

    def is_core(self, owner: Is, name: str) -> bool:
        """Whether an attribute of `actions` or `me` is the core's own, and not a world's."""
        classes = {Is.ACTIONS: self.kind.actions_class, Is.ME: self.kind.cohort.me_class}
        bases = classes.get(owner, object).__mro__
        home = next((base for base in bases if name in vars(base)), object)
        return home.__module__.startswith("swarmcore.model.") and "__slots__" not in vars(home)

    @functools.cached_property
    def _assignments(self) -> list[tuple[str, Any, bool]]:
        """Each attribute that the agent's methods assign, the method, and if it seems a number."""
        found: list[tuple[str, Any, bool]] = []
        for base in self.kind.cls.__mro__:
            for member in filter(inspect.isfunction, vars(base).values()):
                with contextlib.suppress(Uncompilable):
                    found += _assignments_in(Source(member, checked=False))
        return found

    def numbers_kept(self, source: Source) -> set[str]:
        """The agent's attributes that seem numbers, and that no other method changes."""
        cls, found, changed = self.kind.cls, set(), set()
        for base in cls.__mro__:
            hints = inspect.get_annotations(base).items()
            found |= {name for name, hint in hints if hint in (float, int, "float", "int")}
            found |= {name for name, value in vars(base).items() if type(value) in (float, int)}
        for name, method, is_number in self._assignments:
            if method.__name__ == "__init__" and is_number:
                found.add(name)
            elif method.__name__ != "__init__" and method is not source.function:
                changed.add(name)
        return {name for name in found - changed if not name.startswith("__")}


def _assignments_in(source: Source) -> Iterator[tuple[str, Any, bool]]:
    numbers: set[ast.expr] = set()
    for node in source.walk():
        match node:
            case ast.AnnAssign(target=target, annotation=ast.Name(id="float" | "int")):
                numbers.add(target)
            case ast.Assign(targets=targets, value=ast.Constant(value=int() | float())):
                numbers.update(targets)
            case ast.Assign(targets=targets, value=ast.Name(id=name)):
                numbers.update(targets if source.hints.get(name) in (float, int) else ())
            case ast.Attribute(attr=name, ctx=ast.Store() | ast.Del()):
                yield name, source.function, node in numbers


def _kind_of(columns: list[Column]) -> Is:
    return Is.FLOAT if all(column.dtype == np.float64 for column in columns) else Is.NUMBER


def _indented(statement: ast.stmt) -> ast.stmt:
    """Under a first line, which is then cut off. Indenting the text would change its strings."""
    return ast.If(ast.Constant(True), [statement], [])
