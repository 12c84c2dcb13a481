"""The objects whose attributes a picture can read, named alike in a run and in its replay."""

import dataclasses
import enum
import inspect
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from swarmcore.journeys.journeys import Journeys, stages_of
from swarmcore.journeys.stages import Stage
from swarmcore.kernel.queueing.resources import Resource
from swarmcore.model.agents.attributes import has_own_state
from swarmcore.model.context import context_of
from swarmcore.model.painting.mentions import Mentions
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Population
from swarmcore.model.snapshot.class_names import is_library
from swarmcore.model.snapshot.digest import Tree
from swarmcore.model.snapshot.references import INERT
from swarmcore.model.world import World
from swarmcore.spaces.space import Space

WORLD = "self"
ENGINE_PARTS = (Resource, Journeys, Stage)
PAINTED_STAGES = "_painted_stages"
#: What changes in the engine's parts, and can be recorded: values, and methods with no argument.
QUERIES = frozenset(
    {"capacity", "queue_length", "in_use", "statistics", "active", "assigned", PAINTED_STAGES}
    | {"count_targeting", "targeting", "enqueued", "count_enqueued"}
    | {"waiting", "count_waiting", "serving"}
)
#: What changes in them, and cannot be.
OTHER_QUERIES = frozenset({"wait_of", "target_of", "held_ids", "agents_by_target", "state"})


class PictureSources:
    """`owners` have their attributes recorded one by one. Any other object is recorded whole."""

    def __init__(self, world: World) -> None:
        context = self._context = context_of(world)
        self.owners: dict[str, Any] = {WORLD: world}
        for name, part in context.parts.items():
            if isinstance(part, ENGINE_PARTS) or not (_is_engines(part) or name in context.fields):
                self.owners[name if name not in (WORLD, "params") else f"part {name}"] = part
            for stage in stages_of(part) if isinstance(part, Journeys) else ():
                self.owners[f"{name}.stage({stage.id})"] = stage
        for name, value in vars(world).items():
            known = (*context.fields.values(), *self.owners.values())
            if _is_ordinary(value, world) and not any(value is each for each in known):
                self.owners[f"{WORLD}.{name}"] = value
        self.objects: dict[tuple[str, str], Any] = {("params", ""): world.params}
        self.objects |= {("part", name): part for name, part in context.parts.items()}
        for number, adapter in enumerate(context.adapters):
            if adapter.space is not None and not adapter.populations:
                self.objects["empty space", str(number)] = adapter.space
        for name, population in context.populations.items():
            if population.space is not None and not core_of(population).adapter.new_plan:
                self.objects["space", name] = population.space
        for name, value in context.declared.items():
            if isinstance(value, INERT):
                self.objects["declared", name] = value
        self.objects |= {("owner", name): owner for name, owner in self.owners.items()}
        self._names = {id(value): list(name) for name, value in self.objects.items()}

    def mentions(self) -> Mentions:
        own = [each for each in self.owners.values() if not isinstance(each, ENGINE_PARTS)]
        classes, values = [type(each) for each in own], [getattr(o, "__dict__", {}) for o in own]
        held = vars(self.owners[WORLD]).items()
        engines = ["canvas", "population", *(n for n, v in held if isinstance(v, Population))]
        found = Mentions(classes, values, engines)
        if found.reads_memories:
            kinds: list[Any] = [*self._context.cast, *self._context.engine.kinds]
            found = Mentions([*classes, *(kind.cls for kind in kinds)], values, engines)
        return found

    def refer(self, value: Any) -> Tree:
        """The tree of something that a replay has too, or None."""
        if isinstance(value, Member):
            return ["member", value.population.name, value.id]
        return self._names.get(id(value))


def is_data(owner: Any, name: str) -> bool:
    """Whether this is an attribute that a run may change: no method, and none of the engine's."""
    if isinstance(owner, ENGINE_PARTS):
        return name in QUERIES and hasattr(owner, name)
    is_ours = name == "_paint_floor" or (
        isinstance(owner, World) and name in ("params", "_context")
    )
    if is_ours or name[:2] == "__":
        return False
    try:
        found = inspect.getattr_static(owner, name)
    except AttributeError:
        return True  # it may be set later
    return inspect.ismemberdescriptor(found) or not (
        hasattr(type(found), "__get__") or inspect.isroutine(found) or isinstance(found, type)
    )


def names_in_class(cls: type, names: frozenset[str]) -> Collection[str]:
    """Those of `names` that are slots, or values that the class gives to all its objects."""
    found = {name: inspect.getattr_static(cls, name) for name in names if hasattr(cls, name)}
    return frozenset(
        name
        for name, value in found.items()
        if name[:2] != "__"
        and (
            inspect.ismemberdescriptor(value)
            or not (hasattr(type(value), "__get__") or callable(value))
        )
    )


def _is_engines(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "swarmcore"


def _is_ordinary(value: Any, world: World) -> bool:
    """Of one of the model's own classes, and without a stored form."""
    cls = type(value)
    package = cls.__module__.partition(".")[0]
    is_models = package == type(world).__module__.partition(".")[0] or not is_library(package)
    is_value = isinstance(value, enum.Enum | BaseModel | tuple | list | dict | set | type)
    has_form = is_value or dataclasses.is_dataclass(cls) or has_own_state(cls)
    return is_models and not (has_form or _is_engines(value) or isinstance(value, Space))
