"""Generator expressions, `zip` and their like, which fuse into the one loop that consumes them."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import Block, Word, i64
from swarmcore.compiler.core.protocols import call, compiles, indexed, is_constant, is_true
from swarmcore.compiler.core.values import NONE, Constant, Scalar, Tuple, Value, constant
from swarmcore.compiler.language import externals, notes, numbers, objects
from swarmcore.compiler.language.containers import dicts, lists
from swarmcore.compiler.language.containers.lists import Visit, iterate
from swarmcore.compiler.language.notes import Object

ZERO = constant(0)
ENDLESS = i64(2**63 - 1)


class Iterator(Value):
    """It can be consumed in one place, and not in a loop that it was made outside of."""

    described, is_transient = "an iterator", True
    produce: Callable[[Visit], None]
    loops: tuple[Block, ...]  # around the place where it was made
    known: Callable[[], Iterable[Value] | None]  # see `lazy_items`


def new_iterator(
    c: Context,
    produce: Callable[[Visit], None],
    known: Callable[[], Iterable[Value] | None] = lambda: None,
) -> Iterator:
    return Iterator(produce, c.open_loops, known)


def _consume(c: Context, value: Iterator) -> None:
    if value in c.consumed or c.open_loops != value.loops[: c.loops]:
        c.stop("an iterator that may be used twice", "make it a list")
    c.consumed.add(value)


@protocols.each.on(Iterator)
def _each(c: Context, value: Iterator, visit: Visit) -> None:
    _consume(c, value)
    value.produce(visit)


def lazy_items(c: Context, value: Value) -> Iterable[Value] | None:
    """The items, if their number is known while compiling. Taking each one writes its code."""
    if isinstance(value, dicts.View):
        return (dicts.entry(c, value, k) for k in range(dicts.size_of(c, value)))
    if not isinstance(value, Iterator):
        return externals.static_items(c, value)
    if (items := value.known()) is not None:
        _consume(c, value)
    return items


def known_items(c: Context, value: Value) -> list[Value] | None:
    items = lazy_items(c, value)
    return None if items is None else list(items)


def listed(c: Context, iterable: Value) -> Value:
    """In a form that can be handed to one of Python's functions, which goes through it once."""

    def one(value: Value) -> Value:
        is_lazy = isinstance(value, Iterator | lists.RangeValue | dicts.View)
        return lists.collect(c, value) if is_lazy else value

    return c.split(iterable, one)


def started(c: Context, iterable: Value) -> Value:
    """Do what Python does when it makes an iterator, even if that is never consumed."""

    def one(value: Value) -> Value:
        if isinstance(value, Object) and not value.frozen:
            return objects.cursor_of(c, value)
        if isinstance(value, Object):
            protocols.length(c, value)
        elif not protocols.each.supports(value):
            protocols.each.refuse(c, value)
        elif isinstance(value, Constant):
            indexed(c, value)
        return value

    return c.split(iterable, one)


@compiles(range)
def _range(
    c: Context, first: Value, second: Value | None = None, step: Value | None = None, /
) -> Value:
    bounds = (ZERO, first) if second is None else (first, second)
    return lists.new_range(
        c, *[numbers.as_index(c, each) for each in (*bounds, step or constant(1))]
    )


@compiles(enumerate)
def _enumerate(c: Context, iterable: Value, start: Value = ZERO) -> Value:
    first, iterable = numbers.as_index(c, start), started(c, iterable)

    def known() -> list[Value] | None:
        items = externals.static_items(c, iterable) if isinstance(iterable, Tuple) else None
        if items is None or (k := numbers.known(first)) is None:
            return None
        return [Tuple(tuple, [constant(place), item]) for place, item in enumerate(items, k)]

    def produce(visit: Visit) -> None:
        if (pairs := known()) is not None:
            return iterate(c, Tuple(tuple, pairs), visit)
        place = Variable(c, Scalar(int, first))

        def numbered(item: Value) -> None:
            here = place.value
            place.value = Scalar(int, numbers.checked(c, "sadd", place.word, i64(1)))
            visit(Tuple(tuple, [here, item]))

        iterate(c, iterable, numbered)
        place.end()

    return new_iterator(c, produce, known)


def _by_place(c: Context, value: Value) -> Value:
    """As `indexed`, but a turn may change the values of its own dict, so those are not copied."""
    items = indexed(c, value)
    is_own = isinstance(value, dicts.View) and isinstance(value.mapping, dicts.LocalDict)
    return value if is_own else items


def _item_now(c: Context, source: Value, place: Word) -> Value:
    """The present item at a place in what `_by_place` gave."""

    def one(value: Value) -> Value:
        items = indexed(c, value) if isinstance(value, dicts.View) else value
        return lists.item_at(c, items, place)

    return c.split(source, one)


@compiles(zip)
def _zip(c: Context, /, *iterables: Value, strict: Value = constant(False)) -> Value:
    def source_of(value: Value) -> Value:
        if isinstance(value, Object) and not value.frozen:
            return objects.cursor_of(c, value)
        return _by_place(c, value)

    ir, is_strict = c.ir, is_true(c, strict)
    sources = [c.split(each, source_of) for each in iterables]

    def known() -> list[Value] | None:
        columns = [each.items for each in sources if isinstance(each, Tuple)]
        if len(columns) < len(sources) or len(set(map(len, columns))) > 1:
            return None
        return [Tuple(tuple, list(row)) for row in zip(*columns, strict=True)]

    def require_all_ended(k: Word) -> None:
        for given, source in zip(iterables, sources, strict=True):
            has_cursor = any(isinstance(one, objects.Cursor) for one in source.options())
            size = lists.size_of(c, given if has_cursor else source)
            c.require(ir.compare("eq", size, k), WOULD_RAISE)

    def row_at(k: Word, leave: Any) -> Value:
        def end() -> None:
            c.when(is_strict, lambda: require_all_ended(k))
            leave(NONE)

        def item_of(source: Value) -> Value:
            if isinstance(source, objects.Cursor):
                return objects.advance(c, source, end)
            c.when(ir.compare("sge", k, lists.size_of(c, source)), end)
            return _item_now(c, source, k)

        return Tuple(tuple, [c.split(source, item_of) for source in sources])

    def produce(visit: Visit) -> None:
        if (rows := known()) is not None:
            return iterate(c, Tuple(tuple, rows), visit)
        c.search(lambda leave: c.count(ENDLESS, lambda k: visit(row_at(k, leave))), lambda: None)

    return new_iterator(c, produce, known)


@compiles(reversed)
def _reversed(c: Context, sequence: Value, /) -> Value:
    def one(value: Value) -> Value:
        if isinstance(value, externals.ExternalItems) and value.cls is not list:
            c.stop(WOULD_RAISE)
        items = _by_place(c, value)
        if isinstance(value, Object) and not value.frozen:
            made = notes.made(c, lambda: notes.write_call(c, constant(reversed), [value]))
            return objects.Cursor(made.address)
        return Tuple(tuple, [items, protocols.length(c, items)])

    def walk(visit: Visit, source: Value) -> None:
        if isinstance(source, objects.Cursor):
            return iterate(c, source, visit)
        value, count = lists.items_in(source)
        last = c.ir.op("sub", protocols.word_of(count), i64(1))
        places = lists.new_range(c, last, i64(-1), i64(-1))
        iterate(c, places, lambda k: visit(_item_now(c, value, protocols.word_of(k))))

    def produce(visit: Visit) -> None:
        c.split(source, lambda one: walk(visit, one))

    source = c.split(sequence, one)  # a cursor, or a sequence with the length that it has now
    return new_iterator(c, produce)


@compiles(map)
def _map(c: Context, function: Value, first: Value, /, *more: Value) -> Value:
    source = _zip(c, first, *more) if more else started(c, first)

    def mapped(item: Value) -> Value:
        return call(c, function, item.items if more and isinstance(item, Tuple) else [item], {})

    return new_iterator(c, lambda visit: iterate(c, source, lambda item: visit(mapped(item))))


@compiles(filter)
def _filter(c: Context, function: Value, iterable: Value, /) -> Value:
    def produce(visit: Visit) -> None:
        def kept(item: Value) -> None:
            verdict = item if is_constant(function, None) else call(c, function, [item], {})
            c.when(is_true(c, verdict), lambda: visit(item))

        iterate(c, source, kept)

    source = started(c, iterable)
    return new_iterator(c, produce)


@compiles(itertools.chain)
def _chain(c: Context, /, *iterables: Value) -> Value:
    def produce(visit: Visit) -> None:
        for iterable in iterables:
            iterate(c, iterable, visit)

    return new_iterator(c, produce)


@compiles(itertools.product)
def _product(c: Context, /, *iterables: Value, repeat: Value = constant(1)) -> Value:
    times = numbers.known(numbers.as_index(c, repeat))
    if times is None or not 0 <= times <= 4:
        c.stop("product() with this `repeat`", "write the loops out")
    pools = [
        each if isinstance(each, Tuple) else lists.collect(c, each) for each in iterables
    ] * times

    def produce(visit: Visit, *chosen: Value) -> None:
        if len(chosen) == len(pools):
            visit(Tuple(tuple, list(chosen)))
        else:
            iterate(c, pools[len(chosen)], lambda item: produce(visit, *chosen, item))

    return new_iterator(c, produce)


@compiles(iter)
def _iter(c: Context, iterable: Value, /) -> Value:
    source = started(c, iterable)
    return new_iterator(c, lambda visit: iterate(c, source, visit))


@compiles(next)
def _next(c: Context, iterator: Value, default: Value | None = None, /) -> Value:
    if not isinstance(iterator, Iterator):
        c.refuse("next() of {}", iterator, "draw a number, or use the agent's id")
    return c.search(
        lambda leave: iterate(c, iterator, leave), lambda: default or c.stop(WOULD_RAISE)
    )
