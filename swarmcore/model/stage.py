"""The machinery behind one world, kept apart so that all of a world's attributes are its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from swarmcore.kernel.events import Event, EventQueue
from swarmcore.kernel.random import Random
from swarmcore.model.cast import Casting, Role
from swarmcore.model.cell_senses import Cell
from swarmcore.model.engine import Engine
from swarmcore.model.ground import Ground
from swarmcore.model.journal import Journal
from swarmcore.model.state import Slotted
from swarmcore.spaces.cells import CellSpace

if TYPE_CHECKING:
    from swarmcore.model.population import Population


class Part(Protocol):
    """Something with state that belongs to a world. Its methods can be savable events."""

    def state(self) -> Any: ...
    def restore(self, state: Any) -> None: ...


@dataclass
class Stage:
    queue: EventQueue
    random: Random
    engine: Engine
    casting: Casting
    listeners: list[Callable[[str], object]]  # of announcements
    kept: dict[object, Any]  # what outlasts a reset
    cast: dict[Role, int] = field(default_factory=dict)
    cast_was_read: bool = False
    parts: dict[str, Part] = field(default_factory=dict)
    populations: dict[str, "Population"] = field(default_factory=dict)
    grounds: dict[CellSpace, Ground] = field(default_factory=dict)
    journal: Journal = field(default_factory=Journal)
    declaring: bool = True  # setup() is running
    declared: dict[str, Any] = field(default_factory=dict)  # the attributes that it left
    step_event: Event | None = None
    steps: int = 0
    last_tick: int | None = None  # of the run that is under way, if it has an end
    finished: bool = False

    def ground(self, space: CellSpace) -> Ground:
        if space not in self.grounds:
            ground = self.grounds[space] = Ground(self.engine, space)
            ground.seen.neighbor_class = ground.unseen.neighbor_class = Slotted("Cell", (Cell,), {})
        return self.grounds[space]

    def after_phase(self) -> None:
        """After agents have acted, come or gone: any of them may have been the next to wake."""
        for population in self.populations.values():
            population._after_change()
