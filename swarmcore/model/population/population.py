"""A population: a table of agents that share their columns, their actions and their space."""

import numbers
import typing
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.kernel.errors import InputError, StateError, unknown
from swarmcore.kernel.events import stored_as
from swarmcore.kernel.platform import check_memory
from swarmcore.model.agents.agent import Agent
from swarmcore.model.agents.cast import AgentSpec, Role, read_count
from swarmcore.model.context import WorldContext
from swarmcore.model.distributed import Distributed
from swarmcore.model.event_log import PLANS
from swarmcore.model.phase.run import ORDERS
from swarmcore.model.population.column_view import ColumnView, as_array
from swarmcore.model.population.columns import ColumnAccess, Mask, mask_of
from swarmcore.model.population.core import PopulationCore
from swarmcore.model.population.member import Member
from swarmcore.model.population.schema import Schema
from swarmcore.model.population.store import needs_no_objects

Order = Literal["together", "in_turn", "by_id"]
INDEX_BYTES = 64  # an agent's share of the spatial index and of a phase's scratch
OBJECT_BYTES = 200  # a small Python agent
NAMED = 5  # agents, in a message


class Population(ColumnAccess):
    """Made by `World.add_population`. `population["energy"]` is a column, in id order."""

    passive = False  # it never acts

    def __init__(
        self, context: WorldContext, schema: Schema, order: Order, self_timed: bool
    ) -> None:
        self.order, self.self_timed = _read_order(order), self_timed
        super().__init__(PopulationCore(context, schema, order, self._ring if self_timed else None))
        self.space: Any = self._core.adapter.space

    def __repr__(self) -> str:
        return f"<population {self.name!r} of {len(self)}>"

    def __contains__(self, who: int | Member) -> bool:
        return self._core.store.has(_id_of(who))

    def __iter__(self) -> Iterator[Member]:
        return (Member(self, id) for id in self.ids.tolist())

    def get(self, id: int) -> Member:
        """One agent, by id."""
        self._core.store.get(id := _id_of(id), "id")
        return Member(self, id)

    def add_group(self, name: str, *, visible: bool = False) -> str:
        """Add a column of booleans, all False, for `act(where=name)`. Returns the name."""
        if not self._core.context.declaring:
            raise StateError(f"group {name!r} is structure; add it in setup()")
        self._core.schema.add_group(name, visible)
        return name

    # Births, deaths and places

    def accepts(self, cls: type) -> bool:
        """Whether this population offers the Actions for which a class of agent is written."""
        return self._core.schema.actions_for(cls) is not None

    def add(
        self,
        agent: AgentSpec,
        count: int = 1,
        *,
        at: Any = None,
        wake: ArrayLike | None = None,
        **columns: ArrayLike,
    ) -> NDArray[np.int64]:
        """Add agents, and return their ids.

        `at` and each column take one value or `count`; without `at` they are placed uniformly.
        Self-timed agents first wake after `wake`.
        """
        count = read_count(count, agent)
        role = self._role(agent, count)
        kind = self._core.schema.kind(role, self.order)
        if count > 10_000:
            has_objects = kind.agent is None and not needs_no_objects(kind, role)
            width = self._core.data.row_bytes() + INDEX_BYTES + OBJECT_BYTES * has_objects
            share = (len(self) + count) // self._core.transport.ranks.size
            check_memory(share, width, f"agents of {self.name!r}")
        ticks = None
        if self.self_timed or wake is not None:
            ticks = self._wake_ticks(0 if wake is None else wake, count)
        ids = self._core.store.add(kind, count, role, at, columns, ticks)
        self._core.after_change()
        return ids

    def _role(self, agent: AgentSpec, count: int) -> Role:
        if isinstance(agent, Agent) and count == 1:
            return self._core.context.roles.hand(agent)
        return self._core.context.roles.role(agent)

    def remove(self, who: Any) -> None:
        """Remove agents, given as ids, as a group's name or as a mask."""
        mask = mask_of(self, who) if isinstance(who, str) else who
        if isinstance(mask, np.ndarray | ColumnView | Distributed) and mask.dtype == bool:
            self._core.store.remove_where(mask_of(self, typing.cast(Mask, mask)))
        else:
            self._core.store.remove(ids_of(self, who))
        self._core.after_change()

    def spawn(
        self, where: Mask, *, inherit: bool | Iterable[str] = False, **columns: ArrayLike
    ) -> NDArray[np.int64]:
        """Give each agent that `where` picks a young, as `me.spawn` does. Returns their ids.

        Each column takes one value, or one for each agent of the population.
        """
        ids = self._core.store.spawn(mask_of(self, where), inherit, columns)
        self._core.after_change()
        return ids

    def place(self, who: Any, at: ArrayLike) -> None:
        """Put agents somewhere, whatever their speed."""
        self._core.store.put(ids_of(self, who), at)

    def describe(self, who: Any) -> str:
        """Who and where the first few of some agents in a plane are, for a message."""
        ids = ids_of(self, who)
        return who_and_where(ids, [self.get(id).position for id in ids[:NAMED]])

    def check_plan(self, space: Any) -> None:
        """Refuse a floor plan that would leave anybody in a wall, and say who and where."""
        self._core.adapter.check_plan(space)

    def replace_plan(self, space: Any) -> None:
        """Give all populations of this space another floor plan, if `check_plan` allows it."""
        if self._core.context.declaring:
            raise StateError("setup() declares the first plan; replace it in populate() or later")
        adapter = self._core.adapter
        adapter.check_plan(space)
        adapter.replace_plan(space)
        for each in adapter.populations:
            self._core.context.engine.world.log(PLANS, population=each.name, plan=adapter.new_plan)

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
        self._core.context.engine.check_idle()
        mask = None if where is None else mask_of(self, where)
        self._core.act(phase, mask, self.order if order is None else _read_order(order), duration)

    def wake(self, who: Any, delay: ArrayLike = 0.0) -> None:
        """Give self-timed agents their next turn after `delay`, in place of the one they set."""
        ids = ids_of(self, who)
        self._core.store.wake(ids, self._wake_ticks(delay, len(ids)))
        self._core.after_change()

    def _wake_ticks(self, delay: ArrayLike, count: int) -> NDArray[np.int64]:
        if not self.self_timed:
            raise InputError(f"{self.name!r} is not self-timed; use act(), or self_timed=True")
        delays, after = np.asarray(delay, float), self._core.context.queue.clock.tick_after
        if delays.shape not in ((), (count,)):
            raise InputError(f"the delays have shape {delays.shape}; give one, or {count}")
        ticks = [-1 if each == np.inf else after(each) for each in delays.flat]
        return np.full(count, ticks, np.int64)

    @stored_as("population.wake")
    def _ring(self) -> None:
        self._core.wake_due()

    # State

    def shuffle_storage(self, seed: int = 0) -> None:
        """Reorder the rows inside, which must change no result. For tests of a model."""
        self._core.store.shuffle(seed)

    def state(self) -> dict[str, Any]:
        return self._core.state()

    def restore(self, state: dict[str, Any]) -> None:
        """Fill a population that is still empty."""
        self._core.restore(state, self.order)


def ids_of(population: Population, who: Any) -> NDArray[np.int64]:
    """The ids of an id, a Member, a list of either, a group or a mask."""
    if isinstance(who, list | tuple | set | Member):
        who = [getattr(one, "id", one) for one in ([who] if isinstance(who, Member) else who)]
    array = mask_of(population, who) if isinstance(who, str) else as_array(who)
    if array.dtype == bool:
        return np.asarray(population.ids[mask_of(population, array if array.ndim else array[None])])
    array = np.atleast_1d(array)
    if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(f"{who!r:.80} names no agents; give ids, a group's name or a mask")
    return array.astype(np.int64)


def who_and_where(ids: Any, points: Any) -> str:
    named = [
        f"agent {id} at ({x:.2f}, {y:.2f})"
        for id, (x, y) in zip(ids[:NAMED], points[:NAMED], strict=True)
    ]
    return ", ".join(named) + (f" and {len(ids) - NAMED:,} more" if len(ids) > NAMED else "")


def _id_of(who: int | Member) -> int:
    if type(who) is int:
        return who
    if not isinstance(who, Member | numbers.Integral):
        raise InputError(f"{who!r:.80} is no agent's id; give a whole number")
    return who.id if isinstance(who, Member) else int(who)


def _read_order(order: Order) -> Order:
    if order not in ORDERS:
        raise InputError(unknown("order", order, ORDERS))
    return order
