"""Checksums of the values that a world's own code applies to its agents and cells.

Every rank works such a value out for itself, and applies it to its own part alone. If it came from
the wall clock or the order of a set, nothing else would show that the ranks had different ones.
"""

import zlib
from typing import Any

import numpy as np

ALL = "a value that the world gives to its agents"


def checksum(*values: Any, start: int = 0) -> int:
    """Of numbers, texts and arrays, in this order. A distributed array counts by its `origin`."""
    for value in values:
        if not isinstance(value, int | float | str | np.generic | np.ndarray):
            value = getattr(value, "origin", 0)
        if not (array := np.ascontiguousarray(value)).dtype.hasobject:
            start = zlib.crc32(array.reshape(-1).view(np.uint8).data, start)
    return start


class Operands:
    def __init__(self) -> None:
        self._checksums: dict[str, int] = {}  # by words for what each covers

    def note(self, *values: Any) -> None:
        """The order of these calls does not count."""
        self._checksums[ALL] = self._checksums.get(ALL, 0) + checksum(*values)

    def note_write(self, population: str, column: str, values: Any) -> None:
        """The order of the writes to one column counts."""
        what = f"what the world writes to the column {column!r} of {population!r}"
        self._checksums[what] = checksum(values, start=self._checksums.get(what, 0))

    def take(self) -> dict[str, str]:
        """Those since the last call."""
        taken, self._checksums = self._checksums, {}
        return {what: str(taken[what]) for what in sorted(taken)}
