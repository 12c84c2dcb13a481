"""Expressions, in Python's order of evaluation. A node that has no method here stops the turn."""

import ast
import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE
from swarmcore.compiler.core.flow import Junction, Unreachable
from swarmcore.compiler.core.ir import i64
from swarmcore.compiler.core.protocols import boolean, is_true
from swarmcore.compiler.core.values import NONE, Tuple, Value, constant
from swarmcore.compiler.language import (
    attributes,
    comparisons,
    constants,
    functions,
    notes,
    numbers,
    objects,
    operators,
    source,
)
from swarmcore.compiler.language.containers import (
    comprehensions,
    dicts,
    iterators,
    list_methods,
    lists,
)
from swarmcore.compiler.language.scopes import Scope

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


class Closure(Value):
    """A lambda, or a function defined in the turn."""

    described, is_transient = "a function", True
    definition: source.Definition
    scope: Scope
    defaults: dict[str, Value]


def _joined(*parts: str) -> str:
    return "".join(parts)


class Expressions(Scope):
    def inner_scope(self, names: set[str]) -> "Expressions":
        return Expressions(self.c, self.function, self, names)

    def evaluate(self, node: ast.expr) -> Value:
        handler: Callable[[Any], Value] | None = getattr(self, f"_{type(node).__name__}", None)
        if handler is None:
            self.at(node).stop(f"this kind of expression ({type(node).__name__})", protocols.PLAIN)
        return handler(node)

    def decide(self, node: ast.expr, yes: Junction, no: Junction) -> None:
        """Go on at one of two junctions, by the truth of an expression."""
        with contextlib.suppress(Unreachable):
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
                self.decide(node.operand, no, yes)
            elif isinstance(node, ast.BoolOp):
                for operand in node.values[:-1]:
                    onward = Junction(self.c)
                    self.decide(
                        operand, *((onward, no) if isinstance(node.op, ast.And) else (yes, onward))
                    )
                    onward.close()
                self.decide(node.values[-1], yes, no)
            else:
                value = self.evaluate(node)
                self.at(node).branch(is_true(self.c, value), yes.leave, no.leave)

    def choose(self, test: ast.expr, *codes: Callable[[], object]) -> Value:
        """The first code if the test holds, and otherwise the second."""
        yes, no, after = (Junction(self.c) for _ in range(3))
        self.decide(test, yes, no)
        for start, code in zip((yes, no), codes, strict=True):
            with contextlib.suppress(Unreachable):
                start.close()
                after.add(code())
        return after.close()

    @contextlib.contextmanager
    def changing(self, names: frozenset[str], expected: bool = True) -> Iterator[None]:
        """Tell the loops inside which variables they will change, which saves a pass."""
        keys = {owner.key(name) for name in names if (owner := self.owner_of(name))}
        keys = keys - self.c.changing if expected else keys & self.c.changing
        self.c.changing ^= keys
        try:
            yield
        finally:
            self.c.changing ^= keys

    # Assignment

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.at(target)
            self.store(target.id, value)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            protocols.set_attribute(self.at(target), owner, target.attr, value)
        elif isinstance(target, ast.Subscript):
            owner, key = self.evaluate(target.value), self.evaluate(target.slice)
            protocols.set_item(self.at(target), owner, key, value)
        elif isinstance(target, ast.Tuple | ast.List):
            parts = self.at(target).split(value, functools.partial(self._unpack, target.elts))
            for inner, part in zip(target.elts, getattr(parts, "items", ()), strict=True):
                self.assign(inner.value if isinstance(inner, ast.Starred) else inner, part)
        else:
            self.at(target).stop("this kind of assignment", protocols.PLAIN)

    def _unpack(self, targets: Sequence[ast.expr], value: Value) -> Value:
        """A tuple with an item for each target."""
        c = self.c
        star = next((k for k, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        if (items := iterators.known_items(c, value)) is not None and star is None:
            return Tuple(tuple, items) if len(items) == len(targets) else c.stop(WOULD_RAISE)
        if items is not None:
            value = lists.list_of(c, items)
        elif star is not None or not protocols.indexed.supports(value):
            value = lists.collect(c, value)
        value, count = protocols.indexed(c, value), len(targets) - (star is not None)
        test = "eq" if star is None else "sge"
        c.require(c.ir.compare(test, lists.size_of(c, value), i64(count)), WOULD_RAISE)

        def part(k: int) -> Value:
            if k == star:
                rest = lists.Slice(constant(k), constant(k - count or None), NONE)
                return self._item(value, rest)
            return lists.item_at(c, value, i64(k if star is None or k < star else k - len(targets)))

        return Tuple(tuple, list(map(part, range(len(targets)))))

    # Names and literals

    def _Constant(self, node: ast.Constant) -> Value:
        return constants.known_value(node.value) or self.at(node).stop(
            "such a literal", protocols.PLAIN
        )

    def _Name(self, node: ast.Name) -> Value:
        self.at(node)
        return self.load(node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.assign(node.target, value)
        return value

    def _as_one_tuple(self, value: Value) -> Value:
        """A variable that holds a tuple or something else, such as None, is taken for the tuple."""
        first = next((each for each in value.options() if isinstance(each, Tuple)), None)
        if first is None:
            return value
        return self.c.split(value, lambda one: one if one is first else self.c.stop(WOULD_RAISE))

    def _starred(self, node: ast.expr, value: Value) -> list[Value]:
        value = self._as_one_tuple(value)
        items = iterators.known_items(self.at(node), value)
        if items is None:
            self.c.refuse("`*` before {}", value, "pass a tuple, or the items one by one")
        return items

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += self._starred(node, self.evaluate(node.value))
            else:
                values.append(self.evaluate(node))
        return values

    def _Tuple(self, node: ast.Tuple) -> Value:
        return Tuple(tuple, self._spread(node.elts))

    def _List(self, node: ast.List) -> Value:
        if not any(isinstance(each, ast.Starred) for each in node.elts):
            values = self._spread(node.elts)
            return notes.finished(self.at(node), lists.list_of(self.c, values))
        made = lists.new_list(self.at(node))
        for each in node.elts:
            if isinstance(each, ast.Starred):
                list_methods.extend(self.c, made, self.evaluate(each.value))
            else:
                lists.append(self.c, made, self.evaluate(each))
        return notes.finished(self.at(node), made)

    def _Set(self, node: ast.Set) -> Value:
        values = self._spread(node.elts)
        comparisons.require_hashable(self.at(node), Tuple(tuple, values))
        return dicts.SetDisplay(values)

    def _pairs_in(self, node: ast.expr) -> list[tuple[Value, Value]]:
        mapping = self.evaluate(node)
        if not isinstance(mapping, dicts.KnownDict):
            self.at(node).refuse("`**` before {}", mapping, "name the items one by one")
        return [(key, mapping.value(self.c, k)) for k, key in enumerate(mapping.keys(self.c))]

    def _Dict(self, node: ast.Dict) -> Value:
        pairs: list[tuple[Value, Value]] = []
        for key, value in zip(node.keys, node.values, strict=True):
            pairs += [(self.evaluate(key), self.evaluate(value))] if key else self._pairs_in(value)
        return dicts.new_dict(self.at(node), pairs)

    def _Slice(self, node: ast.Slice) -> Value:
        bounds = node.lower, node.upper, node.step
        return lists.Slice(*[NONE if each is None else self.evaluate(each) for each in bounds])

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        parts = [self.evaluate(each) for each in node.values]
        return objects.call_pure(self.at(node), _joined, *parts)

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        value = self.evaluate(node.value)
        if node.conversion in CONVERSIONS and node.format_spec is not None:
            self.at(node).stop("a conversion and a format together", "use one of them")
        if node.conversion in CONVERSIONS:
            return objects.call_pure(self.at(node), CONVERSIONS[node.conversion], value)
        spec = constant("") if node.format_spec is None else self.evaluate(node.format_spec)
        return objects.call_pure(self.at(node), format, value, spec)

    def _Lambda(self, node: source.Definition) -> Value:
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        pairs = [
            *zip(positional[len(positional) - len(given.defaults) :], given.defaults, strict=True),
            *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.evaluate(value) for name, value in pairs if value is not None}
        return Closure(node, self, defaults)

    # Operators

    def _Attribute(self, node: ast.Attribute) -> Value:
        owner = self.evaluate(node.value)
        return protocols.attribute(self.at(node), owner, node.attr)

    def _item(self, owner: Value, key: Value) -> Value:
        found = protocols.item(self.c, owner, key)
        if not isinstance(key, lists.Slice):
            return found
        return self.c.split(
            found, lambda one: notes.finished(self.c, one) if isinstance(one, lists.List) else one
        )

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.evaluate(node.value), self.evaluate(node.slice)
        self.at(node)
        return self._item(owner, key)

    def _BinOp(self, node: ast.BinOp) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if isinstance(node.op, ast.Mod) and isinstance(node.right, ast.Tuple):
            # Python turns `"%s %s" % (a, b())` into an f-string, which prints a before b runs.
            calls = [k for k, each in enumerate(node.right.elts) if source.has_call(each)]
            for earlier in lists.items_in(right)[: max(calls, default=0)]:
                comparisons.require_unchanging(self.at(node), earlier)
        return operators.binary(self.at(node), OPERATORS[type(node.op)], left, right)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        value, c = self.evaluate(node.operand), self.at(node)
        if isinstance(node.op, ast.Not):
            return boolean(c.ir.negate(is_true(c, value)))
        if constants.are_known([value]):
            return constants.fold(c, OPERATORS[type(node.op)], [value])
        return numbers.unary(c, OPERATORS[type(node.op)], value)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        c, done = self.c, Junction(self.c)

        def leave_if_settled(value: Value) -> None:
            holds = is_true(c, value)
            settles = holds if isinstance(node.op, ast.Or) else c.ir.negate(holds)
            c.branch(settles, lambda: done.leave(value))

        def in_order() -> Value:
            for operand in node.values[:-1]:
                value = self.evaluate(operand)
                self.at(operand).split(value, leave_if_settled)
            return self.evaluate(node.values[-1])

        done.attempt(in_order)
        return done.close()

    def _IfExp(self, node: ast.IfExp) -> Value:
        return self.choose(
            node.test, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
        )

    def _Compare(self, node: ast.Compare) -> Value:
        def from_place(place: int, left: Value) -> Value:
            test, operand = node.ops[place], node.comparators[place]
            is_last = place + 1 == len(node.ops)
            is_search = is_last and isinstance(test, ast.In | ast.NotIn)
            right = self.container(operand) if is_search else self.evaluate(operand)
            c = self.at(node)
            if isinstance(test, ast.Is | ast.IsNot):
                word = comparisons.identical(c, left, right)
                result = boolean(word if isinstance(test, ast.Is) else c.ir.negate(word))
            elif isinstance(test, ast.In | ast.NotIn):
                word = is_true(c, protocols.contains(c, right, left))
                result = boolean(word if isinstance(test, ast.In) else c.ir.negate(word))
            else:
                result = comparisons.compare(c, OPERATORS[type(test)], left, right)
            if is_last:
                return result
            return c.branch(
                is_true(c, result), lambda: from_place(place + 1, right), lambda: result
            )

        return from_place(0, self.evaluate(node.left))

    def container(self, node: ast.expr) -> Value:
        """A list that is written out only to be searched, or looped over, can be a tuple."""
        if isinstance(node, ast.List) and not any(isinstance(e, ast.Starred) for e in node.elts):
            return Tuple(tuple, self._spread(node.elts))
        return self.evaluate(node)

    # Calls

    def _Call(self, node: ast.Call) -> Value:
        if isinstance(node.func, ast.Attribute):
            owner = self.evaluate(node.func.value)
            function = protocols.method(self.at(node), owner, node.func.attr)
        else:
            function = self.evaluate(node.func)
        if protocols.is_constant(function, super) and not node.args and not node.keywords:
            return self._super(node)
        functions.require_callable(self.at(node), function)
        if node.keywords and [type(each) for each in node.args] == [ast.Starred]:
            # In `f(*items, key=value)`, Python goes through the items after the keywords.
            items = self.evaluate(cast(ast.Starred, node.args[0]).value)
            pairs = self._keywords(node)
            arguments = self._starred(node, items)
        else:
            arguments, pairs = self._spread(node.args), self._keywords(node)
        c = self.at(node)

        def with_keywords(keywords: dict[str, Value]) -> Value:
            if len(keywords) == len(pairs):
                return protocols.call(c, function, arguments, keywords)
            key, value = pairs[len(keywords)]

            def named(name: str) -> Value:
                if name in keywords:
                    c.stop(WOULD_RAISE)
                return with_keywords(keywords | {name: value})

            return constants.text_of(c, key, named, c.layout.column_names)

        return with_keywords({})

    def _keywords(self, node: ast.Call) -> list[tuple[Value, Value]]:
        pairs: list[tuple[Value, Value]] = []
        for keyword in node.keywords:
            match keyword:
                case ast.keyword(arg=str(name)):
                    pairs.append((constant(name), self.evaluate(keyword.value)))
                case ast.keyword(value=ast.Dict(keys=[ast.expr() as key], values=[value])):
                    pairs.append((self.evaluate(key), self.evaluate(value)))  # the name may vary
                case _:
                    pairs += self._pairs_in(keyword.value)
        return pairs

    def _super(self, node: ast.Call) -> Value:
        c = self.at(node)
        is_method = "__class__" in self.code.co_freevars and self.code.co_argcount
        if self.parent is not None or not is_method:
            c.stop("super() in a lambda or a comprehension", "call it before")
        owner, after = self.load(self.code.co_varnames[0]), self.load("__class__")
        return c.split(
            owner,
            lambda one: attributes.Super(
                after.python_value(), protocols.class_of(c, one).python_value(), one
            ),
        )

    # Comprehensions

    def _comprehend(self, node: comprehensions.Comprehension) -> Value:
        return comprehensions.evaluate(self, node)

    _GeneratorExp = _ListComp = _SetComp = _DictComp = _comprehend
