"""Moving and sensing on cells, as the compiler translates them, with the loops over a range."""

import functools
from collections.abc import Callable

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import (
    OFFSETS,
    ROW,
    TURN,
    WOULD_RAISE,
    Context,
)
from swarmcore.compiler.core.flow import Variable
from swarmcore.compiler.core.ir import FALSE, TRUE, Word, flag, i64
from swarmcore.compiler.core.protocols import Members, word_of
from swarmcore.compiler.core.values import NONE, Constant, Scalar, Tuple, Value
from swarmcore.compiler.engine import columns, found, queries
from swarmcore.compiler.engine.found import CELL, NEIGHBOR, CellValue, NeighborValue
from swarmcore.compiler.engine.queries import Query, Scan
from swarmcore.compiler.engine.spaces import Translation, add_operations, radius_of
from swarmcore.compiler.language import comparisons, functions, numbers
from swarmcore.model.cells import operations, senses
from swarmcore.model.native.addresses import HIT_SIZE

SENSES = Members()
add_operations(
    operations.OPERATIONS, operations.OPERATIONS.keys() - {"index", "room", "coordinates", "label"}
)
OFFSETS.update(operations.OFFSETS)


class CellRange(queries.Direct):
    """Cells whose ids are `base` plus the rows of some hits."""

    are_perceived: bool  # otherwise each hit's source tells
    whole: str | None  # "perceived" or "reachable", if it is all of that, and of a fixed size
    first: Word
    count: Word
    base: Word

    def size(self, c: Context) -> Word:
        return self.count

    def at(self, c: Context, place: Word) -> Value:
        hit = c.ir.at(self.first, place, HIT_SIZE)
        row = c.ir.op("add nsw", self.base, c.field("i32", hit, "hit.row", ""))
        seen = i64(c.layout.home.facts["seen"])
        source = seen if self.are_perceived else c.field("i32", hit, "hit.source", "")
        return CellValue(hit, row, source, flag(self.whole == "reachable"))

    def shows_all(self, c: Context, name: str) -> bool:
        is_field = self.are_perceived and found.shows(c, c.layout.home.facts["seen"], name)
        return is_field or name in found.FROM_QUERY


class OneCell(Query):
    cell: CellValue

    def scan(self, c: Context, visit: Scan) -> None:
        visit(self.cell, TRUE)


class Perception(Query):
    """All of a perception of a fixed size. A count from the marks never has to list it."""

    def scan(self, c: Context, visit: Scan) -> None:
        _range(c, "perceived").scan(c, visit)


class WholeSpace(Query):
    """A mobility field of the whole space, or its empty cells. It is listed only if it must be."""

    only_empty: bool

    def scan(self, c: Context, visit: Scan) -> None:
        everywhere = _range(c, "reachable")
        (empty(c, everywhere) if self.only_empty else everywhere).scan(c, visit)

    def size(self, c: Context) -> Word:
        return c.operate("count_anywhere", i64(self.only_empty))

    def at(self, c: Context, place: Word) -> Value:
        cell = _located(c, c.operate("kth_anywhere", i64(self.only_empty), place))
        return cell.but(is_reachable=TRUE)


@protocols.item.on(WholeSpace)
def _item_of_anywhere(c: Context, cells: WholeSpace, index: Value) -> Value:
    """Unlike `choice()`, it lists them all, and so knows the distances in a graph."""
    return protocols.item(c, queries.gathered(c, cells), index)


class Occupants(queries.Lazy):
    """Who is in some cells, by population, then cell, then id; but for the acting agent."""

    cells: Query

    def scan(self, c: Context, visit: Scan) -> None:
        for population in self.sources or ():
            rows = c.field("i64", c.slot("table", population), "table.rows")
            has_rows = c.ir.compare("ne", rows, i64(0))
            c.branch(has_rows, functools.partial(self._scan_population, c, population, visit))

    def count_passing(self, c: Context, query: queries.Filtered, scan: Callable[[], Word]) -> Word:
        """Where cells hold one agent, those with some value are counted eight cells at a time."""
        ir, facts, operand = c.ir, c.layout.home.facts, query.operand
        name, test = query.facts if query.test is queries.passes else ("", "")
        if not (
            facts["single"]
            and facts["is_plane"]
            and (
                isinstance(self.cells, Perception)
                or getattr(self.cells, "whole", None) == "perceived"
            )
            and self.sources is not None
            and len(self.sources) == 1
            and found.shows(c, population := self.sources[0], name)
            and (column := c.layout.populations[population].columns[name]).is_field
            and column.cls is not float
            and isinstance(operand, Scalar)
            and not operand.is_real
            and (test == "==" or (test == "!=" and column.cls is operand.cls is bool))
        ):
            return scan()
        value = numbers.whole(c, operand if test == "==" else Scalar(bool, ir.negate(operand.word)))
        index = c.slot("index", population)
        reach = c.slot("of index", operations.reach_of, "perceived")
        cell, values = _own_cell(c), c.slot("column", population, name)
        count = c.operate("count_equal", index, reach, cell, values, value)

        def without_own() -> Value:
            if population != c.layout.own or not facts["sees_own_cell"]:
                return Scalar(int, count)
            own = numbers.whole(c, columns.load(c, population, name, ROW))
            has_it = ir.compare("eq", own, value)
            return Scalar(int, ir.op("sub", count, ir.cast("zext", has_it, "i64")))

        is_counted = ir.compare("sge", count, i64(0))
        return word_of(c.branch(is_counted, without_own, lambda: Scalar(int, scan())))

    def _scan_population(self, c: Context, population: int, visit: Scan) -> None:
        """Each cell heads a list of rows plus one. An empty one gives row 0, uncounted."""
        ir = c.ir
        heads, links = _lists_of(c, population)

        def entry(table: Word, place: Word) -> Word:
            return ir.cast("zext", ir.load("i32", ir.at(table, place, 4)), "i64")

        def show(cell: CellValue, link: Word) -> Word:
            row = ir.intrinsic("usub.sat.i64", "i64", link, i64(1))
            counts = ir.compare("ne", link, i64(0))
            if population == c.layout.own:
                counts = ir.both(counts, ir.compare("ne", row, ROW))
            visit(NeighborValue(cell.hit, row, i64(population), self.sources or (), FALSE), counts)
            return row

        def in_cell(cell: CellValue, _: Word) -> None:
            if c.layout.home.facts["single"]:
                show(cell, entry(heads, cell.row))
                return
            link = Variable(c, Scalar(int, entry(heads, cell.row)))

            def show_next() -> Word:
                this = link.word
                row = show(cell, this)
                has_more = ir.compare("ne", this, i64(0))
                link.value = Scalar(int, ir.select(has_more, entry(links, row), this))
                return ir.compare("ne", link.word, i64(0))

            c.loop(show_next, lambda: None)
            link.end()

        self.cells.scan(c, in_cell)


def _lists_of(c: Context, population: int) -> tuple[Word, Word]:
    """As CellIndex.ready(). Another thread may have just built them, hence the atomic load."""
    ir, index = c.ir, c.slot("index", population)
    flag_at = ir.at(index, OFFSETS["index.indexed"])
    built = ir.emit("i32", f"load atomic i32, {flag_at} acquire, align 4")
    is_built = ir.compare("ne", built, Word("i32", "0"))
    is_read = ir.compare("eq", c.field("i64", index, "index.unread", ""), i64(0))
    c.when(ir.negate(ir.both(is_built, is_read)), lambda: c.operate("index", index))
    return c.field("ptr", index, "index.heads", ""), c.field("ptr", index, "index.nexts", "")


def _place(c: Context, population: int, row: Word) -> Value:
    return _coordinates(c, population, columns.load(c, population, "location_id", row).word)


TRANSLATION = Translation((senses.CellSenses,), SENSES, _place, operations.describe_cells)
protocols.class_of.on(CellValue)(lambda c, cell: functions.Subclass(senses.Cell))


def _coordinates(c: Context, population: int, cell: Word) -> Value:
    facts = c.layout.populations[population].facts
    if facts["whole_labels"]:
        return Scalar(int, c.operate("label", c.slot("index", population), cell))
    if facts["has_labels"]:
        c.stop("a node's label that is not a whole number", "use the id of its cell")
    if not (dims := facts["coordinates"]):
        return Scalar(int, cell)
    c.operate("coordinates", c.slot("index", population), cell, out := c.ir.scratch(24))
    return Tuple(tuple, [Scalar(int, c.ir.load("i64", out, 8 * k)) for k in range(dims)])


def _range(c: Context, which: str, radius: Word = found.NAN) -> CellRange:
    """`which` is "perceived" or "reachable". Well inside a plain grid, it takes no call."""
    ir, facts, is_sight = c.ir, c.layout.home.facts, which == "perceived"
    is_fixed = facts["fixed_sight" if is_sight else "fixed_mobility"] and radius == found.NAN
    c.before_sensing()
    if not is_sight and c.may_have_landed():
        count = c.operate("listed_moves", out := ir.scratch(16))
        return CellRange(None, False, None, ir.load("ptr", out), count, i64(0))
    form = functools.partial(
        CellRange, None, is_sight or facts["sees_its_moves"], which if is_fixed else None
    )

    def listed() -> CellRange:
        count = c.operate(which, *[radius] * is_sight, out := ir.scratch(16))
        return form(ir.load("ptr", out), count, ir.load("i64", out, 8))

    if not (is_fixed and facts["is_plane"] and (is_sight or facts["sees_its_moves"])):
        return listed()
    reach, cell = c.slot("of index", operations.reach_of, which), _own_cell(c)
    side = ir.cast("trunc", c.field("i64", reach, "reach.side"), "i32")
    x, y = (ir.op(name, ir.cast("trunc", cell, "i32"), side) for name in ("udiv", "urem"))

    def is_inside(place: Word, axis: str) -> Word:
        low, extent = (c.field("i64", reach, f"reach.{name}_{axis}") for name in ("low", "extent"))
        return ir.compare("ult", ir.op("sub", ir.cast("zext", place, "i64"), low), extent)

    merged = c.branch(
        ir.both(is_inside(x, "x"), is_inside(y, "y")),
        lambda: form(
            c.field("ptr", reach, "reach.offsets"), c.field("i64", reach, "reach.count"), cell
        ),
        listed,
    )
    return form(*merged.words())


def _require_perception(c: Context) -> None:
    if not c.layout.home.facts["perceives"]:
        c.stop(WOULD_RAISE)


def _own_cell(c: Context) -> Word:
    return columns.load(c, c.layout.own, "location_id", ROW).word


def _located(c: Context, cell: Word) -> CellValue:
    c.operate("locate", cell, hit := c.operate("allocate", i64(HIT_SIZE)))
    return CellValue(hit, cell, c.field("i32", hit, "hit.source", ""), FALSE)


def _occupants(c: Context, cells: Query, kind: Value) -> Value:
    def of(_: object, kinds: set[int]) -> Value:
        sources = queries.having(c, c.layout.home.same_space, kinds)
        occupants = Occupants(sources, queries.origin(c), cells)
        return queries.of_kinds(c, queries.kept_lazy(c, occupants), kinds)

    return queries.with_kinds(c, kind, of)


# The agent


@SENSES.property
def location_id(c: Context, _: Value) -> Scalar:
    return columns.load(c, c.layout.own, "location_id", ROW)


@SENSES.property
def location(c: Context, me: Value) -> Value:
    facts, cell = c.layout.home.facts, _own_cell(c)
    if not facts["fixed_sight"] or (not facts["sees_own_cell"] and c.may_have_landed()):
        return _located(c, cell)
    source = facts["seen" if facts["sees_own_cell"] else "unseen"]
    return CellValue(found.fixed_hit(c, "here", 0), cell, i64(source), FALSE)


@SENSES.property
def destination(c: Context, _: Value) -> Value:
    return _located(c, columns.load(c, c.layout.own, "location_id", ROW, seen=False).word)


@SENSES.property
def position(c: Context, _: Value) -> Value:
    return _place(c, c.layout.own, ROW)


@SENSES.method
def mobility_field(c: Context, _: Value) -> Value:
    is_anywhere = c.layout.home.facts["moves_anywhere"]
    return WholeSpace(None, False) if is_anywhere else _range(c, "reachable")


@SENSES.method
def perceived_cells(c: Context, _: Value) -> Value:
    _require_perception(c)
    return _range(c, "perceived")


@SENSES.method
def neighbors(c: Context, _: Value, kind: Value = NONE, radius: Value = NONE) -> Value:
    _require_perception(c)
    facts, size = c.layout.home.facts, radius_of(c, radius)
    c.before_sensing()
    if size == found.NAN and facts["fixed_sight"] and facts["single"] and facts["is_plane"]:
        return _occupants(c, Perception(None), kind)
    return _occupants(c, _range(c, "perceived", size), kind)


@SENSES.method
def perceptions(c: Context, me: Value, kind: Value = NONE) -> Value:
    return neighbors(c, me, kind)


@SENSES.method
def move_to(c: Context, _: Value, cell: Value, by: Value = NONE) -> None:
    def enter(cell: Word) -> None:
        """As cells.enter(), which needs a call only to make its claim."""
        if c.layout.home.facts["is_limited"]:
            c.operate("enter", cell)
            return
        place = c.column(("column", c.layout.own, "location_id"), 4, ROW)
        c.ir.store(c.ir.cast("trunc", cell, "i32"), place)
        for name in ("turn.moved", "turn.any_moved"):
            c.ir.store(Word("i32", "1"), TURN, OFFSETS[name])

    def checked(cell: Word) -> None:
        c.operate("move_to", cell)

    def one(cell: Value) -> None:
        if not isinstance(cell, CellValue):
            if not _means_an_id(c, by):
                c.stop("a move to what may be a node's label", 'give a cell, or an id and by="id"')
            return checked(numbers.as_index(c, cell))
        c.branch(cell.is_reachable, lambda: enter(cell.row), lambda: checked(cell.row))

    c.before_sensing()
    c.split(cell, one)
    c.after_move()


def _means_an_id(c: Context, by: Value) -> bool:
    """Whether a number that is the id of a cell stands for that cell."""
    facts = c.layout.home.facts
    return isinstance(by, Constant) and (
        by.value == "id"
        or (by.value is None and not facts["ambiguous_ids"])
        or (by.value == "label" and not facts["has_labels"])
    )


# Cells, and neighbours on them


def _crowd(c: Context, counts: Word, cell: CellValue) -> Word:
    c.before_sensing()
    return c.ir.cast("sext", c.ir.load("i32", c.ir.at(counts, cell.row, 4)), "i64")


def _is_empty(c: Context, query: queries.Filtered, cell: CellValue, counts: Word) -> Word:
    return c.ir.compare("eq", _crowd(c, word_of(query.operand), cell), i64(0))


@queries.CELLS.method
def empty(c: Context, cells: Query) -> Query:
    if isinstance(cells, WholeSpace):
        return WholeSpace(None, True)
    return queries.filtered(c, cells, _is_empty, None, Scalar(object, c.operate("counts")))


@protocols.contains.on(Query)
def _contains(c: Context, query: Query, wanted: Value) -> Value:
    if query.sources is not None:
        return comparisons.search(c, query, wanted)
    id = c.split(wanted, lambda one: Scalar(int, one.row) if isinstance(one, CellValue) else one)
    return comparisons.search(c, queries.ids(c, query), id)


@CELL.property
def is_empty(c: Context, cell: CellValue) -> Value:
    return Scalar(bool, c.ir.compare("eq", _crowd(c, c.operate("counts"), cell), i64(0)))


@CELL.property
def has_room(c: Context, cell: CellValue) -> Value:
    crowd = _crowd(c, c.operate("counts"), cell)
    return Scalar(bool, c.ir.compare("slt", crowd, c.operate("room", cell.row)))


def _position_of_cell(c: Context, cell: CellValue) -> Value:
    return _coordinates(c, c.layout.own, cell.row)


CELL.property(_position_of_cell, "position")


def _weight_to(c: Context, cell: Word) -> Value:
    if c.layout.home.facts["coordinates"]:
        c.stop(WOULD_RAISE)
    index = c.slot("index", c.layout.own)
    return Scalar(float, c.operate("edge_weight", index, _own_cell(c), cell))


@CELL.property
def edge_weight(c: Context, cell: CellValue) -> Value:
    return _weight_to(c, cell.row)


@CELL.method
def agents(c: Context, cell: CellValue, kind: Value = NONE) -> Value:
    c.require(found.is_perceived(c, cell), WOULD_RAISE)
    return _occupants(c, OneCell(None, cell), kind)


def _location_of_neighbor(c: Context, other: NeighborValue) -> Value:
    def of(population: int) -> Value:
        if c.layout.home.space is not TRANSLATION or population not in c.layout.home.same_space:
            c.stop(WOULD_RAISE)
        if c.layout.on_ranks:  # the engine must see whether its crowd is counted
            c.require(c.ir.negate(other.is_linked), "the cell of a linked agent, on ranks")
        cell = _located(c, columns.load(c, population, "location_id", other.row).word)
        return cell.but(hit=c.ir.select(other.is_linked, cell.hit, other.hit))

    return found.by_source(c, other, of)


def _weight_to_neighbor(c: Context, other: NeighborValue) -> Value:
    if all(c.layout.populations[k].space is not TRANSLATION for k in other.sources):
        return found.value_of(c, other, "edge_weight")  # elsewhere a column may have this name

    def of(population: int) -> Value:
        if c.layout.home.space is not TRANSLATION or population not in c.layout.home.same_space:
            c.stop(WOULD_RAISE)
        return _weight_to(c, columns.load(c, population, "location_id", other.row).word)

    return found.by_source(c, other, of)


NEIGHBOR.property(_location_of_neighbor, "location")
NEIGHBOR.property(_weight_to_neighbor, "edge_weight")
