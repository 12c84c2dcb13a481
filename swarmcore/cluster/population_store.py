"""A population on ranks, as its world reads and changes it: the same on every rank."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array, ArrayLayout, find
from swarmcore.cluster.distributed_array import (
    DistributedArray,
    DistributedSamplers,
    cast,
    gathered,
    own_entries,
)
from swarmcore.cluster.ghosts import with_ghosts
from swarmcore.cluster.local_world import LocalWorld
from swarmcore.cluster.neighborhoods import DistributedNeighborhoods
from swarmcore.cluster.operands import checksum
from swarmcore.cluster.packing import pack, unpack
from swarmcore.cluster.shard import Shard
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.attributes import state_of
from swarmcore.model.agents.cast import Role
from swarmcore.model.engine import Kind
from swarmcore.model.population.column_view import EVERY, as_array
from swarmcore.model.population.store import PopulationStore, needs_no_objects
from swarmcore.model.snapshot.shares import memories
from swarmcore.model.snapshot.shares.memories import SpreadMemories
from swarmcore.model.snapshot.shares.stored_array import share_of
from swarmcore.model.table import Column


class DistributedStore:
    """Has the methods of a PopulationStore. `local` is the one for this rank's agents."""

    def __init__(self, local_world: LocalWorld, shard: Shard, local: PopulationStore) -> None:
        self.local_world, self.shard, self.local = local_world, shard, local
        self.comm, self.engine, self.population = local_world.comm, local.engine, local.population
        self.domain = local_world.domain(self.population.index.adapter)
        self.check_version = local.check_version
        self._layout: tuple[object, ArrayLayout] | None = None
        self._stateful_factories: list[str] = []  # the kinds whose factory keeps state

    def __len__(self) -> int:
        return len(self.population) - self.shard.ghosts + self.population.index.remote_count

    @property
    def version(self) -> int:
        return self.local.version

    @property
    def layout(self) -> ArrayLayout:
        state = self.population.changes, self.local_world.migrations
        if self._layout is None or self._layout[0] != state:
            self._layout = state, ArrayLayout(self.comm, self.local.read("id"), (len(self),))
        return self._layout[1]

    # Columns

    def read(self, name: str, indices: Any = EVERY) -> Any:
        share = DistributedArray(self.layout, self.local.read(name))
        share.origin = checksum(name) if share.dtype.kind == "f" else 0  # floats add up in an order
        return share if indices is EVERY else share[indices]

    stored = read

    def write(self, name: str, indices: Any, values: Any) -> None:
        self.engine.check_idle()
        layout, values = self.layout, cast(self._field(name), as_array(values))
        self.comm.operands.note_write(self.population.name, name, values)
        if type(indices) is slice and indices == EVERY:
            self.local.write(name, EVERY, own_entries(values, layout))
        elif (mask := DistributedArray(layout, layout.ids).mask_in(indices)) is not None:
            self.local.write(name, mask, own_entries(values, layout.where(mask)))
        else:
            if type(indices) is slice:
                wanted = np.arange(*indices.indices(len(self)))
            else:
                wanted = np.asarray(np.arange(len(self))[gathered(indices)])
            values = np.broadcast_to(gathered(values), wanted.shape).ravel()
            self.comm.operands.note(wanted, values)
            places, mine = find(layout.positions, wanted.ravel())
            self.local.write(name, places[mine], values[mine])

    def _field(self, name: str) -> Column:
        if name not in self.population.fields:
            self.local.write(name, EVERY, 0)  # which raises
        return self.population.fields[name]

    def draws(self, key: int, number: int) -> DistributedSamplers:
        layout, dims = self.layout, self.population.index.dims
        random = RandomArray(self.engine.seed, key, layout.ids, number, dims)
        return DistributedSamplers(random, layout)

    def neighbors(self, kind: Any, radius: Any, random: Any) -> DistributedNeighborhoods:
        self.local.neighbors(kind, radius, random)  # which checks the arguments
        return DistributedNeighborhoods(self, kind, radius, random)

    # Single agents

    def has(self, id: int) -> bool:
        return self.comm.any(self.local.has(id), "looking for an agent")

    def _ask(self, id: int, read: Callable[[], Any]) -> Any:
        for found in self.comm.all([read()] if self.local.has(id) else [], "reading an agent"):
            if found:
                return found[0]
        return read()  # which raises

    def agent(self, id: int) -> Any:
        shared = self.engine.kinds[self.get(id, "_kind")].agent
        if shared is None:
            self.local_world.refuse(
                "it reaches for an agent's own object, which is on one rank",
                "keep what it needs in a column",
            )
        return shared

    def get(self, id: int, name: str) -> Any:
        return self._ask(id, lambda: self.local.get(id, name))

    def place_of(self, id: int) -> Any:
        return self._ask(id, lambda: self.local.place_of(id))

    def set(self, id: int, name: str, value: Any) -> None:
        self.comm.operands.note(id, self._field(name).encode(value))
        if self.own(np.array([id]))[0]:
            self.local.set(id, name, value)

    def own(self, ids: Array) -> Array:
        """Which of these agents are here. One that is nowhere is an error."""
        self.engine.check_idle()
        mine = self.shard.rows_of(ids) >= 0
        for id in ids[self.comm.sum(mine, "looking for agents") == 0][:1]:
            self.local.get(id, "id")  # which raises
        return mine

    # Coming and going

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self.comm.together("changing a population"):
            yield
        self.local_world.sync()

    def _block(self, count: int) -> slice:
        """Which new agents this rank makes. They migrate to their own ranks before a phase."""
        return share_of(count, self.comm)

    def add(
        self, kind: Kind, count: int, role: Role, places: Any, values: Mapping[str, Any], wakes: Any
    ) -> DistributedArray:
        return self.add_kinds([(kind, role, None)], count, places, values, wakes)

    def add_kinds(
        self,
        kinds: list[tuple[Kind, Role, Array | None]],
        count: int,
        places: Any,
        values: Mapping[str, Any],
        wakes: Any,
    ) -> DistributedArray:
        self.engine.check_idle()
        block, first, index = self._block(count), self.engine.next_id, self.population.index
        own_kinds = [self._own_share(kind, role, which, count) for kind, role, which in kinds]
        places = None if places is None else index.places(gathered(places), count)
        values = self.local.read_columns(gathered(dict(values)), count)
        self.comm.operands.note(places, *values.values(), wakes)
        if index.needs_room(places):
            self.local_world.migrate_all(self.domain)
            with with_ghosts(self.local_world, self.domain):
                places = index.find_room(places, count, first, self.engine.seed, [])
        if isinstance(places, np.ndarray):
            places = self.population.index.as_given(places[block])
        values = {name: each[block] if each.ndim else each for name, each in values.items()}
        wakes, ids = None if wakes is None else wakes[block], np.empty(0, np.int64)
        own_count = block.stop - block.start
        with self._changing():
            self.shard.reserve(own_count)
            self.engine.next_id = first + block.start
            try:
                ids = self.local.add_kinds(own_kinds, own_count, places, values, wakes)
            finally:
                self.engine.next_id = first + count
        return DistributedArray(ArrayLayout(self.comm, ids, (count,)), ids.copy())

    def _own_share(
        self, kind: Kind, role: Role, which: Array | None, count: int
    ) -> tuple[Kind, Role, Array | None]:
        """This rank's part of the newcomers of one kind. `which` is ascending."""
        block = self._block(count)
        if which is not None:
            start, stop = np.searchsorted(which, [block.start, block.stop]).tolist()
            count, which, block = len(which), which[start:stop] - block.start, slice(start, stop)
        are_made = kind.agent is None and not needs_no_objects(kind, role)
        return kind, self._own_agents(kind, role, count, block) if are_made else role, which

    def _own_agents(self, kind: Kind, role: Role, count: int, block: slice) -> Role:
        """This rank's Python agents. All are made on every rank, unless they start out alike."""
        state_check = self.local_world.state_check
        is_made = len(role.handed) < 2
        before = state_check.fingerprints_of_factory(kind, role.factory)
        agents = [role.take() for _ in range(min(count, 2))]
        memories = {str(k): state_of(agent) for k, agent in enumerate(agents)}
        fingerprints = state_check.fingerprints(memories)
        has_state = state_check.fingerprints_of_factory(kind, role.factory) != before
        differ = has_state or len(set(fingerprints.values())) > 1
        if has_state or (differ and is_made):
            self._stateful_factories.append(kind.name)
        if differ or role.handed or role.factory is not role.cls or count <= 2:
            agents += [role.take() for _ in range(count - len(agents))]
            mine = agents[block]
        else:
            mine = [role.take() for _ in range(block.stop - block.start)]
        state_check.note_common(agents)
        state_check.check_apart(list(map(state_of, agents)), [kind])
        return Role(role.name, role.cls, role.factory, deque(mine))

    def check_births(self) -> None:
        for name in self._stateful_factories:
            self.local_world.refuse(
                f"each new {name!r} starts out differently, so its maker keeps shared state",
                "give the young their values with spawn(memory=...)",
            )

    def _bring_loads(self) -> None:
        """What an agent carries must be on its rank, to move with it or be dropped."""
        if self.shard.has_column("_load"):
            self.local_world.migrate_all(self.domain)

    def remove(self, ids: Array) -> None:
        self._bring_loads()
        self.local.remove(ids[self.own(ids)])
        self.local_world.sync()

    def remove_where(self, mask: Any) -> None:
        self._bring_loads()
        self.local.remove_where(own_entries(mask, self.layout))
        self.local_world.sync()

    def spawn(self, mask: Any, inherit: Any, values: Mapping[str, Any]) -> DistributedArray:
        self.engine.check_idle()
        values = {name: as_array(each) for name, each in values.items()}
        for name, each in values.items():
            if each.shape not in ((), (len(self),)):
                raise InputError(f"{name} has shape {each.shape}; give one value, or {len(self)}")
        if self.population.index.needs_room(None):
            self.local_world.migrate_all(self.domain)
        layout, first = self.layout, self.engine.next_id
        values = {name: own_entries(each, layout) for name, each in values.items()}
        mask = own_entries(mask, layout)
        with self.comm.together("converting values"):
            for name, each in values.items():
                self._field(name).cast(np.broadcast_to(each, mask.shape)[mask])
        with self._changing():
            self.local.spawn(mask, inherit, values)
        ids = self.layout.ids[self.layout.ids >= first]
        count = self.engine.next_id - first
        return DistributedArray(ArrayLayout(self.comm, ids, (count,)), ids.copy())

    def put(self, ids: Array, places: Any) -> None:
        index = self.population.index
        places = index.places(gathered(places), len(ids))
        self.comm.operands.note(ids, places)
        self._bring_loads()
        if index.needs_room(None):
            self.local_world.migrate_all(self.domain)
        mine = self.own(ids)
        if index.needs_room(None):
            with with_ghosts(self.local_world, self.domain):
                index.find_room(places, len(ids), 0, 0, self.shard.rows_of(ids).tolist())
        with self._changing():
            rows = self.shard.rows_of(ids[mine])
            are_objects = "carrier" in self.population.columns("place")
            if are_objects and any(self.shard.array("carrier")[rows] >= 0):
                self.local_world.refuse("it places an object that is carried", "have it dropped")
            self.local.put(ids[mine], index.as_given(places[mine]))

    def wake(self, ids: Array, ticks: Array) -> None:
        self.comm.operands.note(ids, ticks)
        mine = self.own(ids)
        self.local.wake(ids[mine], ticks[mine])

    def shuffle(self, seed: int) -> None:
        self.local.shuffle(seed)
        self.local_world.sync()

    # Saving and loading

    def memories_of(self, mask: Array, own: list[Any]) -> list[Any] | SpreadMemories:
        """Those of all ranks, given this rank's and which of its agents have them."""
        layout = self.layout.where(mask)
        spread = SpreadMemories(self, layout.shape[0], layout.positions, own)
        return spread if layout.shape[0] > memories.BLOCK else spread.whole()

    def merged_on_first(self, items: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """Tuples of all ranks by their first items, on the first rank. The others get none."""
        world = self.engine.world
        came = self.comm.swap({0: pack(world, items)} if items else {}, "streaming objects")
        every = (item for part in came.values() for item in unpack(world, part))
        return sorted(every, key=lambda item: item[0])

    def load(self, columns: dict[str, Any]) -> None:
        """Each rank gives its run of the rows. They migrate to their own ranks afterwards."""
        ids = columns["id"]
        ends = self.comm.all(ids[:1].tolist() + ids[1:][-1:].tolist(), "loading a population")
        if (np.diff([id for pair in ends for id in pair]) <= 0).any():
            raise InputError(f"the stored columns of {self.population.name!r} are damaged")
        with self._changing():
            self.shard.reserve(len(ids))
            self.local.load(columns)


class DistributedTravellerTable:
    """Has the methods of a TravellerTable. Stages and their counters are on every rank."""

    def __init__(self, local: Any, store: DistributedStore) -> None:
        self._local, self._store, self._all = local, store, store.comm.all

    def __getattr__(self, name: str) -> Any:
        return getattr(self._local, name)

    def arrivals(self) -> list[int]:
        parts = self._all(self._local.arrivals(), "arrivals")
        return sorted(id for part in parts for id in part)

    def count_by_stage(self, stages: int) -> list[int]:
        counts = self._all(self._local.count_by_stage(stages), "counting travellers")
        return list(map(sum, zip(*counts, strict=True)))

    def ids_where(self, name: str, value: int) -> Array:
        return np.sort(np.concatenate(self._all(self._local.ids_where(name, value), "travellers")))

    def _in_order(self, mine: Array, values: Array) -> Array:
        places, parts = zip(*self._all((np.flatnonzero(mine), values), "reading"), strict=True)
        return np.concatenate(parts)[np.concatenate(places).argsort()]

    def read(self, ids: Array, name: str) -> Array:
        mine = self._store.own(ids)
        return self._in_order(mine, self._local.read(ids[mine], name))

    def write(self, ids: Array, **columns: Any) -> None:
        mine = self._store.own(ids)
        own = {name: np.broadcast_to(values, ids.shape)[mine] for name, values in columns.items()}
        self._local.write(ids[mine], **own)

    def begin(self, journey: int, after: int, moves: list[Any]) -> list[list[int]]:
        mine = self._store.own(np.array([move[0] for move in moves], np.int64))
        begun = self._local.begin(journey, after, [moves[k] for k in np.flatnonzero(mine)])
        return list(self._in_order(mine, np.array(begun, np.int64).reshape(-1, 2)).tolist())
