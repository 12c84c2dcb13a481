"""Declaring the columns that a world keeps for each agent."""

import functools
import inspect
import typing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from swarmcore.kernel.errors import InputError

T = TypeVar("T", int, float, bool)


@dataclass(frozen=True)
class ColumnSpec:
    """One declared column."""

    name: str
    type: type
    default: float
    visible: bool = False


@dataclass(frozen=True)
class _Visible:
    default: float


def visible(default: T) -> T:
    """Mark a column of a State as one that neighbours can read."""
    return typing.cast(T, _Visible(default))


class Slotted(type):
    """Gives instances no __dict__, so that a misspelt or added attribute is an error."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> "Slotted":
        return super().__new__(cls, name, bases, {"__slots__": (), **namespace}, **options)


if TYPE_CHECKING:
    # At run time `me` has the senses and requests of its population's own space.
    from swarmcore.model.cells.actions import CellShortcuts
    from swarmcore.model.continuous.senses import CarryActions, ContinuousSenses

    class _Me(CarryActions, ContinuousSenses, CellShortcuts): ...
else:
    from swarmcore.model.agents.me import Me as _Me


class State(_Me, metaclass=Slotted):
    """The columns that a world keeps for each agent: annotate them as int, float or bool.

    An action's `me` is one row of it, with the agent's exact senses and its requests.
    """


@functools.lru_cache(maxsize=256)
def fields_of(state: type) -> tuple[ColumnSpec, ...]:
    """The columns that a State class declares, those of its bases first."""
    if not (isinstance(state, type) and issubclass(state, State)):
        raise InputError(f"{state!r} is not a subclass of sc.State; declare the columns in one")
    hints = _hints(state)
    bases = state.__mro__[: state.__mro__.index(State)]
    for base in bases:
        for name, value in vars(base).items():
            if name not in hints and name[0] != "_" and isinstance(value, _Visible | int | float):
                raise InputError(
                    f"{base.__name__}.{name} has no type; write `{name}: float = ...` for a "
                    "column, or annotate it as ClassVar"
                )
    fields = []
    for name, hint in hints.items():
        if hint is ClassVar or typing.get_origin(hint) is ClassVar:
            continue
        if hint not in (int, float, bool):
            raise InputError(
                f"{state.__name__}.{name} is {hint!r}; a column holds int, float or bool. "
                "Annotate an IntEnum as int; keep other things in the world, in a dict by id"
            )
        default: Any = getattr(state, name) if any(name in vars(base) for base in bases) else 0
        shown = isinstance(default, _Visible)
        fields.append(ColumnSpec(name, hint, getattr(default, "default", default), shown))
    return tuple(fields)


def _hints(state: type) -> dict[str, Any]:
    """The annotations, without `world`: it is no column, and may name a later class."""
    hints: dict[str, Any] = {}
    for base in reversed(state.__mro__):
        own = {
            name: hint for name, hint in inspect.get_annotations(base).items() if name != "world"
        }
        holder = type(base.__name__, (), {"__annotations__": own, "__module__": base.__module__})
        hints |= typing.get_type_hints(holder, None, dict(vars(base))) if own else {}
    return hints
