"""The methods and operators of lists and tuples, and sorting."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import LIST_HEAD, Word, f64, i64
from swarmcore.compiler.core.protocols import Members, call, is_constant, is_true
from swarmcore.compiler.core.values import NONE, Constant, Scalar, Tuple, Value, constant
from swarmcore.compiler.language import comparisons, notes, numbers, objects
from swarmcore.compiler.language.containers import lists
from swarmcore.compiler.language.containers.lists import List

LIST = Members()


protocols.attribute.on(List)(LIST.get)


@LIST.method
def append(c: Context, items: List, new: Value, /) -> None:
    lists.append(c, items, new)


@LIST.method
def extend(c: Context, items: List, more: Value, /) -> None:
    def one(more: Value) -> None:
        if isinstance(more, List):  # perhaps the same one
            c.count(lists.count_of(c, more), lambda k: append(c, items, lists.read(c, more, k)))
        else:
            protocols.each(c, more, functools.partial(append, c, items))

    c.split(more, one)


@LIST.method
def copy(c: Context, items: Value, /) -> Value:
    return notes.finished(c, lists.collect(c, items))


@LIST.method
def clear(c: Context, items: List, /) -> None:
    lists.set_count(c, items, i64(0))


@LIST.method
def pop(c: Context, items: List, index: Value = constant(-1), /) -> Value:
    ir, count = c.ir, lists.count_of(c, items)
    place, last = lists.place_in(c, index, count), ir.op("sub", count, i64(1))
    found = lists.read(c, items, place)

    def move_down(k: Word) -> None:
        to = ir.op("add", place, k)
        lists.write(c, items, to, lists.read(c, items, ir.op("add", to, i64(1))))

    c.count(ir.op("sub", last, place), move_down)
    lists.set_count(c, items, last)
    return found


@LIST.method
def insert(c: Context, items: List, index: Value, new: Value, /) -> None:
    ir, count = c.ir, lists.count_of(c, items)
    moved = lists.places_of(
        c, lists.Slice(Scalar(int, numbers.as_index(c, index)), NONE, NONE), count
    )
    append(c, items, new)

    def move_up(k: Word) -> None:
        to = ir.op("sub", count, k)
        lists.write(c, items, to, lists.read(c, items, ir.op("sub", to, i64(1))))

    c.count(moved.count, move_up)
    lists.write(c, items, moved.start, new)


@LIST.method
def index(c: Context, items: Value, wanted: Value, /) -> Value:
    def look(leave: Any) -> None:
        def at(k: Word) -> None:
            is_it = comparisons.same_item(c, lists.item_at(c, items, k), wanted)
            c.when(is_it, lambda: leave(Scalar(int, k)))

        c.count(lists.size_of(c, items), at)

    return c.search(look, lambda: c.stop(WOULD_RAISE))


@LIST.method
def remove(c: Context, items: List, wanted: Value, /) -> None:
    pop(c, items, index(c, items, wanted))


@LIST.method
def count(c: Context, items: Value, wanted: Value, /) -> Value:
    total = Variable(c, Scalar(int, i64(0)))

    def look(item: Value) -> None:
        is_it = Scalar(bool, comparisons.same_item(c, item, wanted))
        total.value = Scalar(int, c.ir.op("add", total.word, numbers.whole(c, is_it)))

    lists.iterate(c, items, look)
    return total.end()


@LIST.method
def reverse(c: Context, items: List, /) -> None:
    ir, count = c.ir, lists.count_of(c, items)

    def swap(k: Word) -> None:
        other = ir.op("sub", ir.op("sub", count, i64(1)), k)
        first, second = lists.read(c, items, k), lists.read(c, items, other)
        lists.write(c, items, k, second)
        lists.write(c, items, other, first)

    c.count(ir.op("lshr", count, i64(1)), swap)


def _is_numeric(value: Value) -> bool:
    return all(
        isinstance(each, Scalar | notes.Object)
        or (isinstance(each, Constant) and isinstance(each.value, int | float))
        for each in value.options()
    )


@LIST.method
def sort(
    c: Context, items: List, /, *, key: Value = NONE, reverse: Value = constant(False)
) -> None:
    """By keys that are numbers, or tuples that begin with numbers."""
    ir, backwards, count = c.ir, numbers.as_index(c, reverse), lists.count_of(c, items)
    keys, shapes = lists.new_list(c), set()

    def add_number(value: Scalar) -> Value:
        if value.cls.__name__ == "float32":
            c.stop("sorting by a 32-bit float", "convert it with float()")
        word = numbers.exact_real(c, value)
        c.require(ir.compare("ord", word, f64(0)), "sorting by NaN")
        lists.append(c, keys, Scalar(float, word))
        return NONE

    def add_key(value: Value) -> None:
        parts = value.items if isinstance(value, Tuple) else [value]
        depth = next((k for k, part in enumerate(parts) if not _is_numeric(part)), len(parts))
        shapes.add(shape := (isinstance(value, Tuple), depth, len(parts)))
        if not depth or len(shapes) > 1:
            shapes.remove(shape)
            c.refuse("sorting by {}", parts[0] if parts else value, "give a key that is a number")
        for part in parts[:depth]:
            numbers.with_number(c, part, add_number)

    def key_at(k: Word) -> None:
        found = lists.read(c, items, k)
        c.split(found if is_constant(key, None) else call(c, key, [found], {}), add_key)
        room_now = ir.load("i64", items.head, lists.ROOM, LIST_HEAD)
        c.require(ir.compare("eq", room_now, i64(0)), WOULD_RAISE)

    # As in Python, a key sees the list empty. It has no room either, which shows any addition.
    room = ir.load("i64", items.head, lists.ROOM, LIST_HEAD)
    lists.set_count(c, items, i64(0))
    ir.store(i64(0), items.head, lists.ROOM, LIST_HEAD)
    c.count(count, key_at)
    ir.store(room, items.head, lists.ROOM, LIST_HEAD)
    lists.set_count(c, items, count)
    for _, depth, parts in shapes:
        width = lists.width_of(c, items.site)
        tied = c.operate("sort", items.head, width, lists.items_of(c, keys), i64(depth), backwards)
        if depth < parts:
            c.require(ir.negate(is_true(c, Scalar(int, tied))), "a tie between tuples in a sort")


def rearrange(c: Context, kept: notes.Object, code: Callable[[List], object]) -> None:
    """Put the items of one of Python's lists in the order that the code gives to a copy."""
    c.require(is_true(c, objects.is_instance(c, kept, [list])), WOULD_RAISE)
    items = lists.collect(c, kept)
    objects.METHODS["clear"](c, kept)
    c.has_shared_effects = False
    try:
        code(items)
        if c.has_shared_effects:  # perhaps on this very list
            c.stop("sorting by a key that changes something", "work the keys out first")
    finally:
        c.has_shared_effects = True
    lists.iterate(c, items, functools.partial(objects.METHODS["append"], c, kept))


def _sort_kept(
    c: Context, kept: notes.Object, /, *, key: Value = NONE, reverse: Value = constant(False)
) -> None:
    rearrange(c, kept, lambda items: sort(c, items, key=key, reverse=reverse))


objects.METHODS["sort"] = _sort_kept


def combine(c: Context, function: Any, left: Value, right: Value) -> Value:
    """`+` or `*`, where one side is a list or a tuple."""
    if function is operator.mul and not isinstance(left, List | Tuple):
        left, right = right, left
    if isinstance(left, Tuple):
        if function is operator.add and isinstance(right, Tuple):
            return Tuple(tuple, left.items + right.items)
        times = right.python_value()
        if function is operator.mul and type(times) is int and times <= lists.MOST_UNROLLED:
            return Tuple(tuple, left.items * times)
    elif isinstance(left, List) and function is operator.mul:
        made = lists.new_list(c)
        repeats = lists.new_range(c, i64(0), numbers.as_index(c, right), i64(1))
        lists.iterate(c, repeats, lambda _: extend(c, made, left))
        return notes.finished(c, made)
    elif function is operator.add and all(
        protocols.class_of(c, side).merge_key == constant(list).merge_key for side in (left, right)
    ):
        made = lists.collect(c, left)
        extend(c, made, right)
        return notes.finished(c, made)
    c.stop("this operator on a list or a tuple", "write it item by item")
