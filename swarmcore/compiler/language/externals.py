"""What a turn reads outside itself: globals, classes, the world and whatever those lead to.

Numbers become inputs of the kernel, so a change of parameters needs no new one. Strings, functions
and the keys of small dicts are taken as constants, and checked before each phase. What is large, or
has been seen to change, or is changed by the turn itself, is read as the turn runs.
"""

import collections
import enum
import functools
import operator
import sysconfig
import types
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import Context
from swarmcore.compiler.core.paths import Path
from swarmcore.compiler.core.protocols import Builtin
from swarmcore.compiler.core.values import (
    Constant,
    Same,
    Scalar,
    Tuple,
    Value,
    constant,
    is_small_number,
    word_type,
)
from swarmcore.compiler.language import constants, notes, objects
from swarmcore.compiler.language.containers import arrays, dicts, lists
from swarmcore.compiler.language.notes import Object
from swarmcore.model.native.inputs import Absent, Check, Fetch
from swarmcore.model.native.shapes import array_shape, is_plain_tuple

MOST_COPIED = 48  # numbers and strings in a container that is taken as constants
DICTS = (dict, collections.defaultdict, collections.Counter)
_UNCHANGING = (type, types.ModuleType, types.BuiltinFunctionType, enum.Enum, np.ufunc, type(np.sum))
_LIBRARIES = {"swarmcore", "numpy", "scipy", "pandas", "networkx", "shapely", "pydantic"}
_STANDARD = sysconfig.get_path("stdlib")


@functools.cache
def getter(name: str) -> Callable[[Any], Any]:
    """The same object each time, so that it makes the same path."""
    return operator.attrgetter(name)


class External(Value):
    """An object that has no other symbolic form."""

    path: Path
    cls: type

    def describe(self) -> str:
        return f"a {self.cls.__name__}"


class Function(External):
    """A Python function of the model's, which can be inlined."""


class Partial(External):
    """A functools.partial."""


class Method(Value):
    described = "a method"
    function: Value
    owner: Value


class ExternalItems(External):
    """A list or a set. Whether its items are copied is settled by how the turn uses it."""


class ExternalDict(dicts.KnownDict):
    path: Path
    cls: type

    def keys(self, c: Context) -> list[Value]:
        return [constants.known_value(key) or constant(None) for key in self._keys(c)]

    def _keys(self, c: Context) -> tuple[Any, ...]:
        found = c.steps[self.path].found
        if not (0 < len(found) <= MOST_COPIED and all(map(constants.known_value, found))):
            _read_live(c, self.path)
        return tuple(c.steps.same(_copied(c, self.path).child(Fetch.CALL, tuple)))

    def value(self, c: Context, place: int) -> Value:
        return read(c, self.path.child(Fetch.ITEM, self._keys(c)[place]))

    def find(self, c: Context, key: Value, missing: Callable[[], Value]) -> Value:
        def directly(key: Any) -> Value:
            path = _copied(c, self.path).child(Fetch.ITEM, key.value)
            if c.steps[path].found is not Absent:
                return read(c, path)
            c.steps.same(path)
            return missing()

        if self.cls is not dict:  # it may make up a value
            _read_live(c, self.path)
        if constants.are_known([key]):
            return c.split(key, directly)
        return super().find(c, key, missing)


def is_library(function: Any) -> bool:
    """Those are not inlined, unless their module asks for it with `__inline__ = True`."""
    file = function.__code__.co_filename
    if function.__globals__.get("__inline__"):
        return False
    return str(function.__module__).partition(".")[0] in _LIBRARIES or (
        file.startswith((_STANDARD, "<frozen ")) and "-packages" not in file
    )


def _leaves(value: object, depth: int = 0) -> int:
    if not isinstance(value, tuple | list) or len(value) > MOST_COPIED or depth > 3:
        return len(value) + MOST_COPIED if isinstance(value, tuple | list) else 1
    return sum(_leaves(item, depth + 1) for item in value)


def _is_frozen(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_frozen, value))
    return value is None or type(value) in (bool, int, float, str) or isinstance(value, enum.Enum)


def is_live(c: Context, path: Path) -> bool:
    return path.is_volatile or c.is_marked("live", id(c.steps[path].found))


def _read_live(c: Context, path: Path) -> NoReturn:
    c.mark("live", id(c.steps[path].found))
    c.stop("a container that changes")  # the next pass does not get here


def _copied(c: Context, path: Path) -> Path:
    c.steps.copied[c.steps[path]] = None
    return path


def read(c: Context, path: Path) -> Value:
    """The value that a path leads to."""
    step = c.steps[path]
    found, cls = step.found, type(step.found)
    if is_small_number(found):
        step.check = Check.REAL if word_type(cls) == "double" else Check.WHOLE
        word = c.found(path, "double" if step.check == Check.REAL else "i64")
        return Scalar(cls, c.ir.cast("trunc", word, "i1") if word_type(cls) == "i1" else word)
    if cls is str and path.is_volatile:
        return Object(True, c.found(path))
    if cls is types.FunctionType and not is_library(found):
        return Function(path, cls)
    if cls is types.MethodType:
        function, owner = (path.child(Fetch.CALL, getter(n)) for n in ("__func__", "__self__"))
        return Method(read(c, function), read(c, owner))
    if cls is functools.partial:
        return Partial(path, cls)
    if cls is types.BuiltinFunctionType and not isinstance(found.__self__, types.ModuleType | type):
        return External(path, cls)  # a method of some object, such as random.random
    if found is None or cls in (str, int, types.FunctionType) or isinstance(found, _UNCHANGING):
        return constant(c.steps.same(path))
    if Same(found) in protocols.FUNCTIONS:
        return constant(c.steps.same(path))
    if isinstance(found, tuple) and is_plain_tuple(cls):
        if is_live(c, path) or _leaves(found) > MOST_COPIED:
            return Object(_is_frozen(found), c.found(path))
        return Tuple(cls, _items(c, path))
    if cls is range:
        bounds = (read(c, path.child(Fetch.CALL, getter(n))) for n in ("start", "stop", "step"))
        return protocols.call(c, constant(range), list(bounds), {})
    if cls is np.ndarray and array_shape(found):
        shape = c.steps.same(path.child(Fetch.CALL, array_shape))
        return arrays.array_at(c, shape, c.found(path))
    if cls is collections.deque or (cls in (list, set, frozenset, *DICTS) and is_live(c, path)):
        return Object(False, c.found(path))
    if cls in DICTS:
        return ExternalDict(path, cls)
    return (ExternalItems if cls in (list, set, frozenset) else External)(path, cls)


def _items(c: Context, path: Path) -> list[Value]:
    count = c.steps.same(path.child(Fetch.CALL, len))
    return [read(c, path.child(Fetch.ITEM, place)) for place in range(count)]


@protocols.call.on(Partial)
def _call_partial(
    c: Context, partial: Partial, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    function, first, named = (
        partial.path.child(Fetch.CALL, getter(name)) for name in ("func", "args", "keywords")
    )
    names = c.steps.same(named.child(Fetch.CALL, tuple))
    given = {name: read(c, named.child(Fetch.ITEM, name)) for name in names}
    return protocols.call(c, read(c, function), _items(c, first) + arguments, given | keywords)


def _content(c: Context, value: ExternalItems) -> Tuple:
    step = c.steps[value.path]
    if not 0 < _leaves(list(step.found)[: MOST_COPIED + 1]) <= MOST_COPIED or any(
        other.found is step.found for other in c.steps.appended
    ):
        _read_live(c, value.path)
    path = _copied(c, value.path)
    return Tuple(tuple, _items(c, path if value.cls is list else path.child(Fetch.CALL, tuple)))


@protocols.length.on(ExternalItems)
def _length(c: Context, value: ExternalItems) -> Value:
    return constant(len(_content(c, value).items))


@protocols.each.on(ExternalItems)
def _each(c: Context, value: ExternalItems, visit: lists.Visit) -> None:
    protocols.each(c, _content(c, value), visit)


protocols.indexed.on(ExternalItems)(_content)


@protocols.item.on(ExternalItems)
def _item(c: Context, value: ExternalItems, index: Value) -> Value:
    if value.cls is not list:
        protocols.item.refuse(c, value)
    if isinstance(index, lists.Slice):
        return protocols.item(c, lists.list_of(c, _content(c, value).items), index)
    return protocols.item(c, _content(c, value), index)


@protocols.contains.on(ExternalItems)
def _contains(c: Context, value: ExternalItems, wanted: Value) -> Value:
    content = _content(c, value)
    return protocols.contains(
        c, content if value.cls is list else dicts.SetDisplay(content.items), wanted
    )


protocols.truth.on(ExternalItems)(lists.has_items)


@objects.changeable.on(ExternalItems, ExternalDict)
@protocols.set_item.on(ExternalItems, ExternalDict)
def _change(c: Context, value: ExternalItems | ExternalDict, *how: Value) -> Value:
    return _read_live(c, value.path)


def _append_later(c: Context, value: ExternalItems, new: Value, /) -> None:
    """The kernel never reads this list, so it can wait until the turn has finished."""
    step = c.steps[value.path]
    if any(other.found is step.found for other in c.steps.copied):
        _read_live(c, value.path)
    c.steps.appended[step], c.has_shared_effects = None, True
    notes.write_call(c, constant(list.append), [Object(False, c.found(value.path)), new])


def _extend_later(c: Context, value: ExternalItems, more: Value, /) -> None:
    lists.iterate(c, more, functools.partial(_append_later, c, value))


@protocols.attribute.on(ExternalItems)
def _attribute(c: Context, value: ExternalItems, name: str) -> Value:
    if value.cls is list and name in ("append", "extend"):
        return Builtin(_append_later if name == "append" else _extend_later, value)
    if value.cls is list and name in ("index", "count"):
        return protocols.attribute(c, _content(c, value), name)
    return objects.changeable(c, value)


@protocols.note.on(External, ExternalDict)
def _note(c: Context, value: External | ExternalDict, use: notes.Use) -> None:
    if use is notes.Use.KEPT and isinstance(value, ExternalItems | ExternalDict):
        _read_live(c, value.path)  # whoever gets it may change it
    protocols.note(c, Object(False, c.found(value.path)), use)


@protocols.note.on(Method)
def _note_method(c: Context, value: Method, use: notes.Use) -> None:
    notes.write_call(c, constant(types.MethodType), [value.function, value.owner])


@protocols.class_of.on(External, ExternalDict)
def _class(c: Context, value: External | ExternalDict) -> Value:
    return constant(value.cls)


def static_items(c: Context, value: Value) -> list[Value] | None:
    """The items of a container whose length is known while compiling."""
    if isinstance(value, Constant) and type(value.value) is str:
        return list(map(constant, value.value))
    if isinstance(value, Constant) and type(value.value) is enum.EnumType:
        return list(map(constant, value.value))
    if isinstance(value, lists.RangeValue) and all(word.text[0] != "%" for word in value.words()):
        count = int(value.count.text)
        places = map(constant, range(count))
        return None if count > MOST_COPIED else [protocols.item(c, value, k) for k in places]
    if isinstance(value, Tuple | ExternalItems | dicts.KnownDict | dicts.View):
        return lists.items_in(protocols.indexed(c, value))
    return None


@protocols.indexed.on(Constant)
def _constant_items(c: Context, value: Constant) -> Value:
    items = static_items(c, value)
    return protocols.each.refuse(c, value) if items is None else Tuple(tuple, items)


@protocols.each.on(Constant)
def _each_of_constant(c: Context, value: Constant, visit: lists.Visit) -> None:
    protocols.each(c, _constant_items(c, value), visit)


@protocols.length.on(Constant)
def _constant_length(c: Context, value: Constant) -> Value:
    return protocols.length(c, _constant_items(c, value))


@protocols.item.on(Constant)
def _constant_item(c: Context, value: Constant, key: Value) -> Value:
    if type(value.value) is enum.EnumType:
        return constants.text_of(
            c, key, lambda name: constants.fold(c, value.value.__getitem__, [constant(name)])
        )
    return protocols.item(c, _constant_items(c, value), protocols.number(c, key))
