"""Python's arithmetic on 64-bit words. Where a result would differ from Python's, the turn stops.

NumPy's scalars keep their classes, since those show in a digest and differ in what they raise.
"""

import enum
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import FALSE, TRUE, Word, f64, i64
from swarmcore.compiler.core.protocols import boolean, number, word_of
from swarmcore.compiler.core.values import (
    Constant,
    Scalar,
    Value,
    constant,
    is_small_number,
    word_type,
)

Operator = Callable[..., Any]
TOO_LARGE = "an integer beyond 64 bits"
EXACT = 2**53  # a double holds every integer up to here
_SPECIAL = {"__module__", "__doc__", "__new__", "__init__", "__str__", "__repr__", "__format__"}
_CHECKED = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_BITWISE = {operator.and_: "and", operator.or_: "or", operator.xor: "xor"}
_REAL = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
_CALLED = {operator.mod: "modulo", operator.floordiv: "floor_divide", operator.pow: "pow"}
_TESTS = {
    operator.eq: ("eq", "oeq"),
    operator.ne: ("ne", "une"),
    operator.lt: ("slt", "olt"),
    operator.le: ("sle", "ole"),
    operator.gt: ("sgt", "ogt"),
    operator.ge: ("sge", "oge"),
}


def is_plain(value: object) -> bool:
    """Whether operators on a constant run none of the model's code."""
    if not isinstance(value, enum.Enum):
        return value is None or type(value) in (str, int) or is_small_number(value)
    return not any(
        name.startswith("__") and name not in _SPECIAL and hasattr(member, "__code__")
        for base in type(value).__mro__
        for name, member in vars(base).items()
        if base.__module__ != "enum" and getattr(member, "__module__", "") != "enum"
    )


number.on(Scalar)(protocols.itself)


@number.on(Constant)
def _constant_number(c: Context, value: Constant) -> Value:
    if is_small_number(value.value):
        return value
    is_member = isinstance(value.value, enum.IntEnum) and is_plain(value.value)
    if is_member and is_small_number(int(value.value)):
        return constant(int(value.value))
    number.refuse(c, value)


@protocols.truth.on(Scalar)
def _truth(c: Context, value: Scalar) -> Value:
    if value.word.type == "i1":
        return boolean(value.word)
    if value.is_real:
        return boolean(c.ir.compare("une", value.word, f64(0)))
    return boolean(c.ir.compare("ne", value.word, i64(0)))


@protocols.class_of.on(Scalar)
def _class(c: Context, value: Scalar) -> Value:
    return constant(value.cls)


def with_number(c: Context, value: Value, code: Callable[[Scalar], Value]) -> Value:
    return c.split(number(c, value), lambda one: code(one.as_variable()))


def with_numbers(c: Context, a: Value, b: Value, code: Callable[[Scalar, Scalar], Value]) -> Value:
    a, b = number(c, a), number(c, b)
    return with_number(c, a, lambda x: with_number(c, b, lambda y: code(x, y)))


def whole(c: Context, value: Scalar) -> Word:
    if value.word in (TRUE, FALSE):
        return i64(value.word == TRUE)
    return c.ir.cast("zext", value.word, "i64") if value.word.type == "i1" else value.word


def real(c: Context, value: Scalar) -> Word:
    if value.is_real:
        return value.word
    word = whole(c, value)
    return f64(int(word.text)) if known(word) is not None else c.ir.cast("sitofp", word, "double")


def known(word: Word) -> int | None:
    return int(word.text) if word.text.lstrip("-").isdigit() else None


def as_real(c: Context, value: Value) -> Word:
    """As a function that takes a float reads it."""
    return word_of(with_number(c, value, lambda each: Scalar(float, real(c, each))))


def as_index(c: Context, value: Value) -> Word:
    """As a function that takes an integer reads it."""

    def one(each: Scalar) -> Value:
        if each.is_real or each.cls is np.bool_:
            c.stop(WOULD_RAISE)
        return Scalar(int, whole(c, each))

    return word_of(with_number(c, value, one))


def in_range(c: Context, word: Word, low: int, high: int) -> Word:
    if (value := known(word)) is not None:
        return TRUE if low <= value <= high else FALSE
    return c.ir.both(c.ir.compare("sge", word, i64(low)), c.ir.compare("sle", word, i64(high)))


def exact_real(c: Context, value: Scalar) -> Word:
    if value.word.type == "i64":
        c.require(in_range(c, value.word, -EXACT, EXACT), "an integer that no float holds exactly")
    return real(c, value)


def truncated(c: Context, word: Word) -> Word:
    magnitude = c.ir.intrinsic("fabs.f64", "double", word)
    c.require(c.ir.compare("olt", magnitude, f64(2.0**63)), f"{TOO_LARGE}, or NaN")
    return c.ir.cast("fptosi", word, "i64")


def checked(c: Context, name: str, left: Word, right: Word) -> Word:
    pair = c.ir.intrinsic(f"{name}.with.overflow.i64", "{i64, i1}", left, right)
    c.require(c.ir.negate(c.ir.emit("i1", f"extractvalue {pair}, 1")), TOO_LARGE)
    return c.ir.emit("i64", f"extractvalue {pair}, 0")


@functools.cache
def _result_class(function: Operator, *classes: type) -> type | None:
    try:
        with np.errstate(all="ignore"):  # as of the negative of an unsigned 1
            return type(function(*[cls(1) for cls in classes]))
    except TypeError:
        return None


def narrowed(c: Context, cls: type, word: Word) -> Word:
    """As a number of this class holds it. NumPy warns of what does not fit, so that stops."""
    if cls is np.float32:
        word = c.ir.cast("fpext", c.ir.cast("fptrunc", word, "float"), "double")
    if issubclass(cls, np.floating):
        c.require(c.is_finite(word), WOULD_RAISE)
    elif issubclass(cls, np.integer) and cls is not np.int64:
        c.require(in_range(c, word, np.iinfo(cls).min, np.iinfo(cls).max), WOULD_RAISE)
    return word


def arithmetic(c: Context, function: Operator, left: Value, right: Value) -> Value:
    def one(a: Value, b: Value) -> Value:
        if _has(_is_member, a, b) and _has(_is_numpy, a, b):
            c.stop("arithmetic of an enum's member and a NumPy number", "use the member's value")
        return with_numbers(c, a, b, functools.partial(_arithmetic, c, function))

    if _has(_is_member, left, right):  # an item of a container may turn out to be NumPy's
        left, right = (
            c.split(side, lambda v: v if _is_member(v) else number(c, v)) for side in (left, right)
        )
    if _has(_is_member, left, right) and _has(_is_numpy, left, right):
        return c.split(left, lambda a: c.split(right, lambda b: one(a, b)))
    return one(left, right)


def _has(test: Callable[[Value], bool], *values: Value) -> bool:
    return any(test(each) for value in values for each in value.options())


def _is_member(value: Value) -> bool:
    """NumPy takes one for a 64-bit integer, where an `int` takes on the other number's class."""
    return isinstance(value.python_value(), enum.Enum)


def _is_numpy(value: Value) -> bool:
    number = value.as_variable()
    return isinstance(number, Scalar) and number.is_numpy


def _arithmetic(c: Context, function: Operator, a: Scalar, b: Scalar) -> Value:
    cls = _result_class(function, a.cls, b.cls)
    if cls is None or not is_small_number(cls(1)):
        c.stop(WOULD_RAISE)
    if word_type(cls) == "i1":
        if function not in _BITWISE:
            c.stop("arithmetic with two of NumPy's booleans", "convert one with int()")
        return Scalar(cls, c.ir.op(_BITWISE[function], a.word, b.word))
    common = _result_class(operator.add, a.cls, b.cls) or cls
    if word_type(cls) == "double":
        if cls is np.float32 and function in _CALLED:
            c.stop("this operator on a 32-bit float", "convert it with float()")
        if function is operator.truediv and not (a.is_real or b.is_real):
            x, y = (_divided_whole(c, common, each) for each in (a, b))
        else:
            x, y = (narrowed(c, cls, real(c, each)) for each in (a, b))
        return Scalar(cls, narrowed(c, cls, _real_arithmetic(c, function, x, y)))
    x, y = (narrowed(c, cls, whole(c, each)) for each in (a, b))
    if function is operator.pow and cls is int and not (known(y) or 0) > 0:
        return c.branch(
            in_range(c, y, 0, 2**63 - 1),
            lambda: Scalar(int, _whole_arithmetic(c, function, x, y)),
            lambda: Scalar(float, c.operate("pow", real(c, a), real(c, b))),
        )
    return Scalar(cls, narrowed(c, cls, _whole_arithmetic(c, function, x, y)))


def _divided_whole(c: Context, common: type, value: Scalar) -> Word:
    narrowed(c, common, whole(c, value))
    return exact_real(c, value)


def _real_arithmetic(c: Context, function: Operator, x: Word, y: Word) -> Word:
    if function in _REAL:
        return c.ir.op(_REAL[function], x, y)
    if function is not operator.pow:
        c.require(c.ir.compare("une", y, f64(0)), "a division by zero")
    if function is operator.truediv:
        return c.ir.op("fdiv", x, y)
    return c.operate(_CALLED[function], x, y)


def _whole_arithmetic(c: Context, function: Operator, x: Word, y: Word) -> Word:
    ir = c.ir
    if function in _CHECKED:
        return checked(c, _CHECKED[function], x, y)
    if function in _BITWISE:
        return ir.op(_BITWISE[function], x, y)
    if function is operator.pow:
        if known(y) == 2:
            return checked(c, "smul", x, x)
        c.operate("whole_power", x, y, result := ir.scratch(8))
        return ir.load("i64", result)
    if function in (operator.lshift, operator.rshift):
        c.require(in_range(c, y, 0, 62), "a shift by less than 0, or more than 62")
        if function is operator.rshift:
            return ir.op("ashr", x, y)
        return checked(c, "smul", x, ir.op("shl", i64(1), y))
    c.require(ir.compare("ne", y, i64(0)), "a division by zero")
    c.require(
        ir.either(ir.compare("ne", y, i64(-1)), in_range(c, x, 1 - 2**63, 2**63 - 1)), TOO_LARGE
    )
    rest = ir.op("srem", x, y)  # it has the sign of x, where Python's has that of y
    differs = ir.compare("slt", ir.op("xor", rest, y), i64(0))
    is_off = ir.both(ir.compare("ne", rest, i64(0)), differs)
    if function is operator.mod:
        return ir.select(is_off, ir.op("add", rest, y), rest)
    return ir.op("sub", ir.op("sdiv", x, y), ir.cast("zext", is_off, "i64"))


def unary(c: Context, function: Operator, value: Value) -> Value:
    """One of neg, pos, invert and abs."""

    def one(x: Scalar) -> Value:
        ir, cls = c.ir, _result_class(function, int if x.cls is bool else x.cls)
        if cls is None or (x.cls is bool and function is operator.invert):  # Python 3.12 warns
            c.stop(WOULD_RAISE)
        if cls is np.bool_:
            return Scalar(cls, ir.negate(x.word) if function is operator.invert else x.word)
        word = x.word if x.is_real else whole(c, x)
        if function is operator.pos:
            return Scalar(cls, word)
        if x.is_real and function is operator.neg:
            return Scalar(cls, ir.emit("double", f"fneg {word}"))
        if x.is_real:
            return Scalar(cls, ir.intrinsic("fabs.f64", "double", word))
        if function is operator.invert:
            return Scalar(cls, narrowed(c, cls, ir.op("xor", word, i64(-1))))
        negated = checked(c, "ssub", i64(0), word)
        if function is operator.abs:
            negated = ir.select(ir.compare("slt", word, i64(0)), negated, word)
        return Scalar(cls, narrowed(c, cls, negated))

    return with_number(c, value, one)


def compare_numbers(c: Context, function: Operator, a: Scalar, b: Scalar) -> Value:
    whole_test, real_test = _TESTS[function]
    if _result_class(operator.add, a.cls, b.cls) is np.float32:
        x, y = (narrowed(c, np.float32, exact_real(c, each)) for each in (a, b))
    elif a.is_real or b.is_real:
        x, y = exact_real(c, a), exact_real(c, b)
    else:
        x, y = whole(c, a), whole(c, b)
    word = c.ir.compare(real_test if x.type == "double" else whole_test, x, y)
    return Scalar(np.bool_, word) if a.is_numpy or b.is_numpy else boolean(word)
