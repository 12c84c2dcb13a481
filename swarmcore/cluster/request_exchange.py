"""Send requests to the ranks that own their targets, and tell the askers' ranks which failed.

Rows and the addresses of columns mean nothing on another rank, so they travel as ids and numbers.
A cell belongs to the owner of its place, and a stock to the first rank.
"""

from typing import Any

import numpy as np

from swarmcore.cluster import request_records
from swarmcore.cluster.array_layout import Array
from swarmcore.cluster.local_world import LocalWorld
from swarmcore.cluster.packing import pack, unpack
from swarmcore.cluster.partition import by_rank
from swarmcore.cluster.request_records import ADD, ASSIGN, CLAIM, ENTER, SEND, SPAWN
from swarmcore.cluster.shard import Shard
from swarmcore.model.phase.messages import Message
from swarmcore.model.snapshot.population_state import SAVED
from swarmcore.model.turn import Turn


class RequestExchange:
    """For one commit. `expected` counts the requests of each type, on all ranks."""

    def __init__(self, local_world: LocalWorld, turn: Turn, expected: list[int]) -> None:
        self._local_world, self._turn, self.expected = local_world, turn, expected
        self._comm, self._world = local_world.comm, local_world.engine.world
        self._cell_domains = {
            each.number: local_world.domain(each.index.adapter)
            for each in local_world.engine.populations
            if each.is_cells
        }
        columns = [
            column
            for population in local_world.engine.populations
            for _, column in sorted((population.columns(*SAVED) | population.fields).items())
        ]
        self._addresses = np.array([0, *map(request_records.address_of, columns)], np.uintp)
        self._touched: list[Array] = []  # requests that land here, and may change their targets
        self._forwarded: set[int] = set()  # types of request

    def _numbers(self, addresses: Array) -> Array:
        order = self._addresses.argsort(kind="stable")
        return order[self._addresses[order].searchsorted(addresses)]

    def _owners(self, requests: Array, type: int) -> Array:
        targets, owners = requests["target"], np.full(len(requests), self._comm.rank)
        if type in (ENTER, SPAWN):
            adapter = request_records.population_of(self._turn).index.adapter
            return self._local_world.domain(adapter).partition.owners([targets])
        for source in np.unique(requests["source"]).tolist():
            which = requests["source"] == source
            if source in self._cell_domains:
                owners[which] = self._cell_domains[source].partition.owners([targets[which]])
            elif source not in self._local_world.shards:
                owners[which] = 0
            elif (shard := self._local_world.shards[source]).ghosts:
                which &= targets >= shard.first_ghost
                ghosts = targets[which] - shard.first_ghost
                owners[which] = self._local_world.ghost_owners[shard][ghosts]
        return owners

    def _agents_in(self, requests: Array, type: int) -> list[tuple[Shard, Array]]:
        """Which requests are for agents of each population."""
        shards = {} if type in (ENTER, SPAWN) else self._local_world.shards
        return [(shard, requests["source"] == number) for number, shard in shards.items()]

    def forward(self, type: int) -> bool:
        if not self.expected[type] or type in self._forwarded:
            return bool(self.expected[type])
        self._forwarded.add(type)
        requests = request_records.requests_of(self._turn, type)
        owners = self._owners(requests, type)
        away = np.flatnonzero(owners != self._comm.rank)
        requests["peer"][away] = owners[away]
        packets = {
            rank: self._parcel(requests[away[which]], type)
            for rank, which in by_rank(owners[away]).items()
        }
        kept = len(requests)
        if type in (ADD, ASSIGN, SEND) and len(away):  # the asker's rank needs no copy of these
            kept -= len(away)
            requests[:kept] = np.delete(requests, away)
        came = self._comm.swap(packets, "forwarding requests")
        copies = [self._copies(rank, type, *packet) for rank, packet in came.items()]
        for more in copies or [np.empty(0, request_records.REQUEST)]:
            request_records.set_requests(self._turn, type, kept, more)
            kept += len(more)
        if type in (ADD, ASSIGN, CLAIM):
            requests = request_records.requests_of(self._turn, type)
            self._touched.append(requests[(requests["peer"] < 0) | (requests["row"] < 0)])
        return True

    def _parcel(self, requests: Array, type: int) -> tuple[Any, ...]:
        targets, extra = requests["target"].astype(np.int64), None
        for shard, which in self._agents_in(requests, type):
            targets[which] = shard.array("id")[targets[which]]
        if type == ADD:
            requests["column"] = self._numbers(requests["column"])
        elif type in (ASSIGN, CLAIM):
            counts = requests["n_effects"]
            starts = counts.cumsum() - counts
            places = np.repeat(requests["effects"] - starts, counts) + np.arange(counts.sum())
            extra, requests["effects"] = request_records.effects_of(self._turn)[places], starts
            extra["mine"], extra["theirs"] = 0, self._numbers(extra["theirs"])
        elif type == SEND:
            has_body, payloads = requests["payload"] >= 0, request_records.payloads_of(self._turn)
            used, places = np.unique(requests["payload"][has_body], return_inverse=True)
            requests["payload"][has_body] = places
            extra = pack(self._world, [(payloads[k].sender, payloads[k].body) for k in used])
        return requests, targets, extra

    def _copies(self, rank: int, type: int, requests: Array, targets: Array, extra: Any) -> Array:
        requests["row"], requests["peer"] = -1, rank
        for shard, which in self._agents_in(requests, type):
            requests["target"][which] = rows = shard.rows_of(targets[which])
            assert (rows >= 0).all()
        if type == ADD:
            requests["column"] = self._addresses[requests["column"]]
        elif type in (ASSIGN, CLAIM):
            extra["theirs"] = self._addresses[extra["theirs"]]
            requests["effects"] += request_records.add_effects(self._turn, extra)
        elif type == SEND:
            payloads = request_records.payloads_of(self._turn)
            requests["payload"][requests["payload"] >= 0] += len(payloads)
            payloads += [Message(*letter) for letter in unpack(self._world, extra)]
        return requests

    def agree(self, type: int) -> None:
        """A request that has failed at one end has failed at the other."""
        requests = request_records.requests_of(self._turn, type)
        crossing = np.flatnonzero(requests["peer"] >= 0)
        # (id, number) as one sortable value.
        names = requests["id"][crossing] + 1j * requests["number"][crossing]
        failed = requests["ok"][crossing] == 0
        verdicts = by_rank(requests["peer"][crossing[failed]]).items()
        came = self._comm.swap({r: names[failed][k] for r, k in verdicts}, "agreeing")
        if came:
            requests["ok"][crossing[np.isin(names, np.concatenate(list(came.values())))]] = 0

    def number_young(self) -> list[int]:
        """Ids for this rank's births. All ranks' young are numbered by parent, then by birth."""
        if not self.expected[SPAWN]:
            return []
        engine = self._local_world.engine
        parents = request_records.requests_of(self._turn, SPAWN)["id"].copy()
        everybody = np.sort(np.concatenate(self._comm.all(parents, "numbering the newborn")))
        births = np.arange(len(parents)) - parents.searchsorted(parents)
        ids = engine.next_id + everybody.searchsorted(parents) + births
        engine.next_id += len(everybody)
        return list(ids.tolist())

    def finish(self) -> None:
        if self._touched:
            self._share_changes(np.concatenate(self._touched))
        if self.expected[CLAIM]:
            self._return_objects()

    def _share_changes(self, requests: Array) -> None:
        """Bring every rank's copy of the stocks, and of gathered fields, up to date."""
        engine, changes = self._local_world.engine, []
        stocks = {
            population.number: Shard(engine, population)
            for population in engine.populations
            if population.is_stock and population.number not in self._cell_domains
        }
        fields = {n: [f for f in t.fields if f.is_whole] for n, t in self._cell_domains.items()}
        if not stocks and not any(fields.values()):
            return
        for source in np.unique(requests["source"]).tolist():
            rows = np.unique(requests["target"][requests["source"] == source])
            if source in stocks:
                shard = stocks[source]
                values = {name: shard.array(name)[rows] for name in shard.population.fields}
                changes.append((source, rows, values))
            elif fields.get(source):
                changes.append((source, rows, {f.name: f.flat[rows] for f in fields[source]}))
        for each in self._comm.all(changes, "sharing stocks and fields"):
            for source, rows, values in each:
                if source in stocks:
                    stocks[source].overwrite(rows, values)
                for field in fields.get(source, ()):
                    field.flat[rows] = values[field.name]

    def _return_objects(self) -> None:
        """Tell the owner of an object that was picked up as a ghost where it now is."""
        places = {
            number: columns
            for number, shard in self._local_world.shards.items()
            if "carrier" in (columns := shard.population.columns("place"))
        }
        if not places:
            return
        packets: dict[int, list[Any]] = {}
        claims = request_records.requests_of(self._turn, CLAIM)
        claims = claims[(claims["ok"] > 0) & (claims["peer"] >= 0) & (claims["row"] >= 0)]
        claims = claims[claims["n_effects"] > 0]
        changed = request_records.effects_of(self._turn)["theirs"][claims["effects"]]
        for number, columns in places.items():
            shard = self._local_world.shards[number]
            picked = claims[changed == request_records.address_of(columns["carrier"])]
            for rank, which in by_rank(picked["peer"]).items():
                rows = picked["target"][which]
                values = {name: shard.array(name)[rows] for name in ["id", *columns]}
                packets.setdefault(rank, []).append((number, values))
        for packet in self._comm.swap(packets, "moving objects").values():
            for number, values in packet:
                shard = self._local_world.shards[number]
                shard.overwrite(shard.rows_of(values.pop("id")), values)
