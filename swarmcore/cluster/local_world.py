"""One rank's part of a world: its shards of the populations, and the domains that they are in."""

import time
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NoReturn, TypeVar

import numpy as np

from swarmcore.cluster.array_layout import Array
from swarmcore.cluster.communicator import Communicator
from swarmcore.cluster.domain import Domain
from swarmcore.cluster.migration import migrate
from swarmcore.cluster.partition import IdPartition
from swarmcore.cluster.shard import END, Shard, change_ends, link_counts
from swarmcore.cluster.shared_state_check import SharedStateCheck, refusal
from swarmcore.model.engine import Engine
from swarmcore.model.space_adapter import SpaceAdapter

F = TypeVar("F", bound=Callable[..., Any])


def timed(method: F) -> F:
    """Count its time, other than in MPI, as `border_seconds`."""

    @wraps(method)
    def counted(self: Any, *args: Any) -> Any:
        traffic = self.comm.traffic
        began = time.perf_counter() - traffic.wait_seconds - traffic.border_seconds
        try:
            return method(self, *args)
        finally:
            traffic.border_seconds = time.perf_counter() - traffic.wait_seconds - began

    return counted  # type: ignore[return-value]


class LocalWorld:
    def __init__(self, comm: Communicator, engine: Engine) -> None:
        self.comm, self.engine = comm, engine
        self.shards: dict[int, Shard] = {}  # by the number of the population
        self.domains: dict[SpaceAdapter[Any], Domain] = {}
        self.ghost_owners: dict[Shard, Array] = {}  # the rank of each ghost, while there are any
        self.link_counts: list[int] = []  # by layer, on all ranks
        self.migrations = 0
        self._synced: dict[int, tuple[int, int]] = {}  # each population's changes and deaths

    @cached_property
    def state_check(self) -> SharedStateCheck:
        return SharedStateCheck(self.engine.world)

    def refuse(self, reason: str, remedy: str) -> NoReturn:
        raise refusal(self.engine.world, reason, remedy)

    def domain(self, adapter: SpaceAdapter[Any]) -> Domain:
        if adapter not in self.domains:
            make = IdPartition if adapter.space is None else adapter.partition
            if (partition := make(self.comm)) is None:
                self.refuse(
                    f"its space {adapter.space!r:.80} cannot be partitioned",
                    f"give {type(adapter).__name__} a partition() method",
                )
            self.domains[adapter] = Domain(partition)
        return self.domains[adapter]

    def add(self, shard: Shard) -> None:
        self.shards[shard.population.number] = shard
        self.domain(shard.population.index.adapter).shards.append(shard)
        self._synced[shard.population.number] = 0, 0

    @timed
    def migrate_all(self, domain: Domain) -> None:
        """Bring the agents of a space to the ranks that own their places."""
        self.engine.check_idle()
        state = self.engine.phases, [shard.population.changes for shard in domain.shards]
        if domain.placed_at != state:
            migrate(self.engine.world, self.state_check, domain)
            domain.placed_at = state
            self.migrations += 1
            self.sync()

    @timed
    def sync(self) -> None:
        """After agents or links have come or gone: make the counts those of the whole run."""
        populations, links = [shard.population for shard in self.shards.values()], self.engine.links
        news = [
            (len(c), c.changes - self._synced[c.number][0], c.deaths - self._synced[c.number][1])
            for c in populations
        ]
        told = self.comm.all((news, link_counts(links), links.remote_cuts), "counting changes")
        for k, population in enumerate(populations):
            count, changes, deaths = map(sum, zip(*(each[0][k] for each in told), strict=True))
            before = self._synced[population.number]
            self._synced[population.number] = before[0] + changes, before[1] + deaths
            population.changes, population.deaths = self._synced[population.number]
            population.index.remote_count = count - len(population)
        counts = [each[1] for each in told]
        if remote_cuts := [end for each in told for end in each[2]]:
            links.remote_cuts.clear()
            change_ends(links, np.array(remote_cuts, END), True)
            counts = self.comm.all(link_counts(links), "counting links")
        self.link_counts = list(map(sum, zip(*counts, strict=True)))
