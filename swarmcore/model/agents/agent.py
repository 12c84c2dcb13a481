"""The bases of agents written in Python, and what tells the three forms apart."""

from typing import Any, ClassVar, Generic, Literal, TypeVar

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.actions import Actions, BatchActions, type_argument
from swarmcore.model.agents.state import State
from swarmcore.model.compiled import CompiledActions, CompiledAgent

A = TypeVar("A", bound=Actions[Any])
B = TypeVar("B", bound=BatchActions[Any])
FormName = Literal["python", "batch", "compiled"]


class Agent(Generic[A]):
    """An agent with an object of its own, whose attributes are its private memory.

    `Agent[SomeActions]` joins the population that offers `SomeActions`.
    """

    __slots__ = ()

    #: Attributes that are not state, such as a cache. A restored agent gets them from __init__.
    transient: ClassVar[tuple[str, ...]] = ()

    def update(self, actions: A) -> None:
        """Take one turn."""
        raise NotImplementedError(f"{type(self).__name__} needs an update(self, actions) method")


class BatchAgent(Generic[B]):
    """One object that decides for all agents of its kind at once, on arrays."""

    #: Private columns, which `actions.memory` holds as arrays.
    Memory: ClassVar[type[State] | None] = None
    #: True says that each agent's choice follows from its own entries of the arrays alone, so
    #: that `update` may be given any part of the kind. Only then can it run on several ranks.
    independent: ClassVar[bool] = False
    transient: ClassVar[tuple[str, ...]] = ()

    def update(self, actions: B) -> None:
        """Take one turn for everybody."""
        raise NotImplementedError(f"{type(self).__name__} needs an update(self, actions) method")


AGENT_BASES = (Agent, BatchAgent, CompiledAgent)
ACTIONS_BASES = (Actions, BatchActions, CompiledActions)


def form_of(cls: type) -> FormName:
    """The form of an agent class."""
    if not (isinstance(cls, type) and issubclass(cls, AGENT_BASES)):
        raise InputError(f"{cls!r} is no agent; subclass sc.Agent[...] or sc.BatchAgent[...]")
    if issubclass(cls, Agent):
        return "python"
    return "batch" if issubclass(cls, BatchAgent) else "compiled"


def actions_of(cls: type) -> type:
    """The Actions that an agent class is written for."""
    if issubclass(cls, CompiledAgent):
        return cls.Actions
    base = Actions if form_of(cls) == "python" else BatchActions
    return type_argument(cls, base) or base
