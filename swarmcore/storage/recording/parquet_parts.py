"""One table on the disk: a folder of numbered, finished Parquet files with one schema.

Readers take the first file's schema for that of all, so when a column appears or must widen, the
table is written again. Small files are joined then, which makes the next time quick. A table of one
file is simply replaced; any other is written elsewhere, and the two folders change places.
"""

import contextlib
import functools
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import swap_folders
from swarmcore.storage.atomic import replacing
from swarmcore.storage.recording.manifest import damaged

GROUP_ROWS = 2**17  # the most that is read beyond a frame, on each side
JOINED_VALUES = 2**21  # files are joined up to so many rows times columns
_PART = re.compile(r"\d{8}\.parquet")


def part_name(number: int) -> str:
    return f"{number:08}.parquet"


def parts_in(folder: Path) -> list[Path]:
    names = os.listdir(folder) if folder.is_dir() else []
    return [folder / name for name in sorted(names) if _PART.fullmatch(name)]


def whole_parts_in(folder: Path) -> list[Path]:
    parts = parts_in(folder)
    for number, part in enumerate(parts):
        if part.name != part_name(number):
            raise damaged(folder.parent, f"{folder.name}/{part_name(number)} is missing")
    return parts


@contextlib.contextmanager
def reading(part: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(part, page_checksum_verification=True) as file:
            yield file
    except (InputError, MemoryError):
        raise
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        why = f"{part.parent.name}/{part.name}: {error!s:.100}"
        raise damaged(part.parent.parent, why) from None


@functools.cache
def arrow_type(kind: str) -> pa.DataType:
    if kind[0] == "[":
        return pa.list_(pa.field("element", arrow_type(kind[1:])))
    types: dict[str, pa.DataType] = {
        "null": pa.null(),
        "bool": pa.bool_(),
        "float": pa.float64(),
        "text": pa.string(),
    }
    return types.get(kind, pa.int64())


def write_options(schema: pa.Schema) -> dict[str, Any]:
    types = dict(zip(schema.names, schema.types, strict=True))
    counted, text = ("step", "id", "cell", "source", "target"), pa.string().id
    rising = [name for name in counted if types.get(name) == pa.int64()]
    repeated = [name for name, type in types.items() if name == "time" or type.id == text]
    return {
        "use_dictionary": repeated,
        "column_encoding": dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        "write_statistics": ["step", "time"],
        "write_page_checksum": True,
    }


class ParquetParts:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self._scratch = folder, scratch
        self._aside = scratch / f"{folder.name}.old"
        self.count = self.rows = 0
        self._schema: pa.Schema | None = None
        self._whole: pa.Table | None = None  # all rows, if they have just been joined in one file

    def append(self, table: pa.Table) -> None:
        if self._differs(table.schema):
            self._rewrite(table)
        elif table.num_rows or not self.count:  # one file without rows still gives the schema
            self.folder.mkdir(exist_ok=True)
            self._write(self.folder / part_name(self.count), table)
            self.count, self._whole = self.count + 1, None
        self.rows, self._schema = self.rows + table.num_rows, table.schema

    def adopt(self, finished: Path, rows: int, schema: pa.Schema) -> None:
        """Append a file that has been written elsewhere on the same disk."""
        self.conform(schema)
        self.folder.mkdir(exist_ok=True)
        finished.replace(self.folder / part_name(self.count))
        self.count, self.rows, self._whole = self.count + 1, self.rows + rows, None

    def _write(self, path: Path, table: pa.Table) -> None:
        with replacing(path, self._scratch) as file:
            pq.write_table(table, file, GROUP_ROWS, **write_options(table.schema))

    def conform(self, schema: pa.Schema) -> None:
        if self._differs(schema):
            self._rewrite(schema.empty_table())
        self._schema = schema

    def _differs(self, schema: pa.Schema) -> bool:
        return self.count > 0 and not (self._schema is not None and schema.equals(self._schema))

    def _rewrite(self, last: pa.Table) -> None:
        """Give the rows so far the schema of `last`, and add its own."""
        earlier = map(_read, parts_in(self.folder)) if self._whole is None else [self._whole]
        tables = _joined(itertools.chain(earlier, [last]), last.schema)
        is_small = (self.rows + last.num_rows) * last.num_columns <= JOINED_VALUES
        if is_small and self.count == 1:
            (whole,) = tables
            self._write(self.folder / part_name(0), whole)
            self._whole = whole
            return
        fresh = self._scratch / f"{self.folder.name}.new"
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        for number, table in enumerate(tables):
            self._write(fresh / part_name(number), table)
        if not swap_folders(fresh, self.folder):
            self.folder.rename(self._aside)
            fresh.rename(self.folder)
        for old in (fresh, self._aside):
            shutil.rmtree(old, ignore_errors=True)
        self.count, self._whole = number + 1, table if is_small else None

    def survey(self, rows: int) -> list[int]:
        """The rows in each file that holds some of the first `rows`, which must all be there.

        The first file counts even for no rows, since it gives the schema.
        """
        if self._aside.is_dir() and not self.folder.exists():
            self._aside.rename(self.folder)
        sizes: list[int] = []
        total = 0
        for part in parts_in(self.folder):
            if (sizes and total >= rows) or part.name != part_name(len(sizes)):
                break
            with reading(part) as file:
                sizes.append(file.metadata.num_rows)
                total, self._schema = total + sizes[-1], file.schema_arrow
        if total < rows:
            raise InputError(
                f"{self.folder} has {total:,} of the {rows:,} rows that it had at the checkpoint; "
                "resume from an earlier one, or record to another place"
            )
        return sizes

    def cut(self, rows: int, sizes: list[int]) -> None:
        """Keep the first `rows`. Rows are counted, as a resumed run ends its files elsewhere."""
        for part in reversed(parts_in(self.folder)[len(sizes) :]):
            part.unlink()
        if extra := sum(sizes) - rows:
            last = self.folder / part_name(len(sizes) - 1)
            with reading(last) as file:
                table = file.read().slice(0, sizes[-1] - extra)
            self._write(last, table)
        self.count, self.rows, self._whole = len(sizes), rows, None


def _read(part: Path) -> pa.Table:
    with reading(part) as file:
        return file.read()


def _joined(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    """The same rows under this schema, in as few tables as `JOINED_VALUES` allows."""
    group: list[pa.Table] = []
    rows = 0
    for table in tables:
        if rows and table.num_rows and (rows + table.num_rows) * len(schema) > JOINED_VALUES:
            yield _concatenated(group, schema)
            group, rows = [], 0
        group.append(table)
        rows += table.num_rows
    yield _concatenated(group, schema)


def _concatenated(tables: list[pa.Table], schema: pa.Schema) -> pa.Table:
    with contextlib.suppress(pa.ArrowInvalid, pa.ArrowTypeError):  # a column has widened
        whole = pa.concat_tables(tables, promote_options="default")
        if whole.schema.equals(schema):
            return whole.combine_chunks()
    return pa.concat_tables([_converted(table, schema) for table in tables]).combine_chunks()


def _converted(table: pa.Table, schema: pa.Schema) -> pa.Table:
    present = set(table.column_names)

    def column(field: "pa.Field[Any]") -> Any:
        if field.name not in present:
            return pa.nulls(table.num_rows, field.type)
        try:
            return table[field.name].cast(field.type)
        except pa.ArrowNotImplementedError:  # back to the type of no values, after a cut
            return pa.array(table[field.name].to_pylist(), field.type)

    return pa.Table.from_arrays([column(field) for field in schema], schema=schema)
