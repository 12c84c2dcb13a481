"""The adapter for populations without a space. In the picture, their links decide their places."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.canvas import Bounds, Shape
from swarmcore.canvas.geometry import Axes
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.pool import Pool
from swarmcore.model.agents.batch import BatchSenses
from swarmcore.model.agents.link_senses import LinkSenses
from swarmcore.model.compiled import CompiledLinkActions
from swarmcore.model.painting import graph_layout
from swarmcore.model.painting.columns import Columns
from swarmcore.model.painting.links import MOST_LINKS
from swarmcore.model.painting.panels import Panel, beside_others
from swarmcore.model.space_adapter import SpaceAdapter
from swarmcore.model.space_index import SpaceIndex
from swarmcore.model.table import Table

if TYPE_CHECKING:
    from swarmcore.model.context import WorldContext


class NoSpace(SpaceAdapter[None]):
    description = "no space"
    senses = LinkSenses, BatchSenses, CompiledLinkActions
    _panel: Panel

    def __init__(self, space: None, context: "WorldContext") -> None:
        super().__init__(space, context)
        self.has_coordinates = False
        # Of the latest layout: its agents (ascending), links and places, and a summary to compare.
        self._ids = np.empty(0, np.int64)
        self._edges = np.empty((0, 2), np.intp)
        self._places = np.empty(0, complex)
        self._seen: object = None

    def new_index(self, table: Table, pool: Pool, **limits: Any) -> SpaceIndex:
        for name in limits:
            raise InputError(f"{name} needs a space; give the population one, or leave {name} out")
        return SpaceIndex(table, pool)

    def bounds(self) -> Bounds:
        return self._lay_out().bounds

    def points(self, columns: Any) -> Axes:
        x, y = self._lay_out().nodes
        rows = np.searchsorted(self._ids, columns["id"])
        return Axes(x[rows], y[rows])

    def agent_size(self, shape: Shape) -> float:
        return self._lay_out().agent_size

    def _lay_out(self) -> Panel:
        """After agents or links have changed, those who remain start from where they were."""
        loose, layers = self.populations, self.context.links
        large = sum(map(len, layers)) > MOST_LINKS
        tables = [] if large else [layer.table() for layer in layers]
        seen = (
            [(len(p), int(Columns(p)["id"].sum())) for p in loose],
            [(table["source"].tobytes(), table["target"].tobytes()) for table in tables],
        )
        if seen == self._seen:
            return self._panel
        tables = [layer.table() for layer in layers] if large else tables
        ids = np.sort(np.concatenate([p.ids for p in loose]))
        ends = np.concatenate(
            [np.empty((0, 2), np.int64), *(np.c_[t["source"], t["target"]] for t in tables)]
        )
        edges = np.searchsorted(ids, ends[np.isin(ends, ids).all(axis=1)])
        known = np.isin(ids, self._ids)
        if 0 < len(edges) <= 2 * len(self._edges) and known.mean() > 0.5:
            places: Any = np.exp(2.4j * ids) * math.sqrt(len(ids))
            places[known] = self._places[np.searchsorted(self._ids, ids[known])]
            for new, old in (edges.T, edges.T[::-1]):
                joins = ~known[new] & known[old]
                places[new[joins]] = places[old[joins]] + np.exp(2.4j * ids[new[joins]])
            places = graph_layout.relax(places, edges, 2 if large else 6, 0.7)
        else:
            places = graph_layout.lay_out(len(ids), edges)
        self._ids, self._edges, self._places, self._seen = ids, edges, places, seen
        self._panel = beside_others(self, places)
        return self._panel
