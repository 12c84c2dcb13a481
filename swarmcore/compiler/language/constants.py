"""Values that are known while compiling. Operations on them are left to Python itself."""

import enum
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.values import Constant, Tuple, Value, constant
from swarmcore.compiler.language.numbers import is_plain
from swarmcore.model.native.shapes import is_plain_tuple

MOST_CASES = 64  # of an operation on several variables that each hold one of a few constants
LONGEST = 10_000  # of a string that is made while compiling
_PRINTING = (str, repr, ascii, format, str.format, operator.mod)


def known_value(value: object) -> Value | None:
    """A Python value as a symbolic constant, or None if it could change."""
    if isinstance(value, tuple) and is_plain_tuple(type(value)):
        items = [known for each in value if (known := known_value(each))]
        return Tuple(type(value), items) if len(items) == len(value) else None
    return constant(value) if is_plain(value) or isinstance(value, enum.Enum) else None


def are_known(values: Sequence[Value]) -> bool:
    """Whether each is one of a few plain constants."""
    cases = 1
    for options in [value.options() for value in values]:
        cases *= len(options)
        if not all(isinstance(each, Constant) and is_plain(each.value) for each in options):
            return False
    return cases <= MOST_CASES


def fold(c: Context, function: Callable[..., Any], values: Sequence[Value]) -> Value:
    """Apply a pure function to values that `are_known`."""

    def with_chosen(*chosen: Any) -> Value:
        if len(chosen) < len(values):
            return c.split(values[len(chosen)], lambda one: with_chosen(*chosen, one.value))
        if _is_huge(function, chosen):
            c.stop("a very large constant")
        if function in _PRINTING and any(map(_prints_itself, chosen)):
            c.stop("printing an enum that has its own __str__", "print its name or its value")
        try:
            with warnings.catch_warnings(action="error"):
                result = function(*chosen)
        except Exception:
            c.stop(WOULD_RAISE)
        return known_value(result) or c.stop(f"a {type(result).__name__}", protocols.PLAIN)

    return with_chosen()


def _is_huge(function: Callable[..., Any], arguments: Sequence[Any]) -> bool:
    sizes = [abs(each) for each in arguments if isinstance(each, int)]
    if function in (operator.pow, operator.lshift):
        return len(sizes) == 2 and sizes[0].bit_length() + sizes[1] > LONGEST
    is_repeated = function is operator.mul and any(isinstance(each, str) for each in arguments)
    return is_repeated and max(sizes, default=0) > LONGEST


def _prints_itself(value: object) -> bool:
    """Whether turning a constant into a string runs the model's code."""
    methods = (getattr(type(value), name) for name in ("__str__", "__repr__", "__format__"))
    return isinstance(value, enum.Enum) and any(
        hasattr(each, "__code__") and each.__module__ != "enum" for each in methods
    )


@protocols.truth.on(Constant)
def _truth(c: Context, value: Constant) -> Value:
    if is_plain(value.value) or type(value.value) is type:
        return constant(bool(value.value))
    protocols.truth.refuse(c, value)


@protocols.class_of.on(Constant)
def _class(c: Context, value: Constant) -> Value:
    return constant(type(value.value))


def text_of(
    c: Context, value: Value, code: Callable[[str], Value | None], among: Any = ()
) -> Value:
    """Write the code for each string that a value may be.

    One that is known only as the turn runs is looked for `among` some names.
    """

    def one(each: Value) -> Value | None:
        if isinstance(each, Constant) and type(each.value) is str:
            return code(each.value)
        return c.split(recognize(c, each, list(among)), one)

    return c.split(value, one)


#: Turns a value into whichever of some strings it is equal to.
recognize = protocols.Protocol("a name that is {}", "write the name out")
