"""Bringing the stored state of a population up to date with agents that have been renamed.

The decoder has found each present class. Here kinds get their present names, those that have
become one are merged, and memories follow a change of form.
"""

import itertools
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.agent import Agent
from swarmcore.model.agents.attributes import has_own_state
from swarmcore.model.agents.cast import RegistryView
from swarmcore.model.distributed import entrywise
from swarmcore.model.ranks import Ranks
from swarmcore.model.snapshot.digest import EmptyMemories
from swarmcore.model.snapshot.population_state import check_memories
from swarmcore.model.snapshot.shares.memories import OwnMemories, memories_in
from swarmcore.model.snapshot.shares.stored_array import own_rows


class Renaming:
    """For all populations of one stored state, since they share the names of their kinds."""

    def __init__(self, registry: RegistryView, ranks: Ranks) -> None:
        self._registry, self._ranks = registry, ranks
        self._names: dict[str, str] = {}  # the present name for each stored one
        self._taken: dict[str, type | None] = {}  # by present name, the class that may join it

    def apply(self, population: str, state: dict[str, Any]) -> dict[str, Any]:
        """The state as the present agents would have left it."""
        places = own_rows(state["columns"]["_kind"], self._ranks)
        if not np.isin(places, range(len(state["kinds"]))).all():
            raise InputError(f"the stored kinds of {population!r} are damaged")
        state = self._in_present_forms(population, state, places)
        renamed = any(self._registry.formerly(cls) for _, cls, _ in state["kinds"])
        return self._renamed(state) if renamed else state

    def _in_present_forms(
        self, population: str, state: dict[str, Any], places: Any
    ) -> dict[str, Any]:
        """A Python kind has a memory for each agent, and a batch or compiled kind one for all.

        `places` are this rank's rows of the column of kinds.
        """
        kinds, plain = list(state["kinds"]), list(state["plain"])
        are_python = [issubclass(cls, Agent) for _, cls, _ in kinds]
        were_python = [
            shared is None and (is_python or not has_own_state(cls))
            for (_, cls, shared), is_python in zip(kinds, are_python, strict=True)
        ]
        if were_python == are_python:
            return state
        rows = check_memories(population, state, were_python, places, self._ranks)
        own = memories_in(state["agents"], rows)
        had, have = np.array(were_python)[places], np.array(are_python)[places]
        remembering = set(itertools.compress(places[had].tolist(), own))
        remembering = remembering.union(*self._ranks.all(remembering, "looking for memories"))
        for k, (name, cls, shared) in enumerate(kinds):
            if were_python[k] == are_python[k]:
                continue
            if shared or k in remembering or has_own_state(cls):
                raise InputError(
                    f"the stored {name!r} agents have another form than {cls.__name__}, and "
                    "their attributes cannot move between forms; use the version that stored them"
                )
            kinds[k], plain[k] = (name, cls, None if are_python[k] else {}), True
        count = sum(self._ranks.all(int(have.sum()), "counting memories"))
        memories: OwnMemories | EmptyMemories = EmptyMemories(count)
        if remembering or any(has_own_state(cls) for _, cls, _ in kinds):
            stored = dict(zip(np.flatnonzero(had).tolist(), own, strict=True))
            kept = [stored.get(row, {}) for row in np.flatnonzero(have).tolist()]
            memories = OwnMemories(count, kept)
        return state | {"kinds": kinds, "plain": plain, "agents": memories}

    def _renamed(self, state: dict[str, Any]) -> dict[str, Any]:
        stored = list(zip(state["kinds"], state["plain"], strict=True))
        wanted = {name: self._present_name(name, cls) for (name, cls, _), _ in stored}
        # Kinds that keep their names choose first.
        for (name, cls, shared), plain in sorted(stored, key=lambda k: wanted[k[0][0]] != k[0][0]):
            if name not in self._names:
                self._names[name] = self._take(wanted[name], cls if plain and not shared else None)
        merged: dict[str, tuple[Any, bool]] = {}
        for (name, *rest), plain in stored:
            merged.setdefault(self._names[name], ((self._names[name], *rest), plain))
        places = np.array([list(merged).index(self._names[k[0]]) for k, _ in stored], np.uint8)
        columns = state["columns"]
        return state | {
            "kinds": [kind for kind, _ in merged.values()],
            "plain": [plain for _, plain in merged.values()],
            "columns": columns | {"_kind": entrywise(places.__getitem__, columns["_kind"])},
        }

    def _present_name(self, name: str, cls: type) -> str:
        stem, mark, number = name.partition("#")  # a class's further factories are numbered
        if stem not in self._registry.formerly(cls):
            return name
        return self._registry.name_of(cls) + mark + number

    def _take(self, wanted: str, cls: type | None) -> str:
        """`cls` is None for a kind that must stay apart, as one that a factory made does."""
        name, number = wanted, 1
        while name in self._taken and (cls is None or self._taken[name] is not cls):
            number += 1
            name = f"{wanted.partition('#')[0]}#{number}"
        self._taken[name] = cls
        return name
