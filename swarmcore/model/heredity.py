"""What a newborn Python agent remembers."""

import copy
from collections.abc import Callable, Collection, Mapping


def young_of(
    parent: object,
    factory: Callable[[], object],
    inherit: bool | Collection[str],
    memory: Mapping[str, object] | None,
) -> object:
    """Make the young: a copy of its parent, or a fresh agent with some of its attributes."""
    if inherit is True:
        young = copy.deepcopy(parent)
    else:
        young = factory()
        for name in inherit or ():
            setattr(young, name, copy.deepcopy(getattr(parent, name)))
    for name, value in (memory or {}).items():
        setattr(young, name, copy.deepcopy(value))
    return young
