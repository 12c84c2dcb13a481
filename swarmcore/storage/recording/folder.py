"""Writing a recording as a folder of Parquet tables."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from swarmcore.kernel.errors import InputError
from swarmcore.model.distributed import blocks_of
from swarmcore.storage.locks import holding
from swarmcore.storage.recording.column_types import continued, types_in
from swarmcore.storage.recording.manifest import (
    AS_OF,
    SCRATCH,
    damaged,
    folder_for,
    read_manifest,
    write_manifest,
)
from swarmcore.storage.recording.parquet_parts import ParquetParts, arrow_type, parts_in, reading
from swarmcore.storage.recording.place import in_use
from swarmcore.storage.recording.recorder import Columns, Frame, Recorder
from swarmcore.storage.recording.row_buffer import RowBuffer, column_name
from swarmcore.storage.recording.spreadsheet import Spreadsheet

CSV = "metrics.csv"


def links_digest(table: Columns) -> str:
    """On ranks, only the first gets the right one."""
    digest = hashlib.sha256()
    for values in table.values():
        for block in blocks_of(values):
            digest.update(block.data)
    return digest.hexdigest()


class WrittenLinks:
    """What was last written of one layer. Its `mark` carries that through a checkpoint.

    A layer is whole in the frames where it changed, and absent from the rest. A second table has a
    row for every frame, which names the frame that holds its links. Without it, a layer that has
    become empty would look like one that has stayed the same.
    """

    def __init__(self, mark: dict[str, Any] | None = None) -> None:
        self.mark = mark
        self._table: Columns | None = None

    def take(self, frame: Frame, table: Columns) -> bool:
        """Whether this frame's links must be written."""
        if table is self._table:
            return False
        self._table = table
        return self.note(frame, len(table["source"]), links_digest(table))

    def note(self, frame: Frame, count: int, digest: str) -> bool:
        """The same, by the number and the digest of its links."""
        if self.mark is not None and self.mark["digest"] == digest:
            return False
        row = {"links": count, AS_OF[0]: frame.step, AS_OF[1]: frame.time}
        self.mark = {"digest": digest, "row": row}
        return True

    @property
    def row(self) -> dict[str, Any]:
        """For the table of frames."""
        assert self.mark is not None
        return dict(self.mark["row"])


class FolderRecorder(Recorder):
    locks_itself = True

    def __init__(self, path: Path, manifest: dict[str, Any], mark: Any = None) -> None:
        super().__init__(path, manifest | {"tables": {}, "finished": {}})
        self._scratch = path / SCRATCH
        self._names: dict[tuple[str, str], str] = {}  # of tables, by kind and source
        self._parts: dict[str, ParquetParts] = {}
        self._rows: dict[str, RowBuffer] = {}
        self._layers: dict[str, WrittenLinks] = {}  # by table
        self._frames: list[Frame] = []
        self._csv = Spreadsheet(path / CSV, self._scratch)
        self._listed = 0  # how many tables the manifest on the disk has
        pa.array(np.empty(0))  # its first call imports pandas, which fails once Python is exiting
        path.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            stack.enter_context(_locked(path))
            if mark is None:
                self._begin()
            else:
                self._rewind(mark)
            self._held = stack.pop_all()

    @classmethod
    def id_at(cls, path: Path) -> str | None:
        try:
            return str(read_manifest(path)["id"])
        except InputError:
            return None

    @classmethod
    def discard(cls, path: Path) -> None:
        """Remove the tables. A user's own files stay, and the manifest until it is replaced."""
        with _locked(path):
            (path / CSV).unlink(missing_ok=True)
            for table in read_manifest(path)["tables"].values():
                _remove(path / table["folder"])

    @classmethod
    def finished_after(cls, path: Path, mark: Any) -> bool:
        with _locked(path):
            finished = _finished_rows(path, read_manifest(path))
        return any(rows > mark.get(name, {"rows": 0})["rows"] for name, rows in finished.items())

    def _clear_scratch(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()

    def _begin(self) -> None:
        self._clear_scratch()
        self._rows[self._table("metrics", "metrics")] = RowBuffer("metrics")
        for name in self.manifest["populations"]:
            self._table("population", name)
        for name in self.manifest["fields"]:
            self._table("field", name)
        for name in self.manifest["stocks"]:
            self._rows[self._table("stock", name)] = RowBuffer(name)
        for name in self.manifest["links"]:
            self._layers[self._table("links", name)] = WrittenLinks()
        for name in self.manifest["links"]:
            self._rows[self._table("frames", name)] = RowBuffer(name)
        self._list_tables()

    def _rewind(self, mark: dict[str, Any]) -> None:
        present, self.manifest = self.manifest, read_manifest(self.path)
        for population in present.get("column_types", ()):
            types = continued(types_in(self.manifest, population), types_in(present, population))
            self.manifest.setdefault("column_types", {})[population] = types
        self.manifest.pop("ending", None)
        tables = self.manifest["tables"]
        if not mark.keys() <= tables.keys():
            raise InputError(
                f"{self.path} lacks the tables {sorted(mark.keys() - tables.keys())} that it had "
                "at the checkpoint; resume from an earlier one, or record to another place"
            )
        for name in mark:
            self._enter(name, tables[name])
            if tables[name]["kind"] == "links":
                self._layers[name] = WrittenLinks(mark[name]["layer"])
        finished = _finished_rows(self.path, self.manifest)
        self.manifest["finished"] = {n: min(finished.get(n, 0), mark[n]["rows"]) for n in mark}
        # Nothing is dropped until all that should stay has been found.
        sizes = {name: parts.survey(mark[name]["rows"]) for name, parts in self._parts.items()}
        self._clear_scratch()
        for name, parts in self._parts.items():  # the metrics first, which list the frames
            parts.cut(mark[name]["rows"], sizes[name])
            if kinds := mark[name]["kinds"]:
                self._rows[name] = RowBuffer(name, kinds)
                parts.conform(_schema(self._rows[name]))
        for name in tables.keys() - mark.keys():
            _remove(self.path / tables.pop(name)["folder"])
        self._list_tables()
        self._rewrite_csv()

    def _table(self, kind: str, source: str) -> str:
        """The name of a table, which is that of its source unless another has it."""
        if (kind, source) not in self._names:
            name = source
            while name in self._parts:
                name += f"_{kind}"
            taken = {parts.folder.name for parts in self._parts.values()}
            folder = folder_for(name, taken | {entry.lower() for entry in os.listdir(self.path)})
            self._enter(name, {"kind": kind, "source": source, "folder": folder})
        return self._names[kind, source]

    def _enter(self, name: str, table: dict[str, str]) -> None:
        if (folder := self.path / table["folder"]).is_symlink():
            raise damaged(self.path, f"{folder.name} is a link to another place")
        self.manifest["tables"][name] = table
        self._names[table["kind"], table["source"]] = name
        self._parts[name] = ParquetParts(folder, self._scratch)

    def _list_tables(self) -> None:
        if self._listed != len(self._parts):
            write_manifest(self.path, self.manifest)
            self._listed = len(self._parts)

    def frame(self, frame: Frame) -> None:
        self._rows["metrics"].add(frame.step, frame.time, frame.metrics)
        for name, amounts in frame.stocks.items():
            self._add("stock", name, frame.step, frame.time, amounts)
        self._frames.append(frame)

    def row(self, table: str, step: int, time: float, values: dict[str, Any]) -> None:
        self._add("log", table, step, time, values)

    def _add(self, kind: str, source: str, step: int, time: float, values: dict[str, Any]) -> None:
        name = self._table(kind, source)
        if name not in self._rows:
            self._rows[name] = RowBuffer(name)
        self._rows[name].add(step, time, values)

    def flush(self) -> dict[str, Any]:
        self._list_tables()
        if frames := self._frames:
            for name in frames[0].populations:
                tables = [frame.populations[name] for frame in frames]
                table = stacked(frames, tables, types_in(self.manifest, name))
                self._parts[self._table("population", name)].append(table)
            for name, values in frames[0].fields.items():
                cells = np.arange(values.size)
                table = stacked(
                    frames, [{"cell": cells, "value": f.fields[name].reshape(-1)} for f in frames]
                )
                self._parts[self._table("field", name)].append(table)
            for name in frames[0].links:
                self._write_links(name, frames)
            self._frames = []
        # The metrics go last, so that a frame which they list is whole in every table.
        for name, rows in reversed(self._rows.items()):
            if len(rows):
                self._parts[name].append(_table_of(rows))
                if name == "metrics":
                    self._extend_csv(rows)
                rows.clear()
        kinds = {name: dict(rows.kinds) for name, rows in self._rows.items()}
        mark = {name: {"rows": p.rows, "kinds": kinds.get(name)} for name, p in self._parts.items()}
        for name, layer in self._layers.items():
            mark[name]["layer"] = layer.mark
        return mark

    def _write_links(self, source: str, frames: list[Frame]) -> None:
        name, changed = self._table("links", source), []
        layer = self._layers.setdefault(name, WrittenLinks())
        for frame in frames:
            if layer.take(frame, frame.links[source]):
                changed.append(frame)
            self._add("frames", source, frame.step, frame.time, layer.row)
        if changed:
            self._parts[name].append(stacked(changed, [f.links[source] for f in changed]))

    def parts_of(self, kind: str, source: str) -> ParquetParts:
        """For a table that ranks write in shares."""
        return self._parts[self._table(kind, source)]

    def note_links(self, source: str, frame: Frame, count: int, digest: str) -> bool:
        """List a frame of a layer that ranks write in shares. Returns whether they must."""
        name = self._table("links", source)
        layer = self._layers[name] = WrittenLinks(self._layers.get(name, WrittenLinks()).mark)
        has_changed = layer.note(frame, count, digest)
        self._add("frames", source, frame.step, frame.time, layer.row)
        return has_changed

    def _extend_csv(self, rows: RowBuffer) -> None:
        if self._csv.names and (self.path / CSV).exists():
            self._csv.widen(list(rows.kinds))
            self._csv.append(zip(*rows.columns.values(), strict=True))
        else:
            self._rewrite_csv()

    def _rewrite_csv(self) -> None:
        def batches() -> Iterator[Iterator[tuple[Any, ...]]]:
            for part in parts_in(self._parts["metrics"].folder):
                with reading(part) as file:
                    columns = file.read().to_pydict()
                yield zip(*columns.values(), strict=True)

        self._csv.rewrite(list(self._rows["metrics"].kinds), batches())

    def finish(self) -> None:
        self.manifest["finished"] = {name: parts.rows for name, parts in self._parts.items()}
        self.manifest["ending"] = self.ending
        write_manifest(self.path, self.manifest)

    def close(self) -> None:
        with self._held:
            if self.ending is not None and "ending" not in self.manifest:
                with contextlib.suppress(OSError, InputError):  # which may be why it has failed
                    write_manifest(self.path, read_manifest(self.path) | {"ending": self.ending})
            shutil.rmtree(self._scratch, ignore_errors=True)


def _finished_rows(path: Path, manifest: dict[str, Any]) -> dict[str, int]:
    """The rows that each table had when a run last ended cleanly."""
    if "finished" in manifest:
        return dict(manifest["finished"])
    # Earlier versions did not say, but only a killed run left its scratch folder behind.
    found: dict[str, int] = {}
    for name, table in {} if (path / SCRATCH).exists() else manifest["tables"].items():
        for part in parts_in(path / table["folder"]):
            with reading(part) as file:
                found[name] = found.get(name, 0) + file.metadata.num_rows
    return found


def _schema(rows: RowBuffer) -> pa.Schema:
    return pa.schema([(name, arrow_type(kind)) for name, kind in rows.kinds.items()])


def _table_of(rows: RowBuffer) -> pa.Table:
    filled = rows.filled()
    empty = [None] * len(rows)
    nulls = {kind: _array(empty, arrow_type(kind)) for kind in set(rows.kinds.values())}
    arrays = [
        _array(filled[name], arrow_type(kind)) if name in filled else nulls[kind]
        for name, kind in rows.kinds.items()
    ]
    return pa.Table.from_arrays(arrays, list(rows.kinds))


def _array(values: list[Any], type: pa.DataType) -> Any:
    try:
        return pa.array(values, type)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.array(_without_booleans(values), type)


def _without_booleans(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_booleans(item) for item in value]
    return int(value) if isinstance(value, bool) else value


def stacked(
    frames: list[Frame], tables: list[Columns], types: dict[str, Any] | None = None
) -> pa.Table:
    """The columns that have `types` may hold nulls."""
    known = {column_name(name): arrow_type(each["type"]) for name, each in (types or {}).items()}
    sizes = [len(next(iter(table.values()))) for table in tables]
    columns = {
        "step": np.repeat(np.array([frame.step for frame in frames], np.int64), sizes),
        "time": np.repeat(np.array([frame.time for frame in frames], float), sizes),
    } | {column_name(name): _joined([t[name] for t in tables]) for name in tables[0]}
    arrays = {
        name: pa.array(values, known.get(name, pa.string() if values.dtype == object else None))
        for name, values in columns.items()
    }
    fields = [pa.field(name, array.type, name in known) for name, array in arrays.items()]
    return pa.table(list(arrays.values()), schema=pa.schema(fields))


def _joined(arrays: list[Any]) -> Any:
    whole = np.concatenate([np.asarray(each) for each in arrays])
    if not isinstance(arrays[0], np.ma.MaskedArray):
        return whole
    return np.ma.MaskedArray(whole, np.concatenate([np.ma.getmaskarray(each) for each in arrays]))


def _remove(table: Path) -> None:
    if not table.is_symlink():
        for part in reversed(parts_in(table)):
            part.unlink()
    with contextlib.suppress(OSError):
        table.rmdir()


def _locked(folder: Path) -> contextlib.AbstractContextManager[None]:
    return holding(os.open(folder, os.O_RDONLY), in_use(folder))
