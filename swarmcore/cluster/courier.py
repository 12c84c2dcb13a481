"""The requests of a commit that cross a border: to the owner of the target, and its verdict back.

Rows and the addresses of columns mean nothing on another rank, so they travel as ids and numbers.
A cell belongs to the owner of its place, and a stock to the first rank.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.cluster import docket
from swarmcore.cluster.docket import ADD, CLAIM, ENTER, SEND, SPAWN
from swarmcore.cluster.gate import Gate
from swarmcore.cluster.layout import Array
from swarmcore.cluster.migration import pack, unpack
from swarmcore.cluster.regions import by_rank
from swarmcore.cluster.territory import Territory
from swarmcore.model.mail import Message
from swarmcore.model.rows import SAVED
from swarmcore.model.turn import Turn

if TYPE_CHECKING:
    from swarmcore.cluster.border import ClusterBorder


class Courier:
    """For one commit. `expected` counts the requests of each type, on all ranks."""

    def __init__(self, border: "ClusterBorder", turn: Turn, expected: list[int]) -> None:
        self._border, self._turn, self.expected = border, turn, expected
        self._network, self._world = border.network, border.engine.world
        self._grounds: dict[int, Territory] = {
            cohort.number: border.territory(space)
            for space, ground in self._world._stage.grounds.items()
            for cohort in (ground.seen, ground.unseen)
        }
        columns = [
            column
            for cohort in border.engine.cohorts
            for _, column in sorted((cohort.columns(*SAVED) | cohort.fields).items())
        ]
        self._addresses = np.array([0, *map(docket.address_of, columns)], np.uintp)
        self._touched: list[Array] = []  # requests that land here, and may change their targets

    def _numbers(self, addresses: Array) -> Array:
        order = self._addresses.argsort(kind="stable")
        return order[self._addresses[order].searchsorted(addresses)]

    def _owners(self, requests: Array, type: int) -> Array:
        targets, owners = requests["target"], np.full(len(requests), self._network.rank)
        if type in (ENTER, SPAWN):
            space = docket.cohort_of(self._turn).habitat.space
            return self._border.territory(space).regions.owners([targets])
        for source in np.unique(requests["source"]).tolist():
            which = requests["source"] == source
            if source in self._grounds:
                owners[which] = self._grounds[source].regions.owners([targets[which]])
            elif source not in self._border.gates:
                owners[which] = 0
            elif (gate := self._border.gates[source]).ghosts:
                which &= targets >= gate.first_ghost
                owners[which] = self._border.ghost_owners[gate][targets[which] - gate.first_ghost]
        return owners

    def _agents_in(self, requests: Array, type: int) -> list[tuple[Gate, Array]]:
        """Which requests are for agents of each population."""
        gates = {} if type in (ENTER, SPAWN) else self._border.gates
        return [(gate, requests["source"] == number) for number, gate in gates.items()]

    def forward(self, type: int) -> bool:
        if not self.expected[type]:
            return False
        requests = docket.requests_of(self._turn, type)
        owners = self._owners(requests, type)
        away = np.flatnonzero(owners != self._network.rank)
        requests["peer"][away] = owners[away]
        parcels = {
            rank: self._parcel(requests[away[which]], type)
            for rank, which in by_rank(owners[away]).items()
        }
        kept = len(requests)
        if type in (ADD, SEND) and len(away):  # who asks has no more to do with these
            kept -= len(away)
            requests[:kept] = np.delete(requests, away)
        came = self._network.swap(parcels, "forwarding requests")
        copies = [self._copies(rank, type, *parcel) for rank, parcel in came.items()]
        for more in copies or [np.empty(0, docket.REQUEST)]:
            docket.set_requests(self._turn, type, kept, more)
            kept += len(more)
        if type in (ADD, CLAIM):
            requests = docket.requests_of(self._turn, type)
            self._touched.append(requests[(requests["peer"] < 0) | (requests["row"] < 0)])
        return True

    def _parcel(self, requests: Array, type: int) -> tuple[Any, ...]:
        targets, extra = requests["target"].astype(np.int64), None
        for gate, which in self._agents_in(requests, type):
            targets[which] = gate.array("id")[targets[which]]
        if type == ADD:
            requests["column"] = self._numbers(requests["column"])
        elif type == CLAIM:
            counts = requests["n_effects"]
            starts = counts.cumsum() - counts
            places = np.repeat(requests["effects"] - starts, counts) + np.arange(counts.sum())
            extra, requests["effects"] = docket.effects_of(self._turn)[places], starts
            extra["mine"], extra["theirs"] = 0, self._numbers(extra["theirs"])
        elif type == SEND:
            has_body, payloads = requests["payload"] >= 0, docket.payloads_of(self._turn)
            used, places = np.unique(requests["payload"][has_body], return_inverse=True)
            requests["payload"][has_body] = places
            extra = pack(self._world, [(payloads[k].sender, payloads[k].body) for k in used])
        return requests, targets, extra

    def _copies(self, rank: int, type: int, requests: Array, targets: Array, extra: Any) -> Array:
        requests["row"], requests["peer"] = -1, rank
        for gate, which in self._agents_in(requests, type):
            requests["target"][which] = rows = gate.rows_of(targets[which])
            assert (rows >= 0).all()
        if type == ADD:
            requests["column"] = self._addresses[requests["column"]]
        elif type == CLAIM:
            extra["theirs"] = self._addresses[extra["theirs"]]
            requests["effects"] += docket.add_effects(self._turn, extra)
            requests["inward"] = 0
        elif type == SEND:
            payloads = docket.payloads_of(self._turn)
            requests["payload"][requests["payload"] >= 0] += len(payloads)
            payloads += [Message(*letter) for letter in unpack(self._world, extra)]
        return requests

    def agree(self, type: int) -> None:
        """A request that has failed at one end has failed at the other."""
        requests = docket.requests_of(self._turn, type)
        crossing = np.flatnonzero(requests["peer"] >= 0)
        names = requests["id"][crossing] + 1j * requests["number"][crossing]  # sortable pairs
        failed = requests["ok"][crossing] == 0
        verdicts = by_rank(requests["peer"][crossing[failed]]).items()
        came = self._network.swap({r: names[failed][k] for r, k in verdicts}, "agreeing")
        if came:
            requests["ok"][crossing[np.isin(names, np.concatenate(list(came.values())))]] = 0

    def number_young(self) -> list[int]:
        """By parent, and then by birth. This rank's requests are in that order."""
        if not self.expected[SPAWN]:
            return []
        parents, engine = docket.requests_of(self._turn, SPAWN)["id"].copy(), self._border.engine
        everybody = np.sort(np.concatenate(self._network.all(parents, "numbering the newborn")))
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
        """Every rank has a copy of each stock, and of each field that is whole."""
        engine, changes = self._border.engine, []
        stocks = {
            cohort.number: Gate(engine, cohort)
            for cohort in engine.cohorts
            if cohort.is_stock and cohort.number not in self._grounds
        }
        fields = {n: [f for f in t.fields if f.is_whole] for n, t in self._grounds.items()}
        if not stocks and not any(fields.values()):
            return
        for source in np.unique(requests["source"]).tolist():
            rows = np.unique(requests["target"][requests["source"] == source])
            if source in stocks:
                gate = stocks[source]
                changes.append((source, rows, {n: gate.array(n)[rows] for n in gate.cohort.fields}))
            elif fields.get(source):
                changes.append((source, rows, {f.name: f.flat[rows] for f in fields[source]}))
        for each in self._network.all(changes, "sharing stocks and fields"):
            for source, rows, values in each:
                if source in stocks:
                    stocks[source].overwrite(rows, values)
                for field in fields.get(source, ()):
                    field.flat[rows] = values[field.name]

    def _return_objects(self) -> None:
        """An object that was picked up as a ghost has come to its carrier only here."""
        places = {
            number: columns
            for number, gate in self._border.gates.items()
            if "carrier" in (columns := gate.cohort.columns("place"))
        }
        if not places:
            return
        parcels: dict[int, list[Any]] = {}
        claims = docket.requests_of(self._turn, CLAIM)
        claims = claims[(claims["ok"] > 0) & (claims["peer"] >= 0) & (claims["row"] >= 0)]
        claims = claims[claims["n_effects"] > 0]
        changed = docket.effects_of(self._turn)["theirs"][claims["effects"]]
        for number, columns in places.items():
            picked, gate = (
                claims[changed == docket.address_of(columns["carrier"])],
                self._border.gates[number],
            )
            for rank, which in by_rank(picked["peer"]).items():
                rows = picked["target"][which]
                values = {name: gate.array(name)[rows] for name in ["id", *columns]}
                parcels.setdefault(rank, []).append((number, values))
        for parcel in self._network.swap(parcels, "moving objects").values():
            for number, values in parcel:
                gate = self._border.gates[number]
                gate.overwrite(gate.rows_of(values.pop("id")), values)
