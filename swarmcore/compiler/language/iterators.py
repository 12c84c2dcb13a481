"""Generator expressions, `zip` and their like, which fuse into the one loop that consumes them."""

import itertools
from collections.abc import Callable

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import Word, i64
from swarmcore.compiler.core.protocols import call, compiles, indexed, is_constant, is_true
from swarmcore.compiler.core.values import Constant, Number, Tuple, Value, constant
from swarmcore.compiler.language import lists, numbers, outside
from swarmcore.compiler.language.lists import Visit, iterate
from swarmcore.compiler.language.notes import Object

ZERO, FALSE = constant(0), constant(False)


class Iterator(Value):
    """It can be consumed in one place, and not in a loop that it was made outside of."""

    described, is_fleeting = "an iterator", True
    produce: Callable[[Visit], None]
    loops: int  # around the place where it was made
    known: Callable[[], list[Value] | None]  # its items, if their number is known while compiling


def new_iterator(
    c: Context,
    produce: Callable[[Visit], None],
    known: Callable[[], list[Value] | None] = lambda: None,
) -> Iterator:
    return Iterator(produce, c.loops, known)


def _consume(c: Context, value: Iterator) -> None:
    if value in c.consumed or c.loops > value.loops:
        c.stop("an iterator that may be used twice", "make it a list")
    c.consumed.add(value)


@protocols.each.on(Iterator)
def _each(c: Context, value: Iterator, visit: Visit) -> None:
    _consume(c, value)
    value.produce(visit)


def known_items(c: Context, value: Value) -> list[Value] | None:
    if not isinstance(value, Iterator):
        return outside.static_items(c, value)
    if (items := value.known()) is not None:
        _consume(c, value)
    return items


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
    first = numbers.as_index(c, start)

    def known() -> list[Value] | None:
        items = outside.static_items(c, iterable) if isinstance(iterable, Tuple) else None
        if items is None or (k := numbers.known(first)) is None:
            return None
        return [Tuple(tuple, [constant(place), item]) for place, item in enumerate(items, k)]

    def produce(visit: Visit) -> None:
        if (pairs := known()) is not None:
            return iterate(c, Tuple(tuple, pairs), visit)
        place = Variable(c, Number(int, first))

        def numbered(item: Value) -> None:
            here = place.value
            place.value = Number(int, numbers.checked(c, "sadd", place.word, i64(1)))
            visit(Tuple(tuple, [here, item]))

        iterate(c, iterable, numbered)
        place.end()

    require_iterable(c, iterable)
    return new_iterator(c, produce, known)


def require_iterable(c: Context, value: Value) -> None:
    """Python finds that out when an iterator is made, even if it is never consumed."""

    def one(value: Value) -> None:
        if isinstance(value, Object):
            protocols.length(c, value)
        elif not protocols.each.supports(value) or is_constant(value, None):
            protocols.each.refuse(c, value)
        elif isinstance(value, Constant):
            indexed(c, value)

    c.split(value, one)


@compiles(zip)
def _zip(c: Context, /, *iterables: Value, strict: Value = FALSE) -> Value:
    ir, is_strict = c.ir, is_true(c, strict)
    sequences = [indexed(c, each) for each in iterables]

    def known() -> list[Value] | None:
        columns = [each.items for each in sequences if isinstance(each, Tuple)]
        if len(columns) < len(sequences) or len({len(column) for column in columns}) > 1:
            return None
        return [Tuple(tuple, list(row)) for row in zip(*columns, strict=True)]

    def shortest() -> Word:
        first, *others = (lists.size_of(c, each) for each in sequences)
        for other in others:
            c.require(ir.either(ir.negate(is_strict), ir.compare("eq", first, other)), WOULD_RAISE)
            first = ir.intrinsic("smin.i64", "i64", first, other)
        return first

    def produce(visit: Visit) -> None:
        if (rows := known()) is not None:
            return iterate(c, Tuple(tuple, rows), visit)
        c.count(
            shortest, lambda k: visit(Tuple(tuple, [lists.item_at(c, s, k) for s in sequences]))
        )

    return new_iterator(c, produce, known)


@compiles(reversed)
def _reversed(c: Context, sequence: Value, /) -> Value:
    if isinstance(sequence, outside.Items) and sequence.cls is not list:
        c.stop(WOULD_RAISE)
    items = indexed(c, sequence)
    places = lists.new_range(c, c.ir.op("sub", lists.size_of(c, items), i64(1)), i64(-1), i64(-1))
    return new_iterator(
        c, lambda visit: iterate(c, places, lambda k: visit(protocols.item(c, items, k)))
    )


@compiles(map)
def _map(c: Context, function: Value, first: Value, /, *more: Value) -> Value:
    require_iterable(c, source := _zip(c, first, *more) if more else first)

    def mapped(item: Value) -> Value:
        return call(c, function, item.items if more and isinstance(item, Tuple) else [item], {})

    return new_iterator(c, lambda visit: iterate(c, source, lambda item: visit(mapped(item))))


@compiles(filter)
def _filter(c: Context, function: Value, iterable: Value, /) -> Value:
    def produce(visit: Visit) -> None:
        def kept(item: Value) -> None:
            verdict = item if is_constant(function, None) else call(c, function, [item], {})
            c.when(is_true(c, verdict), lambda: visit(item))

        iterate(c, iterable, kept)

    require_iterable(c, iterable)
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
    require_iterable(c, iterable)
    return new_iterator(c, lambda visit: iterate(c, iterable, visit))


@compiles(next)
def _next(c: Context, iterator: Value, default: Value | None = None, /) -> Value:
    if not isinstance(iterator, Iterator):
        c.refuse("next() of {}", iterator, "draw a number, or use the agent's id")
    return c.search(
        lambda leave: iterate(c, iterator, leave), lambda: default or c.stop(WOULD_RAISE)
    )
