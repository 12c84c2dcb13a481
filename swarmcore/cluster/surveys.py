"""`population.neighbors()` on ranks. Each reduction brings in the ghosts, and lets them go."""

import copy
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.cluster.layout import Array, find
from swarmcore.cluster.shares import Share, own_entries
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.column import as_array
from swarmcore.model.roster import changes_in

if TYPE_CHECKING:
    from swarmcore.cluster.roster import SpreadRoster

GEOMETRY = ("id", "dx", "dy", "dz", "distance")


class Survey:
    """The methods of Neighborhoods."""

    def __init__(self, roster: "SpreadRoster", kind: Any, radius: Any, random: Any) -> None:
        self._roster, self._query, self._random = roster, (kind, radius), random
        self._version = changes_in(roster.engine)
        self._narrowing: list[tuple[str, tuple[Any, ...]]] = []

    def check(self) -> None:
        if self._version != changes_in(self._roster.engine):
            raise StateError(
                "these neighbours are from before the last phase, birth or death; ask again"
            )

    def _narrowed(self, method: str, *args: Any) -> "Survey":
        survey = copy.copy(self)
        survey._narrowing = [*self._narrowing, (method, args)]
        return survey

    def within(self, radius: float) -> "Survey":
        return self._narrowed("within", radius)

    def where(self, column: str, test: str = "!=", value: Any = 0) -> "Survey":
        self.check()
        value = as_array(value).copy()
        if value.shape not in ((), (count := len(self._roster),)):
            raise InputError(f"value has shape {value.shape}; give one value, or {count}")
        return self._narrowed("where", column, test, value)

    def _run(self, reduce: Callable[[Any], Any]) -> Any:
        self.check()
        roster = self._roster
        roster.border.bring_home(roster.territory)
        layout = roster.layout

        def integer(low: int, limits: Array) -> Array:
            return self._random.integer(low, Share(layout, limits)).local  # type: ignore[no-any-return]

        near = roster.local.neighbors(*self._query, SimpleNamespace(integer=integer))  # type: ignore[arg-type]
        for method, (*args, last) in self._narrowing:
            near = getattr(near, method)(*args, own_entries(last, layout))
        with roster.border.haunted(roster.territory, roster.territory.sight(roster.gate)):
            found = reduce(near)
        if isinstance(found, tuple):
            return tuple(Share(layout, each) for each in found)
        return Share(layout, found)

    def count(self) -> Any:
        return self._run(lambda near: near.count())

    def sum(self, *columns: str) -> Any:
        return self._run(lambda near: near.sum(*columns))

    def mean(self, *columns: str) -> Any:
        return self._run(lambda near: near.mean(*columns))

    def min(self, *columns: str) -> Any:
        return self._run(lambda near: near.min(*columns))

    def max(self, *columns: str) -> Any:
        return self._run(lambda near: near.max(*columns))

    def nearest(self) -> "Picked":
        return Picked(self, self._run(lambda near: _geometry(near.nearest())))

    def choice(self) -> "Picked":
        return Picked(self, self._run(lambda near: _geometry(near.choice())))


def _geometry(picks: Any) -> tuple[Array, ...]:
    return tuple(picks[name] for name in GEOMETRY)


class Picked:
    """The methods of Picks. The ghosts are gone by now, so a column is looked up by id."""

    def __init__(self, survey: Survey, geometry: tuple[Share, ...]) -> None:
        self._survey, self._geometry = survey, dict(zip(GEOMETRY, geometry, strict=True))

    def __getitem__(self, name: str) -> Any:
        self._survey.check()
        if name in self._geometry:
            return self._geometry[name].copy()
        self._survey.sum(name)  # which refuses a column that neighbours cannot see
        ids, roster = self.id, self._survey._roster
        values = np.full(len(ids.local), np.nan)
        for gate in roster.territory.gates:
            if gate.has_column(name):
                other = roster.border.rosters[gate.cohort.number]
                places, found = find(other.read("id").whole(), ids.local)
                values[found] = other.read(name).whole()[places[found]]
        return Share(ids.layout, values)

    @property
    def found(self) -> Any:
        return self.id >= 0

    @property
    def id(self) -> Any:
        return np.nan_to_num(self["id"], nan=-1).astype(np.int64)

    @property
    def offset(self) -> Any:
        dims = self._survey._roster.cohort.habitat.dims
        return np.column_stack([self[name] for name in GEOMETRY[1 : 1 + dims]])

    @property
    def distance(self) -> Any:
        return self["distance"]
