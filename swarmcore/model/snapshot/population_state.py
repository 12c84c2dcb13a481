"""The agents of a population as plain values and arrays, in id order, and back."""

import collections
import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.model.agents.attributes import has_own_state, restore_to, state_of
from swarmcore.model.agents.codings import Categories
from swarmcore.model.agents.state import added_columns
from swarmcore.model.distributed import Distributed, entrywise, frozen
from swarmcore.model.engine import Kind, PopulationData
from swarmcore.model.phase.messages import Message
from swarmcore.model.population.store import PopulationStore
from swarmcore.model.snapshot.digest import EmptyMemories

SAVED = ("identity", "place", "state", "memory", "engine")  # roles of columns


class UnreadColumn(Distributed):
    """A column that is copied only as it is hashed, so that a digest holds one at a time."""

    def __init__(self, store: PopulationStore, name: str) -> None:
        self._store, self._name = store, name
        self.dtype, self.shape = store.stored(name).dtype, (len(store),)

    def blocks(self) -> Iterator[Any]:
        yield self._store.read(self._name)

    def from_first(self, value: Any) -> Any:
        return value


def rows_state(store: PopulationStore, for_digest: bool = False) -> dict[str, Any]:
    population, kinds = store.population, store.population.kinds
    places = np.zeros(256, np.uint8)
    places[[kind.number for kind in kinds]] = range(len(kinds))
    # Before the columns are copied, since `take` needs eight bytes a row for a moment.
    kind_places = frozen(entrywise(places.take, store.read("_kind")))
    is_lazy = for_digest and store is store.local
    columns = {
        name: UnreadColumn(store, name) if is_lazy else frozen(store.read(name))
        for name in population.columns(*SAVED)
    }
    columns["_kind"] = kind_places
    merged = store.engine.transport.merged
    mail = merged([(id, *_letter(m)) for id, inbox in _held(store, "_inbox") for m in inbox])
    ranks = np.searchsorted(store.read("id"), [id for id, *_ in mail]).tolist() if mail else []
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
        "mail": [(rank, *letter) for rank, (_, *letter) in zip(ranks, mail, strict=True)],
        "flying": [(*address, Message(*_letter(message))) for *address, message in in_flight],
        "space": population.index.state(),
    }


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


def _memories(store: PopulationStore) -> list[Any] | EmptyMemories:
    """Those of the Python agents."""
    local, transport = store.local, store.engine.transport
    numbers = [kind.number for kind in store.population.kinds if kind.store is not None]
    if not numbers:
        return []
    kinds = local.read("_kind")
    are_python = np.logical_or.reduce([kinds == number for number in numbers])
    if transport.ranks.any(not remembers_nothing(store.population), "looking for memories"):
        pairs = zip(local.read("id").tolist(), local.memories(), strict=True)
        memories = [m for _, m in transport.merged(list(itertools.compress(pairs, are_python)))]
        if any(has_own_state(kind.cls) for kind in store.population.kinds) or any(memories):
            return memories
    return EmptyMemories(
        sum(transport.ranks.all(int(np.count_nonzero(are_python)), "counting memories"))
    )


def _held(store: PopulationStore, name: str) -> list[tuple[int, Any]]:
    """This process's objects in a column, with their ids."""
    if name not in store.population.columns("scratch"):
        return []
    pairs = zip(store.local.read("id").tolist(), store.local.read(name), strict=True)
    return [pair for pair in pairs if pair[1] is not None]


def _letter(message: Message) -> tuple[int, Any]:
    """A copy, since whether receivers share one body is no part of the state."""
    return message.sender, copy.deepcopy(message.body)


def restore_rows(store: PopulationStore, kinds: list[Kind], state: dict[str, Any]) -> None:
    """`kinds` are those that the state lists, in its order."""
    population, columns = store.population, dict(state["columns"])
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
    check_memories(population.name, state, [kind.store is not None for kind in kinds])
    if python_kinds and not (
        isinstance(state["agents"], EmptyMemories)
        and all(kind.store.is_rebuildable() for kind in python_kinds)
        and not any(getattr(kind.cls, "transient", ()) for kind in python_kinds)
    ):
        population.agents.open()
        memories = iter(state["agents"])
        columns["_agent"] = [
            revive(kinds[k], next(memories)) if kinds[k].agent is None else None
            for k in places.tolist()
        ]
    if state["mail"]:
        population.open_inbox()
        inboxes = columns["_inbox"] = [None] * len(places)
        for rank, sender, body in state["mail"]:
            inboxes[rank] = inboxes[rank] or []
            inboxes[rank].append(Message(sender, body))
    store.load(population.index.updated_columns(columns, state["space"]))
    population.in_flight.extend(state["flying"])
    population.index.restore(state["space"])


def distances_moved(store: PopulationStore) -> Any:
    """What each agent has used of the present tick's allowance; None if no phase has shared it."""
    allowance = store.population.index.allowance
    is_current = allowance.tick == store.engine.clock.tick
    return frozen(allowance.distances(store.read)) if is_current else None


def restore_distances(store: PopulationStore, distances: Any) -> None:
    if not (
        isinstance(distances, np.ndarray)
        and (distances.dtype, distances.shape) == (float, (len(store),))
        and (distances >= 0).all()
    ):
        raise InputError(f"the stored distances of {store.population.name!r} are damaged")
    here = np.searchsorted(np.asarray(store.read("id")), store.local.read("id"))
    store.population.index.allowance.restore(store.engine.clock.tick, distances[here])


def check_memories(population: str, state: dict[str, Any], are_python: list[bool]) -> None:
    """There must be one for each agent of the state's kinds that are Python agents."""
    count = int(np.array(are_python, bool)[state["columns"]["_kind"]].sum())
    if len(state["agents"]) != count:
        raise InputError(
            f"{population!r} has {len(state['agents']):,} stored memories for {count:,} Python "
            "agents, so the state is damaged; use an earlier one"
        )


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
