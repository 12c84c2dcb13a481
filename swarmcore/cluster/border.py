"""One world on ranks: the world's code runs on all of them, and each holds its share of agents.

A phase brings agents to the ranks that own their places, copies in the ghosts that they can sense,
runs the turns, and commits with the other ranks. Ghosts last for that phase alone.
"""

import contextlib
import copy
import itertools
import time
from collections.abc import Callable, Iterator
from functools import cached_property, wraps
from typing import Any, NoReturn, TypeVar

import numpy as np

from swarmcore.cluster import docket
from swarmcore.cluster.courier import Courier
from swarmcore.cluster.ends import END, change_ends, link_counts
from swarmcore.cluster.fields import SpreadField
from swarmcore.cluster.gate import Gate
from swarmcore.cluster.layout import Array
from swarmcore.cluster.links import SpreadLinks, linked_ghosts
from swarmcore.cluster.migration import migrate, pack, unpack
from swarmcore.cluster.network import Network, error_in, report_of
from swarmcore.cluster.roster import SpreadRoster, SpreadScan
from swarmcore.cluster.shares import own_entries
from swarmcore.cluster.territory import SLACK, Territory
from swarmcore.cluster.vigil import Diverged, Vigil, refusal
from swarmcore.model.agent import BatchAgent
from swarmcore.model.border import Border
from swarmcore.model.engine import Cohort, Engine
from swarmcore.model.ground import Ground
from swarmcore.model.mail import Message
from swarmcore.model.offer import Offer
from swarmcore.model.turn import Turn

F = TypeVar("F", bound=Callable[..., Any])


def timed(method: F) -> F:
    """Count its time, other than in MPI, as the border's."""

    @wraps(method)
    def counted(self: "ClusterBorder", *args: Any) -> Any:
        traffic = self.network.traffic
        began = time.perf_counter() - traffic.wait_seconds - traffic.border_seconds
        try:
            return method(self, *args)
        finally:
            traffic.border_seconds = time.perf_counter() - traffic.wait_seconds - began

    return counted  # type: ignore[return-value]


class ClusterBorder(Border):
    engine: Engine

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.network = network
        self.gates: dict[int, Gate] = {}  # by the number of the cohort
        self.rosters: dict[int, SpreadRoster] = {}
        self.ghost_owners: dict[Gate, Array] = {}
        self.link_counts: list[int] = []  # by layer, on all ranks
        self.migrations = 0
        self._territories: dict[object, Territory] = {}
        self._synced: dict[int, tuple[int, int]] = {}  # each cohort's changes and deaths
        self._in_flight = 0  # delayed messages of the acting cohort that all ranks know
        self._postponed: list[tuple[Any, ...]] = []  # this rank's calls of the world's methods
        self._calls: list[tuple[Any, ...]] = []  # those of all ranks
        self._acting: Cohort | None = None
        self._refused: Exception | None = None
        self._courier: Courier

    def start(self, engine: Engine) -> None:
        self.engine = engine

    @cached_property
    def vigil(self) -> Vigil:
        return Vigil(self.engine.world)

    def territory(self, space: object) -> Territory:
        if space not in self._territories:
            self._territories[space] = Territory(self.network, space)
        return self._territories[space]

    def replace_space(self, old: Any, new: Any) -> None:
        before, after = self._territories.pop(old), self.territory(new)
        after.gates, after.limits = before.gates, before.limits
        for gate in after.gates:
            self.rosters[gate.cohort.number].territory = after

    def refuse(self, reason: str, remedy: str) -> NoReturn:
        raise refusal(self.engine.world, reason, remedy)

    # Parts

    def roster(self, offer: Offer, order: str) -> Any:
        cohort = offer.cohort
        self._check_order(cohort, order)
        gate = self.gates[cohort.number] = Gate(self.engine, cohort)
        territory = self.territory(cohort.habitat.space)
        territory.gates.append(gate)
        territory.limits[gate], self._synced[cohort.number] = offer.limits, (0, 0)
        self.rosters[cohort.number] = SpreadRoster(self, gate, territory)
        return self.rosters[cohort.number]

    def _check_order(self, cohort: Cohort, order: str) -> None:
        if order != "together":
            self.refuse(
                f"{cohort.name!r} acts {order}, so each turn waits for the one before",
                "use the order 'together' (often --set order=together)",
            )

    def field(self, ground: Ground, name: str, dtype: type, visible: bool) -> SpreadField:
        field = SpreadField(ground, name, dtype, visible)
        field.join(self.territory(ground.space), self.engine)
        return field

    def links(self, engine: Engine, name: str, directed: bool) -> SpreadLinks:
        links = SpreadLinks(engine, name, directed)
        links.border = self
        return links

    def scan(self, scan: Any, roster: Any) -> Any:
        return SpreadScan(scan, roster)

    # Agents and ghosts

    @timed
    def bring_home(self, territory: Territory) -> None:
        self.engine.check_idle()
        state = self.engine.phases, [gate.cohort.changes for gate in territory.gates]
        if territory.settled_at != state:
            migrate(self.engine.world, self.vigil, territory)
            territory.settled_at = state
            self.migrations += 1
            self.sync()

    def ready(self) -> None:
        for territory in self._territories.values():
            self.bring_home(territory)
        self.check_alike()

    @contextlib.contextmanager
    def haunted(self, territory: Territory, horizon: float) -> Iterator[None]:
        """With ghosts as far as the farthest that any rank gives."""
        try:
            self._summon(territory, max(self.network.all(horizon, "looking around")), None)
            yield
        finally:
            self._dismiss()

    @timed
    def _summon(self, territory: Territory, horizon: float, acting: Gate | None) -> None:
        for gate in self.gates.values():
            gate.settle()
        self.engine.horizon = horizon * SLACK
        reach = territory.reach(self.engine.horizon)
        wanted = territory.ghosts(reach)
        if acting is not None and any(self.link_counts):
            for gate, more in linked_ghosts(self.network, [*self.gates.values()], acting).items():
                near = wanted.setdefault(gate, {})
                near |= {r: np.union1d(rows, near.get(r, rows)) for r, rows in more.items()}
        parcels: dict[int, dict[object, Any]] = {}
        for gate, near in wanted.items():
            shown = [
                n for n, column in gate.cohort.columns("place", "state").items() if column.visible
            ]
            for rank, rows in near.items():
                if len(rows):
                    columns = {name: gate.array(name)[rows] for name in ("id", "_kind", *shown)}
                    parcels.setdefault(rank, {})[gate.cohort.number] = columns
        for field in territory.fields:
            for rank, pieces in field.ghosts(reach).items():
                parcels.setdefault(rank, {})[field.name] = pieces
        came = self.network.swap(parcels, "sending ghosts")
        for field, parcel in itertools.product(territory.fields, came.values()):
            field.take(parcel.get(field.name, []))
        for number, gate in self.gates.items():
            if parts := {rank: each[number] for rank, each in came.items() if number in each}:
                first = next(iter(parts.values()))
                gate.arrive(
                    {n: np.concatenate([p[n] for p in parts.values()]) for n in first}, True
                )
                counts = [len(part["id"]) for part in parts.values()]
                self.ghost_owners[gate] = np.repeat(list(parts), counts)

    @timed
    def _dismiss(self) -> None:
        self.engine.horizon = np.inf
        while self.ghost_owners:
            self.ghost_owners.popitem()[0].dismiss_ghosts()

    @timed
    def sync(self) -> None:
        """After agents or links have come or gone: make the counts those of the whole run."""
        cohorts, bonds = [gate.cohort for gate in self.gates.values()], self.engine.bonds
        news = [
            (len(c), c.changes - self._synced[c.number][0], c.deaths - self._synced[c.number][1])
            for c in cohorts
        ]
        told = self.network.all((news, link_counts(bonds), bonds.severed), "counting changes")
        for k, cohort in enumerate(cohorts):
            count, changes, deaths = map(sum, zip(*(each[0][k] for each in told), strict=True))
            before = self._synced[cohort.number]
            self._synced[cohort.number] = before[0] + changes, before[1] + deaths
            cohort.changes, cohort.deaths = self._synced[cohort.number]
            cohort.habitat.abroad = count - len(cohort)
        counts = [each[1] for each in told]
        if severed := [end for each in told for end in each[2]]:
            bonds.severed.clear()
            change_ends(bonds, np.array(severed, END), True)
            counts = self.network.all(link_counts(bonds), "counting links")
        self.link_counts = list(map(sum, zip(*counts, strict=True)))

    # A phase, in the order of its calls

    def before_phase(self, cohort: Cohort, order: str, mask: Any) -> Any:
        self._check_order(cohort, order)
        for kind in cohort.kinds:
            if issubclass(kind.cls, BatchAgent) and not kind.cls.independent:
                self.refuse(
                    f"the batch agent {kind.cls.__name__} would see only one rank's agents",
                    "set `independent = True` on it if each agent's choice follows from its own "
                    "entries alone",
                )
        self.bring_home(self.territory(cohort.habitat.space))
        self.gates[cohort.number].sort()
        self.vigil.gather_kept(cohort)
        return None if mask is None else own_entries(mask, self.rosters[cohort.number].layout)

    def open_phase(self, cohort: Cohort, acting: int, duration: float) -> int:
        """Returns how many take a turn, on all ranks."""
        gate, territory = self.gates[cohort.number], self.territory(cohort.habitat.space)
        mine = acting, territory.horizon(gate, self.engine, duration)
        counts, horizons = zip(*self.network.all(mine, "opening a phase"), strict=True)
        self._summon(territory, max(horizons), gate)
        self._acting, self._in_flight, self._refused = cohort, len(cohort.flying), None
        docket.take_strayed(self.engine)
        self.vigil.begin(cohort)
        self.network.forbid = self._forbid
        return int(sum(counts))

    def _forbid(self) -> None:
        self._refused = refusal(
            self.engine.world,
            "an action uses an array with an entry for every agent or cell",
            "use `me`, or keep the array as an attribute of the world itself",
        )
        raise self._refused

    def lend_world(self) -> None:
        self.vigil.lend_world()

    def postpones(self, method: str, /, *args: Any, **options: Any) -> bool:
        if self.network.forbid is not None and self._acting is not None:
            if any(issubclass(kind.cls, BatchAgent) for kind in self._acting.kinds):
                reason = f"a batch's action would {method} once on each rank"
                self._refused = refusal(self.engine.world, reason, f"{method} from step()")
            call = copy.deepcopy((args, options))
            self._postponed.append((docket.acting_id(self.engine), method, *call))
        return self.network.forbid is not None

    @timed
    def decided(self, turn: Turn, error: Exception | None) -> bool:
        """Returns whether any rank has requests. Of all that failed, the lowest id is raised."""
        self.network.forbid = None
        culprit = getattr(error, "agent_id", None)
        culprit = self.engine.blamed if culprit is None else culprit
        if strayed := docket.take_strayed(self.engine):
            remedy = "keep to a range or to links that cover it"
            self._refused = refusal(self.engine.world, strayed, remedy)
        self._refused = self._refused or self.vigil.end()
        if self._refused is not None:
            error, culprit, self._refused = self._refused, -1, None
        failure = (
            None
            if error is None
            else (culprit, self.network.rank, report_of(error, self.network.rank))
        )
        mine = failure, docket.counts_of(turn), bool(self._postponed)
        failures, counts, postponed = zip(*self.network.all(mine, "ending turns"), strict=True)
        if any(postponed):
            self._calls, self._postponed = self.merged(self._postponed), []
        if any(failures):
            _, rank, report = min(filter(None, failures), key=lambda failure: failure[:2])
            raise self.network.known_to_all(
                error if error and rank == self.network.rank else error_in(report)
            )
        expected = list(map(sum, zip(*counts, strict=True)))
        if any(expected) or self._acting is None:
            self._courier = Courier(self, turn, expected)
        if expected[docket.SPAWN]:
            self.rosters[docket.cohort_of(turn).number].check_births()
        return any(expected)

    @timed
    def forward(self, turn: Turn, type: int) -> bool:
        return self._courier.forward(type)

    @timed
    def agree(self, turn: Turn, type: int) -> None:
        self._courier.agree(type)

    @timed
    def number_young(self, turn: Turn) -> list[int]:
        return self._courier.number_young()

    @timed
    def committed(self, turn: Turn) -> None:
        self._courier.finish()
        cohort = self._acting
        if cohort is not None and cohort.message_delay and self._courier.expected[docket.SEND]:
            # Every rank keeps each delayed message, and delivers it if the receiver is there.
            sent = [cohort.flying.pop() for _ in range(len(cohort.flying) - self._in_flight)]
            for *address, sender, body in self.merged(
                [(*a, m.sender, m.body) for *a, m in sent[::-1]]
            ):
                cohort.flying.append((*address, Message(sender, body)))

    def after_phase(self) -> None:
        self.network.forbid = self._acting = None
        self._dismiss()
        calls, self._calls = self._calls, []
        if self.engine.failure is None:
            self.sync()
        for _, method, args, options in calls:
            getattr(self.engine.world, method)(*args, **options)

    def earliest(self, tick: int) -> int:
        return min((t for t in self.network.all(tick, "the next wake") if t >= 0), default=-1)

    # State

    def merged(self, items: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        world = self.engine.world
        parts = self.network.all(pack(world, items) if items else None, "gathering objects")
        every = (item for part in parts if part for item in unpack(world, part))
        return sorted(every, key=lambda item: item[0])

    def check_alike(self, digest: str | None = None) -> None:
        prints = self.vigil.prints(self.vigil.attributes(), False) | {"its state": digest or ""}
        first, *others = self.network.all(prints, "comparing worlds")
        for name in dict.fromkeys(itertools.chain(first, *others)):
            if any(other.get(name) != first.get(name) for other in others):
                remedy = "draw only from the world's own `random`, and never loop over a set"
                raise refusal(self.engine.world, f"{name} differs between them", remedy, Diverged)
