"""From the ways in which a program names its agents to roles that a population can fill."""

import copy
import functools
import numbers
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, Protocol

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.agent import AGENT_BASES, Agent, form_of

#: A registered name, a class, a function that makes an agent, or an agent to make copies of.
AgentSpec = Any
Cast = Mapping[AgentSpec, Any] | Iterable[Agent[Any]]


class RegistryView(Protocol):
    """What the model needs of a registry."""

    def agent(self, name: str) -> type: ...
    def adapter_for(self, space: object) -> Any: ...
    def senses_of_spaces(self) -> dict[type, str]: ...
    def agent_names(self) -> list[str]: ...
    def name_of(self, cls: type) -> str: ...
    def formerly(self, cls: type) -> list[str]: ...
    def stored_agent(self, name: str) -> type | None: ...


@dataclass(eq=False)
class Role:
    """A class of agent under a name, and where its objects come from."""

    name: str
    cls: type
    factory: Callable[[], Any]
    handed: deque[Any] = field(default_factory=deque, repr=False)  # used before any are made

    def fresh(self) -> Any:
        agent = self.factory()
        if type(agent) is not self.cls:
            raise InputError(
                f"the factory of {self.name!r} made a {self.cls.__name__} and then {agent!r}; "
                "use one factory for each class"
            )
        return agent

    def take(self) -> Any:
        return self.handed.popleft() if self.handed else self.fresh()


class Roles:
    """The roles of one simulation. The same spec always gives the same role."""

    def __init__(self, registry: RegistryView) -> None:
        self.registry = registry
        self.roles: dict[str, Role] = {}
        self._by_spec: dict[object, tuple[AgentSpec, Role]] = {}

    def role(self, spec: AgentSpec) -> Role:
        if isinstance(spec, Role):
            return spec
        key = spec if isinstance(spec, str) else id(spec)
        if key not in self._by_spec:
            self._by_spec[key] = spec, self._new_role(spec)  # held, so that its id stays its own
        return self._by_spec[key][1]

    def _new_role(self, spec: AgentSpec) -> Role:
        if isinstance(spec, str):
            if spec in self.roles:
                return self.roles[spec]
            cls = self.registry.agent(spec)
            return self.named(spec, cls)
        if isinstance(spec, type):
            form_of(spec)
            name = self.registry.name_of(spec)
            known = self.roles.get(name)
            return known if known and known.factory is spec else self._add(name, spec, spec)
        if isinstance(spec, AGENT_BASES):
            name = self.registry.name_of(type(spec))
            if isinstance(spec, Agent):
                return self._add(name, type(spec), functools.partial(copy.deepcopy, spec))
            return self._add(name, type(spec), lambda: spec)
        if not callable(spec):
            raise InputError(f"{spec!r:.80} is no agent; give a name, a class or a factory")
        first = spec()
        form_of(type(first))
        role = self._add(self.registry.name_of(type(first)), type(first), spec)
        role.handed.append(first)
        return role

    def named(self, name: str, cls: type, plain: bool = True) -> Role:
        """The role of this name, made if there is none. `plain` if its class is its factory."""

        def lost() -> NoReturn:
            raise StateError(
                f"{name!r} agents came from a factory, which a stored state cannot hold; pass it "
                "in `agents`, or put it in `default_agents` with a count of 0"
            )

        return self.roles.get(name) or self._add(name, cls, cls if plain else lost)

    def _add(self, name: str, cls: type, factory: Callable[[], Any]) -> Role:
        unique, number = name, 1
        while unique in self.roles:
            number += 1
            unique = f"{name}#{number}"
        self.roles[unique] = Role(unique, cls, factory)
        return self.roles[unique]

    def read(self, cast: Cast) -> dict[Role, int]:
        """How many agents each role gets. Objects in place of a count are used as they are."""
        if isinstance(cast, str) or not isinstance(cast, Iterable):
            raise InputError(f"agents is {cast!r:.80}; give a dict of names and counts")
        counts: dict[Role, int] = {}
        for spec, amount in cast.items() if isinstance(cast, Mapping) else [(None, list(cast))]:
            if isinstance(amount, list | tuple):
                pairs = [(self.hand(agent, spec), 1) for agent in amount]
            else:
                pairs = [(self.role(spec), read_count(amount, spec))]
            for role, count in pairs:
                counts[role] = counts.get(role, 0) + count
        handed = [id(agent) for role in counts for agent in role.handed]
        if len(set(handed)) < len(handed):
            raise InputError("one agent object is given twice; give each agent its own")
        return counts

    def hand(self, agent: object, spec: AgentSpec = None) -> Role:
        if not isinstance(agent, Agent):
            raise InputError(f"{agent!r:.80} is not an sc.Agent object; give a count instead")
        if isinstance(spec, str):
            if spec in self.registry.formerly(type(agent)):  # a load would rename the kind
                raise InputError(renamed(spec, self.registry.name_of(type(agent))))
            role = self.named(spec, type(agent))
        else:
            role = self.role(spec or type(agent))
        if type(agent) is not role.cls:
            raise InputError(f"{agent!r:.80} is not a {role.cls.__name__}; list it apart")
        role.handed.append(agent)
        return role


def renamed(former: str, name: str) -> str:
    return f"the agent {former!r} is now called {name!r}; use that name"


def read_count(count: Any, spec: AgentSpec) -> int:
    if isinstance(count, bool) or not isinstance(count, numbers.Integral) or int(count) < 0:
        name = getattr(spec, "__name__", getattr(spec, "name", spec))
        raise InputError(f"the count of {name!r} is {count!r:.80}; give a whole number from 0 up")
    return int(count)
