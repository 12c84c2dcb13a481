"""Recognising a cache that is written by hand, which each process may fill for itself.

A dict is one if code only looks a key up and, when it is missing, works the value out from that key
and stores it. Nothing can then tell whether an entry was there. A variable that is None until its
first use is a cache with one entry.
"""

import ast
import functools
import types
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from swarmcore.cluster.user_code.bytecode import MUTATORS, names_in
from swarmcore.compiler.language.source import NoSource, definition_of


class Miss(NamedTuple):
    """What code does when it finds no entry."""

    lookup: list[ast.AST]  # the test, and what is done on a hit
    cache: ast.expr
    key: ast.expr | None
    body: list[ast.stmt]
    result: str | None = None  # the variable that gets the entry, on a hit as on a miss


def is_cache(name: str, functions: Iterable[types.FunctionType]) -> bool:
    """Whether these functions use the variable or attribute of this name as a cache alone."""
    codes = (each.__code__ for each in functions)
    return _is_cache(name, frozenset(code for code in codes if name in names_in(code).words))


@functools.lru_cache(maxsize=1024)
def _is_cache(name: str, codes: frozenset[types.CodeType]) -> bool:
    found = False
    for code in codes:
        try:
            use = _Use(name, definition_of(code, code.co_filename))
        except NoSource:
            return False
        if not use.is_harmless():
            return False
        found |= bool(use.misses)
    return found


def _same(one: ast.AST | None, other: ast.AST | None) -> bool:
    return (one and ast.unparse(one)) == (other and ast.unparse(other))


def _nodes(trees: Iterable[ast.AST | None]) -> list[ast.AST]:
    return [node for tree in trees if tree is not None for node in ast.walk(tree)]


def _bound(nodes: Iterable[ast.AST]) -> set[str]:
    return {
        node.arg if isinstance(node, ast.arg) else node.id
        for node in nodes
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and type(node.ctx) is ast.Store)
    }


def _is_blank(node: ast.AST | None) -> bool:
    return node is None or ast.unparse(node) in ("None", "{}", "[]", "dict()", "list()", "set()")


class _Use:
    """How one function uses the name."""

    def __init__(self, name: str, function: ast.AST) -> None:
        self._name, self._nodes = name, _nodes([function])
        self._parents = {child: n for n in self._nodes for child in ast.iter_child_nodes(n)}
        self._locals = _bound(self._nodes) - {name}
        self.misses = [miss for miss in self._find_misses() if self._only_computes(miss)]

    def _is_it(self, node: ast.AST) -> bool:
        return self._name in (getattr(node, "id", None), getattr(node, "attr", None))

    def _find_misses(self) -> Iterator[Miss]:
        for node in self._nodes:
            match node:
                case ast.Call(ast.Attribute(cache, "setdefault"), [key, value]):
                    store = ast.Assign([ast.Subscript(cache, key)], value, lineno=0)
                    yield Miss([node.func], cache, key, [store])
            for block in (getattr(node, part, None) for part in ("body", "orelse")):
                for k in range(len(block)) if isinstance(block, list) and block else ():
                    yield from self._misses_at(block[k:])  # type: ignore[index]

    def _misses_at(self, block: list[ast.stmt]) -> Iterator[Miss]:
        match block:
            case [
                ast.Assign([ast.Name(result)], ast.Call(ast.Attribute(cache, "get"), [key])) as get,
                ast.If(ast.Compare(ast.Name(tested), [op], [ast.Constant(None)]), body, []),
                *rest,
            ] if tested == result:
                if isinstance(op, ast.Is):
                    yield Miss([get], cache, key, body, result)
                elif [ast.unparse(each) for each in body] == [f"return {result}"]:
                    yield Miss([get], cache, key, rest)
            case [ast.If(ast.Compare(left, [op], [right]) as test, body, other), *rest]:
                hit, miss = (body, other) if isinstance(op, ast.In | ast.IsNot) else (other, body)
                if isinstance(op, ast.In | ast.NotIn):
                    yield from self._after(Miss([test], right, left, miss), hit, rest)
                elif isinstance(op, ast.Is | ast.IsNot) and ast.unparse(right) == "None":
                    yield from self._after(Miss([test], left, None, miss), hit, rest)
            case [ast.Try([ast.Return(ast.Subscript(cache, key))] as hit, [handler]), *rest] | [
                ast.Try([ast.Assign(_, ast.Subscript(cache, key))] as hit, [handler]),
                *rest,
            ]:
                yield from self._after(Miss([], cache, key, handler.body), hit, rest)

    def _after(self, miss: Miss, hit: list[ast.stmt], rest: list[ast.stmt]) -> Iterator[Miss]:
        """On a hit, the entry may be returned or assigned, and nothing else done."""
        match hit:
            case []:
                yield miss
            case [ast.Return(value)] if self._is_entry(value, miss):
                yield miss._replace(lookup=[*miss.lookup, *hit], body=miss.body + rest)
            case [ast.Assign([ast.Name(result)], value)] if self._is_entry(value, miss):
                yield miss._replace(lookup=[*miss.lookup, *hit], result=result)

    def _is_entry(self, node: ast.AST | None, miss: Miss) -> bool:
        if miss.key is None:
            return _same(node, miss.cache)
        is_item = isinstance(node, ast.Subscript) and _same(node.slice, miss.key)
        return is_item and _same(node.value, miss.cache)  # type: ignore[union-attr]

    def _only_computes(self, miss: Miss) -> bool:
        inside = _nodes(miss.body)
        stores = [
            node
            for node in inside
            if isinstance(node, ast.Assign) and any(self._is_entry(t, miss) for t in node.targets)
        ]
        if not self._is_it(miss.cache) or len(stores) != 1 or _is_blank(stores[0].value):
            return False
        entry = [*stores[0].targets, stores[0].value]  # ways to write it
        made = _bound(inside) - {self._name}
        others = set(self._nodes).difference(inside, _nodes(miss.lookup))
        if made.intersection(n.id for n in others if isinstance(n, ast.Name)) - {miss.result}:
            return False
        if miss.result and not any(_same(ast.Name(miss.result), each) for each in entry):
            return False
        for node in inside:
            if isinstance(node, ast.Break | ast.Continue | ast.Yield):
                return False
            if isinstance(node, ast.Return) and not any(_same(node.value, e) for e in entry):
                return False
        given = {ast.unparse(each) for each in (miss.cache, *self._parts_of_key(miss.key))}
        if isinstance(miss.cache, ast.Attribute):
            given.add(ast.unparse(miss.cache.value))
        return not any(self._uses_more(each, given, self._locals - made) for each in miss.body)

    def _parts_of_key(self, key: ast.expr | None) -> list[ast.expr]:
        """The expressions whose values follow from the key's."""
        if isinstance(key, ast.Tuple):
            return [key, *(part for each in key.elts for part in self._parts_of_key(each))]
        assigned = [
            node.value
            for node in self._nodes
            if isinstance(node, ast.Assign) and _same(node.targets[0], key)
        ]
        if key is not None and len(assigned) == 1 and isinstance(assigned[0], ast.Tuple):
            return [key, *assigned[0].elts]
        return [] if key is None else [key]

    def _uses_more(self, node: ast.AST, given: set[str], variables: set[str]) -> bool:
        if isinstance(node, ast.expr) and ast.unparse(node) in given:
            return False
        if isinstance(node, ast.Attribute) and node.attr in ("world", "params"):
            return False  # which are the same for all agents
        if isinstance(node, ast.Name):
            return node.id in variables
        return any(self._uses_more(each, given, variables) for each in ast.iter_child_nodes(node))

    def is_harmless(self) -> bool:
        """Besides its misses, it may read entries and empty the cache."""
        covered = set(_nodes(node for m in self.misses for node in m.lookup))
        filling = set(_nodes(node for m in self.misses for node in m.body))
        lazy = any(miss.key is None for miss in self.misses)
        for node in filter(self._is_it, self._nodes):
            parent = self._parents[node]
            entry = node if lazy else parent
            if isinstance(parent, ast.Attribute) and parent.attr == "setdefault":
                entry = self._parents[parent]
            if node not in filling and self._is_changed(entry):
                return False
            match parent:
                case _ if node in covered:
                    pass
                case ast.Assign(value=value) | ast.AnnAssign(value=value) if node is not value:
                    if not (_is_blank(value) or node in filling):
                        return False
                case ast.Subscript(value=value) if node is value and self.misses:
                    if isinstance(parent.ctx, ast.Store) and node not in filling:
                        return False
                case ast.Attribute(attr="clear"):
                    pass
                case _ if not lazy or isinstance(parent, ast.Compare | ast.AugAssign):
                    return False
        return True

    def _is_changed(self, entry: ast.AST) -> bool:
        above = self._parents.get(entry)
        if isinstance(above, ast.Subscript | ast.Attribute) and above.value is entry:
            return type(above.ctx) is not ast.Load or getattr(above, "attr", "") in MUTATORS
        return False
