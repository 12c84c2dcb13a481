"""What a sweep's runs have recorded: a folder for each table, with a Parquet file for each run.

A file is named by its run, so the folder is the same in whatever order the runs end, and a run
that is done again replaces its own. All files of a table have one schema, since readers take the
first file's for that of all.
"""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import swap_folders
from swarmcore.storage.recording.manifest import folder_for, read_manifest
from swarmcore.storage.recording.parquet_parts import GROUP_ROWS, arrow_type, parts_in
from swarmcore.tools.sweep.columns import common_schema, conformed, free_name, key_names
from swarmcore.tools.sweep.one_run import Outcome

SERIES, TABLES, SCRATCH = "series", "tables", ".scratch"
METRICS = "metrics"  # the name of the series among a recording's tables
Run = Mapping[str, Any]  # as in the journal


def names_in_tables(keys: Iterable[str]) -> dict[str, str]:
    return key_names(keys, ("step", "time", "setting"))


class RunTables:
    """Without a folder, it keeps only the series, in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._in_memory: dict[str, pa.Table] = {}
        self._schemas: dict[str, pa.Schema] = {}  # by the folder of a table
        self._folders: dict[str, str] = {METRICS: SERIES}  # by the name of a table

    def know(self, runs: Iterable[Run]) -> None:
        """Of the runs that the folder has already. It also mends what a killed sweep has left."""
        for run in runs:
            self._folders |= run.get("tables", {})
        if self.folder is not None:
            for place in self._folders.values():
                if self._aside(place).is_dir() and not (self.folder / place).exists():
                    self._aside(place).rename(self.folder / place)
            shutil.rmtree(self.folder / SCRATCH, ignore_errors=True)

    def has(self, run: Run) -> bool:
        """After a power cut, a file may be empty."""
        if self.folder is None:
            return _file_name(run) in self._in_memory
        files = [self.folder / place / _file_name(run) for place in run.get("tables", {}).values()]
        return bool(files) and all(file.is_file() and file.stat().st_size for file in files)

    def add(self, run: Run, outcome: Outcome, keys: Mapping[str, Any]) -> dict[str, str]:
        """`keys` has an Arrow scalar for each varied key. Returns the folder of each table."""
        names = names_in_tables(keys)
        first = {names[key]: value for key, value in keys.items()}
        first["replicate"] = pa.scalar(run["replicate"], pa.int64())
        tables = {}
        for name, pieces in _tables_in(outcome):
            renamed = (_renamed(piece, {*first, "setting"}, f"{name}.") for piece in pieces)
            if self.folder is None:
                self._in_memory[_file_name(run)] = next(renamed)
            else:
                self._write(self._folder_of(name), run, (_after(first, p) for p in renamed))
            tables[name] = self._folder_of(name)
        if "recording" in outcome:
            shutil.rmtree(Path(outcome["recording"]).parent, ignore_errors=True)
        return tables

    def _folder_of(self, name: str) -> str:
        if name not in self._folders:
            taken = [place.rpartition("/")[2] for place in self._folders.values()]
            self._folders[name] = f"{TABLES}/{folder_for(name, taken)}"
        return self._folders[name]

    def _write(self, place: str, run: Run, pieces: Iterator[pa.Table]) -> None:
        assert self.folder is not None
        if (piece := next(pieces, None)) is None:
            return
        schema = self._widen(place, piece.schema)
        partial = self.folder / SCRATCH / "run.partial"
        with _writer(partial, schema) as writer:
            while piece is not None:
                writer.write_table(conformed(piece, schema))
                piece = next(pieces, None)
        os.replace(partial, self.folder / place / _file_name(run))

    def _widen(self, place: str, wanted: pa.Schema) -> pa.Schema:
        """The table's schema, after writing its files again if they cannot hold `wanted`."""
        assert self.folder is not None
        folder = self.folder / place
        if place not in self._schemas:
            folder.mkdir(parents=True, exist_ok=True)
            found = next((file for file in _files_in(folder) if file.stat().st_size), None)
            self._schemas[place] = wanted if found is None else pq.read_schema(found)
        old = self._schemas[place]
        if wanted.equals(old) or (schema := common_schema(old, wanted)).equals(old):
            return old
        fresh = self.folder / SCRATCH / "widened"
        fresh.mkdir()
        for file in _files_in(folder):
            if file.stat().st_size:
                with _writer(fresh / file.name, schema) as writer:
                    for piece in _pieces_of(file):
                        writer.write_table(conformed(piece, schema))
        if not swap_folders(fresh, folder):
            folder.rename(self._aside(place))
            fresh.rename(folder)
        for leftover in fresh, self._aside(place):
            shutil.rmtree(leftover, ignore_errors=True)
        self._schemas[place] = schema
        return schema

    def _aside(self, place: str) -> Path:
        assert self.folder is not None
        return self.folder / SCRATCH / f"{place.replace('/', '.')}.old"

    def read(self, name: str, run: Run, columns: list[str] | None = None) -> pa.Table | None:
        """Without the varied keys and the replicate, and without `columns` that it lacks."""
        if name not in run.get("tables", {}):
            return None
        if self.folder is None:
            table = self._in_memory[_file_name(run)]
            return table.select(_own(table.schema, run, columns))
        with self._opened(name, run) as parquet:
            wanted = _own(parquet.schema_arrow, run, columns)
            # To Parquet, the name "a" also asks for a column "a.b".
            return parquet.read(wanted, use_threads=False).select(wanted)

    def schema(self, name: str, run: Run) -> pa.Schema:
        """Of what `read` gives, for a run that has the table."""
        if self.folder is None:
            return self._in_memory[_file_name(run)].schema
        with self._opened(name, run) as parquet:
            whole = parquet.schema_arrow
        return pa.schema(whole.field(column) for column in _own(whole, run, None))

    @contextlib.contextmanager
    def _opened(self, name: str, run: Run) -> Iterator[pq.ParquetFile]:
        assert self.folder is not None
        file = self.folder / run["tables"][name] / _file_name(run)
        try:
            with pq.ParquetFile(file) as parquet:
                yield parquet
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"cannot read {file} ({error!s:.100}); remove it, and run the sweep again"
            ) from None


def _own(schema: pa.Schema, run: Run, among: list[str] | None) -> list[str]:
    keys = {*names_in_tables(run["values"]).values(), "replicate"}
    return [name for name in schema.names if name not in keys and (among is None or name in among)]


def _file_name(run: Run) -> str:
    return f"{run['setting'][:20]}-{run['replicate']:06}.parquet"


def _files_in(folder: Path) -> Iterator[Path]:
    return (folder / name for name in os.listdir(folder) if name.endswith(".parquet"))


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(path, schema, store_schema=False, write_page_checksum=True)


def _pieces_of(file: Path) -> Iterator[pa.Table]:
    """At least one, which gives the schema."""
    with pq.ParquetFile(file) as parquet:
        if not parquet.metadata.num_rows:
            yield parquet.schema_arrow.empty_table()
        for batch in parquet.iter_batches(GROUP_ROWS, use_threads=False):
            yield pa.Table.from_batches([batch])


def _tables_in(outcome: Outcome) -> Iterator[tuple[str, Iterator[pa.Table]]]:
    if "series" in outcome:
        kinds, columns = outcome["series"]
        arrays = {name: _array(values, kinds[name]) for name, values in columns.items()}
        yield METRICS, iter([pa.table(arrays)])
        return
    recording = Path(outcome["recording"])
    if not recording.is_dir():
        raise InputError(
            f"a run has recorded to {recording}, which this machine does not have; give `out` a "
            "folder that all the workers see"
        )
    for name, table in read_manifest(recording)["tables"].items():
        if parts := parts_in(recording / table["folder"]):
            yield name, (piece for part in parts for piece in _pieces_of(part))


def _array(values: list[Any], kind: str) -> Any:
    """A column whose kind has widened still holds the earlier values as they were."""
    try:
        return pa.array(values, arrow_type(kind))
    except pa.ArrowException:
        return pa.array(list(map(_without_booleans, values)), arrow_type(kind))


def _without_booleans(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_booleans, value))
    return int(value) if isinstance(value, bool) else value


def _renamed(table: pa.Table, taken: set[str], prefix: str) -> pa.Table:
    names = table.column_names
    if taken.isdisjoint(names):
        return table
    others = taken | set(names)
    return table.rename_columns([free_name(n, others, prefix) if n in taken else n for n in names])


def _after(first: Mapping[str, Any], table: pa.Table) -> pa.Table:
    arrays = [pa.repeat(value, table.num_rows) for value in first.values()]
    return pa.Table.from_arrays([*arrays, *table.columns], [*first, *table.column_names])
