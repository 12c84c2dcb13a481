"""Python's built-in functions."""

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
from swarmcore.compiler.core.values import (
    NONE,
    Constant,
    Number,
    Tuple,
    Value,
    constant,
    value_in,
    variable_form,
)
from swarmcore.compiler.language import (
    attributes,
    comparisons,
    constants,
    dicts,
    iterators,
    list_methods,
    lists,
    notes,
    numbers,
    objects,
    operators,
)
from swarmcore.compiler.language.lists import iterate
from swarmcore.model.native.shapes import is_plain_tuple

ZERO, EMPTY = constant(0), Tuple(tuple, [])
NOTHING_YET = constant(object())
ADVICE = {
    "print": "use world.log(), or print only in rare turns",
    "set": "use a list or a tuple",
    "announce": "announce only in rare turns, or from the world's step()",
}
#: The names that `getattr` may be given for a value, where they show only as the turn runs.
names_in = protocols.Protocol("getattr() on {} with a name from a container", "write the name out")


def require_callable(c: Context, function: Value) -> None:
    """Stop before the arguments of a call that would stop are worked out."""
    if not isinstance(function, Constant):
        return
    found = function.value
    is_class = type(found) is enum.EnumType or (isinstance(found, type) and is_plain_tuple(found))
    if function.same not in protocols.FUNCTIONS and not is_class:
        default = "do it in the world's step(), or only in the turns that need it"
        if (
            str(getattr(found, "__module__", "")).startswith("numpy")
            or type(found).__name__ == "ufunc"
        ):
            default = "use `math`, or plain Python, on single numbers"
        c.refuse("a call of {}()", function, ADVICE.get(function.describe(), default))


@call.on(Constant)
def _call(c: Context, f: Constant, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    require_callable(c, f)
    if f.same in protocols.FUNCTIONS:
        return protocols.apply(c, protocols.FUNCTIONS[f.same], arguments, keywords)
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
        lambda x: Number(int, numbers.truncated(c, x.word) if x.is_real else numbers.whole(c, x)),
    )


@compiles(float)
def _float(c: Context, value: Value, /) -> Value:
    if constants.are_known([value]):
        return constants.fold(c, float, [value])
    return Number(float, numbers.as_real(c, value))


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
    wanted = list(map(value_in, classes.items if isinstance(classes, Tuple) else [classes]))
    if not all(type(cls) in (type, enum.EnumType) for cls in wanted):
        c.stop("isinstance() with these classes", "name a plain class, or a tuple of them")
    return c.split(
        protocols.class_of(c, value), lambda cls: constant(issubclass(cls.value, tuple(wanted)))
    )


def _with_name(c: Context, owner: Value, name: Value, code: Any) -> Value:
    among = [] if constants.are_known([name]) else lists.items_in(names_in(c, owner))
    return constants.text_of(c, name, code, list(map(value_in, among)))


@compiles(getattr)
def _getattr(c: Context, owner: Value, name: Value, default: Value = NONE, /) -> Value:
    """Where the default would be needed, the turn stops."""
    return _with_name(c, owner, name, functools.partial(protocols.attribute, c, owner))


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
    def to_whole(x: Number) -> Value:
        if not x.is_real:
            return Number(int, numbers.as_index(c, x))
        return Number(int, numbers.truncated(c, c.ir.intrinsic("rint.f64", "double", x.word)))

    def to_digits(x: Number) -> Value:
        digits = numbers.as_index(c, ndigits)
        if x.is_numpy:
            c.stop("round() to digits of one of NumPy's numbers", "convert it with float() first")
        if x.is_real:
            return Number(float, c.operate("round_to", x.word, digits))
        c.require(numbers.in_range(c, digits, 0, 2**62), "round() of an integer to tens")
        return to_whole(x)

    return numbers.with_number(c, number, to_whole if is_constant(ndigits, None) else to_digits)


# Reductions


class Compensated(Value):
    """A running sum of floats with what rounding has lost, as `sum` keeps from Python 3.12."""

    total: Number
    lost: Number

    def result(self, c: Context) -> Value:
        ir, total, lost = c.ir, self.total.word, self.lost.word
        counts = ir.both(ir.compare("une", lost, f64(0)), c.is_finite(lost))
        return Number(float, ir.select(counts, ir.op("fadd", total, lost), total))

    def plus(self, c: Context, item: Value) -> Value:
        ir, total, number = c.ir, self.total.word, variable_form(item)
        if not isinstance(number, Number) or number.is_numpy:
            return numbers.arithmetic(c, operator.add, self.result(c), item)
        x = numbers.real(c, number)
        new = ir.op("fadd", total, x)
        if not number.is_real and sys.version_info < (3, 14):
            return self.but(total=Number(float, new))
        sizes = (ir.intrinsic("fabs.f64", "double", word) for word in (total, x))
        is_larger = ir.compare("oge", *sizes)
        larger, smaller = ir.select(is_larger, total, x), ir.select(is_larger, x, total)
        lost = ir.op("fadd", self.lost.word, ir.op("fadd", ir.op("fsub", larger, new), smaller))
        return Compensated(Number(float, new), Number(float, lost))


def _summing(value: Value) -> Value:
    number = variable_form(value)
    if sys.version_info >= (3, 12) and isinstance(number, Number) and number.cls is float:
        return Compensated(number, Number(float, f64(0)))
    return value


@compiles(sum)
def _sum(c: Context, iterable: Value, /, start: Value = ZERO) -> Value:
    def exact_number(value: Value) -> Value:
        """An enum's member would end the compensation for the rest of the sum."""
        if sys.version_info >= (3, 12) and isinstance(value_in(value), enum.Enum):
            c.stop("a sum of an enum's members", "sum their values")
        return protocols.number(c, value)

    def first(value: Value) -> Value:
        if protocols.class_of(c, value).likeness == constant(bool).likeness:
            c.stop("a sum that starts from a boolean", "start from a number")
        return _summing(value)

    def plus(total: Value, item: Value) -> Value:
        if isinstance(total, Compensated):
            return total.plus(c, item)
        return c.split(numbers.arithmetic(c, operator.add, total, item), _summing)

    def add(item: Value) -> None:
        item = c.split(item, exact_number)
        total.value = c.split(total.value, lambda a: c.split(item, lambda b: plus(a, b)))

    if isinstance(start, Constant) and isinstance(start.value, enum.Enum):
        c.stop("a sum that starts from an enum's member", "start from a number")
    total = Variable(c, c.split(c.split(start, exact_number), first))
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
