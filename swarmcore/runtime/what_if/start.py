"""A world as some parameters start it, kept as a state so that it can be compared with others."""

import contextlib
from dataclasses import dataclass
from typing import Any

from swarmcore.kernel.events import Event
from swarmcore.model.context import context_of
from swarmcore.model.distributed import made_whole
from swarmcore.model.population.core import core_of
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import Tree, digest_of
from swarmcore.model.snapshot.references import References
from swarmcore.model.snapshot.shares.stored_array import memories_node
from swarmcore.model.snapshot.world_state import own_attributes, world_state
from swarmcore.model.world import World
from swarmcore.model.world_setup import populate


@dataclass
class Start:
    state: dict[str, Any]
    attributes: dict[str, str]  # a digest of each, as setup() left it
    parts: dict[str, str]  # likewise
    spaces: dict[str, str]  # likewise, by population
    shapes: dict[str, Any]  # of the spaces of cells, by population
    arguments: dict[int, str]  # a digest of those of each pending event, by its number
    end: tuple[int, float | None]  # the default steps and time

    @classmethod
    def of(cls, world: World, with_agents: bool) -> "Start":
        """From a world that has just been set up."""
        context, references = context_of(world), References(world)

        def refer(value: Any) -> Tree:
            return ["event"] if isinstance(value, Event) else references.refer(value)

        def digest(value: Any) -> str:
            return digest_of(Encoder(refer, True).encode(value, "a value"))

        attributes = {name: digest(value) for name, value in own_attributes(world).items()}
        parts = {}
        for name, part in context.parts.items():
            with contextlib.suppress(Exception):  # its state may need what populate() does
                parts[name] = "" if name in context.populations else digest(part.state())
        spaces = {
            name: repr(each.space) + digest(core_of(each).adapter.floor())
            for name, each in context.populations.items()
        }
        shapes = {n: getattr(each.space, "shape", None) for n, each in context.populations.items()}
        if with_agents:
            populate(world, False)
        events = context.queue.state(lambda fn, args: digest(args))["events"]
        arguments = {row["number"]: row["call"] for row in events}
        end = world.default_steps, world.default_until
        state = world_state(world, with_params=False)
        for _, part in state["parts"]:
            if (memories := memories_node(part)) is not None:  # ranks stream those from the world
                memories[:] = made_whole(memories)
        return cls(state, attributes, parts, spaces, shapes, arguments, end)
