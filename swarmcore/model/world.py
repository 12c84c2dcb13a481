"""The base of every world."""

import math
import numbers
from collections.abc import Callable, Generator, Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from numpy.typing import ArrayLike

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import Event, stored_as
from swarmcore.kernel.queueing.processes import Process
from swarmcore.kernel.queueing.resources import Resource
from swarmcore.kernel.queueing.signals import Events
from swarmcore.kernel.queueing.stores import Container, Store
from swarmcore.kernel.random import Random
from swarmcore.model import params
from swarmcore.model.agents.agent import actions_of
from swarmcore.model.agents.cast import AgentSpec, Role
from swarmcore.model.agents.me import Stock
from swarmcore.model.agents.state import ColumnSpec, State
from swarmcore.model.compiled import CompiledActions
from swarmcore.model.context import Part, WorldContext
from swarmcore.model.links import Links
from swarmcore.model.painting.agents import Look, paint_agents
from swarmcore.model.painting.links import paint_links
from swarmcore.model.painting.panels import union
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Objects, Order, Population
from swarmcore.model.population.schema import Schema, misfit

if TYPE_CHECKING:
    from swarmcore.model.cells.fields import CellField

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
    #: The unit and the description of the time, such as ("min", "Since the doors opened").
    time_meaning: tuple[str, str] = ("", "")
    #: The same for each metric, by name. In a name and its description, * stands for any text.
    metric_meanings: Mapping[str, tuple[str, str]] = MappingProxyType({})
    #: Whether a recording with its picture gets a frame at `finish()`, even if none is due.
    records_end: ClassVar[bool] = False
    #: The length of the clock's tick.
    resolution: ClassVar[float] = 1e-9
    #: Attributes that are not state, since `setup` makes them and nothing depends on changes.
    transient: ClassVar[tuple[str, ...]] = ()

    params: Any
    _context: WorldContext

    # What a world defines

    def setup(self) -> None:
        """Declare spaces, populations and events. It also runs before a stored state is loaded."""

    def populate(self) -> None:
        """Create the first agents, once. By default the cast is placed uniformly."""
        for agent, count in self.cast.items():
            self.population_for(agent).add(agent, count)

    def step(self) -> None:
        """Advance by `dt`. By default each population that is not self-timed acts once."""
        for population in self._context.populations.values():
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
        for adapter in sorted(self._context.adapters, key=lambda each: each.level):
            if adapter.space is not None:
                self.paint_space(canvas, adapter.space)
        for links in self._context.links:
            self.paint_links(canvas, links)
        for population in self.populations.values():
            self.paint_population(canvas, population)

    def paint_background(self, canvas: Canvas) -> None:
        """Set the view, and paint the floor."""
        if adapters := self._context.adapters:
            canvas.view(union([adapter.bounds() for adapter in adapters]))
        for adapter in adapters:
            canvas.polygons(adapter.floor(), "floor")

    def paint_border(self, canvas: Canvas) -> None:
        """Colour what the world leaves of the picture."""
        canvas.view(border="border")

    def paint_space(self, canvas: Canvas, space: Any) -> None:
        """Paint a space's visible fields, and its obstacles, cells or edges."""
        adapter = self._context.adapter(space)
        fields = adapter.painted_fields()
        for field in () if adapter.has_fields_on_top else fields:
            self.paint_field(canvas, field)
        canvas.once(("space", adapter, adapter.new_plan), adapter.paint)
        for field in fields if adapter.has_fields_on_top else ():
            self.paint_field(canvas, field)

    def paint_field(self, canvas: Canvas, field: "CellField") -> None:
        """Colour the cells by a field."""
        self._context.adapter(field.space).paint_field(canvas, field)

    def paint_links(self, canvas: Canvas, links: Links) -> None:
        """Paint a layer of links, unless there are over 50,000."""
        paint_links(self, canvas, links, self._context.adapters)

    def paint_population(self, canvas: Canvas, population: Population) -> None:
        """Paint agents as `looks` and `look` say."""
        each = type(self).look is not World.look
        paint_agents(self, canvas, population, each)

    def looks(self, population: Population) -> Look | None:
        """How a whole population looks. By default each category, or class, has a colour."""

    def look(self, member: Member) -> Look | None:
        """How one agent differs from `looks`. It is called for each, so it suits thousands."""

    def paint_offsets(self, population: Population) -> ArrayLike | None:
        """How far from its position each agent is shown: (n, 2), in the order of `Columns`."""

    # What a world knows

    @property
    def now(self) -> float:
        return self._context.queue.now

    @property
    def steps(self) -> int:
        """How many steps have begun: 1 during the first."""
        return self._context.steps

    @property
    def in_event(self) -> bool:
        """Whether an event is under way, so that an exception would end the run."""
        return self._context.queue.firing

    @property
    def rank_count(self) -> int:
        """Over how many processes the run is spread."""
        return int(self._context.engine.transport.ranks.size)

    @property
    def random(self) -> Random:
        """The world's own numbers. Give each purpose a stream: `random.stream("arrivals")`."""
        return self._context.random

    @property
    def cast(self) -> dict[Role, int]:
        """The agents that this run asks for, and how many of each."""
        self._context.cast_was_read = True
        return dict(self._context.cast)

    @property
    def populations(self) -> Mapping[str, Population]:
        return MappingProxyType(self._context.populations)

    def agent_class(self, agent: AgentSpec) -> type:
        """The class of an agent, however it is given."""
        return self._context.roles.role(agent).cls

    def population_for(self, agent: AgentSpec) -> Population:
        """The population that offers the Actions for which an agent is written."""
        role, every = self._context.roles.role(agent), self._context.populations.values()
        wanted = actions_of(role.cls)
        fits = [p for p in every if wanted in core_of(p).schema.actions and not p.passive]
        fits = fits or [p for p in every if p.accepts(role.cls)]
        if not fits:
            offered = tuple(c for p in every if not p.passive for c in core_of(p).schema.actions)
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
        order: Order | None = None,
        self_timed: bool = False,
        message_range: float | str | None = None,
        message_loss: float = 0,
        message_delay: float = 0,
        **limits: Any,
    ) -> Population:
        """Declare a population of a State, or one that offers Actions: a class for each form.

        Its columns are those of that State, of the one in the Actions' brackets, or of `state`.
        Without an `order`, its agents act together, and a race among them is an error. The limits
        in continuous space are `sight`, `max_speed`, `line_of_sight`, `field_of_view`, `heading`
        and `radius`; on cells, `perception` and `mobility`. A range or speed is one number, or the
        name of a column.
        """
        self._check_new(name)
        adapter = self._context.adapter(space)
        schema = Schema(
            self._context.engine, name, actions, adapter, state, message_range, self_timed, limits
        )
        if not (isinstance(message_loss, numbers.Real) and 0 <= message_loss <= 1):
            raise InputError(f"message_loss is {message_loss!r}; give a chance from 0 to 1")
        clock = self._context.queue.clock
        schema.data.message_loss = message_loss
        schema.data.message_delay = clock.tick_after(message_delay) - clock.tick
        self._context.engine.delays_messages |= schema.data.message_delay > 0
        population = self.attach(name, Population(self._context, schema, order, self_timed))
        self._context.populations[name] = population
        return population

    def add_objects(self, name: str, space: object, state: type[State] | None = None) -> Objects:
        """Declare passive objects, which agents sense as neighbours and can carry."""
        self._check_new(name)
        if not (adapter := self._context.adapter(space)).has_objects:
            raise InputError(f"objects {name!r} are in {space!r:.80}; give a continuous space")
        options = {"objects": True}
        schema = Schema(
            self._context.engine, name, CompiledActions, adapter, state, None, False, options
        )
        objects = self.attach(name, Objects(self._context, schema))
        self._context.populations[name] = objects
        return objects

    def add_stock(self, name: str, /, **amounts: float) -> Stock:
        """Declare amounts that agents share. One that starts as an int stays whole."""
        self._check_new(name)
        fields = [
            ColumnSpec(key, int if isinstance(amount, numbers.Integral) else float, amount)
            for key, amount in amounts.items()
        ]
        return self.attach(name, Stock(self._context.engine, name, fields))

    def add_field(
        self,
        name: str,
        space: object,
        dtype: type = float,
        initial: ArrayLike = 0,
        *,
        visible: bool = True,
    ) -> "CellField":
        """Declare one value for each cell. Agents read a visible one in the cells they perceive.

        They leave out a prefix, so "north.grass" and "south.grass" are each a space's `grass`.
        """
        self._check_new(name)
        field: CellField = self._context.adapter(space).add_field(name, dtype, visible)
        field.values, self._context.fields[name] = initial, field
        if not visible:
            self._context.hidden_fields.add(name)
        return self.attach(name, field)

    def add_links(self, name: str, *, directed: bool = True) -> Links:
        """Declare a layer of weighted links between agents."""
        self._check_new(name)
        engine = self._context.engine
        return self.attach(name, engine.transport.links_class(Links)(engine, name, directed))

    def add_resource(
        self,
        name: str,
        capacity: float | Mapping[Any, int] = 1,
        *,
        period: float | None = None,
        queue_limit: int | None = None,
    ) -> Resource:
        """Declare units that are requested, queued for and released, such as doctors.

        The capacity may be a timetable, by time, which comes round again after `period`.
        """
        self._check_new(name)
        queue = self._context.queue
        resource = Resource(queue, capacity, name, period=period, queue_limit=queue_limit)
        return self.attach(name, resource)

    def add_store(self, name: str, capacity: float = math.inf, items: Iterable[Any] = ()) -> Store:
        """Declare a place for items, which are put in and got out."""
        self._check_new(name)
        return self.attach(name, Store(self._context.queue, capacity, items, name=name))

    def add_container(self, name: str, capacity: float = math.inf, level: float = 0) -> Container:
        """Declare a place for an amount, such as fuel."""
        self._check_new(name)
        return self.attach(name, Container(self._context.queue, capacity, level, name=name))

    def add_events(self, name: str = "events") -> Events:
        """Declare a maker of events to wait for, and of `any_of` and `all_of`."""
        self._check_new(name)
        return self.attach(name, Events(self._context.queue, name=name, is_saved=True))

    def once(self, name: str, make: Callable[[], T]) -> T:
        """What `make()` returns, kept through a reset.

        It must follow from the parameters alone, with no random draw, and never change.
        """
        kept = self._context.kept
        if name not in kept:
            kept[name] = make()
        made: T = kept[name]
        return made

    def attach(self, name: str, part: P, *, added: bool = False) -> P:
        """Make an object with `state()` and `restore(state)` a named part of this world.

        With `added`, older checkpoints may lack it.
        """
        self._check_new(name)
        if not (hasattr(part, "state") and hasattr(part, "restore")):
            raise InputError(f"part {name!r} is {part!r:.80}; give it state() and restore(state)")
        self._context.parts[name] = part
        if added:
            self._context.added.add(name)
        return part

    def _check_new(self, name: str) -> None:
        if not self._context.declaring:
            raise StateError(f"{name!r} is structure; declare it in setup()")
        if not isinstance(name, str) or not name or name == "world" or name in self._context.parts:
            raise InputError(f"{name!r} cannot name a part; give a word that is not yet in use")

    # Events

    def schedule(
        self, delay: float, fn: Callable[..., object], *args: object, priority: int = 0
    ) -> Event:
        """Call `fn(*args)` after `delay`. At one time, lower priorities go first."""
        return self._context.queue.schedule(delay, fn, *args, priority=priority)

    def schedule_at(
        self, time: float, fn: Callable[..., object], *args: object, priority: int = 0
    ) -> Event:
        return self._context.queue.schedule_at(time, fn, *args, priority=priority)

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
        return self._context.queue.every(period, fn, *args, start=start, end=end, priority=priority)

    def process(self, generator: Generator[Any, Any, Any], delay: float = 0) -> Process:
        """Run a generator that yields delays, requests and processes. It cannot be saved."""
        return Process(self._context.queue, generator, delay)

    def finish(self) -> None:
        """End the simulation for good, once the present event is over."""
        self._context.finished = self._context.queue.attention = True

    def announce(self, text: str) -> None:
        """Tell whoever listens. The command line prints it, and a recording keeps it."""
        if self._context.engine.transport.postpones("announce", text):
            return
        self._context.event_log.announce(self.steps, self.now, text)
        for listener in tuple(self._context.listeners):
            listener(text)

    def log(self, table: str, /, **row: Any) -> None:
        """Add a row, with the step and time, to a table of whatever is being recorded."""
        context = self._context
        if context.event_log.sinks or context.event_log.early is not None:
            row = context.event_log.named(row)
            if context.engine.transport.postpones("log", table, **row):
                return
            context.event_log.write(table, context.steps, context.queue.now, row)

    @stored_as("world.step")
    def _step(self) -> None:
        self._context.steps += 1
        self.step()
