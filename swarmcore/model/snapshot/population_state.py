"""The agents of a population as plain values and arrays, in id order, and back."""

import collections
import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.kernel.platform import release_free_memory
from swarmcore.model import distributed
from swarmcore.model.agents.attributes import has_own_state, restore_to, state_of
from swarmcore.model.agents.codings import Categories
from swarmcore.model.agents.state import added_columns
from swarmcore.model.distributed import Distributed, entrywise, frozen
from swarmcore.model.engine import Kind, PopulationData
from swarmcore.model.phase.messages import Message, by_sender
from swarmcore.model.population.store import PopulationStore
from swarmcore.model.ranks import Ranks
from swarmcore.model.snapshot.digest import EmptyMemories
from swarmcore.model.snapshot.shares.memories import SpreadMemories, memories_in
from swarmcore.model.snapshot.shares.stored_array import own_rows, rows_of, share_of

SAVED = ("identity", "place", "state", "memory", "engine")  # roles of columns


class UnreadColumn(Distributed):
    """A column that is copied only as it is hashed or written, so that one is held at a time.

    It must be used before the population changes.
    """

    def __init__(self, store: PopulationStore, name: str) -> None:
        self._store, self._name, self._version = store, name, store.version
        self.dtype, self.shape = store.local.stored(name).dtype, (len(store),)
        self.nbytes = len(store) * self.dtype.itemsize

    def read(self) -> Any:
        self._store.check_version(self._version, "column")
        return self._store.read(self._name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.read(), dtype)

    def copy(self) -> "UnreadColumn":
        return self

    def blocks(self) -> Iterator[Any]:
        values = self.read()
        return values.blocks() if isinstance(values, Distributed) else iter([values])

    def own_blocks(self) -> Iterator[tuple[int, Any]]:
        yield from self.read().own_blocks()

    def from_first(self, value: Any) -> Any:
        return self._store.engine.transport.ranks.first(lambda: value)


def rows_state(store: PopulationStore, for_digest: bool = False) -> dict[str, Any]:
    population, kinds = store.population, store.population.kinds
    is_large_on_ranks = store is not store.local and len(store) > distributed.BLOCK
    if is_large_on_ranks:
        release_free_memory()  # the gaps that phases leave are too small for the copies of columns
    places = np.zeros(256, np.uint8)
    places[[kind.number for kind in kinds]] = range(len(kinds))
    # Before the columns are copied, since `take` needs eight bytes a row for a moment.
    kind_places = frozen(entrywise(places.take, store.read("_kind")))
    is_lazy = for_digest or is_large_on_ranks
    columns = {
        name: UnreadColumn(store, name) if is_lazy else frozen(store.read(name))
        for name in population.columns(*SAVED)
    }
    columns["_kind"] = kind_places
    merged = store.engine.transport.merged
    inboxes = _held(store, "_inbox")
    mail = merged([(row, *_letter(m)) for row, inbox in inboxes for m in by_sender(inbox)])
    # Landing keeps only the order of what one agent has sent to another.
    in_flight = sorted(population.in_flight, key=lambda each: (each[0], each[3].sender, each[2]))
    names = {name: _names(coding) for name, coding in _categories(population).items()}
    return {
        **({"categories": names} if names else {}),
        "kinds": [
            (kind.name, kind.cls, None if kind.agent is None else state_of(kind.agent))
            for kind in kinds
        ],
        "columns": columns,
        "agents": _memories(store),
        "mail": mail,
        "flying": [(*address, Message(*_letter(message))) for *address, message in in_flight],
        "space": population.index.state(),
    }


def all_read(state: dict[str, Any]) -> dict[str, Any]:
    """A population's state that stays valid as the run goes on."""
    columns = state["columns"].items()
    read = {name: each.read() if isinstance(each, UnreadColumn) else each for name, each in columns}
    agents = state["agents"]
    agents = agents.whole() if isinstance(agents, SpreadMemories) else agents
    return state | {"columns": read, "agents": agents}


def _categories(population: PopulationData) -> dict[str, Categories]:
    codings = {name: column.coding for name, column in population.fields.items()}
    return {name: coding for name, coding in codings.items() if isinstance(coding, Categories)}


def _names(categories: Categories) -> dict[int, str]:
    """A member has the name of its class too, if that alone tells it from another category."""
    names = {code: repr(name) for code, name in categories.names.items()}
    counts = collections.Counter(names.values())
    return {
        code: name if counts[name] == 1 else f"{type(categories.by_code[code]).__name__} {name}"
        for code, name in names.items()
    }


def _recode(population: PopulationData, columns: dict[str, Any], stored: dict[str, Any]) -> None:
    """Categories go by their names, so a model may reorder them, or gain some."""
    for name, old in stored.items():
        categories = _categories(population).get(name)
        new = {} if categories is None else {v: code for code, v in _names(categories).items()}
        used, places = np.unique(columns[name], return_inverse=True)
        for lost in (old.get(code, code) for code in used.tolist() if old.get(code) not in new):
            raise InputError(
                f"the stored column {name!r} has the category {lost}, which {population.name!r} "
                "lacks now; use the version that stored it"
            )
        columns[name] = np.array([new[old[code]] for code in used.tolist()], np.int64)[places]
    for name, column in population.fields.items():
        if column.coding is not None and not column.coding.are_valid(columns[name]):
            raise InputError(
                f"the stored column {name!r} does not hold its {column.coding.described}; use the "
                "version that stored it"
            )


def remembers_nothing(population: PopulationData) -> bool:
    """Whether it is sure, without a look at each, that none of its Python agents has any state."""
    return all(
        kind.store.is_empty() and not has_own_state(kind.cls)
        for kind in population.kinds
        if kind.store is not None
    )


def _memories(store: PopulationStore) -> list[Any] | EmptyMemories | SpreadMemories:
    """Those of the Python agents."""
    local, transport = store.local, store.engine.transport
    numbers = [kind.number for kind in store.population.kinds if kind.store is not None]
    if not numbers:
        return []
    kinds = local.read("_kind")
    are_python = np.logical_or.reduce([kinds == number for number in numbers])
    if transport.ranks.any(not remembers_nothing(store.population), "looking for memories"):
        own = list(itertools.compress(local.memories(), are_python))
        has_state = any(has_own_state(kind.cls) for kind in store.population.kinds)
        if has_state or transport.ranks.any(any(own), "looking at memories"):
            return own if store is local else store.memories_of(are_python, own)  # type: ignore[attr-defined]
    return EmptyMemories(
        sum(transport.ranks.all(int(np.count_nonzero(are_python)), "counting memories"))
    )


def _held(store: PopulationStore, name: str) -> list[tuple[int, Any]]:
    """This process's objects in a column, with their places in the id order."""
    held: Any = store.local.read(name) if name in store.population.columns("scratch") else []
    if not store.engine.transport.ranks.any(any(held), "looking for mail"):
        return []
    pairs = zip(_places(store).tolist(), held, strict=False)
    return [pair for pair in pairs if pair[1] is not None]


def _places(store: Any) -> Any:
    """Where this process's agents stand in the id order."""
    return np.arange(len(store)) if store is store.local else store.layout.positions


def _letter(message: Message) -> tuple[int, Any]:
    """A copy, since whether receivers share one body is no part of the state."""
    return message.sender, copy.deepcopy(message.body)


def restore_rows(store: PopulationStore, kinds: list[Kind], state: dict[str, Any]) -> None:
    """`kinds` are those that the state lists, in its order."""
    population, ranks = store.population, store.engine.transport.ranks
    if len({len(values) for values in state["columns"].values()}) > 1:
        raise InputError(f"a stored column of {population.name!r} has the wrong type or length")
    columns = {name: own_rows(values, ranks) for name, values in state["columns"].items()}
    expected = {"_kind", *population.columns(*SAVED)}
    for added in added_columns(population.me_class.__bases__[0]):
        if added.name not in columns and "id" in columns:
            dtype = population.fields[added.name].dtype
            columns[added.name] = np.full(len(columns["id"]), added.default, dtype)
    if columns.keys() != expected:
        raise InputError(
            f"the stored columns of {population.name!r} differ from its world's in "
            f"{sorted(columns.keys() ^ expected)}; use the version that stored them"
        )
    if not _counters_fit(state):
        raise InputError(f"the stored counters of {population.name!r} are damaged")
    _recode(population, columns, state.get("categories", {}))
    places = columns["_kind"]
    columns["_kind"] = np.array([kind.number for kind in kinds], np.uint8)[places]
    for kind, (_, _, shared) in zip(kinds, state["kinds"], strict=True):
        if kind.agent is not None:
            _remind(kind.agent, shared)
    python_kinds = [kind for kind in kinds if kind.store is not None]
    are_python = [kind.store is not None for kind in kinds]
    own_memories = check_memories(population.name, state, are_python, places, ranks)
    if python_kinds and not (
        isinstance(state["agents"], EmptyMemories)
        and all(kind.store.is_rebuildable() for kind in python_kinds)
        and not any(getattr(kind.cls, "transient", ()) for kind in python_kinds)
    ):
        population.agents.open()
        memories = iter(memories_in(state["agents"], own_memories))
        columns["_agent"] = [
            revive(kinds[k], next(memories)) if kinds[k].agent is None else None
            for k in places.tolist()
        ]
    if state["mail"]:
        population.open_inbox()
        inboxes = columns["_inbox"] = [None] * len(places)
        rows = range(len(state["columns"]["id"]))
        own = rows[share_of(len(rows), ranks)]
        for row, sender, body in state["mail"]:
            if (k := rows[row] - own.start) in range(len(own)):
                inboxes[k] = inboxes[k] or []
                inboxes[k].append(Message(sender, body))
    store.load(population.index.updated_columns(columns, state["space"]))
    population.in_flight.extend(state["flying"])
    population.index.restore(state["space"])


def distances_moved(store: PopulationStore) -> Any:
    """What each agent has used of the present tick's allowance; None if no phase has shared it."""
    allowance = store.population.index.allowance
    is_current = allowance.tick == store.engine.clock.tick
    return frozen(allowance.distances(store.read)) if is_current else None


def restore_distances(store: PopulationStore, distances: Any) -> None:
    damaged = InputError(f"the stored distances of {store.population.name!r} are damaged")
    is_array = isinstance(distances, np.ndarray | Distributed)
    if not (is_array and (distances.dtype, distances.shape) == (float, (len(store),))):
        raise damaged
    places = _places(store)
    rows = slice(int(places[0]), int(places[-1]) + 1) if len(places) else slice(0, 0)
    own = rows_of(distances, rows)[places - rows.start]
    if not (own >= 0).all():
        raise damaged
    store.population.index.allowance.restore(store.engine.clock.tick, own)


def check_memories(
    population: str, state: dict[str, Any], are_python: list[bool], places: Any, ranks: Ranks
) -> slice:
    """There must be one for each agent of the state's kinds that are Python agents.

    `places` are this rank's rows of the column of kinds. Returns which memories are theirs.
    """
    counts = ranks.all(int(np.array(are_python, bool)[places].sum()), "counting memories")
    if len(state["agents"]) != sum(counts):
        raise InputError(
            f"{population!r} has {len(state['agents']):,} stored memories for {sum(counts):,} "
            "Python agents, so the state is damaged; use an earlier one"
        )
    return slice(sum(counts[: ranks.rank]), sum(counts[: ranks.rank + 1]))


def _counters_fit(state: dict[str, Any]) -> bool:
    """Those that the population keeps beside its rows."""
    tick, duration = state["acted"]
    return (
        all(type(count) is int and 0 <= count < 2**63 for count in (tick, state["draws"]))
        and isinstance(duration, int | float)
        and 0 <= duration < np.inf
        and isinstance(state["alarm"], Event | None)
    )


def revive(kind: Kind, memory: Any) -> Any:
    agent = kind.factory() if getattr(kind.cls, "transient", ()) else object.__new__(kind.cls)
    _remind(agent, memory)
    return agent


def _remind(agent: Any, memory: Any) -> None:
    if not has_own_state(type(agent)) and not all(isinstance(name, str) for name in memory):
        raise InputError(f"the stored memory of a {type(agent).__name__} is damaged")
    restore_to(agent, memory)
