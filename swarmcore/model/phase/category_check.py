"""Finds comparisons in a rule that can never hold, such as `me.stage == "typo"`.

A category reads as a plain value, so a turn cannot check this without slowing down. The rule's
source is read once instead. Only `me`, and variables that hold nothing but its neighbours, count.
"""

import ast
import functools
import inspect
import linecache
import os
import types
from collections.abc import Iterator
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.codings import Categories
from swarmcore.model.agents.state import State
from swarmcore.model.engine import Engine
from swarmcore.model.phase.rules import function_in

QUERIES = {"neighbors", "peers"}
FILTERS = {"filter", "shuffled", "where", "within"}
PICKS = {"choice", "nearest"}


def check_categories(engine: Engine, state: type, rule: Any) -> None:
    function = function_in(rule)
    bases = state.__mro__[: state.__mro__.index(State)]
    has_own_queries = any(QUERIES & vars(base).keys() for base in bases)
    if type(function) is not types.FunctionType or has_own_queries:
        return
    try:
        me = next(iter(inspect.signature(rule, follow_wrapped=False).parameters), "")
    except ValueError:  # a partial whose arguments do not fit, which the call will report
        return
    code = function.__code__
    for owner, name, value, line in _comparisons(code, code.co_filename, me):
        if owner != me and (owner in function.__globals__ or owner in code.co_freevars):
            continue  # outside a comprehension, the name may mean something else
        # A rule may serve several populations, so a category of any of them is good.
        codings = [each.fields[name].coding for each in engine.populations if name in each.fields]
        kinds = [each for each in codings if isinstance(each, Categories)]
        if kinds and len(kinds) == len(codings) and all(value not in k.values for k in kinds):
            raise InputError(
                f"{os.path.basename(code.co_filename)}:{line}: {owner}.{name} is never {value!r}: "
                f"{kinds[0].no_category(value, name)}"
            )


@functools.lru_cache(maxsize=1024)
def _comparisons(code: types.CodeType, file: str, me: str) -> list[tuple[str, str, Any, int]]:
    """The variable, attribute, constant and line of each test of an agent against a constant."""
    tree = _tree_of(code, file)
    if tree is None:
        return []
    agents = _agents_in(tree, me)
    return [
        (side.value.id, side.attr, each.value, each.lineno)
        for side, each in _compared_pairs(tree)
        if isinstance(side, ast.Attribute) and isinstance(side.value, ast.Name)
        if side.value.id in agents
        if isinstance(each, ast.Constant) and each.value is not None
        if _has_constant(code, each.value)  # or else the file has been edited since its import
    ]


def _tree_of(code: types.CodeType, file: str) -> ast.FunctionDef | ast.Lambda | None:
    """None if there is no source, or if several lambdas share the line."""
    try:
        module = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return None
    found = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        if getattr(node, "name", "<lambda>") == code.co_name
        if [*getattr(node, "decorator_list", ()), node][0].lineno == code.co_firstlineno
    ]
    return found[0] if len(found) == 1 else None


def _has_constant(holder: Any, value: Any) -> bool:
    parts = holder.co_consts if isinstance(holder, types.CodeType) else holder
    if isinstance(parts, tuple | frozenset):
        return any(_has_constant(part, value) for part in parts)
    return bool(holder == value)


def _compared_pairs(tree: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            left, test, right = node.left, node.ops[0], node.comparators[0]
            if isinstance(test, ast.Eq | ast.NotEq):
                yield from ((left, right), (right, left))
            elif isinstance(test, ast.In | ast.NotIn):
                yield from ((left, each) for each in getattr(right, "elts", ()))


def _agents_in(tree: ast.FunctionDef | ast.Lambda, me: str) -> set[str]:
    """The variables that are never bound to anything but an agent."""

    def is_call(node: ast.expr, methods: set[str]) -> bool:
        match node:
            case ast.Call(ast.Attribute(ast.Name(owner), method)):
                return owner == me and method in methods & QUERIES
            case ast.Call(ast.Attribute(inner, method)):
                return method in methods - QUERIES and is_call(inner, QUERIES | FILTERS)
        return False

    good: list[ast.AST] = [a for a in tree.args.posonlyargs + tree.args.args if a.arg == me]
    agents, others = set[str](), set[str]()
    for node in ast.walk(tree):  # a statement comes before its targets
        match node:
            case ast.For() | ast.comprehension() if is_call(node.iter, QUERIES | FILTERS):
                good.append(node.target)
            case ast.Assign() if is_call(node.value, PICKS):
                good += node.targets
            case ast.Name(name, ast.Store()) | ast.arg(name):
                (agents if node in good else others).add(name)
            case ast.alias():
                others.add(node.asname or node.name)
            case _ if node is not tree:  # `def`, `class`, `except ... as` and patterns
                others.add(getattr(node, "name", ""))
    return agents - others if me in agents - others else set()
