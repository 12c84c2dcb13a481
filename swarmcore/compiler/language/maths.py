"""The functions of `math`, and a few of `statistics` and of NumPy's on single numbers."""

import bisect
import functools
import math
import operator
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import Word, f64, i64
from swarmcore.compiler.core.protocols import boolean, compiles
from swarmcore.compiler.core.values import Scalar, Tuple, Value, constant
from swarmcore.compiler.language import numbers, objects
from swarmcore.compiler.language.containers import iterators, lists
from swarmcore.compiler.language.notes import Object
from swarmcore.compiler.language.numbers import as_real
from swarmcore.model.native.number_operations import MATH_OPERATIONS

_PLAIN = (bool, int, float)


def _magnitude(c: Context, word: Word) -> Word:
    return c.ir.intrinsic("fabs.f64", "double", word)


def _of_library(name: str, c: Context, /, *values: Value) -> Value:
    if len(values) != len(MATH_OPERATIONS[name].signature) - 2:
        c.stop(WOULD_RAISE)
    return Scalar(float, c.operate(name, *[as_real(c, value) for value in values]))


for _name in MATH_OPERATIONS:
    compiles(getattr(math, _name))(functools.partial(_of_library, _name))


@compiles(math.sqrt)
def _sqrt(c: Context, value: Value, /) -> Scalar:
    word = as_real(c, value)
    c.require(c.ir.compare("oge", word, f64(0)), WOULD_RAISE)
    return Scalar(float, c.ir.intrinsic("sqrt.f64", "double", word))


@compiles(math.log)
def _log(c: Context, value: Value, base: Value | None = None, /) -> Value:
    result = Scalar(float, c.operate("log", as_real(c, value)))
    return numbers.arithmetic(c, operator.truediv, result, _log(c, base)) if base else result


@compiles(math.fabs)
def _fabs(c: Context, value: Value, /) -> Value:
    return Scalar(float, _magnitude(c, as_real(c, value)))


@compiles(math.copysign)
def _copysign(c: Context, value: Value, sign: Value, /) -> Value:
    x, y = as_real(c, value), as_real(c, sign)
    c.require(c.ir.compare("ord", y, y), "the sign of NaN")
    return Scalar(float, c.ir.intrinsic("copysign.f64", "double", x, y))


def _rounded(name: str, c: Context, value: Value, /) -> Value:
    def one(x: Scalar) -> Value:
        if x.is_numpy and x.cls is not np.float64 and name == "trunc":
            c.stop(WOULD_RAISE)
        if not x.is_real and not x.is_numpy:
            return Scalar(int, numbers.whole(c, x))
        word = c.ir.intrinsic(f"{name}.f64", "double", numbers.exact_real(c, x))
        return Scalar(int, numbers.truncated(c, word))

    return numbers.with_number(c, value, one)


for _name in ("floor", "ceil", "trunc"):
    compiles(getattr(math, _name))(functools.partial(_rounded, _name))


def _scaled(factor: float, c: Context, value: Value, /) -> Value:
    return Scalar(float, c.ir.op("fmul", as_real(c, value), f64(factor)))


compiles(math.degrees)(functools.partial(_scaled, 180 / math.pi))
compiles(math.radians)(functools.partial(_scaled, math.pi / 180))


def _against_infinity(test: str, c: Context, value: Value, /) -> Value:
    return boolean(c.ir.compare(test, _magnitude(c, as_real(c, value)), f64(math.inf)))


compiles(math.isfinite)(functools.partial(_against_infinity, "olt"))
compiles(math.isinf)(functools.partial(_against_infinity, "oeq"))
compiles(math.isnan)(functools.partial(_against_infinity, "uno"))


@compiles(math.isclose)
def _isclose(
    c: Context,
    a: Value,
    b: Value,
    *,
    rel_tol: Value = constant(1e-9),
    abs_tol: Value = constant(0.0),
) -> Value:
    ir = c.ir
    x, y, relative, absolute = (as_real(c, each) for each in (a, b, rel_tol, abs_tol))
    c.require(ir.both(*[ir.compare("oge", w, f64(0)) for w in (relative, absolute)]), WOULD_RAISE)
    gap = _magnitude(c, ir.op("fsub", y, x))
    limits = [absolute, *[_magnitude(c, ir.op("fmul", relative, word)) for word in (x, y)]]
    is_near = functools.reduce(ir.either, [ir.compare("ole", gap, limit) for limit in limits])
    are_finite = ir.both(c.is_finite(x), c.is_finite(y))
    return boolean(ir.either(ir.compare("oeq", x, y), ir.both(are_finite, is_near)))


def _length(c: Context, parts: Sequence[Word]) -> Value:
    if len(parts) > 3:
        c.stop("the length of a vector of more than three numbers", "use sqrt() of a sum")
    return Scalar(float, c.operate("hypot", *[*parts, f64(0), f64(0), f64(0)][:3]))


@compiles(math.hypot)
def _hypot(c: Context, /, *values: Value) -> Value:
    return _length(c, [as_real(c, value) for value in values])


@compiles(math.dist)
def _dist(c: Context, p: Value, q: Value, /) -> Value:
    def one(p: Value, q: Value) -> Value:
        a, b = (iterators.known_items(c, each) for each in (p, q))
        if a is None or b is None or len(a) != len(b):
            c.refuse("dist() of {}", q if a else p, "give two tuples")
        pairs = zip(a, b, strict=True)
        return _length(c, [c.ir.op("fsub", as_real(c, x), as_real(c, y)) for x, y in pairs])

    return c.split(p, lambda p: c.split(q, lambda q: one(p, q)))


@compiles(math.gcd)
def _gcd(c: Context, a: Value, b: Value, /) -> Value:
    return Scalar(int, c.operate("gcd", numbers.as_index(c, a), numbers.as_index(c, b)))


@compiles(math.prod)
def _prod(c: Context, iterable: Value, /, *, start: Value = constant(1)) -> Value:
    product = Variable(c, start)

    def multiply(item: Value) -> None:
        product.value = numbers.arithmetic(c, operator.mul, product.value, item)

    lists.iterate(c, iterable, multiply)
    return product.end()


def _left_to_python(function: Any, c: Context, /, *values: Value) -> Value:
    return objects.call_pure(c, function, *[iterators.listed(c, value) for value in values])


for _function in (
    *(math.comb, math.factorial, math.fsum, math.gamma, math.isqrt, math.lcm, math.ldexp),
    *(math.lgamma, math.perm, math.modf, math.frexp),
    *(bisect.bisect_left, bisect.bisect_right),
):
    compiles(_function)(functools.partial(_left_to_python, _function))


def _of_statistics(function: Any, c: Context, data: Value, /) -> Value:
    """Only for Python's numbers: NumPy's could warn, and an enum's change the result's class."""
    items = lists.new_list(c)

    def add(item: Value) -> None:
        if isinstance(item, Object):
            item = protocols.number(c, item)
        c.split(item, add_number)

    def add_number(item: Value) -> None:
        if protocols.class_of(c, item).python_value() not in _PLAIN:
            c.refuse(f"{function.__name__}() of {{}}", item, "convert it with float()")
        lists.append(c, items, protocols.number(c, item))

    lists.iterate(c, data, lambda item: c.split(item, add))
    return objects.call_pure(c, function, items)


for _name in ("fmean", "mean", "median"):
    _average = getattr(statistics, _name)
    compiles(_average)(functools.partial(_of_statistics, _average))


# NumPy's functions may use other algorithms than the C library's, so most are left to it.


def _double(c: Context, value: Value) -> Scalar:
    """A number for which NumPy's functions give a float64."""

    def one(x: Scalar) -> Value:
        if x.cls not in (int, float, np.int64, np.float64):
            c.refuse("one of NumPy's functions on {}", x, "convert it with float()")
        return Scalar(float, numbers.real(c, x))

    return Scalar(float, protocols.word_of(numbers.with_number(c, value, one)))


def _of_numpy(c: Context, function: Any, *arguments: Value) -> Value:
    result = objects.call_pure(c, function, *arguments)
    assert isinstance(result, Object)
    return Scalar(np.float64, c.ir.load("double", result.address, objects.VALUE_OFFSET))


def _numpy_within(low: float, high: float, function: Any, c: Context, value: Value, /) -> Value:
    """Beyond these bounds it could warn, which only the interpreter does from the right line."""
    x = _double(c, value)
    is_within = c.ir.both(
        c.ir.compare("ogt", x.word, f64(low)), c.ir.compare("olt", x.word, f64(high))
    )
    c.require(is_within, WOULD_RAISE)
    return _of_numpy(c, function, x)


for _ufunc, _low, _high in [
    (np.exp, -700, 700),
    (np.log, 0, math.inf),
    *((each, -math.inf, math.inf) for each in (np.sin, np.cos, np.tanh, np.arctan)),
]:
    compiles(_ufunc)(functools.partial(_numpy_within, _low, _high, _ufunc))


@compiles(np.sqrt)
def _numpy_sqrt(c: Context, value: Value, /) -> Value:
    return Scalar(np.float64, _sqrt(c, _double(c, value)).word)


@compiles(np.clip)
def _clip(c: Context, value: Value, low: Value, high: Value, /) -> Value:
    def of_floats(x: Scalar) -> Value:
        ir, (least, most) = c.ir, (_double(c, bound).word for bound in (low, high))
        if x.cls not in (float, np.float64):
            c.stop("np.clip() of an integer", "write min(max(x, low), high)")
        # What NumPy makes of -0.0 and NaN depends on its version, so those stop the turn.
        word = ir.select(ir.compare("olt", x.word, least), least, x.word)
        word = ir.select(ir.compare("ogt", word, most), most, word)
        for each in (x.word, least, most):
            is_minus_zero = ir.compare("eq", ir.cast("bitcast", each, "i64"), i64(-(2**63)))
            c.require(ir.both(ir.compare("ord", each, each), ir.negate(is_minus_zero)), WOULD_RAISE)
        return Scalar(np.float64, word)

    return numbers.with_number(c, value, of_floats)


@compiles(np.mean)
def _mean(c: Context, values: Value, /) -> Value:
    items = lists.new_list(c)
    if not isinstance(values, lists.List | Tuple):
        c.refuse("np.mean() of {}", values, "give a list of numbers")

    def add(item: Scalar) -> Value:
        if item.cls not in (bool, int, float, np.bool_, np.int64, np.float64):
            c.refuse("np.mean() of {}", item, "convert it with float()")
        word = numbers.exact_real(c, item)
        c.require(c.ir.compare("olt", _magnitude(c, word), f64(1e300)), WOULD_RAISE)
        lists.append(c, items, Scalar(float, word))
        return item

    lists.iterate(c, values, lambda item: numbers.with_number(c, item, add))
    c.require(protocols.is_true(c, items), "np.mean() of nothing")
    return _of_numpy(c, np.mean, items)
