"""The engine knows a rule by its code, since a method or a lambda is a new object each time."""

import functools
import inspect
import types
from typing import Any

from swarmcore.kernel.errors import InputError


class Rule:
    """Each rule has a subclass, under which its kernels and its costs are kept."""

    __slots__ = ()
    code: types.CodeType | None = None


def function_in(rule: Any) -> Any:
    """What a method or a partial calls."""
    while isinstance(rule, functools.partial | types.MethodType):
        rule = rule.func if isinstance(rule, functools.partial) else rule.__func__
    return rule


def class_of(rule: Any) -> type[Rule]:
    function = rule if type(rule) is types.FunctionType else function_in(rule)
    if type(function) is types.FunctionType:
        return _class_of(function.__name__, function.__code__, function.__code__.co_filename)
    if not callable(rule) or isinstance(rule, type):
        raise InputError(
            f"the rule is {rule!r:.80}; give a function of `me`, or a method of the State or of "
            "the world, without calling it"
        )
    if hasattr(function, "__rule__"):
        raise InputError(f"{function.__name__} is an action; write the rule as a function of `me`")
    return _class_of(getattr(function, "__name__", type(function).__name__), None, None)


@functools.lru_cache(maxsize=1024)
def _class_of(name: str, code: types.CodeType | None, file: str | None) -> type[Rule]:
    if code is not None and code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
        raise InputError(
            f"the rule {code.co_name} has `yield` or `async`, so a call would not run it; write a "
            "plain function"
        )
    return type(name, (Rule,), {"__slots__": (), "code": code})
