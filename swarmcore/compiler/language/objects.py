"""Python's own objects: the lists and dicts that agents and worlds keep, and their items."""

import functools
import heapq
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import UNUSUAL_OBJECT, Context
from swarmcore.compiler.core.ir import Word, i64
from swarmcore.compiler.core.protocols import Builtin, boolean, compiles
from swarmcore.compiler.core.values import NONE, Scalar, Tuple, Value, constant
from swarmcore.compiler.language import constants, numbers
from swarmcore.compiler.language.containers import lists
from swarmcore.compiler.language.notes import Object, Use, boxed, made, write_call, write_list
from swarmcore.model.native.object_operations import CHANGING, READING
from swarmcore.model.native.value_operations import NumberKind

CLASS_OFFSET, VALUE_OFFSET = 8, 16  # in any object, and in one of NumPy's numbers
# As Python's C interface numbers them.
TESTS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]

#: The container that a value stands for, as an Object that the turn may change.
changeable = protocols.Protocol("changing {}")
changeable.on(Object)(protocols.itself)


@changeable.on(lists.List)
def kept(c: Context, value: Value) -> Value:
    return Object(False, boxed(c, value))


def is_nonzero(c: Context, word: Word) -> Value:
    return boolean(c.ir.compare("ne", word, i64(0)))


def _operation(value: Object, name: str) -> str:
    return f"frozen_{name}" if value.frozen else name


def unboxed(c: Context, value: Object, otherwise: Callable[[], object]) -> Value:
    bits = c.ir.scratch(8)
    cases = {
        NumberKind.INT: lambda: Scalar(int, c.ir.load("i64", bits)),
        NumberKind.FLOAT: lambda: Scalar(float, c.ir.load("double", bits)),
        NumberKind.BOOL: lambda: is_nonzero(c, c.ir.load("i64", bits)),
    }
    kind = c.operate("number", value.address, bits)
    return c.switch(kind, {int(kind): code for kind, code in cases.items()}, otherwise)


@protocols.number.on(Object)
def _number(c: Context, value: Object) -> Value:
    reason = "arithmetic with an object that is no int or float, such as a set or an array"
    return unboxed(c, value, lambda: of_numpy(c, value, lambda x: x, lambda: c.stop(reason)))


def of_numpy(
    c: Context, value: Object, code: Callable[[Scalar], Value], otherwise: Callable[[], Value]
) -> Value:
    """Write the code for an object that is NumPy's float64 or int64, and for any other."""
    cls = c.ir.load("ptr", value.address, CLASS_OFFSET)
    is_real, is_whole = (c.ir.compare("eq", cls, c.address_of(t)) for t in (np.float64, np.int64))

    def unbox() -> Value:
        c.on_demand("the first of NumPy's numbers in a container")
        return c.branch(
            is_real,
            lambda: code(Scalar(np.float64, c.ir.load("double", value.address, VALUE_OFFSET))),
            lambda: code(Scalar(np.int64, c.ir.load("i64", value.address, VALUE_OFFSET))),
        )

    return c.branch(c.ir.op("or", is_real, is_whole), unbox, otherwise)


def is_container(c: Context, value: Object) -> Word:
    """Whether it is exactly a list, a tuple, a string or a set."""
    cls = c.ir.load("ptr", value.address, CLASS_OFFSET)
    tests = [c.ir.compare("eq", cls, c.address_of(t)) for t in (list, tuple, str, set, frozenset)]
    return functools.reduce(functools.partial(c.ir.op, "or"), tests)


def combine(c: Context, function: Any, left: Value, right: Value, is_in_place: bool) -> Value:
    """An operator on Python's containers, which gives a new one."""
    a, b = (boxed(c, _items_to_add(c, side)) for side in (left, right))
    return Object(False, c.operate("combine", c.address_of(function), a, b, i64(is_in_place)))


def is_instance(c: Context, value: Object, classes: list[type]) -> Value:
    """The classes must have no `__instancecheck__` of their own."""
    found = i64(0)
    for cls in classes:
        found = c.ir.op("or", found, c.operate("is_instance", value.address, c.address_of(cls)))
    return is_nonzero(c, found)


@protocols.truth.on(Object)
def _truth(c: Context, value: Object) -> Value:
    return is_nonzero(c, c.operate(_operation(value, "truth"), value.address))


@protocols.length.on(Object)
def _length(c: Context, value: Object) -> Value:
    return Scalar(int, c.operate(_operation(value, "length"), value.address))


@protocols.indexed.on(Object)
def _indexed(c: Context, value: Object) -> Value:
    if not value.frozen:
        c.operate("sequence_length", value.address)
    return value


@protocols.item.on(Object)
def _item(c: Context, value: Object, key: Value) -> Value:
    if value.frozen and not isinstance(key, lists.Slice):
        return Object(True, c.operate("frozen_item", value.address, numbers.as_index(c, key)))
    if isinstance(key, Scalar) and key.cls is int:
        return Object(False, c.operate("item_at", value.address, key.word))
    return Object(False, c.operate("item", value.address, boxed(c, key)))


@protocols.note.on(lists.Slice)
def _note_slice(c: Context, value: lists.Slice, use: Use) -> None:
    write_call(c, constant(slice), [value.start, value.stop, value.step])


@protocols.set_item.on(Object)
def _set_item(c: Context, value: Object, key: Value, new: Value) -> None:
    c.has_shared_effects = True
    c.operate("put_item", value.address, boxed(c, key), boxed(c, new))


def object_contains(c: Context, value: Object, wanted: Value) -> Value:
    return is_nonzero(c, c.operate("contains", value.address, boxed(c, wanted, to_read=True)))


class Cursor(Value):
    """One of Python's own iterators, which notices if its container has changed in size."""

    described = "an iterator"
    address: Word


def cursor_of(c: Context, value: Object) -> Cursor:
    return Cursor(c.operate("iterator", value.address))


def advance(c: Context, cursor: Cursor, at_the_end: Callable[[], object]) -> Object:
    """The next item. The code `at_the_end` must jump away."""
    found = c.ir.scratch(8)
    c.burn_fuel()
    c.when(c.ir.compare("eq", c.operate("advance", cursor.address, found), i64(0)), at_the_end)
    return Object(False, c.ir.load("ptr", found))


@protocols.each.on(Cursor)
def _each_of_cursor(c: Context, cursor: Cursor, visit: lists.Visit) -> None:
    def walk(leave: Any) -> None:
        c.forever(lambda: visit(advance(c, cursor, lambda: leave(NONE))))

    position = c.position
    c.search(walk, lambda: None)
    c.position = position


@protocols.each.on(Object)
def _each(c: Context, value: Object, visit: lists.Visit) -> None:
    if value.frozen:
        c.count(lists.size_of(c, value), lambda k: visit(lists.item_at(c, value, k)))
    else:
        protocols.each(c, cursor_of(c, value), visit)


def object_attribute(c: Context, value: Object, name: str) -> Value:
    return Object(False, c.operate("attribute", value.address, c.address_of(name)))


def plain_attribute(c: Context, value: Object, name: str) -> Value:
    if name != "get":
        return object_attribute(c, value, name)
    # As in `max(scores, key=scores.get)`.
    c.require(protocols.is_true(c, is_instance(c, value, [dict])), UNUSUAL_OBJECT)
    return Builtin(METHODS[name], value)


@protocols.set_attribute.on(Object)
def set_object_attribute(c: Context, value: Object, name: str, new: Value) -> None:
    c.mark("assigned", name)  # so no attribute of this name is read ahead of the turn
    c.has_shared_effects = True
    c.operate("put_attribute", value.address, c.address_of(name), boxed(c, new))


def _items_to_add(c: Context, value: Value) -> Value:
    """Only the items of a list are kept, so a copy of it will do."""
    if isinstance(value, lists.List):
        return made(c, lambda: write_list(c, value, Use.KEPT))
    return value


def _calling(name: str) -> protocols.Handler:
    def call(c: Context, owner: Object, /, *arguments: Value) -> Value:
        c.has_shared_effects |= name in CHANGING
        if name == "append" and len(arguments) == 1:
            c.operate("append", owner.address, boxed(c, arguments[0]))
            return NONE
        if name == "add" and len(arguments) == 1:
            c.has_shared_effects = True
            c.operate("add_to_set", owner.address, boxed(c, arguments[0]))
            return NONE
        if name == "get" and len(arguments) in (1, 2):
            key, default = (boxed(c, each) for each in (*arguments, NONE)[:2])
            return Object(False, c.operate("get", owner.address, key, default))
        if name == "extend" and len(arguments) == 1:
            arguments = (c.split(arguments[0], functools.partial(_items_to_add, c)),)
        given = boxed(c, Tuple(tuple, list(arguments)))
        return Object(False, c.operate("method", owner.address, c.address_of(name), given))

    return call


METHODS = {name: _calling(name) for name in READING | CHANGING | {"add"}}


def container_method(c: Context, value: Object, name: str) -> Value:
    if name not in METHODS:
        protocols.method.refuse(c, value, name)
    return Builtin(METHODS[name], value)


def compare_object(c: Context, function: Any, left: Object, right: Value) -> Value:
    test = i64(TESTS.index(function))
    if not isinstance(right, Scalar) or right.is_numpy:
        word = c.operate("compare", left.address, boxed(c, right, to_read=True), test)
        return is_nonzero(c, word)
    return of_numpy(
        c,
        left,
        lambda number: numbers.compare_numbers(c, function, number, right),
        lambda: is_nonzero(
            c, c.operate("compare_number", left.address, numbers.exact_real(c, right), test)
        ),
    )


@constants.recognize.on(Object)
def _recognize(c: Context, value: Object, names: list[str]) -> Value:
    if not names:
        c.stop(UNUSUAL_OBJECT)
    is_first = protocols.word_of(compare_object(c, operator.eq, value, constant(names[0])))
    return c.branch(is_first, lambda: constant(names[0]), lambda: _recognize(c, value, names[1:]))


def call_pure(c: Context, function: Any, *arguments: Value) -> Value:
    """Leave a function that changes nothing to Python, with the GIL."""
    if constants.are_known(arguments):
        return constants.fold(c, function, arguments)
    return call_in_python(c, function, *arguments)


def call_in_python(c: Context, function: Any, *arguments: Value) -> Object:
    """As `call_pure`, but always as the turn runs, so its result may be a new container."""
    given = boxed(c, Tuple(tuple, list(arguments)), to_read=True)
    return Object(False, c.operate("call_pure", c.address_of(function), given))


@compiles(heapq.heappush)
def _heappush(c: Context, heap: Value, new: Value, /) -> None:
    c.has_shared_effects = True
    c.operate("heap_push", boxed(c, changeable(c, heap)), boxed(c, new))


@compiles(heapq.heappop)
def _heappop(c: Context, heap: Value, /) -> Value:
    c.has_shared_effects = True
    return Object(False, c.operate("heap_pop", boxed(c, changeable(c, heap))))
