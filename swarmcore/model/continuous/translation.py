"""Moving and sensing in continuous space, as the compiler translates them."""

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, WOULD_RAISE, Context
from swarmcore.compiler.core.ir import Word, f64, i64
from swarmcore.compiler.core.protocols import Members, word_of
from swarmcore.compiler.core.values import NONE, Scalar, Tuple, Value
from swarmcore.compiler.engine import columns, found, links
from swarmcore.compiler.engine.spaces import Translation, add_operations, listed_by, radius_of
from swarmcore.compiler.language import numbers
from swarmcore.compiler.language.containers import iterators, lists
from swarmcore.compiler.language.objects import is_nonzero
from swarmcore.model.continuous import operations
from swarmcore.model.continuous.senses import CarryActions, ContinuousSenses
from swarmcore.model.native.addresses import HIT_SIZE

SENSES = Members()
add_operations(operations.OPERATIONS, operations.OPERATIONS.keys() - {"max_move"})


def _place(c: Context, population: int, row: Word) -> Value:
    axes = "xyz"[: c.layout.populations[population].dims]
    return Tuple(tuple, [columns.load(c, population, axis, row) for axis in axes])


TRANSLATION = Translation((CarryActions, ContinuousSenses), SENSES, _place)


def _vector(c: Context, vector: Value) -> list[Word]:
    """Three doubles."""
    dims = c.layout.home.dims

    def one(vector: Value) -> Value:
        items = iterators.known_items(c, vector)
        if items is None:
            vector = protocols.indexed(c, vector)
            c.require(c.ir.compare("eq", lists.size_of(c, vector), i64(dims)), WOULD_RAISE)
            items = [lists.item_at(c, vector, i64(k)) for k in range(dims)]
        if len(items) != dims:
            c.stop(WOULD_RAISE)
        return Tuple(tuple, [Scalar(float, numbers.as_real(c, item)) for item in items])

    return [*c.split(vector, one).words(), f64(0)][:3]


@SENSES.property
def position(c: Context, _: Value) -> Value:
    return _place(c, c.layout.own, ROW)


@SENSES.property
def sight(c: Context, _: Value) -> Value:
    return Scalar(float, c.operate("sight"))


@SENSES.property
def max_move(c: Context, _: Value) -> Value:
    return Scalar(float, c.operate("max_move"))


@SENSES.method
def move(c: Context, _: Value, step: Value) -> Value:
    is_free = is_nonzero(c, c.operate("move", *_vector(c, step)))
    c.after_move()
    return is_free


@SENSES.method
def neighbors(c: Context, _: Value, kind: Value = NONE, radius: Value = NONE) -> Value:
    return listed_by(c, kind, "look", radius_of(c, radius))


@SENSES.method
def nearest_wall(c: Context, _: Value) -> Value:
    is_found = is_nonzero(c, c.operate("nearest_wall", offset := c.ir.scratch(24)))
    axes = range(c.layout.home.dims)
    return c.branch(
        word_of(is_found),
        lambda: Tuple(tuple, [Scalar(float, c.ir.load("double", offset, 8 * k)) for k in axes]),
    )


@SENSES.method
def wall_distance(c: Context, _: Value, direction: Value) -> Value:
    c.operate("wall_distance", *_vector(c, direction), distance := c.ir.scratch(8))
    return Scalar(float, c.ir.load("double", distance))


@SENSES.method
def ray(c: Context, _: Value, direction: Value) -> Value:
    hit, distance = c.operate("allocate", i64(HIT_SIZE)), c.ir.scratch(8)
    c.operate("ray", *_vector(c, direction), distance, hit)
    met = found.neighbor_in(c, hit, c.layout.home.same_space, False)
    body = c.branch(c.ir.compare("sge", met.row, i64(0)), lambda: met)
    return Tuple(tuple, [Scalar(float, c.ir.load("double", distance)), body])


@SENSES.method
def can_see(c: Context, _: Value, offset: Value) -> Value:
    return is_nonzero(c, c.operate("can_see", *_vector(c, offset)))


@SENSES.property
def carrying(c: Context, _: Value) -> Value:
    hit = c.operate("allocate", i64(HIT_SIZE))
    carries = word_of(is_nonzero(c, c.operate("carried", hit)))
    return c.branch(carries, lambda: found.neighbor_in(c, hit, c.layout.home.same_space, False))


@SENSES.method
def pick_up(c: Context, me: Value, thing: Value) -> None:
    links.with_neighbor(c, thing, lambda one: c.operate("pick_up", one.source, one.row))


@SENSES.method
def drop(c: Context, me: Value) -> None:
    c.operate("drop")
