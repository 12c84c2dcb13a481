"""`==`, `<` and their relatives, `is`, and `in`."""

import enum
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import FALSE, Word, flag, i64
from swarmcore.compiler.core.protocols import boolean, contains, word_of
from swarmcore.compiler.core.values import (
    Constant,
    Scalar,
    Tuple,
    Union,
    Unmergeable,
    Value,
    constant,
)
from swarmcore.compiler.language import constants, numbers, objects
from swarmcore.compiler.language.containers import lists
from swarmcore.compiler.language.notes import Object

_MIRRORED = {
    operator.lt: operator.gt,
    operator.le: operator.ge,
    operator.gt: operator.lt,
    operator.ge: operator.le,
}


class Entity(Value):
    """A value that can equal only another of these, such as a neighbour."""

    def equals(self, c: Context, other: Any) -> Word:
        raise NotImplementedError

    def is_identical(self, c: Context, other: Any) -> Word | None:
        """For `is`. None if that is not known."""
        return None


def compare(c: Context, function: Any, left: Value, right: Value) -> Value:
    if function in (operator.eq, operator.ne) and (tags := _tags_of(left, right)):
        return boolean(c.ir.compare("eq" if function is operator.eq else "ne", *tags))
    if constants.are_known([left, right]):
        return constants.fold(c, function, [left, right])
    return c.split(left, lambda a: c.split(right, lambda b: _compare(c, function, a, b)))


def _tags_of(left: Value, right: Value) -> tuple[Word, Word] | None:
    """Words that are equal just if two of the same few names are, as categories are."""
    if not isinstance(left, Union):
        return _tags_of(right, left) if isinstance(right, Union) else None
    names = [each.python_value() for each in left.alternatives]
    are_names = all(isinstance(name, str | enum.Enum) and numbers.is_plain(name) for name in names)
    if not are_names or len(set(names)) < len(names):
        return None
    keys = [each.merge_key for each in left.alternatives]
    if isinstance(right, Union):
        return (left.tag, right.tag) if keys == [e.merge_key for e in right.alternatives] else None
    return (left.tag, i64(keys.index(right.merge_key))) if right.merge_key in keys else None


def _as_number(value: Value) -> Scalar | None:
    if isinstance(value, Constant) and isinstance(value.value, enum.IntEnum):
        value = constant(int(value.value)) if numbers.is_plain(value.value) else value
    found = value.as_variable()
    return found if isinstance(found, Scalar) else None


def _has_no_mixin(value: object) -> bool:
    """Whether it is a string, or equal only to itself. An enum's member may also be a tuple."""
    return value is None or isinstance(value, str) or type(value).__eq__ is object.__eq__


def _is_no_number(value: Value) -> bool:
    if isinstance(value, Constant):
        return type(value.value) is type or (
            numbers.is_plain(value.value) and _has_no_mixin(value.value)
        )
    return isinstance(value, Tuple | lists.List | Entity)


def _compare(c: Context, function: Any, a: Value, b: Value) -> Value:
    if constants.are_known([a, b]):
        return constants.fold(c, function, [a, b])
    x, y = _as_number(a), _as_number(b)
    if x and y:
        return numbers.compare_numbers(c, function, x, y)
    if isinstance(a, Object):
        return objects.compare_object(c, function, a, y or b)
    if isinstance(b, Object):
        return objects.compare_object(c, _MIRRORED.get(function, function), b, x or a)
    if isinstance(a, Tuple) and isinstance(b, Tuple):
        return _compare_tuples(c, function, a.items, b.items)
    if function in (operator.eq, operator.ne) and (same := _equal(c, a, b, x or y)):
        return boolean(same if function is operator.eq else c.ir.negate(same))
    return c.refuse(
        "a comparison with {}", b if x or protocols.is_constant(b, None) else a, protocols.PLAIN
    )


def _equal(c: Context, a: Value, b: Value, number: Scalar | None) -> Word | None:
    """`a == b`, where they are not both numbers or both tuples. None if it does not compile."""
    if isinstance(a, Entity) and isinstance(b, Entity):
        return a.equals(c, b)
    if isinstance(a, lists.List) and isinstance(b, lists.List):
        return _equal_lists(c, a, b)
    if number:
        return FALSE if not number.is_numpy and any(map(_is_no_number, (a, b))) else None
    if _is_no_number(a) and _is_no_number(b):
        return flag(isinstance(a, Constant) and a.merge_key == b.merge_key)
    return None


def same_item(c: Context, a: Value, b: Value) -> Word:
    """As containers compare their items. They find a NaN by its identity, which is not kept."""

    def one(a: Value, b: Value) -> Value:
        x, y = _as_number(a), _as_number(b)
        if x and y and x.is_real and y.is_real:
            c.require(c.ir.compare("ord", x.word, x.word), "a search for NaN")
        for number, other in ((x, b), (y, a)):
            if number and number.is_real and isinstance(other, Object):
                c.require(c.ir.compare("ord", number.word, number.word), "a search for NaN")
        return protocols.truth(c, _compare(c, operator.eq, a, b))

    return word_of(c.split(a, lambda a: c.split(b, lambda b: one(a, b))))


def _compare_tuples(c: Context, function: Any, a: Sequence[Value], b: Sequence[Value]) -> Value:
    if not (a and b):
        return constant(function(len(a), len(b)))

    def unequal() -> Value:
        if function in (operator.eq, operator.ne):
            return constant(function is operator.ne)
        return compare(c, function, a[0], b[0])

    rest = functools.partial(_compare_tuples, c, function, a[1:], b[1:])
    return c.branch(same_item(c, a[0], b[0]), rest, unequal)


def _equal_lists(c: Context, a: lists.List, b: lists.List) -> Word:
    if any(
        isinstance(each, lists.List | Tuple)
        for each in (lists.template_in(c, a) or constant(None)).options()
    ):
        c.stop("a comparison of nested lists", "compare tuples")
    count = lists.count_of(c, a)

    def find_difference(leave: Any) -> None:
        def unless(holds: Word) -> None:
            c.when(c.ir.negate(holds), lambda: leave(constant(False)))

        unless(c.ir.compare("eq", count, lists.count_of(c, b)))
        c.count(count, lambda k: unless(same_item(c, lists.read(c, a, k), lists.read(c, b, k))))

    return word_of(c.search(find_difference, lambda: constant(True)))


def _is_unique(value: Value) -> bool:
    """Whether it is a constant that has only one object."""
    return isinstance(value, Constant) and (
        value.value is None or isinstance(value.value, bool | enum.Enum | type)
    )


def identical(c: Context, left: Value, right: Value) -> Word:
    def one(a: Value, b: Value) -> Value:
        a, b = (a, b) if _is_unique(b) else (b, a)
        if isinstance(a, Scalar) and isinstance(b, Scalar) and a.cls is b.cls is bool:
            return boolean(c.ir.compare("eq", a.word, b.word))
        if (
            isinstance(a, Entity)
            and isinstance(b, Entity)
            and (same := a.is_identical(c, b) or b.is_identical(c, a))
        ):
            return boolean(same)
        if not (isinstance(b, Constant) and _is_unique(b)) or isinstance(a, Unmergeable):
            c.stop("`is` between such values", "compare with ==")
        if isinstance(a, Object):
            return boolean(c.ir.compare("eq", a.address, c.address_of(b.value)))
        if isinstance(a, Scalar) and a.cls is bool and isinstance(b.value, bool):
            return boolean(a.word if b.value else c.ir.negate(a.word))
        return constant(isinstance(a, Constant) and a.value is b.value)

    return word_of(c.split(left, lambda a: c.split(right, lambda b: one(a, b))))


@contains.on(Value)
def search(c: Context, container: Value, wanted: Value) -> Value:
    if isinstance(container, Object) and not container.frozen:
        return objects.object_contains(c, container, wanted)
    if isinstance(container, Object):
        c.operate("frozen_item", container.address, i64(0))  # stops unless it is a tuple
    if isinstance(container, Constant):
        if type(container.value) is not str:
            contains.refuse(c, container)
        return protocols.truth(c, objects.call_pure(c, operator.contains, container, wanted))

    def look(leave: Any) -> None:
        def test(one: Value) -> None:
            c.when(same_item(c, one, wanted), lambda: leave(constant(True)))

        lists.iterate(c, container, test)

    return c.search(look, lambda: constant(False))


def _for_each_leaf(c: Context, value: Value, code: Callable[[Value], None]) -> None:
    """Write the code for a value, or for all that is in it if it is a tuple."""

    def one(value: Value) -> None:
        if not isinstance(value, Tuple):
            return code(value)
        for each in value.items:
            _for_each_leaf(c, each, code)

    c.split(value, one)


def require_unchanging(c: Context, value: Value) -> None:
    def one(leaf: Value) -> None:
        if isinstance(leaf, Object):
            c.require(leaf.is_immutable(c), WOULD_RAISE)
        elif not isinstance(leaf, Constant | Scalar | Entity):
            c.refuse("{} in this place", leaf, protocols.PLAIN)

    _for_each_leaf(c, value, one)


def require_hashable(c: Context, key: Value) -> None:
    """For a search that Python would make by hashing."""

    def one(leaf: Value) -> None:
        # A 32-bit float equals some doubles that hash otherwise.
        is_float32 = (number := _as_number(leaf)) and number.cls is np.float32
        if is_float32 or not isinstance(leaf, Constant | Scalar | Entity | Object):
            c.refuse("a key that is {}", leaf, protocols.PLAIN)
        require_unchanging(c, leaf)

    _for_each_leaf(c, key, one)
