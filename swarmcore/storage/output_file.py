"""A file that is written in one go, such as a picture: what it may replace, and how."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from swarmcore.kernel.errors import InputError, os_errors_as_input
from swarmcore.storage.atomic import replacing
from swarmcore.storage.locks import refuse_if_reserved


@dataclass(frozen=True)
class FileKind:
    """The files that an `OutputFile` replaces without being told to overwrite."""

    name: str
    start: bytes  # a regular expression for the first bytes of such a file


class OutputFile:
    """A file to write whole. Making one refuses a bad place, so that no run is wasted."""

    def __init__(self, path: str | os.PathLike[str], kind: FileKind, overwrite: bool) -> None:
        self._given, self._kind, self._overwrite = os.fspath(path), kind, overwrite
        self._path = Path(path).absolute()
        with self.explaining():
            if not self._is_stream():
                self._path = Path(os.path.realpath(path))  # a link stays, and its file is replaced
                self._check()
                tempfile.TemporaryFile(dir=self._path.parent).close()

    def explaining(self) -> contextlib.AbstractContextManager[None]:
        return os_errors_as_input(
            f"cannot write the {self._kind.name} {self._given}",
            "give a place that is writable and has room",
        )

    @contextlib.contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """A failure leaves any earlier file whole."""
        with self.explaining():
            if self._is_stream():
                with self._path.open("wb") as stream:
                    yield stream
                return
            with replacing(self._path) as file:
                yield file
                self._check()  # the run may have made a file of this name
                with contextlib.suppress(OSError):
                    shutil.copymode(self._path, file.name)

    def _is_stream(self) -> bool:
        """Such as /dev/stdout, which is written to and never replaced."""
        return self._path.is_char_device() or self._path.is_fifo()

    def _check(self) -> None:
        path, given = self._path, self._given
        refuse_if_reserved(path, f"a run that is still going writes to {given}; give another name")
        if not path.exists():
            return
        if not path.is_file():
            what = "a folder" if path.is_dir() else "no ordinary file"
            raise InputError(f"{given} is {what}; give a file's name")
        if not self._overwrite:
            with path.open("rb") as file:
                start = file.read(256)
            if start and not re.match(self._kind.start, start, re.S):
                raise InputError(
                    f"{given} exists and is no {self._kind.name}; give another name, or replace "
                    "it with --overwrite (overwrite=True)"
                )
