"""Finding state that agents share outside their columns, which ranks would each keep differently.

It is looked for in the world, in all that the code of agents, actions and rules can reach, in the
global random generators, and between the memories of agents.
"""

import collections
import contextlib
import inspect
import random
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from swarmcore.cluster.distributed_array import DistributedArray
from swarmcore.cluster.user_code.contents import ATOMS, Contents, Tokens, attributes_in
from swarmcore.cluster.user_code.reach import Missing, Reach
from swarmcore.cluster.user_code.watch import Moment, Watch, Which
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.me import Stock
from swarmcore.model.compiled import CompiledAgent
from swarmcore.model.context import context_of
from swarmcore.model.engine import Kind, PopulationData
from swarmcore.model.links import Links
from swarmcore.model.phase.rules import class_of
from swarmcore.model.population.population import Population
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.model.snapshot.references import References
from swarmcore.model.snapshot.world_state import own_attributes
from swarmcore.model.world import World

DATA = (bool, int, float, str, list, dict, set, deque, bytearray, np.ndarray)
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
IN_COLUMNS = "keep it in a column, a field or a stock, and draw from `me.random`"


class CannotDistribute(InputError):
    """A world is fine in one process, and would be wrong on several."""


class Diverged(CannotDistribute):
    """A world's own code has given different results on different ranks."""


def refusal(
    world: World, reason: str, remedy: str, cls: type[CannotDistribute] = CannotDistribute
) -> InputError:
    name = type(world).__name__
    return cls(f"{name} cannot be spread over ranks: {reason}; {remedy}, or use one process")


class SharedStateCheck:
    def __init__(self, world: World) -> None:
        self._world = world
        self._of_agents: dict[object, Watch] = {}  # by a population's kinds, or its rule
        self._of_makers: dict[Kind, Watch] = {}
        self._of_world = Watch([type(world)], self._held_by_world, self._own_part, self._agent_code)
        self._common: dict[str, Any] = {}  # what several agents hold in `transient` attributes
        self._rules: dict[object, Any] = {}  # the latest of each class
        self._watching: Watch | None = None  # during a phase
        self._before: dict[str, Any] = {}
        self._lent = False
        self._comparisons = 0

    def _encoder(self, references: References, own_parts: bool = False) -> Encoder:
        """With `own_parts` it covers this rank's entries of distributed arrays and fields."""

        def refer(value: Any) -> Any:
            if isinstance(value, DistributedArray) and own_parts:
                return ["array", value.whole() if value.is_whole else value.local]
            if isinstance(value, np.ndarray) and own_parts:
                return None
            return ["share"] if isinstance(value, DistributedArray) else references.refer(value)

        return Encoder(refer, True)

    def fingerprints(self, values: dict[str, Any], own_parts: bool = True) -> dict[str, str]:
        if not values:
            return {}
        references = References(self._world)
        return {
            name: digest_of(self._encoder(references, own_parts).encode(value, name))
            for name, value in values.items()
        }

    def attributes(self) -> dict[str, Any]:
        name = type(self._world).__name__
        return {f"{name}.{key}": value for key, value in own_attributes(self._world).items()}

    def of_code(self, owners: Iterable[Any]) -> dict[str, Any]:
        """The data and generators that these classes and functions reach, by their places."""
        contents, values = Contents(reach := Reach()), {}
        contents.of(list(owners))
        for place in reach.places:  # which grow meanwhile
            contents.of(value := place.read())
            if not (value is Missing.ABSENT or callable(value) or inspect.ismodule(value)):
                values[place.label] = value
        return values

    # What is watched

    def _own_part(self, value: Any) -> list[Any] | None:
        if isinstance(value, DistributedArray):
            return [value.whole() if value.is_whole else value.local]
        if isinstance(value, World):
            return []
        return None

    def _common_part(self, value: Any) -> list[Any] | None:
        """Leaves out what rightly differs between ranks."""
        fields = context_of(self._world).fields.values()
        of_field = type(value) is np.ndarray and any(
            np.may_share_memory(value, array)
            for field in fields
            for array in field.arrays()
            if type(array) is np.ndarray
        )
        return [] if of_field or isinstance(value, DistributedArray | World) else None

    def _held_by_world(self) -> dict[str, Any]:
        name = type(self._world).__name__
        own = attributes_in(self._world) | own_attributes(self._world)
        values = {f"{name}.{key}": value for key, value in own.items() if key != "_context"}
        values[f"{name}.params"] = self._world.params
        return values | {f"the part {k!r}": v for k, v in context_of(self._world).parts.items()}

    def _kept_by_engine(self) -> dict[str, Any]:
        context = context_of(self._world)
        values = {
            "the world's random numbers": context.random.state(),
            "the world's events": (len(context.queue), context.queue.next_tick, context.finished),
        }
        for name, part in context.parts.items():
            if name not in context.fields and not isinstance(part, Population | Links | Stock):
                # Its state() reads columns, which fails in a phase.
                with contextlib.suppress(StateError):
                    values[f"the part {name!r}"] = part.state()
        return self.fingerprints(values)

    def _world_code(self) -> list[Any]:
        if not self._of_world.reach.functions:
            self._of_world.now()
        return self._of_world.reach.functions

    def _agent_code(self) -> list[Any]:
        return [each for watch in self._of_agents.values() for each in watch.reach.functions]

    def _watch_of_kinds(self, kinds: Iterable[Kind]) -> Watch | None:
        """Cython agents have no GIL, so they change no object."""
        key = tuple(kind for kind in kinds if not issubclass(kind.cls, CompiledAgent))

        def roots() -> dict[str, Any]:
            batches = [kind.agent for kind in key if kind.agent is not None]
            own = {f"the attributes of {type(each).__name__}": each for each in batches}
            makers = {f"what the maker of {kind.name!r} is given": kind.factory for kind in key}
            return own | makers | self._common

        if key and key not in self._of_agents:
            code: list[Any] = [cls for kind in key for cls in (kind.cls, kind.actions_class)]
            code.append(key[0].population.me_class.__base__)
            self._of_agents[key] = Watch(code, roots, self._own_part, self._world_code)
        return self._of_agents.get(key)

    def _watch_of_rule(self, population: PopulationData, rule: Any) -> Watch:
        key = population.number, class_of(rule)
        self._rules[key] = rule
        if key not in self._of_agents:
            self._of_agents[key] = Watch(
                [population.me_class.__base__],
                lambda: {"what the rule is given": self._rules[key]},
                self._own_part,
                self._world_code,
            )
        return self._of_agents[key]

    def fingerprints_of_factory(self, kind: Kind, factory: Callable[[], Any]) -> list[Any]:
        if kind not in self._of_makers:
            roots = {"its maker": factory}
            self._of_makers[kind] = Watch([kind.cls], roots.copy, self._own_part)
        moment = self._of_makers[kind].now()
        return [*moment.tokens.values(), of_generators()]

    # A phase

    def gather_world_arrays(self, population: PopulationData) -> None:
        """An action may read an array that the world keeps, but cannot gather it in its turn."""
        if not all(issubclass(kind.cls, CompiledAgent) for kind in population.acting_kinds):
            for value in self.attributes().values():
                if isinstance(value, DistributedArray):
                    value.whole()

    def begin(self, population: PopulationData) -> None:
        rule, self._lent = context_of(self._world).engine.rule, False
        if rule is None:
            self._watching = self._watch_of_kinds(population.kinds)
        else:
            self._watching = self._watch_of_rule(population, rule)
        if self._watching is not None:
            self._before = of_generators()
            if id(self._world) in self._watching.begin().met:
                self.lend_world()

    def lend_world(self) -> None:
        if not self._lent and self._watching is not None:
            self._lent = True
            self._before |= self._kept_by_engine()
            self._of_world.begin()

    def end(self) -> InputError | None:
        """After the turns. Returns the refusal, if they have changed anything."""
        watch, self._watching = self._watching, None
        if watch is None:
            return None
        after = of_generators() | (self._kept_by_engine() if self._lent else {})
        name = (self._of_world.changed() if self._lent else None) or watch.changed()
        names = sorted(self._before.keys() | after.keys())
        name = name or next((n for n in names if self._before.get(n) != after.get(n)), None)
        if name is None:
            return None
        reason = f"agents change {name} in their turns, which is shared state"
        return refusal(self._world, reason, IN_COLUMNS)

    def outside_state(self, surely: bool) -> dict[Which, str]:
        """Digests that must be equal on the ranks that have them. They may take long to make.

        So unless they are `surely` wanted, only the calls number 1, 2, 4, 8... give any.
        """
        self._comparisons += 1
        if not surely and self._comparisons.bit_count() > 1:
            return {}
        found: dict[Which, str] = {}
        for watch in self._of_agents.values():
            found |= watch.digests(self._common_part, everything=True)
        if self._of_agents:
            found |= self._of_world.digests(self._common_part, everything=False)
        return found

    # Memories

    def note_common(self, agents: list[Any]) -> None:
        """Watch the objects that several of these new agents hold in a `transient` attribute."""
        for name in getattr(type(agents[0]), "transient", ()) if agents else ():
            values = [getattr(agent, name, None) for agent in agents]
            counts = collections.Counter(id(each) for each in values if type(each) not in ATOMS)
            common = {id(each): each for each in values if counts[id(each)] > 1}
            label = f"the `transient` attribute {type(agents[0]).__name__}.{name}"
            known = {id(each): each for each in self._common.get(label, ())}
            self._common[label] = list((known | common).values())

    def transients_of(self, agent: Any, fresh: Any) -> dict[str, Any]:
        """Its `transient` attributes that differ from those of a fresh agent, which it takes along.

        Every rank has its own of the objects that agents have in common.
        """
        common = {id(each) for values in self._common.values() for each in values}
        changed = {}
        for name in type(agent).transient:
            own, usual = (getattr(each, name, Missing.ABSENT) for each in (agent, fresh))
            if own is usual or own is Missing.ABSENT or (id(own) in common and id(usual) in common):
                continue
            if self._tokens(own) != self._tokens(usual):
                changed[name] = own
        return changed

    def _tokens(self, value: Any) -> Tokens:
        tokens = Moment(Watch([], dict, self._own_part), self._own_part, whole=True).of(value)
        return [getattr(each, "__code__", each) for each in tokens]

    def check_apart(self, memories: list[Any], kinds: Iterable[Kind]) -> None:
        """Refuse agents that hold one changeable object, or one of the world's."""
        references, shared = References(self._world), dict[int, object]()
        for watch in filter(None, (self._of_world, self._watch_of_kinds(kinds))):
            shared |= watch.now().met
        for memory in memories:
            own = self._mutables(references, memory)
            for key in own.keys() & shared.keys():
                raise refusal(
                    self._world,
                    f"an agent's memory shares the {type(own[key]).__name__} {own[key]!r:.60}",
                    "give each its own copy, or list it in `transient` if it never changes",
                )
            shared |= own

    def _mutables(self, references: References, value: Any) -> dict[int, object]:
        encoder = self._encoder(references)
        encoder.encode(value, "a memory")
        return {
            id(each): each
            for each in encoder.mutables()
            if not (inspect.isroutine(each) or inspect.isclass(each) or inspect.ismodule(each))
        }


def of_generators() -> dict[str, Any]:
    state: Any = np.random.get_state()
    return {
        "the global `random`": hash(random.getstate()[1]),
        "the global `numpy.random`": (state[1].tobytes(), *state[2:]),
    }
