"""Finding state that agents share outside their columns, which ranks would each keep differently.

It is looked for in the world, in the classes of agents and actions, in the globals and closures
that their methods use, in the global random generators, and between the memories of agents.
"""

import contextlib
import functools
import inspect
import itertools
import random
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from swarmcore.cluster.distributed_array import DistributedArray
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.attributes import state_of
from swarmcore.model.agents.me import Stock
from swarmcore.model.compiled import CompiledAgent
from swarmcore.model.context import context_of
from swarmcore.model.engine import Kind, PopulationData
from swarmcore.model.links import Links
from swarmcore.model.phase.rules import function_in
from swarmcore.model.population.population import Population
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.model.snapshot.references import References
from swarmcore.model.snapshot.world_state import own_attributes
from swarmcore.model.world import World

DATA = (bool, int, float, str, list, dict, set, deque, bytearray, np.ndarray)
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
Location = tuple[str, Callable[[], Any]]  # where state may be kept: its name, and how to read it
IN_COLUMNS = "keep it in a column, a field or a stock"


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
        self._locations: dict[object, list[Location]] = {}  # by class or function
        self._watched: PopulationData | None = None
        self._before: dict[str, str] = {}
        self._lent = False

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

    def fingerprints_of_factory(self, kind: Kind, factory: Callable[[], Any]) -> dict[str, str]:
        return self.fingerprints(self.of_code([kind.cls, factory]) | of_generators())

    def attributes(self) -> dict[str, Any]:
        name = type(self._world).__name__
        return {f"{name}.{key}": value for key, value in own_attributes(self._world).items()}

    def _of_world(self) -> dict[str, Any]:
        context = context_of(self._world)
        values = self.attributes() | {
            "the world's random numbers": context.random.state(),
            "the world's events": (len(context.queue), context.queue.next_tick, context.finished),
        }
        for name, part in context.parts.items():
            if name not in context.fields and not isinstance(part, Population | Links | Stock):
                # Its state() reads columns, which fails in a phase.
                with contextlib.suppress(StateError):
                    values[f"the part {name!r}"] = part.state()
        return values

    def of_code(self, owners: Iterable[Any]) -> dict[str, Any]:
        values = {}
        for owner in owners:
            if owner not in self._locations:
                self._locations[owner] = list(_locations_of(owner, set()))
            for name, read in self._locations[owner]:
                if isinstance(value := read(), DATA + GENERATORS):
                    values[name] = value
                elif isinstance(value, itertools.count):
                    values[name] = repr(value)
        return values

    def _of_classes(self, kinds: Iterable[Kind]) -> dict[str, Any]:
        """What these kinds could share. Cython agents have no GIL, so they change no object."""
        kinds = [kind for kind in kinds if not issubclass(kind.cls, CompiledAgent)]
        values = self.of_code(cls for kind in kinds for cls in (kind.cls, kind.actions_class))
        batches = [kind.agent for kind in kinds if kind.agent is not None]
        values |= {f"the attributes of {type(each).__name__}": state_of(each) for each in batches}
        return values | (of_generators() if kinds else {})

    # A phase

    def _of_phase(self, population: PopulationData) -> dict[str, Any]:
        rule = context_of(self._world).engine.rule
        if rule is None:
            return self._of_classes(population.kinds)
        function = function_in(rule)
        values = self.of_code([population.me_class.__base__, function]) | of_generators()
        self._locations.pop(function, None)  # a closure is a new function in each step
        if isinstance(rule, functools.partial):
            given = (*rule.args, *rule.keywords.values())
            values["what the rule is given"] = [each for each in given if isinstance(each, DATA)]
        return values

    def gather_world_arrays(self, population: PopulationData) -> None:
        """An action may read an array that the world keeps, but cannot gather it in its turn."""
        if not all(issubclass(kind.cls, CompiledAgent) for kind in population.acting_kinds):
            for value in self.attributes().values():
                if isinstance(value, DistributedArray):
                    value.whole()

    def begin(self, population: PopulationData) -> None:
        self._watched, self._lent = population, False
        self._before = self.fingerprints(self._of_phase(population))

    def lend_world(self) -> None:
        if not self._lent and self._watched is not None:
            self._lent = True
            self._before |= self.fingerprints(self._of_world())

    def end(self) -> InputError | None:
        """After the turns. Returns the refusal, if they have changed anything."""
        population, self._watched = self._watched, None
        if population is None:
            return None
        of_world = self._of_world() if self._lent else {}
        after = self.fingerprints(self._of_phase(population) | of_world)
        for name in sorted(self._before.keys() | after.keys()):
            if self._before.get(name) != after.get(name):
                reason = f"agents change {name} in their turns, which is shared state"
                return refusal(self._world, reason, IN_COLUMNS)
        return None

    # Memories

    def check_apart(self, memories: list[Any], kinds: Iterable[Kind]) -> None:
        """Refuse agents that hold one changeable object, or one of the world's."""
        references = References(self._world)
        shared = self._mutables(references, [self.attributes(), self._of_classes(kinds)])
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
        "the global `numpy.random`": state[1:3],
    }


def _locations_of(owner: Any, met: set[int]) -> Iterator[Location]:
    """Where a class or function, and those of its package that it uses, may keep state."""
    package = str(getattr(owner, "__module__", "")).partition(".")[0]
    if id(owner) in met or package in ("swarmcore", "builtins", "typing"):
        return
    met.add(id(owner))
    if inspect.isclass(owner):
        yield f"what the class {owner.__name__} has", lambda: sorted(filter(_is_own, vars(owner)))
        for name, member in vars(owner).items():
            if _is_own(name):
                yield f"{owner.__name__}.{name}", functools.partial(vars(owner).get, name)
            if inspect.isroutine(member):
                yield from _locations_of(getattr(member, "__rule__", inspect.unwrap(member)), met)
        for base in owner.__bases__:
            yield from _locations_of(base, met)
    elif inspect.isfunction(owner):
        for name, cell in zip(owner.__code__.co_freevars, owner.__closure__ or (), strict=True):
            yield f"the variable {name}", functools.partial(_contents, cell)
            if inspect.isfunction(_contents(cell)):
                yield from _locations_of(cell.cell_contents, met)
        for name in _names_in(owner.__code__):
            yield f"the global {name}", functools.partial(owner.__globals__.get, name)
            named = owner.__globals__.get(name)
            if str(getattr(named, "__module__", "")).partition(".")[0] == package:
                yield from _locations_of(named, met)


def _is_own(name: str) -> bool:
    return not name.startswith("__")


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*inner)


def _contents(cell: types.CellType) -> Any:
    with contextlib.suppress(ValueError):  # it has no value yet
        return cell.cell_contents
