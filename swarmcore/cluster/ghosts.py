"""Send each rank ghosts: read-only copies of the other ranks' agents that its own can sense."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array, find
from swarmcore.cluster.communicator import Communicator
from swarmcore.cluster.domain import Domain
from swarmcore.cluster.local_world import LocalWorld, timed
from swarmcore.cluster.partition import SLACK, by_rank
from swarmcore.cluster.shard import Shard


@contextlib.contextmanager
def with_ghosts(local: LocalWorld, domain: Domain, ghost_range: float = np.inf) -> Iterator[None]:
    """For a query between phases. The greatest range that any rank gives holds for all."""
    try:
        send_ghosts(local, domain, max(local.comm.all(ghost_range, "looking around")), None)
        yield
    finally:
        drop_ghosts(local)


@timed
def send_ghosts(
    local: LocalWorld, domain: Domain, ghost_range: float, acting: Shard | None
) -> None:
    """Exchange the agents and cells in range, and the agents that are linked to `acting`."""
    for shard in local.shards.values():
        shard.drop_dead()
    local.engine.ghost_range = ghost_range * SLACK
    reach = domain.partition.reach(local.engine.ghost_range, domain.shards)
    domain.partition.prepare(reach)
    wanted = {shard: domain.partition.near(domain.keys(shard), reach) for shard in domain.shards}
    if acting is not None and any(local.link_counts):
        for shard, more in linked_ghosts(local.comm, [*local.shards.values()], acting).items():
            near = wanted.setdefault(shard, {})
            near |= {r: np.union1d(rows, near.get(r, rows)) for r, rows in more.items()}
    packets: dict[int, dict[object, Any]] = {}
    for shard, near in wanted.items():
        readable = shard.population.columns("place", "state")
        shown = [name for name, column in readable.items() if column.visible]
        for rank, rows in near.items():
            if len(rows):
                columns = {name: shard.array(name)[rows] for name in ("id", "_kind", *shown)}
                packets.setdefault(rank, {})[shard.population.number] = columns
    for field in domain.fields:
        for rank, pieces in field.ghosts(reach).items():
            packets.setdefault(rank, {})[field.name] = pieces
    came = local.comm.swap(packets, "sending ghosts")
    for field, packet in itertools.product(domain.fields, came.values()):
        field.take(packet.get(field.name, []))
    for number, shard in local.shards.items():
        if parts := {rank: each[number] for rank, each in came.items() if number in each}:
            first = next(iter(parts.values()))
            shard.arrive({n: np.concatenate([p[n] for p in parts.values()]) for n in first}, True)
            counts = [len(part["id"]) for part in parts.values()]
            local.ghost_owners[shard] = np.repeat(list(parts), counts)


@timed
def drop_ghosts(local: LocalWorld) -> None:
    local.engine.ghost_range = np.inf
    while local.ghost_owners:
        local.ghost_owners.popitem()[0].drop_ghosts()


def linked_ghosts(
    comm: Communicator, shards: list[Shard], acting: Shard
) -> dict[Shard, dict[int, Array]]:
    """The rows that each other rank needs, since they are linked to its acting agents.

    No rank knows where another's agent is. So the rank that holds an agent and those that want it
    all write to the rank numbered id % size, which passes the requests on to the holder.
    """
    held, wanted = [], np.empty(0, np.int64)
    for shard in shards:
        ends = shard.link_ends(np.arange(len(shard.array("id"))), True)
        held.append(np.unique(ends["holder"][ends["other_population"] == acting.population.number]))
        wanted = np.unique(ends["other"]) if shard is acting else wanted
    notes: dict[int, list[Array]] = {}
    for side, ids in enumerate([np.concatenate(held), wanted]):
        for rank, rows in by_rank(ids % comm.size).items():
            notes.setdefault(rank, [ids[:0], ids[:0]])[side] = ids[rows]
    came = comm.swap(notes, "finding linked agents")
    (ids, holders), (asked, askers) = _listed(came, 0), _listed(came, 1)
    order = ids.argsort()
    owners = holders[order[find(ids[order], asked)[0]]] if len(asked) else askers
    replies = {rank: (asked[rows], askers[rows]) for rank, rows in by_rank(owners).items()}
    orders = comm.swap(replies, "asking for linked agents").values()
    if not orders:
        return {}
    ids, ranks = map(np.concatenate, zip(*orders, strict=True))
    ghosts = {}
    for shard in shards:
        rows = shard.rows_of(ids)
        own = rows[rows >= 0]
        ghosts[shard] = {rank: own[which] for rank, which in by_rank(ranks[rows >= 0]).items()}
    return ghosts


def _listed(came: dict[int, Any], side: int) -> tuple[Array, Array]:
    """The ids that ranks hold (side 0) or want (side 1), and the rank that sent each."""
    parts = [note[side] for note in came.values()]
    senders = np.repeat(np.array(list(came), np.int64), list(map(len, parts)))
    return np.concatenate([np.empty(0, np.int64), *parts]), senders
