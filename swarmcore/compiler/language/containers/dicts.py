"""Dicts and sets whose keys are known while compiling. Any other dict is one of Python's own."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import Context
from swarmcore.compiler.core.ir import Word, i64
from swarmcore.compiler.core.protocols import Members
from swarmcore.compiler.core.values import NONE, Constant, Tuple, Value, constant
from swarmcore.compiler.language import comparisons, constants, notes, numbers, objects
from swarmcore.compiler.language.containers import lists

MISSING_KEY = "a key that the dict lacks"


class KnownDict(Value):
    """A dict with constant keys."""

    described = "a dict"

    def keys(self, c: Context) -> list[Value]:
        raise NotImplementedError

    def value(self, c: Context, place: int) -> Value:
        raise NotImplementedError

    def find(self, c: Context, key: Value, missing: Callable[[], Value]) -> Value:
        return look_up(c, self.keys(c), key, functools.partial(self.value, c), missing)


class LocalDict(KnownDict):
    """A dict that lasts for one turn. Its values are in a list."""

    names: tuple[Hashable, ...]
    site: Hashable  # where the list was made; dicts from different sites do not merge
    head: Word

    @property
    def values(self) -> lists.List:
        return lists.List(self.site, self.head)

    def keys(self, c: Context) -> list[Value]:
        return [constants.known_value(name) or NONE for name in self.names]

    def value(self, c: Context, place: int) -> Value:
        return lists.read(c, self.values, i64(place))


class View(Value):
    """What `keys()`, `values()` or `items()` gives."""

    described = "a view of a dict"
    part: str
    mapping: KnownDict
    source: Hashable  # the mapping's likeness, so that views of unlike dicts do not merge


class SetDisplay(Value):
    """A set that is written out, which can only be searched."""

    described = "a set"
    items: list[Value]


def look_up(
    c: Context,
    keys: Sequence[Value],
    key: Value,
    found: Callable[[int], Value | None],
    missing: Callable[[], Value],
) -> Value:
    def from_place(place: int, key: Value) -> Value:
        if place == len(keys):
            return missing()
        is_it = comparisons.same_item(c, keys[place], key)
        return c.branch(is_it, lambda: found(place), lambda: from_place(place + 1, key))

    comparisons.require_hashable(c, key)
    return c.split(key, functools.partial(from_place, 0))


def _name_of(key: Value) -> Any:
    """Python's value of a constant key. Raises LookupError for another."""
    if isinstance(key, Tuple) and key.cls is tuple:
        return tuple(map(_name_of, key.items))
    if isinstance(key, Constant) and numbers.is_plain(key.value) and key.value == key.value:
        return key.value
    raise LookupError


def empty_dict(c: Context) -> LocalDict:
    values = lists.new_list(c)
    return LocalDict((), values.site, values.head)


def new_dict(c: Context, pairs: Sequence[tuple[Value, Value]]) -> Value:
    try:
        merged = {_name_of(key): value for key, value in pairs}
    except LookupError:
        merged = {}
    # 1 and True are one key, so a template could not tell which of them a dict has.
    if merged and not any(isinstance(name, bool | float) for name in merged):
        values = lists.list_of(c, list(merged.values()))
        if not c.is_marked("escapes", values.site):
            return LocalDict(tuple(merged), values.site, values.head)
    for key, _ in pairs:
        comparisons.require_hashable(c, key)
    return notes.made(c, lambda: notes.write_dict(c, pairs, notes.Use.KEPT))


@protocols.item.on(KnownDict)
def _item(c: Context, mapping: KnownDict, key: Value) -> Value:
    return mapping.find(c, key, lambda: c.stop(MISSING_KEY))


@protocols.set_item.on(LocalDict)
def _set_item(c: Context, local: LocalDict, key: Value, new: Value) -> None:
    def add_key() -> Value:
        if isinstance(key, Constant):
            notes.escape(c, local.values.site)
        c.stop("a new key in a dict that was made with others", "start with an empty dict")

    look_up(c, local.keys(c), key, lambda k: lists.write(c, local.values, i64(k), new), add_key)


@protocols.contains.on(KnownDict)
def _contains(c: Context, mapping: KnownDict, key: Value) -> Value:
    return look_up(c, mapping.keys(c), key, lambda _: constant(True), lambda: constant(False))


@protocols.contains.on(View)
def _in_view(c: Context, view: View, wanted: Value) -> Value:
    if view.part == "keys":
        return _contains(c, view.mapping, wanted)
    if view.part == "items":
        comparisons.require_hashable(c, wanted)
    return comparisons.search(c, view, wanted)


@protocols.contains.on(SetDisplay)
def _in_set(c: Context, value: SetDisplay, key: Value) -> Value:
    return look_up(c, value.items, key, lambda _: constant(True), lambda: constant(False))


@protocols.note.on(LocalDict)
def _note(c: Context, local: LocalDict, use: notes.Use) -> None:
    if use is notes.Use.KEPT:
        notes.escape(c, local.values.site)
    notes.write_dict(c, [(key, local.value(c, k)) for k, key in enumerate(local.keys(c))], use)


objects.changeable.on(LocalDict)(objects.kept)


@protocols.class_of.on(LocalDict)
def _class(c: Context, local: LocalDict) -> Value:
    return constant(dict)


def _parts(value: KnownDict | View) -> tuple[str, KnownDict]:
    return (value.part, value.mapping) if isinstance(value, View) else ("keys", value)


def size_of(c: Context, value: KnownDict | View) -> int:
    return len(_parts(value)[1].keys(c))


def entry(c: Context, value: KnownDict | View, place: int) -> Value:
    """What a loop over a dict, or over a view of one, gets at this place."""
    part, mapping = _parts(value)
    if part == "values":
        return mapping.value(c, place)
    key = mapping.keys(c)[place]
    return key if part == "keys" else Tuple(tuple, [key, mapping.value(c, place)])


@protocols.length.on(KnownDict, View)
def _length(c: Context, value: KnownDict | View) -> Value:
    return constant(size_of(c, value))


protocols.truth.on(KnownDict, View)(lists.has_items)


@protocols.each.on(KnownDict, View)
def _each(c: Context, value: KnownDict | View, visit: lists.Visit) -> None:
    for place in range(size_of(c, value)):
        c.check_size()
        visit(entry(c, value, place))


@protocols.indexed.on(KnownDict, View)
def _indexed(c: Context, value: KnownDict | View) -> Value:
    return Tuple(tuple, [entry(c, value, k) for k in range(size_of(c, value))])


MAPPING = Members()


@MAPPING.method
def get(c: Context, mapping: KnownDict, key: Value, default: Value = NONE, /) -> Value:
    return mapping.find(c, key, lambda: default)


def _view(part: str, c: Context, mapping: KnownDict, /) -> Value:
    return View(part, mapping, mapping.merge_key)


for _part in ("keys", "values", "items"):
    MAPPING.method(functools.partial(_view, _part), _part)


@protocols.attribute.on(KnownDict)
def _attribute(c: Context, mapping: KnownDict, name: str) -> Value:
    if name in MAPPING.table():
        return MAPPING.get(c, mapping, name)
    if not hasattr(dict, name):
        protocols.attribute.refuse(c, mapping, name)
    return protocols.method(c, objects.changeable(c, mapping), name)
