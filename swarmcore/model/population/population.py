"""A population: a table of agents that share their columns, their actions and their space."""

import numbers
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError, StateError, unknown
from swarmcore.kernel.events import stored_as
from swarmcore.kernel.platform import check_memory
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.agent import Agent
from swarmcore.model.agents.cast import AgentSpec, read_count
from swarmcore.model.agents.neighborhoods import Neighborhoods
from swarmcore.model.compiled import CompiledAgent
from swarmcore.model.context import WorldContext
from swarmcore.model.distributed import Distributed, entrywise, total_of
from swarmcore.model.engine import GRANTED
from swarmcore.model.event_log import PLANS
from swarmcore.model.phase.run import ORDERS
from swarmcore.model.population.coded_view import CodedView
from swarmcore.model.population.column_random import Draws
from swarmcore.model.population.column_view import EVERY, ColumnView, as_array, is_whole_column
from swarmcore.model.population.core import PopulationCore, core_of
from swarmcore.model.population.member import Member
from swarmcore.model.population.schema import Schema
from swarmcore.model.population.store import needs_no_objects
from swarmcore.model.population.table_input import add_table
from swarmcore.model.snapshot.population_state import all_read

Order = Literal["together", "in_turn", "by_id"]
Mask = str | ColumnView | ArrayLike | None  # a group's name, or True or False for each agent
INDEX_BYTES = 64  # an agent's share of the spatial index and of a phase's scratch
OBJECT_BYTES = 200  # a small Python agent
NAMED = 5  # agents, in a message


class Population:
    """Made by `World.add_population`. `population["energy"]` is a column, in id order."""

    def __init__(
        self, context: WorldContext, schema: Schema, order: Order | None, self_timed: bool
    ) -> None:
        self.order, self.self_timed = _read_order(order) or "together", self_timed
        self.passive = schema.is_plain  # it has no agents that act
        self._core = PopulationCore(context, schema, order, self._ring if self_timed else None)
        self.name = schema.data.name
        self.space: Any = self._core.adapter.space

    def __repr__(self) -> str:
        return f"<population {self.name!r} of {len(self)}>"

    def __len__(self) -> int:
        return len(self._core.store)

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

    # Columns

    @property
    def columns(self) -> list[str]:
        """The names of the columns that can be read."""
        return self._core.column_names()

    def __getitem__(self, name: str) -> ColumnView:
        view = ColumnView if self._core.coding(self._core.readable(name)) is None else CodedView
        return view(self._core.store, name)

    def __setitem__(self, name: str, values: Any) -> None:
        if self._core.readable(name) not in self._core.data.fields:
            raise InputError(f"{name!r} changes only through methods, such as place()")
        if is_whole_column(values, self._core.store, name):
            return  # the end of `population[name] += ...`
        array = as_array(self._core.encoded(name, values))
        if array.shape not in ((), (len(self),)):
            raise InputError(f"{name} is given shape {array.shape}; give one value, or {len(self)}")
        self._core.store.write(name, EVERY, array)

    @property
    def ids(self) -> NDArray[np.int64]:
        return self._core.store.read("id")

    @property
    def positions(self) -> NDArray[Any]:
        """A copy, with a row for each agent."""
        return self._core.data.index.positions(self._core.store.read)

    def index(self, ids: ArrayLike) -> NDArray[np.intp]:
        """Where these ids stand in the columns: `population["money"][population.index(ids)]`."""
        known, wanted = self.ids, np.asarray(all_present(ids))
        for missing in wanted[~np.isin(wanted, known)][:1]:
            raise StateError(f"{self.name!r} has no agent {missing}")
        return np.asarray(np.searchsorted(known, wanted))

    def table(self) -> dict[str, NDArray[Any]]:
        """A copy of every column, with the names of categories and of each agent's `kind`."""
        read = self._core.store.read
        table = {"id": self.ids} | self._core.data.index.coordinates(read)
        for name in self.columns[1:]:
            coding = self._core.coding(name)
            table[name] = read(name) if coding is None else entrywise(coding.shown, read(name))
        names = np.array([kind.name for kind in self._core.context.engine.kinds], object)
        return table | {"kind": entrywise(names.take, read("_kind"))}

    def is_kind(self, kind: str | type) -> NDArray[np.bool_]:
        """Which agents have this class or name."""
        wanted = self._core.context.engine.filter(kind).by_kind()
        mask: NDArray[np.bool_] = entrywise(wanted.take, self._core.store.read("_kind"))
        return mask

    def has_won(self) -> NDArray[np.bool_]:
        """Whose claim was granted in the latest `act()`; if self-timed, in its latest turn."""
        return typing.cast(NDArray[np.bool_], self._core.store.read("_outcome") == GRANTED)

    def _values(self, column: str | ColumnView | ArrayLike, where: Mask) -> NDArray[Any]:
        if isinstance(column, CodedView) and column.is_all_of(self._core.store):
            column = column.name
        if isinstance(column, str) and (coding := self._core.coding(column)) is not None:
            codes = self._core.store.read(column)
            codes = codes if where is None else codes[mask_of(self, where)]
            if not coding.is_numeric and (coding.is_label or (codes == coding.none).any()):
                raise InputError(
                    f"{column!r} holds {coding.described}, which have no total; use count(), or "
                    "pick whole numbers with `where`"
                )
            return codes
        if isinstance(column, str) and where is None:
            return self._core.store.stored(self._core.readable(column))
        values: NDArray[Any] = as_array(self[column] if isinstance(column, str) else column)
        return values if where is None else values[mask_of(self, where)]

    def count(self, where: Mask = None) -> int:
        return len(self) if where is None else int(np.count_nonzero(mask_of(self, where)))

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
        return self._core.store.neighbors(kind, radius, self.random)

    @property
    def random(self) -> RandomArray:
        """The usual samplers, with one draw for each agent, keyed by its id."""
        return typing.cast(RandomArray, Draws(self._core.next_draws))

    # Births, deaths and places

    def accepts(self, cls: type) -> bool:
        """Whether this population offers the Actions for which a class of agent is written."""
        return not self.passive and self._core.schema.actions_for(cls) is not None

    def add(
        self,
        agent: AgentSpec = None,
        count: int = 1,
        *,
        at: Any = None,
        wake: ArrayLike | None = None,
        **columns: Any,
    ) -> NDArray[np.int64]:
        """Add agents, and return their ids. With a State alone, it needs only a `count`.

        `at` and each column take one value or `count`; without `at` they are placed uniformly.
        Self-timed agents first wake after `wake`.
        """
        roles = self._core.context.roles
        if self.passive:
            if isinstance(agent, numbers.Real) and count == 1:
                agent, count = None, typing.cast(int, agent)
            if agent not in (None, self._core.schema.state):
                raise InputError(
                    f"{self.name!r} has no Actions for {agent!r:.80}; give add() a count alone"
                )
            agent = roles.named(self.name, Thing)
        elif agent is None:
            raise InputError(f"{self.name!r} offers Actions, so add() needs an agent or its class")
        count = read_count(count, agent)
        columns = {name: self._core.encoded(name, each, count) for name, each in columns.items()}
        role = roles.hand(agent) if isinstance(agent, Agent) and count == 1 else roles.role(agent)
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

    def add_table(
        self,
        table: Any,
        agent: AgentSpec = None,
        *,
        at: Any = None,
        wake: ArrayLike | str | None = None,
        **columns: Any,
    ) -> NDArray[np.int64]:
        """Add an agent for each row of a table, in its order, and return their ids.

        Its columns fill those of the same name, and x, y and z place the agents. Others are
        ignored. `at` and `wake` may name columns, and keywords override or add columns.
        """
        return add_table(self, table, agent, at, wake, columns)

    def remove(self, who: Any) -> None:
        """Remove agents, given as ids, as a group's name or as a mask."""
        mask = mask_of(self, who) if isinstance(who, str) else who
        if isinstance(mask, np.ndarray | ColumnView | Distributed) and mask.dtype == bool:
            self._core.store.remove_where(mask_of(self, typing.cast(Mask, mask)))
        else:
            self._core.store.remove(ids_of(self, who))
        self._core.after_change()

    def spawn(
        self, where: Mask, *, inherit: bool | Iterable[str] = False, **columns: Any
    ) -> NDArray[np.int64]:
        """Give each agent that `where` picks a young, as `me.spawn` does. Returns their ids.

        Each column takes one value, or one for each agent of the population.
        """
        columns = {name: self._core.encoded(name, values) for name, values in columns.items()}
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

        An agent may move its speed times `duration`. Phases without one that run at the same time
        share one allowance: for the world's `dt`, or, in a world without one, for the time since
        the population last acted. For a self-timed agent it is the time since its last turn.
        """
        self._core.context.engine.check_idle()
        if self._core.schema.is_plain or not isinstance(phase, str):
            raise InputError(
                f"act() gives agents their turns; for a rule on {self.name!r}, use ask()"
            )
        mask = None if where is None else mask_of(self, where)
        self._core.act(phase, mask, _read_order(order), duration)

    def ask(
        self,
        rule: Callable[[Any], object],
        where: Mask = None,
        order: Order | None = None,
        *,
        duration: float | None = None,
    ) -> None:
        """Run one phase, in which `rule(me)` is the turn. It can do all that an action can.

        The other arguments are as for `act`.
        """
        self._core.context.engine.check_idle()
        mask = None if where is None else mask_of(self, where)
        self._core.ask(rule, mask, _read_order(order), duration)

    def wake(self, who: Any, delay: ArrayLike = 0.0) -> None:
        """Give self-timed agents their next turn after `delay`, in place of the one they set."""
        ids = ids_of(self, who)
        self._core.store.wake(ids, self._wake_ticks(delay, len(ids)))
        self._core.after_change()

    def _wake_ticks(self, delay: ArrayLike, count: int) -> NDArray[np.int64]:
        if not self.self_timed:
            raise InputError(f"{self.name!r} is not self-timed; use act(), or self_timed=True")
        delays = np.asarray(all_present(delay), float)
        after = self._core.context.queue.clock.tick_after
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
        return all_read(self._core.state())

    def restore(self, state: dict[str, Any]) -> None:
        """Fill a population that is still empty."""
        self._core.restore(state, self.order)


class Thing(CompiledAgent):
    """The kind of objects, and of those with a State alone. It needs no Python object for each."""


class Objects(Population):
    """Made by `World.add_objects`. The column `carrier` has the id of who carries each, or -1."""

    def __init__(self, context: WorldContext, schema: Schema) -> None:
        super().__init__(context, schema, None, False)
        self.passive = True

    def create(self, count: int = 1, **options: Any) -> NDArray[np.int64]:
        """Add objects, with `at` and columns as for agents. Returns their ids."""
        return self.add(None, count, **options)


def mask_of(population: Population, where: Mask) -> NDArray[np.bool_]:
    mask: NDArray[np.bool_] = where  # type: ignore[assignment]
    if type(where) is not np.ndarray:
        if callable(where):
            raise InputError(
                "where is a function; give a mask, such as `pop['energy'] > 0`, or make the test "
                "with an `if` in the rule"
            )
        mask = as_array(population[where] if isinstance(where, str) else where)
    if mask.dtype.kind != "b" or mask.shape != (len(population),):
        raise InputError(
            f"where has shape {mask.shape} and type {mask.dtype}; give a group's name, or "
            f"True or False for each of the {len(population)} agents"
        )
    return mask


def ids_of(population: Population, who: Any) -> NDArray[np.int64]:
    """The ids of an id, a Member, a list of either, a group or a mask."""
    if isinstance(who, Member):
        return np.array([who.id], np.int64)
    if isinstance(who, (list, tuple, set)):
        who = [getattr(one, "id", one) for one in who]
    array = mask_of(population, who) if isinstance(who, str) else as_array(who)
    if array.dtype == bool:
        return np.asarray(population.ids[mask_of(population, array if array.ndim else array[None])])
    array = np.atleast_1d(array)
    # pandas leaves ids as floats once they have had a gap. A column of floats holds amounts.
    were_floats = array.dtype.kind == "f" and not isinstance(who, ColumnView)
    if were_floats and _are_whole(array):
        array = array.astype(np.int64)
    if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(f"{who!r:.80} names no agents; give ids, a group's name or a mask")
    if (were_floats or not isinstance(who, (list, int))) and _are_flags(population, array, who):
        raise InputError(
            f"{who!r:.80} has a 0 or 1 for each agent, which could be flags or ids; compare it "
            "with `== 1` for a mask, or give a list of ids"
        )
    return array.astype(np.int64)


def _are_whole(values: NDArray[Any]) -> bool:
    """Whether each float is an integer, and too small to be the rounding of another."""
    limit = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return bool(((np.abs(values) < limit) & (values == np.floor(values))).all())


def _are_flags(population: Population, values: Any, given: Any) -> bool:
    """Whether there is a 0 or 1 for each agent, and these are not plainly the ids 0 and 1."""
    if not (0 < len(values) == len(population) and 0 <= values.min() <= values.max() <= 1):
        return False
    if isinstance(given, ColumnView):
        return not is_whole_column(given, core_of(population).store, "id")
    return len(values) > 1 + int(values.max() - values.min())  # one of them repeats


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


def _read_order(order: Order | None) -> Order | None:
    if order is not None and order not in ORDERS:
        raise InputError(unknown("order", order, ORDERS))
    return order
