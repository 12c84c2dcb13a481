"""From generated Cython to an imported module, by way of a cache."""

import fcntl
import hashlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from types import FunctionType, ModuleType

from swarmcore.kernel.abi import ABI
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.version import __version__

ROOT = Path(__file__).parents[3]  # where `cimport swarmcore` looks
# Cython is to infer nothing and check everything, and C is to round as Python does.
DIRECTIVES = "language_level=3,infer_types=False,annotation_typing=False,binding=False"
FLAGS = ["-O2", "-g0", "-w", "-ffp-contract=off", "-fno-math-errno"]
SETUP = f"""
import sys, setuptools
extension = setuptools.Extension(sys.argv[1], [sys.argv[1] + ".c"], extra_compile_args={FLAGS})
setuptools.setup(ext_modules=[extension], py_modules=[], script_args=["build_ext", "--inplace"])
"""
Origins = dict[int, tuple[int, int]]  # by generated line: the function's number, and its line


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swarmcore"
    return Path(os.environ.get("SWARMCORE_CACHE") or usual)


def load(text: str, functions: list[FunctionType]) -> ModuleType:
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    where = [(each.__code__.co_filename, each.__code__.co_name) for each in functions]
    key = repr((text, where, ABI, __version__, suffix, DIRECTIVES, FLAGS))
    name = f"swarmcore_compiled_{hashlib.sha256(key.encode()).hexdigest()[:24]}"
    if name not in sys.modules:
        path = cache_folder() / f"{name}{suffix}"
        if not path.exists():
            _build_once(path, name, text, where)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        try:
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        except ImportError as error:
            raise InputError(f"{path} cannot be loaded ({error}); delete it") from error
        sys.modules[name] = module
    return sys.modules[name]


def _check_tools() -> None:
    for package in ("Cython", "setuptools"):
        if importlib.util.find_spec(package) is None:
            raise InputError(
                f"compiling needs {package}; run `pip install Cython setuptools`, which are the "
                "extra `compile`, or run without compiling"
            )
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")[0]
    if shutil.which(compiler) is None:
        raise InputError(
            f"compiling needs a C compiler, and there is no {compiler!r}; install one, name it in "
            "the variable CC, or run without compiling"
        )


def _build_once(path: Path, name: str, text: str, where: list[tuple[str, str]]) -> None:
    """Workers and ranks that start together wait for the first."""
    _check_tools()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (path.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                    _build(Path(folder), name, text, where)
                    (Path(folder) / path.name).replace(path)
    except OSError as error:
        raise InputError(
            f"cannot write the cache {path.parent}: {error.strerror}; name another folder in the "
            "variable SWARMCORE_CACHE"
        ) from error


def _build(folder: Path, name: str, text: str, where: list[tuple[str, str]]) -> None:
    def run(*arguments: str) -> str | None:
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        return done.stderr or done.stdout if done.returncode else None

    origins, c_file = _origins(text), folder / f"{name}.c"
    (folder / f"{name}.pyx").write_text(text, "utf-8")
    if failure := run("-m", "cython", "-I", str(ROOT), "-X", DIRECTIVES, f"{name}.pyx"):
        found = re.findall(r"^(?!warning)\S+\.pyx:(\d+):\d+: (.*)", failure, re.M)
        if found and int(found[0][0]) in origins:
            number, line = origins[int(found[0][0])]
            failure = f"{where[number][0]}, line {line}: {found[0][1]}"
        raise InputError(
            f"Cython cannot compile {failure[-800:]}; change that, or run without compiling"
        )
    c_file.write_text(_pointed_home(c_file.read_text("utf-8"), origins, where), "utf-8")
    if failure := run("-c", SETUP, name):
        raise InputError(
            f"the C compiler failed:\n{failure[-800:]}\nSee that Python's headers are installed, "
            "or run without compiling"
        )


def _origins(text: str) -> Origins:
    origins, latest = {}, None
    for number, line in enumerate(text.split("\n"), 1):
        if mark := re.fullmatch(r" *# (\d+):(\d+)", line):
            latest = int(mark[1]), int(mark[2])
        if latest:
            origins[number] = latest
    return origins


def _pointed_home(c: str, origins: Origins, where: list[tuple[str, str]]) -> str:
    """Make Cython's tracebacks name the user's files, lines and functions."""
    head = re.search(r"__pyx_f\[\] = \{\n(.*?)\};", c, re.S)
    if head is None:
        return c
    first = head[1].count("\n")
    files = "".join(f"  {json.dumps(file, ensure_ascii=False)},\n" for file, _ in where)
    c = c[: head.end(1)] + files + c[head.end(1) :]

    def position(match: re.Match[str]) -> str:
        number, line = origins.get(int(match[1]), (-first, int(match[1])))
        return f"__PYX_ERR({first + number}, {line},"

    def function(match: re.Match[str]) -> str:
        return f"__Pyx_AddTraceback({json.dumps(where[int(match[1])][1], ensure_ascii=False)}"

    c = re.sub(r"__PYX_ERR\(0, (\d+),", position, c)
    c = re.sub(r'__Pyx_AddTraceback\("\w+\.bind\._sc_f(\d+)[\w.]*"', function, c)
    # It keeps a code object for each line number, and must now tell the files apart.
    return c.replace(
        "c_line ? -c_line : py_line", "py_line + 65536 * (int)((size_t)filename % 32749)"
    )
