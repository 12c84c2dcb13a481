"""Lists every class that a checkpoint of a release could name, by importing all of its modules.

`python tests/storage/released_classes.py > classes.json`, with a build of the release and all of
its plugins on the path. fixtures/released-1/classes.json was written so by commit 92631fa.
"""

import dataclasses
import enum
import importlib
import json
import pkgutil

import swarmcore as sc
from swarmcore.model.compiled import CompiledAgent

PLUGINS = "ants clinic crowd flock hello schelling virus wander wolfsheep"


def tag_of(cls):
    """In the order in which the encoder tries them."""
    tests = {
        "enum": issubclass(cls, enum.Enum),
        "namedtuple": issubclass(cls, tuple) and hasattr(cls, "_fields"),
        "agent class": issubclass(cls, sc.Agent | sc.BatchAgent | CompiledAgent),
        "world": issubclass(cls, sc.World),
        "object": all(callable(getattr(cls, name, None)) for name in ("state", "restore")),
        "dataclass": dataclasses.is_dataclass(cls),
    }
    return next((tag for tag, holds in tests.items() if holds), None)


def fields_of(cls):
    """What the stored values of its objects stand for: a tuple has only positions."""
    if dataclasses.is_dataclass(cls):
        return sorted(field.name for field in dataclasses.fields(cls))
    if issubclass(cls, enum.Enum):
        return [member.value for member in cls]
    return len(cls._fields) if issubclass(cls, tuple) else None


def modules(plugins):
    for name in ["swarmcore", *(f"swarmcore_{plugin}" for plugin in plugins)]:
        yield (package := importlib.import_module(name))
        for found in pkgutil.walk_packages(package.__path__, f"{name}."):
            if not found.name.endswith("__main__"):
                yield importlib.import_module(found.name)


def classes_in(holder, module):
    for cls in list(vars(holder).values()):
        if isinstance(cls, type) and cls.__module__ == module and cls is not holder:
            yield cls
            if "." not in cls.__qualname__ and not isinstance(holder, type):
                yield from classes_in(cls, module)


if __name__ == "__main__":
    rows = {
        f"{cls.__module__}:{cls.__qualname__}": [tag_of(cls), fields_of(cls)]
        for module in modules(PLUGINS.split())
        for cls in classes_in(module, module.__name__)
        if tag_of(cls)
    }
    lines = [f" {json.dumps(path)}: {json.dumps(row)}" for path, row in sorted(rows.items())]
    print("{", ",\n".join(lines), "}", sep="\n")
