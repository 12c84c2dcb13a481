"""The syntax tree of a function, if it is one that can be copied."""

import ast
import copy
import functools
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

# What Cython cannot do, or would do differently.
UNSUPPORTED: dict[type, str] = {
    ast.Yield: "yield",
    ast.YieldFrom: "yield",
    ast.Await: "await",
    ast.Match: "a match statement",
    ast.TryStar: "except*",
    ast.ClassDef: "a class inside",
    ast.FunctionDef: "a def inside (a lambda works)",
    ast.AsyncFunctionDef: "a def inside",
}
if sys.version_info >= (3, 12):
    UNSUPPORTED[ast.TypeAlias] = "a type statement"
FRAME_READERS = {"locals", "globals", "vars", "dir", "eval", "exec", "breakpoint"}
RESERVED = {"cdef", "cpdef", "ctypedef", "cimport", "include", "NULL", "sizeof", "range"}
RESERVED |= {"DEF", "IF", "ELIF", "ELSE"}


class Uncompilable(Exception):
    """Says what stands in the way, and where."""


class Source:
    def __init__(self, function: Any, checked: bool = True) -> None:
        if not inspect.isfunction(function):
            raise Uncompilable(f"{function!r:.80} is not a function written in Python")
        self.function: Any = function
        self.code = function.__code__
        self.file = self.code.co_filename
        self.module, self.tree = _find(function)
        if checked:
            self._check()

    def refusal(self, node: ast.AST, what: str) -> Uncompilable:
        line = getattr(node, "lineno", self.code.co_firstlineno)
        return Uncompilable(f"{self.file}, line {line}, has {what}")

    def _check(self) -> None:
        for name in RESERVED.intersection(self.code.co_varnames + self.code.co_cellvars):
            raise self.refusal(self.tree, f"a variable named {name!r}")
        for node in self.walk():
            if type(node) in UNSUPPORTED:
                raise self.refusal(node, UNSUPPORTED[type(node)])
            if isinstance(node, ast.ImportFrom) and node.level:
                raise self.refusal(node, "a relative import")
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in FRAME_READERS:
                name = ast.unparse(node.func)
                if name in ("eval", "exec") or not node.args:
                    raise self.refusal(node, f"{name}(), which reads the function's variables")
            if isinstance(node, ast.Name) and node.id.startswith("__") and node.id[-2:] != "__":
                raise self.refusal(node, f"the private name {node.id}")

    def walk(self) -> Iterator[ast.AST]:
        """The nodes of its body."""
        for statement in self.tree.body:
            yield from ast.walk(statement)

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        try:
            return inspect.get_annotations(self.function, eval_str=True)
        except Exception:  # a name that exists only for the type checker
            return inspect.get_annotations(self.function)

    @functools.cached_property
    def rebound_globals(self) -> set[str]:
        """Those that any function of its module assigns."""
        nodes = ast.walk(self.module)
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def _find(function: types.FunctionType) -> tuple[ast.Module, ast.FunctionDef]:
    code = function.__code__
    try:
        module, codes = _parsed("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        raise Uncompilable(f"the source of {code.co_qualname} cannot be read") from None
    fresh = codes.get((code.co_name, code.co_firstlineno))
    if fresh is None or _essence(fresh) != _essence(code):
        raise Uncompilable(f"{code.co_filename} has changed since {code.co_qualname} was imported")
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            if first == code.co_firstlineno:
                return module, copy.deepcopy(node)
    raise Uncompilable(f"{code.co_qualname} is not defined by a plain `def`")


@functools.lru_cache(maxsize=32)
def _parsed(text: str) -> tuple[ast.Module, dict[tuple[str, int], types.CodeType]]:
    module = ast.parse(text)
    pending, codes = [compile(module, "", "exec", dont_inherit=True)], {}
    while pending:
        code = pending.pop()
        codes[code.co_name, code.co_firstlineno] = code
        pending += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return module, codes


def _essence(value: Any) -> Any:
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, [_essence(each) for each in value.co_consts]
    return value if isinstance(value, frozenset) else repr(value)
