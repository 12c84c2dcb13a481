"""A population's structure: its Actions, its kinds, and the classes that show its columns."""

import functools
import typing
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.actions import type_argument
from swarmcore.model.agents.agent import ACTIONS_BASES, actions_of, form_of
from swarmcore.model.agents.batch_me import BatchColumn, BatchMe
from swarmcore.model.agents.cast import Role
from swarmcore.model.agents.me import OwnColumn
from swarmcore.model.agents.neighbors import VisibleColumn
from swarmcore.model.agents.readable import with_readable_columns
from swarmcore.model.agents.state import ColumnSpec, Slotted, State, fields_of
from swarmcore.model.compiled import CompiledActions
from swarmcore.model.engine import Engine, Kind, PopulationData
from swarmcore.model.phase.run import check_order
from swarmcore.model.space_adapter import SpaceAdapter

# Keywords of the methods that take columns as keywords, and attributes of a Member.
KEYWORDS = {"at", "wake", "count", "agent", "alive", "where", "gain", "inherit", "memory"}
KEYWORDS |= {"exclusive"}


class Schema:
    def __init__(
        self,
        engine: Engine,
        name: str,
        actions: type | tuple[type, ...] | list[type],
        adapter: SpaceAdapter[Any],
        state: type[State] | None,
        message_range: float | str | None,
        self_timed: bool,
        options: dict[str, Any],
    ) -> None:
        self.engine = engine
        self.limits: dict[str, Any] = options | {"message_range": message_range}
        #: It has a State alone, so its members have no objects, and only rules give them turns.
        self.is_plain = isinstance(actions, type) and issubclass(actions, State)
        if self.is_plain:
            if state is not None or self_timed:
                raise InputError(
                    f"population {name!r} has a State alone, so it takes neither `state` nor "
                    "`self_timed`; give it Actions, or run its rules from scheduled events"
                )
            state, actions = typing.cast(type[State], actions), CompiledActions
        self.actions = tuple(actions) if isinstance(actions, tuple | list) else (actions,)
        for cls in self.actions or [actions]:
            if not (isinstance(cls, type) and issubclass(cls, ACTIONS_BASES)):
                raise InputError(
                    f"{cls!r} is no State or Actions class; subclass sc.State or sc.Actions"
                )
            _check_senses(cls, adapter)
        if adapter.space is None and message_range is not None:
            raise InputError("message_range needs a space; give the population one")
        self.state = state = state or _state_of(self.actions)
        self._handles = (
            Slotted(state.__name__, (state, adapter.requests, adapter.senses[0]), {}),
            Slotted(f"{state.__name__}Batch", (BatchMe, adapter.senses[1]), {}),
            Slotted("Neighbor", (adapter.neighbor,), {}),
        )
        self._reserved = _reserved(adapter.requests, *adapter.senses[:2], adapter.neighbor)
        fields = fields_of(state)
        for field in fields:
            self._check_name(field.name)
        new_index = functools.partial(adapter.new_index, **options)
        self.data = PopulationData(engine, name, fields, new_index, message_range, self_timed)
        self.data.index.adapter = adapter
        self.data.me_class, self.data.batch_me_class, self.data.neighbor_class = self._handles
        for column in self.data.columns("place", "state"):
            self._expose(column)
        self.kinds: dict[Role, Kind] = {}

    def _check_name(self, name: str) -> None:
        if name in self._reserved or not name.isidentifier() or name.startswith("_"):
            raise InputError(f"{name!r} cannot name a column, as it is taken; choose another word")

    def _expose(self, name: str) -> None:
        me, batch_me, neighbor = self._handles
        column = self.data.columns("place", "state")[name]
        setattr(neighbor, name, VisibleColumn(self.data, column))
        if column.role == "state":
            setattr(me, name, OwnColumn(self.data, column))
            setattr(batch_me, name, BatchColumn(self.data, column))

    def add_group(self, name: str, visible: bool) -> None:
        self._check_name(name)
        self.data.add_field(self.engine, ColumnSpec(name, bool, False, visible))
        self._expose(name)

    def actions_for(self, cls: type) -> type | None:
        """The offered Actions that an agent class can use: its own, or else a subclass of them."""
        wanted = actions_of(cls)
        if wanted in self.actions:
            return wanted
        return next((each for each in self.actions if issubclass(each, wanted)), None)

    def kind(self, role: Role, order: str, shared: object = None) -> Kind:
        """`shared` is the one object of a batch or compiled kind, if the role is not to make it."""
        if role not in self.kinds:
            actions, form = self.actions_for(role.cls), form_of(role.cls)
            if actions is None:
                raise InputError(misfit(role, f"population {self.data.name!r}", self.actions))
            check_order(role.cls, form == "batch", order)
            memory = None if form == "python" else getattr(role.cls, "Memory", None)
            agent = None if form == "python" else shared or role.take()
            fields = fields_of(memory) if memory else ()
            for field in fields:
                if field.coding is not None:
                    raise InputError(
                        f"the Memory of {role.cls.__name__} has {field.coding.described} in "
                        f"{field.name!r}; declare it as int, float or bool"
                    )
            actions = with_readable_columns(actions, self.state)
            self.kinds[role] = Kind(self.engine, self.data, role, form, actions, agent, fields)
            if self.is_plain:
                self.kinds[role].title = self.state.__name__
        return self.kinds[role]


def misfit(role: Role, where: str, offered: tuple[type, ...]) -> str:
    names = ", ".join(cls.__name__ for cls in offered) or "none"
    return (
        f"agent {role.name!r} is written for {actions_of(role.cls).__name__}, but {where} "
        f"offers {names}; choose an agent that is written for this world"
    )


def _check_senses(actions: type, adapter: SpaceAdapter[Any]) -> None:
    """Refuse Actions that are built on the senses of another kind of space."""
    for senses, needs in adapter.context.roles.registry.senses_of_spaces().items():
        is_offered = any(issubclass(own, senses) for own in adapter.senses)
        if issubclass(actions, senses) and not is_offered:
            raise InputError(
                f"{actions.__name__} needs {needs}, but the population has "
                f"{adapter.description}; give it one, or use other Actions"
            )


@functools.cache
def _reserved(*handles: type) -> frozenset[str]:
    return frozenset(KEYWORDS).union("xyz", *map(dir, (State, BatchMe, *handles)))


def _state_of(actions: tuple[type, ...]) -> Any:
    """The State in the brackets of these Actions; of several, the one that extends the rest."""
    states = [type_argument(cls, State) or State for cls in actions]
    for state in states:
        if all(issubclass(state, other) for other in states):
            return state
    raise InputError(
        f"these Actions have different States, {sorted({s.__name__ for s in states})}; "
        "give them the same one"
    )
