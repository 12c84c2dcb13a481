"""One space on ranks: who owns each place, when to cut anew, and how far its agents sense."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.cluster.gate import Gate
from swarmcore.cluster.layout import Array
from swarmcore.cluster.network import Network
from swarmcore.cluster.regions import Boxes, Keys, Parts, Regions
from swarmcore.model.engine import Engine
from swarmcore.spaces.cells import CellSpace
from swarmcore.spaces.graph import Graph
from swarmcore.spaces.grid import Grid
from swarmcore.spaces.ranges import Anywhere, Offsets

if TYPE_CHECKING:
    from swarmcore.cluster.fields import SpreadField

IMBALANCE = 1.1  # of the busiest rank's agents to the mean, beyond which the space is cut anew
LONGEST_REST = 64  # chances to cut that are let pass, while cutting does not help
SLACK = 1 + 1e-6  # more than any limit allows


class Territory:
    """Agents without a space are placed by their ids, and sense only along links."""

    def __init__(self, network: Network, space: Any) -> None:
        self.network, self.space = network, space
        self.gates: list[Gate] = []
        self.limits: dict[Gate, dict[str, Any]] = {}  # as each population was declared
        self.fields: list[SpreadField] = []
        self.settled_at: object = None  # the state of the world when all were last at home
        self._rest = self._resting = 0
        self.regions: Regions
        if space is None:
            self._keys, self.regions = ["id"], Boxes(network, [0], [2.0**63], False)
        elif isinstance(space, Graph):
            self._keys, self.regions = ["location_id"], Parts(network, space)
        elif isinstance(space, Grid):  # in runs of cells, so that a field's part is contiguous
            self._keys, self.regions = (
                ["location_id"],
                Boxes(network, [0], [len(space)], space.wrap),
            )
        else:
            self._keys = list("xyz"[: space.dims])
            self.regions = Boxes(network, space.origin, space.size, space.wrap)

    def keys(self, gate: Gate) -> Keys:
        return [gate.array(name) for name in self._keys]

    # Owners

    def strays(self) -> dict[Gate, tuple[Array, Array]]:
        """The rows that belong to other ranks, and those ranks, after any new cut."""
        strays, loads = self._count()
        self._resting = max(self._resting - 1, 0)
        if _is_uneven(loads) and not self._resting:
            self.regions.cut([self.keys(gate) for gate in self.gates])
            for field in self.fields:
                field.follow_cut()
            strays, loads = self._count()
            self._rest = min(2 * self._rest + 1, LONGEST_REST) if _is_uneven(loads) else 0
            self._resting = self._rest
        return strays

    def _count(self) -> tuple[dict[Gate, tuple[Array, Array]], Array]:
        strays, loads = {}, np.zeros(self.network.size, np.int64)
        for gate in self.gates:
            keys = self.keys(gate)
            rows = self.regions.outside(keys)
            strays[gate] = rows, self.regions.owners([key[rows] for key in keys])
            loads += np.bincount(strays[gate][1], minlength=len(loads))
            loads[self.network.rank] += len(keys[0]) - len(rows)
        return strays, self.network.sum(loads, "counting agents")

    # Ranges

    def sight(self, gate: Gate) -> float:
        """The longest among this rank's agents."""
        on_cells = isinstance(self.space, CellSpace)
        return self._range(gate, "perception") if on_cells else self._most(gate, "sight")

    def horizon(self, gate: Gate, engine: Engine, duration: float) -> float:
        """How far one of this rank's agents can sense anything in a turn."""
        far = max(self.sight(gate), self._most(gate, "message_range"))
        if isinstance(self.space, CellSpace):
            return max(far, self._range(gate, "mobility"))  # it can tell which cells are empty
        if not gate.cohort.habitat.solid:
            return far
        if duration < 0:
            tick = engine.clock.tick
            duration = (tick - gate.array("_woke").min(initial=tick)) * engine.clock.resolution
        speed = self._most(gate, "max_speed")
        step = speed if speed == math.inf else speed * duration
        return max(far, self._most(gate, "radius") + 2 * step)

    def _most(self, gate: Gate, limit: str) -> float:
        return _greatest(gate, self.limits[gate].get(limit) or 0)

    def _range(self, gate: Gate, limit: str) -> float:
        cells = self.space.range(self.limits[gate].get(limit))
        if isinstance(cells, Offsets):
            return max((sum(map(abs, offset)) for offset in cells.offsets), default=0)
        return math.inf if isinstance(cells, Anywhere) else _greatest(gate, cells.size)

    def reach(self, horizon: float) -> float:
        """How far ghosts must come from, in the unit of the regions."""
        if isinstance(self.space, CellSpace):
            hops = math.floor(horizon) if horizon < len(self.space) else math.inf
            line = math.prod(self.space.shape[1:])  # on a grid, ids from one line to the next
            return hops if isinstance(self.space, Graph) else (hops + 1) * line
        return horizon + max(self._most(gate, "radius") for gate in self.gates) * SLACK

    def ghosts(self, reach: float) -> dict[Gate, dict[int, Array]]:
        """The rows that each other rank needs."""
        if self.space is None:
            return {}
        self.regions.prepare(reach)
        return {gate: self.regions.near(self.keys(gate), reach) for gate in self.gates}


def _greatest(gate: Gate, limit: float | str) -> float:
    return float(np.fmax.reduce(gate.array(limit), initial=0) if isinstance(limit, str) else limit)


def _is_uneven(loads: Array) -> bool:
    return bool(loads.max() > max(IMBALANCE * loads.mean(), math.ceil(loads.mean())))
