"""A population: a table of agents that share their columns, their actions and their space."""

import numbers
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.kernel.errors import InputError, StateError, unknown
from swarmcore.kernel.events import Event
from swarmcore.kernel.memory import check_memory
from swarmcore.kernel.random import domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model import phase as phases
from swarmcore.model.agent import Agent
from swarmcore.model.alarms import Alarms
from swarmcore.model.cast import AgentSpec, Role, read_count
from swarmcore.model.column import EVERY, ColumnView, as_array
from swarmcore.model.divided import Divided, entrywise, total_of
from swarmcore.model.draws import Draws
from swarmcore.model.engine import GRANTED, Cohort, Kind
from swarmcore.model.member import Member
from swarmcore.model.offer import Offer
from swarmcore.model.placing import Scatter
from swarmcore.model.replanning import (
    NAMED,
    PLANS,
    check_plan,
    install_plan,
    plan_row,
    sharing,
    who_and_where,
)
from swarmcore.model.roster import needs_no_objects
from swarmcore.model.rows import restore_rows, rows_state
from swarmcore.model.stage import Stage
from swarmcore.model.survey import Neighborhoods
from swarmcore.spaces.continuous import ContinuousSpace

Order = Literal["together", "in_turn", "by_id"]
Mask = str | ColumnView | ArrayLike | None  # a group's name, or True or False for each agent

INDEX_BYTES = 64  # an agent's share of the spatial index and of a phase's scratch
OBJECT_BYTES = 200  # a small Python agent


class Population:
    """Made by `World.add_population`. `population["energy"]` is a column, in id order."""

    passive = False  # it never acts

    def __init__(self, stage: Stage, offer: Offer, order: Order, self_timed: bool) -> None:
        self._stage, self._offer = stage, offer
        self._cohort: Cohort = offer.cohort
        self.order = _read_order(order)
        self._border = stage.engine.border
        self._roster = self._border.roster(offer, order)
        self._draws = 0  # calls of `random` so far
        self._alarm: Event | None = None  # the next wake of any of its agents
        self._watchers: list[Callable[[], None]] = []  # called when agents may have come or gone
        self._plan_watchers: list[Callable[[], None]] = []  # called when its space is replaced
        self._replanned = False
        self._acted = (0, 0.0)  # the tick of the last act(), and its duration
        self.name = self._cohort.name
        self.space: Any = self._cohort.habitat.space
        self.self_timed = self_timed
        if self_timed:
            self._cohort.alarms = Alarms(self._cohort)

    def __repr__(self) -> str:
        return f"<population {self.name!r} of {len(self)}>"

    # Reading and writing

    def __len__(self) -> int:
        return len(self._roster)

    def __contains__(self, who: int | Member) -> bool:
        return self._roster.has(_id_of(who))

    def __iter__(self) -> Iterator[Member]:
        return (Member(self, id) for id in self.ids.tolist())

    @property
    def columns(self) -> list[str]:
        """The names of the columns that can be read."""
        roles = ("identity", "place", "state")
        return [name for role in roles for name in self._cohort.columns(role)]

    def _readable(self, name: str) -> str:
        if not isinstance(name, str):
            raise InputError(f"{name!r:.80} is not a column's name; for one agent, use get(id)")
        if name not in self._cohort.fields and name not in self.columns:
            raise InputError(f"{self.name!r}: {unknown('column', name, self.columns)}")
        return name

    def __getitem__(self, name: str) -> ColumnView:
        return ColumnView(self._roster, self._readable(name))

    def __setitem__(self, name: str, values: ColumnView | ArrayLike) -> None:
        if self._readable(name) not in self._cohort.fields:
            raise InputError(f"{name!r} changes only through methods, such as place()")
        if (
            isinstance(values, ColumnView)
            and values._name == name
            and values._is_whole(self._roster)
        ):
            return  # the end of `population[name] += ...`
        array = as_array(values)
        if array.shape not in ((), (len(self),)):
            raise InputError(f"{name} is given shape {array.shape}; give one value, or {len(self)}")
        self._roster.write(name, EVERY, array)

    @property
    def ids(self) -> NDArray[np.int64]:
        return self._roster.read("id")

    @property
    def positions(self) -> NDArray[Any]:
        """A copy, with a row for each agent."""
        return self._cohort.habitat.positions(self._roster.read)

    def get(self, id: int) -> Member:
        """One agent, by id."""
        self._roster.get(id := _id_of(id), "id")
        return Member(self, id)

    def index(self, ids: ArrayLike) -> NDArray[np.intp]:
        """Where these ids stand in the columns: `population["money"][population.index(ids)]`."""
        known, wanted = self.ids, np.asarray(ids)
        for missing in wanted[~np.isin(wanted, known)][:1]:
            raise StateError(f"{self.name!r} has no agent {missing}")
        return np.asarray(np.searchsorted(known, wanted))

    def table(self) -> dict[str, NDArray[Any]]:
        """A copy of every column, and the name of each agent's `kind`."""
        read = self._roster.read
        table = {"id": self.ids} | self._cohort.habitat.coordinates(read)
        table |= {name: read(name) for name in self.columns[1:]}
        names = np.array([kind.name for kind in self._stage.engine.kinds], object)
        return table | {"kind": entrywise(names.take, read("_kind"))}

    def is_kind(self, kind: str | type) -> NDArray[np.bool_]:
        """Which agents have this class or name."""
        wanted = self._stage.engine.filter(kind).by_kind()
        return typing.cast(NDArray[np.bool_], entrywise(wanted.take, self._roster.read("_kind")))

    def has_won(self) -> NDArray[np.bool_]:
        """Whose claim was granted in the latest `act()`; if self-timed, in its latest turn."""
        return typing.cast(NDArray[np.bool_], self._roster.read("_outcome") == GRANTED)

    def add_group(self, name: str, *, visible: bool = False) -> str:
        """Add a column of booleans, all False, for `act(where=name)`. Returns the name."""
        if not self._stage.declaring:
            raise StateError(f"group {name!r} is structure; add it in setup()")
        self._offer.add_group(name, visible)
        return name

    def _mask(self, where: Mask) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = as_array(self[where] if isinstance(where, str) else where)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise InputError(
                f"where has shape {mask.shape} and type {mask.dtype}; give a group's name, or "
                f"True or False for each of the {len(self)} agents"
            )
        return mask

    def _values(self, column: str | ColumnView | ArrayLike, where: Mask) -> NDArray[Any]:
        if isinstance(column, str) and where is None:
            return self._roster.stored(self._readable(column))
        values: NDArray[Any] = as_array(self[column] if isinstance(column, str) else column)
        return values if where is None else values[self._mask(where)]

    def count(self, where: Mask = None) -> int:
        return len(self) if where is None else int(np.count_nonzero(self._mask(where)))

    def sum(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> Any:
        """The exact total of a column, or of any array of one value for each agent."""
        return total_of(self._values(column, where))

    def mean(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> float:
        """NaN if there is nobody."""
        values = self._values(column, where)
        return total_of(values) / len(values) if len(values) else np.nan

    def min(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> Any:
        """Infinity if there is nobody."""
        values = self._values(column, where)
        return values.min().item() + 0 if len(values) else np.inf  # + 0: never -0.0 by row order

    def max(self, column: str | ColumnView | ArrayLike, where: Mask = None) -> Any:
        """Minus infinity if there is nobody."""
        values = self._values(column, where)
        return values.max().item() + 0 if len(values) else -np.inf

    def neighbors(
        self, kind: str | type | None = None, radius: float | None = None
    ) -> Neighborhoods:
        """What every agent would find if it looked now, to be reduced to one value each."""
        return self._roster.neighbors(kind, radius, self.random)

    @property
    def random(self) -> RandomArray:
        """The usual samplers, with one draw for each agent, keyed by its id."""
        return typing.cast(RandomArray, Draws(self._next_draws))

    def _next_draws(self) -> RandomArray:
        self._stage.engine.check_idle()
        self._draws += 1
        return self._roster.draws(domain(f"the columns of {self.name}"), self._draws)

    # Births, deaths and places

    def accepts(self, cls: type) -> bool:
        """Whether this population offers the Actions for which a class of agent is written."""
        return self._offer.actions_for(cls) is not None

    def add(
        self,
        agent: AgentSpec,
        count: int = 1,
        *,
        at: ArrayLike | Scatter | None = None,
        wake: ArrayLike | None = None,
        **columns: ArrayLike,
    ) -> NDArray[np.int64]:
        """Add agents, and return their ids.

        `at` and each column take one value or `count`; without `at` they are placed uniformly.
        Self-timed agents first wake after `wake`.
        """
        count = read_count(count, agent)
        role = self._role(agent, count)
        kind = self._kind(role)
        if count > 10_000:
            has_objects = kind.agent is None and not needs_no_objects(kind, role)
            width = self._cohort.row_bytes() + INDEX_BYTES + OBJECT_BYTES * has_objects
            share = (len(self) + count) // self._border.ranks.size
            check_memory(share, width, f"agents of {self.name!r}")
        ticks = None
        if self.self_timed or wake is not None:
            ticks = self._wake_ticks(0 if wake is None else wake, count)
        ids = self._roster.add(kind, count, role, at, columns, ticks)
        self._after_change()
        return ids

    def _kind(self, role: Role, shared: object = None) -> Kind:
        return self._offer.kind(role, self.order, shared)

    def _role(self, agent: AgentSpec, count: int) -> Role:
        if isinstance(agent, Agent) and count == 1:
            return self._stage.casting.hand(agent)
        return self._stage.casting.role(agent)

    def _ids(self, who: Any) -> NDArray[np.int64]:
        """The ids of an id, a Member, a list of either, a group or a mask."""
        if isinstance(who, list | tuple | set | Member):
            who = [getattr(one, "id", one) for one in ([who] if isinstance(who, Member) else who)]
        array = self._mask(who) if isinstance(who, str) else as_array(who)
        if array.dtype == bool:
            return np.asarray(self.ids[self._mask(array if array.ndim else array[None])])
        array = np.atleast_1d(array)
        if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
            raise InputError(f"{who!r:.80} names no agents; give ids, a group's name or a mask")
        return array.astype(np.int64)

    def remove(self, who: Any) -> None:
        """Remove agents, given as ids, as a group's name or as a mask."""
        mask = self._mask(who) if isinstance(who, str) else who
        if isinstance(mask, np.ndarray | ColumnView | Divided) and mask.dtype == bool:
            self._roster.remove_where(self._mask(typing.cast(Mask, mask)))
        else:
            self._roster.remove(self._ids(who))
        self._after_change()

    def spawn(
        self, where: Mask, *, inherit: bool | Iterable[str] = False, **columns: ArrayLike
    ) -> NDArray[np.int64]:
        """Give each agent that `where` picks a young, as `me.spawn` does. Returns their ids.

        Each column takes one value, or one for each agent of the population.
        """
        ids = self._roster.spawn(self._mask(where), inherit, columns)
        self._after_change()
        return ids

    def place(self, who: Any, at: ArrayLike) -> None:
        """Put agents somewhere, whatever their speed."""
        self._roster.put(self._ids(who), at)

    def describe(self, who: Any) -> str:
        """Who and where the first few of some agents in a plane are, for a message."""
        ids = self._ids(who)
        return who_and_where(ids, [self.get(id).position for id in ids[:NAMED]])

    def check_plan(self, space: ContinuousSpace) -> None:
        """Refuse a floor plan that would leave anybody in a wall, and say who and where."""
        check_plan(self, space)

    def replace_plan(self, space: ContinuousSpace) -> None:
        """Give all populations of this space another floor plan, if `check_plan` allows it."""
        if self._stage.declaring:
            raise StateError("setup() declares the first plan; replace it in populate() or later")
        check_plan(self, space)
        install_plan(self, space)
        for fellow in sharing(self):
            self._stage.engine.world.log(PLANS, **plan_row(fellow))

    # Turns

    def act(
        self,
        phase: str = "step",
        *,
        where: Mask = None,
        order: Order | None = None,
        duration: float | None = None,
    ) -> None:
        """Run one phase, in which everybody, or those that `where` picks, take a turn.

        An agent may move its speed times `duration`. That is the world's `dt` by default, or,
        in a world without one, the time since the population last acted. For a self-timed agent
        it is the time since its last turn.
        """
        engine = self._stage.engine
        engine.check_idle()
        mask = None if where is None else self._mask(where)
        order = self.order if order is None else _read_order(order)
        if duration is None and not self.self_timed:
            duration = engine.world.dt or self._since_last_act()
        mask = self._border.before_phase(self._cohort, order, mask)
        try:
            phases.act(engine, self._cohort, phase, mask, order, duration)
        finally:
            self._border.after_phase()
        self._stage.after_phase()

    def _since_last_act(self) -> float:
        clock = self._stage.queue.clock
        if clock.tick != self._acted[0]:
            self._acted = (clock.tick, clock.time_of(clock.tick - self._acted[0]))
        return self._acted[1]

    def wake(self, who: Any, delay: ArrayLike = 0.0) -> None:
        """Give self-timed agents their next turn after `delay`, in place of the one they set."""
        ids = self._ids(who)
        self._roster.wake(ids, self._wake_ticks(delay, len(ids)))
        self._after_change()

    def _wake_ticks(self, delay: ArrayLike, count: int) -> NDArray[np.int64]:
        if not self.self_timed:
            raise InputError(f"{self.name!r} is not self-timed; use act(), or self_timed=True")
        delays, after = np.asarray(delay, float), self._stage.queue.clock.tick_after
        if delays.shape not in ((), (count,)):
            raise InputError(f"the delays have shape {delays.shape}; give one, or {count}")
        ticks = [-1 if each == np.inf else after(each) for each in delays.flat]
        return np.full(count, ticks, np.int64)

    def _after_change(self) -> None:
        """Tell the watchers, and set the alarm for the next agent to wake."""
        for watcher in self._watchers:
            watcher()
        if self._cohort.alarms is None:
            return
        tick = self._border.earliest(self._cohort.alarms.next_tick())
        if self._alarm is not None:
            if self._alarm.tick == tick:
                return
            self._alarm.cancel()
        self._alarm = None if tick < 0 else self._stage.queue.schedule_tick(tick, self._ring)

    def _ring(self) -> None:
        self._border.before_phase(self._cohort, "together", None)
        try:
            phases.wake(self._stage.engine, self._cohort)
        finally:
            self._border.after_phase()
        self._stage.after_phase()

    # State

    def shuffle_storage(self, seed: int = 0) -> None:
        """Reorder the rows inside, which must change no result. For tests of a model."""
        self._roster.shuffle(seed)

    def state(self) -> dict[str, Any]:
        plan = {"plan": self.space.plan.wkt} if self._replanned else {}
        return rows_state(self._roster) | {
            **plan,
            "plain": [role.factory is role.cls for role in self._offer.kinds],
            "draws": self._draws,
            "acted": self._acted,
            "alarm": self._alarm,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Fill a population that is still empty."""
        if "plan" in state and not self._replanned:
            install_plan(self, ContinuousSpace.from_plan(state["plan"]))
        kinds = []
        for (name, cls, _), plain in zip(state["kinds"], state["plain"], strict=True):
            role = self._stage.casting.named(name, cls, plain)
            if role.cls.__name__ != cls.__name__:
                raise InputError(f"the stored {name!r} is a {cls}, but this cast's is a {role.cls}")
            blank = None if plain or getattr(cls, "transient", ()) else cls.__new__(role.cls)
            kinds.append(self._kind(role, blank))
        restore_rows(self._roster, kinds, state)
        self._draws, self._acted, self._alarm = state["draws"], state["acted"], state["alarm"]


def _id_of(who: int | Member) -> int:
    if type(who) is int:
        return who
    if not isinstance(who, Member | numbers.Integral):
        raise InputError(f"{who!r:.80} is no agent's id; give a whole number")
    return who.id if isinstance(who, Member) else int(who)


def _read_order(order: Order) -> Order:
    if order not in phases.ORDERS:
        raise InputError(unknown("order", order, phases.ORDERS))
    return order
