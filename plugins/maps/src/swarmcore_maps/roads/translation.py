"""Planning, moving and sensing on roads, as the compiler translates them."""

import functools
from typing import Any

from swarmcore import translating as t
from swarmcore.translating import NONE, WOULD_RAISE, Context, Scalar, Value, Word, f64, i64
from swarmcore_maps.roads import operations
from swarmcore_maps.roads.index import RoadIndex
from swarmcore_maps.roads.place import Place
from swarmcore_maps.roads.senses import RoadSenses

SENSES = t.Members()
BY_TIME = t.constant("time")
# An agent's own row shows its moves at once, so only these need a move to have landed.
t.add_operations(operations.OPERATIONS, ["roads.load", "roads.look", "roads.position_of"])


class RoadValue(t.Entity):
    described = "a road"
    edge: Word

    def equals(self, c: Context, other: t.Entity) -> Word:
        return (
            c.ir.compare("eq", self.edge, other.edge) if isinstance(other, RoadValue) else t.FALSE
        )


t.truth.on(RoadValue)(t.always_true)


@t.attribute.on(RoadValue)
def _column(c: Context, road: RoadValue, name: str) -> Value:
    if name == "load":
        return Scalar(int, c.operate("roads.load", road.edge))
    if name not in c.layout.home.facts["columns"]:
        c.stop(f"`{name}` of a road, which is no visible number", "give the roads a field for it")
    number, cls = c.layout.home.facts["columns"][name]
    bits = c.operate("roads.value", i64(number), road.edge, i64(1 if cls is bool else 8))
    if cls is bool:
        return t.is_nonzero(c, bits)
    return Scalar(cls, c.ir.cast("bitcast", bits, "double") if cls is float else bits)


def _point(c: Context, operation: str, *arguments: Word) -> Value:
    c.operate(operation, *arguments, point := c.ir.scratch(32))
    return t.Tuple(tuple, [Scalar(float, c.ir.load("double", point, 8 * k)) for k in range(2)])


def _place(c: Context, population: int, row: Word) -> Value:
    return _point(c, "roads.position_of", i64(population), row)


def _facts(index: RoadIndex) -> dict[str, Any]:
    columns = index.traffic.columns
    return {
        "costs": index.cost_names,
        "columns": {name: (k, columns[name].cls) for k, name in enumerate(index.column_names)},
    }


TRANSLATION = t.Translation((RoadSenses,), SENSES, _place, _facts)


def _number(cls: type, operation: str, c: Context, _: Value) -> Value:
    word = c.operate(operation)
    return t.is_nonzero(c, word) if cls is bool else Scalar(cls, word)


for _cls, _names in [
    (int, "edge"),
    (float, "along max_move distance_left"),
    (bool, "has_route has_arrived is_blocked"),
]:
    for _name in _names.split():
        SENSES.property(functools.partial(_number, _cls, f"roads.{_name}"), _name)
SENSES.property(functools.partial(_number, float, "sight"), "sight")


@SENSES.property
def position(c: Context, _: Value) -> Value:
    return _point(c, "roads.position")


@SENSES.property
def road(c: Context, _: Value) -> Value:
    return RoadValue(c.operate("roads.edge"))


@SENSES.property
def next_road(c: Context, _: Value) -> Value:
    edge = c.operate("roads.following_edge")
    return c.branch(c.ir.compare("sge", edge, i64(0)), lambda: RoadValue(edge))


def _wish(c: Context, goal: Value, by: Value) -> list[Word]:
    """A node or an edge, whether it is an edge, how far along that, and the number of the costs."""
    names = c.layout.home.facts["costs"]

    def one(goal: Value) -> Value:
        if isinstance(goal, t.Tuple) and goal.cls is Place:
            words = t.as_index(c, goal.items[0]), i64(1), t.as_real(c, goal.items[1])
        else:
            words = t.as_index(c, goal), i64(0), f64(0)
        return t.Tuple(tuple, list(map(Scalar, (int, int, float), words)))

    def number_of(name: str) -> Value:
        return Scalar(int, i64(names.index(name))) if name in names else c.stop(WOULD_RAISE)

    return [*c.split(goal, one).words(), *t.text_of(c, by, number_of, names).words()]


@SENSES.method
def plan(c: Context, _: Value, goal: Value, by: Value = BY_TIME) -> Value:
    is_found = t.is_nonzero(c, c.operate("roads.plan", *_wish(c, goal, by)))
    c.after_move()
    return is_found


@SENSES.method
def cost_to(c: Context, _: Value, goal: Value, by: Value = BY_TIME) -> Value:
    c.operate("roads.cost_to", *_wish(c, goal, by), cost := c.ir.scratch(8))
    return Scalar(float, c.ir.load("double", cost))


def _go(wanders: bool, c: Context, _: Value, distance: Value = NONE) -> Value:
    """As with a radius, None becomes NaN."""
    c.operate("roads.move", t.radius_of(c, distance), i64(int(wanders)), moved := c.ir.scratch(8))
    length = Scalar(float, c.ir.load("double", moved))
    c.after_move()
    return length


def _look(query: int, c: Context, _: Value, kind: Value = NONE, radius: Value = NONE) -> Value:
    return t.listed_by(c, kind, "roads.look", i64(query), t.radius_of(c, radius))


SENSES.method(functools.partial(_go, False), "move")
SENSES.method(functools.partial(_go, True), "wander")
SENSES.method(functools.partial(_look, operations.ON_EDGE), "on_edge")
SENSES.method(functools.partial(_look, operations.BY_ROAD), "neighbors_by_road")


@SENSES.method
def ahead(c: Context, me: Value, kind: Value = NONE, radius: Value = NONE) -> Value:
    def first(found: Value) -> Value:
        assert isinstance(found, t.HitList)
        return c.branch(c.ir.compare("sgt", found.count, i64(0)), lambda: found.at(c, i64(0)))

    return c.split(_look(operations.AHEAD, c, me, kind, radius), first)


@SENSES.method
def neighbors(c: Context, _: Value, kind: Value = NONE, radius: Value = NONE) -> Value:
    return t.listed_by(c, kind, "look", t.radius_of(c, radius))
