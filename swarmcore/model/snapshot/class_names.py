"""How files name classes, and how a class is found again after it has moved.

The text `module:Class` only says where to look first. No module that a file names is imported.
"""

import itertools
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.params import classes_in

WORLDS_PARAMS = "Params"  # stands for that class of the world, whatever it is called


def class_at(module: str, name: str) -> Any:
    """What an imported module has under this dotted name, or None."""
    found: Any = sys.modules.get(module)
    if module == "swarmcore" and name in found.__all__:  # the public names load on first use
        return getattr(found, name)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def path_of(cls: type) -> str:
    """With the outermost package that exports the class, which outlasts moves inside it."""
    homes = (m for m in _way_to(cls.__module__) if class_at(m, cls.__qualname__) is cls)
    return f"{next(homes, cls.__module__)}:{cls.__qualname__}"


def find_class(path: str, fits: Callable[[type], bool], named: Any = None, world: str = "") -> Any:
    """The class at this path, else the nearest of its namesakes and the registered one, `named`."""
    module, _, name = path.partition(":")
    if isinstance(cls := class_at(module, name), type) and fits(cls):
        return cls
    exported = class_at(package := _way_to(module)[0], name)
    found = [cls for cls in _subclasses(object) if cls.__qualname__ == name and fits(cls)]
    if local := [cls for cls in found if cls.__module__ == module]:  # made by a function, say
        return named if named in local else local[0]
    found = [c for c in found if class_at(c.__module__, name) is c and not _is_unimported(module)]
    tops = {cls: _way_to(cls.__module__)[0] for cls in (named, *found) if cls is not None}
    near = [cls for cls in tops if tops[cls] == package]
    if package != "swarmcore":  # a program's own class never stands in for one of the engine's
        near = near or [cls for cls in tops if tops[cls] == _way_to(world)[0]]
        near = near or [c for c in tops if not is_library(tops[c]) or (c is named and c in found)]
    chosen = [cls for cls in (named, exported, class_at(world, name)) if cls in near]
    if len(near) > 1 and not chosen:
        raise InputError(
            f"the stored class {path} may now be {' or '.join(sorted(map(path_of, near)))}; "
            f"import the right one in {world or module}, or rename the others"
        )
    return next(iter(chosen or near), None)


def class_finder(stored_home: str, world: Any, registry: Any) -> Callable[..., Any]:
    """`find_class` for the state of a world that was in the module `stored_home`."""
    home, of_params = world.__module__, classes_in(world.Params)

    def find(path: str, fits: Callable[[type], bool], registered: str = "") -> Any:
        if path == WORLDS_PARAMS:
            return world.Params if fits(world.Params) else None
        module, _, name = path.partition(":")
        # A script is __main__ only while it is run as one.
        if module == stored_home and class_at(home, name):
            module = home
        if class_at(module, name) is None:  # made by a function, or inside a renamed world
            last = name.rpartition(".")[2]
            found = [cls for cls in of_params if cls.__name__ == last and fits(cls)]
            if len(found := [c for c in found if c.__qualname__ == name] or found) == 1:
                return found[0]
        return find_class(f"{module}:{name}", fits, registry.stored_agent(registered), home)

    return find


def _subclasses(base: type) -> list[type]:
    """The latest first."""
    subclasses: list[type] = type.__subclasses__(base)
    return [each for cls in reversed(subclasses) for each in (cls, *_subclasses(cls))]


def _way_to(module: str) -> list[str]:
    """For "a.b.c": "a", "a.b" and "a.b.c"."""
    return list(itertools.accumulate(module.split("."), "{}.{}".format))


def _is_unimported(module: str) -> bool:
    """A module that is on the disk but not loaded may still hold its class."""
    missing = next((m for m in _way_to(module) if m not in sys.modules), "")
    folders = class_at(missing.rpartition(".")[0], "__path__")
    return bool(missing and (spec := PathFinder.find_spec(missing, folders)) and spec.loader)


def is_library(package: str) -> bool:
    installed = "-packages" in str(class_at(package, "__file__"))
    return installed or package.startswith("swarmcore") or package in sys.stdlib_module_names
