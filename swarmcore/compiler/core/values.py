"""Symbolic values: what the compiler knows of a Python value, and the words that hold the rest.

A value's fields are words, other values, or static facts such as its class. Two values of the same
class and facts are *alike*, and differ at most in their words. Where paths meet, alike values merge
word by word, and unlike ones form a `Union`. A value whose words mean nothing serves as a type, and
is called a template.
"""

import dataclasses
import enum
import functools
from collections.abc import Hashable, Iterator
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from swarmcore.compiler.core.ir import ZEROS, Builder, Word, f64, flag, i64
from swarmcore.model.native.shapes import NUMPY_NUMBERS

NUMBER_CLASSES = frozenset([bool, int, float, *NUMPY_NUMBERS])
MOST_ALTERNATIVES, DEEPEST = 40, 6


@dataclass_transform(frozen_default=True, eq_default=False)
class Value:
    #: It refers to words that it does not list, so it cannot outlive a merge or go in a list.
    is_transient: ClassVar[bool] = False
    #: For messages, such as "a list".
    described: ClassVar[str] = "such a value"
    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        # A dataclass would take a millisecond to make, and there are many of these classes.
        own = vars(cls).get("__annotations__", {})
        cls._fields = (*cls._fields, *own)

    def __init__(self, *values: Any) -> None:
        vars(self).update(zip(self._fields, values, strict=True))

    def describe(self) -> str:
        return self.described

    def but(self, **changes: Any) -> Self:
        return type(self)(*[changes.get(name, getattr(self, name)) for name in self._fields])

    def options(self) -> list["Value"]:
        """What it may be as the turn runs: the alternatives of a Union, or else itself."""
        return [self]

    def python_value(self) -> Any:
        """That of a constant, and `...` for anything else."""
        return ...

    def as_variable(self) -> "Value":
        """A constant number as a Scalar, and anything else as it is."""
        return self

    def template(self) -> "Value":
        """One that holds any number in the places where this value has constant ones."""
        return widen(self.as_variable(), self)

    def signature(self) -> Hashable:
        """Equal for values that have one template."""
        return self.merge_key, *[part.signature() for part in self.parts if isinstance(part, Value)]

    def words(self) -> list[Word]:
        nested = ([part] if isinstance(part, Word) else part.words() for part in self.parts)
        return [word for words in nested for word in words]

    def with_words(self, words: Iterator[Word]) -> "Value":
        if not self.parts:
            return self
        return self.with_parts(
            next(words) if isinstance(part, Word) else part.with_words(words) for part in self.parts
        )

    @functools.cached_property
    def parts(self) -> list["Word | Value"]:
        """Its words and inner values, in the order of its fields."""
        found: list[Word | Value] = []
        for name in self._fields:
            field = getattr(self, name)
            found += field if isinstance(field, list) else [field] * isinstance(field, Word | Value)
        return found

    @functools.cached_property
    def merge_key(self) -> Hashable:
        facts: list[Hashable] = [type(self)]
        for name in self._fields:
            field = getattr(self, name)
            if not isinstance(field, Word | Value):
                facts.append(len(field) if isinstance(field, list) else field)
        return tuple(facts)

    def with_parts(self, parts: Iterator["Word | Value"]) -> Self:
        def next_for(field: Any) -> Any:
            if isinstance(field, list):
                return [next(parts) for _ in field]
            return next(parts) if isinstance(field, Word | Value) else field

        return type(self)(*[next_for(getattr(self, name)) for name in self._fields])


@dataclasses.dataclass(frozen=True, eq=False)
class Same:
    """Holds any object as a static fact, which equals another only if nothing tells them apart."""

    object: Any

    def _key(self) -> object:
        cls = type(self.object)
        return (cls, repr(self.object)) if cls in NUMBER_CLASSES or cls is str else id(self.object)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


class Constant(Value):
    """A number, a string, None, an enum's member, a class, a module or a library's function."""

    same: Same

    @property
    def value(self) -> Any:
        return self.same.object

    def python_value(self) -> Any:
        return self.value

    def as_variable(self) -> Value:
        return literal(self.value) if is_small_number(self.value) else self

    def describe(self) -> str:
        if self.value is None or isinstance(self.value, enum.Enum):
            return str(self.value)
        if isinstance(self.value, str):
            return "a string"
        return str(getattr(self.value, "__name__", None) or f"a {type(self.value).__name__}")


def constant(value: Any) -> Constant:
    return Constant(Same(value))


NONE = constant(None)


class Scalar(Value):
    """A number. Its word is an i1 for a boolean, a double for any float, and else an i64."""

    cls: type
    word: Word

    def describe(self) -> str:
        name = self.cls.__name__
        return f"a NumPy {name}" if self.is_numpy else f"a number ({name})"

    @property
    def is_numpy(self) -> bool:
        return self.cls in NUMPY_NUMBERS

    @property
    def is_real(self) -> bool:
        return self.word.type == "double"


class Tuple(Value):
    described = "a tuple"
    cls: type  # tuple, or a named tuple's class
    items: list[Value]

    def template(self) -> Value:
        return Value.template(self.but(items=[item.template() for item in self.items]))


class Union(Value):
    """The alternative at place `tag`. No two are alike, and the others' words are zeros."""

    tag: Word
    alternatives: list[Value]

    def options(self) -> list[Value]:
        return self.alternatives


class Unmergeable(Value):
    """What could not be merged. Any use of it stops the turn."""

    described = "a variable that holds too many kinds of thing, or a function chosen as it runs"


UNMERGEABLE = Unmergeable()


def word_type(cls: type) -> str:
    if cls is bool or cls is np.bool_:
        return "i1"
    return "double" if issubclass(cls, float | np.floating) else "i64"


def is_small_number(value: object) -> bool:
    return type(value) in NUMBER_CLASSES and not (
        type(value) is int and not -(2**63) <= value < 2**63
    )


def literal(value: Any) -> Scalar:
    make: Any = {"i1": flag, "i64": i64, "double": f64}[word_type(type(value))]
    return Scalar(type(value), make(value))


def widen(one: Value, other: Value, depth: int = 0) -> Value:
    """A template that holds both. The alternatives of `one` keep their places."""
    if isinstance(one, Constant) and one.merge_key == other.merge_key:
        return one
    merged: dict[Hashable, Value] = {}
    for each in [option.as_variable() for option in (*one.options(), *other.options())]:
        if each.is_transient or isinstance(each, Unmergeable) or depth > DEEPEST:
            return UNMERGEABLE
        earlier = merged.get(each.merge_key, each)
        pairs = zip(earlier.parts, each.parts, strict=True)
        merged[each.merge_key] = each.with_parts(
            widen(a, b, depth + 1) if isinstance(a, Value) and isinstance(b, Value) else a
            for a, b in pairs
        )
    if len(merged) == 1:
        return next(iter(merged.values()))
    return UNMERGEABLE if len(merged) > MOST_ALTERNATIVES else Union(i64(0), list(merged.values()))


def fitted(ir: Builder, value: Value, template: Value) -> list[Word]:
    """The words of a value, laid out as in a template that holds it."""
    if not template.parts:
        return []
    if not isinstance(template, Union):
        pairs: Iterator[Any] = zip(value.as_variable().parts, template.parts, strict=True)
        return [
            word
            for part, form in pairs
            for word in ([part] if isinstance(part, Word) else fitted(ir, part, form))
        ]
    given = {each.as_variable().merge_key: each for each in value.options()}
    places = {form.merge_key: place for place, form in enumerate(template.alternatives)}
    tags = [places[merge_key] for merge_key in given]
    tag = i64(tags[0])
    if isinstance(value, Union) and tags == list(range(len(tags))):
        tag = value.tag
    elif isinstance(value, Union):
        for old, new in list(enumerate(tags))[1:]:
            tag = ir.select(ir.compare("eq", value.tag, i64(old)), i64(new), tag)
    words = [tag]
    for form in template.alternatives:
        if form.merge_key in given:
            words += fitted(ir, given[form.merge_key], form)
        else:
            words += [ZEROS[word.type] for word in form.words()]
    return words
