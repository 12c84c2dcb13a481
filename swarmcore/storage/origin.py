"""How checkpoints and recordings name the classes of a run, and how those are found again."""

from typing import Any

from swarmcore.model.agents.cast import Cast, RegistryView, read_count
from swarmcore.model.context import context_of
from swarmcore.model.snapshot.class_names import find_class, path_of
from swarmcore.model.snapshot.codec import FITS
from swarmcore.model.world import World


def origin_of(world: World, name: str, package: str | None, cast_given: bool) -> dict[str, Any]:
    """The cast is None if it is the world's default, and leaves out what factories make."""
    context = context_of(world)
    cast = [
        [role.name, path_of(role.cls), count]
        for role, count in context.cast.items()
        if role.factory is role.cls
    ]
    return {
        "world": name,
        "class": path_of(type(world)),
        "package": package,
        "seed": context.random.seed,
        "time": world.now,
        "steps": context.steps,
        "cast": cast if cast_given else None,
    }


def cast_in(header: dict[str, Any], registry: RegistryView, world: type[World]) -> Cast | None:
    """Of the classes that are registered or already imported, under their present names."""
    if header["cast"] is None:
        return None
    known = registry.agent_names()
    cast: dict[Any, int] = {}
    for name, where, count in header["cast"]:
        cls = find_class(where, FITS["agent class"], registry.stored_agent(name), world.__module__)
        if cls is not None and name in registry.formerly(cls):
            name = registry.name_of(cls)
        spec = name if name in known else cls
        if spec is not None:
            cast[spec] = cast.get(spec, 0) + read_count(count, name)
    return cast
