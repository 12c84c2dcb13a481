"""The base of every world."""

import numbers
from collections.abc import Callable, Generator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, TypeVar

from numpy.typing import ArrayLike

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import Event
from swarmcore.kernel.processes import Process
from swarmcore.kernel.random import Random
from swarmcore.kernel.resources import Resource
from swarmcore.model import paint_agents, paint_spaces, params
from swarmcore.model.agent import actions_of
from swarmcore.model.cast import AgentSpec, Role
from swarmcore.model.cell_senses import Cell
from swarmcore.model.compiled import CompiledActions
from swarmcore.model.ground import CellField
from swarmcore.model.links import Links
from swarmcore.model.member import Member
from swarmcore.model.neighbors import Shown
from swarmcore.model.objects import Objects
from swarmcore.model.offer import KEYWORDS, Offer, misfit
from swarmcore.model.paint_agents import Look
from swarmcore.model.paint_places import links_of, spaces_of
from swarmcore.model.population import Order, Population
from swarmcore.model.requests import Stock
from swarmcore.model.stage import Part, Stage
from swarmcore.model.state import Field, State
from swarmcore.spaces.cells import CellSpace
from swarmcore.spaces.continuous import ContinuousSpace

P = TypeVar("P", bound=Part)
T = TypeVar("T")


class World:
    """The rules of a model. Override `setup`, and as needed `populate`, `step` and `metrics`.

    Its attributes are part of the simulation's state.
    """

    #: Declare the parameters as a nested subclass of `sc.Params`.
    Params: ClassVar[type[params.Params]] = params.Params
    #: The cast when none is given: names or classes, with counts. `setup` may set it.
    default_agents: Mapping[AgentSpec, int] = {}
    #: Where a run ends when it is not told: at `default_until` if set, or else after these steps.
    default_steps: int = 100
    default_until: float | None = None
    #: The time between steps; None for a world of events alone. `setup` may set it.
    dt: float | None = 1.0
    #: The length of the clock's tick.
    resolution: ClassVar[float] = 1e-9
    #: Attributes that are not state, since `setup` makes them and nothing depends on changes.
    transient: ClassVar[tuple[str, ...]] = ()

    params: Any
    _stage: Stage

    # What a world defines

    def setup(self) -> None:
        """Declare spaces, populations and events. It also runs before a stored state is loaded."""

    def populate(self) -> None:
        """Create the first agents, once. By default the cast is placed uniformly."""
        for agent, count in self.cast.items():
            self.population_for(agent).add(agent, count)

    def step(self) -> None:
        """Advance by `dt`. By default each population that is not self-timed acts once."""
        for population in self._stage.populations.values():
            if not (population.self_timed or population.passive):
                population.act()

    def metrics(self) -> Mapping[str, float]:
        """Numbers that describe the present state. It must change nothing."""
        return {}

    # How a world looks. None of these may change anything.

    def paint(self, canvas: Canvas) -> None:
        """Paint the present state, from the bottom up."""
        self.paint_background(canvas)
        self.paint_border(canvas)
        for space in spaces_of(self):
            if space is not None:
                self.paint_space(canvas, space)
        for links in links_of(self):
            self.paint_links(canvas, links)
        for population in self.populations.values():
            self.paint_population(canvas, population)

    def paint_background(self, canvas: Canvas) -> None:
        """Set the view, and paint the floor."""
        paint_spaces.background(self, canvas)

    def paint_border(self, canvas: Canvas) -> None:
        """Colour what the world leaves of the picture."""
        canvas.view(border="border")

    def paint_space(self, canvas: Canvas, space: Any) -> None:
        """Paint a space's visible fields, and its obstacles, cells or edges."""
        for field in paint_spaces.fields_of(self, space):
            self.paint_field(canvas, field)
        canvas.once(("space", space), lambda part: paint_spaces.structure(self, part, space))

    def paint_field(self, canvas: Canvas, field: CellField) -> None:
        """Colour the cells by a field."""
        paint_spaces.field(self, canvas, field)

    def paint_links(self, canvas: Canvas, links: Links) -> None:
        """Paint a layer of links, unless there are over 50,000."""
        paint_spaces.links(self, canvas, links)

    def paint_population(self, canvas: Canvas, population: Population) -> None:
        """Paint agents as `looks` and `look` say."""
        each = type(self).look is not World.look
        paint_agents.population(self, canvas, population, each)

    def looks(self, population: Population) -> Look | None:
        """How a whole population looks. By default each class of agent has a colour."""
        return None

    def look(self, member: Member) -> Look | None:
        """How one agent differs from `looks`. It is called for each, so it suits thousands."""
        return None

    # What a world knows

    @property
    def now(self) -> float:
        return self._stage.queue.now

    @property
    def steps(self) -> int:
        """How many steps have begun: 1 during the first."""
        return self._stage.steps

    @property
    def in_event(self) -> bool:
        """Whether an event is under way, so that an exception would end the run."""
        return self._stage.queue.firing

    @property
    def random(self) -> Random:
        """The world's own numbers. Give each purpose a stream: `random.stream("arrivals")`."""
        return self._stage.random

    @property
    def cast(self) -> dict[Role, int]:
        """The agents that this run asks for, and how many of each."""
        self._stage.cast_was_read = True
        return dict(self._stage.cast)

    @property
    def populations(self) -> Mapping[str, Population]:
        return MappingProxyType(self._stage.populations)

    def population_for(self, agent: AgentSpec) -> Population:
        """The population that offers the Actions for which an agent is written."""
        role, every = self._stage.casting.role(agent), self._stage.populations.values()
        fits = [p for p in every if actions_of(role.cls) in p._offer.actions and not p.passive]
        fits = fits or [p for p in every if p.accepts(role.cls)]
        if not fits:
            offered = tuple(cls for p in every for cls in p._offer.actions)
            raise InputError(misfit(role, f"world {type(self).__name__}", offered))
        if len(fits) > 1:
            raise InputError(
                f"agent {role.name!r} fits the populations {[p.name for p in fits]}; give each "
                "its own Actions, or override populate() to say where it goes"
            )
        return fits[0]

    # Structure

    def add_population(
        self,
        name: str,
        actions: type | tuple[type, ...] | list[type],
        space: object = None,
        *,
        state: type[State] | None = None,
        order: Order = "together",
        self_timed: bool = False,
        message_range: float | str | None = None,
        message_loss: float = 0,
        message_delay: float = 0,
        **limits: Any,
    ) -> Population:
        """Declare a population that offers these Actions: one class, or one for each form.

        Its columns are those of the State in their brackets, or of `state`. The limits in
        continuous space are `sight`, `max_speed`, `line_of_sight`, `field_of_view`, `heading` and
        `radius`; on cells, `perception` and `mobility`. A range or speed is one number, or the name
        of a column.
        """
        self._check_new(name)
        if isinstance(space, CellSpace):
            limits["ground"] = self._stage.ground(space)
        offer = Offer(
            self._stage.engine, name, actions, space, state, message_range, self_timed, limits
        )
        if not (isinstance(message_loss, numbers.Real) and 0 <= message_loss <= 1):
            raise InputError(f"message_loss is {message_loss!r}; give a chance from 0 to 1")
        clock = self._stage.queue.clock
        offer.cohort.message_loss = message_loss
        offer.cohort.message_delay = clock.tick_after(message_delay) - clock.tick
        population = self.attach(name, Population(self._stage, offer, order, self_timed))
        self._stage.populations[name] = population
        return population

    def add_objects(
        self, name: str, space: ContinuousSpace, state: type[State] | None = None
    ) -> Objects:
        """Declare passive objects, which agents sense as neighbours and can carry."""
        self._check_new(name)
        if not isinstance(space, ContinuousSpace):
            raise InputError(f"objects {name!r} are in {space!r:.80}; give a continuous space")
        options = {"objects": True}
        offer = Offer(self._stage.engine, name, CompiledActions, space, state, None, False, options)
        objects = self.attach(name, Objects(self._stage, offer, "together", False))
        self._stage.populations[name] = objects
        return objects

    def add_stock(self, name: str, /, **amounts: float) -> Stock:
        """Declare amounts that agents share. One that starts as an int stays whole."""
        self._check_new(name)
        fields = [
            Field(key, int if isinstance(amount, numbers.Integral) else float, amount)
            for key, amount in amounts.items()
        ]
        return self.attach(name, Stock(self._stage.engine, name, fields))

    def add_field(
        self,
        name: str,
        space: CellSpace,
        dtype: type = float,
        initial: ArrayLike = 0,
        *,
        visible: bool = True,
    ) -> CellField:
        """Declare one value for each cell. Agents read a visible one in the cells they perceive."""
        self._check_new(name)
        if not isinstance(space, CellSpace):
            raise InputError(f"field {name!r} is on {space!r:.80}; give a grid or a graph")
        if not name.isidentifier() or name in KEYWORDS or hasattr(Cell, name):
            raise InputError(f"{name!r} cannot name a field, as it is taken; choose another word")
        ground = self._stage.ground(space)
        field = self._stage.engine.border.field(ground, name, dtype, visible)
        field._install(initial)
        setattr(ground.seen.neighbor_class, name, Shown(ground.seen, ground.seen.fields[name]))
        return self.attach(name, field)

    def add_links(self, name: str, *, directed: bool = True) -> Links:
        """Declare a layer of weighted links between agents."""
        self._check_new(name)
        engine = self._stage.engine
        return self.attach(name, engine.border.links(engine, name, directed))

    def add_resource(self, name: str, capacity: int = 1) -> Resource:
        """Declare units that are requested, queued for and released, such as doctors."""
        self._check_new(name)
        return self.attach(name, Resource(self._stage.queue, capacity, name))

    def once(self, name: str, make: Callable[[], T]) -> T:
        """What `make()` returns, kept through a reset.

        It must follow from the parameters alone, with no random draw, and never change.
        """
        kept = self._stage.kept
        if name not in kept:
            kept[name] = make()
        made: T = kept[name]
        return made

    def attach(self, name: str, part: P) -> P:
        """Make an object with `state()` and `restore(state)` a named part of this world."""
        self._check_new(name)
        if not (hasattr(part, "state") and hasattr(part, "restore")):
            raise InputError(f"part {name!r} is {part!r:.80}; give it state() and restore(state)")
        self._stage.parts[name] = part
        return part

    def _check_new(self, name: str) -> None:
        if not self._stage.declaring:
            raise StateError(f"{name!r} is structure; declare it in setup()")
        if not isinstance(name, str) or not name or name == "world" or name in self._stage.parts:
            raise InputError(f"{name!r} cannot name a part; give a word that is not yet in use")

    # Events

    def schedule(
        self, delay: float, fn: Callable[..., object], *args: object, priority: int = 0
    ) -> Event:
        """Call `fn(*args)` after `delay`. At one time, lower priorities go first."""
        return self._stage.queue.schedule(delay, fn, *args, priority=priority)

    def schedule_at(
        self, time: float, fn: Callable[..., object], *args: object, priority: int = 0
    ) -> Event:
        return self._stage.queue.schedule_at(time, fn, *args, priority=priority)

    def every(
        self,
        period: float,
        fn: Callable[..., object],
        *args: object,
        start: float | None = None,
        end: float | None = None,
        priority: int = 0,
    ) -> Event:
        """Call `fn(*args)` from `start`, or one period from now, up to and including `end`."""
        return self._stage.queue.every(period, fn, *args, start=start, end=end, priority=priority)

    def process(self, generator: Generator[Any, Any, Any], delay: float = 0) -> Process:
        """Run a generator that yields delays, requests and processes. It cannot be saved."""
        return Process(self._stage.queue, generator, delay)

    def finish(self) -> None:
        """End the simulation for good, once the present event is over."""
        self._stage.finished = self._stage.queue.attention = True

    def announce(self, text: str) -> None:
        """Tell whoever listens. The command line prints it."""
        if self._stage.engine.border.postpones("announce", text):
            return
        for listener in tuple(self._stage.listeners):
            listener(text)

    def log(self, table: str, /, **row: Any) -> None:
        """Add a row, with the step and time, to a table of whatever is being recorded."""
        stage = self._stage
        if stage.journal.sinks or stage.journal.early is not None:
            if stage.engine.border.postpones("log", table, **row):
                return
            stage.journal.write(table, stage.steps, stage.queue.now, row)

    def _step(self) -> None:
        self._stage.steps += 1
        self.step()
