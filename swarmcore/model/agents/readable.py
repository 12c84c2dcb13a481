"""Actions with a property for each column that their State has declared readable."""

import functools
from typing import Any

from swarmcore.model.agents.actions import Actions, BatchActions
from swarmcore.model.agents.handle import action
from swarmcore.model.agents.state import Slotted, State, readable_columns

__inline__ = True  # the compiler reads these functions as it does a model's own


def _getter(name: str) -> Any:
    def read(actions: Any, me: Any) -> Any:
        return getattr(me, name)

    return read


def _batch_getter(name: str) -> Any:
    def read(actions: Any, me: Any) -> Any:
        values = getattr(me, name).copy()
        values.flags.writeable = False
        return values

    return read


@functools.lru_cache(maxsize=256)
def with_readable_columns(actions: type, state: type[State]) -> type:
    """A member that the Actions have themselves goes before a column of its name."""
    names = [name for name in readable_columns(state) if not hasattr(actions, name)]
    if not names or not issubclass(actions, Actions | BatchActions):
        return actions
    getter = _getter if issubclass(actions, Actions) else _batch_getter
    members = {name: property(action(getter(name))) for name in names}
    return Slotted(actions.__name__, (actions,), members | {"__module__": actions.__module__})
