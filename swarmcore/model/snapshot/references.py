"""Names for the objects that a simulation owns, which a state refers to and never copies."""

import functools
import inspect
import logging
import types
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.kernel.queueing.resources import Request, Resource
from swarmcore.kernel.queueing.signals import Issuer, Signal
from swarmcore.kernel.random import Random
from swarmcore.model.agents.agent import Agent
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.snapshot.codec import Unsavable
from swarmcore.model.snapshot.digest import Tree
from swarmcore.model.world import World
from swarmcore.spaces.space import Space

# What setup() leaves of these types cannot have changed since, and it will leave it again.
INERT = (Space, type, types.FunctionType, types.ModuleType, logging.Logger)


class References:
    def __init__(self, world: World) -> None:
        self.context = context_of(world)
        self._requests: dict[str, Request | Signal] = {}  # those referred to, by their trees
        self.owners: dict[str, Any] = {"world": world, **self.context.parts}
        self.objects: dict[tuple[str, str], Any] = {("params", ""): world.params}
        for number, adapter in enumerate(self.context.adapters):
            if adapter.space is not None and not adapter.populations:
                self.objects["empty space", str(number)] = adapter.space
        for name, population in self.context.populations.items():
            if population.space is not None:
                self.objects["space", name] = population.space
        for name, field in self.context.fields.items():
            self.objects["field", name] = field.arrays()[0]
        for name, value in self.context.declared.items():
            if isinstance(value, INERT):
                self.objects["declared", name] = value
        self.objects |= {("part", name): owner for name, owner in self.owners.items()}
        self.names = {id(value): list(name) for name, value in self.objects.items()}
        for name, field in self.context.fields.items():
            arrays = [*field.arrays(), field.arrays()[-1].base]  # its views have the last as base
            self.names |= {id(array): ["field", name] for array in arrays}

    @functools.cached_property
    def agents(self) -> set[int]:
        stores = [core_of(each).store.local for each in self.context.populations.values()]
        held = [
            each.read("_agent") for each in stores if "_agent" in each.population.columns("scratch")
        ]
        return {id(agent) for agents in held for agent in agents}

    def refer(self, value: Any) -> Tree:
        if id(value) in self.names:
            return list(self.names[id(value)])
        if isinstance(value, Event):
            return ["event", value.number if value.active else None]
        if isinstance(value, Agent) and id(value) in self.agents:
            raise Unsavable("a living agent's own object; keep population.get(id) instead")
        if isinstance(value, Request | Signal):
            issuer = value.resource if isinstance(value, Request) else value.issuer
            if id(issuer) in self.names:
                tree = ["request", self.names[id(issuer)][1], *value.label()]
                self._requests[repr(tree)] = value
                return tree
        if isinstance(value, Member):
            return ["member", value.population.name, value.id]
        if isinstance(value, Random) and value is self._stream(value.name):
            return ["stream", value.name]
        if inspect.ismethod(value):
            tag, owner = self.names.get(id(value.__self__), ("", ""))
            if tag == "part" and getattr(value.__self__, value.__name__, None) == value:
                return ["method", owner, getattr(value, "stored_as", value.__name__)]
        return None

    def _stream(self, name: str) -> Random:
        return self.context.random.stream(name) if name else self.context.random

    def find_again(self, tree: Tree) -> Any:
        """In the world that `refer` has seen, where `find` would make a request anew."""
        return self._requests[repr(tree)] if tree[0] == "request" else self.find(tree)

    def find(self, tree: Tree) -> Any:
        match tree:
            case ["event", None]:
                return Event.__new__(Event)
            case ["event", number]:
                return self.context.queue.find(number)
            case ["member", population, id]:
                return Member(self.context.populations[population], id)
            case ["request", owner, *label] if isinstance(
                self.owners.get(owner), Resource | Issuer
            ):
                return self.owners[owner].find(*label)
            case ["stream", name]:
                return self._stream(name)
            case ["method", owner, *names] if owner in self.owners:
                methods = _methods(self.owners[owner].__class__)
                if known := [methods[name] for name in names if name in methods]:
                    return getattr(self.owners[owner], known[0])
            case [tag, name] if (tag, name) in self.objects:
                return self.objects[tag, name]
        raise InputError(
            f"the stored state refers to {tree!r:.80}, which this world does not have; "
            "use the version of the world that stored it"
        )


@functools.lru_cache(maxsize=256)
def _methods(cls: type) -> dict[str, str]:
    """The present name of each method, by the name that it is stored under."""
    methods = inspect.getmembers_static(cls, inspect.isroutine)
    return {getattr(each, "stored_as", name): name for name, each in methods if name[:2] != "__"}
