"""Fingerprints of the code that decides a run's result, one for each file.

Imports are read from the source and never run. `sys.modules` would not do: it lacks what a function
imports when it is called, and holds whatever else the program has loaded.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from swarmcore.model.agents.agent import AGENT_BASES
from swarmcore.model.world import World
from swarmcore.runtime.model_code import named_values

CYTHON = (".pyx", ".pxd", ".pxi")
SUFFIXES = (".py", *CYTHON, ".so", ".dylib", ".pyd")
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
GUARD = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)


def code_of(makers: Iterable[Any]) -> dict[str, str]:
    """Of worlds, agents and factories: their packages, and the user's modules that those import."""
    return _read(makers).fingerprints()


def code_and_libraries(makers: Iterable[Any]) -> tuple[dict[str, str], dict[str, str]]:
    """Also the version of each installed library that this code imports, and of NumPy."""
    code = _read(makers)
    fingerprints = code.fingerprints()
    names = sorted({"numpy", *code.libraries} - sys.stdlib_module_names)
    return fingerprints, {name: found for name in names if (found := _version_of(name))}


def users_files(makers: Iterable[Any]) -> set[Path]:
    """The files of this code that are not installed, and so may be edited."""
    code = _read(makers)
    code.fingerprints()
    return {path for path in code.seen if path.is_file() and _is_users(path)}


def _version_of(library: str) -> str | None:
    """Read anew each time, since the workers import what is on the disk now."""
    from importlib import metadata

    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(library)
    if isinstance(version := getattr(sys.modules.get(library), "__version__", None), str):
        return version
    # Its distribution has another name. Looking that up takes long.
    for name in metadata.packages_distributions().get(library, ()):
        return metadata.version(name)
    return None


def _read(makers: Iterable[Any]) -> "_Code":
    code = _Code()
    for maker in makers:
        while isinstance(maker, functools.partial):
            maker = maker.func
        for each in maker.__mro__ if isinstance(maker, type) else [maker]:
            code.add_definition(each)
    return code


class _Code:
    def __init__(self) -> None:
        self.libraries: set[str] = set()  # the installed packages that the user's code imports
        self._prints: dict[str, str] = {}
        self.seen: set[Path] = set()  # files and folders
        self._asked: set[str] = set()  # modules
        self._unread: list[tuple[Path, str]] = []  # each with its package

    def add_definition(self, thing: Any) -> None:
        name = getattr(thing, "__module__", None) or "builtins"
        module = sys.modules.get(name)
        file = getattr(module, "__file__", None)
        if name.partition(".")[0] in ("swarmcore", "builtins"):
            return
        if file is None or not os.path.isfile(file):
            self._add_typed(thing)
            return
        path, package = Path(file).resolve(), getattr(module, "__package__", None) or ""
        is_model = isinstance(thing, type) and issubclass(thing, (World, *AGENT_BASES))
        if is_model or _is_users(path):  # a library's mixin does not bring that whole library in
            parts = package.split(".") if package else []
            for depth, folder in zip(range(len(parts), 0, -1), path.parents, strict=False):
                if _is_package(folder):
                    self._add_package(folder, ".".join(parts[:depth]))
            self._add_module(path, package)
        if not _is_users(path):
            self.libraries.add(name.partition(".")[0])

    def _add_typed(self, thing: Any) -> None:
        """A notebook keeps the source of its functions, but not of its classes."""
        for member in vars(thing).values() if isinstance(thing, type) else [thing]:
            if inspect.isfunction(member):
                for value in named_values(member):
                    module = (
                        value.__name__
                        if inspect.ismodule(value)
                        else getattr(value, "__module__", None)
                    )
                    if isinstance(module, str) and module != member.__module__:
                        self._add_import(module)
                with contextlib.suppress(OSError):
                    self._note(member.__qualname__, inspect.getsource(member).encode())

    def _add_package(self, folder: Path, package: str) -> None:
        if folder in self.seen:
            return
        self.seen.add(folder)
        for path in sorted(folder.iterdir()):
            if path.suffix in SUFFIXES and not path.name.startswith(".") and path.is_file():
                self._add_file(path, package)
            elif path.name.isidentifier() and _is_package(path):
                self._add_package(path.resolve(), f"{package}.{path.name}")

    def _add_module(self, path: Path, package: str) -> None:
        self._add_file(path, package)
        if path.suffix != ".py":
            for suffix in CYTHON:
                if (source := path.with_name(path.name.partition(".")[0] + suffix)).is_file():
                    self._add_file(source, package)

    def _add_file(self, path: Path, package: str) -> None:
        if path not in self.seen:
            self.seen.add(path)
            self._unread.append((path, package))

    def _add_import(self, name: str) -> None:
        if name in self._asked or name.partition(".")[0] == "swarmcore":
            return
        self._asked.add(name)
        for module, spec in _specs(name):
            if spec.has_location and spec.origin:
                if not _is_users(path := Path(spec.origin).resolve()):
                    self.libraries.add(name.partition(".")[0])
                    return
                is_package = spec.submodule_search_locations is not None
                self._add_module(path, module if is_package else module.rpartition(".")[0])

    def _note(self, name: str, data: bytes) -> None:
        while name in self._prints:
            name += "'"
        self._prints[name] = hashlib.sha256(data).hexdigest()[:32]

    def fingerprints(self) -> dict[str, str]:
        """By a name that stays when the project moves. What pip installed is not parsed."""
        while self._unread:
            path, package = self._unread.pop()
            try:
                data = path.read_bytes()
            except OSError:
                continue  # no run can import it either
            if path.suffix == ".py" and _is_users(path):
                data, imports = _parsed(data)
                for name in imports:
                    with contextlib.suppress(ImportError):
                        self._add_import(importlib.util.resolve_name(name, package))
            self._note(Path(*package.split("."), path.name).as_posix(), data)
        return dict(sorted(self._prints.items()))


def _parsed(source: bytes) -> tuple[bytes, list[str]]:
    """The code without comments, layout or a script's main block, and all that it may import."""
    try:
        tree = ast.parse(source)
        for node in tree.body:
            if isinstance(node, ast.If) and ast.dump(node.test) == GUARD:
                node.body = [ast.Pass()]
        plain = ast.unparse(tree).encode(errors="backslashreplace")
    except (SyntaxError, ValueError, RecursionError):
        return source, []
    imports = []
    for each in ast.walk(tree):
        if isinstance(each, ast.Import):
            imports += [alias.name for alias in each.names]
        elif isinstance(each, ast.ImportFrom):
            start = "." * each.level + (f"{each.module}." if each.module else "")
            imports += [start + alias.name for alias in each.names]
    return plain, imports


def _specs(name: str) -> Iterator[tuple[str, ModuleSpec]]:
    """For the name `a.b.c`, the specs of `a`, `a.b` and `a.b.c`, as far as they are modules."""
    module, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(module)
    except ValueError:  # a module that was made at run time has no spec
        return
    while spec is not None:
        yield module, spec
        if not (rest and spec.submodule_search_locations):
            return
        module += f".{rest[0]}"
        spec = PathFinder.find_spec(rest.pop(0), list(spec.submodule_search_locations))


def _is_package(path: Path) -> bool:
    """Among a user's files, a folder without `__init__.py` may be output: only imports count."""
    return path.is_dir() and (os.path.isfile(path / "__init__.py") or not _is_users(path))


def _is_users(path: Path) -> bool:
    """Neither Python's own nor installed. An editable install is the user's."""
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not (installed or path.is_relative_to(STANDARD_LIBRARY))
