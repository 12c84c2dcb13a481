"""Agents that change rank, with their columns, memory, mail and links."""

from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array
from swarmcore.cluster.domain import Domain
from swarmcore.cluster.packing import pack, unpack
from swarmcore.cluster.partition import by_rank
from swarmcore.cluster.shard import Shard, change_ends
from swarmcore.cluster.shared_state_check import SharedStateCheck
from swarmcore.model.context import context_of
from swarmcore.model.phase import allowance
from swarmcore.model.phase.messages import Message, by_sender
from swarmcore.model.population.store import PopulationStore
from swarmcore.model.snapshot.population_state import SAVED, remembers_nothing, revive
from swarmcore.model.world import World


def migrate(world: World, state_check: SharedStateCheck, domain: Domain) -> None:
    """Bring every agent of a space to the rank that owns its place."""
    for shard in domain.shards:
        shard.drop_dead()
    for batch in domain.misplaced():
        _move(world, state_check, domain, batch)


def _move(
    world: World, state_check: SharedStateCheck, domain: Domain, batch: dict[Shard, Any]
) -> None:
    packets: dict[int, dict[int, Any]] = {}
    for shard, (rows, owners) in batch.items():
        for rank, which in by_rank(owners).items():
            migrants = _migrants(world, state_check, shard, rows[which])
            packets.setdefault(rank, {})[shard.population.number] = migrants
        shard.release_links(rows)
        shard.leave(rows)
    came = domain.comm.swap(packets, "migrating").values()
    for shard in domain.shards:
        number = shard.population.number
        for migrants in [packet[number] for packet in came if number in packet]:
            _take_in(world, shard, *migrants)


def _migrants(
    world: World, state_check: SharedStateCheck, shard: Shard, rows: Array
) -> tuple[Any, ...]:
    names = [*shard.population.columns(*SAVED, allowance.ROLE), "_kind"]
    columns = {name: shard.array(name)[rows] for name in names}
    objects: dict[str, list[Any]] = {}
    has_transients = any(getattr(kind.cls, "transient", ()) for kind in shard.population.kinds)
    if has_transients or not remembers_nothing(shard.population):
        store = PopulationStore(context_of(world).engine, shard.population)
        objects["_agent"] = store.memories(rows.astype(np.int32))
        state_check.check_apart(objects["_agent"], shard.population.kinds)
    if has_transients:
        kinds = np.array(context_of(world).engine.kinds, object)[columns["_kind"]]
        objects["transient"] = _transients(state_check, kinds, rows)
    if shard.has_column("_inbox"):
        inboxes = map(shard.array("_inbox").__getitem__, rows.tolist())
        objects["_inbox"] = [[(m.sender, m.body) for m in by_sender(each)] for each in inboxes]
    return columns, pack(world, objects) if objects else None, shard.link_ends(rows)


def _transients(state_check: SharedStateCheck, kinds: Array, rows: Array) -> list[Any]:
    """What each agent has in its `transient` attributes that it would not get from `__init__`."""
    having = [
        kind for kind in dict.fromkeys(kinds) if kind.store is not None and kind.cls.transient
    ]
    fresh = {kind: kind.factory() for kind in having}
    return [
        state_check.transients_of(kind.store.peek(row), fresh[kind]) if kind in fresh else {}
        for kind, row in zip(kinds, rows.tolist(), strict=True)
    ]


def _take_in(
    world: World, shard: Shard, columns: dict[str, Any], packed: bytes | None, ends: Array
) -> None:
    engine = context_of(world).engine
    objects = {} if packed is None else unpack(world, packed)
    if "_agent" in objects:
        shard.population.agents.open()
        kinds = np.array(engine.kinds, object)[columns["_kind"]]
        columns["_agent"] = [
            revive(kind, memory) if kind.agent is None else None
            for kind, memory in zip(kinds, objects["_agent"], strict=True)
        ]
        for agent, values in zip(columns["_agent"], objects.get("transient", ()), strict=False):
            for name, value in values.items():
                object.__setattr__(agent, name, value)
    if "_inbox" in objects:
        shard.population.open_inbox()
        columns["_inbox"] = [[Message(*m) for m in inbox] or None for inbox in objects["_inbox"]]
    shard.arrive(columns, False)
    change_ends(engine.links, ends, False)
