"""Populations and layers of links that read one recorded frame, and cannot act.

Loading real ones would need every column and every agent's class. With these, a world's own
painting code runs on whatever was recorded, and raises at the first thing that was not.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import StateError
from swarmcore.model.links import Links
from swarmcore.model.population.column_view import EVERY
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.ranks import Ranks
from swarmcore.model.transport import Transport
from swarmcore.model.world import World
from swarmcore.runtime.registry import Registry
from swarmcore.storage.recording.column_types import to_codes
from swarmcore.storage.recording.row_buffer import own_name

Table = Mapping[str, NDArray[Any]]


class RecordedKind(NamedTuple):
    name: str
    number: int
    cls: type = object  # if it is not registered


class RecordedKinds:
    """The kinds of agent, numbered in order of appearance as in a run, so that colours match."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.kinds: list[RecordedKind] = []
        self.any_renamed = False
        self.world: World | None = None  # in which references are looked up
        self.classes: dict[str, type] = {}  # of the world's cast, which need not be registered
        #: Makes an agent's own object from its population's name, its id and its class.
        self.make_agent: Callable[[str, int, type], Any] | None = None

    def numbers(self, table: Table) -> NDArray[np.uint8]:
        numbers, left = np.zeros(len(table["id"]), np.uint8), np.ones(len(table["id"]), bool)
        names = table.get("kind", np.full(len(left), "agent", object))
        while left.any() and len(self.kinds) < 256:
            first = left.argmax()
            same = names == names[first]
            same[first] = True
            numbers[same], left = self._named(str(names[first])).number, left & ~same
        return numbers

    def present_name(self, name: str) -> str:
        """Of a recorded kind, whose agent may have been renamed since."""
        stem, mark, number = name.partition("#")
        cls = self._registry.successor(stem)
        return name if cls is None else self._registry.name_of(cls) + mark + number

    def _named(self, recorded: str) -> RecordedKind:
        name = self.present_name(recorded)
        self.any_renamed |= name != recorded
        for kind in self.kinds:
            if kind.name == name:
                return kind
        cls = self._registry.agent(name) if name in self._registry.agent_names() else object
        self.kinds.append(RecordedKind(name, len(self.kinds), cls))
        return self.kinds[-1]


class RecordedRows:
    """Stands for both the store and the data of a population, as far as they are read."""

    version = 0

    def __init__(self, population: Population, engine: RecordedKinds) -> None:
        self.engine, self.population, data = engine, self, core_of(population).data
        self.name, self.index = population.name, data.index
        self.fields = {name: each for name, each in data.fields.items() if each.coding}
        self.declared = {name: core_of(population).store.read(name) for name in population.columns}
        self.table: dict[str, NDArray[Any]] = {}
        self.kinds: list[RecordedKind] = []
        self.offered: list[str] = []

    def fill(self, table: Table | None, offer_all: bool) -> None:
        """None leaves it empty. `offer_all` also lists the columns that raise when they are read.

        A world's own code needs that, or it would take a missing column "blue" for the colour.
        """
        self.table = dict(self.declared) if table is None else self._as_stored(table)
        self.table |= self.index.from_coordinates(self.table)
        self.offered = [name for name in self.declared if offer_all or name in self.table]
        self.table["_kind"] = self.engine.numbers(self.table)
        if self.engine.any_renamed and "kind" in self.table:
            names = np.array([kind.name for kind in self.engine.kinds], object)
            self.table["kind"] = names[self.table["_kind"]]
        met = {kind.number for kind in self.kinds} | set(np.unique(self.table["_kind"]).tolist())
        self.kinds = [self.engine.kinds[number] for number in sorted(met)]
        for values in self.table.values():
            values.flags.writeable = False

    def _as_stored(self, table: Table) -> dict[str, NDArray[Any]]:
        stored = {own_name(name): values for name, values in table.items()}
        for name, column in self.fields.items():
            if name in stored and column.coding is not None:
                stored[name] = to_codes(column.coding, stored[name], name)
        return stored

    def columns(self, role: str) -> list[str]:
        return self.offered if role == "state" else []

    def __len__(self) -> int:
        return len(self.table["id"])

    def check_version(self, version: int, what: str) -> None:
        pass

    def stored(self, name: str) -> NDArray[Any]:
        if name not in self.table:
            raise StateError(f"the column {name!r} was not recorded")
        return self.table[name]

    def read(self, name: str, indices: Any = EVERY) -> Any:
        return self.stored(name)[indices].copy()

    def has(self, id: int) -> bool:
        return row_of(self.table, id) is not None

    def get(self, id: int, name: str) -> Any:
        if (row := row_of(self.table, id)) is None:
            raise StateError(f"there is no agent {id} in this frame")
        return self.stored(name).item(row)

    def agent(self, id: int) -> Any:
        assert self.engine.make_agent is not None
        kind = self.engine.kinds[self.get(id, "_kind")]
        cls = self.engine.classes.get(kind.name, kind.cls)
        return self.engine.make_agent(self.name, id, cls)

    def place_of(self, id: int) -> Any:
        place = self.index.positions(lambda name: np.array([self.get(id, name)])).tolist()[0]
        return tuple(place) if isinstance(place, list) else place


class RecordedPopulation(Population):
    _core: Any

    @classmethod
    def take_over(cls, population: Population, kinds: RecordedKinds) -> RecordedRows:
        """Turn a population into a recorded one in place, since its world and parts refer to it."""
        rows = RecordedRows(population, kinds)
        population.__class__ = cls
        vars(core_of(population)).update(store=rows, data=rows)
        return rows

    def table(self) -> dict[str, NDArray[Any]]:
        table = {n: each.copy() for n, each in self._core.store.table.items() if n != "_kind"}
        coded = self._core.store.fields.items()
        return table | {
            name: each.coding.shown(table[name]) for name, each in coded if name in table
        }

    def is_kind(self, kind: str | type) -> NDArray[np.bool_]:
        self._core.store.stored("kind")
        wanted = [
            each.number
            for each in self._core.store.kinds
            if (each.name == kind if isinstance(kind, str) else issubclass(each.cls, kind))
        ]
        return np.isin(self._core.store.stored("_kind"), wanted)


class RecordedLinks(Links):
    """A real layer links only agents that the engine has, and in a replay it has none."""

    shown: Table | None = None  # until the first frame

    def _arrows(self) -> int:
        return 0 if self.shown is None else len(self.shown["source"])

    def table(self) -> dict[str, NDArray[Any]]:
        if self.shown is None:
            return super().table()
        return {name: values.copy() for name, values in self.shown.items()}

    def _ends(self, id: int, inward: bool) -> NDArray[Any]:
        table = self.shown or self.table()
        here, there = ("target", "source") if inward else ("source", "target")
        ends: NDArray[Any] = table[there][table[here] == id]
        return ends


class ReplayTransport(Transport):
    """Gives a world `RecordedLinks` from the start, since it may keep its layers anywhere."""

    def __init__(self) -> None:
        super().__init__(Ranks())

    def links_class(self, local: type[Links]) -> type[Links]:
        return RecordedLinks


def row_of(table: Table, id: int) -> int | None:
    ids = table["id"]
    row = int(np.searchsorted(ids, id)) if 0 <= id < 2**63 else len(ids)
    return row if row < len(ids) and ids[row] == id else None
