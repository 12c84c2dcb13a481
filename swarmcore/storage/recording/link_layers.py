"""Layers of links in a folder: whole in the frames where they changed, and absent from the rest.

A second table has a row for every frame, which names the frame that holds its links. Without it, a
layer that has become empty would look like one that has stayed the same.
"""

import hashlib
from typing import Any

import numpy as np

from swarmcore.storage.recording.recorder import Columns, Frame

AS_OF = ("as_of_step", "as_of_time")


class WrittenLinks:
    """What was last written of one layer. Its `mark` carries that through a checkpoint."""

    def __init__(self, mark: dict[str, Any] | None = None) -> None:
        self.mark = mark
        self._table: Columns | None = None

    def take(self, frame: Frame, table: Columns) -> bool:
        """Whether this frame's links must be written."""
        if table is self._table:
            return False
        self._table, digest = table, hashlib.sha256()
        for values in table.values():
            digest.update(np.ascontiguousarray(values).data)
        if self.mark is not None and self.mark["digest"] == digest.hexdigest():
            return False
        row = {"links": len(table["source"]), AS_OF[0]: frame.step, AS_OF[1]: frame.time}
        self.mark = {"digest": digest.hexdigest(), "row": row}
        return True

    @property
    def row(self) -> dict[str, Any]:
        """For the table of frames."""
        assert self.mark is not None
        return dict(self.mark["row"])
