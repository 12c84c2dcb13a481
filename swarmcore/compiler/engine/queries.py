"""The results of queries, and their filters and reductions.

Unless a turn changes what it sees, its queries can stay lazy: a query's filters and whatever
consumes it become one loop. That loop is given each candidate with a flag for whether it counts, so
counting and summing need no branch.
"""

import functools
import math
import operator
from collections.abc import Callable, Hashable
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import FALSE, TRUE, Word, f64, i64
from swarmcore.compiler.core.protocols import Members, is_constant, is_true, word_of
from swarmcore.compiler.core.values import NONE, Constant, Scalar, Tuple, Value, constant
from swarmcore.compiler.engine import columns, found
from swarmcore.compiler.engine.found import NeighborValue, QueryItem
from swarmcore.compiler.language import comparisons, constants, notes, numbers
from swarmcore.compiler.language.containers import lists
from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.codings import Coding, has_default_operand, hold_numbers
from swarmcore.model.native.addresses import HIT_SIZE

Scan = Callable[[Any, Word], object]  # takes a QueryItem, and whether it counts
TESTS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
INEXACT = "an integer that no float holds exactly"
QUERY = Members()
CELLS = Members(QUERY)


class Query(Value):
    described = "neighbours or cells"
    sources: tuple[int, ...] | None  # the populations of its neighbours; None for cells

    def scan(self, c: Context, visit: Scan) -> None:
        raise NotImplementedError

    def size(self, c: Context) -> Word:
        total = Variable(c, Scalar(int, i64(0)))

        def add(_: QueryItem, counts: Word) -> None:
            step = numbers.whole(c, Scalar(bool, counts))
            total.value = Scalar(int, c.ir.op("add nuw nsw", total.word, step))

        self.scan(c, add)
        return word_of(total.end())

    def at(self, c: Context, place: Word) -> Value:
        """The item at an index, which must be in range."""
        left = Variable(c, Scalar(int, place))

        def look(leave: Any, one: QueryItem, counts: Word) -> None:
            step = numbers.whole(c, Scalar(bool, counts))
            left.value = Scalar(int, c.ir.op("sub", left.word, step))
            c.when(c.ir.compare("slt", left.word, i64(0)), lambda: leave(one))

        result = c.search(
            lambda leave: self.scan(c, functools.partial(look, leave)), lambda: c.stop(WOULD_RAISE)
        )
        left.end()
        return result

    def shows_all(self, c: Context, name: str) -> bool:
        """Whether this column is sure to be visible on every item."""
        return name in found.FROM_QUERY or (
            self.sources is not None and all(found.shows(c, k, name) for k in self.sources)
        )


class Direct(Query):
    """A query whose items can be read by index, without a scan."""

    def scan(self, c: Context, visit: Scan) -> None:
        c.count(self.size(c), lambda place: visit(self.at(c, place), TRUE))


class HitList(Direct):
    """Neighbours that the engine has listed."""

    are_linked: bool
    first: Word
    count: Word

    def size(self, c: Context) -> Word:
        return self.count

    def at(self, c: Context, place: Word) -> Value:
        hit = c.ir.at(self.first, place, HIT_SIZE)
        return found.neighbor_in(c, hit, self.sources or c.stop(WOULD_RAISE), self.are_linked)


class Gathered(Direct):
    items: lists.List  # where paths have met, it may be a Union of lists

    def size(self, c: Context) -> Word:
        return lists.size_of(c, self.items)

    def at(self, c: Context, place: Word) -> Value:
        return c.split(self.items, lambda items: lists.read(c, items, place))


class Lazy(Query):
    """A query that must be scanned to find its length, or the item at an index."""

    origin: tuple[Hashable, int]  # where in the source it was made, and the depth of loops there


class Filtered(Lazy):
    inner: Query
    test: Callable[..., Word]  # of the context, the filter, a QueryItem, and whether that counts
    facts: Any  # what the test needs to know while compiling
    operand: Value

    def scan(self, c: Context, visit: Scan) -> None:
        def passing(one: QueryItem, counts: Word) -> None:
            visit(one, c.ir.both(counts, self.test(c, self, one, counts)))

        self.inner.scan(c, passing)

    def size(self, c: Context) -> Word:
        quick = getattr(self.inner, "count_passing", None)
        slow = functools.partial(Lazy.size, self, c)
        return quick(c, self, slow) if quick else slow()

    def shows_all(self, c: Context, name: str) -> bool:
        return self.inner.shows_all(c, name)


def origin(c: Context) -> tuple[Hashable, int]:
    return c.site(), c.loops


def gathered(c: Context, query: Query) -> Gathered:
    items = lists.new_list(c, i64(32))
    query.scan(c, functools.partial(lists.append, c, items))
    return Gathered(query.sources, items)


def kept_lazy(c: Context, query: Lazy) -> Query:
    is_eager = c.is_marked("changes what it sees") or c.is_marked("gathered", query.origin[0])
    return gathered(c, query) if is_eager else query


def note_reuse(c: Context, query: Query) -> None:
    """Gather a lazy query that a loop uses, or each pass of the loop would scan it again."""
    if isinstance(query, Lazy) and c.loops > query.origin[1]:
        c.mark("gathered", query.origin[0])


def filtered(
    c: Context, query: Query, test: Any, facts: Hashable = None, operand: Value = NONE
) -> Query:
    return kept_lazy(c, Filtered(query.sources, origin(c), query, test, facts, operand))


def with_kinds(c: Context, kind: Value, code: Callable[[Any, set[int]], Value]) -> Value:
    """Write the code for what an argument `kind` names, and the numbers of those kinds."""

    def one(kind: Value) -> Value:
        if not (isinstance(kind, Constant) and isinstance(kind.value, str | type | None)):
            names = [name for name, _ in c.layout.kinds.values()]
            return c.split(constants.recognize(c, kind, names), one)
        if kind.value is None:
            return code(None, set(c.layout.kinds))
        try:
            wanted = c.engine.filter(kind.value).by_kind()
        except InputError:
            c.stop(WOULD_RAISE)
        c.slot("filter", kind.value)  # so that another simulation must know the name too
        return code(kind.value, set(wanted.nonzero()[0].tolist()))

    return c.split(kind, one)


def having(c: Context, populations: tuple[int, ...], kinds: set[int]) -> tuple[int, ...]:
    return tuple(k for k in populations if not kinds.isdisjoint(c.layout.populations[k].kinds))


def _is_of_kind(c: Context, query: Filtered, one: NeighborValue, counts: Word) -> Word:
    def of(population: int) -> Value:
        kinds, wanted = c.layout.populations[population].kinds, query.facts
        number = columns.kind_of(c, population, one.row)
        tests = [c.ir.compare("eq", number, i64(k)) for k in kinds if k in wanted]
        return Scalar(
            bool, TRUE if len(tests) == len(kinds) else functools.reduce(c.ir.either, tests, FALSE)
        )

    return word_of(found.by_source(c, one, of))


def of_kinds(c: Context, query: Query, kinds: set[int]) -> Query:
    if all(kinds.issuperset(c.layout.populations[k].kinds) for k in query.sources or ()):
        return query
    return filtered(c, query, _is_of_kind, tuple(sorted(kinds)))


# As Python sees a query


@protocols.attribute.on(Query)
def _attribute(c: Context, query: Query, name: str) -> Value:
    return (CELLS if query.sources is None else QUERY).get(c, query, name)


@QUERY.method
def count(c: Context, query: Query) -> Value:
    note_reuse(c, query)
    return Scalar(int, query.size(c))


protocols.length.on(Query)(count)
protocols.truth.on(Query)(lists.has_items)


@protocols.item.on(Query)
def _item(c: Context, query: Query, index: Value) -> Value:
    return query.at(c, lists.place_in(c, index, word_of(count(c, query))))


@protocols.each.on(Query)
def _each(c: Context, query: Query, visit: lists.Visit) -> None:
    query.scan(c, lambda one, counts: c.when(counts, lambda: visit(one)))


@protocols.indexed.on(Query)
def _indexed(c: Context, query: Query) -> Value:
    return query if isinstance(query, Direct) else gathered(c, query)


@QUERY.property
def ids(c: Context, query: Query) -> Value:
    made = lists.new_list(c)
    query.scan(c, lambda one, counts: lists.append(c, made, found.id_(c, one), counts))
    return notes.finished(c, made)


def _with_columns(
    c: Context, names: tuple[Value, ...], code: Callable[..., Value], *chosen: str
) -> Value:
    if len(chosen) < len(names):
        return constants.text_of(
            c,
            names[len(chosen)],
            lambda name: _with_columns(c, names, code, *chosen, name),
            c.engine.column_numbers,
        )
    return code(*chosen) if set(chosen) <= c.engine.column_numbers.keys() else c.stop(WOULD_RAISE)


def _classes_of(c: Context, name: str) -> set[type]:
    if name in found.FROM_QUERY:
        return {int if name == "id" else float}
    populations = enumerate(c.layout.populations)
    return {each.columns[name].cls for k, each in populations if found.shows(c, k, name)}


def _codings_of(c: Context, name: str) -> set[Coding | None]:
    populations = enumerate(c.layout.populations)
    return {each.columns[name].coding for k, each in populations if found.shows(c, k, name)}


def _reduce(how: str, c: Context, query: Query, *names: str) -> Value:
    """As the engine does it: integers exactly, and floats in the order of the hits."""
    ir, size = c.ir, Variable(c, Scalar(int, i64(0)))
    of_nobody = {"min": math.inf, "max": -math.inf}.get(how, 0.0)
    whole_start = {"min": 2**63 - 1, "max": -(2**63)}.get(how, 0)
    classes = [_classes_of(c, name) for name in names]
    totals = [
        Variable(c, Scalar(float, f64(of_nobody)) if float in of else Scalar(int, i64(whole_start)))
        for of in classes
    ]

    def add(one: QueryItem, counts: Word) -> None:
        size.value = Scalar(int, ir.op("add", size.word, numbers.whole(c, Scalar(bool, counts))))
        for name, total, of in zip(names, totals, classes, strict=True):
            value = found.value_of(c, one, name, counts, is_read=how in ("min", "max"))
            combine = _with_real if float in of else _with_whole
            total.value = combine(c, how, total.word, value, counts, int in of)

    def result(total: Word) -> Value:
        whole_or_real = Scalar(int if total.type == "i64" else float, total)
        if how == "mean":
            real = numbers.exact_real(c, whole_or_real)
            return Scalar(float, ir.op("fdiv", real, ir.cast("sitofp", counted, "double")))
        if how == "sum" or whole_or_real.is_real:
            return whole_or_real
        has_any = ir.compare("ne", counted, i64(0))
        return c.branch(has_any, lambda: whole_or_real, lambda: constant(of_nobody))

    query.scan(c, add)
    counted, words = word_of(size.end()), [word_of(total.end()) for total in totals]
    results = list(map(result, words))
    return results[0] if len(results) == 1 else Tuple(tuple, results)


def _with_whole(
    c: Context, how: str, old: Word, value: Value, counts: Word, may_be_large: bool
) -> Value:
    """A running result over integers or booleans, after one more item."""
    ir, word = c.ir, numbers.as_index(c, value)
    if how in ("min", "max"):
        wins = ir.compare("slt" if how == "min" else "sgt", word, old)
        return Scalar(int, ir.select(ir.both(counts, wins), word, old))
    step = ir.select(counts, word, i64(0))
    new = numbers.checked(c, "sadd", old, step) if may_be_large else ir.op("add", old, step)
    return Scalar(int, new)


def _with_real(
    c: Context, how: str, old: Word, value: Value, counts: Word, may_be_whole: bool
) -> Value:
    """The same over floats. Another population may have integers under the column's name."""
    ir, word = c.ir, numbers.as_real(c, value)
    if how in ("sum", "mean"):
        new = ir.op("fadd", old, word)
    else:
        wins = ir.compare("olt" if how == "min" else "ogt", word, old)
        new = ir.select(ir.either(wins, ir.compare("uno", word, word)), word, old)

    def require_exact(item: Scalar) -> Value:
        for each in () if item.is_real else (word, new):
            size = ir.intrinsic("fabs.f64", "double", each)
            is_exact = ir.compare("ult", size, f64(numbers.EXACT))
            c.require(ir.either(is_exact, ir.negate(counts)), INEXACT)
        return NONE

    if may_be_whole:
        numbers.with_number(c, value, require_exact)
    return Scalar(float, ir.select(counts, new, old))


def _reduction(how: str) -> None:
    def reduction(c: Context, query: Query, column: Value, *more: Value) -> Value:
        def of(*names: str) -> Value:
            if not all(hold_numbers(_codings_of(c, name)) for name in names):
                c.stop(WOULD_RAISE)
            if how == "sum" and len(names) == 1 and _classes_of(c, names[0]) == {bool}:
                return protocols.length(c, where(c, query, constant(names[0])))
            return _reduce(how, c, query, *names)

        return _with_columns(c, (column, *more), of)

    QUERY.method(reduction, how)


for _how in ("sum", "mean", "min", "max"):
    _reduction(_how)


def _compare_whole(c: Context, test: str, value: Scalar, operand: Word) -> Word:
    """An integer against a float, exactly. All work on the float can be done outside the loop."""

    def holds(left: Scalar, right: Scalar) -> Word:
        return word_of(numbers.compare_numbers(c, TESTS[test], left, right))

    ir = c.ir
    nearest = Scalar(int, ir.intrinsic("fptosi.sat.i64.f64", "i64", operand))  # towards zero
    is_beyond = ir.compare("oge", operand, f64(2.0**63))  # which `nearest` would round up to
    as_real = ir.select(is_beyond, f64(0), numbers.real(c, nearest))
    of_nearest = holds(Scalar(float, as_real), Scalar(float, operand))
    is_nan = ir.compare("uno", operand, operand)
    is_decided = ir.either(is_nan, ir.compare("eq", value.word, nearest.word))
    return ir.select(is_decided, of_nearest, holds(value, nearest))


def passes(c: Context, query: Filtered, one: QueryItem, counts: Word) -> Word:
    """As Python compares. For a column of floats, `where` has seen that the operand is exact."""
    name, test = query.facts
    operand: Any = query.operand

    def compared(value: Scalar) -> Value:
        if operand.is_real and value.word.type == "i64":
            return Scalar(bool, _compare_whole(c, test, value, operand.word))
        if operand.is_real or value.is_real:
            pair = [Scalar(float, numbers.real(c, each)) for each in (value, operand)]
            return numbers.compare_numbers(c, TESTS[test], *pair)
        return numbers.compare_numbers(c, TESTS[test], value, operand)

    return word_of(numbers.with_number(c, found.value_of(c, one, name, counts), compared))


@QUERY.method
def where(
    c: Context,
    query: Query,
    column: Value,
    test: Value = constant("!="),
    value: Value | None = None,
) -> Value:
    def plain(x: Scalar) -> Value:
        return Scalar({"i1": bool, "i64": int, "double": float}[x.word.type], x.word)

    def one(name: str, test: str, operand: Value) -> Value:
        if test not in TESTS:
            c.stop(WOULD_RAISE)
        if float in _classes_of(c, name):
            numbers.with_number(c, operand, lambda x: Scalar(float, numbers.exact_real(c, x)))
        made = filtered(c, query, passes, (name, test), operand)
        # The error for a column that some lack must not wait until the query is used, nor must a
        # read that the check for races has to know of.
        is_lazy = query.shows_all(c, name) and not c.is_marked("adds to", name)
        return made if is_lazy else gathered(c, made)

    def of_codes(name: str, test: str, given: Value) -> Value:
        if test not in ("==", "!="):
            c.stop(WOULD_RAISE)
        coding, *others = _codings_of(c, name)
        may_be_none = any(is_constant(each, None) for each in given.options())
        if coding is not None and not others and not (coding.is_reference and may_be_none):
            return one(name, test, Scalar(int, columns.encoded(c, coding, given)))

        def holds(each: Value) -> Value:
            return comparisons.compare(c, TESTS[test], protocols.attribute(c, each, name), given)

        if not others and coding is not None:
            columns.encoded(c, coding, given)  # which stops if it is no agent
        return _kept_if(c, query, holds)

    def of_column(name: str) -> Value:
        if value is None and not has_default_operand(_codings_of(c, name)):
            c.stop(WOULD_RAISE)
        if not hold_numbers(_codings_of(c, name)):
            return constants.text_of(c, test, lambda t: of_codes(name, t, value or NONE), TESTS)
        operand = numbers.with_number(c, value or constant(False), plain)
        return constants.text_of(
            c, test, lambda text: c.split(operand, lambda x: one(name, text, x)), TESTS
        )

    return _with_columns(c, (column,), of_column)


def _is_within(c: Context, query: Filtered, one: QueryItem, counts: Word) -> Word:
    return c.ir.compare("ole", found.squared_distance(c, one), word_of(query.operand))


@QUERY.method
def within(c: Context, query: Query, radius: Value) -> Value:
    word = numbers.as_real(c, radius)
    c.require(c.ir.compare("oge", word, f64(0)), WOULD_RAISE)
    return filtered(c, query, _is_within, None, Scalar(float, c.ir.op("fmul", word, word)))


@QUERY.method
def filter_(c: Context, query: Query, keep: Value) -> Value:
    return _kept_if(c, query, lambda one: protocols.call(c, keep, [one], {}))


def _kept_if(c: Context, query: Query, keep: Callable[[Value], Value]) -> Value:
    def add(one: Value) -> None:
        lists.append(c, items, one, is_true(c, keep(one)))

    items = lists.new_list(c, i64(32))
    _each(c, query, add)
    return Gathered(query.sources, items)


@QUERY.method
def shuffled(c: Context, query: Query) -> Value:
    made = gathered(c, query)
    first, width = lists.items_of(c, made.items), lists.width_of(c, made.items.site)
    c.operate("shuffle_backwards", first, made.size(c), width)
    return made


@QUERY.method
def nearest(c: Context, query: Query) -> Value:
    ir, best = c.ir, Variable(c, NONE)

    def consider(one: Any) -> None:
        def nearer(old: Value) -> Any:
            if not isinstance(old, QueryItem):
                return one
            new_d2, old_d2 = (found.squared_distance(c, each) for each in (one, old))

            def has_lower_id() -> Value:
                return Scalar(bool, ir.compare("slt", found.id_word(c, one), found.id_word(c, old)))

            is_nearer = Scalar(bool, ir.compare("olt", new_d2, old_d2))
            wins = c.branch(ir.compare("oeq", new_d2, old_d2), has_lower_id, lambda: is_nearer)
            return c.branch(word_of(wins), lambda: one, lambda: old)

        best.value = c.split(best.value, nearer)

    _each(c, query, consider)
    return best.end()


@QUERY.method
def choice(c: Context, query: Query) -> Value:
    size = word_of(count(c, query))
    return c.branch(c.ir.compare("ne", size, i64(0)), lambda: query.at(c, c.operate("below", size)))
