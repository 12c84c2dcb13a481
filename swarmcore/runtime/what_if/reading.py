"""Reading a state into a world with other parameters."""

import functools
import inspect
from typing import Any, NoReturn

from swarmcore.kernel.clock import Clock
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.kernel.queueing.resources import Resource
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
from swarmcore.runtime.what_if.sharing import Sharing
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
    def values(self) -> dict[str, Any]:
        """All of them, once the world's queue is restored."""
        return {
            "calls": self.calls(),
            "step": self.step_event(),
            "moved": self.moved(),
            "parts": {name: self.part(name, tree) for name, tree in self.state["parts"]},
            "attributes": self.attributes(),
            "held": self.held(),
        }


class Refusal(InputError):
    """A change of parameters cannot take effect. The message names them."""


def refusal(names: list[str], state: dict[str, Any], why: object) -> Refusal:
    time = Clock(state["queue"]["resolution"]).time_of(state["queue"]["tick"])
    listed = " and ".join(repr(name) for name in names if name[0] != "_")
    return Refusal(
        f"cannot change {listed} at time {time:g}: {why}; go on from an earlier checkpoint, or "
        "start a new run with the change"
    )


class WhatIf(Renumbered):
    """`changed` names the parameters in which the starts `old` and `new` differ.

    If there are several, and `used_once` is not empty afterwards, each must be tried by itself.
    """

    def __init__(
        self, world: World, state: dict[str, Any], changed: list[str], old: Start, new: Start
    ) -> None:
        super().__init__(world, state)
        self._changed, self._old, self._new = changed, old, new
        if lost := sorted(dict(old.state["parts"]).keys() ^ parts_of(world).keys()):
            self._refuse(f"it decides whether there is the part {lost[0]!r}")
        self._events = events = Events(state["queue"], old, new)
        self.numbers = events.numbers
        pending = {row["number"]: row["number"] for row in events.rows}
        self._starts = StartReading(world, old, self.numbers), StartReading(world, new, pending)
        #: What populate() would have made differently, and the run has altered or used.
        self.used_once: list[str] = []
        for text, is_declared in events.used:
            self._note(text, is_declared)

    def _refuse(self, why: str) -> NoReturn:
        raise refusal(self._changed, self.state, why)

    def _of_starts(self, what: str) -> tuple[Any, Any]:
        return self._starts[0].values[what], self._starts[1].values[what]

    @functools.cached_property
    def _merge(self) -> Merge:
        # Events may stand at other places in the two starts, so they are left out.
        old, new = ({**each.values, "calls": None} for each in self._starts)
        return Merge(Sharing(old, new))

    def _note(self, text: str, is_declared: bool) -> None:
        if is_declared:
            self._refuse(text)
        self.used_once.append(text)

    def _note_altered(self, is_declared: bool) -> None:
        for where in self._merge.altered:
            self._note(
                f"the run has altered {where}, which it would start differently", is_declared
            )
        self._merge.altered.clear()
        for where in self._merge.unfollowed:
            self._refuse(f"it decides which of the world's objects is in {where}")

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
        stored, (_, new) = super().step_event(), self._of_starts("step")
        return new if new is None or new.active else stored

    def part(self, name: str, tree: Tree) -> Any:
        stored, context = super().part(name, tree), context_of(self.world)
        old, new = (parts[name] for parts in self._of_starts("parts"))
        if name in context.populations:
            self._population(name, stored, old, new)
        elif isinstance(context.parts[name], Resource):
            if old["declared"] != new["declared"] and stored["capacity"] != stored["declared"]:
                self._refuse(f"the run has set the capacity of {name!r} itself")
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
        if self._old.shapes[name] != self._new.shapes[name]:
            self._refuse(f"it decides how the cells that {name!r} stand on are numbered")
        places = data.columns("place")
        if self._old.spaces[name] == self._new.spaces[name] and not all(
            are_same(before[key], after[key]) for key in places
        ):
            self._refuse(f"it decided where {name!r} started")
        self._merge.population(stored, old, new, name, {*places, *data.columns("engine")})
        self._note_altered(False)

    def attributes(self) -> Any:
        stored, owner = super().attributes(), type(self.world).__name__
        old, new = self._of_starts("attributes")
        self._merge.match(stored, old, new)
        declared = self._declared_differently()
        if not type(stored) is type(old) is type(new) is dict:
            stored = self._merge.value(stored, old, new, f"{owner}.state()")
            self._note_altered(bool(declared))
            return stored
        for name in {**old, **new}:
            stood, was, wanted = (each.get(name, MISSING) for each in (stored, old, new))
            stored[name] = self._merge.value(stood, was, wanted, f"{owner}.{name}")
            self._note_altered(name in declared)
        kept = (name for name, value in stored.items() if value is not MISSING)
        return {name: stored[name] for name in kept if name in new or not self._is_stale(name)}

    def _is_stale(self, name: str) -> bool:
        """Whether it is the result of a cached property that reads what has changed."""
        cls = type(self.world)
        if not isinstance(inspect.getattr_static(cls, name, None), functools.cached_property):
            return False
        code = code_of_method(self.world, name)
        reads_params = not params_in(code, self.world).isdisjoint(self._changed)
        return reads_params or not names_in(code).isdisjoint(self._declared_differently())

    def held(self) -> dict[Any, Any]:
        stored = super().held()
        old, new = self._of_starts("held")
        for path in stored.keys() & old.keys() & new.keys():
            where = f"what {path[0]} holds as {path[-1]}"
            stored[path] = self._merge.value(stored[path], old[path], new[path], where)
        self._note_altered(True)
        if self.used_once and len(self._changed) == 1:
            self._check_has_effect()
        # What only the stored state holds is of the old parameters, or was added by the run.
        return {path: value for path, value in stored.items() if path in new}

    def _declared_differently(self) -> set[str]:
        old, new = self._old.attributes, self._new.attributes
        return {name for name in old | new if old.get(name) != new.get(name)}

    def _check_has_effect(self) -> None:
        """A parameter that the start has used may change only if the rest of the run reads it."""
        world, declared, (name,) = self.world, self._declared_differently(), self._changed
        later, setup = later_code(world), code_of_method(world, "setup")
        lasting = params_in(later, world)
        # What setup() reads lasts in an attribute that is read later or, failing any, in structure.
        if not declared.isdisjoint(names_in(later)) or not (declared or self._events.used):
            lasting |= params_in(setup, world)
        if name not in lasting:
            self._refuse(f"only the start uses it, and {self.used_once[0]}")
