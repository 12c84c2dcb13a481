"""Declaring the columns that a world keeps for each agent."""

import enum
import functools
import inspect
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.codings import Categories, Coding, OptionalInt, Ref, Reference

T = TypeVar("T")


@dataclass(frozen=True)
class ColumnSpec:
    """One declared column. If its type is a Coding, its default is a code."""

    name: str
    type: "type | Coding"
    default: float
    visible: bool = False

    @property
    def coding(self) -> Coding | None:
        return self.type if isinstance(self.type, Coding) else None


@dataclass(frozen=True)
class _Visible:
    default: Any


def visible(default: T) -> T:
    """Mark a column of a State as one that neighbours can read."""
    return typing.cast(T, _Visible(default))


_UNTYPED = (_Visible, int, float, enum.Enum)  # of attributes that look like columns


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
    """The columns that a world keeps for each agent: int, float, bool, categories and references.

    The `me` of a rule or an action is one row of it, with the agent's exact senses and requests.
    `class Purse(sc.State, readable=True)` lets agents read their own columns as `actions.money`;
    names in the place of True let them read those alone. `added=` names the columns that older
    checkpoints lack, and that then take their defaults.

    Two more are only for the viewer. `inner=` names columns that it leaves out, or is True for all
    that this class declares. `labels={"urgency": ["urgent", "routine"]}` names a column's 0, 1...
    """

    _readable = typing.cast(bool | tuple[str, ...], False)  # an annotation would look like a column
    _added = typing.cast(tuple[str, ...], ())
    _inner = typing.cast(tuple[str, ...], ())
    _labels = typing.cast(Mapping[str, Sequence[str]], {})

    def __init_subclass__(
        cls,
        readable: bool | Iterable[str] | None = None,
        added: Iterable[str] = (),
        inner: bool | Iterable[str] = False,
        labels: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init_subclass__()
        cls._inner, cls._labels = _read_inner(cls, inner), _read_labels(cls, labels)
        cls._added = (added,) if isinstance(added, str) else tuple(added)
        if isinstance(readable, bool):
            cls._readable = readable
        elif readable is not None:
            cls._readable = (readable,) if isinstance(readable, str) else tuple(readable)


def _read_inner(state: type, inner: bool | Iterable[str]) -> tuple[str, ...]:
    if isinstance(inner, bool):
        return tuple(inspect.get_annotations(state)) if inner else ()
    names = tuple(inner) if isinstance(inner, Iterable) and not isinstance(inner, str) else (inner,)
    _check_declared(state, "inner", names)
    return names


def _read_labels(
    state: type, labels: Mapping[str, Sequence[str]] | None
) -> dict[str, Sequence[str]]:
    if labels is None:
        return {}
    if not (
        isinstance(labels, Mapping) and all(isinstance(v, list | tuple) for v in labels.values())
    ):
        raise InputError(
            f"{state.__name__}, labels is {labels!r:.80}; give a dict with a list of names for "
            "each column"
        )
    _check_declared(state, "labels", labels)
    return {column: tuple(map(str, names)) for column, names in labels.items()}


def _check_declared(state: type, option: str, names: Iterable[object]) -> None:
    """It reads no type, since one may name a class that comes later."""
    bases = state.__mro__[: state.__mro__.index(State)]
    declared = [name for base in bases for name in inspect.get_annotations(base)]
    for name in names:
        if name not in declared:
            raise InputError(f"{state.__name__}, {option}: {unknown('column', name, declared)}")


def inner_columns(state: type[State]) -> set[str]:
    """Those that the viewer leaves out."""
    return {name for base in state.__mro__ for name in vars(base).get("_inner", ())}


def column_labels(state: type[State]) -> dict[str, Sequence[str]]:
    """The names that the viewer shows for a column's 0, 1, 2 and so on."""
    own = (vars(base).get("_labels", {}) for base in reversed(state.__mro__))
    return {column: names for labels in own for column, names in labels.items()}


def readable_columns(state: type[State]) -> list[str]:
    """Those that agents may read of themselves."""
    names, chosen = [field.name for field in fields_of(state)], state._readable  # noqa: SLF001
    if isinstance(chosen, bool):
        return names if chosen else []
    for name in chosen:
        if name not in names:
            raise InputError(f"{state.__name__}, readable: {unknown('column', name, names)}")
    return list(chosen)


def added_columns(state: type[State]) -> list[ColumnSpec]:
    """Those that a checkpoint may lack."""
    fields = {field.name: field for field in fields_of(state)}
    names = [name for base in state.__mro__ for name in vars(base).get("_added", ())]
    for name in names:
        if name not in fields:
            raise InputError(f"{state.__name__}, added: {unknown('column', name, fields)}")
    return [fields[name] for name in names]


@functools.lru_cache(maxsize=256)
def fields_of(state: type) -> tuple[ColumnSpec, ...]:
    """The columns that a State class declares, those of its bases first."""
    if not (isinstance(state, type) and issubclass(state, State)):
        raise InputError(f"{state!r} is not a subclass of sc.State; declare the columns in one")
    hints = _hints(state)
    bases = state.__mro__[: state.__mro__.index(State)]
    for base in bases:
        for name, value in vars(base).items():
            if name not in hints and name[0] != "_" and isinstance(value, _UNTYPED):
                raise InputError(
                    f"{base.__name__}.{name} has no type; write `{name}: float = ...` for a "
                    "column, or annotate it as ClassVar"
                )
    fields = []
    for name, hint in hints.items():
        if hint is ClassVar or typing.get_origin(hint) is ClassVar:
            continue
        coding = None if hint in (int, float, bool) else _coding_of(hint)
        if coding is None and hint not in (int, float, bool):
            raise InputError(
                f"{state.__name__}.{name} is {hint!r}; a column holds int, float, bool, an Enum, a "
                "Literal, `sc.Ref | None` or `int | None`. For text, list the words in a Literal; "
                "keep other things in the world, in a dict by id"
            )
        has_default = any(name in vars(base) for base in bases)
        default: Any = getattr(state, name) if has_default else _first_value(coding)
        shown = isinstance(default, _Visible)
        default = default.default if shown else default
        if coding is not None:
            hint, default = coding, coding.encode(default, name)
        fields.append(ColumnSpec(name, hint, default, shown))
    return tuple(fields)


def _first_value(coding: Coding | None) -> Any:
    """The default of a column that has none."""
    if isinstance(coding, Categories) and coding.none is None:
        return coding.values[0]
    return 0 if coding is None else None


def _coding_of(hint: Any) -> Coding | None:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    parts = typing.get_args(hint) if is_union else (hint,)
    if set(parts) - {type(None)} == {Ref}:
        return Reference()
    if set(parts) == {int, type(None)}:
        return OptionalInt()
    values: list[Any] = []
    for part in parts:
        if typing.get_origin(part) is Literal:
            values += typing.get_args(part)
        elif isinstance(part, enum.EnumType) and not issubclass(part, enum.Flag):
            values += dict.fromkeys(typing.cast(Any, part).__members__.values())
        elif part is type(None):
            values.append(None)
        else:
            return None
    distinct = tuple(dict.fromkeys(values))
    return Categories(distinct, tuple(map(type, distinct))) if distinct else None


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
