"""One world on ranks: the world's code runs on all of them, and each holds a part of the agents.

A phase brings agents to the ranks that own their places, copies in the ghosts that they can sense,
runs the turns, and commits with the other ranks. `model/transport.pyx` describes each method.
"""

import copy
import itertools
from typing import Any

from swarmcore.cluster import request_records
from swarmcore.cluster.communicator import Communicator, error_in, report_of
from swarmcore.cluster.distributed_array import own_entries
from swarmcore.cluster.domain import Domain
from swarmcore.cluster.ghosts import drop_ghosts, send_ghosts
from swarmcore.cluster.links import DistributedLinks
from swarmcore.cluster.local_world import LocalWorld, timed
from swarmcore.cluster.packing import pack, unpack
from swarmcore.cluster.population_store import DistributedStore, DistributedTravellerTable
from swarmcore.cluster.request_exchange import RequestExchange
from swarmcore.cluster.shard import Shard
from swarmcore.cluster.shared_state_check import Diverged, refusal
from swarmcore.model.agents.agent import BatchAgent
from swarmcore.model.engine import Engine, PopulationData
from swarmcore.model.phase.messages import Message
from swarmcore.model.population.store import PopulationStore
from swarmcore.model.transport import Transport
from swarmcore.model.turn import Turn


class MpiTransport(Transport):
    def start(self, engine: Engine) -> None:
        assert isinstance(self.ranks, Communicator)
        self.comm, self.engine, self.local = self.ranks, engine, LocalWorld(self.ranks, engine)
        self.comm.operands.take()  # what an earlier simulation has left
        self.stores: dict[int, DistributedStore] = {}  # by the number of the population
        self._known_in_flight = 0  # delayed messages of the acting population that all ranks know
        self._postponed: list[tuple[Any, ...]] = []  # this rank's calls of the world's methods
        self._calls: list[tuple[Any, ...]] = []  # those of all ranks
        self._acting: PopulationData | None = None
        self._refused: Exception | None = None
        self._exchange: RequestExchange

    def store(self, local: PopulationStore, limits: dict[str, Any], order: str) -> Any:
        self._check_order(local.population, order)
        self.local.add(shard := Shard(self.engine, local.population, limits))
        self.stores[local.population.number] = DistributedStore(self.local, shard, local)
        return self.stores[local.population.number]

    def _check_order(self, population: PopulationData, order: str) -> None:
        if order != "together":
            self.local.refuse(
                f"{population.name!r} acts {order}, so each turn waits for the one before",
                "use the order 'together' (often --set order=together)",
            )

    def links_class(self, local: type) -> type[DistributedLinks]:
        return DistributedLinks

    def traveller_table(self, local: Any, store: Any) -> Any:
        return DistributedTravellerTable(local, store)

    def domain(self, adapter: Any) -> Domain:
        return self.local.domain(adapter)

    def ready(self) -> None:
        for domain in self.local.domains.values():
            self.local.migrate_all(domain)
        self.check_alike()

    # A phase, in the order of its calls

    def before_phase(self, population: PopulationData, order: str, mask: Any) -> Any:
        self._check_order(population, order)
        for kind in population.acting_kinds:
            if issubclass(kind.cls, BatchAgent) and not kind.cls.independent:
                self.local.refuse(
                    f"the batch agent {kind.cls.__name__} would see only one rank's agents",
                    "set `independent = True` on it if each agent's choice follows from its own "
                    "entries alone",
                )
        self.local.migrate_all(self.local.domain(population.index.adapter))
        self.local.shards[population.number].sort()
        self.local.state_check.gather_world_arrays(population)
        return None if mask is None else own_entries(mask, self.stores[population.number].layout)

    def sort_rows(self, population: PopulationData, lookers: int, grain: int) -> None:
        """before_phase() has done it, since an index would not outlast the ghosts' arrival."""

    def keep_rows(self, rows: Any) -> Any:
        return rows.copy()

    def open_phase(self, population: PopulationData, acting: int, time: float) -> int:
        shard = self.local.shards[population.number]
        domain = self.local.domain(population.index.adapter)
        mine = acting, domain.partition.turn_range(shard, time)
        counts, ghost_ranges = zip(*self.comm.all(mine, "opening a phase"), strict=True)
        send_ghosts(self.local, domain, max(ghost_ranges), shard)
        self._acting, self._refused = population, None
        self._known_in_flight = len(population.in_flight)
        request_records.take_unservable(self.engine)
        self.local.state_check.begin(population)
        if self.engine.rule is not None:  # it may be a method of the world, or close over it
            self.lend_world()
        self.comm.forbid = self._forbid
        return int(sum(counts))

    def _forbid(self) -> None:
        self._refused = refusal(
            self.engine.world,
            "an action uses an array with an entry for every agent or cell",
            "use `me`, or keep the array as an attribute of the world itself",
        )
        raise self._refused

    def lend_world(self) -> None:
        self.local.state_check.lend_world()

    def sees_everybody(self, use: str) -> bool:
        self._refused = self._refused or self._too_far(f"a turn used {use}")
        return False

    def _too_far(self, reason: str) -> Exception:
        return refusal(self.engine.world, reason, "keep to a range or to links that cover it")

    def postpones(self, method: str, /, *args: Any, **options: Any) -> bool:
        if self.comm.forbid is not None and self._acting is not None:
            if any(issubclass(kind.cls, BatchAgent) for kind in self._acting.acting_kinds):
                reason = f"a batch's action would {method} once on each rank"
                self._refused = refusal(self.engine.world, reason, f"{method} from step()")
            call = copy.deepcopy((args, options))
            self._postponed.append((request_records.acting_id(self.engine), method, *call))
        return self.comm.forbid is not None

    @timed
    def decided(self, turn: Turn, error: Exception | None, has_requests: bool) -> bool:
        """If agents have failed, the error of the lowest id is raised on every rank."""
        self.comm.forbid = None
        failed_id = getattr(error, "agent_id", None)
        failed_id = self.engine.failed_id if failed_id is None else failed_id
        if unservable := request_records.take_unservable(self.engine):
            self._refused = self._too_far(unservable)
        self._refused = self._refused or self.local.state_check.end()
        if self._refused is not None:
            error, failed_id, self._refused = self._refused, -1, None
        own_rank = self.comm.rank
        failure = None if error is None else (failed_id, own_rank, report_of(error, own_rank))
        mine = failure, request_records.counts_of(turn), bool(self._postponed)
        failures, counts, postponed = zip(*self.comm.all(mine, "ending turns"), strict=True)
        if any(postponed):
            self._calls, self._postponed = self.merged(self._postponed), []
        if any(failures):
            _, rank, report = min(filter(None, failures), key=lambda failure: failure[:2])
            raise self.comm.known_to_all(error if error and rank == own_rank else error_in(report))
        expected = list(map(sum, zip(*counts, strict=True)))
        if any(expected) or self._acting is None:
            self._exchange = RequestExchange(self.local, turn, expected)
        if expected[request_records.SPAWN]:
            self.stores[request_records.population_of(turn).number].check_births()
        return any(expected)

    @timed
    def forward(self, turn: Turn, type: int) -> bool:
        return self._exchange.forward(type)

    @timed
    def agree(self, turn: Turn, type: int) -> None:
        self._exchange.agree(type)

    @timed
    def number_young(self, turn: Turn) -> list[int]:
        return self._exchange.number_young()

    @timed
    def committed(self, turn: Turn) -> None:
        self._exchange.finish()
        acting, sends = self._acting, self._exchange.expected[request_records.SEND]
        if acting is None or not (acting.message_delay and sends):
            return
        # Every rank keeps each delayed message, and delivers it if the receiver is there.
        in_flight = acting.in_flight
        sent = [in_flight.pop() for _ in range(len(in_flight) - self._known_in_flight)]
        plain = [(*address, message.sender, message.body) for *address, message in reversed(sent)]
        for *address, sender, body in self.merged(plain):
            in_flight.append((*address, Message(sender, body)))

    def raise_everywhere(self, error: Exception) -> None:
        raise self.comm.known_to_all(error)

    def after_phase(self) -> None:
        self.comm.forbid = self._acting = None
        drop_ghosts(self.local)
        calls, self._calls = self._calls, []
        if self.engine.failure is None:
            self.local.sync()
        for _, method, args, options in calls:
            getattr(self.engine.world, method)(*args, **options)

    def earliest(self, tick: int) -> int:
        return min((t for t in self.comm.all(tick, "the next wake") if t >= 0), default=-1)

    # State

    def merged(self, items: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        world = self.engine.world
        parts = self.comm.all(pack(world, items) if items else None, "gathering objects")
        every = (item for part in parts if part for item in unpack(world, part))
        return sorted(every, key=lambda item: item[0])

    def check_alike(self, digest: str | None = None) -> None:
        check = self.local.state_check
        fingerprints = check.fingerprints(check.attributes(), False) | {"its state": digest or ""}
        fingerprints |= self.comm.operands.take()
        mine = fingerprints, check.outside_state(surely=digest is not None)
        (first, *others), outside = zip(*self.comm.all(mine, "comparing worlds"), strict=True)
        known: dict[Any, str] = {}
        differing = [
            which[0]
            for digests in outside
            for which, found in digests.items()
            if known.setdefault(which, found) != found
        ]
        for name in dict.fromkeys(itertools.chain(first, *others)):
            if any(other.get(name) != first.get(name) for other in others):
                differing.append(name)
        if differing:
            remedy = (
                "draw only from the world's own `random`, never loop over a set or read the wall "
                "clock, and keep what agents change in columns"
            )
            reason = f"{differing[0]} differs between them"
            raise refusal(self.engine.world, reason, remedy, Diverged)
