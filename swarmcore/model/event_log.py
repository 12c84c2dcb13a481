"""Where the rows that a world logs go, and how their values are copied."""

import contextlib
import enum
import json
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError

Sink = Callable[[str, int, float, dict[str, Any]], None]  # table, step, time, values
PLANS = "plans"  # the table of the floor plans that replace a population's first
ANNOUNCEMENTS = "_announcements"  # the table of what `World.announce` has said
DEEPEST = 8  # of the lists and dicts in which categories are looked for
_PLAIN = {type(None), bool, int, float, str}
_TEXT = {str}
_NUMBERS: dict[type, type] = {int: int, float: float, np.int64: int, np.float64: float}


class EventLog:
    def __init__(self) -> None:
        self.sinks: list[Sink] = []
        #: Rows from before the first run, for recorders that are yet to come. Then None.
        self.early: list[tuple[str, int, float, dict[str, Any]]] | None = []
        self.enums: set[type] = set()  # those whose members are the categories of some column

    def named(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        """A copy with names in the place of categories, and ids in the place of agents."""
        return {self._named(key): self._named(value) for key, value in row.items()}

    def plain(self, table: str, row: Mapping[Any, Any]) -> dict[str, Any]:
        """`plain_row` of `named`. Most rows are all numbers under texts, which takes neither."""
        try:
            if _TEXT.issuperset(map(type, row)):
                return {name: _NUMBERS[type(value)](value) for name, value in row.items()}
        except KeyError:
            pass
        return plain_row(table, self.named(row))

    def _named(self, value: Any, depth: int = 0) -> Any:
        cls = type(value)
        if cls in _PLAIN or depth > DEEPEST:
            return value
        if cls in self.enums:
            return value.name
        if hasattr(cls, "kind") and isinstance(getattr(value, "id", None), int):
            return value.id
        if not self.enums:
            return value
        if cls is list or cls is tuple:
            return cls(self._named(item, depth + 1) for item in value)
        if isinstance(value, dict):
            return {self._named(k): self._named(v, depth + 1) for k, v in value.items()}
        if hasattr(cls, "__array__") and getattr(value, "dtype", None) == np.dtype(object):
            return self._named(value.tolist(), depth + 1)
        return value

    def announce(self, step: int, time: float, text: object) -> None:
        if self.sinks or self.early is not None:
            storable = str(text).encode(errors="backslashreplace").decode()
            self.write(ANNOUNCEMENTS, step, time, {"text": storable})

    def write(self, table: str, step: int, time: float, row: dict[str, Any]) -> None:
        if self.early is not None:
            with contextlib.suppress(InputError):  # a bad value is an error only if it is recorded
                row = plain_row(table, row)
            self.early.append((table, step, time, row))
        for sink in self.sinks:
            sink(table, step, time, row)


def plain_row(table: str, row: Mapping[str, Any]) -> dict[str, Any]:
    """A copy made of None, booleans, numbers, text and lists. A dict becomes JSON text."""
    if not (isinstance(table, str) and table):
        raise InputError(f"{table!r:.80} cannot name a table; give a word")
    copied = {}
    for name, value in row.items():
        try:
            copied[str(name)] = value if type(value) in _PLAIN else _plain(value)
        except (TypeError, ValueError, RecursionError):
            raise InputError(
                f"cannot record {value!r:.60} as {name!r} of {table!r}; give a number, text, "
                "None, or a list, array or dict of those"
            ) from None
    return copied


def _plain(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufUO":
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return json.dumps(dict(value), default=_plain)
    for base, plain in ((numbers.Integral, int), (float, float), (str, str)):
        if isinstance(value, base):
            return plain(value)
    if hasattr(value, "__array__") and not isinstance(value, np.generic | np.ndarray):
        return _plain(np.asarray(value))
    raise TypeError
