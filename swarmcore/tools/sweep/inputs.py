"""The data files that the runs of a sweep have read, which must be the same for all of them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError, OtherSweepError
from swarmcore.runtime.data_files import Note, changes, stamp_of


class Inputs:
    """Files in the sweep's own `folder` are none of them."""

    def __init__(self, folder: Path | None) -> None:
        self._own = () if folder is None else os.path.join(os.path.abspath(folder), "")
        self._notes: dict[str, Note] = {}
        self._written: set[str] = set()  # by a run, so they are its output or its cache
        self._new: dict[str, Note | None] = {}  # what no record has yet; None for a written one

    def adopt(self, records: Iterable[Mapping[str, Any]], folder: Path) -> None:
        """Refuse to add to runs whose files have changed since."""
        noted: dict[str, Any] = {}
        for record in records:
            noted |= {p: n for p, n in record.get("files", {}).items() if noted.get(p, n)}
        self._written |= {path for path, note in noted.items() if note is None}
        for change in changes({path: note for path, note in noted.items() if note is not None}):
            raise OtherSweepError(
                f"{folder} holds runs on other data: {change} since. Give another folder; "
                "sc.open_sweep still reads this one"
            )

    def check_older(self, manifest: Path) -> None:
        """For a folder of version 1, which noted no files: none may be newer than it."""
        began = stamp_of(str(manifest)) or (0, 0)
        for path, note in self._new.items():
            if note is not None and (stamp_of(path) or began)[1] > began[1]:
                raise OtherSweepError(
                    f"{manifest.parent} may hold runs on other data: {note['name']} is newer. "
                    "Give another folder; sc.open_sweep still reads this one"
                )

    def add(self, notes: Mapping[str, Note], is_kept: bool = True) -> None:
        """A file that validation has read is not kept, since the parameters hold its content."""
        for path, note in notes.items():
            if path in self._written or path.startswith(self._own):
                continue
            if is_kept and self._notes.get(path, {}).get("is_kept") is not True:
                self._new[path] = note
            known = self._notes.setdefault(path, dict(note))
            known["is_kept"] = is_kept or known.get("is_kept")
            if note["sha256"] is None or note["sha256"] != known["sha256"]:
                raise InputError(
                    f"{note['name']} has changed during the sweep; put it back and run the sweep "
                    "again, or start it anew"
                )

    def add_written(self, paths: Iterable[str]) -> None:
        for path in set(paths) - self._written:
            self._written.add(path)
            if path in self._notes:
                self._new[path] = None

    def take_new(self) -> dict[str, Note | None]:
        new, self._new = self._new, {}
        return new
