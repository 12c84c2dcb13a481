"""Tuples, ranges, and the lists that last for one turn.

Such a list lives in the worker's arena. Its items have one template, which is that of all that is
ever put into the lists made at the same site. A list that is kept beyond the turn is a Python
object instead; `notes.finished` sees to that.
"""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import LIST_HEAD, LIST_ITEM, Word, i64
from swarmcore.compiler.core.protocols import boolean, each, indexed, item, length, word_of
from swarmcore.compiler.core.values import (
    Constant,
    Scalar,
    Tuple,
    Union,
    Unmergeable,
    Value,
    constant,
    fitted,
    widen,
)
from swarmcore.compiler.language import numbers

Visit = Callable[[Value], object]
ITEMS, COUNT, ROOM = 0, 8, 16  # offsets in a list's head
MOST_UNROLLED = 32
OUT_OF_RANGE = "an index out of range"


class List(Value):
    described = "a list"
    site: Hashable
    head: Word


class RangeValue(Value):
    described = "a range"
    start: Word
    step: Word
    count: Word


class Slice(Value):
    described = "a slice"
    start: Value
    stop: Value
    step: Value


def items_in(value: Value) -> list[Value]:
    """The items of a value that is sure to be a tuple."""
    if not isinstance(value, Tuple):
        raise TypeError(f"{value.describe()} is no tuple")
    return value.items


def size_of(c: Context, value: Value) -> Word:
    return word_of(length(c, value))


def item_at(c: Context, value: Value, index: Word) -> Value:
    return item(c, value, Scalar(int, index))


def place_in(c: Context, index: Value, count: Word) -> Word:
    """An index that may count from the end."""
    ir, word = c.ir, numbers.as_index(c, index)
    place, size = numbers.known(word), numbers.known(count)
    if place is not None and size is not None:
        return i64(place % size) if -size <= place < size else c.stop(OUT_OF_RANGE)
    word = ir.select(ir.compare("slt", word, i64(0)), ir.op("add", word, count), word)
    c.require(ir.compare("ult", word, count), OUT_OF_RANGE)
    return word


def pick(c: Context, place: Word, values: Sequence[Value]) -> Value:
    if not values:
        c.stop(OUT_OF_RANGE)
    return c.switch(place, {k: lambda value=value: value for k, value in enumerate(values)})


@protocols.truth.on(Tuple, List, RangeValue)
def has_items(c: Context, value: Value) -> Value:
    return protocols.truth(c, length(c, value))


indexed.on(Tuple, List, RangeValue)(protocols.itself)


@protocols.class_of.on(Tuple, List, RangeValue)
def _class(c: Context, value: Value) -> Value:
    return constant(
        value.cls if isinstance(value, Tuple) else list if isinstance(value, List) else range
    )


# Tuples


@length.on(Tuple)
def _tuple_length(c: Context, value: Tuple) -> Value:
    return constant(len(value.items))


@item.on(Tuple)
def _tuple_item(c: Context, value: Tuple, index: Value) -> Value:
    if not isinstance(index, Slice):
        return pick(c, place_in(c, index, i64(len(value.items))), value.items)
    bounds = [each.python_value() for each in (index.start, index.stop, index.step)]
    if not all(each is None or type(each) is int for each in bounds) or bounds[2] == 0:
        c.stop("a slice of a tuple between variable places", "make it a list first")
    return Tuple(tuple, value.items[slice(*bounds)])


@each.on(Tuple)
def _each_of_tuple(c: Context, value: Tuple, visit: Visit) -> None:
    """Unrolled, unless the items are many and alike. That keeps strings constant."""
    items = value.items
    if len(items) > MOST_UNROLLED or (
        len(items) > 3 and len({one.template().signature() for one in items}) == 1
    ):
        c.count(i64(len(items)), lambda k: visit(pick(c, k, items)))
        return
    for one in items:
        c.check_size()
        visit(one)


# Ranges


def new_range(c: Context, start: Word, stop: Word, step: Word) -> RangeValue:
    ir, bounds = c.ir, [k for word in (start, stop, step) if (k := numbers.known(word)) is not None]
    if len(bounds) == 3 and bounds[2] and max(map(abs, bounds)) < 2**61:
        return RangeValue(start, step, i64(len(range(*bounds))))
    for word in (start, stop, step):
        c.require(numbers.in_range(c, word, -(2**61), 2**61), numbers.TOO_LARGE)
    c.require(ir.compare("ne", step, i64(0)), WOULD_RAISE)
    rises = ir.compare("sgt", step, i64(0))
    span = ir.select(rises, ir.op("sub", stop, start), ir.op("sub", start, stop))
    stride = ir.select(rises, step, ir.op("sub", i64(0), step))
    count = ir.op("sdiv", ir.op("add", span, ir.op("sub", stride, i64(1))), stride)
    return RangeValue(start, step, ir.intrinsic("smax.i64", "i64", count, i64(0)))


def _in_range_at(c: Context, value: RangeValue, place: Word) -> Value:
    start, step, k = (numbers.known(word) for word in (value.start, value.step, place))
    if start is not None and step is not None and k is not None:
        return constant(start + step * k)
    return Scalar(int, c.ir.op("add nsw", value.start, c.ir.op("mul nsw", value.step, place)))


@length.on(RangeValue)
def _range_length(c: Context, value: RangeValue) -> Value:
    count = numbers.known(value.count)
    return Scalar(int, value.count) if count is None else constant(count)


@item.on(RangeValue)
def _range_item(c: Context, value: RangeValue, index: Value) -> Value:
    return _in_range_at(c, value, place_in(c, index, value.count))


@each.on(RangeValue)
def _each_of_range(c: Context, value: RangeValue, visit: Visit) -> None:
    def once(k: Word) -> None:
        if not 0 <= (numbers.known(value.count) or -1) <= MOST_UNROLLED:
            c.burn_fuel()
        visit(_in_range_at(c, value, k))

    c.count(value.count, once)


@protocols.contains.on(RangeValue)
def _in_range(c: Context, value: RangeValue, wanted: Value) -> Value:
    ir = c.ir
    offset = numbers.arithmetic(c, operator.sub, wanted, Scalar(int, value.start))
    word = numbers.as_index(c, offset)
    c.require(numbers.in_range(c, word, -(2**62), 2**62), numbers.TOO_LARGE)
    is_multiple = ir.compare("eq", ir.op("srem", word, value.step), i64(0))
    return boolean(
        ir.both(is_multiple, ir.compare("ult", ir.op("sdiv", word, value.step), value.count))
    )


# Lists


def width_of(c: Context, site: Hashable) -> Word:
    """How many words an item takes."""
    return c.ir.late(lambda: len(c.facts.items.get(site, constant(None)).words()))


def new_list(c: Context, room: Word = i64(8)) -> List:
    site = c.site()
    return List(site, c.operate("new_list", room, width_of(c, site)))


def list_of(c: Context, values: Sequence[Value]) -> List:
    made = new_list(c, i64(len(values) or 8))
    for value in values:
        _make_room_for(c, made, value)
    for value in values:
        append(c, made, value)
    return made


def collect(c: Context, iterable: Value) -> List:
    made = new_list(c)
    iterate(c, iterable, functools.partial(append, c, made))
    return made


def template_in(c: Context, value: List) -> Value | None:
    """The template of its items, or None if nothing is ever put into it."""
    c.sized.add(value.site)
    return c.facts.items.get(value.site)


def _make_room_for(c: Context, value: List, new: Value) -> None:
    old = c.facts.items.get(value.site)
    wider = c.facts.items[value.site] = widen(old or new.template(), new)
    c.has_learnt |= value.site in c.sized and (old is None or old.signature() != wider.signature())


def count_of(c: Context, value: List) -> Word:
    return c.ir.load("i64", value.head, COUNT, LIST_HEAD)


def set_count(c: Context, value: List, count: Word) -> None:
    c.ir.store(count, value.head, COUNT, LIST_HEAD)


def items_of(c: Context, value: List) -> Word:
    return c.ir.load("ptr", value.head, ITEMS, LIST_HEAD)


def read(c: Context, value: List, place: Word) -> Value:
    template = template_in(c, value) or c.stop(OUT_OF_RANGE)
    types = [word.type for word in template.words()]
    start = c.ir.at(items_of(c, value), place, 8 * len(types))
    return template.with_words((c.ir.load(t, start, 8 * k, LIST_ITEM) for k, t in enumerate(types)))


def write(c: Context, value: List, place: Word, new: Value) -> None:
    _make_room_for(c, value, new)
    template = template_in(c, value)
    if template is None or isinstance(template, Unmergeable):
        c.refuse("a list of such things as {}", new, protocols.PLAIN)
    words = fitted(c.ir, new, template)
    start = c.ir.at(items_of(c, value), place, 8 * len(words))
    for k, word in enumerate(words):
        c.ir.store(word, start, 8 * k, LIST_ITEM)


def append(c: Context, value: List, new: Value, keeps: Word | None = None) -> None:
    """With `keeps`, the item is written anyway and counted only if that holds: no branch."""
    ir, count = c.ir, count_of(c, value)
    full, onward = ir.new_block(), ir.new_block()
    has_room = ir.compare("ne", count, ir.load("i64", value.head, ROOM, LIST_HEAD))
    ir.fork(has_room, onward, full, likely=True)
    ir.block = full
    c.operate("grow_list", value.head, width_of(c, value.site))
    ir.jump(onward)
    ir.block = onward
    write(c, value, count, new)
    set_count(
        c, value, ir.op("add", count, i64(1) if keeps is None else ir.cast("zext", keeps, "i64"))
    )


@length.on(List)
def _list_length(c: Context, value: List) -> Value:
    return Scalar(int, count_of(c, value))


@item.on(List)
def _list_item(c: Context, value: List, index: Value) -> Value:
    if not isinstance(index, Slice):
        return read(c, value, place_in(c, index, count_of(c, value)))
    made, places = new_list(c), places_of(c, index, count_of(c, value))
    each(c, places, lambda k: append(c, made, read(c, value, word_of(k))))
    return made


def places_of(c: Context, part: Slice, count: Word) -> RangeValue:
    ir = c.ir
    step = 1 if protocols.is_constant(part.step, None) else part.step.python_value()
    if type(step) is not int or not 0 < abs(step) < 2**61:
        c.stop("a slice with a variable step", "write a loop over a range")
    low, high = (i64(0), count) if step > 0 else (i64(-1), ir.op("sub", count, i64(1)))

    def clipped(bound: Value, default: Word) -> Value:
        if isinstance(bound, Constant) and bound.value is None:
            return Scalar(int, default)
        word = numbers.as_index(c, bound)
        word = ir.select(ir.compare("slt", word, i64(0)), ir.op("add", word, count), word)
        word = ir.intrinsic("smin.i64", "i64", word, high)
        return Scalar(int, ir.intrinsic("smax.i64", "i64", word, low))

    start, stop = (
        word_of(c.split(bound, functools.partial(clipped, default=default)))
        for bound, default in zip(
            (part.start, part.stop), (low, high)[:: 1 if step > 0 else -1], strict=True
        )
    )
    return new_range(c, start, stop, i64(step))


@protocols.set_item.on(List)
def _set_list_item(c: Context, value: List, index: Value, new: Value) -> None:
    write(c, value, place_in(c, index, count_of(c, value)), new)


@each.on(List)
def _each_of_list(c: Context, value: List, visit: Visit) -> None:
    c.count(lambda: count_of(c, value), lambda k: visit(read(c, value, k)))


def iterate(c: Context, iterable: Value, visit: Visit) -> None:
    """As `each`, but with one copy of the body for a variable that may hold several lists."""
    if isinstance(iterable, Union) and all(isinstance(one, List) for one in iterable.alternatives):
        c.count(lambda: size_of(c, iterable), lambda k: visit(item_at(c, iterable, k)))
    else:
        each(c, iterable, visit)
