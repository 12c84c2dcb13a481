"""Reading and writing the world's columns."""

from swarmcore.compiler.core.context import ROW, TURN, WOULD_RAISE, Context
from swarmcore.compiler.core.ir import COLUMN, FIXED, Word, f64
from swarmcore.compiler.core.protocols import word_of
from swarmcore.compiler.core.values import Scalar, Value
from swarmcore.compiler.language import numbers
from swarmcore.model.native.addresses import OFFSETS


def load(c: Context, population: int, name: str, row: Word, *, seen: bool = True) -> Scalar:
    """As others see it, which does not change during a turn, or else as its own agent does."""
    column = c.layout.populations[population].columns[name]
    type = "double" if column.cls is float else f"i{8 * column.size}"
    address = c.column(("column", population, name), column.size, row, seen=seen)
    word = c.ir.load(type, address, 0, FIXED if seen else COLUMN)
    if column.cls is bool:
        return Scalar(bool, c.ir.cast("trunc", word, "i1"))
    return Scalar(column.cls, c.ir.cast("sext", word, "i64") if type == "i32" else word)


def id_of(c: Context, population: int, row: Word) -> Word:
    return c.ir.load("i64", c.column(("column", population, "id"), 8, row), 0, FIXED)


def kind_of(c: Context, population: int, row: Word) -> Word:
    byte = c.ir.load("i8", c.column(("column", population, "_kind"), 1, row), 0, FIXED)
    return c.ir.cast("zext", byte, "i64")


def converted(c: Context, cls: type, value: Value) -> Word:
    """As a column of this class holds it: a double, or else an i64."""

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
    word = converted(c, column.cls, value)
    word = c.ir.cast("trunc", word, "i8") if column.cls is bool else word
    c.ir.store(word, c.column(slot, column.size, ROW), 0, COLUMN)
    if column.visible:
        c.ir.store(Word("i32", "1"), TURN, OFFSETS["turn.wrote"])
    else:
        c.written[slot] = column.size
