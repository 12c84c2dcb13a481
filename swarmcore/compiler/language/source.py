"""The syntax tree of a function, checked against the code that Python is running."""

import ast
import collections
import copy
import functools
import linecache
import types
import warnings
from collections.abc import Iterator
from typing import Any

Definition = ast.FunctionDef | ast.Lambda
Index = dict[tuple[str, int], list[tuple[Definition, str]]]  # with the nearest class around each
_NAME_FIELDS = frozenset(["attr", "id", "arg", "name"])
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class NoSource(Exception):
    """Says why a function cannot be read."""


@functools.lru_cache(maxsize=1024)
def definition_of(code: types.CodeType, file: str) -> Definition:
    """Code objects compare equal across files, so the file is part of the cache's key."""
    try:
        linecache.checkcache(file)
        definitions, codes = _parsed("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        definitions = {}
    if not definitions:
        raise NoSource(f"`{code.co_name}`, whose source cannot be read")
    same_place = [each for each in codes if _place(each) == _place(code)]
    nodes = definitions.get(_place(code), [])
    if len(nodes) > 1:  # several lambdas on one line: the code's positions tell which
        spots = [(line, column) for line, _, column, end in code.co_positions() if column != end]
        # Of those whose bodies hold some of its code, it is the innermost.
        nodes = [pair for pair in nodes if any(_covers(pair[0].body, *at) for at in spots)][-1:]
    if not nodes or _comparable(code) not in map(_comparable, same_place):
        raise NoSource(f"`{code.co_name}`, whose file is not the one that Python is running")
    return _mangled(*nodes[0])


def _place(code: types.CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _place_of(node: Definition) -> tuple[str, int]:
    if isinstance(node, ast.Lambda):
        return "<lambda>", node.lineno
    return node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])


def _covers(node: Any, line: int | None, column: int | None) -> bool:
    return (node.lineno, node.col_offset) <= (line, column) < (node.end_lineno, node.end_col_offset)


def _definitions(module: ast.Module) -> Index:
    """Outer ones come before those inside them."""
    found: Index = {}
    waiting: collections.deque[tuple[ast.AST, str]] = collections.deque([(module, "")])
    while waiting:
        node, owner = waiting.popleft()
        if isinstance(node, Definition):
            found.setdefault(_place_of(node), []).append((node, owner))
        elif isinstance(node, ast.ClassDef):
            owner = node.name
        if not isinstance(node, ast.Name | ast.Constant):
            waiting += [(child, owner) for child in ast.iter_child_nodes(node)]
    return found


def _mangled(definition: Definition, owner: str) -> Definition:
    """In a class, `self.__x` means `self._Class__x`."""
    if not owner.lstrip("_") or not any(_private_names(definition)):
        return definition
    definition = copy.deepcopy(definition)
    for node, field, name in _private_names(definition):
        setattr(node, field, f"_{owner.lstrip('_')}{name}")
    return definition


def _private_names(definition: Definition) -> Iterator[tuple[ast.AST, str, str]]:
    for node in ast.walk(definition):
        for field in _NAME_FIELDS.intersection(node._fields):
            name = getattr(node, field) or ""
            is_private = name.startswith("__") and not name.endswith("__")
            if is_private and not isinstance(node, ast.keyword | ast.alias):
                yield node, field, name


@functools.lru_cache(maxsize=32)
def _parsed(text: str) -> tuple[Index, list[types.CodeType]]:
    with warnings.catch_warnings(action="ignore"):  # the import has given them
        module = ast.parse(text)
        codes = [compile(module, "", "exec", dont_inherit=True)]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return _definitions(module), codes


def _comparable(value: Any) -> Any:
    if isinstance(value, types.CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars
        counts = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount
        return value.co_code, names, counts, [_comparable(each) for each in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)


@functools.lru_cache(maxsize=256)
def own_nodes(node: ast.AST) -> list[ast.AST]:
    """Those below a node that belong to its own scope, in no particular order."""
    found = list(ast.iter_child_nodes(node))
    targets: list[ast.AST] = []
    for child in found:
        if isinstance(child, _COMPREHENSIONS):
            targets += [n.target for n in ast.walk(child) if isinstance(n, ast.NamedExpr)]
        elif isinstance(child, Definition):  # its defaults are worked out here
            found += ast.iter_child_nodes(child.args)
        elif not isinstance(child, _SCOPES):
            found += ast.iter_child_nodes(child)
    return found + targets


@functools.lru_cache(maxsize=4096)
def assigned_names(node: ast.AST) -> frozenset[str]:
    names = set()
    for each in own_nodes(node):
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            names.add(each.id)
        elif isinstance(each, ast.alias):
            names.add(each.asname or each.name.partition(".")[0])
        elif isinstance(name := getattr(each, "name", None) or getattr(each, "rest", None), str):
            names.add(name)
    return frozenset(names)


@functools.lru_cache(maxsize=4096)
def declared_names(node: ast.AST, how: type[ast.Global | ast.Nonlocal]) -> frozenset[str]:
    return frozenset(n for each in own_nodes(node) if isinstance(each, how) for n in each.names)


@functools.lru_cache(maxsize=4096)
def is_generator(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in own_nodes(node))


def has_call(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))
