"""A population on ranks, as its world reads and changes it: the same on every rank."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.cluster.fields import cast
from swarmcore.cluster.gate import Gate
from swarmcore.cluster.layout import Array, Layout, find
from swarmcore.cluster.shares import Samplers, Share, own_entries, wholes
from swarmcore.cluster.surveys import Survey
from swarmcore.cluster.territory import Territory
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.attributes import state_of
from swarmcore.model.cast import Role
from swarmcore.model.column import EVERY, as_array
from swarmcore.model.engine import Kind
from swarmcore.model.placing import Scatter
from swarmcore.model.roster import Roster, needs_no_objects
from swarmcore.model.table import Column

if TYPE_CHECKING:
    from swarmcore.cluster.border import ClusterBorder


class SpreadRoster:
    """The methods of a Roster, which is `local`."""

    def __init__(self, border: "ClusterBorder", gate: Gate, territory: Territory) -> None:
        self.border, self.gate, self.territory = border, gate, territory
        self.network, self.engine, self.cohort = border.network, border.engine, gate.cohort
        self.local = Roster(self.engine, self.cohort)
        self.check_version, self.shuffle = self.local.check_version, self._shuffle
        self._layout: tuple[object, Layout] | None = None
        self._fickle: list[str] = []  # the kinds whose factory keeps state

    def __len__(self) -> int:
        return len(self.cohort) - self.gate.ghosts + self.cohort.habitat.abroad

    @property
    def version(self) -> int:
        return self.local.version

    @property
    def layout(self) -> Layout:
        state = self.cohort.changes, self.border.migrations
        if self._layout is None or self._layout[0] != state:
            self._layout = state, Layout(self.network, self.local.read("id"), (len(self),))
        return self._layout[1]

    # Columns

    def read(self, name: str, ranks: Any = EVERY) -> Any:
        share = Share(self.layout, self.local.read(name))
        return share if ranks is EVERY else share[ranks]

    stored = read

    def write(self, name: str, ranks: Any, values: Any) -> None:
        self.engine.check_idle()
        layout, values = self.layout, cast(self._field(name), as_array(values))
        if type(ranks) is slice and ranks == EVERY:
            self.local.write(name, EVERY, own_entries(values, layout))
        elif (mask := Share(layout, layout.ids).mask_in(ranks)) is not None:
            self.local.write(
                name, mask, own_entries(values, Layout(self.network, layout.ids[mask]))
            )
        else:
            if type(ranks) is slice:
                wanted = np.arange(*ranks.indices(len(self)))
            else:
                wanted = np.asarray(np.arange(len(self))[wholes(ranks)])
            values = np.broadcast_to(wholes(values), wanted.shape).ravel()
            places, mine = find(layout.positions, wanted.ravel())
            self.local.write(name, places[mine], values[mine])

    def _field(self, name: str) -> Column:
        if name not in self.cohort.fields:
            self.local.write(name, EVERY, 0)  # which raises
        return self.cohort.fields[name]

    def draws(self, key: int, number: int) -> Samplers:
        layout, dims = self.layout, self.cohort.habitat.dims
        return Samplers(RandomArray(self.engine.seed, key, layout.ids, number, dims), layout)

    def neighbors(self, kind: Any, radius: Any, random: Any) -> Survey:
        self.local.neighbors(kind, radius, random)  # which checks the arguments
        return Survey(self, kind, radius, random)

    # Single agents

    def has(self, id: int) -> bool:
        return self.network.any(self.local.has(id), "looking for an agent")

    def _ask(self, id: int, read: Callable[[], Any]) -> Any:
        for found in self.network.all([read()] if self.local.has(id) else [], "reading an agent"):
            if found:
                return found[0]
        return read()  # which raises

    def agent(self, id: int) -> Any:
        shared = self.engine.kinds[self.get(id, "_kind")].agent
        if shared is None:
            self.border.refuse(
                "it reaches for an agent's own object, which is on one rank",
                "keep what it needs in a column",
            )
        return shared

    def get(self, id: int, name: str) -> Any:
        return self._ask(id, lambda: self.local.get(id, name))

    def place_of(self, id: int) -> Any:
        return self._ask(id, lambda: self.local.place_of(id))

    def set(self, id: int, name: str, value: Any) -> None:
        self._field(name).cast(value)
        if self.own(np.array([id]))[0]:
            self.local.set(id, name, value)

    def own(self, ids: Array) -> Array:
        """Which of these agents are here. One that is nowhere is an error."""
        self.engine.check_idle()
        mine = self.gate.rows_of(ids) >= 0
        for id in ids[self.network.sum(mine, "looking for agents") == 0][:1]:
            self.local.get(id, "id")  # which raises
        return mine

    # Coming and going

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self.network.together("changing a population"):
            yield
        self.border.sync()

    def _block(self, count: int) -> slice:
        """This rank's part of some newcomers. They go to their places' ranks before a phase."""
        rank, size = self.network.rank, self.network.size
        return slice(count * rank // size, count * (rank + 1) // size)

    def _needs_room(self, places: Any = None) -> bool:
        habitat = self.cohort.habitat
        return habitat.solid or habitat.limited or getattr(places, "cap", None) is not None

    def add(
        self, kind: Kind, count: int, role: Role, places: Any, values: Mapping[str, Any], wakes: Any
    ) -> Share:
        self.engine.check_idle()
        block, first, habitat = self._block(count), self.engine.next_id, self.cohort.habitat
        are_made = kind.agent is None and not needs_no_objects(kind, role)
        recruits = self._recruits(kind, role, count) if are_made else role
        places = None if places is None else habitat.places(wholes(places), count)
        values = self.local.read_columns(wholes(dict(values)), count)
        if self._needs_room(places):
            self.border.bring_home(self.territory)
            with self.border.haunted(self.territory, math.inf):
                places = self.gate.find_places(places, count)
        if not (places is None or isinstance(places, Scatter)):
            places = self._as_given(places[block])
        values = {name: each[block] if each.ndim else each for name, each in values.items()}
        wakes, ids = None if wakes is None else wakes[block], np.empty(0, np.int64)
        with self._changing():
            self.engine.next_id = first + block.start
            try:
                ids = self.local.add(
                    kind, block.stop - block.start, recruits, places, values, wakes
                )
            finally:
                self.engine.next_id = first + count
        return Share(Layout(self.network, ids, (count,)), ids.copy())

    def _as_given(self, places: Array) -> Array:
        """From the form in which a habitat returns them to one that it takes."""
        space = self.territory.space
        if places.ndim == 2:
            return places[:, : space.dims]
        return space.coordinates(places) if space.dims and len(places) else places

    def _recruits(self, kind: Kind, role: Role, count: int) -> Role:
        """This rank's Python agents. All are made on every rank, unless they start out alike."""
        vigil, block, is_made = self.border.vigil, self._block(count), len(role.handed) < 2
        before = vigil.prints_of_maker(kind, role.factory)
        agents = [role.take() for _ in range(min(count, 2))]
        prints = vigil.prints({str(k): state_of(agent) for k, agent in enumerate(agents)})
        counts = vigil.prints_of_maker(kind, role.factory) != before
        differ = counts or len(set(prints.values())) > 1
        if counts or (differ and is_made):
            self._fickle.append(kind.name)
        if differ or role.handed or role.factory is not role.cls or count <= 2:
            agents += [role.take() for _ in range(count - len(agents))]
            mine = agents[block]
        else:
            mine = [role.take() for _ in range(block.stop - block.start)]
        vigil.check_apart(list(map(state_of, agents)), [kind])
        return Role(role.name, role.cls, role.factory, deque(mine))

    def check_births(self) -> None:
        for name in self._fickle:
            self.border.refuse(
                f"each new {name!r} starts out differently, so its maker keeps shared state",
                "give the young their values with spawn(memory=...)",
            )

    def _bring_loads(self) -> None:
        """What an agent carries must be on its rank, to follow it or to be let go."""
        if self.gate.has_column("_load"):
            self.border.bring_home(self.territory)

    def remove(self, ids: Array) -> None:
        self._bring_loads()
        self.local.remove(ids[self.own(ids)])
        self.border.sync()

    def remove_where(self, mask: Any) -> None:
        self._bring_loads()
        self.local.remove_where(own_entries(mask, self.layout))
        self.border.sync()

    def spawn(self, mask: Any, inherit: Any, values: Mapping[str, Any]) -> Share:
        self.engine.check_idle()
        values = {name: as_array(each) for name, each in values.items()}
        for name, each in values.items():
            if each.shape not in ((), (len(self),)):
                raise InputError(f"{name} has shape {each.shape}; give one value, or {len(self)}")
        if self._needs_room():
            self.border.bring_home(self.territory)
        layout, first = self.layout, self.engine.next_id
        values = {name: own_entries(each, layout) for name, each in values.items()}
        mask = own_entries(mask, layout)
        with self.network.together("converting values"):
            for name, each in values.items():
                self._field(name).cast(np.broadcast_to(each, mask.shape)[mask])
        with self._changing():
            self.local.spawn(mask, inherit, values)
        ids = self.layout.ids[self.layout.ids >= first]
        return Share(Layout(self.network, ids, (self.engine.next_id - first,)), ids.copy())

    def put(self, ids: Array, places: Any) -> None:
        places = self.cohort.habitat.places(wholes(places), len(ids))
        self._bring_loads()
        if self._needs_room():
            self.border.bring_home(self.territory)
        mine = self.own(ids)
        if self._needs_room():
            with self.border.haunted(self.territory, math.inf):
                self.gate.check_places(ids, places)
        with self._changing():
            rows = self.gate.rows_of(ids[mine])
            if "carrier" in self.cohort.columns("place") and any(
                self.gate.array("carrier")[rows] >= 0
            ):
                self.border.refuse("it places an object that is carried", "have it dropped")
            self.local.put(ids[mine], self._as_given(places[mine]))

    def wake(self, ids: Array, ticks: Array) -> None:
        mine = self.own(ids)
        self.local.wake(ids[mine], ticks[mine])

    def _shuffle(self, seed: int) -> None:
        self.local.shuffle(seed)
        self.border.sync()

    def load(self, columns: dict[str, Any]) -> None:
        ids = columns["id"]
        if any(len(values) != len(ids) for values in columns.values()) or (np.diff(ids) <= 0).any():
            raise InputError(f"the stored columns of {self.cohort.name!r} are damaged")
        with self._changing():
            self.local.load(
                {name: values[self._block(len(ids))] for name, values in columns.items()}
            )


class SpreadScan:
    """The methods of the journeys' Scan. Stages and their counters are on every rank."""

    def __init__(self, scan: Any, roster: SpreadRoster) -> None:
        self._scan, self._roster, self._all = scan, roster, roster.network.all

    def __getattr__(self, name: str) -> Any:
        return getattr(self._scan, name)

    def arrivals(self) -> list[tuple[int, int]]:
        return sorted(
            each for part in self._all(self._scan.arrivals(), "arrivals") for each in part
        )

    def count_by_stage(self, stages: int) -> list[int]:
        counts = self._all(self._scan.count_by_stage(stages), "counting travellers")
        return list(map(sum, zip(*counts, strict=True)))

    def ids_where(self, name: str, value: int) -> Array:
        return np.sort(np.concatenate(self._all(self._scan.ids_where(name, value), "travellers")))

    def _in_order(self, mine: Array, values: Array) -> Array:
        places, parts = zip(*self._all((np.flatnonzero(mine), values), "reading"), strict=True)
        return np.concatenate(parts)[np.concatenate(places).argsort()]

    def read(self, ids: Array, name: str) -> Array:
        mine = self._roster.own(ids)
        return self._in_order(mine, self._scan.read(ids[mine], name))

    def write(self, ids: Array, **columns: Any) -> None:
        mine = self._roster.own(ids)
        own = {name: np.broadcast_to(values, ids.shape)[mine] for name, values in columns.items()}
        self._scan.write(ids[mine], **own)

    def begin(self, journey: int, after: int, moves: list[Any]) -> list[list[int]]:
        mine = self._roster.own(np.array([move[0] for move in moves], np.int64))
        begun = self._scan.begin(journey, after, [moves[k] for k in np.flatnonzero(mine)])
        return list(self._in_order(mine, np.array(begun, np.int64).reshape(-1, 2)).tolist())
