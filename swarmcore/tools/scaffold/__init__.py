"""Write a plugin package to start from.

In the files of `templates/`, `$name` and the like are filled in. A line that begins with
`[cython]` is only for packages with a compiled agent, and one with `[python]` only for the others.
"""

import os
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from importlib import resources, util
from pathlib import Path
from string import Template

from swarmcore.kernel.errors import InputError
from swarmcore.tools.scaffold.names import check_name, class_name, module_name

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
    try:
        if os.path.lexists(root) and (not root.is_dir() or any(root.iterdir())):
            raise InputError(
                f"{root} exists already, and nothing is overwritten; choose another name or "
                "folder, or move it away"
            )
        for path, text in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise InputError(
            f"cannot write {root}: {error.strerror}; choose a folder that you can write to"
        ) from None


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
