"""Reading a recording's folder."""

import functools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.kernel.platform import total_memory
from swarmcore.storage.recording.manifest import AS_OF, damaged, read_manifest
from swarmcore.storage.recording.parquet_parts import reading, whole_parts_in
from swarmcore.storage.recording.recorder import Columns
from swarmcore.storage.recording.row_buffer import array_of

Moment = tuple[int, float]  # a frame's step and time
Spans = dict[str, list[tuple[float, float]]]  # of "step" and of "time", in each row group


def open_recording(path: str | os.PathLike[str]) -> "Recording":
    """Open a folder that `--record` or `sim.record` wrote. Open it again to see later frames."""
    return Recording(Path(path))


class Recording:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self._list_parts()
        for name, table in self.manifest["tables"].items():
            if self._parts["metrics"] and table["kind"] != "log" and not self._parts[name]:
                raise damaged(path, f"the table {name!r} is missing")

    def _list_parts(self) -> None:
        # The metrics are listed first and written last, so that their frames are whole.
        self._parts = {
            name: whole_parts_in(self.path / table["folder"])
            for name, table in self.manifest["tables"].items()
        }
        self._stamps = {name: _stamp(parts) for name, parts in self._parts.items()}
        self._spans: dict[Path, Spans] = {}

    def __repr__(self) -> str:
        return f"<recording of {self.manifest.get('world')} in {self.path}>"

    @property
    def tables(self) -> list[str]:
        return list(self._parts)

    @functools.cached_property
    def _frames(self) -> Columns:
        return self.table("metrics", columns=["step", "time"])

    @property
    def steps(self) -> NDArray[np.int64]:
        """The step of each frame."""
        return self._frames["step"]

    @property
    def times(self) -> NDArray[np.float64]:
        """The time of each frame."""
        return self._frames["time"]

    def table(
        self,
        name: str = "metrics",
        step: int | None = None,
        columns: Sequence[str] | None = None,
        *,
        time: float | None = None,
    ) -> Columns:
        """All rows, or those of one `step` or `time`, for which little else is read.

        The links of a `step` or `time` are those that it had, whenever they were written.
        """
        if name not in self._parts:
            raise InputError(unknown("table", name, self._parts))
        if self.manifest["tables"][name]["kind"] != "links" or (step is None and time is None):
            return self._read(name, step, columns, time)
        pieces = []
        for at, as_of in self.links_written(name, step, time):
            piece = self._read(name, as_of[0], columns, as_of[1])
            for key, value in zip(("step", "time"), at, strict=True):
                if key in piece:
                    piece[key][:] = value
            pieces.append(piece)
        if len(pieces) < 2:
            return pieces[0] if pieces else self._read(name, -1, columns, None)
        return {column: np.concatenate([each[column] for each in pieces]) for column in pieces[0]}

    def links_written(
        self, name: str, step: int | None, time: float | None
    ) -> list[tuple[Moment, Moment]]:
        """Each of these frames, and the frame whose rows hold its links."""
        tables = self.manifest["tables"]
        wanted = "frames", tables[name]["source"]
        index = next((n for n, t in tables.items() if (t["kind"], t["source"]) == wanted), None)
        if index is None:
            raise damaged(self.path, f"the frames of the links {name!r} are missing")
        if not self._parts[index]:
            return []
        found = self._read(index, step, ["step", "time", *AS_OF], time)
        rows = zip(*(values.tolist() for values in found.values()), strict=True)
        return [(row[:2], row[2:]) for row in rows]

    def _read(
        self, name: str, step: int | None, columns: Sequence[str] | None, time: float | None
    ) -> Columns:
        if _stamp(self._parts[name]) not in (None, self._stamps[name]):
            self._list_parts()  # a new column has had the table written again, in other files
        if not (parts := self._parts[name]):
            return {"step": np.empty(0, np.int64), "time": np.empty(0)}
        with reading(parts[0]) as file:
            schema = file.schema_arrow
        names = [columns] if isinstance(columns, str) else columns
        names = list(dict.fromkeys(schema.names if names is None else names))
        for column in names:
            if column not in schema.names:
                raise InputError(f"{name!r}: {unknown('column', column, schema.names)}")
        wanted = {key: at for key, at in (("step", step), ("time", time)) if at is not None}
        needed = list(dict.fromkeys([*names, *wanted]))
        pieces, size = [schema.empty_table().select(needed)], 0
        for part in parts:
            if groups := self._groups(part, wanted):
                with reading(part) as file:
                    if not file.schema_arrow.equals(schema):
                        raise ValueError("its columns differ from the first file's")
                    size += (
                        8 * len(needed) * sum(file.metadata.row_group(g).num_rows for g in groups)
                    )
                    if 2 * size > total_memory():
                        raise InputError(
                            f"the table {name!r} of {self.path} is too large for this machine's "
                            "memory; read one step at a time, or fewer columns"
                        )
                    piece = file.read_row_groups(groups, needed)
                for key, at in wanted.items():
                    piece = piece.filter(pa.array(piece[key].to_numpy() == at))
                pieces.append(piece)
        table = pa.concat_tables(pieces)
        return {column: _array(table[column]) for column in names}

    def _groups(self, part: Path, wanted: dict[str, float]) -> list[int]:
        """The row groups that may hold what is wanted."""
        if part not in self._spans:
            with reading(part) as file:
                groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
                self._spans[part] = {
                    key: [_span(group.column(file.schema.names.index(key))) for group in groups]
                    for key in ("step", "time")
                }
        spans = self._spans[part]
        return [
            n
            for n in range(len(spans["step"]))
            if all(spans[key][n][0] <= at <= spans[key][n][1] for key, at in wanted.items())
        ]


def _stamp(parts: list[Path]) -> tuple[int, int] | None:
    """What changes when a table's first file is replaced."""
    try:
        status = parts[0].stat()
    except (IndexError, OSError):
        return None
    return status.st_ino, status.st_mtime_ns


def _span(column: Any) -> tuple[float, float]:
    found = column.statistics
    return (found.min, found.max) if found and found.has_min_max else (-math.inf, math.inf)


def _array(column: Any) -> NDArray[Any]:
    if pa.types.is_list(column.type):
        return array_of(column.to_pylist(), "[")
    if column.null_count and pa.types.is_integer(column.type):
        present = column.drop_null().to_numpy()
        if ((present > 2**53) | (present < -(2**53))).any():
            return array_of(column.to_pylist(), "long")
    array: NDArray[Any] = column.to_numpy()
    return array if array.flags.writeable else array.copy()
