"""A growing CSV file that always ends with a whole line, and in which text stays text."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from swarmcore.storage.atomic import replacing


def cell(value: object) -> str:
    """Text gets an apostrophe where a spreadsheet could see a formula, number, date or boolean."""
    if value is None:
        return ""
    if isinstance(value, list):
        return '"' + json.dumps(value).replace('"', '""') + '"'
    if not isinstance(value, str):
        return repr(value)
    text = value
    dated = value[:3].lower() in _MONTHS and any(map(str.isdigit, value))
    if value and (not value[0].isalpha() or dated or value.strip().lower() in ("true", "false")):
        text = "'" + value
    return text if text.isidentifier() else '"' + text.replace('"', '""') + '"'


_MONTHS = {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    return "".join(",".join(map(cell, row)) + "\n" for row in rows).encode()


class Spreadsheet:
    """A write can be cut short, so lines go to a copy in `scratch`, and the two then swap."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._path, self._scratch = path, scratch
        self._twin, self._next = scratch / f"{path.name}.twin", scratch / f"{path.name}.next"
        self._lag = b""  # the lines that the copy lacks
        self.names: list[str] = []

    def rewrite(self, names: list[str], batches: Iterable[Iterable[Iterable[Any]]]) -> None:
        self._twin.unlink(missing_ok=True)
        with replacing(self._path, self._scratch) as file:
            file.write(_lines([names]))
            for rows in batches:
                file.write(_lines(rows))
        self.names = names

    def widen(self, names: list[str]) -> None:
        """Add empty columns, for the names that follow the present ones."""
        if not (more := len(names) - len(self.names)):
            return
        self._twin.unlink(missing_ok=True)
        with self._path.open("rb") as old, replacing(self._path, self._scratch) as file:
            old.read(len(_lines([self.names])))
            file.write(_lines([names]))
            quotes = 0  # an odd number so far means that a line break is within a text
            for line in old:
                quotes += line.count(b'"')
                file.write(line if quotes % 2 else line[:-1] + b"," * more + b"\n")
        self.names = names

    def append(self, rows: Iterable[Iterable[Any]]) -> None:
        lines = _lines(rows)
        if not self._twin.exists():
            shutil.copyfile(self._path, self._twin)
            self._lag = b""
        with self._twin.open("ab") as file:
            file.write(self._lag + lines)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # without hard links, the next copy is made in full
            os.link(self._path, self._next)
        os.replace(self._twin, self._path)
        with contextlib.suppress(FileNotFoundError):
            os.replace(self._next, self._twin)
        self._lag = lines
