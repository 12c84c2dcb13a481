"""What a population offers its agents: the Actions, and the handles made for its columns."""

import functools
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.actions import type_argument
from swarmcore.model.agent import ACTIONS_BASES, actions_of, form_of
from swarmcore.model.batch_requests import BatchMe, OwnArray
from swarmcore.model.cast import Role
from swarmcore.model.engine import Cohort, Engine, Kind
from swarmcore.model.habitats import Support, support_for
from swarmcore.model.neighbors import Shown
from swarmcore.model.phase import check_order
from swarmcore.model.requests import Own
from swarmcore.model.state import Field, Slotted, State, fields_of

# Keywords of the methods that take columns as keywords, and attributes of a Member.
KEYWORDS = {"at", "wake", "count", "agent", "alive", "where", "gain", "inherit", "memory"}


class Offer:
    def __init__(
        self,
        engine: Engine,
        name: str,
        actions: type | tuple[type, ...] | list[type],
        space: object,
        state: type[State] | None,
        message_range: float | str | None,
        self_timed: bool,
        options: dict[str, Any],
    ) -> None:
        self.engine = engine
        self.limits: dict[str, Any] = options | {"message_range": message_range}
        self.actions = tuple(actions) if isinstance(actions, tuple | list) else (actions,)
        for cls in self.actions or [actions]:
            if not (isinstance(cls, type) and issubclass(cls, ACTIONS_BASES)):
                raise InputError(
                    f"{cls!r} is no Actions class; subclass sc.Actions, or one like it"
                )
        support = support_for(space, self.actions)
        if space is None and message_range is not None:
            raise InputError("message_range needs a space; give the population one")
        state = state or _state_of(self.actions)
        self._handles = (
            Slotted(state.__name__, (state, support.senses[0]), {}),
            Slotted(f"{state.__name__}Batch", (BatchMe, support.senses[1]), {}),
            Slotted("Neighbor", (support.neighbor,), {}),
        )
        self._reserved = _reserved(support)
        fields = fields_of(state)
        for field in fields:
            self._check_name(field.name)
        self.cohort = Cohort(
            engine, name, fields, support.habitat, space, options, message_range, self_timed
        )
        self.cohort.me_class, self.cohort.batch_me_class, self.cohort.neighbor_class = self._handles
        for column in self.cohort.columns("place", "state"):
            self._expose(column)
        self.limits.pop("ground", None)
        self.kinds: dict[Role, Kind] = {}

    def _check_name(self, name: str) -> None:
        if name in self._reserved or not name.isidentifier() or name.startswith("_"):
            raise InputError(f"{name!r} cannot name a column, as it is taken; choose another word")

    def _expose(self, name: str) -> None:
        me, batch_me, neighbor = self._handles
        column = self.cohort.columns("place", "state")[name]
        setattr(neighbor, name, Shown(self.cohort, column))
        if column.role == "state":
            setattr(me, name, Own(self.cohort, column))
            setattr(batch_me, name, OwnArray(self.cohort, column))

    def add_group(self, name: str, visible: bool) -> None:
        self._check_name(name)
        self.cohort.add_field(self.engine, Field(name, bool, False, visible))
        self._expose(name)

    def actions_for(self, cls: type) -> type | None:
        """The offered Actions that an agent class can use: its own, or else a subclass of them."""
        wanted = actions_of(cls)
        if wanted in self.actions:
            return wanted
        return next((offer for offer in self.actions if issubclass(offer, wanted)), None)

    def kind(self, role: Role, order: str, shared: object = None) -> Kind:
        """`shared` is the one object of a batch or compiled kind, if the role is not to make it."""
        if role not in self.kinds:
            actions, form = self.actions_for(role.cls), form_of(role.cls)
            if actions is None:
                raise InputError(misfit(role, f"population {self.cohort.name!r}", self.actions))
            check_order(role.cls, form == "batch", order)
            memory = None if form == "python" else getattr(role.cls, "Memory", None)
            self.kinds[role] = Kind(
                self.engine,
                self.cohort,
                role.name,
                role.cls,
                form,
                actions,
                role.fresh,
                role.factory is role.cls,
                None if form == "python" else shared or role.take(),
                fields_of(memory) if memory else [],
            )
        return self.kinds[role]


def misfit(role: Role, where: str, offered: tuple[type, ...]) -> str:
    names = ", ".join(cls.__name__ for cls in offered) or "none"
    return (
        f"agent {role.name!r} is written for {actions_of(role.cls).__name__}, but {where} "
        f"offers {names}; choose an agent that is written for this world"
    )


@functools.cache
def _reserved(support: Support) -> frozenset[str]:
    handles = State, BatchMe, *support.senses[:2], support.neighbor
    return frozenset(KEYWORDS).union("xyz", *map(dir, handles))


def _state_of(actions: tuple[type, ...]) -> type:
    """The State in the brackets of these Actions; of several, the one that extends the rest."""
    states = [type_argument(cls, State) or State for cls in actions]
    for state in states:
        if all(issubclass(state, other) for other in states):
            return state
    raise InputError(
        f"these Actions have different States, {sorted({s.__name__ for s in states})}; "
        "give them the same one"
    )
