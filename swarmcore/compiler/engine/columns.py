"""Reading and writing the world's columns."""

import functools

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, TURN, WOULD_RAISE, Context
from swarmcore.compiler.core.ir import COLUMN, FIXED, Word, f64, i64
from swarmcore.compiler.core.layout import ColumnLayout
from swarmcore.compiler.core.paths import Root
from swarmcore.compiler.core.protocols import is_constant, word_of
from swarmcore.compiler.core.values import (
    MOST_ALTERNATIVES,
    NONE,
    Constant,
    Scalar,
    Union,
    Value,
    constant,
    is_small_number,
)
from swarmcore.compiler.language import numbers, objects
from swarmcore.compiler.language.notes import Object
from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.codings import Categories, Coding
from swarmcore.model.native.addresses import OFFSETS

#: The id of a value that stands for an agent.
agent_id = protocols.Protocol("a reference to {}", "give an agent, or None")


def load(c: Context, population: int, name: str, row: Word, *, seen: bool = True) -> Scalar:
    """What is stored: as others see it, or else as its own agent does."""
    column = c.layout.populations[population].columns[name]
    if not column.is_field:
        c.before_sensing()
    type = "double" if column.cls is float else f"i{8 * column.size}"
    address = c.column(("column", population, name), column.size, row, seen=seen)
    is_fixed = seen and not c.is_marked("changes what it sees")
    word = c.ir.load(type, address, 0, FIXED if is_fixed else COLUMN)
    if column.cls is bool:
        return Scalar(bool, c.ir.cast("trunc", word, "i1"))
    return Scalar(column.cls, c.ir.cast("sext", word, "i64") if type == "i32" else word)


def note_read(c: Context, population: int, name: str, row: Word, counts: Word) -> None:
    """For the check for races, which needs only the columns that the turn may add to."""
    if c.is_marked("adds to", name) and c.setting("checks_races"):
        c.when(counts, lambda: c.operate("read", c.slot("column", population, name), row))


def decoded(c: Context, coding: Coding, code: Word) -> Value:
    """A category, or an integer or None."""
    if not isinstance(coding, Categories):
        is_none = c.ir.compare("eq", code, i64(coding.none or 0))
        return c.branch(is_none, lambda: NONE, lambda: Scalar(int, code))
    if set(coding.classes) == {int} and coding.is_numeric:
        return Scalar(int, code)
    if len(coding.values) > MOST_ALTERNATIVES:
        return protocols.item(c, Object(False, c.address_of(coding.by_code)), Scalar(int, code))
    are_places = list(coding.by_code) == list(range(len(coding.values)))
    if are_places and len(coding.values) > 1 and not any(map(is_small_number, coding.values)):
        return Union(code, list(map(constant, coding.values)))
    return c.switch(code, {k: functools.partial(constant, v) for k, v in coding.by_code.items()})


def encoded(c: Context, coding: Coding, value: Value) -> Word:
    def one(value: Value) -> Value:
        if isinstance(value, Constant):
            try:
                return constant(coding.encode(value.value, ""))
            except InputError:
                c.stop(WOULD_RAISE)
        if coding.is_reference:
            return agent_id(c, value)
        if isinstance(coding, Categories) and (isinstance(value, Object) or not coding.is_numeric):
            codes = Object(False, c.address_of(coding.by_value))
            return Scalar(int, numbers.as_index(c, protocols.item(c, codes, value)))
        if isinstance(value, Object):
            return c.split(objects.unboxed(c, value, lambda: c.stop(WOULD_RAISE)), one)
        word = numbers.as_index(c, value)
        if not isinstance(coding, Categories):
            c.require(c.ir.compare("ne", word, i64(coding.none or 0)), WOULD_RAISE)
        elif max(coding.by_code) - min(coding.by_code) < len(coding.values):
            c.require(
                numbers.in_range(c, word, min(coding.by_code), max(coding.by_code)), WOULD_RAISE
            )
        else:
            tests = [c.ir.compare("eq", word, i64(code)) for code in coding.by_code]
            c.require(functools.reduce(c.ir.either, tests), WOULD_RAISE)
        return Scalar(int, word)

    if isinstance(value, Union) and isinstance(coding, Categories):
        pairs = [(each, coding.by_code.get(k, ...)) for k, each in enumerate(value.alternatives)]
        if all(is_constant(each, category) for each, category in pairs):
            return value.tag
    return word_of(c.split(value, one))


@agent_id.on(Scalar)
def _given_id(c: Context, id: Scalar) -> Value:
    if id.word.type != "i64":
        c.stop(WOULD_RAISE)
    c.require(c.ir.compare("sge", id.word, i64(-1)), WOULD_RAISE)
    return Scalar(int, id.word)


def id_of(c: Context, population: int, row: Word) -> Word:
    return c.ir.load("i64", c.column(("column", population, "id"), 8, row), 0, FIXED)


def kind_of(c: Context, population: int, row: Word) -> Word:
    byte = c.ir.load("i8", c.column(("column", population, "_kind"), 1, row), 0, FIXED)
    return c.ir.cast("zext", byte, "i64")


def converted(c: Context, column: ColumnLayout, value: Value) -> Word:
    """As the column holds it: a double, or else an i64."""
    if column.coding is not None:
        code = encoded(c, column.coding, value)
        if column.coding.is_reference:
            next_id = c.field("i64", c.found(c.steps.given(Root.ENGINE)), "engine.next_id")
            c.require(c.ir.compare("slt", code, next_id), WOULD_RAISE)
        return code
    cls = column.cls

    def one(x: Scalar) -> Value:
        if cls is float:
            word = numbers.real(c, x)
            if x.is_real:  # LLVM does not keep the sign of a NaN, and a digest would show it
                c.require(c.ir.compare("ord", word, f64(0)), "storing NaN in a column")
            return Scalar(float, word)
        word = numbers.truncated(c, x.word) if x.is_real else numbers.whole(c, x)
        if x.is_real:
            c.require(c.ir.compare("oeq", c.ir.cast("sitofp", word, "double"), x.word), WOULD_RAISE)
        if cls is bool and x.word.type != "i1":
            c.require(numbers.in_range(c, word, 0, 1), WOULD_RAISE)
        return Scalar(int, word)

    return word_of(numbers.with_number(c, value, one))


def store_own(c: Context, name: str, value: Value) -> None:
    column, slot = c.layout.home.columns[name], ("column", c.layout.own, name)
    word = converted(c, column, value)
    word = c.ir.cast("trunc", word, "i8") if column.cls is bool else word
    address = c.column(slot, column.size, ROW)
    if not column.visible:
        c.written[slot] = column.size
    elif word.type == "double" or not c.setting("in_turn"):
        c.ir.store(Word("i32", "1"), TURN, OFFSETS["turn.wrote"])
    else:  # a turn that has changed nothing needs no commit
        differs = c.ir.compare("ne", c.ir.load(word.type, address, 0, COLUMN), word)
        wrote = c.ir.load("i32", TURN, OFFSETS["turn.wrote"])
        wrote = c.ir.op("or", wrote, c.ir.cast("zext", differs, "i32"))
        c.ir.store(wrote, TURN, OFFSETS["turn.wrote"])
    c.ir.store(word, address, 0, COLUMN)
