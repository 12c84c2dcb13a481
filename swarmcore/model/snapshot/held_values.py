"""Saved values that are also held by something which `setup()` makes again.

A closure, a part or a `transient` helper may hold one of the world's lists or arrays. A load gives
the world a new one, so each such place is noted, and is given the new one too. The variables of a
closure that the world keeps are state in their own right.
"""

import functools
import inspect
import logging
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from swarmcore.kernel.errors import StateError
from swarmcore.model.context import context_of
from swarmcore.model.snapshot.array_memory import owner_of
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import Tree
from swarmcore.model.snapshot.known_classes import conversion_for
from swarmcore.model.snapshot.pydantic_models import MISSING
from swarmcore.model.snapshot.references import References
from swarmcore.model.world import World

Path = tuple[str | int, ...]  # from the name of an attribute or part, through keys and names
DEEPEST, MOST_PLACES = 6, 20_000  # of the search, for each attribute or part
_UNCHANGING = (type(None), bool, int, float, str, bytes, type, types.ModuleType, logging.Logger)


def _holders(world: World) -> dict[str, Any]:
    context = context_of(world)
    functions = {name: f for name, f in context.declared.items() if inspect.isfunction(f)}
    transient = {name: getattr(world, name, None) for name in world.transient}
    return (
        {f"the part {name}": part for name, part in context.parts.items()} | functions | transient
    )


def _inside(holder: Any) -> Mapping[Any, Any]:
    cls = type(holder)
    if cls in (list, tuple):
        return dict(enumerate(holder[:MOST_PLACES]))
    if isinstance(holder, dict):
        return holder
    if cls is types.FunctionType:
        return {name: cell.cell_contents for name, cell in _cells(holder).items()}
    if cls is functools.partial:
        return {"func": holder.func, "args": holder.args, "keywords": holder.keywords}
    if inspect.isroutine(holder):
        return {"__self__": getattr(holder, "__self__", None)}
    if cls.__module__.startswith("swarmcore") or conversion_for(cls) is not None:
        return {}
    return getattr(holder, "__dict__", {})


def _cells(function: Any) -> dict[str, types.CellType]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell for name, cell in cells if cell != types.CellType()}  # those with a value


def encode(world: World, references: References, encoder: Encoder, saved: set[int]) -> list[Tree]:
    """Pairs of a path and its value. `saved` has the ids of the values that the state holds."""
    found: list[Tree] = []
    for name, holder in _holders(world).items():
        pending: list[tuple[Path, Any, bool]] = [((name,), holder, False)]
        met: set[int] = set()
        while pending and len(met) < MOST_PLACES:
            path, value, is_variable = pending.pop()
            is_root = len(path) == 1 and name not in world.transient
            if not is_root and id(value) in references.names and not inspect.isfunction(value):
                continue
            owner = owner_of(value) if type(value) is np.ndarray else value
            is_saved = not isinstance(value, (*_UNCHANGING, tuple)) and id(owner) in saved
            is_view = owner is not value and id(owner) in references.names
            if (
                not is_root
                and not inspect.isroutine(value)
                and (is_variable or is_saved or is_view)
            ):
                where = f"what {name} holds as {path[-1]}"
                steps = ["tuple", *path]
                tree = encoder.attempt(functools.partial(encoder.encode, value, where))
                if tree is not MISSING:
                    found.append([steps, tree])
                    continue
                if is_variable and isinstance(value, Iterator):
                    raise StateError(f"cannot save {where}: it is {value!r:.80}; keep a number")
            if isinstance(value, _UNCHANGING) or id(value) in met or len(path) > DEEPEST:
                continue
            met.add(id(value))
            are_variables = (is_root or is_variable) and inspect.isfunction(value)
            pending += [
                ((*path, key), item, are_variables)
                for key, item in list(_inside(value).items())[:MOST_PLACES]
                if type(key) in (str, int) and (are_variables or not isinstance(item, _UNCHANGING))
            ]
    return found


def restore(world: World, held: Mapping[Path, Any]) -> None:
    """A place that `setup()` has not made again is passed over."""
    holders = _holders(world) if held else {}
    for (name, *path), value in held.items():
        if name in holders:
            holders[name] = made = _with_value(holders[name], path, value)
            if name in world.transient and name in vars(world):
                vars(world)[name] = made


def _with_value(holder: Any, path: list[Any], value: Any) -> Any:
    """The holder, or a new one in place of one that cannot change."""
    if not path:
        return value
    key, inside, cls = path[0], _inside(holder), type(holder)
    if key not in inside or (item := _with_value(inside[key], path[1:], value)) is inside[key]:
        return holder
    if cls is tuple:
        return (*holder[:key], item, *holder[key + 1 :])
    if cls is types.FunctionType:
        _cells(holder)[key].cell_contents = item
    elif cls is functools.partial:
        parts = {**inside, key: item}
        return functools.partial(parts["func"], *parts["args"], **parts["keywords"])
    elif inspect.isroutine(holder):
        return getattr(item, holder.__name__)
    else:
        (holder if cls is list else inside)[key] = item  # type: ignore[index]
    return holder
