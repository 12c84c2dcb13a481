"""Single items of NumPy arrays, which are read and written in place."""

import numpy as np

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import Word, i64
from swarmcore.compiler.core.values import Scalar, Tuple, Value, constant, word_type
from swarmcore.compiler.language import numbers
from swarmcore.compiler.language.containers import lists

# Offsets in NumPy's PyArrayObject, which are part of its binary interface.
DATA, SHAPE, STRIDES, FLAGS = 16, 32, 40, 64
WRITEABLE = 0x400
UNALIGNED = ", align 1"
ONE_AT_A_TIME = "read single items, or work on whole arrays in the world's step()"


class Array(Value):
    """An array, or what is left of it after `taken` indices."""

    described = "a NumPy array"
    cls: type  # of its items
    dims: int
    taken: int
    address: Word  # of the whole array's object
    offset: Word  # in bytes


def array_at(c: Context, shape: tuple[str, type, int], address: Word) -> Array:
    c.reads_memory = True
    return Array(shape[1], shape[2], 0, address, i64(0))


def _along(c: Context, array: Array, table: int, axis: int = 0) -> Word:
    return c.ir.load("i64", c.ir.load("ptr", array.address, table), 8 * (array.taken + axis))


def _within(c: Context, array: Array, key: Value) -> Array:
    def whole_number(index: Value) -> Value:
        if protocols.class_of(c, index).merge_key == constant(bool).merge_key:
            c.stop("a boolean as an index into an array", "convert it with int()")
        return index

    for index in key.items if isinstance(key, Tuple) else [key]:
        if array.taken == array.dims or isinstance(index, lists.Slice | lists.List | Array):
            c.stop("a slice or a selection of an array", ONE_AT_A_TIME)
        index = c.split(protocols.number(c, index), whole_number)
        place = lists.place_in(c, index, _along(c, array, SHAPE))
        offset = c.ir.op("add", array.offset, c.ir.op("mul", place, _along(c, array, STRIDES)))
        array = array.but(taken=array.taken + 1, offset=offset)
    return array


def _stored_type(cls: type) -> str:
    bits = 8 * np.dtype(cls).itemsize
    return {32: "float", 64: "double"}[bits] if issubclass(cls, np.floating) else f"i{bits}"


def _address(c: Context, array: Array) -> Word:
    return c.ir.at(c.ir.load("ptr", array.address, DATA), array.offset)


@protocols.item.on(Array)
def _item(c: Context, array: Array, key: Value) -> Value:
    def one(key: Value) -> Value:
        found = _within(c, array, key)
        if found.taken < found.dims:
            return found
        word = c.ir.load(_stored_type(array.cls), _address(c, found), 0, UNALIGNED)
        if array.cls is np.bool_:
            word = c.ir.compare("ne", word, Word("i8", "0"))
        elif word.type != word_type(array.cls):
            widening = {"f": "fpext", "i": "sext", "u": "zext"}[np.dtype(array.cls).kind]
            word = c.ir.cast(widening, word, word_type(array.cls))
        return Scalar(array.cls, word)

    return c.split(key, one)


@protocols.set_item.on(Array)
def _set_item(c: Context, array: Array, key: Value, new: Value) -> None:
    ir, stored = c.ir, _stored_type(array.cls)

    def converted(value: Scalar) -> Value:
        if array.cls is np.bool_:
            return protocols.truth(c, value)
        if issubclass(array.cls, np.floating):
            return Scalar(float, numbers.narrowed(c, array.cls, numbers.exact_real(c, value)))
        word = numbers.truncated(c, value.word) if value.is_real else numbers.whole(c, value)
        return Scalar(int, numbers.narrowed(c, array.cls, word))

    def one(key: Value) -> None:
        found = _within(c, array, key)
        if found.taken < found.dims:
            c.stop("changing a whole row of an array", ONE_AT_A_TIME)
        flags = ir.op("and", ir.load("i32", array.address, FLAGS), Word("i32", str(WRITEABLE)))
        c.require(ir.compare("ne", flags, Word("i32", "0")), WOULD_RAISE)
        word = protocols.word_of(numbers.with_number(c, new, converted))
        if word.type != stored:
            word = ir.cast(
                {"i1": "zext", "i64": "trunc", "double": "fptrunc"}[word.type], word, stored
            )
        c.operate("change_bytes", _address(c, found), i64(np.dtype(array.cls).itemsize))
        ir.store(word, _address(c, found), 0, UNALIGNED)

    c.has_shared_effects = True
    c.split(key, one)


@protocols.length.on(Array)
def _length(c: Context, array: Array) -> Value:
    return Scalar(int, _along(c, array, SHAPE))


protocols.indexed.on(Array)(protocols.itself)


@protocols.each.on(Array)
def _each(c: Context, array: Array, visit: lists.Visit) -> None:
    c.count(_along(c, array, SHAPE), lambda k: visit(lists.item_at(c, array, k)))


@protocols.contains.on(Array)
def _contains(c: Context, array: Array, wanted: Value) -> Value:
    c.stop("`in` a NumPy array", "use a tuple or a set")


@protocols.attribute.on(Array)
def _attribute(c: Context, array: Array, name: str) -> Value:
    if name != "shape":
        c.stop(f"`{name}` of a NumPy array", ONE_AT_A_TIME)
    axes = range(array.dims - array.taken)
    return Tuple(tuple, [Scalar(int, _along(c, array, SHAPE, axis)) for axis in axes])
