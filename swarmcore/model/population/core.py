"""The engine's side of one population: its parts, its phases, its next wake and its state."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.kernel.events import Event
from swarmcore.kernel.random import domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.codings import Coding, check_issued
from swarmcore.model.context import WorldContext
from swarmcore.model.phase import rules, run
from swarmcore.model.phase.category_check import check_categories
from swarmcore.model.phase.wake_pace import WakePace
from swarmcore.model.phase.wake_queue import WakeQueue
from swarmcore.model.population.coded_view import encoded
from swarmcore.model.population.schema import Schema
from swarmcore.model.population.store import PopulationStore
from swarmcore.model.snapshot.population_state import restore_rows, rows_state
from swarmcore.model.space_adapter import SpaceAdapter

if TYPE_CHECKING:
    from swarmcore.model.population.population import Population


class PopulationCore:
    """The engine's other parts and tools reach it with `core_of(population)`.

    `order` is None unless the world has named one.
    `on_wake` is the event that calls `wake_due`, or None unless the agents are self-timed.
    """

    def __init__(
        self,
        context: WorldContext,
        schema: Schema,
        order: str | None,
        on_wake: Callable[[], None] | None,
    ) -> None:
        self.context, self.schema, self.data = context, schema, schema.data
        self.adapter: SpaceAdapter[Any] = self.data.index.adapter
        self.transport = context.engine.transport
        local = PopulationStore(context.engine, self.data)
        self.store = self.transport.store(local, schema.limits, order or "together")
        self.order = order
        self._watchers: list[Callable[[], None]] = []
        self.plan_watchers: list[Callable[[], None]] = []  # called when its space is replaced
        self._checked_rules: set[type] = set()
        self._draws = 0  # calls of `population.random` so far
        self._acted = (0, 0.0)  # the tick of the last act(), and its duration
        self._on_wake = on_wake
        self._pace = WakePace(self.data.name)
        self._next_wake: Event | None = None  # of any of its agents
        if on_wake is not None:
            self.data.wake_queue = WakeQueue(self.data)
        context.after_change[self.data.number] = self.after_change

    def watch(self, watcher: Callable[[], None]) -> None:
        """Have it called, once, whenever agents may have come or gone."""
        if watcher not in self._watchers:
            self._watchers.append(watcher)
        self.data.is_watched = True

    def column_names(self) -> list[str]:
        roles = ("identity", "place", "state")
        return [name for role in roles for name in self.data.columns(role)]

    def readable(self, name: str) -> str:
        """The name, if it is that of a column which a world may read."""
        if not isinstance(name, str):
            raise InputError(f"{name!r:.80} is not a column's name; for one agent, use get(id)")
        if name not in self.data.fields and name not in (names := self.column_names()):
            raise InputError(f"{self.data.name!r}: {unknown('column', name, names)}")
        return name

    def coding(self, name: str) -> Coding | None:
        """That of a column which may be read."""
        column = self.data.fields.get(name)
        return None if column is None else column.coding

    def encoded(self, name: str, values: Any, newcomers: int = 0) -> Any:
        """Values for a column, as it stores them. They may refer to agents about to be added."""
        if self.coding(name) is None:
            return values
        codes = encoded(self.data.fields[name], values)
        check_issued(self.coding(name), codes, self.context.engine.next_id + newcomers, name)
        return codes

    def next_draws(self) -> RandomArray:
        self.context.engine.check_idle()
        self._draws += 1
        return self.store.draws(domain(f"the columns of {self.data.name}"), self._draws)

    # Phases

    def ask(self, rule: Any, mask: Any, order: str | None, duration: float | None) -> None:
        rule_class = rules.class_of(rule)
        if rule_class not in self._checked_rules:
            check_categories(self.context.engine, self.schema.state, rule)
            self._checked_rules.add(rule_class)
        run.use_rule(self.context.engine, self.data, rule, rule_class)
        try:
            for watcher in self.context.before_rule:
                watcher(self.data, rule, order or self.order)
            self.act(rule_class.__name__, mask, order, duration)
        finally:
            self._end_rule()

    def _end_rule(self) -> None:
        if self.context.engine.rule is not None:
            run.use_rule(self.context.engine, self.data, None, None)

    def act(self, phase: str, mask: Any, order: str | None, duration: float | None) -> None:
        order = order or self.order
        mask = self.transport.before_phase(self.data, order or "together", mask)
        if duration is None and self._on_wake is None:
            duration = self.context.engine.world.dt or self._since_last_act()
            self.data.index.allowance.open(self.context.queue.clock.tick)
        self._run_phase(run.act, phase, mask, order, duration)

    def wake_due(self) -> None:
        self._pace.count_wake(self.context, self.store)
        self.transport.before_phase(self.data, "together", None)
        self._run_phase(run.wake, self.order is None)

    def _run_phase(self, phase: Callable[..., None], *args: Any) -> None:
        try:
            phase(self.context.engine, self.data, *args)
        finally:
            self._end_rule()  # before the watchers, which may run phases of their own
            self.data.index.allowance.close()
            self.transport.after_phase()
        for number in run.touched(self.context.engine, self.data):
            self.context.after_change[number]()
        for after_phase in self.context.after_phase:
            after_phase()

    def _since_last_act(self) -> float:
        clock = self.context.queue.clock
        if clock.tick != self._acted[0]:
            self._acted = (clock.tick, clock.time_of(clock.tick - self._acted[0]))
        return self._acted[1]

    def after_change(self) -> None:
        """After agents have acted, come or gone: tell the watchers, and schedule the next wake."""
        for watcher in self._watchers:
            watcher()
        if self._on_wake is None or self.data.wake_queue is None:
            return
        self.data.noted_changes = self.data.changes
        tick = self.transport.earliest(self.data.wake_queue.next_tick())
        if self._next_wake is not None:
            if self._next_wake.tick == tick:
                return
            self._next_wake.cancel()
        queue = self.context.queue
        self._next_wake = None if tick < 0 else queue.schedule_tick(tick, self._on_wake)

    # State

    def state(self, for_digest: bool = False) -> dict[str, Any]:
        plan = {"plan": self.adapter.new_plan} if self.adapter.new_plan else {}
        return rows_state(self.store, for_digest) | {
            **plan,
            "plain": [role.factory is role.cls for role in self.schema.kinds],
            "draws": self._draws,
            "acted": self._acted,
            "alarm": self._next_wake,
        }

    def restore(self, state: dict[str, Any], order: str) -> None:
        if "plan" in state and not self.adapter.new_plan:
            self.adapter.replace_plan(state["plan"])
        kinds = []
        for (name, cls, _), plain in zip(state["kinds"], state["plain"], strict=True):
            role = self.context.roles.named(name, cls, plain)
            if role.cls.__name__ != cls.__name__:
                raise InputError(f"the stored {name!r} is a {cls}, but this cast's is a {role.cls}")
            blank = None if plain or getattr(cls, "transient", ()) else cls.__new__(role.cls)
            kinds.append(self.schema.kind(role, order, blank))
        restore_rows(self.store, kinds, state)
        self._draws, self._acted, self._next_wake = state["draws"], state["acted"], state["alarm"]


def core_of(population: "Population") -> PopulationCore:
    return population._core  # noqa: SLF001
