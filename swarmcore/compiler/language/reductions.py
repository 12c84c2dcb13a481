"""The built-in functions that go through all the items: sum, min, max, any, all and sorted."""

import enum
import functools
import operator
import sys
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import f64
from swarmcore.compiler.core.protocols import call, compiles, is_constant, is_true
from swarmcore.compiler.core.values import NONE, Scalar, Tuple, Value, constant
from swarmcore.compiler.language import comparisons, notes, numbers
from swarmcore.compiler.language.containers import list_methods, lists
from swarmcore.compiler.language.containers.lists import iterate

ZERO = constant(0)
NOTHING_YET = constant(object())


class Compensated(Value):
    """A running sum of floats with what rounding has lost, as `sum` keeps from Python 3.12."""

    total: Scalar
    lost: Scalar

    def result(self, c: Context) -> Value:
        ir, total, lost = c.ir, self.total.word, self.lost.word
        counts = ir.both(ir.compare("une", lost, f64(0)), c.is_finite(lost))
        return Scalar(float, ir.select(counts, ir.op("fadd", total, lost), total))

    def plus(self, c: Context, item: Value) -> Value:
        ir, total, number = c.ir, self.total.word, item.as_variable()
        if not isinstance(number, Scalar) or number.is_numpy:
            return numbers.arithmetic(c, operator.add, self.result(c), item)
        x = numbers.real(c, number)
        new = ir.op("fadd", total, x)
        if not number.is_real and sys.version_info < (3, 14):
            return self.but(total=Scalar(float, new))
        sizes = (ir.intrinsic("fabs.f64", "double", word) for word in (total, x))
        is_larger = ir.compare("oge", *sizes)
        larger, smaller = ir.select(is_larger, total, x), ir.select(is_larger, x, total)
        lost = ir.op("fadd", self.lost.word, ir.op("fadd", ir.op("fsub", larger, new), smaller))
        return Compensated(Scalar(float, new), Scalar(float, lost))


def _summing(value: Value) -> Value:
    number = value.as_variable()
    if sys.version_info >= (3, 12) and isinstance(number, Scalar) and number.cls is float:
        return Compensated(number, Scalar(float, f64(0)))
    return value


@compiles(sum)
def _sum(c: Context, iterable: Value, /, start: Value = ZERO) -> Value:
    def term(value: Value) -> Value:
        if not isinstance(value.python_value(), enum.Enum):
            return protocols.number(c, value)
        if sys.version_info >= (3, 12):  # it would end the compensation for the rest of the sum
            c.stop("a sum of an enum's members", "sum their values")
        return value

    def first(value: Value) -> Value:
        if isinstance(value.python_value(), enum.Enum):
            c.stop("a sum that starts from an enum's member", "start from a number")
        return c.split(protocols.number(c, value), first_number)

    def first_number(value: Value) -> Value:
        if is_constant(protocols.class_of(c, value), bool):
            c.stop("a sum that starts from a boolean", "start from a number")
        return _summing(value)

    def plus(total: Value, item: Value) -> Value:
        if isinstance(total, Compensated):
            return total.plus(c, item)
        return c.split(numbers.arithmetic(c, operator.add, total, item), _summing)

    def add(item: Value) -> None:
        item = c.split(item, term)
        total.value = c.split(total.value, lambda a: c.split(item, lambda b: plus(a, b)))

    total = Variable(c, c.split(start, first))
    iterate(c, iterable, add)
    return c.split(total.end(), lambda one: one.result(c) if isinstance(one, Compensated) else one)


def _extreme(
    test: Any, c: Context, /, *values: Value, key: Value = NONE, default: Value | None = None
) -> Value:
    """The first of equals wins."""
    if not values or (len(values) > 1 and default):
        c.stop(WOULD_RAISE)
    best = Variable(c, NOTHING_YET)

    def consider(item: Value) -> None:
        entry = Tuple(tuple, [item] if is_constant(key, None) else [item, call(c, key, [item], {})])

        def better(old: Value) -> Value:
            if not isinstance(old, Tuple):
                return entry
            wins = is_true(c, comparisons.compare(c, test, entry.items[-1], old.items[-1]))
            return c.branch(wins, lambda: entry, lambda: old)

        best.value = c.split(best.value, better)

    if len(values) > 1:
        for value in values:
            consider(value)
    else:
        iterate(c, values[0], consider)
    return c.split(
        best.end(),
        lambda one: one.items[0] if isinstance(one, Tuple) else default or c.stop(WOULD_RAISE),
    )


compiles(min)(functools.partial(_extreme, operator.lt))
compiles(max)(functools.partial(_extreme, operator.gt))


def _any_is(wanted: bool, c: Context, iterable: Value, /) -> Value:
    def look(leave: Any) -> None:
        def test(item: Value) -> None:
            holds = is_true(c, item)
            c.when(holds if wanted else c.ir.negate(holds), lambda: leave(constant(wanted)))

        iterate(c, iterable, test)

    return c.search(look, lambda: constant(not wanted))


compiles(any)(functools.partial(_any_is, True))
compiles(all)(functools.partial(_any_is, False))


@compiles(sorted)
def _sorted(c: Context, iterable: Value, /, *, key: Value = NONE, reverse: Value = ZERO) -> Value:
    made = lists.collect(c, iterable)
    list_methods.sort(c, made, key=key, reverse=reverse)
    return notes.finished(c, made)
