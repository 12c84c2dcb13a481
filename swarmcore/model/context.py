"""The engine's side of one world, kept apart so that all of a world's attributes are its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from swarmcore.canvas.cache import FrameCache
from swarmcore.kernel.events import Event, EventQueue
from swarmcore.kernel.random import Random
from swarmcore.model.agents.cast import Role, Roles
from swarmcore.model.engine import Engine, PopulationData
from swarmcore.model.event_log import EventLog
from swarmcore.model.links import Links
from swarmcore.model.space_adapter import SpaceAdapter

if TYPE_CHECKING:
    from swarmcore.model.population.population import Population
    from swarmcore.model.world import World


class Part(Protocol):
    """Something with state that belongs to a world. Its methods can be savable events."""

    def state(self) -> Any: ...

    def restore(self, state: Any) -> None: ...


@dataclass(eq=False)
class WorldContext:
    """The engine's other parts and tools reach it with `context_of(world)`."""

    queue: EventQueue
    random: Random
    engine: Engine
    roles: Roles
    listeners: list[Callable[[str], object]]  # of announcements
    kept: dict[object, Any]  # what outlasts a reset
    cast: dict[Role, int] = field(default_factory=dict)
    cast_was_read: bool = False
    parts: dict[str, Part] = field(default_factory=dict)  # all that is attached, by name
    added: set[str] = field(default_factory=set)  # the parts that older checkpoints lack
    populations: dict[str, "Population"] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)  # the parts that `add_field` made
    hidden_fields: set[str] = field(default_factory=set)
    adapters: list[SpaceAdapter[Any]] = field(default_factory=list)  # one for each space in use
    #: What the spaces of a plugin share within this world, under a key of its own. It is not saved.
    shared: dict[object, Any] = field(default_factory=dict)
    #: Each population's `after_change`, by its number.
    after_change: dict[int, Callable[[], None]] = field(default_factory=dict)
    after_phase: list[Callable[[], None]] = field(default_factory=list)  # of tools
    #: Tools that are told of each rule, with its population and order, just before its phase.
    before_rule: list[Callable[[PopulationData, Any, str | None], None]] = field(
        default_factory=list
    )
    event_log: EventLog = field(default_factory=EventLog)
    canvas_cache: FrameCache = field(default_factory=FrameCache)
    declaring: bool = True  # setup() is running
    declared: dict[str, Any] = field(default_factory=dict)  # the attributes that it left
    step_event: Event | None = None
    steps: int = 0
    last_tick: int | None = None  # of the run that is under way, if it has an end
    finished: bool = False

    @property
    def links(self) -> list[Links]:
        return [part for part in self.parts.values() if isinstance(part, Links)]

    def visible_fields(self, space: object) -> list[Any]:
        shown = (each for name, each in self.fields.items() if name not in self.hidden_fields)
        return [each for each in shown if each.space is space]

    def adapter(self, space: object) -> SpaceAdapter[Any]:
        """After setup(), one for a space that the world does not use is not kept."""
        for adapter in self.adapters:
            if adapter.space is space:
                return adapter
        made: SpaceAdapter[Any] = self.roles.registry.adapter_for(space)(space, self)
        if self.declaring:
            made.set_up()
            self.adapters.append(made)
        return made


def context_of(world: "World") -> WorldContext:
    return world._context  # noqa: SLF001
