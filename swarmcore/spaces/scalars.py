"""Checks of the single values that ranges and spaces are given. They need no NumPy."""

import operator
from collections.abc import Sequence
from numbers import Real
from reprlib import repr as brief
from typing import Any

from swarmcore.kernel.errors import InputError

MAX_CELLS = 2**31 - 1


def read_whole(value: Any, name: str, low: int, high: int = MAX_CELLS) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or not low <= number <= high:
        raise InputError(f"{name} is {shown(value)}; give a whole number from {low:,} to {high:,}")
    return number


def read_real(value: Any, name: str, high: int) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value <= high:
        raise InputError(f"{name} is {shown(value)}; give a number from 0 to {high:,}")
    return float(value)


def is_flag(value: Any) -> bool:
    return isinstance(value, bool) or (getattr(value, "shape", None) == () and value.dtype == bool)


def read_flag(value: Any, name: str) -> bool:
    if is_flag(value):
        return bool(value)
    raise InputError(f"{name} is {shown(value)}; give True or False")


def read_wrap(wrap: Any, dims: int) -> tuple[bool, ...]:
    """A flag for each axis, from one for all of them or one for each."""
    if is_flag(wrap):
        return (bool(wrap),) * dims
    is_list = isinstance(wrap, Sequence) or getattr(wrap, "ndim", None) == 1
    if is_list and len(wrap) == dims and all(map(is_flag, wrap)):
        return tuple(map(bool, wrap))
    raise InputError(
        f"wrap is {shown(wrap)}; give True or False, or one of them for each of the {dims} axes, "
        f"as in {(True, False, False)[:dims]}"
    )


def short_wrap(flags: tuple[bool, ...]) -> bool | tuple[bool, ...]:
    """One flag if all axes agree. Either form is true if any axis wraps."""
    return flags[0] if len(set(flags)) == 1 else flags


def describe_wrap(flags: tuple[bool, ...]) -> list[str]:
    """The note, if any, for the repr of a space."""
    axes = " and ".join(axis for axis, wraps in zip("xyz", flags, strict=False) if wraps)
    return ["wrapped"] if all(flags) else [f"wrapped along {axes}"] if axes else []


def shown(value: object) -> str:
    try:
        return brief(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "enormous"
