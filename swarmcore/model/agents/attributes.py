"""The own attributes of a world or agent, which are its state."""

import functools
from collections.abc import Mapping
from typing import Any


@functools.lru_cache(maxsize=256)
def slots_of(cls: type) -> tuple[str, ...]:
    return tuple(
        name
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if type(member).__name__ == "member_descriptor"
    )


def has_own_state(cls: type) -> bool:
    """Whether a class says itself how its objects are saved."""
    return callable(getattr(cls, "state", None)) and callable(getattr(cls, "restore", None))


def attributes_of(owner: Any, as_set: bool = False) -> dict[str, Any]:
    """An object's attributes, without those listed in `transient`.

    They are in the order of their names, or with `as_set` in that in which they were first set.
    """
    found = dict(getattr(owner, "__dict__", ()))
    for name in slots_of(owner.__class__):
        if hasattr(owner, name):
            found[name] = getattr(owner, name)
    for name in getattr(type(owner), "transient", ()):
        found.pop(name, None)
    return found if as_set else dict(sorted(found.items()))


def set_attributes(owner: Any, values: Mapping[str, Any]) -> None:
    """Replace an object's attributes. No property or __setattr__ runs on stored data."""
    slots = slots_of(owner.__class__)
    for name in attributes_of(owner).keys() - values.keys():
        object.__delattr__(owner, name)
    for name, value in values.items():
        if name in slots:
            object.__setattr__(owner, name, value)
        else:
            vars(owner)[name] = value


def state_of(owner: Any) -> Any:
    return owner.state() if has_own_state(type(owner)) else attributes_of(owner)


def restore_to(owner: Any, state: Any) -> None:
    if has_own_state(type(owner)):
        owner.restore(state)
    else:
        set_attributes(owner, state)
