"""`self`: the acting agent, whose attributes are in hidden columns. See model/native/shapes.pyx."""

import enum
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, Context
from swarmcore.compiler.core.ir import COLUMN, Word, i64
from swarmcore.compiler.core.values import Constant, Scalar, Tuple, Value, constant, word_type
from swarmcore.compiler.language import attributes, externals, notes, numbers, objects
from swarmcore.compiler.language.containers import arrays
from swarmcore.compiler.language.notes import Object
from swarmcore.model.native.inputs import Fetch
from swarmcore.model.native.shapes import Attribute

MISSING = 0  # the tag of an attribute that the agent does not have
TAG = -1  # names the column of tags, where 0 and up name those of the words


class Self(Value):
    described = "the agent itself"


def _address(c: Context, name: str, part: int, *, to_write: bool = False) -> Word:
    column, size = ("attribute", name, part), 1 if part == TAG else 8
    if to_write:
        c.written[column] = size
    return c.column(column, size, ROW)


def _tag(c: Context, name: str) -> Word:
    return c.ir.cast("zext", c.ir.load("i8", _address(c, name, TAG), 0, COLUMN), "i64")


def _stored(c: Context, shape: Any, words: Iterator[Word]) -> Value:
    """`words` gives the address of each word in turn."""
    if shape is object:
        return Object(False, c.ir.load("ptr", next(words), 0, COLUMN))
    if isinstance(shape, type):
        word = c.ir.load(word_type(shape).replace("i1", "i64"), next(words), 0, COLUMN)
        return Scalar(shape, c.ir.cast("trunc", word, "i1") if word_type(shape) == "i1" else word)
    if shape[0] == "array":
        return arrays.array_at(c, shape, c.ir.load("ptr", next(words), 0, COLUMN))
    if shape[0] == "constant":
        return constant(shape[2])
    return Tuple(shape[1], [_stored(c, item, words) for item in shape[2]])


@protocols.attribute.on(Self)
def _attribute(c: Context, agent: Self, name: str) -> Value:
    if attributes.overrides_look_up(c, c.kind.cls, "__getattribute__"):
        c.stop("an agent with its own __getattribute__", "do without it")
    path = attributes.class_member(c, c.kind.cls, name)
    member = c.steps[path].found
    inherited = functools.partial(attributes.bound, c, path, agent, name)
    if name == "__class__":
        return constant(c.kind.cls)
    if attributes.is_data_descriptor(member) and type(member) is not types.MemberDescriptorType:
        return inherited()
    c.attributes.add(name)
    own = c.kind.store.shapes.attributes.get(name)
    if own is None or len(own.shapes) == 1:
        return inherited()

    def stored(shape: Any) -> Value:
        return _stored(c, shape, (_address(c, name, k) for k in range(own.width)))

    cases = {tag: functools.partial(stored, shape) for tag, shape in enumerate(own.shapes) if tag}
    return c.switch(_tag(c, name), cases, inherited)


def _with_shape(c: Context, value: Value, code: Callable[[Any, Value], None]) -> None:
    """Write the code for each shape that a value may have; None if it must be an object."""

    def of_items(cls: type, done: list[tuple[Any, Value]], rest: list[Value]) -> None:
        if rest:
            _with_shape(c, rest[0], lambda *pair: of_items(cls, [*done, pair], rest[1:]))
            return
        shapes, items = tuple(shape for shape, _ in done), [item for _, item in done]
        code(None if None in shapes else ("tuple", cls, shapes), Tuple(cls, items))

    def one(value: Value) -> None:
        value = value.as_variable()
        if isinstance(value, Scalar):
            code(value.cls, value)
        elif isinstance(value, Constant) and isinstance(value.value, str | enum.Enum | None):
            code(("constant", type(value.value), value.value), value)
        elif isinstance(value, Tuple):
            of_items(value.cls, [], value.items)
        else:
            code(None, value)

    c.split(value, one)


@protocols.set_attribute.on(Self)
def _set_attribute(c: Context, agent: Self, name: str, new: Value) -> None:
    if attributes.overrides_look_up(c, c.kind.cls, "__setattr__"):
        c.stop("an agent with its own __setattr__", "do without it")
    path = attributes.class_member(c, c.kind.cls, name)
    member = c.steps[path].found
    if type(member) is property and member.fset is not None:
        setter = externals.read(c, path.child(Fetch.CALL, externals.getter("fset")))
        protocols.call(c, setter, [agent, new], {})
        return
    own = c.kind.store.shapes.attribute(name)
    if own is None or (attributes.is_data_descriptor(member) and not own.is_slot):
        c.stop(f"setting `self.{name}`", "use plain attributes, at most 64")
    c.attributes.add(name)
    if isinstance(new, Object):
        new = objects.unboxed(c, new, lambda: new)
    _with_shape(c, new, functools.partial(_store, c, own))


def _store(c: Context, own: Attribute, shape: Any, value: Value) -> None:
    tag, words = own.tag_of(shape) if shape else MISSING, value.words()
    is_object = tag == MISSING
    if is_object:
        tag, words = own.tag_of(object), [notes.boxed(c, value)]
    exists = c.ir.compare("ne", _tag(c, own.name), i64(MISSING))
    c.require(
        exists, f"the first assignment of `self.{own.name}`; set it in __init__ to avoid that"
    )
    if is_object:
        c.operate("put_own", c.slot("store"), c.slot("attribute itself", own.name), words[0])
    c.ir.store(Word("i8", str(tag)), _address(c, own.name, TAG, to_write=True), 0, COLUMN)
    for part, word in enumerate(words):
        word = numbers.whole(c, Scalar(bool, word)) if word.type == "i1" else word
        c.ir.store(word, _address(c, own.name, part, to_write=True), 0, COLUMN)


@protocols.class_of.on(Self)
def _class(c: Context, agent: Self) -> Value:
    return constant(c.kind.cls)
