"""The bases of a world's Actions: all that an agent can see or do."""

import typing
from typing import Any, Generic, NoReturn, TypeVar

from swarmcore.kernel.errors import Unwritable
from swarmcore.model.agents.batch import BatchSenses
from swarmcore.model.agents.handle import BasicSenses
from swarmcore.model.agents.link_senses import LinkSenses
from swarmcore.model.agents.state import Slotted, State
from swarmcore.model.generic_space import SpaceSenses

S = TypeVar("S", bound=State)


def type_argument(cls: type, base: type) -> type | None:
    """The class in the brackets of `class C(Base[...])`, for the nearest base that has one."""
    for ancestor in cls.__mro__:
        for parent in vars(ancestor).get("__orig_bases__", ()):
            for argument in typing.get_args(parent):
                argument = typing.get_origin(argument) or argument
                if isinstance(argument, type) and issubclass(argument, base):
                    return argument
    return None


class Sealed(metaclass=Slotted):
    """Refuses writes, and overrides of what the core supplies."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for base in cls.__mro__:
            for member in vars(base).values():
                member = member.fget if isinstance(member, property) else member
                if callable(member) and hasattr(member, "__adopt__"):
                    member.__adopt__(cls)
            if issubclass(base, BasicSenses | BatchSenses) and not isinstance(base, Slotted):
                for name in vars(base):
                    if name[0] != "_" and getattr(cls, name) is not getattr(base, name):
                        raise TypeError(
                            f"{cls.__name__} overrides {name!r}, which is final; set the "
                            "population's limits, or offer an action of another name"
                        )

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise Unwritable(f"actions are sealed, so {name!r} cannot be set; use the agent's memory")

    def __delattr__(self, name: str) -> NoReturn:
        raise Unwritable(f"actions are sealed, so {name!r} cannot be deleted")


class Actions(Sealed, BasicSenses, Generic[S]):
    """The least that a Python agent gets: id, now, phase, random, outcome and sleep().

    Subclass it with the population's State, `Actions[Robot]`, and add methods under `@action`.
    A plain method `before_turn(self, me)` is a rule that runs for each agent just before its turn.
    """


class LinkActions(Actions[S], LinkSenses):
    """Adds out_neighbors(), in_neighbors() and messages. It needs no space."""


class SpaceActions(LinkActions[S], SpaceSenses):
    """Adds position, neighbors() and move_to(), for a space that a plugin adds."""


class BatchActions(Sealed, BatchSenses, Generic[S]):
    """The least that a batch agent gets: as Actions, with an array for all who act."""
