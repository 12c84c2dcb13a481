"""Finding state that agents share outside their columns, which ranks would each keep differently.

It is looked for in the world, in the classes of agents and actions, in the globals that their
methods name, and between the memories of agents.
"""

import contextlib
import inspect
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.attributes import state_of
from swarmcore.model.divided import Divided
from swarmcore.model.engine import Cohort, Kind
from swarmcore.model.ground import CellField
from swarmcore.model.links import Links
from swarmcore.model.population import Population
from swarmcore.model.requests import Stock
from swarmcore.model.saving import References, own_attributes
from swarmcore.model.values import Encoder, digest_of
from swarmcore.model.world import World

DATA = (bool, int, float, str, list, dict, set, deque, bytearray, np.ndarray, np.random.Generator)
IN_COLUMNS = "keep it in a column, a field or a stock"


def refusal(world: World, reason: str, remedy: str) -> InputError:
    name = type(world).__name__
    return InputError(f"{name} cannot be spread over ranks: {reason}; {remedy}, or use one process")


class Vigil:
    def __init__(self, world: World) -> None:
        self._world = world
        self._names: dict[Kind, list[tuple[str, Any, str]]] = {}
        self._watched: Cohort | None = None
        self._before: dict[str, str] = {}
        self._lent = False

    def _encoder(self, references: References) -> Encoder:
        def refer(value: Any) -> Any:
            return ["divided"] if isinstance(value, Divided) else references.refer(value)

        return Encoder(refer, True)

    def prints(self, values: dict[str, Any]) -> dict[str, str]:
        if not values:
            return {}
        references = References(self._world)
        return {
            name: digest_of(self._encoder(references).encode(value, name))
            for name, value in values.items()
        }

    def attributes(self) -> dict[str, Any]:
        name = type(self._world).__name__
        return {f"{name}.{key}": value for key, value in own_attributes(self._world).items()}

    def _of_world(self) -> dict[str, Any]:
        stage = self._world._stage
        values = self.attributes() | {
            "the world's random numbers": stage.random.state(),
            "the world's events": (len(stage.queue), stage.queue.next_tick, stage.finished),
        }
        for name, part in stage.parts.items():
            if not isinstance(part, Population | CellField | Links | Stock):
                with contextlib.suppress(StateError):  # it reads columns, as an action cannot
                    values[f"the part {name!r}"] = part.state()
        return values

    def _of_classes(self, kinds: Iterable[Kind]) -> dict[str, Any]:
        values = {}
        for kind in kinds:
            if hasattr(kind.cls, "Actions"):  # compiled, and without the GIL
                continue
            if kind not in self._names:
                self._names[kind] = [*_names_in(kind.cls), *_names_in(kind.actions_class)]
            for prefix, scope, name in self._names[kind]:
                if isinstance(scope.get(name), DATA):
                    values[prefix + name] = scope[name]
            if kind.agent is not None:
                values[f"the attributes of {kind.cls.__name__}"] = state_of(kind.agent)
        return values

    # A phase

    def begin(self, cohort: Cohort) -> None:
        self._watched, self._lent = cohort, False
        self._before = self.prints(self._of_classes(cohort.kinds))

    def lend_world(self) -> None:
        if not self._lent and self._watched is not None:
            self._lent = True
            self._before |= self.prints(self._of_world())

    def end(self) -> None:
        cohort, self._watched = self._watched, None
        if cohort is None:
            return
        after = self.prints(
            self._of_classes(cohort.kinds) | (self._of_world() if self._lent else {})
        )
        for name in sorted(self._before.keys() | after.keys()):
            if self._before.get(name) != after.get(name):
                reason = f"agents change {name} in their turns, which is shared state"
                raise refusal(self._world, reason, IN_COLUMNS)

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


def _names_in(cls: type) -> Iterator[tuple[str, Any, str]]:
    """What a class and its methods may keep: a prefix for its name, its scope, and its name."""
    for base in cls.__mro__:
        if base.__module__.partition(".")[0] in ("swarmcore", "builtins", "typing"):
            continue
        for name, member in vars(base).items():
            if not name.startswith("__"):
                yield f"{base.__name__}.", vars(base), name
            function = inspect.unwrap(member) if callable(member) else None
            if inspect.isfunction(function):
                for used in function.__code__.co_names:
                    yield "the global ", function.__globals__, used
                    yield f"{base.__name__}.", vars(base), used
