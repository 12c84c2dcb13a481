"""Reading a state into a world with other parameters."""

import functools
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.snapshot.digest import Tree
from swarmcore.model.snapshot.equality import are_same
from swarmcore.model.snapshot.pydantic_models import MISSING
from swarmcore.model.snapshot.world_state import Call, Reading, parts_of
from swarmcore.model.world import World
from swarmcore.runtime.what_if.code_names import code_of_method, later_code, names_in, params_in
from swarmcore.runtime.what_if.events import Events
from swarmcore.runtime.what_if.merge import Merge
from swarmcore.runtime.what_if.start import Start


class Renumbered(Reading):
    """`numbers` gives each pending event's present number, by the one in the state."""

    numbers: dict[int, int]

    def find(self, tree: Tree) -> Any:
        if tree[0] == "event":
            number = self.numbers.get(tree[1])
            return Event.__new__(Event) if number is None else super().find(["event", number])
        return super().find(tree)


class StartReading(Renumbered):
    def __init__(self, world: World, start: Start, numbers: dict[int, int]) -> None:
        super().__init__(world, start.state)
        self.numbers = numbers

    def find(self, tree: Tree) -> Any:
        """What the world lacks, or must not be given a second time, stands for itself."""
        try:
            return tuple(tree) if tree[0] == "request" else super().find(tree)
        except InputError:
            return tuple(tree)

    @functools.cached_property
    def parts(self) -> dict[str, Any]:
        return {name: self.part(name, tree) for name, tree in self.state["parts"]}


class WhatIf(Renumbered):
    """`changed` names the parameters in which the starts `old` and `new` differ."""

    def __init__(
        self, world: World, state: dict[str, Any], changed: list[str], old: Start, new: Start
    ) -> None:
        super().__init__(world, state)
        self._changed, self._old, self._new, self._merge = changed, old, new, Merge()
        if lost := sorted(dict(old.state["parts"]).keys() ^ parts_of(world).keys()):
            self._refuse(f"it decides whether there is the part {lost[0]!r}")
        self._events = events = Events(state["queue"], old, new)
        self.numbers = events.numbers
        pending = {row["number"]: row["number"] for row in events.rows}
        self._starts = StartReading(world, old, self.numbers), StartReading(world, new, pending)
        #: What populate() would have made differently, and the run has altered or used.
        self._used_once: list[str] = []
        for text, is_declared in events.used:
            self._note(text, is_declared)

    def _refuse(self, why: str, names: list[str] | None = None) -> None:
        names = [repr(name) for name in names or self._changed if name[0] != "_"]
        raise InputError(
            f"cannot change {' and '.join(names)} at time {self._time():g}: {why}; go on from an "
            "earlier checkpoint, or start a new run with the change"
        )

    def _time(self) -> float:
        return float(context_of(self.world).queue.clock.time_of(self.state["queue"]["tick"]))

    def _note(self, text: str, is_declared: bool) -> None:
        if is_declared:
            self._refuse(text)
        self._used_once.append(text)

    def _note_altered(self, is_declared: bool) -> None:
        for where in self._merge.altered:
            self._note(
                f"the run has altered {where}, which it would start differently", is_declared
            )
        self._merge.altered.clear()

    def params(self) -> dict[str, Any]:
        return {name: v for name, v in super().params().items() if name not in self._changed}

    def queue(self) -> dict[str, Any]:
        events = self._events
        return self.state["queue"] | {"events": events.rows, "scheduled": events.scheduled}  # type: ignore[no-any-return]

    def call(self, place: Any) -> Call:
        stored, old, new = (
            None if at is None else reading.calls()[at]
            for reading, at in zip((self, *self._starts), place, strict=True)
        )
        if stored is None or old is None or new is None:
            return stored or new  # type: ignore[return-value]
        args = self._merge.value(stored[1], old[1], new[1], f"the arguments of {new[0].__name__}")
        self._note_altered(False)
        return stored[0], args

    def step_event(self) -> Any:
        stored, _, new = super().step_event(), *(each.step_event() for each in self._starts)
        return new if new is None or new.active else stored

    def moved(self) -> Any:
        for start in self._starts:
            start.moved()
        return super().moved()

    def part(self, name: str, tree: Tree) -> Any:
        stored, context = super().part(name, tree), context_of(self.world)
        old, new = (each.parts[name] for each in self._starts)
        if name in context.populations:
            self._population(name, stored, old, new)
        elif not getattr(context.parts[name], "follows_params", False):
            stored = self._merge.value(stored, old, new, name)
            self._note_altered(self._old.parts.get(name) != self._new.parts.get(name))
        return stored

    def _population(self, name: str, stored: Any, old: Any, new: Any) -> None:
        data = core_of(context_of(self.world).populations[name]).data
        before, after = old["columns"], new["columns"]
        if before.keys() != after.keys():
            self._refuse(f"it decides which columns {name!r} has")
        if not all(are_same(before[key], after[key]) for key in ("id", "_kind")):
            self._refuse(f"it decided which agents {name!r} started with")
        places = data.columns("place")
        if self._old.spaces[name] == self._new.spaces[name] and not all(
            are_same(before[key], after[key]) for key in places
        ):
            self._refuse(f"it decided where {name!r} started")
        self._merge.population(stored, old, new, name, {*places, *data.columns("engine")})
        self._note_altered(False)

    def attributes(self) -> Any:
        stored, owner = super().attributes(), type(self.world).__name__
        old, new = (each.attributes() for each in self._starts)
        declared = self._declared_differently()
        if not type(stored) is type(old) is type(new) is dict:
            stored = self._merge.value(stored, old, new, f"{owner}.state()")
            self._note_altered(bool(declared))
            return stored
        for name in {**old, **new}:
            stood, was, wanted = (each.get(name, MISSING) for each in (stored, old, new))
            stored[name] = self._merge.value(stood, was, wanted, f"{owner}.{name}")
            self._note_altered(name in declared)
        return {name: value for name, value in stored.items() if value is not MISSING}

    def held(self) -> dict[Any, Any]:
        stored = super().held()
        old, new = (each.held() for each in self._starts)
        for path in stored.keys() & old.keys() & new.keys():
            where = f"what {path[0]} holds as {path[-1]}"
            stored[path] = self._merge.value(stored[path], old[path], new[path], where)
        self._note_altered(True)
        self._check_has_effect()
        # What only the stored state holds is of the old parameters, or was added by the run.
        return {path: value for path, value in stored.items() if path in new}

    def _declared_differently(self) -> set[str]:
        old, new = self._old.attributes, self._new.attributes
        return {name for name in old | new if old.get(name) != new.get(name)}

    def _check_has_effect(self) -> None:
        """A parameter that the start has used may change only if the rest of the run reads it."""
        if not self._used_once:
            return
        world, declared = self.world, self._declared_differently()
        later, setup = later_code(world), code_of_method(world, "setup")
        at_start = params_in(setup + code_of_method(world, "populate"), world)
        lasting = params_in(later, world)
        # What setup() reads lasts in an attribute that is read later or, failing any, in structure.
        if not declared.isdisjoint(names_in(later)) or not (declared or self._events.used):
            lasting |= params_in(setup, world)
        suspects = [name for name in self._changed if name in at_start] or self._changed
        if idle := [name for name in suspects if name not in lasting]:
            self._refuse(f"only the start uses it, and {self._used_once[0]}", idle)
