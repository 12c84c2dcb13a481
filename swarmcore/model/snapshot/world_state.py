"""The state of a whole world as one tree: for digests, and for going on elsewhere."""

import functools
import inspect
import logging
import types
from collections.abc import Callable
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import Event
from swarmcore.kernel.random import Random
from swarmcore.kernel.resources import Request, Resource
from swarmcore.model.agents.agent import Agent
from swarmcore.model.agents.attributes import attributes_of, has_own_state, set_attributes
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.snapshot.class_names import class_at, find_class
from swarmcore.model.snapshot.codec import Decoder, Encoder, Unsavable
from swarmcore.model.snapshot.digest import Tree, digest_of
from swarmcore.model.snapshot.old_versions import DIGESTED_EVENTS
from swarmcore.model.snapshot.population_state import distances_moved, restore_distances
from swarmcore.model.snapshot.renaming import Renaming
from swarmcore.model.world import World
from swarmcore.spaces.space import Space

# What setup() leaves of these types cannot have changed since, and it will leave it again.
INERT = (Space, type, types.FunctionType, types.ModuleType, logging.Logger)


class References:
    """Names for the objects that a simulation owns, which are referred to and never copied."""

    def __init__(self, world: World) -> None:
        self.context = context_of(world)
        self.owners: dict[str, Any] = {"world": world, **self.context.parts}
        self.objects: dict[tuple[str, str], Any] = {("params", ""): world.params}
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
            self.names |= {id(array): ["field", name] for array in field.arrays()}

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
        if isinstance(value, Request) and id(value.resource) in self.names:
            return ["request", self.names[id(value.resource)][1], *value.label()]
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

    def find(self, tree: Tree) -> Any:
        match tree:
            case ["event", None]:
                return Event.__new__(Event)
            case ["event", number]:
                return self.context.queue.find(number)
            case ["member", population, id]:
                return Member(self.context.populations[population], id)
            case ["request", owner, *label] if isinstance(self.owners.get(owner), Resource):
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


def _model_state(world: World, encoder: Encoder, for_digest: bool = False) -> dict[str, Tree]:
    context, engine = context_of(world), context_of(world).engine
    own = world.state() if has_own_state(type(world)) else own_attributes(world)  # type: ignore[attr-defined]

    def state_of(name: str, part: Any) -> Any:
        return core_of(part).state(for_digest) if name in context.populations else part.state()

    return {
        "steps": context.steps,
        "finished": context.finished,
        "next_id": engine.next_id,
        "phases": engine.phases,
        "agent_steps": engine.agent_steps,
        "parts": [
            [name, encoder.encode(state_of(name, p), name)] for name, p in _parts(world).items()
        ],
        "attributes": encoder.encode(own, type(world).__name__),
    }


def _parts(world: World) -> dict[str, Any]:
    """Populations come first, since other parts refer to their agents."""
    return {**context_of(world).populations, **context_of(world).parts}


def own_attributes(world: World) -> dict[str, Any]:
    return {k: v for k, v in attributes_of(world).items() if k not in ("_context", "params")}


def world_digest(world: World) -> str:
    """Pending events and random streams are left out: observers may add to both.

    So are the distances moved at the present tick, which the next one forgets.
    """
    references = References(world)

    def refer(value: Any) -> Tree:
        tree: Tree = ["event", value.tick] if isinstance(value, Event) else references.refer(value)
        if tree and tree[0] == "method":
            tree[2] = DIGESTED_EVENTS.get(tree[2], tree[2])
        return tree

    digest = digest_of(
        [
            context_of(world).queue.clock.tick,
            _model_state(world, Encoder(refer, True), for_digest=True),
        ]
    )
    context_of(world).engine.transport.check_alike(digest)
    return digest


def world_state(world: World) -> dict[str, Tree]:
    context, references = context_of(world), References(world)
    encoder = Encoder(references.refer, registry=context.roles.registry)
    if context.queue.processes:
        raise StateError(
            f"cannot save a running generator, and {context.queue.processes} processes have not "
            "ended; write the model with methods instead: schedule(), and request(then)"
        )

    def describe(fn: Callable[..., object], args: tuple[Any, ...]) -> Tree:
        method = references.refer(fn)
        name = getattr(fn, "__qualname__", repr(fn))
        if method is None:
            raise StateError(
                f"cannot save the pending event {name}; schedule a method of the world, or of a "
                "part that is attached to it"
            )
        return [method, encoder.encode(args, f"the arguments of {name}")]

    moved = [distances_moved(core_of(each).store) for each in context.populations.values()]
    failed = context.engine.count_failures()
    has_moved = any(each is not None for each in moved)
    return {
        "module": type(world).__module__,
        "queue": context.queue.state(describe),
        "random": context.random.state(),
        **({"failed": failed} if any(failed.values()) else {}),
        "step_event": encoder.encode(context.step_event, "the step"),
        **({"moved": encoder.encode(moved, "the distances moved")} if has_moved else {}),
        **_model_state(world, encoder),
    }


def restore_world(world: World, state: dict[str, Tree]) -> None:
    """Put a state into a world that has been set up but not populated."""
    context, engine = context_of(world), context_of(world).engine
    registry, home = context.roles.registry, type(world).__module__
    former_home = state["module"] + ":"  # a script is __main__ only while it is run as one

    def find(path: str, fits: Callable[[type], bool], registered: str = "") -> Any:
        if path.startswith(former_home) and class_at(home, name := path.removeprefix(former_home)):
            path = f"{home}:{name}"
        return find_class(path, fits, registry.stored_agent(registered), home)

    decode = Decoder(References(world).find, find).decode
    stored = [name for name, _ in state["parts"]]
    if stored != [name for name in _parts(world) if name in stored or name not in context.added]:
        raise InputError(
            f"the stored state has the parts {stored}, and this world has {list(context.parts)}; "
            "use the version of the world that stored it"
        )
    context.random.restore(state["random"])
    engine.seed = context.random.seed
    context.queue.restore(state["queue"], lambda event: (decode(event[0]), decode(event[1])))
    context.step_event = decode(state["step_event"])
    if not isinstance(context.step_event, Event | None):
        raise InputError(f"the stored step is {context.step_event!r:.80}, so the state is damaged")
    context.steps, context.finished = int(state["steps"]), bool(state["finished"])
    engine.next_id, engine.phases = state["next_id"], state["phases"]
    engine.agent_steps = state["agent_steps"]
    engine.restore_failures(dict(state.get("failed", {})))
    renaming = Renaming(registry)
    for name, tree in state["parts"]:
        part = decode(tree)
        context.parts[name].restore(
            renaming.apply(name, part) if name in context.populations else part
        )
    moved = decode(state["moved"]) if "moved" in state else [None] * len(context.populations)
    if not isinstance(moved, list) or len(moved) != len(context.populations):
        raise InputError("the stored distances moved are damaged")
    for population, distances in zip(context.populations.values(), moved, strict=True):
        if distances is not None:
            restore_distances(core_of(population).store, distances)
    own = decode(state["attributes"])
    if has_own_state(type(world)):
        world.restore(own)  # type: ignore[attr-defined]
    elif not all(isinstance(name, str) for name in own):
        raise InputError("the names of the world's stored attributes are damaged")
    else:
        set_attributes(world, {**own, "_context": context, "params": world.params})
