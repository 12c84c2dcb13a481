"""The Python functions of a model, as far as the names in its code lead."""

import functools
import inspect
import types
from collections.abc import Iterable, Iterator
from typing import Any

from swarmcore.model.context import context_of
from swarmcore.model.snapshot.class_names import is_library
from swarmcore.model.world import World


def classes_of(world: World) -> list[type]:
    """Those of the world, its parts, its agents and their actions, other than the engine's."""
    context = context_of(world)
    classes = [type(each) for each in (world, *context.parts.values())]
    classes += [role.cls for role in context.roles.roles.values()]
    classes += [kind.actions_class for kind in context.engine.kinds]
    return [cls for cls in dict.fromkeys(classes) if not _is_engines(cls)]


def are_plugins(classes: Iterable[type]) -> bool:
    """Whether they are all from packages that are named as our plugins are."""
    return all(cls.__module__.startswith("swarmcore_") for cls in classes)


def functions_of(cls: type) -> Iterator[tuple[str, types.FunctionType]]:
    """Its methods and properties by name, and those of its bases."""
    for base in cls.__mro__:
        for name, member in () if _is_engines(base) else vars(base).items():
            if (function := _function_in(member)) is not None:
                yield name, function


def _function_in(member: Any) -> types.FunctionType | None:
    if isinstance(member, property):
        member = member.fget
    elif isinstance(member, functools.partial | functools.cached_property):
        member = member.func
    elif isinstance(member, staticmethod | classmethod):
        member = member.__func__
    if not inspect.isroutine(member) and not hasattr(type(member), "cache_info"):
        return None
    function = getattr(member, "__rule__", None) or inspect.unwrap(member)
    return function if inspect.isfunction(function) else None


def reachable(roots: Iterable[Any], world: type) -> list[types.FunctionType]:
    """The roots, and the world's methods and the model's functions and classes that they name."""
    methods: dict[str, list[types.FunctionType]] = {}
    for name, method in functions_of(world):
        methods.setdefault(name, []).append(method)
    home = world.__module__.partition(".")[0]

    def is_models(module: str | None) -> bool:
        package = (module or "builtins").partition(".")[0]
        return package == home or not is_library(package)

    found: dict[types.FunctionType, None] = {}
    pending = list(roots)
    while pending:
        function = _function_in(pending.pop())
        if function is None or function in found or _is_engines(function):
            continue
        found[function] = None
        names = [name for code in codes_in(function) for name in code.co_names]
        pending += [method for name in names for method in methods.get(name, ())]
        for value in named_values(function):
            if inspect.isclass(value) and value is not world and is_models(value.__module__):
                pending += [method for _, method in functions_of(value)]
            elif (named := _function_in(value)) is not None and is_models(named.__module__):
                pending.append(named)
    return list(found)


def named_values(function: types.FunctionType) -> list[Any]:
    """The globals that it names, and what it names in the user's modules among those."""
    names = dict.fromkeys(name for code in codes_in(function) for name in code.co_names)
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [each for each in values if inspect.ismodule(each)]
    own = [vars(each) for each in modules if not is_library(each.__name__.partition(".")[0])]
    return values + [inside[name] for inside in own for name in names if name in inside]


def codes_in(function: types.FunctionType) -> list[types.CodeType]:
    """Its own code, and that of the functions and comprehensions inside it."""
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return codes


def _is_engines(definition: Any) -> bool:
    return str(definition.__module__).partition(".")[0] in ("swarmcore", "builtins", "typing")
