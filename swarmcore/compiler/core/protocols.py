"""What Python can ask of any value. Each class of value registers what it supports."""

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any, NoReturn, TypeVar

from swarmcore.compiler.core.context import Context
from swarmcore.compiler.core.ir import Word, flag
from swarmcore.compiler.core.values import Constant, Same, Scalar, Value, constant

Handler = Callable[..., Value | None]
H = TypeVar("H", bound=Handler)
PLAIN = "keep to numbers, tuples, lists, neighbours and cells"


class Protocol:
    """Calling it writes the code for each thing that the value may be, or a stop."""

    def __init__(self, what: str, advice: str = PLAIN) -> None:
        self._what, self._advice = what, advice
        self._handlers: dict[type, Handler] = {}

    def on(self, *classes: type[Value]) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self._handlers |= dict.fromkeys(classes, handler)
            return handler

        return register

    def supports(self, value: Value) -> bool:
        return not self._handlers.keys().isdisjoint(type(value).__mro__)

    def __call__(self, c: Context, value: Value, *arguments: Any) -> Value:
        def one(value: Value) -> Value | None:
            for cls in type(value).__mro__:
                if cls in self._handlers:
                    return self._handlers[cls](c, value, *arguments)
            self.refuse(c, value, *arguments)

        return c.split(value, one)

    def refuse(self, c: Context, value: Value, *arguments: Any) -> NoReturn:
        name = arguments[0] if arguments and isinstance(arguments[0], str) else ""
        what = self._what.replace("NAME", name.replace("{", "{{").replace("}", "}}"))
        c.refuse(what, value, self._advice)


truth = Protocol("the truth of {}")  # a bool
number = Protocol("arithmetic with {}")  # a Scalar, or a constant number
class_of = Protocol("the class of {}")  # a Constant
attribute = Protocol("the attribute `NAME` of {}")
set_attribute = Protocol("setting the attribute `NAME` of {}", "keep it in a column, or on `self`")
method = Protocol("the method `NAME` of {}")  # an attribute that is about to be called
call = Protocol("a call of {}", "do it in the world's step(), or only in the turns that need it")
length = Protocol("the length of {}")
item = Protocol("an item of {}")
set_item = Protocol("changing an item of {}")
contains = Protocol("`in` {}")  # a bool
each = Protocol("a loop over {}")  # takes a function that writes the body for an item
#: The same items, as something whose length and items are quick to get.
indexed = Protocol("the items of {} by their places", "make a list of them first")
#: Writes the notes from which Python's value is made. It takes a `notes.Use`.
note = Protocol("keeping {} beyond the turn", "keep ids and plain values instead")

#: What calls of classes, and of library functions, compile to.
FUNCTIONS: dict[Hashable, Handler] = {}


def compiles(*functions: object) -> Callable[[H], H]:
    """The handler takes the context, and then the function's own arguments."""

    def register(handler: H) -> H:
        FUNCTIONS.update(dict.fromkeys(map(Same, functions), handler))
        return handler

    return register


class Builtin(Value):
    """A method that the compiler writes itself, bound to its owner."""

    described = "a method"
    handler: Handler
    owner: Value


class Members:
    """The methods and properties of a class of value."""

    def __init__(self, *bases: "Members") -> None:
        self._bases = bases
        self._own: dict[str, tuple[Handler, bool]] = {}

    def method(self, handler: H, name: str | None = None) -> H:
        self._own[name or handler.__name__.strip("_")] = handler, False
        return handler

    def property(self, handler: H, name: str | None = None) -> H:
        self._own[name or handler.__name__.strip("_")] = handler, True
        return handler

    def table(self) -> dict[str, tuple[Handler, bool]]:
        """For each name, its handler and whether it is a property."""
        return {k: v for base in self._bases for k, v in base.table().items()} | self._own

    def get(self, c: Context, owner: Value, name: str) -> Value:
        if name not in self.table():
            attribute.refuse(c, owner, name)
        handler, is_property = self.table()[name]
        return (handler(c, owner) or constant(None)) if is_property else Builtin(handler, owner)


_signature = functools.cache(inspect.signature)


def apply(
    c: Context, handler: Handler, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    try:
        _signature(handler).bind(c, *arguments, **keywords)
    except TypeError:
        c.stop("a call with these arguments", "see the manual for the forms that compile")
    return handler(c, *arguments, **keywords) or constant(None)


@call.on(Builtin)
def _call_builtin(
    c: Context, f: Builtin, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    return c.split(f.owner, lambda owner: apply(c, f.handler, [owner, *arguments], keywords))


method.on(Value)(attribute)


def itself(c: Context, value: Value) -> Value:
    """The handler for a value that is already what a protocol asks for."""
    return value


def always_true(c: Context, value: Value) -> Value:
    return constant(True)


def boolean(word: Word) -> Value:
    return constant(word == flag(True)) if word.text in ("true", "false") else Scalar(bool, word)


def word_of(value: Value) -> Word:
    """The word of a value that is sure to be one kind of number."""
    found = value.as_variable()
    if not isinstance(found, Scalar):
        raise TypeError(f"{value.describe()} is not one kind of number")
    return found.word


def is_true(c: Context, value: Value) -> Word:
    return word_of(truth(c, value))


def is_constant(value: Value, expected: object) -> bool:
    return isinstance(value, Constant) and value.value is expected
