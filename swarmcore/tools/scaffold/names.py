"""One name serves as a folder, a distribution, a module and a world, and must suit them all."""

import keyword
import re
import sys
from importlib import metadata, util
from pathlib import Path

from swarmcore.kernel.errors import InputError
from swarmcore.runtime.registry import Registry

LONGEST = 30  # with more, lines of the templates would grow too long
# What building or testing the package imports, whether or not it is installed yet.
TOOLS = {"conftest", "cpython", "cython", "libc", "pip", "pytest", "setup", "setuptools", "tests"}


def module_name(name: str) -> str:
    return name.lower().replace("-", "_")


def class_name(name: str) -> str:
    """The suffix keeps it apart from the package's other classes."""
    joined = "".join(word[0].upper() + word[1:] for word in re.split("[-_]", name))
    return joined.removesuffix("World") + "World"


def check_name(name: str) -> None:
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
