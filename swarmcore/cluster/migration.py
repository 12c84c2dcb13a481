"""Agents that change rank, with their columns, memory, mail and links."""

import io
import pickle
from typing import Any

import numpy as np

from swarmcore.cluster.ends import change_ends, ends_of, release
from swarmcore.cluster.gate import Gate
from swarmcore.cluster.layout import Array
from swarmcore.cluster.regions import by_rank
from swarmcore.cluster.territory import Territory
from swarmcore.cluster.vigil import Vigil, refusal
from swarmcore.model.mail import Message
from swarmcore.model.roster import Roster
from swarmcore.model.rows import SAVED, remembers_nothing, revive
from swarmcore.model.saving import References
from swarmcore.model.world import World

PLAIN = {type(None), bool, int, float, str, tuple, list, dict}


def pack(world: World, value: Any) -> bytes:
    """Python values of a model. What the simulation owns is named, and found again."""
    references, file = References(world), io.BytesIO()

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> Any:
            return None if type(value) in PLAIN else references.refer(value)

    try:
        Pickler(file, 5).dump(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise refusal(
            world,
            f"a memory or a message cannot be sent to another rank ({error})",
            "use plain values, or list the attribute in `transient`",
        ) from error
    return file.getvalue()


def unpack(world: World, data: bytes) -> Any:
    references = References(world)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, tree: Any) -> Any:
            return references.find(tree)

    return Unpickler(io.BytesIO(data)).load()


def migrate(world: World, vigil: Vigil, territory: Territory) -> None:
    """Bring every agent of a space to the rank that owns its place."""
    parcels: dict[int, dict[int, Any]] = {}
    for gate in territory.gates:
        gate.settle()
    for gate, (rows, owners) in territory.strays().items():
        for rank, which in by_rank(owners).items():
            luggage = _luggage(world, vigil, gate, rows[which])
            parcels.setdefault(rank, {})[gate.cohort.number] = luggage
        release(gate.cohort, rows)
        gate.leave(rows)
    came = territory.network.swap(parcels, "migrating").values()
    for gate in territory.gates:
        number = gate.cohort.number
        for luggage in [parcel[number] for parcel in came if number in parcel]:
            _settle_in(world, gate, *luggage)


def _luggage(world: World, vigil: Vigil, gate: Gate, rows: Array) -> tuple[Any, ...]:
    columns = {name: gate.array(name)[rows] for name in [*gate.cohort.columns(*SAVED), "_kind"]}
    objects: dict[str, list[Any]] = {}
    if not remembers_nothing(gate.cohort):
        roster = Roster(world._stage.engine, gate.cohort)
        objects["_agent"] = roster.memories(rows.astype(np.int32))
        vigil.check_apart(objects["_agent"], gate.cohort.kinds)
    if gate.has_column("_inbox"):
        inboxes = map(gate.array("_inbox").__getitem__, rows.tolist())
        objects["_inbox"] = [[(m.sender, m.body) for m in inbox or ()] for inbox in inboxes]
    return columns, pack(world, objects) if objects else None, ends_of(gate.cohort, rows)


def _settle_in(
    world: World, gate: Gate, columns: dict[str, Any], packed: bytes | None, ends: Array
) -> None:
    engine = world._stage.engine
    objects = {} if packed is None else unpack(world, packed)
    if "_agent" in objects:
        gate.cohort.agents.open()
        kinds = np.array(engine.kinds, object)[columns["_kind"]]
        columns["_agent"] = [
            revive(kind, memory) if kind.agent is None else None
            for kind, memory in zip(kinds, objects["_agent"], strict=True)
        ]
    if "_inbox" in objects:
        gate.cohort.open_inbox()
        columns["_inbox"] = [[Message(*m) for m in inbox] or None for inbox in objects["_inbox"]]
    gate.arrive(columns, False)
    change_ends(engine.bonds, ends, False)
