"""Python's built-in functions."""

import collections
import dataclasses
import enum
import functools
import inspect
import operator
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.protocols import call, compiles, is_constant
from swarmcore.compiler.core.values import NONE, Constant, Scalar, Tuple, Value, constant
from swarmcore.compiler.language import (
    advice,
    attributes,
    constants,
    data_classes,
    externals,
    notes,
    numbers,
    objects,
    operators,
    reductions,  # noqa: F401 (it adds to the table of functions)
)
from swarmcore.compiler.language.containers import dicts, iterators, lists
from swarmcore.model.native.shapes import is_plain_tuple

ZERO, EMPTY = constant(0), Tuple(tuple, [])
#: The names that `getattr` may be given for a value, where they show only as the turn runs.
names_in = protocols.Protocol("getattr() on {} with a name from a container", "write the name out")


def require_callable(c: Context, function: Value) -> None:
    """Stop before the arguments of a call that would stop are worked out."""
    owner = None
    if isinstance(function, externals.Method):
        owner, function = getattr(function.owner, "cls", None), function.function
    if type(function) is externals.External and inspect.isroutine(c.steps[function.path].found):
        advice.refuse_call(c, c.steps[function.path].found, owner)
    if not isinstance(function, Constant):
        return
    found = function.value
    is_class = type(found) is enum.EnumType or (isinstance(found, type) and is_plain_tuple(found))
    if not (function.same in protocols.FUNCTIONS or is_class or data_classes.is_plain(c, found)):
        advice.refuse_call(c, found, owner)


@call.on(Constant)
def _call(c: Context, f: Constant, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    require_callable(c, f)
    if f.same in protocols.FUNCTIONS:
        return protocols.apply(c, protocols.FUNCTIONS[f.same], arguments, keywords)
    if dataclasses.is_dataclass(f.value) and type(f.value) is type:
        return notes.made(c, lambda: notes.write_call(c, f, arguments, keywords))
    if type(f.value) is not enum.EnumType:
        return _named_tuple(c, f.value, arguments, keywords)
    members: list[enum.Enum] = list(f.value)
    values = [constants.known_value(member.value) or c.stop(WOULD_RAISE) for member in members]
    if keywords or len(arguments) != 1:
        c.stop(WOULD_RAISE)
    return dicts.look_up(
        c, values, arguments[0], lambda k: constant(members[k]), lambda: c.stop(WOULD_RAISE)
    )


def _named_tuple(c: Context, cls: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    rest = cls._fields[len(arguments) :]
    defaults = {name: constants.known_value(value) for name, value in cls._field_defaults.items()}
    if len(arguments) > len(cls._fields) or keywords.keys() - set(rest):
        c.stop(WOULD_RAISE)
    more = [keywords.get(name) or defaults.get(name) or c.stop(WOULD_RAISE) for name in rest]
    return Tuple(cls, arguments + more)


# Conversions


@compiles(len)
def _len(c: Context, value: Value, /) -> Value:
    return protocols.length(c, value)


@compiles(bool)
def _bool(c: Context, value: Value = ZERO, /) -> Value:
    return protocols.truth(c, value)


@compiles(int)
def _int(c: Context, value: Value, /) -> Value:
    if constants.are_known([value]):
        return constants.fold(c, int, [protocols.number(c, value)])
    return numbers.with_number(
        c,
        value,
        lambda x: Scalar(int, numbers.truncated(c, x.word) if x.is_real else numbers.whole(c, x)),
    )


@compiles(float)
def _float(c: Context, value: Value, /) -> Value:
    if constants.are_known([value]):
        return constants.fold(c, float, [value])
    return Scalar(float, numbers.as_real(c, value))


@compiles(str)
def _str(c: Context, value: Value, /) -> Value:
    return objects.call_pure(c, str, value)


@compiles(list)
def _list(c: Context, iterable: Value = EMPTY, /) -> Value:
    return notes.finished(c, lists.collect(c, iterable))


@compiles(tuple)
def _tuple(c: Context, iterable: Value = EMPTY, /) -> Value:
    if (items := iterators.known_items(c, iterable)) is not None:
        return Tuple(tuple, items)
    made = lists.collect(c, iterable)
    return notes.made(c, lambda: notes.write_call(c, constant(tuple), [made], use=notes.Use.READ))


def _set_of(cls: type, c: Context, iterable: Value = EMPTY, /) -> Value:
    return objects.call_in_python(c, cls, iterators.listed(c, iterable))


compiles(set)(functools.partial(_set_of, set))
compiles(frozenset)(functools.partial(_set_of, frozenset))


@compiles(collections.Counter)
def _counter(c: Context, iterable: Value = EMPTY, /) -> Value:
    def one(items: Value) -> Value:
        if isinstance(items, dicts.KnownDict):
            c.refuse("Counter() of {}", items, "count in a loop")
        return objects.call_in_python(c, collections.Counter, items)

    return c.split(iterators.listed(c, iterable), one)


@compiles(dict)
def _dict(c: Context, /, **values: Value) -> Value:
    return dicts.new_dict(c, [(constant(name), value) for name, value in values.items()])


@compiles(attributes.FROM_KEYS)
def _from_keys(c: Context, keys: Value, value: Value = NONE, /) -> Value:
    if (known := iterators.known_items(c, keys)) is None:
        c.stop("dict.fromkeys() of so many keys", "write a dict comprehension")
    return dicts.new_dict(c, [(key, value) for key in known])


class Subclass(Value):
    """The class of a value, of which only a base is known."""

    described = "the class of a neighbour or a cell"
    value: type


@compiles(type)
def _type(c: Context, value: Value, /) -> Value:
    return protocols.class_of(c, value)


@compiles(isinstance)
def _isinstance(c: Context, value: Value, classes: Value, /) -> Value:
    wanted = [
        each.python_value() for each in (classes.items if isinstance(classes, Tuple) else [classes])
    ]
    if not all(type(cls) in (type, enum.EnumType) for cls in wanted):
        c.stop("isinstance() with these classes", "name a plain class, or a tuple of them")

    def of_class(cls: Constant | Subclass) -> Value:
        return constant(issubclass(cls.value, tuple(wanted)))

    def one(value: Value) -> Value:
        if isinstance(value, notes.Object):
            return objects.is_instance(c, value, wanted)
        return c.split(protocols.class_of(c, value), of_class)

    return c.split(value, one)


def _with_name(c: Context, owner: Value, name: Value, code: Any) -> Value:
    among = [] if constants.are_known([name]) else lists.items_in(names_in(c, owner))
    return constants.text_of(c, name, code, [each.python_value() for each in among])


@compiles(getattr)
def _getattr(c: Context, owner: Value, name: Value, default: Value | None = None, /) -> Value:
    def named(text: str) -> Value:
        if default is None:
            return protocols.attribute(c, owner, text)
        return attributes.found_or(c, owner, text, lambda value: value, default)

    return _with_name(c, owner, name, named)


@compiles(hasattr)
def _hasattr(c: Context, owner: Value, name: Value, /) -> Value:
    def named(text: str) -> Value:
        return attributes.found_or(c, owner, text, lambda _: constant(True), constant(False))

    return _with_name(c, owner, name, named)


@compiles(setattr)
def _setattr(c: Context, owner: Value, name: Value, value: Value, /) -> Value:
    return _with_name(c, owner, name, lambda text: protocols.set_attribute(c, owner, text, value))


# Numbers


@compiles(abs)
def _abs(c: Context, value: Value, /) -> Value:
    return numbers.unary(c, operator.abs, value)


@compiles(pow)
def _pow(c: Context, base: Value, exp: Value) -> Value:
    return operators.binary(c, operator.pow, base, exp)


@compiles(divmod)
def _divmod(c: Context, a: Value, b: Value, /) -> Value:
    return Tuple(tuple, [numbers.arithmetic(c, f, a, b) for f in (operator.floordiv, operator.mod)])


@compiles(round)
def _round(c: Context, number: Value, ndigits: Value = NONE) -> Value:
    def to_whole(x: Scalar) -> Value:
        if not x.is_real:
            return Scalar(int, numbers.as_index(c, x))
        return Scalar(int, numbers.truncated(c, c.ir.intrinsic("rint.f64", "double", x.word)))

    def to_digits(x: Scalar) -> Value:
        digits = numbers.as_index(c, ndigits)
        if x.is_numpy:
            c.stop("round() to digits of one of NumPy's numbers", "convert it with float() first")
        if x.is_real:
            return Scalar(float, c.operate("round_to", x.word, digits))
        c.require(numbers.in_range(c, digits, 0, 2**62), "round() of an integer to tens")
        return to_whole(x)

    return numbers.with_number(c, number, to_whole if is_constant(ndigits, None) else to_digits)


def _getter_of(protocol: protocols.Protocol) -> protocols.Handler:
    def get(c: Context, key: Value, owner: Value, /) -> Value:
        if protocol is protocols.item:
            return protocol(c, owner, key)
        return constants.text_of(
            c,
            key,
            lambda name: functools.reduce(functools.partial(protocol, c), name.split("."), owner),
        )

    return lambda c, key, /: protocols.Builtin(get, key)


compiles(operator.itemgetter)(_getter_of(protocols.item))
compiles(operator.attrgetter)(_getter_of(protocols.attribute))
