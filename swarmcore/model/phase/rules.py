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
    if not callable(rule) or isinstance(rule, type):
        raise InputError(
            f"the rule is {rule!r:.80}; give a function of `me`, or a method of the State or of "
            "the world, without calling it"
        )
    function = function_in(rule)
    if hasattr(function, "__rule__"):
        raise InputError(f"{function.__name__} is an action; write the rule as a function of `me`")
    code = getattr(function, "__code__", None)
    if code is not None and code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
        raise InputError(
            f"the rule {code.co_name} has `yield` or `async`, so a call would not run it; write a "
            "plain function"
        )
    name = getattr(function, "__name__", type(function).__name__)
    return _class_of(name, code, code and code.co_filename)


@functools.lru_cache(maxsize=1024)
def _class_of(name: str, code: types.CodeType | None, file: str | None) -> type[Rule]:
    return type(name, (Rule,), {"__slots__": (), "code": code})
