"""Moving and sensing on cells. The loops over a range, and over who is in it, are written here."""

import functools

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import FALSE, TRUE, Word, flag, i64
from swarmcore.compiler.core.protocols import Members, word_of
from swarmcore.compiler.core.values import NONE, Number, Tuple, Value
from swarmcore.compiler.engine import actions, columns, found, queries
from swarmcore.compiler.engine.continuous import radius_of
from swarmcore.compiler.engine.found import CELL, NEIGHBOR, Cell, Neighbor
from swarmcore.compiler.engine.queries import Query, Scan
from swarmcore.compiler.language import comparisons, numbers
from swarmcore.model.native.addresses import HIT_SIZE

SENSES = actions.SPACES["cells"] = Members()


class Range(queries.Direct):
    """Cells whose ids are `base` plus the rows of some hits."""

    are_perceived: bool  # otherwise each hit's source tells
    are_reachable: bool
    first: Word
    count: Word
    base: Word

    def size(self, c: Context) -> Word:
        return self.count

    def at(self, c: Context, place: Word) -> Value:
        hit = c.ir.at(self.first, place, HIT_SIZE)
        row = c.ir.op("add nsw", self.base, c.field("i32", hit, "hit.row", ""))
        seen = i64(c.layout.home.cells["seen"])
        source = seen if self.are_perceived else c.field("i32", hit, "hit.source", "")
        return Cell(hit, row, source, flag(self.are_reachable))

    def shows_all(self, c: Context, name: str) -> bool:
        is_field = self.are_perceived and found.shows(c, c.layout.home.cells["seen"], name)
        return is_field or name in found.TOLD


class OneCell(Query):
    cell: Cell

    def scan(self, c: Context, visit: Scan) -> None:
        visit(self.cell, TRUE)


class Anywhere(Query):
    """A mobility field of the whole space, or its empty cells. It is listed only if it must be."""

    only_empty: bool

    def scan(self, c: Context, visit: Scan) -> None:
        everywhere = _reachable(c)
        (empty(c, everywhere) if self.only_empty else everywhere).scan(c, visit)

    def size(self, c: Context) -> Word:
        return c.operate("count_anywhere", i64(self.only_empty))

    def at(self, c: Context, place: Word) -> Value:
        cell = _located(c, c.operate("kth_anywhere", i64(self.only_empty), place))
        return cell.but(is_reachable=TRUE)


class Occupants(queries.Lazy):
    """Who is in some cells, by cohort, then cell, then id; but for the acting agent."""

    cells: Query

    def scan(self, c: Context, visit: Scan) -> None:
        for cohort in self.sources or ():
            has_rows = c.ir.compare(
                "ne", c.field("i64", c.slot("table", cohort), "table.rows"), i64(0)
            )
            c.branch(has_rows, functools.partial(self._scan_cohort, c, cohort, visit))

    def _scan_cohort(self, c: Context, cohort: int, visit: Scan) -> None:
        """Each cell heads a list of rows plus one. An empty one gives row 0, uncounted."""
        ir = c.ir
        c.operate("index", c.slot("habitat", cohort), out := ir.scratch(16))
        heads, links = ir.load("ptr", out), ir.load("ptr", out, 8)

        def entry(table: Word, place: Word) -> Word:
            return ir.cast("zext", ir.load("i32", ir.at(table, place, 4)), "i64")

        def show(cell: Cell, link: Word) -> Word:
            row = ir.intrinsic("usub.sat.i64", "i64", link, i64(1))
            counts = ir.compare("ne", link, i64(0))
            if cohort == c.layout.own:
                counts = ir.both(counts, ir.compare("ne", row, ROW))
            visit(Neighbor(cell.hit, row, i64(cohort), self.sources or (), FALSE), counts)
            return row

        def in_cell(cell: Cell, _: Word) -> None:
            if c.layout.home.cells["single"]:
                show(cell, entry(heads, cell.row))
                return
            link = Variable(c, Number(int, entry(heads, cell.row)))

            def show_next() -> Word:
                this = link.word
                row = show(cell, this)
                link.value = Number(
                    int, ir.select(ir.compare("ne", this, i64(0)), entry(links, row), this)
                )
                return ir.compare("ne", link.word, i64(0))

            c.loop(show_next, lambda: None)
            link.end()

        self.cells.scan(c, in_cell)


def _place(c: Context, cohort: int, row: Word) -> Value:
    return _coordinates(c, cohort, columns.load(c, cohort, "location_id", row).word)


found.PLACES["cells"] = _place


def _coordinates(c: Context, cohort: int, cell: Word) -> Value:
    dims = c.layout.cohorts[cohort].cells["coordinates"]
    if not dims:
        return Number(int, cell)
    c.operate("coordinates", c.slot("habitat", cohort), cell, out := c.ir.scratch(24))
    return Tuple(tuple, [Number(int, c.ir.load("i64", out, 8 * k)) for k in range(dims)])


def _range(c: Context, operation: str, are_perceived: bool, *arguments: Word) -> Range:
    count = c.operate(operation, *arguments, out := c.ir.scratch(16))
    are_reachable = operation == "reachable" and c.layout.home.cells["fixed_mobility"]
    first, base = c.ir.load("ptr", out), c.ir.load("i64", out, 8)
    return Range(None, are_perceived, are_reachable, first, count, base)


def _reachable(c: Context) -> Range:
    return _range(c, "reachable", c.layout.home.cells["sees_its_moves"])


def _located(c: Context, cell: Word) -> Cell:
    c.operate("locate", cell, hit := c.operate("allocate", i64(HIT_SIZE)))
    return Cell(hit, cell, c.field("i32", hit, "hit.source", ""), FALSE)


def _occupants(c: Context, cells: Query, kind: Value) -> Value:
    def of(_: object, kinds: set[int]) -> Value:
        sources = queries.having(c, c.layout.home.fellows, kinds)
        return queries.of_kinds(
            c, queries.kept_lazy(c, Occupants(sources, queries.origin(c), cells)), kinds
        )

    return queries.with_kinds(c, kind, of)


# The agent


@SENSES.property
def location_id(c: Context, _: Value) -> Number:
    return columns.load(c, c.layout.own, "location_id", ROW)


@SENSES.property
def location(c: Context, me: Value) -> Value:
    facts, cell = c.layout.home.cells, location_id(c, me).word
    if not facts["fixed_sight"]:
        return _located(c, cell)
    source = facts["seen" if facts["sees_own_cell"] else "unseen"]
    return Cell(found.fixed_hit(c, "here", 0), cell, i64(source), FALSE)


@SENSES.property
def destination(c: Context, _: Value) -> Value:
    return _located(c, columns.load(c, c.layout.own, "location_id", ROW, seen=False).word)


@SENSES.property
def position(c: Context, _: Value) -> Value:
    return _place(c, c.layout.own, ROW)


@SENSES.method
def mobility_field(c: Context, _: Value) -> Value:
    return Anywhere(None, False) if c.layout.home.cells["moves_anywhere"] else _reachable(c)


@SENSES.method
def perceived_cells(c: Context, _: Value) -> Value:
    return _range(c, "perceived", True, found.NAN)


@SENSES.method
def neighbors(c: Context, _: Value, kind: Value = NONE, radius: Value = NONE) -> Value:
    return _occupants(c, _range(c, "perceived", True, radius_of(c, radius)), kind)


@SENSES.method
def perceptions(c: Context, me: Value, kind: Value = NONE) -> Value:
    return neighbors(c, me, kind)


@SENSES.method
def move_to(c: Context, _: Value, cell: Value) -> None:
    def go(operation: str, id: Word) -> None:
        c.operate(operation, id)

    def one(cell: Value) -> None:
        if not isinstance(cell, Cell):
            return go("move_to", numbers.as_index(c, cell))
        c.branch(cell.is_reachable, lambda: go("enter", cell.row), lambda: go("move_to", cell.row))

    c.split(cell, one)


# Cells, and neighbours on them


def _crowd(c: Context, counts: Word, cell: Cell) -> Word:
    return c.ir.cast("sext", c.ir.load("i32", c.ir.at(counts, cell.row, 4)), "i64")


def _is_empty(c: Context, query: queries.Filtered, cell: Cell, counts: Word) -> Word:
    return c.ir.compare("eq", _crowd(c, word_of(query.operand), cell), i64(0))


@queries.CELLS.method
def empty(c: Context, cells: Query) -> Query:
    if isinstance(cells, Anywhere):
        return Anywhere(None, True)
    return queries.filtered(c, cells, _is_empty, None, Number(object, c.operate("counts")))


@protocols.contains.on(Query)
def _contains(c: Context, query: Query, wanted: Value) -> Value:
    if query.sources is not None:
        return comparisons.search(c, query, wanted)
    id = c.split(wanted, lambda one: Number(int, one.row) if isinstance(one, Cell) else one)
    return comparisons.search(c, queries.ids(c, query), id)


@CELL.property
def is_empty(c: Context, cell: Cell) -> Value:
    return Number(bool, c.ir.compare("eq", _crowd(c, c.operate("counts"), cell), i64(0)))


@CELL.property
def has_room(c: Context, cell: Cell) -> Value:
    crowd = _crowd(c, c.operate("counts"), cell)
    return Number(bool, c.ir.compare("slt", crowd, c.operate("room", cell.row)))


def _position_of_cell(c: Context, cell: Cell) -> Value:
    return _coordinates(c, c.layout.own, cell.row)


CELL.property(_position_of_cell, "position")


@CELL.method
def agents(c: Context, cell: Cell, kind: Value = NONE) -> Value:
    c.require(found.is_perceived(c, cell), WOULD_RAISE)
    return _occupants(c, OneCell(None, cell), kind)


def _location_of_neighbor(c: Context, other: Neighbor) -> Value:
    def of(cohort: int) -> Value:
        if c.layout.home.space != "cells" or cohort not in c.layout.home.fellows:
            c.stop(WOULD_RAISE)
        if c.layout.spread:  # the engine must see whether its crowd is counted
            c.require(c.ir.negate(other.is_linked), "the cell of a linked agent, on ranks")
        cell = _located(c, columns.load(c, cohort, "location_id", other.row).word)
        return cell.but(hit=c.ir.select(other.is_linked, cell.hit, other.hit))

    return found.by_source(c, other, of)


NEIGHBOR.property(_location_of_neighbor, "location")
