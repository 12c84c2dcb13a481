"""Writing the large tables of a frame on ranks: each rank's run of the rows is a file of its own.

The files are finished in the scratch folder, and the first rank then numbers them in order. If any
rank does not see that folder, the first writes all rows to one file, a block at a time.
"""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from swarmcore.model.ranks import Ranks
from swarmcore.storage.atomic import sync_folder
from swarmcore.storage.recording.folder import FolderRecorder, links_digest, stacked
from swarmcore.storage.recording.manifest import SCRATCH
from swarmcore.storage.recording.parquet_parts import write_options
from swarmcore.storage.recording.recorder import Frame
from swarmcore.storage.recording.selection import Table


class ShareWriter:
    """All ranks must make the same calls. Only the first uses its `recorder`."""

    def __init__(self, recorder: Any, path: Path, ranks: Ranks) -> None:
        self._recorder: FolderRecorder = recorder
        self._scratch, self._ranks = path / SCRATCH, ranks
        self._is_shared: bool | None = None

    def write(self, frame: Frame, tables: list[Table], flush: Callable[[], None]) -> None:
        """`flush` writes the earlier frames, whose rows come first."""
        with self._ranks.together("writing a frame"):
            flush()
            if self._is_shared is None:
                self._is_shared = self._all_see_the_folder()
            for table in tables:
                if table.kind != "links" or self._has_changed(frame, table):
                    self._write_table(frame, table)

    def _all_see_the_folder(self) -> bool:
        probe = self._scratch / self._ranks.first(lambda: secrets.token_hex(8))
        self._ranks.first(probe.touch)
        is_seen = os.path.exists(probe) and os.access(self._scratch, os.W_OK)
        is_shared = all(self._ranks.all(is_seen, "looking for a recording"))
        self._ranks.first(probe.unlink)
        return is_shared

    def _has_changed(self, frame: Frame, table: Table) -> bool:
        links = table.rows, links_digest(table.columns)
        return self._ranks.first(lambda: self._recorder.note_links(table.source, frame, *links))

    def _write_table(self, frame: Frame, table: Table) -> None:
        name, rows, writer = f"share-{self._ranks.rank}.parquet", 0, None
        with contextlib.ExitStack() as stack:
            for block in self._own_rows(frame, table):
                if writer is None:
                    file, schema = (
                        stack.enter_context((self._scratch / name).open("wb")),
                        block.schema,
                    )
                    writer = pq.ParquetWriter(file, schema, **write_options(schema))
                    stack.callback(_abandon, writer)
                writer.write_table(block)
                rows += block.num_rows
            if writer is not None:
                writer.close()
                file.flush()
                os.fsync(file.fileno())
        written = self._ranks.all([(name, rows, schema)] if rows else [], "finishing files")
        if not self._ranks.rank:
            parts = self._recorder.parts_of(table.kind, table.source)
            for name, rows, schema in (each for own in written for each in own):
                parts.adopt(self._scratch / name, rows, schema)
            sync_folder(parts.folder)

    def _own_rows(self, frame: Frame, table: Table) -> Iterator[pa.Table]:
        streams = [self._blocks(values) for values in table.columns.values()]
        for blocks in zip(*streams, strict=True):
            (start, *_), values = zip(*blocks, strict=True)
            if len(values[0]):
                columns = table.decoded(values)
                if table.kind == "field":
                    columns = {"cell": np.arange(start, start + len(values[0])), **columns}
                yield stacked([frame], [columns], table.types)

    def _blocks(self, values: Any) -> Iterator[tuple[int, Any]]:
        if self._is_shared:
            yield from values.own_blocks()
            return
        start = 0
        for block in values.blocks():
            yield start, block
            start += len(block)


def _abandon(writer: pq.ParquetWriter) -> None:
    """After a failure, which is the one to report, a writer must not try again when it is freed."""
    with contextlib.suppress(Exception):
        writer.close()
    writer.is_open = False
