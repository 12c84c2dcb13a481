"""Observations and choices with a row for each learner: arrays, or dicts and tuples of them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from swarmcore.kernel.errors import InputError

ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def map_arrays(change: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Call `change` with the arrays that stand at the same place in each argument."""
    if isinstance(first, dict):
        return {k: map_arrays(change, first[k], *(each[k] for each in others)) for k in first}
    if isinstance(first, tuple):
        return tuple(map_arrays(change, *parts) for parts in zip(first, *others, strict=True))
    return change(first, *others)


def blank_rows(space: Space[Any], count: int) -> Any:
    """Zeros, or the nearest values that the space has."""
    if isinstance(space, spaces.Dict):
        return {key: blank_rows(part, count) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(blank_rows(part, count) for part in space)
    if not isinstance(space, ARRAY_SPACES):
        raise InputError(
            f"the values of {space!r:.80} are no arrays; give a Box, Discrete, MultiDiscrete or "
            "MultiBinary space, or a Dict or Tuple of those"
        )
    is_box = isinstance(space, spaces.Box)
    blank = np.clip(0, space.low, space.high) if is_box else getattr(space, "start", 0)  # type: ignore[union-attr]
    return np.full((count, *(space.shape or ())), blank, space.dtype)


def read_rows(space: Space[Any], value: Any, count: int, what: str) -> Any:
    """`count` values of a space as arrays, with their shapes checked. `what` names them."""
    if isinstance(space, spaces.Dict):
        if not (isinstance(value, Mapping) and value.keys() == space.keys()):
            raise InputError(f"{what} are {value!r:.80}; give a dict of {list(space.keys())}")
        return {k: read_rows(part, value[k], count, f"{what} {k!r}") for k, part in space.items()}
    if isinstance(space, spaces.Tuple):
        if not (isinstance(value, tuple | list) and len(value) == len(space)):
            raise InputError(f"{what} are {value!r:.80}; give a tuple of {len(space)} arrays")
        return tuple(read_rows(*pair, count, what) for pair in zip(space, value, strict=True))
    shape = (count, *(space.shape or ()))
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{what} differ in length; give numbers of shape {shape}") from None
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"{what} have shape {array.shape} and type {array.dtype}; give numbers of shape "
            f"{shape}, with a row for each learner"
        )
    return array


def whole_rows(space: Space[Any], rows: Any, what: str) -> Any:
    """Rows that `read_rows` gave, with those of each discrete space checked and made integers.

    As an index, a -1 would otherwise pick the last choice, and an observed 0.7 would become 0.
    """
    if isinstance(space, spaces.Box):
        return rows
    if isinstance(space, spaces.Dict):
        return {k: whole_rows(part, rows[k], f"{what} {k!r}") for k, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(whole_rows(*pair, what) for pair in zip(space, rows, strict=True))
    start = getattr(space, "start", 0)
    count = space.n if isinstance(space, spaces.Discrete) else getattr(space, "nvec", 2)
    fits = (rows >= start) & (rows < start + count)
    if rows.dtype.kind == "f":
        fits &= rows == np.floor(rows)
    if not fits.all():
        raise InputError(f"{what} include {rows[~fits][0]}; give values of {space!r:.80}")
    return rows.astype(space.dtype) if rows.dtype.kind == "f" else rows
