"""Write a plugin package to start from.

In the files of `templates/`, `$name` and the like are filled in. A line that begins with
`[cython]` is only for packages with a compiled agent, and one with `[python]` only for the others.
"""

import contextlib
import keyword
import os
import re
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from importlib import metadata, resources, util
from pathlib import Path
from string import Template

from swarmcore.kernel.errors import InputError, os_errors_as_input
from swarmcore.runtime.registry import Registry

# Each is made from the template with the same last part, less any leading dot.
FILES = (
    ".gitignore",
    "README.md",
    "pyproject.toml",
    "scenario.toml",
    "src/$module/__init__.py",
    "src/$module/actions.py",
    "src/$module/agents.py",
    "src/$module/world.py",
    "src/$module/py.typed",
    "tests/test_world.py",
)
CYTHON_FILES = ("MANIFEST.in", "setup.py", "src/$module/compiled.pyx", "src/$module/compiled.pyi")
BUILD_TOOLS = ("Cython>=3.3", "setuptools>=77")
LONGEST = 30  # with more, lines of the templates would grow too long
# What building or testing the package imports, whether or not it is installed yet.
TOOLS = {"conftest", "cpython", "cython", "libc", "pip", "pytest", "setup", "setuptools", "tests"}


@dataclass(frozen=True)
class NewPlugin:
    """What `new_plugin` wrote."""

    world: str
    module: str
    agents: tuple[str, ...]
    folder: Path
    files: tuple[Path, ...]
    install: tuple[str, ...]  # shell commands that install it beside this swarmcore


def new_plugin(
    name: str, folder: str | os.PathLike[str] | None = None, *, cython: bool = False
) -> NewPlugin:
    """Write a package with a world called `name`, an agent, a scenario and tests.

    `folder` is `./name` by default, and must be new or empty. `cython` adds a compiled agent.
    """
    check_name(name)
    root = Path(name if folder is None else folder)
    module = module_name(name)
    words = {"name": name, "module": module, "World": class_name(name)}
    texts = {
        root / Template(path).substitute(words): _fill(Path(path).name, words, cython)
        for path in (FILES + CYTHON_FILES if cython else FILES)
    }
    _write(root, texts)
    agents = (f"{name}-dot", f"{name}-dot-compiled") if cython else (f"{name}-dot",)
    return NewPlugin(name, module, agents, root, tuple(sorted(texts)), _install(root, cython))


def _fill(file: str, words: dict[str, str], cython: bool) -> str:
    template = resources.files(__name__) / "templates" / f"{file.lstrip('.')}.tmpl"
    wanted, unwanted = ("[cython]", "[python]") if cython else ("[python]", "[cython]")
    lines = template.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = (line.removeprefix(wanted) for line in lines if not line.startswith(unwanted))
    return Template("".join(kept)).substitute(words)


def _write(root: Path, texts: dict[Path, str]) -> None:
    with os_errors_as_input(f"cannot write {root}", "choose a folder that you can write to"):
        if os.path.lexists(root) and (not root.is_dir() or any(root.iterdir())):
            raise InputError(
                f"{root} exists already, and nothing is overwritten; choose another name or "
                "folder, or move it away"
            )
        with contextlib.ExitStack() as undo:  # half a package would be in the way of the next try
            for path, text in texts.items():
                for folder in reversed(path.parents):
                    if not folder.exists():
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                with path.open("x", encoding="utf-8") as file:
                    undo.callback(path.unlink)
                    file.write(text)
            undo.pop_all()


def _install(root: Path, cython: bool) -> tuple[str, ...]:
    # Without the ./ pip would look for the name in a package index.
    target = str(root) if root.is_absolute() else os.path.join(os.curdir, root)
    # An isolated build could not see swarmcore's .pxd files, nor fetch them from an index.
    steps = [BUILD_TOOLS, ("--no-build-isolation", "-e", target)] if cython else [("-e", target)]
    return tuple(shlex.join([*_installer(), *step]) for step in steps)


def _installer() -> list[str]:
    """The shortest command that installs into this Python's environment, active or not."""
    pip = shutil.which("pip")
    if pip is not None and Path(pip).parent == Path(sysconfig.get_path("scripts")):
        return ["pip", "install"]
    if util.find_spec("pip") is None and shutil.which("uv"):
        return ["uv", "pip", "install", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install"]


def module_name(name: str) -> str:
    return name.lower().replace("-", "_")


def class_name(name: str) -> str:
    """The suffix keeps it apart from the package's other classes."""
    joined = "".join(word[0].upper() + word[1:] for word in re.split("[-_]", name))
    return joined.removesuffix("World") + "World"


def check_name(name: str) -> None:
    """One name serves as folder, distribution, module and world, and must suit them all."""
    if not isinstance(name, str):
        raise InputError(f"the name is {name!r}; give a string, such as 'my-world'")
    if len(name) > LONGEST and not set(name) & set("/\\"):
        raise InputError(
            f"the name {name[:20] + '...'!r} has {len(name)} characters; give at most {LONGEST}"
        )
    if set(name) & set("/\\") or name.startswith((".", "~")):
        raise InputError(
            f"{name!r:.80} is a path; give a name such as 'my-world', and the place to write it "
            "with --folder, or folder= in Python"
        )
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(
            f"{name!r} cannot name a package; begin with a letter, and use ASCII letters and "
            "digits with single dashes or underscores between them, as in 'my-world'"
        )
    if (owner := _owner(module_name(name))) is not None:
        raise InputError(f"{name!r} is {owner}; choose another name, such as 'my-{name}'")


def _owner(module: str) -> str | None:
    """What has this name already, if anything does."""
    if keyword.iskeyword(module):
        return "a keyword of Python"
    if module in sys.stdlib_module_names:
        return "a module of Python's standard library"
    if module in TOOLS:
        return "needed by the tools that build and test a package"
    registry = Registry.installed()
    for what, names in ("world", {module}), ("agent", {f"{module}_dot", f"{module}_dot_compiled"}):
        for entry in registry.entries(what):
            if module_name(entry.name) in names:
                return f"taken by the {what} {entry.name!r} of {entry.package}"
    if _importable(module):
        return "a module that can be imported already"
    if any(metadata.distributions(name=module)):
        return "an installed distribution, which pip would replace"
    return None


def _importable(module: str) -> bool:
    if module in sys.modules:
        return True
    spec = util.find_spec(module)
    if spec is None:
        return False
    # To `python -m`, any folder here looks like a namespace package.
    folders = spec.submodule_search_locations or ()
    return spec.origin is not None or any(Path(each).parent != Path.cwd() for each in folders)
