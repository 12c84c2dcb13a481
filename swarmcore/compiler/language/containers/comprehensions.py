"""Comprehensions and generator expressions."""

import ast
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.ir import i64
from swarmcore.compiler.core.values import Value
from swarmcore.compiler.language import notes, objects
from swarmcore.compiler.language.containers import dicts, iterators, lists

if TYPE_CHECKING:
    from swarmcore.compiler.language.expressions import Expressions

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class _Loops:
    """The `for` and `if` clauses. As in Python, the first iterable is evaluated at once."""

    def __init__(self, outer: "Expressions", node: Comprehension) -> None:
        self.outer, self.node, self.clauses = outer, node, node.generators
        if any(clause.is_async for clause in self.clauses):
            outer.at(node).stop("an asynchronous loop", protocols.PLAIN)
        first = outer.container(self.clauses[0].iter)
        self.first = iterators.started(outer.at(node), first)

    def _new_scope(self) -> "Expressions":
        targets = (n for clause in self.clauses for n in ast.walk(clause.target))
        names = {n.id for n in targets if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        self.outer.at(self.node)
        return self.outer.inner_scope(names)

    def run(self, body: Callable[["Expressions"], object]) -> None:
        inner = self._new_scope()

        def loop(level: int, iterable: Value) -> None:
            clause = self.clauses[level]

            def test(place: int) -> None:
                if place < len(clause.ifs):
                    inner.choose(clause.ifs[place], lambda: test(place + 1), lambda: None)
                elif level + 1 < len(self.clauses):
                    loop(level + 1, inner.container(self.clauses[level + 1].iter))
                else:
                    body(inner)

            def visit(item: Value) -> None:
                inner.assign(clause.target, item)
                test(0)

            lists.iterate(inner.at(clause.iter), iterable, visit)

        loop(0, self.first)
        inner.close()

    def unrolled(self, body: Callable[["Expressions"], Any]) -> Iterable[Any] | None:
        """The body's results, if their number is known while compiling.

        The code for each is written only when it is asked for, so chained generators run in
        Python's order.
        """
        if len(self.clauses) > 1 or self.clauses[0].ifs:
            return None
        if (items := iterators.lazy_items(self.outer.at(self.node), self.first)) is None:
            return None

        def results() -> Iterable[Any]:
            inner = self._new_scope()
            for item in items:
                inner.c.check_size()
                inner.assign(self.clauses[0].target, item)
                yield body(inner)
            inner.close()

        return results()


def evaluate(outer: "Expressions", node: Comprehension) -> Value:
    c, loops = outer.c, _Loops(outer, node)
    if isinstance(node, ast.DictComp):
        return _dict(loops, node)

    def element(inner: "Expressions") -> Value:
        return inner.evaluate(node.elt)

    def produce(visit: lists.Visit) -> None:
        loops.run(lambda inner: visit(element(inner)))

    if isinstance(node, ast.GeneratorExp):
        return iterators.new_iterator(c, produce, lambda: loops.unrolled(element))
    made = lists.new_list(c, i64(16))
    produce(lambda item: lists.append(c, made, item))
    if isinstance(node, ast.SetComp):
        return objects.call_in_python(outer.at(node), set, made)
    return notes.finished(outer.at(node), made)


def _dict(loops: _Loops, node: ast.DictComp) -> Value:
    def pair(inner: "Expressions") -> tuple[Value, Value]:
        return inner.evaluate(node.key), inner.evaluate(node.value)

    def add(inner: "Expressions") -> None:
        key, value = pair(inner)
        protocols.set_item(inner.at(node), made, key, value)

    unrolled = loops.unrolled(pair)
    pairs = list(unrolled or ())
    made = dicts.new_dict(loops.outer.at(node), pairs)
    if unrolled is None:
        loops.run(add)
    return made
