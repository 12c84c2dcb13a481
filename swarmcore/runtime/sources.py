"""What a checkpoint notes of its model's code and data files, and which of them have changed."""

import warnings
import weakref
from typing import Any

from swarmcore.cluster.user_code.settings import settings_of
from swarmcore.kernel.errors import ResumeWarning
from swarmcore.model.context import context_of
from swarmcore.model.world import World
from swarmcore.runtime import data_files
from swarmcore.runtime.code_fingerprints import code_of
from swarmcore.runtime.data_files import DataFiles
from swarmcore.runtime.model_code import are_plugins, classes_of

BINARIES = (".so", ".dylib", ".pyd")  # which differ from build to build; their source is noted
#: Taken once for each class, since a file may be edited while its old code still runs.
_code: "weakref.WeakKeyDictionary[type, dict[str, str]]" = weakref.WeakKeyDictionary()


def code_in_use(world: World) -> dict[str, str]:
    found: dict[str, str] = {}
    for cls in type(world), *(role.cls for role in context_of(world).roles.roles.values()):
        if cls not in _code:
            _code[cls] = code_of([cls])
        found |= _code[cls]
    return {name: found[name] for name in sorted(found) if not name.endswith(BINARIES)}


def sources_of(world: World, files: DataFiles) -> dict[str, Any]:
    files.add_named(world)
    return {"code": code_in_use(world), "values": _values(world), "files": files.notes()}


def _values(world: World) -> dict[str, str]:
    """Of globals and class attributes, which a main block may set or an import read in."""
    classes = classes_of(world)
    return {} if are_plugins(classes) else settings_of(classes, with_code=False)


def compare(sources: dict[str, Any], world: World, files: DataFiles, checkpoint: object) -> None:
    """Warn of what has changed. The run goes on with the noted files among its own."""
    now, then = code_in_use(world), sources["code"]
    # A script may have been renamed, and agents that the run has not met yet bring more files.
    changed = [name for name in then if now.get(name, "") != then[name]]
    changed = [name for name in changed if name in now or then[name] not in now.values()]
    changes = [f"the code in {name} has changed" for name in changed]
    values = {} if changes else _values(world)  # which changed code would only repeat
    changes += [f"{k} has changed" for k, v in sources["values"].items() if values.get(k, v) != v]
    changes += data_files.changes(sources["files"])
    for path, note in sources["files"].items():
        files.add(note["name"], data_files.place_of(path, note))
    if changes:
        more = f", and {len(changes) - 10} more" if len(changes) > 10 else ""
        warnings.warn(
            f"since {checkpoint} was saved, {', '.join(changes[:10])}{more}; the run may go on "
            "differently from the saved one",
            ResumeWarning,
            stacklevel=3,
        )
