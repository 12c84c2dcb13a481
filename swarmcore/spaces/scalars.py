"""Checks of the single values that ranges and cell spaces are given. They need no NumPy."""

import operator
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


def read_flag(value: Any, name: str) -> bool:
    if isinstance(value, bool) or (getattr(value, "shape", None) == () and value.dtype == bool):
        return bool(value)
    raise InputError(f"{name} is {shown(value)}; give True or False")


def shown(value: object) -> str:
    try:
        return brief(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "enormous"
