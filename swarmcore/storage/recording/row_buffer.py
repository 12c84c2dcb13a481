"""Rows of plain values, gathered into columns whose types widen but never change a value.

A column's kind is "null", "bool", "int", "long" (beyond what a float holds exactly), "float" or
"text", after one "[" for each level of lists.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError

_KINDS = {type(None): "null", bool: "bool", float: "float", str: "text"}
_WIDENINGS = [("bool", "int", "float"), ("bool", "int", "long")]
_WORDS = {"bool": "booleans", "int": "integers", "long": "integers beyond 2**53", "float": "floats"}
_TAKEN = re.compile("(step|time)_*")


def column_name(name: str) -> str:
    """`step` and `time` are ours, so a world's own get an underscore."""
    return f"{name}_" if name[:4] in ("step", "time") and _TAKEN.fullmatch(name) else name


def own_name(column: str) -> str:
    """The reverse of `column_name`."""
    return column.removesuffix("_") if _TAKEN.fullmatch(column) else column


def kind_of(value: Any) -> str:
    if kind := _KINDS.get(type(value)):
        if kind == "text" and not value.isascii():
            value.encode()  # a lone surrogate must fail now, not with a whole file of rows
        return kind
    if isinstance(value, list):
        kind = "null"
        for item in value:
            kind = joined(kind, kind_of(item))
        return "[" + kind
    if not -(2**63) <= value < 2**63:
        raise ValueError("it is beyond 64 bits")
    return "int" if abs(value) <= 2**53 else "long"


def joined(one: str, other: str) -> str:
    """The kind that holds the values of both."""
    if one == other or "null" in (one, other):
        return other if one == "null" else one
    if one[0] == other[0] == "[":
        return "[" + joined(one[1:], other[1:])
    for order in _WIDENINGS:
        if one in order and other in order:
            return max(one, other, key=order.index)
    first, second = ("lists" if k[0] == "[" else _WORDS.get(k, k) for k in (one, other))
    raise ValueError(f"no column holds both {first} and {second}")


class RowBuffer:
    """A value that a row lacks is None. A row takes no time for the columns that it lacks."""

    def __init__(self, table: str, kinds: Mapping[str, str] | None = None) -> None:
        self.table = table
        self.kinds = dict(kinds or {"step": "int", "time": "float"})
        self._columns: dict[str, list[Any]] = {}  # each up to the last row that has it
        self._rows = 0
        # The latest row, if it had only numbers: one with its keys and types needs no checks.
        self._shape: tuple[Any, ...] | None = None
        self._latest: list[list[Any]] = []  # its columns
        self._whole: list[str] = []  # its keys of integers, which may outgrow their kind

    def __len__(self) -> int:
        return self._rows

    def filled(self) -> dict[str, list[Any]]:
        """The columns that some row has."""
        for column in self._columns.values():
            column += [None] * (self._rows - len(column))
        return self._columns

    @property
    def columns(self) -> dict[str, list[Any]]:
        filled, empty = self.filled(), [None] * self._rows
        return {name: filled.get(name, empty) for name in self.kinds}

    def add(self, step: int, time: float, values: Mapping[str, Any]) -> None:
        """A row that is refused changes nothing."""
        shape = (*values, *map(type, values.values()))
        if shape == self._shape and all(-(2**53) <= values[key] <= 2**53 for key in self._whole):
            for column, value in zip(self._latest, (step, time, *values.values()), strict=True):
                column.append(value)
            self._rows += 1
            return
        row, wider = {"step": step, "time": time}, {}
        for key, value in values.items():
            row[name := column_name(key)] = value
            try:
                if (kind := kind_of(value)) != (old := self.kinds.get(name)):
                    wider[name] = joined(old or "null", kind)
            except ValueError as error:
                raise InputError(
                    f"cannot record {value!r:.60} as {key!r} of {self.table!r} at time {time}: "
                    f"{error}; give it as text, or under another name"
                ) from None
        self.kinds |= wider
        for name, value in row.items():
            if len(column := self._columns.setdefault(name, [])) < self._rows:
                column += [None] * (self._rows - len(column))
            column.append(value)
        self._rows += 1
        is_plain = all(self.kinds[name] in ("bool", "int", "float") for name in row)
        self._shape = shape if is_plain and len(row) == len(values) + 2 else None
        self._latest = [self._columns[name] for name in row]
        self._whole = [key for key, value in values.items() if type(value) is int]

    def clear(self) -> None:
        self._columns, self._rows, self._shape = {}, 0, None

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array_of(values, self.kinds[name]) for name, values in self.columns.items()}


def array_of(values: list[Any], kind: str) -> NDArray[Any]:
    """A missing number is NaN. Where floats would change a value, the array holds objects."""
    gaps = None in values
    if kind == "float" or (kind == "int" and gaps):
        return np.array(values, float)
    if kind in ("bool", "int", "long") and not gaps:
        return np.array(values, bool if kind == "bool" else np.int64)
    return np.fromiter(map(_copied, values), object, len(values))


def _copied(value: Any) -> Any:
    return [_copied(item) for item in value] if isinstance(value, list) else value
