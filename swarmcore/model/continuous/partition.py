"""How continuous space is shared among ranks: in boxes, with ghosts as far as bodies can meet."""

import math

from swarmcore.cluster.communicator import Communicator
from swarmcore.cluster.partition import SLACK, BoxPartition
from swarmcore.cluster.shard import Shard
from swarmcore.spaces.continuous.space import ContinuousSpace


class ContinuousPartition(BoxPartition):
    def __init__(self, comm: Communicator, space: ContinuousSpace) -> None:
        super().__init__(comm, "xyz"[: space.dims], space.origin, space.size, space.wrap)

    def turn_range(self, shard: Shard, duration: float) -> float:
        far = super().turn_range(shard, duration)
        if not shard.population.index.solid:
            return far
        if duration < 0:  # self-timed agents, each with the time since its last turn
            clock = shard.engine.clock
            earliest = shard.array("_woke").min(initial=clock.tick)
            duration = (clock.tick - earliest) * clock.resolution
        speed = shard.greatest("max_speed")
        step = speed if speed == math.inf else speed * duration
        return max(far, shard.greatest("radius") + 2 * step)

    def reach(self, turn_range: float, shards: list[Shard]) -> float:
        return turn_range + max(shard.greatest("radius") for shard in shards) * SLACK
