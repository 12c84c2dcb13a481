"""The methods and properties of objects whose class shows only as the turn runs.

The classes that the model's modules name are the candidates. The turn tests for each in turn.
"""

import types
from collections.abc import Callable

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import Context
from swarmcore.compiler.core.ir import i64
from swarmcore.compiler.core.paths import Path
from swarmcore.compiler.core.values import Value
from swarmcore.compiler.language import attributes, externals, objects
from swarmcore.compiler.language.notes import Object
from swarmcore.model.agents.agent import Agent
from swarmcore.model.agents.handle import Handle
from swarmcore.model.world import World

MOST_CANDIDATES = 4


def _classes(c: Context) -> list[type]:
    if c.facts.classes is None:
        users = c.kind.cls, c.kind.actions_class, type(c.engine.world)
        members = [each for cls in users for base in cls.__mro__ for each in vars(base).values()]
        modules = {id(each.__globals__): each.__globals__ for each in members if _is_own(each)}
        c.facts.classes = [
            cls
            for module in modules.values()
            for cls in list(module.values())
            if issubclass(type(cls), type) and not issubclass(cls, Agent | Handle | World)
        ]
    return c.facts.classes


def _is_own(function: object) -> bool:
    return type(function) is types.FunctionType and not externals.is_library(function)


def _candidates(c: Context, name: str, how: type) -> list[Path]:
    found: dict[object, Path] = {}
    for cls in _classes(c):
        member = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
        if type(member) is how and _is_own(member.fget if type(member) is property else member):
            found.setdefault(member, attributes.class_member(c, cls, name))
    return list(found.values())[:MOST_CANDIDATES]


def _member(
    c: Context, owner: Object, name: str, paths: list[Path], otherwise: Callable[[], Value]
) -> Value:
    if not paths:
        return otherwise()
    has_it = c.operate("has_member", owner.address, c.address_of(name), c.found(paths[0]))
    return c.branch(
        c.ir.compare("ne", has_it, i64(0)),
        lambda: attributes.bound(c, paths[0], owner, name),
        lambda: _member(c, owner, name, paths[1:], otherwise),
    )


@protocols.attribute.on(Object)
def _attribute(c: Context, owner: Object, name: str) -> Value:
    paths = _candidates(c, name, property)
    return _member(c, owner, name, paths, lambda: objects.plain_attribute(c, owner, name))


@protocols.method.on(Object)
def _method(c: Context, owner: Object, name: str) -> Value:
    paths = _candidates(c, name, types.FunctionType)

    def of_container() -> Value:
        if paths and name not in objects.METHODS:
            c.stop(f"the method `{name}` of an object of a class that the model does not name")
        return objects.container_method(c, owner, name)

    return _member(c, owner, name, paths, of_container)


@protocols.call.on(Object)
def _call(c: Context, owner: Object, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    paths = _candidates(c, "__call__", types.FunctionType)
    method = _member(c, owner, "__call__", paths, lambda: protocols.call.refuse(c, owner))
    return protocols.call(c, method, arguments, keywords)
