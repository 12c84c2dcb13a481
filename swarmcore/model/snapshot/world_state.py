"""The state of a whole world as one tree: for digests, and for going on elsewhere."""

from collections.abc import Callable
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import Event
from swarmcore.model.agents.attributes import attributes_of, has_own_state, set_attributes
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.snapshot import held_values, stored_params
from swarmcore.model.snapshot.class_names import class_finder
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.decoder import Decoder
from swarmcore.model.snapshot.digest import Tree, digest_of
from swarmcore.model.snapshot.old_versions import DIGESTED_EVENTS
from swarmcore.model.snapshot.population_state import distances_moved, restore_distances
from swarmcore.model.snapshot.pydantic_models import put_values, values_of
from swarmcore.model.snapshot.read_back import check_reads_back
from swarmcore.model.snapshot.references import References
from swarmcore.model.snapshot.renaming import Renaming
from swarmcore.model.snapshot.shares.stored_array import read_whole, reads_shares
from swarmcore.model.world import World

Call = tuple[Callable[..., object], tuple[Any, ...]]  # of an event


def _model_state(world: World, encoder: Encoder, for_digest: bool = False) -> dict[str, Tree]:
    context, engine = context_of(world), context_of(world).engine

    def encode(name: str, part: Any) -> Tree:
        if name in context.populations:
            return encoder.encode(core_of(part).state(for_digest), name, is_engines=True)
        return encoder.encode(part.state(), name, is_engines=name in context.fields)

    parts = [[name, encode(name, part)] for name, part in parts_of(world).items()]
    if not for_digest:
        encoder.touched = set()
    return {
        "steps": context.steps,
        "finished": context.finished,
        "next_id": engine.next_id,
        "phases": engine.phases,
        "agent_steps": engine.agent_steps,
        "parts": parts,
        "attributes": encoder.encode(own_state(world), type(world).__name__),
    }


def parts_of(world: World) -> dict[str, Any]:
    """Populations come first, since other parts refer to their agents."""
    return {**context_of(world).populations, **context_of(world).parts}


def own_attributes(world: World) -> dict[str, Any]:
    found = attributes_of(world).items()
    return {name: value for name, value in found if name not in ("_context", "params")}


def own_state(world: World) -> Any:
    return world.state() if has_own_state(type(world)) else own_attributes(world)  # type: ignore[attr-defined]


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


def world_state(
    world: World, checked: set[type] | None = None, with_params: bool = True
) -> dict[str, Tree]:
    """With `checked`, a state that holds a class which is not yet in there is read back first."""
    context, references = context_of(world), References(world)
    refer = stored_params.refer
    encoder = Encoder(
        lambda value: refer(value), registry=context.roles.registry, params_class=world.Params
    )
    if context.queue.processes:
        raise StateError(
            f"cannot save a running generator, and {context.queue.processes} processes have not "
            "ended; write the model with methods instead: schedule(), and request(then). A "
            "callback of a condition counts as one too, unless that is from add_events()"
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

    # The parameters come first and refer to nothing, since they are read before there is a world.
    params = encoder.encode(world.params, "params") if with_params else None
    in_params, refer = set(map(id, encoder.mutables())), references.refer
    moved = [distances_moved(core_of(each).store) for each in context.populations.values()]
    failed = context.engine.count_failures()
    has_moved = any(each is not None for each in moved)
    state = {
        "module": type(world).__module__,
        "params": params,
        "queue": context.queue.state(describe),
        "random": context.random.state(),
        **({"failed": failed} if any(failed.values()) else {}),
        "step_event": encoder.encode(context.step_event, "the step"),
        **({"moved": encoder.encode(moved, "the distances moved", True)} if has_moved else {}),
        **_model_state(world, encoder),
    }
    saved, encoder.touched = in_params | (encoder.touched or set()), None
    if held := held_values.encode(world, references, encoder, saved):
        state["held"] = held
    if checked is not None and not encoder.classes <= checked:
        check_reads_back(
            encoder.roots, decoder_for(world, state, references.find_again, copy=False)
        )
        checked |= encoder.classes
    return state


def decoder_for(
    world: World, state: dict[str, Tree], find: Callable[[Tree], Any], copy: bool = True
) -> Decoder:
    cls, registry = type(world), context_of(world).roles.registry
    find_class = class_finder(state["module"], cls, registry)
    return Decoder(stored_params.finder(state["module"], cls, find), find_class, copy)


class Reading:
    """The values of a state, for a world that has been set up. Read them in the order below.

    A subclass changes them on their way, where the world has other parameters than the state.
    """

    def __init__(self, world: World, state: dict[str, Tree]) -> None:
        self.world, self.state, self._references = world, state, References(world)
        self._decoder = decoder_for(world, state, self.find)
        self.decode = self._decoder.decode
        self._calls: list[Call] | None = None

    def find(self, tree: Tree) -> Any:
        return self._references.find(tree)

    def params(self) -> dict[str, Any]:
        """The values of the parameters, which attributes may share."""
        if not isinstance(self.state["params"], list):
            return {}
        stored = self.decode(self.state["params"])
        self._decoder.substitute(0, self.world.params)
        return values_of(stored)

    def queue(self) -> dict[str, Any]:
        """With the place of each event's call, in place of the call."""
        queue: dict[str, Any] = self.state["queue"]
        return queue | {"events": [row | {"call": k} for k, row in enumerate(queue["events"])]}

    def call(self, place: Any) -> Call:
        """The events must all be in the queue, since arguments may refer to them."""
        return self.calls()[place]  # type: ignore[no-any-return]

    def calls(self) -> list[Call]:
        if self._calls is None:
            trees = [row["call"] for row in self.state["queue"]["events"]]
            self._calls = [(self.decode(method), self.decode(args)) for method, args in trees]
        return self._calls

    def step_event(self) -> Any:
        self.calls()
        return self.decode(self.state["step_event"])

    def moved(self) -> Any:
        if "moved" not in self.state:
            return [None] * len(context_of(self.world).populations)
        return self.decode(self.state["moved"])

    def part(self, name: str, tree: Tree) -> Any:
        context = context_of(self.world)
        in_shares = name in context.parts and reads_shares(context, name)
        return self.decode(tree if in_shares else read_whole(tree))

    def attributes(self) -> Any:
        return self.decode(self.state["attributes"])

    def held(self) -> dict[Any, Any]:
        return {self.decode(path): self.decode(tree) for path, tree in self.state.get("held", ())}


def restore_world(reading: Reading) -> None:
    """Put a state into a world that has been set up but not populated."""
    world, state = reading.world, reading.state
    context, engine = context_of(world), context_of(world).engine
    stored = [name for name, _ in state["parts"]]
    if stored != [name for name in parts_of(world) if name in stored or name not in context.added]:
        raise InputError(
            f"the stored state has the parts {stored}, and this world has {list(context.parts)}; "
            "use the version of the world that stored it"
        )
    put_values(world.params, reading.params())  # which undoes what setup() has done to them again
    context.random.restore(state["random"])
    engine.seed = context.random.seed
    context.queue.restore(reading.queue(), reading.call)
    context.step_event = reading.step_event()
    if not isinstance(context.step_event, Event | None):
        raise InputError(f"the stored step is {context.step_event!r:.80}, so the state is damaged")
    context.steps, context.finished = int(state["steps"]), bool(state["finished"])
    engine.next_id, engine.phases = state["next_id"], state["phases"]
    engine.agent_steps = state["agent_steps"]
    engine.restore_failures(dict(state.get("failed", {})))
    moved, renaming = reading.moved(), Renaming(context.roles.registry, engine.transport.ranks)
    for name, tree in state["parts"]:
        part = reading.part(name, tree)
        context.parts[name].restore(
            renaming.apply(name, part) if name in context.populations else part
        )
    _restore_moved(world, moved)
    own = reading.attributes()
    if has_own_state(type(world)):
        world.restore(own)  # type: ignore[attr-defined]
    elif not all(isinstance(name, str) for name in own):
        raise InputError("the names of the world's stored attributes are damaged")
    else:
        set_attributes(world, {**own, "_context": context, "params": world.params})
    held_values.restore(world, reading.held())


def _restore_moved(world: World, moved: Any) -> None:
    populations = context_of(world).populations.values()
    if not isinstance(moved, list) or len(moved) != len(populations):
        raise InputError("the stored distances moved are damaged")
    for population, distances in zip(populations, moved, strict=True):
        if distances is not None:
            restore_distances(core_of(population).store, distances)
