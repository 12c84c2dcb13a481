"""The names that JuPedSim has deprecated, which older scripts still use."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from swarmcore_crowd.jupedsim.reporting import warn

C = TypeVar("C", bound=type)


def deprecated_property(old: str, new: str) -> property:
    def read(self: object) -> Any:
        warn(f"{old} is deprecated; use {new}", DeprecationWarning)
        return getattr(self, new)

    def write(self: object, value: Any) -> None:
        warn(f"{old} is deprecated; use {new}", DeprecationWarning)
        setattr(self, new, value)

    return property(read, write, doc=f"The old name of `{new}`.")


def deprecated_names(**new_names: str) -> Callable[[C], C]:
    """Let a dataclass take old names, as keywords and as attributes."""

    def decorate(cls: Any) -> Any:
        plain, signature = cls.__init__, inspect.signature(cls.__init__)

        @functools.wraps(plain)
        def init(self: object, *values: Any, **named: Any) -> None:
            for old, new in new_names.items():
                if old in named and (value := named.pop(old)) is not None:
                    warn(f"{old} is deprecated; use {new}", DeprecationWarning)
                    named[new] = value
            plain(self, *values, **named)

        extra = [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in new_names
        ]
        vars(init)["__signature__"] = signature.replace(
            parameters=[*signature.parameters.values(), *extra]
        )
        cls.__init__ = init
        for old, new in new_names.items():
            setattr(cls, old, deprecated_property(old, new))
        return cls

    return decorate
