"""The chosen agent's state, as a person would read it: with names, and without inner columns."""

import bisect
import contextlib
import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from swarmcore.journeys import Journeys, Traveller
from swarmcore.model.agents.codings import Categories
from swarmcore.model.agents.state import column_labels, fields_of, inner_columns
from swarmcore.model.context import context_of
from swarmcore.model.painting.categories import labels_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Population
from swarmcore.model.world import World
from swarmcore.storage.recording.row_buffer import own_name

if TYPE_CHECKING:
    from swarmcore.render.replay import Replay


class Inspection(NamedTuple):
    state: dict[str, Any] | None = None
    last_seen: float | None = None  # the time of that state, if the agent has gone since


class LiveInspector:
    """Follows one agent, to know its last state once it is gone. Call it between events."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._id: int | None = None
        self._latest: tuple[Population, dict[str, Any], float] | None = None  # and its time

    def refresh(self) -> bool:
        """Read the agent again, if it is still there. This is for every step, drawn or not."""
        if self._id is None:
            return False
        for population in self._world.populations.values():
            if self._id in population:
                self._latest = population, _state_of(population.get(self._id)), self._world.now
                return True
        return False

    def inspect(self, id: int | None) -> Inspection:
        if id != self._id:
            self._id, self._latest = id, None
        is_here = self.refresh()
        if self._latest is None:
            return Inspection()
        population, state, time = self._latest
        return Inspection(_named(self._world, population, state), None if is_here else time)


def _state_of(member: Member) -> dict[str, Any]:
    population = member.population
    inner = inner_columns(core_of(population).schema.state)
    state = {"id": member.id, "kind": member.kind}
    if population.space is not None and "x" not in population.columns:
        state["position"] = member.position
    return state | {n: _shown(member, n) for n in population.columns[1:] if n not in inner}


def _shown(member: Member, column: str) -> Any:
    core = core_of(member.population)
    coding, value = core.coding(column), getattr(member, column)
    if isinstance(coding, Categories):
        return labels_of(coding)[core.store.get(member.id, column)]
    if coding is not None and coding.is_reference:
        return _reference(coding.decode(core.store.get(member.id, column)), value is None)
    return value


class ReplayInspector:
    def __init__(self, replay: "Replay") -> None:
        self._replay = replay
        self._id: int | None = None
        self._seen_in: int | None = None  # a frame that has the agent
        self._final: Inspection | None = None

    def inspect(self, frame: int, id: int | None) -> Inspection:
        """Before its first frame an agent has no state, and after its last it keeps that one's."""
        if id != self._id:
            self._id, self._seen_in, self._final = id, None, None
        if id is None:
            return Inspection()
        if (state := self._state(frame, id)) is not None:
            self._seen_in = frame
            return Inspection(state)
        if self._seen_in is None or frame < self._seen_in:
            return Inspection()
        if self._final is None:  # ids are not reused, so its frames follow one another
            replay, later = self._replay, range(self._seen_in + 1, frame)
            lived = bisect.bisect(later, False, key=lambda k: replay.inspect(k, id) is None)
            last = self._seen_in + lived
            self._final = Inspection(self._state(last, id), float(replay.times[last]))
        return self._final

    def _state(self, frame: int, id: int) -> dict[str, Any] | None:
        replay, world = self._replay, self._replay.world
        if (state := replay.inspect(frame, id)) is None:
            return None
        name = state["population"]
        for column in state.keys() & replay.references(name):
            other = state[column]
            state[column] = _reference(other, other is not None and replay.is_gone(frame, other))
        if world is None:  # so only the columns of journeys are known to be inner
            travels = all(field.name in state for field in fields_of(Traveller))
            return _without(state, inner_columns(Traveller)) if travels else state
        population = world.populations[name]
        state = _without(state, inner_columns(core_of(population).schema.state))
        return _named(world, population, state)


def _without(state: dict[str, Any], columns: set[str]) -> dict[str, Any]:
    return {name: value for name, value in state.items() if own_name(name) not in columns}


def _reference(id: int | None, is_gone: bool) -> str:
    return "None" if id is None else f"agent {id}" + " (gone)" * is_gone


def _named(world: World, population: Population, state: dict[str, Any]) -> dict[str, Any]:
    """With names in the place of the whole numbers that have one."""
    labels = _legend_labels(world, population) | column_labels(core_of(population).schema.state)
    state = dict(state)
    for part in context_of(world).parts.values():
        if isinstance(part, Journeys) and part.population is population:
            labels |= (own := part._column_labels())  # noqa: SLF001
            state |= {column: None for column in own if state.get(column) == -1}
    for column, value in state.items():
        names = labels.get(own_name(column), ())
        if isinstance(value, numbers.Integral) and 0 <= int(value) < len(names):
            state[column] = names[int(value)]
    return state


def _legend_labels(world: World, population: Population) -> dict[str, Sequence[str]]:
    """The names that the picture's legend gives to a column of plain integers."""
    with contextlib.suppress(Exception):  # painting reports what is wrong with `looks`
        look, core = world.looks(population), core_of(population)
        if look and isinstance(look.color, str) and isinstance(look.categories, Mapping | Sequence):
            types = {field.name: field.type for field in fields_of(core.schema.state)}
            if types.get(look.color) is int:
                return {look.color: [*map(str, look.categories)]}
    return {}
