"""The files of a model's code as a run has loaded them, so that a later run can load new ones."""

import contextlib
import importlib
import importlib.util
import linecache
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from swarmcore.kernel.errors import InputError
from swarmcore.runtime.code_fingerprints import _is_users, users_files
from swarmcore.runtime.registry import forget_installed


class ModelFiles:
    def __init__(self, classes: Iterable[type]) -> None:
        self._paths = users_files(classes)
        self._read = {path: _content(path) for path in self._paths if path.suffix == ".py"}
        self._others: set[str] | None = None  # the modules that stayed at the first `unload`

    @property
    def are_unloaded(self) -> bool:
        """If so, Python may hold another version of them, from a start that failed."""
        return self._others is not None

    def line(self, file: str, number: int) -> str | None:
        """As it was loaded; None if that is none of these files."""
        if (content := self._read.get(Path(file).resolve())) is None:
            return None
        lines = content.decode(errors="replace").splitlines()
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def changed(self) -> list[Path]:
        return [path for path, content in self._read.items() if _content(path) != content]

    def unload(self) -> None:
        """Forget all of the model's modules, since each may hold things from another."""
        files = {name: getattr(each, "__file__", None) for name, each in list(sys.modules.items())}
        loaded = {n: Path(f).resolve() for n, f in files.items() if isinstance(f, str)}
        ours = {n: path for n, path in loaded.items() if n != "__main__" and self._is_ours(n, path)}
        for path in ours.values():
            if path.suffix != ".py":
                raise InputError(
                    f"{self.changed()[0].name} has changed, but {path.name} is compiled and cannot "
                    "be loaded again; start the viewer again"
                )
        for name in ours:
            del sys.modules[name]
        self._others = self._others or set(sys.modules)
        # Python goes by a file's size and second, which may be alike.
        for path in {*self.changed(), *ours.values()}:
            with contextlib.suppress(OSError):
                os.remove(importlib.util.cache_from_source(str(path)))
        importlib.invalidate_caches()
        linecache.clearcache()
        forget_installed()

    def _is_ours(self, name: str, path: Path) -> bool:
        """A start that failed may have loaded files which the model did not have before."""
        is_new = self._others is not None and name not in self._others and path.suffix == ".py"
        is_engines = name.partition(".")[0] == "swarmcore"
        return path in self._paths or (is_new and not is_engines and _is_users(path))


def _content(path: Path) -> bytes:
    with contextlib.suppress(OSError):
        return path.read_bytes()
    return b""
