"""The rules that a simulation runs, which are known only as its world asks for them."""

import functools
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from swarmcore.cluster.shared_state_check import DATA, GENERATORS, SharedStateCheck
from swarmcore.model.context import WorldContext, context_of
from swarmcore.model.engine import Kind, PopulationData
from swarmcore.model.phase.rules import class_of, function_in
from swarmcore.runtime.simulation import Simulation


@dataclass
class _Asked:
    rule: Any  # the latest, since a closure or a partial may be made anew for each phase
    before: dict[str, tuple[Any, str]]  # each place's holder and digest before the first phase


class AskedRules:
    """Watches one simulation. `widest` has the most turns that each rule took together."""

    def __init__(self, sim: Simulation) -> None:
        self._world = sim.world
        self._context: WorldContext = context_of(sim.world)
        self._asked: dict[type, _Asked] = {}
        self.widest: dict[Kind, int] = {}  # by stand-in
        self._together: list[Kind] = []  # of the phase that is under way
        self._turns_before = 0
        self._context.before_rule.append(self)
        self._context.after_phase.append(self._after_phase)

    def __call__(self, population: PopulationData, rule: Any, order: str | None) -> None:
        if (asked := self._asked.get(cls := class_of(rule))) is None:
            asked = self._asked[cls] = _Asked(rule, self._held_by(rule))
        asked.rule = rule
        self._together = list(population.acting_kinds) if order in (None, "together") else []
        self._turns_before = self._context.engine.agent_steps

    def _after_phase(self) -> None:
        turns = self._context.engine.agent_steps - self._turns_before
        for kind in self._together:
            self.widest[kind] = max(self.widest.get(kind, 0), turns)
        self._together = []

    def changed(self) -> list[str]:
        """The places outside the state that rules use, and that have changed since."""
        return [
            name
            for asked in self._asked.values()
            for name, (holder, digest) in self._held_by(asked.rule).items()
            for first_holder, first_digest in [asked.before.get(name, (None, digest))]
            if holder is first_holder and digest != first_digest
        ]

    def _held_by(self, rule: Any) -> dict[str, tuple[Any, str]]:
        """A place's holder tells a variable that lasts from one that each step makes anew."""
        check, function = SharedStateCheck(self._world), function_in(rule)
        own = {
            id(value)
            for value in check.attributes().values()
            if not isinstance(value, int | float | str)
        }
        places = {}
        for name, value in check.of_code(
            [function if inspect.isroutine(function) else type(function)]
        ).items():
            places[name] = value, _holder(function, name)
        for name, value, holder in _carried_by(rule):
            is_state = holder is self._world or any(
                holder is p for p in self._context.parts.values()
            )
            if isinstance(value, DATA + GENERATORS) and not is_state:
                places[name] = value, holder
        values = {name: value for name, (value, _) in places.items() if id(value) not in own}
        digests = check.fingerprints(values)
        return {name: (places[name][1], digest) for name, digest in digests.items()}


def _holder(function: Any, place: str) -> Any:
    """The cell of a closure's variable. Globals and classes last, so they need none."""
    if not place.startswith("the variable "):
        return None
    names = function.__code__.co_freevars if inspect.isfunction(function) else ()
    cells = dict(zip(names, getattr(function, "__closure__", None) or (), strict=False))
    return cells.get(place.removeprefix("the variable "), function)


def _carried_by(rule: Any) -> Iterator[tuple[str, Any, Any]]:
    """The name, value and holder of each argument and attribute that comes with a rule."""
    name = class_of(rule).__name__
    while isinstance(rule, functools.partial):
        for key, value in (*enumerate(rule.args), *rule.keywords.items()):
            yield f"the argument {key!r} of {name}", value, value
        rule = rule.func
    function = function_in(rule)
    owner = rule.__self__ if inspect.ismethod(rule) else rule
    for key, value in getattr(owner, "__dict__", {}).items():
        yield f"{getattr(owner, '__name__', type(owner).__name__)}.{key}", value, owner
    if inspect.isfunction(function):
        for key, parameter in inspect.signature(function).parameters.items():
            yield f"the default of {key!r} in {name}", parameter.default, parameter.default


def rules_of(sim: Simulation) -> AskedRules:
    """Its watcher, which begins to watch at the first call."""
    watchers = context_of(sim.world).before_rule
    return next((each for each in watchers if isinstance(each, AskedRules)), None) or AskedRules(
        sim
    )
