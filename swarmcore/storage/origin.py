"""How checkpoints and recordings name the classes of a run, and how those are found again."""

from typing import Any

from swarmcore.model.agent import AGENT_BASES
from swarmcore.model.cast import Cast, Directory
from swarmcore.model.values import loaded_subclass
from swarmcore.model.world import World


def origin_of(world: World, name: str, package: str | None, cast_given: bool) -> dict[str, Any]:
    """The cast is None if it is the world's default, and leaves out what factories make."""
    stage = world._stage
    cast = [
        [role.name, _where(role.cls), count]
        for role, count in stage.cast.items()
        if role.factory is role.cls
    ]
    return {
        "world": name,
        "class": _where(type(world)),
        "package": package,
        "seed": stage.random.seed,
        "time": world.now,
        "steps": stage.steps,
        "cast": cast if cast_given else None,
    }


def cast_in(header: dict[str, Any], directory: Directory) -> Cast | None:
    """Of the classes that are registered or already imported."""
    if header["cast"] is None:
        return None
    known = directory.agent_names()
    specs = [
        (name if name in known else loaded_subclass(where, AGENT_BASES), count)
        for name, where, count in header["cast"]
    ]
    return {spec: count for spec, count in specs if spec is not None}


def _where(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"
