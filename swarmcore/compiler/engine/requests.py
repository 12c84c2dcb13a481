"""What `me` can ask for: additions, assignments, claims, births and deaths; and finding agents."""

import copy
from collections.abc import Callable, Hashable

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, WOULD_RAISE, Context
from swarmcore.compiler.core.ir import NULL, TRUE, Word, i64
from swarmcore.compiler.core.protocols import is_constant, is_true
from swarmcore.compiler.core.values import NONE, Scalar, Tuple, Value, constant
from swarmcore.compiler.engine import columns, found, queries, world
from swarmcore.compiler.engine.actions import REQUESTS, MeValue
from swarmcore.compiler.engine.found import CellValue, NeighborValue
from swarmcore.compiler.language import constants, externals, notes, numbers, objects
from swarmcore.compiler.language.containers import dicts, iterators, lists
from swarmcore.model.agents.me import Stock
from swarmcore.model.native.addresses import HIT_SIZE, NONE_FOUND, SPAWN, inheritance_of
from swarmcore.model.native.frame import NoteCode

Amounts = dict[str, Value]
Effect = tuple[Word, Word, Word]  # the column that gains, the one that loses, and the amount


def with_target(
    c: Context, target: Value, code: Callable[[int, Word, Word], Value | None]
) -> Value:
    """The code takes the population whose columns the target has, and its source and row."""

    def one(target: Value) -> Value | None:
        if isinstance(target, NeighborValue):
            return found.by_source(c, target, lambda k: code(k, i64(k), target.row))
        if isinstance(target, MeValue):
            return code(c.layout.own, i64(c.layout.own), ROW)
        if isinstance(target, CellValue):
            return code(c.layout.home.facts["seen"], target.source, target.row)
        if isinstance(target, externals.External) and target.cls is Stock:
            number = world.population_number(c, target)
            return code(number, i64(number), i64(0))
        c.refuse("a target that is {}", target, "give a neighbour, a cell or a stock")

    return c.split(target, one)


def _column(c: Context, population: int, name: str) -> Word:
    column = c.layout.populations[population].columns.get(name)
    return c.slot("column", population, name) if column and column.is_field else c.stop(WOULD_RAISE)


def _effect(
    c: Context, population: int, name: str, amount: Value, *, finite: bool = True
) -> tuple[Word, Word]:
    """A column, and the bits of an amount for it; unless `finite`, of any value."""
    column, layout = _column(c, population, name), c.layout.populations[population].columns[name]
    if finite and layout.coding is not None:
        c.stop(WOULD_RAISE)
    word = columns.converted(c, layout, amount)
    if word.type == "double" and finite:
        c.require(c.is_finite(word), WOULD_RAISE)
    return column, c.ir.cast("bitcast", word, "i64") if word.type == "double" else word


def _gains(c: Context, amounts: Amounts, *, finite: bool = True) -> list[Effect]:
    effects = [_effect(c, c.layout.own, *pair, finite=finite) for pair in amounts.items()]
    return [(column, NULL, bits) for column, bits in effects]


def _claim(
    c: Context, source: Word, row: Word, kills: bool, exclusive: Value, effects: list[Effect]
) -> None:
    is_exclusive = numbers.whole(c, Scalar(bool, is_true(c, exclusive)))
    c.operate("claim", source, row, i64(kills), is_exclusive)
    for effect in effects:
        c.operate("effect", *effect)


def _by_name(c: Context, mapping: Value) -> Amounts:
    if is_constant(mapping, None):
        return {}
    if isinstance(mapping, dicts.KnownDict):
        names = [each.python_value() for each in mapping.keys(c)]
        if all(type(name) is str for name in names):
            return {name: mapping.value(c, k) for k, name in enumerate(names)}
    c.refuse("amounts in {}", mapping, "write the dict out in the call")


@REQUESTS.method
def add(c: Context, me: MeValue, target: Value, /, **amounts: Value) -> None:
    def to(population: int, source: Word, row: Word) -> None:
        for name, amount in amounts.items():
            is_stock = c.layout.populations[population].is_stock
            if (is_stock or found.shows(c, population, name)) and c.setting("checks_races"):
                c.mark_eager("adds to", name)
            c.operate("add", source, row, *_effect(c, population, name, amount))

    with_target(c, target, to)


@protocols.set_attribute.on(NeighborValue, CellValue)
def _assign(c: Context, target: Value, name: str, value: Value) -> None:
    def to(population: int, source: Word, row: Word) -> None:
        c.operate("assign", source, row, *_effect(c, population, name, value, finite=False))

    if not c.in_action:
        c.stop(WOULD_RAISE)
    if isinstance(target, NeighborValue):
        target.require_another(c, of_column=True)
    if c.setting("in_turn"):
        c.mark_eager("changes what it sees")
    with_target(c, target, to)


@REQUESTS.method
def take(
    c: Context,
    me: MeValue,
    source: Value,
    /,
    gain: Value = NONE,
    exclusive: Value = constant(False),
    **amounts: Value,
) -> None:
    own, gains = c.layout.own, _by_name(c, gain)

    def counterpart(population: int, name: str) -> Word:
        mine, other = c.layout.home.columns.get(name), c.layout.populations[population]
        if other.is_stock and not (mine and mine.is_field):
            return NULL
        if not mine or mine.coding or mine.cls is not other.columns[name].cls:
            c.stop(WOULD_RAISE)
        return _column(c, own, name)

    def of(population: int, source: Word, row: Word) -> None:
        taken = [(name, *_effect(c, population, name, amount)) for name, amount in amounts.items()]
        effects = [(counterpart(population, name), theirs, bits) for name, theirs, bits in taken]
        _claim(c, source, row, False, exclusive, effects + _gains(c, gains))

    if gains.keys() & amounts.keys():
        c.stop(WOULD_RAISE)
    with_target(c, source, of)


@REQUESTS.method
def kill(
    c: Context, me: MeValue, prey: Value, /, exclusive: Value = constant(False), **gains: Value
) -> None:
    def of(population: int, source: Word, row: Word) -> None:
        _claim(c, source, row, True, exclusive, _gains(c, gains))

    with_target(c, prey, of)


@REQUESTS.method
def remove(c: Context, me: MeValue) -> None:
    c.operate("remove")


def _loose_parts(value: Value) -> list[Value]:
    """The items of nested tuples, as one flat list."""
    if isinstance(value, Tuple):
        return [part for item in value.items for part in _loose_parts(item)]
    return [value]


def _needs_deepcopy(c: Context, values: list[Value], met: set[Hashable], in_list: bool) -> bool:
    """Whether they may hold a container of Python's, or one list of the turn's twice.

    Notes would make two lists of that one. `met` has the sites of the lists so far.
    """

    def needs(value: Value) -> bool:
        if isinstance(value, notes.Object):
            return not value.frozen
        if isinstance(value, externals.ExternalItems | externals.ExternalDict):
            return True
        if not isinstance(value, lists.List):
            inner = [part for part in value.parts if isinstance(part, Value)]
            return _needs_deepcopy(c, inner, met, in_list)
        if in_list or value.site in met:
            return True
        met.add(value.site)
        return _needs_deepcopy(c, [lists.template_in(c, value) or NONE], met, True)

    return any(map(needs, values))


def may_change(value: Value) -> bool:
    """Whether it may be, or hold, a list or a dict."""
    if isinstance(value, notes.Object):
        return not value.frozen
    return isinstance(value, lists.List | externals.ExternalItems | dicts.KnownDict) or any(
        may_change(part) for part in value.parts if isinstance(part, Value)
    )


def note_copy(c: Context, value: Value) -> None:
    """Note a deep copy of the value as it is now."""

    def by_python(value: Value) -> None:
        original = notes.Object(False, notes.boxed(c, value))
        protocols.note(c, objects.call_pure(c, copy.deepcopy, original), notes.Use.KEPT)

    def one(value: Value) -> None:
        parts, notes_do = _loose_parts(value), TRUE
        for part in parts:
            if isinstance(part, notes.Object) and not part.frozen:
                notes_do = c.ir.both(notes_do, part.is_immutable(c))
        rest = [part for part in parts if not isinstance(part, notes.Object)]
        if _needs_deepcopy(c, rest, set(), False):
            return by_python(value)
        c.branch(
            notes_do, lambda: protocols.note(c, value, notes.Use.COPIED), lambda: by_python(value)
        )

    c.split(value, one)


def attach(c: Context, type: int, first: Word, count: Word) -> None:
    """Make the value last noted the payload of some requests, once the turn has finished."""
    notes.write(c, NoteCode.INT, first)
    notes.write(c, NoteCode.INT, count)
    notes.write(c, NoteCode.ATTACH, i64(type))


@REQUESTS.method
def spawn(
    c: Context,
    me: MeValue,
    /,
    inherit: Value = constant(False),
    memory: Value = NONE,
    at: Value | None = None,
    **columns: Value,
) -> None:
    def cell_of(place: Value) -> Value:
        if isinstance(place, CellValue):
            return Scalar(int, place.row)
        return constant(NONE_FOUND) if is_constant(place, None) else c.stop(WOULD_RAISE)

    def born(inherit: Value) -> None:
        is_flag = protocols.class_of(c, inherit).merge_key == constant(bool).merge_key
        if not (is_flag or type(inherit.python_value()) is str or isinstance(inherit, lists.List)):
            names = iterators.known_items(c, inherit)
            if names is None:
                c.stop("this `inherit`", "give a tuple of names")
            inherit = Tuple(tuple, names)
        inherits = numbers.as_index(c, inherit) if is_flag else i64(0)
        request = c.operate("spawn", inherits, cell)
        for effect in effects:
            c.operate("effect", *effect)
        if remembered or not is_flag:
            protocols.note(c, constant(inheritance_of), notes.Use.KEPT)
            notes.write(c, NoteCode.OBJECT, c.slot("kind"))
            protocols.note(c, inherit, notes.Use.COPIED)
            for name, value in remembered.items():
                protocols.note(c, constant(name), notes.Use.KEPT)
                note_copy(c, value)
            notes.write(c, NoteCode.DICT, i64(2 * len(remembered)))
            notes.write(c, NoteCode.TUPLE, i64(3))
            notes.write(c, NoteCode.APPLY, i64(0))
            attach(c, SPAWN, request, i64(1))

    effects, remembered = _gains(c, columns, finite=False), _by_name(c, memory)
    cell = i64(-1) if at is None else protocols.word_of(c.split(at, cell_of))
    c.split(inherit, born)


@REQUESTS.method
def find(c: Context, me: MeValue, id: Value) -> Value:
    return found.with_id(c, numbers.as_index(c, id))


@REQUESTS.method
def peers(c: Context, me: MeValue, column: Value) -> Value:
    def of(name: str) -> Value:
        layout = c.layout.home.columns.get(name)
        if c.layout.on_ranks or not layout or not layout.is_field or layout.cls is float:
            c.stop(WOULD_RAISE)
        count = c.operate("peers", c.slot("peers", name), first := c.ir.scratch(8))
        return queries.HitList((c.layout.own,), True, c.ir.load("ptr", first), count)

    return constants.text_of(c, column, of, c.layout.home.columns)


@REQUESTS.method
def anyone(c: Context, me: MeValue, kind: Value = NONE) -> Value:
    def of(wanted: object, kinds: set[int]) -> Value:
        hit = c.operate("allocate", i64(HIT_SIZE))
        sources = queries.having(c, c.layout.agent_populations, kinds)
        is_found = c.ir.compare("ne", c.operate("anyone", c.address_of(wanted), hit), i64(0))
        return c.branch(
            is_found, lambda: found.neighbor_in(c, hit, sources or c.stop(WOULD_RAISE), True)
        )

    return queries.with_kinds(c, kind, of)
