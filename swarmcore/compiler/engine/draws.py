"""`actions.random`: the agent's own random numbers."""

import functools
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import Word, f64, i64
from swarmcore.compiler.core.protocols import Members, is_constant
from swarmcore.compiler.core.values import NONE, Constant, Scalar, Tuple, Value, constant
from swarmcore.compiler.language import externals, notes, numbers, objects
from swarmcore.compiler.language.containers import dicts, iterators, list_methods, lists
from swarmcore.compiler.language.numbers import as_index, as_real

DRAWS = Members()
ZERO, ONE = constant(0.0), constant(1.0)


class RandomValue(Value):
    described = "the agent's random numbers"


protocols.attribute.on(RandomValue)(DRAWS.get)


def _real(c: Context, name: str, *parameters: Value) -> Value:
    return Scalar(float, c.operate(name, *[as_real(c, each) for each in parameters]))


@DRAWS.method
def random(c: Context, _: Value) -> Value:
    return _real(c, "unit")


@DRAWS.method
def uniform(c: Context, _: Value, low: Value = ZERO, high: Value = ONE) -> Value:
    return _real(c, "uniform", low, high)


@DRAWS.method
def normal(c: Context, _: Value, mean: Value = ZERO, sd: Value = ONE) -> Value:
    return _real(c, "normal", mean, sd)


@DRAWS.method
def lognormal(c: Context, _: Value, mean: Value = ZERO, sd: Value = ONE) -> Value:
    return _real(c, "lognormal", mean, sd)


@DRAWS.method
def exponential(c: Context, _: Value, mean: Value = ONE) -> Value:
    return _real(c, "exponential", mean)


@DRAWS.method
def gamma(c: Context, _: Value, shape: Value, scale: Value = ONE) -> Value:
    return _real(c, "gamma", shape, scale)


@DRAWS.method
def triangular(c: Context, _: Value, low: Value, mode: Value, high: Value) -> Value:
    return _real(c, "triangular", low, mode, high)


@DRAWS.method
def poisson(c: Context, _: Value, mean: Value) -> Value:
    return Scalar(int, c.operate("poisson", as_real(c, mean)))


@DRAWS.method
def binomial(c: Context, _: Value, n: Value, p: Value) -> Value:
    return Scalar(int, c.operate("binomial", as_index(c, n), as_real(c, p)))


@DRAWS.method
def chance(c: Context, _: Value, p: Value) -> Value:
    ir, word = c.ir, as_real(c, p)
    c.require(
        ir.both(ir.compare("oge", word, f64(0)), ir.compare("ole", word, f64(1))), WOULD_RAISE
    )
    return Scalar(bool, ir.compare("olt", c.operate("unit"), word))


@DRAWS.method
def integer(c: Context, _: Value, low: Value, high: Value) -> Value:
    ir, first, end = c.ir, as_index(c, low), as_index(c, high)
    c.require(ir.compare("slt", first, end), WOULD_RAISE)
    return Scalar(int, ir.op("add", first, c.operate("below", ir.op("sub", end, first))))


@DRAWS.method
def direction(c: Context, _: Value, dims: Value = NONE) -> Value:
    count = c.layout.home.dims if is_constant(dims, None) else numbers.known(as_index(c, dims))
    if count is None or not 1 <= count <= 8:
        c.stop("a direction in a variable number of dimensions", "write the number out")
    c.operate("direction", i64(count), vector := c.ir.scratch(8 * count))
    return Tuple(tuple, [Scalar(float, c.ir.load("double", vector, 8 * k)) for k in range(count)])


def _options(c: Context, sequence: Value) -> Value:
    """Python's samplers take only what has items by place."""

    def one(value: Value) -> Value:
        is_set = isinstance(value, externals.ExternalItems) and value.cls is not list
        is_class = isinstance(value, Constant) and type(value.value) is not str
        if (
            is_set
            or is_class
            or isinstance(value, dicts.KnownDict | dicts.View | iterators.Iterator)
        ):
            c.stop(WOULD_RAISE)
        return protocols.indexed(c, value)

    return c.split(sequence, one)


@DRAWS.method
def choice(c: Context, _: Value, sequence: Value, weights: Value = NONE) -> Value:
    options = _options(c, sequence)
    count = lists.size_of(c, options)
    c.require(c.ir.compare("ne", count, i64(0)), WOULD_RAISE)
    place = c.split(weights, functools.partial(_draw_place, c, count))
    return protocols.item(c, options, place)


def _draw_place(c: Context, count: Word, weights: Value) -> Value:
    if is_constant(weights, None):
        return Scalar(int, c.operate("below", count))
    c.require(c.ir.compare("eq", lists.size_of(c, weights), count), WOULD_RAISE)
    reals = lists.new_list(c, count)
    lists.iterate(
        c, weights, lambda weight: lists.append(c, reals, Scalar(float, as_real(c, weight)))
    )
    return Scalar(int, c.operate("weighted", lists.items_of(c, reals), count))


@DRAWS.method
def shuffle(c: Context, _: Value, items: Value) -> None:
    def one(items: Value) -> None:
        if isinstance(items, externals.ExternalItems | notes.Object):
            kept: Any = objects.changeable(c, items)
            return list_methods.rearrange(c, kept, one)
        if not isinstance(items, lists.List):
            c.refuse("shuffling {}", items, "shuffle a copy made with list()")
        count = lists.count_of(c, items)
        c.operate("shuffle", lists.items_of(c, items), count, lists.width_of(c, items.site))

    c.split(items, one)


@DRAWS.method
def sample(c: Context, _: Value, sequence: Value, k: Value) -> Value:
    options, wanted = _options(c, sequence), as_index(c, k)
    places, made = c.operate("sample", lists.size_of(c, options), wanted), lists.new_list(c, wanted)

    def take(j: Word) -> None:
        lists.append(c, made, lists.item_at(c, options, c.ir.load("i64", c.ir.at(places, j, 8))))

    c.count(wanted, take)
    return notes.finished(c, made)
