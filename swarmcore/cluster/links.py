"""Links on ranks. Each end is held where its agent is, and travels with it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from swarmcore.cluster.ends import END, change_ends, ends_of
from swarmcore.cluster.gate import Gate
from swarmcore.cluster.layout import Array, find
from swarmcore.cluster.network import Network
from swarmcore.cluster.regions import by_rank
from swarmcore.kernel.errors import StateError
from swarmcore.model.links import Links

if TYPE_CHECKING:
    from swarmcore.cluster.border import ClusterBorder


class SpreadLinks(Links):
    border: "ClusterBorder"

    def _arrows(self) -> int:
        counts = self.border.link_counts
        return counts[self._number] if self._number < len(counts) else 0

    def _cohorts(self, ids: Array) -> Array:
        numbers = np.zeros(len(ids), np.int64)
        for number, gate in self.border.gates.items():
            numbers[gate.rows_of(ids) >= 0] = 1 + number
        numbers = self.border.network.sum(numbers, "finding the ends of links") - 1
        for id in ids[numbers < 0][:1]:
            raise StateError(f"there is no agent {id}: it was removed, or never existed")
        return numbers

    def _change(self, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike | None) -> None:
        *ids, weight = self._read(sources, targets, weights)
        cohorts = self._cohorts(np.column_stack(ids).ravel()).reshape(-1, 2).T
        ends = np.empty(len(weight), END)
        ends["weight"], ends["layer"] = weight, self._number
        for inward in (0, 1):
            ends["holder"], ends["other"], ends["inward"] = ids[inward], ids[1 - inward], inward
            ends["cohort"], ends["other_cohort"] = cohorts[inward], cohorts[1 - inward]
            change_ends(self.border.engine.bonds, ends, weights is None)
        self.border.sync()

    def _ends(self, id: int, inward: bool) -> Array:
        self.border.engine.check_idle()
        here = any(gate.rows_of(np.array([id]))[0] >= 0 for gate in self.border.gates.values())
        for ends in self.border.network.all(super()._ends(id, inward) if here else None, "links"):
            if ends is not None:
                return ends.copy()
        return super()._ends(id, inward)  # which raises

    def table(self) -> dict[str, Array]:
        tables = self.border.network.all(super().table(), "listing links")
        whole = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        order = np.argsort(whole["source"], kind="stable")
        return {name: values[order] for name, values in whole.items()}


def linked_ghosts(
    network: Network, gates: list[Gate], acting: Gate
) -> dict[Gate, dict[int, Array]]:
    """The rows that each other rank needs, since they are linked to its acting agents.

    Nobody knows where another rank's agent is. So those who hold one and those who want it both
    tell the rank that its id names, which brings them together.
    """
    held, wanted = [], np.empty(0, np.int64)
    for gate in gates:
        ends = ends_of(gate.cohort, np.arange(len(gate.array("id"))), True)
        held.append(np.unique(ends["holder"][ends["other_cohort"] == acting.cohort.number]))
        wanted = np.unique(ends["other"]) if gate is acting else wanted
    notes: dict[int, list[Array]] = {}
    for side, ids in enumerate([np.concatenate(held), wanted]):
        for rank, rows in by_rank(ids % network.size).items():
            notes.setdefault(rank, [ids[:0], ids[:0]])[side] = ids[rows]
    came = network.swap(notes, "finding linked agents")
    (ids, holders), (asked, askers) = _listed(came, 0), _listed(came, 1)
    order = ids.argsort()
    owners = holders[order[find(ids[order], asked)[0]]] if len(asked) else askers
    replies = {rank: (asked[rows], askers[rows]) for rank, rows in by_rank(owners).items()}
    orders = network.swap(replies, "asking for linked agents").values()
    if not orders:
        return {}
    ids, ranks = map(np.concatenate, zip(*orders, strict=True))
    ghosts = {}
    for gate in gates:
        rows = gate.rows_of(ids)
        own = rows[rows >= 0]
        ghosts[gate] = {rank: own[which] for rank, which in by_rank(ranks[rows >= 0]).items()}
    return ghosts


def _listed(came: dict[int, Any], side: int) -> tuple[Array, Array]:
    """The ids on one side of all notes, and who sent each."""
    parts = [note[side] for note in came.values()]
    senders = np.repeat(np.array(list(came), np.int64), list(map(len, parts)))
    return np.concatenate([np.empty(0, np.int64), *parts]), senders
