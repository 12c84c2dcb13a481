"""What a query finds: a neighbour or a cell. Its offset is in one of the engine's Hits."""

import functools
import math
from collections.abc import Callable

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, WOULD_RAISE, Context
from swarmcore.compiler.core.ir import FALSE, TRUE, Word, f64, flag, i64
from swarmcore.compiler.core.protocols import Members, word_of
from swarmcore.compiler.core.values import NONE, Scalar, Tuple, Value, constant
from swarmcore.compiler.engine import columns
from swarmcore.compiler.language import functions
from swarmcore.compiler.language.comparisons import Entity
from swarmcore.model.agents import neighbors

NAN = f64(math.nan)
#: What a query tells of each neighbour or cell, beside the visible columns.
FROM_QUERY = ("dx", "dy", "dz", "distance", "link_weight", "id")
FOUND = Members()
NEIGHBOR, CELL = Members(FOUND), Members(FOUND)


class QueryItem(Entity):
    hit: Word
    row: Word
    source: Word  # the population


class NeighborValue(QueryItem):
    described = "a neighbour"
    sources: tuple[int, ...]  # the populations that it may be from
    is_linked: Word  # it was found by a link or an id, so it has no offset

    def equals(self, c: Context, other: Entity) -> Word:
        if isinstance(other, Own):
            return self.is_at(c, i64(c.layout.own), ROW)
        return self.is_at(c, other.source, other.row) if isinstance(other, NeighborValue) else FALSE

    def is_at(self, c: Context, source: Word, row: Word) -> Word:
        return c.ir.both(c.ir.compare("eq", self.row, row), c.ir.compare("eq", self.source, source))

    def require_another(self, c: Context, of_column: bool = False) -> None:
        """The agent itself, found by its id, is `me` in a rule, and shows its writes in turn."""
        may_be_own = self.is_linked != FALSE and c.layout.own in self.sources
        if may_be_own and (c.kind.original or (of_column and c.setting("in_turn"))):
            is_own = self.is_at(c, i64(c.layout.own), ROW)
            c.require(c.ir.negate(is_own), "a reference to the agent itself")


class Own(Entity):
    """`me` or the actions, which equal a neighbour that is the agent itself."""

    def equals(self, c: Context, other: Entity) -> Word:
        return flag(type(other) is type(self)) if isinstance(other, Own) else other.equals(c, self)

    def is_identical(self, c: Context, other: Entity) -> Word | None:
        return self.equals(c, other) if isinstance(other, Own) or c.kind.original else FALSE


class CellValue(QueryItem):
    """Its row is its id, and its source tells whether the agent perceives it."""

    described = "a cell"
    is_reachable: Word  # it is sure to be in the mobility field

    def equals(self, c: Context, other: Entity) -> Word:
        return c.ir.compare("eq", self.row, other.row) if isinstance(other, CellValue) else FALSE


def fixed_hit(c: Context, name: str, value: float) -> Word:
    """The address of a constant Hit, with this value in its offset and distance."""
    parts = ", ".join([str(f64(value))] * 4)
    c.ir.declare(f"@{name} = private constant [5 x double] [{parts}, double 0.0]")
    return Word("ptr", f"@{name}")


def neighbor_in(c: Context, hit: Word, sources: tuple[int, ...], is_linked: bool) -> NeighborValue:
    source = i64(sources[0]) if len(sources) == 1 else c.field("i32", hit, "hit.source", "")
    return NeighborValue(
        hit, c.field("i32", hit, "hit.row", ""), source, sources, TRUE if is_linked else FALSE
    )


def by_source(c: Context, found: NeighborValue, code: Callable[[int], object]) -> Value:
    return c.switch(found.source, {k: functools.partial(code, k) for k in found.sources})


def shows(c: Context, population: int, name: str) -> bool:
    column = c.layout.populations[population].columns.get(name)
    return column is not None and column.visible


def is_perceived(c: Context, cell: QueryItem) -> Word:
    return c.ir.compare("eq", cell.source, i64(c.layout.home.facts["seen"]))


def with_id(c: Context, id: Word) -> Value:
    """The agent that has it, or None."""
    everywhere = c.layout.agent_populations

    def among(populations: tuple[int, ...]) -> Value:
        if not populations:
            return c.stop("an agent that is not on this rank") if c.layout.on_ranks else NONE
        row = c.operate("row_of", c.slot("table", populations[0]), id)
        hit = fixed_hit(c, "far", math.nan)
        return c.branch(
            c.ir.compare("sge", row, i64(0)),
            lambda: NeighborValue(hit, row, i64(populations[0]), everywhere, TRUE),
            lambda: among(populations[1:]),
        )

    return among(everywhere)


def read(c: Context, population: int, name: str, row: Word, *, seen: bool = True) -> Value:
    """The value that Python gets from a column."""
    stored = columns.load(c, population, name, row, seen=seen)
    coding = c.layout.populations[population].columns[name].coding
    if coding is None or not coding.is_reference:
        return stored if coding is None else columns.decoded(c, coding, stored.word)
    return c.branch(c.ir.compare("sge", stored.word, i64(0)), lambda: with_id(c, stored.word))


def value_of(
    c: Context,
    found: QueryItem,
    name: str,
    counts: Word = TRUE,
    *,
    as_stored: bool = True,
    is_read: bool = True,
) -> Value:
    """One of FROM_QUERY, or a visible column. A hidden column is an error only if `counts`.

    Unless `is_read`, the turn learns nothing of this one value, so it is part of no race.
    """
    if name in FROM_QUERY:
        return NEIGHBOR.get(c, found, name)

    def of(population: int, is_allowed: Word = TRUE) -> Value:
        is_shown = is_allowed if shows(c, population, name) else FALSE
        c.require(c.ir.either(is_shown, c.ir.negate(counts)), WOULD_RAISE)
        if is_shown == FALSE:
            return constant(0)
        columns.note_read(c, population, name, found.row, counts if is_read else FALSE)
        return (columns.load if as_stored else read)(c, population, name, found.row)

    if isinstance(found, NeighborValue):
        return by_source(c, found, of)
    return of(c.layout.home.facts["seen"], is_perceived(c, found))


@protocols.attribute.on(NeighborValue, CellValue)
def _attribute(c: Context, found: QueryItem, name: str) -> Value:
    members = NEIGHBOR if isinstance(found, NeighborValue) else CELL
    if isinstance(found, NeighborValue) and name != "id":
        found.require_another(c, of_column=name not in members.table())
    if name in members.table():
        return members.get(c, found, name)
    return c.stop(WOULD_RAISE) if name in FROM_QUERY else value_of(c, found, name, as_stored=False)


protocols.truth.on(QueryItem)(protocols.always_true)


@protocols.class_of.on(NeighborValue)
def _class(c: Context, found: NeighborValue) -> Value:
    """Only `isinstance` may use it, since each population has a subclass of its own."""
    found.require_another(c)
    return functions.Subclass(neighbors.Neighbor)


@functions.names_in.on(QueryItem)
def column_names(c: Context, owner: Value) -> Value:
    return Tuple(tuple, list(map(constant, c.layout.column_names)))


def squared_distance(c: Context, found: QueryItem) -> Word:
    return c.field("double", found.hit, "hit.d2", "")


def _along(axis: str, c: Context, found: QueryItem) -> Value:
    word = c.field("double", found.hit, f"hit.{axis}", "")
    return Scalar(float, c.ir.select(getattr(found, "is_linked", FALSE), NAN, word))


for _axis in FROM_QUERY[:3]:
    FOUND.property(functools.partial(_along, _axis), _axis)


@FOUND.property
def offset(c: Context, found: QueryItem) -> Value:
    return Tuple(tuple, [_along(axis, c, found) for axis in FROM_QUERY[: c.layout.home.dims]])


@FOUND.property
def distance(c: Context, found: QueryItem) -> Value:
    return Scalar(float, c.ir.intrinsic("sqrt.f64", "double", squared_distance(c, found)))


@FOUND.property
def id_(c: Context, found: QueryItem) -> Value:
    if isinstance(found, NeighborValue):
        return by_source(c, found, lambda k: Scalar(int, columns.id_of(c, k, found.row)))
    return Scalar(int, found.row)


columns.agent_id.on(NeighborValue)(id_)


@NEIGHBOR.property
def link_weight(c: Context, found: QueryItem) -> Value:
    d2, weight = squared_distance(c, found), c.field("double", found.hit, "hit.dx", "")
    return Scalar(float, c.ir.select(c.ir.compare("uno", d2, d2), weight, NAN))


@NEIGHBOR.property
def kind(c: Context, found: NeighborValue) -> Value:
    def of(population: int) -> Value:
        kinds = c.layout.populations[population].kinds or c.stop(WOULD_RAISE)
        cases = {number: functools.partial(constant, name) for number, (name, _) in kinds.items()}
        return c.switch(columns.kind_of(c, population, found.row), cases)

    return by_source(c, found, of)


@NEIGHBOR.property
def population(c: Context, found: NeighborValue) -> Value:
    return by_source(c, found, lambda population: constant(c.layout.populations[population].name))


@NEIGHBOR.property
def position(c: Context, found: NeighborValue) -> Value:
    def of(population: int) -> Value:
        layout = c.layout.populations[population]
        if layout.space is None and layout.has_places:
            c.stop("a place in this kind of space", "let its adapter give a translation()")
        return (
            constant(None) if layout.space is None else layout.space.place(c, population, found.row)
        )

    return by_source(c, found, of)


def id_word(c: Context, found: QueryItem) -> Word:
    return word_of(id_(c, found))
