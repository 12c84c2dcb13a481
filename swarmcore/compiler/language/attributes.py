"""Python's look-up of attributes, on objects, classes, modules, enums and named tuples.

Each step of a look-up is checked again before every phase, so a method or a global that is replaced
while the simulation runs takes effect just as in the interpreter.
"""

import enum
import functools
import types
from collections.abc import Callable
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.paths import Path
from swarmcore.compiler.core.protocols import Builtin, attribute, call
from swarmcore.compiler.core.values import Constant, Same, Tuple, Value, constant
from swarmcore.compiler.language import advice, objects
from swarmcore.compiler.language.containers import iterators, list_methods
from swarmcore.compiler.language.externals import External, Method, getter, read
from swarmcore.compiler.language.notes import Object
from swarmcore.model.agents.agent import Agent
from swarmcore.model.native.inputs import Absent, Fetch

#: For descriptors that compile in a way of their own, by the descriptor or by its class. A handler
#: takes the context, the path to the descriptor, the owner and the name.
DESCRIPTORS: dict[Same, Callable[[Context, Path, Any, str], Value]] = {}
_STRING_METHODS = {
    "startswith",
    "endswith",
    "lower",
    "upper",
    "strip",
    "title",
    "format",
    "replace",
}


class Super(Value):
    described = "super()"
    after: type
    cls: type
    owner: Value


def read_ahead(c: Context, path: Path, owner: External, name: str) -> Value:
    """For DESCRIPTORS: one of the engine's, whose value cannot change during a turn."""
    return read(c, owner.path.child(Fetch.CALL, getter(name)))


def class_member(c: Context, cls: type | Path, name: str) -> Path:
    """As it stands in a class or its bases."""
    return (cls if isinstance(cls, Path) else c.steps.given(cls)).child(Fetch.CLASS_ATTRIBUTE, name)


def overrides_look_up(c: Context, cls: type | Path, hook: str) -> bool:
    return not isinstance(c.steps[class_member(c, cls, hook)].found, types.WrapperDescriptorType)


def is_data_descriptor(member: object) -> bool:
    return hasattr(type(member), "__set__") or hasattr(type(member), "__delete__")


def _has_plain_look_up(c: Context, member: Path, owner: Value) -> bool:
    """Whether an attribute that is neither the object's own nor its class's does not exist."""
    if member.how != Fetch.CLASS_ATTRIBUTE or member.parent is None or isinstance(owner, Constant):
        return False
    first, last = (
        c.steps.same(class_member(c, member.parent, hook))
        for hook in ("__getattribute__", "__getattr__")
    )
    return first is vars(object)["__getattribute__"] and last is Absent


def found_or(
    c: Context, owner: Value, name: str, found: Callable[[Value], Value], default: Value
) -> Value:
    """An attribute that may not exist. Where that is not sure, the turn stops."""

    def look(one: Value, leave: Any) -> None:
        before, c.if_absent = c.if_absent, {(one, name): lambda: leave(default)}
        try:
            value = attribute(c, one, name)
        finally:
            c.if_absent = before
        leave(found(value))

    return c.split(owner, lambda one: c.search(functools.partial(look, one), lambda: None))


def bound(c: Context, path: Path, owner: Value, name: str) -> Value:
    """What a member of its class gives for an object."""
    member = c.steps[path].found
    if member is Absent:
        c.steps.same(path)
        if (owner, name) in c.if_absent and _has_plain_look_up(c, path, owner):
            c.if_absent[owner, name]()
        c.stop(f"the attribute `{name}`, which does not exist yet")
    if Same(member) in DESCRIPTORS:
        return DESCRIPTORS[Same(c.steps.same(path))](c, path, owner, name)
    if Same(type(member)) in DESCRIPTORS:
        return DESCRIPTORS[Same(type(member))](c, path, owner, name)
    if type(member) is types.FunctionType:
        return Method(read(c, path), owner)
    if type(member) is property and member.fget is not None:
        fget = path.child(Fetch.CALL, getter("fget"))
        cls = type(c.steps[fget].found)
        if cls is not types.FunctionType and Same(cls) not in DESCRIPTORS:
            return call(c, read(c, fget), [owner], {})
        return call(c, bound(c, fget, owner, name), [], {})
    if type(member) in (staticmethod, classmethod):
        function = read(c, path.child(Fetch.CALL, getter("__func__")))
        is_static = type(member) is staticmethod
        return function if is_static else Method(function, protocols.class_of(c, owner))
    if hasattr(type(member), "__get__") and callable(member):
        advice.refuse_call(c, member, getattr(owner, "cls", None))
    if hasattr(type(member), "__get__"):
        c.stop(f"`{name}`, which is a {type(member).__name__}", "use a plain method or attribute")
    if c.is_marked("assigned", name) and path.parent and path.how == Fetch.CLASS_ATTRIBUTE:
        return objects.object_attribute(c, Object(False, c.found(path.parent)), name)
    return read(c, path)


@attribute.on(External)
def _of_object(c: Context, value: External, name: str) -> Value:
    found, path = c.steps[value.path].found, class_member(c, value.cls, name)
    if isinstance(found, Agent):
        c.stop("another agent's own object", "keep what others need in a visible column")
    if overrides_look_up(c, value.cls, "__getattribute__"):
        attribute.refuse(c, value, name)
    member = c.steps[path].found
    is_slot = type(member) is types.MemberDescriptorType
    if is_data_descriptor(member) and not is_slot:
        return bound(c, path, value, name)
    if c.is_marked("assigned", name):
        return objects.object_attribute(c, Object(False, c.found(value.path)), name)
    if is_slot:
        own = value.path.child(Fetch.CALL, _slot_reader(name))
    elif value.cls.__dictoffset__:
        own = value.path.child(Fetch.OWN_ATTRIBUTE, name)
    else:
        return bound(c, path, value, name)
    if c.steps[own].found is not Absent:
        return read(c, own)
    c.steps.same(own)
    return bound(c, path, value, name)


@functools.cache
def _slot_reader(name: str) -> Callable[[object], object]:
    def read_slot(owner: object) -> object:
        try:
            return object.__getattribute__(owner, name)
        except AttributeError:
            return Absent

    return read_slot


@protocols.set_attribute.on(External)
def _set_on_object(c: Context, value: External, name: str, new: Value) -> None:
    objects.set_object_attribute(c, Object(False, c.found(value.path)), name, new)


@protocols.set_attribute.on(Constant)
def _set_on_constant(c: Context, value: Constant, name: str, new: Value) -> None:
    objects.set_object_attribute(c, Object(False, c.address_of(value.value)), name, new)


@protocols.truth.on(External)
def _truth(c: Context, value: External) -> Value:
    for hook in ("__bool__", "__len__"):
        if c.steps.same(class_member(c, value.cls, hook)) is not Absent:
            protocols.truth.refuse(c, value)
    return constant(True)


protocols.truth.on(Method)(protocols.always_true)


@attribute.on(Constant)
def _of_constant(c: Context, value: Constant, name: str) -> Value:
    found = value.value
    if isinstance(found, types.ModuleType):
        return _of_module(c, found, name)
    if isinstance(found, type):
        return _of_class(c, value, name)
    if isinstance(found, enum.Enum):
        return _of_member(c, value, name)
    if type(found) is str and name in _STRING_METHODS:
        return Builtin(_string_method(name), value)
    if type(found) is str and name == "join":
        return Builtin(_join, value)
    attribute.refuse(c, value, name)


def _join(c: Context, separator: Value, parts: Value, /) -> Value:
    return objects.call_pure(c, str.join, separator, iterators.listed(c, parts))


@functools.cache
def _string_method(name: str) -> protocols.Handler:
    return lambda c, text, /, *given: objects.call_pure(c, getattr(str, name), text, *given)


def _of_module(c: Context, module: types.ModuleType, name: str) -> Value:
    if c.is_marked("assigned", name):
        return protocols.item(c, Object(False, c.address_of(vars(module))), constant(name))
    path = c.steps.given(module).child(Fetch.OWN_ATTRIBUTE, name)
    if c.steps[path].found is Absent:
        c.stop(f"`{module.__name__}.{name}`", f"write `from {module.__name__} import {name}`")
    return read(c, path)


def _of_class(c: Context, value: Constant, name: str) -> Value:
    cls = value.value
    if type(cls) is enum.EnumType and name in cls.__members__:
        return constant(cls[name])
    if name == "__name__":
        return constant(cls.__name__)
    if Same(shared := _BY_NAME.get((cls, name))) in protocols.FUNCTIONS:
        return constant(shared)
    path = class_member(c, cls, name)
    member = c.steps[path].found
    if hasattr(type(cls), name) or overrides_look_up(c, type(cls), "__getattribute__"):
        attribute.refuse(c, value, name)
    if type(member) is classmethod:
        return Method(read(c, path.child(Fetch.CALL, getter("__func__"))), value)
    if type(member) is types.FunctionType:
        return read(c, path)
    if type(member) is not staticmethod and hasattr(type(member), "__get__"):
        attribute.refuse(c, value, name)
    return bound(c, path, value, name)


#: Each look-up of these gives another object.
_BY_NAME = {(dict, "fromkeys"): (FROM_KEYS := dict.fromkeys)}


def _of_member(c: Context, value: Constant, name: str) -> Value:
    member, path = value.value, class_member(c, type(value.value), name)
    if name in ("name", "value") and type(c.steps[path].found) is enum.property:
        return read(c, c.steps.given(member).child(Fetch.OWN_ATTRIBUTE, f"_{name}_"))
    if name in vars(member):
        return _of_object(c, External(c.steps.given(member), type(member)), name)
    return bound(c, path, value, name)


@attribute.on(Tuple)
def _of_tuple(c: Context, value: Tuple, name: str) -> Value:
    fields: tuple[str, ...] = getattr(value.cls, "_fields", ())
    path = class_member(c, value.cls, name)
    member = c.steps[path].found
    if name in fields and type(member).__name__ == "_tuplegetter":
        return value.items[fields.index(name)]
    if name in ("index", "count") and member is vars(tuple)[name]:
        return list_methods.LIST.get(c, value, name)
    if name == "_replace" and getattr(member, "__module__", None) == "collections":
        return Builtin(_replace, value)
    return bound(c, path, value, name)


def _replace(c: Context, value: Tuple, /, **changes: Value) -> Value:
    fields: tuple[str, ...] = getattr(value.cls, "_fields", ())
    if changes.keys() - set(fields):
        c.stop(WOULD_RAISE)
    return value.but(items=[changes.get(*pair) for pair in zip(fields, value.items, strict=True)])


@functools.lru_cache(maxsize=1024)
def _inherited(after: type, name: str) -> Callable[[type], object]:
    def find(cls: type) -> object:
        bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after in cls.__mro__ else ()
        return next((vars(base)[name] for base in bases if name in vars(base)), Absent)

    return find


@attribute.on(Super)
def _of_super(c: Context, value: Super, name: str) -> Value:
    path = c.steps.given(value.cls).child(Fetch.CALL, _inherited(value.after, name))
    if c.is_marked("assigned", name):
        attribute.refuse(c, value, name)
    return bound(c, path, value.owner, name)


@call.on(Method)
def _call_method(
    c: Context, f: Method, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    return call(c, f.function, [f.owner, *arguments], keywords)
