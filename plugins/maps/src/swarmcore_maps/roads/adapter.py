"""Roads, as the engine uses them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore.adapters import Bounds, Shape
from swarmcore_maps.atlas import atlas_of
from swarmcore_maps.roads.columns import EdgeField
from swarmcore_maps.roads.index import RoadIndex
from swarmcore_maps.roads.place import SPOT, Place
from swarmcore_maps.roads.senses import RoadSenses
from swarmcore_maps.roads.space import Roads

MARGIN = 0.03  # of the longer side, round the roads in the picture
FEW_ROADS = 20_000  # are painted with wider lines


class RoadsAdapter(sc.SpaceAdapter[Roads]):
    description = "a road network"
    senses = RoadSenses, *sc.SpaceAdapter.senses[1:]
    has_fields_on_top = True

    def new_index(self, table: Any, pool: Any, **limits: Any) -> RoadIndex:
        if self.space.context is not self.context:
            raise sc.InputError(f"{self.space!r} is not this world's; make it in setup()")
        self.space.indexes.append(RoadIndex(table, pool, self.space, self.space.traffic, **limits))
        return self.space.indexes[-1]

    def add_field(self, name: str, dtype: type, visible: bool) -> EdgeField:
        return self.space.new_field(name, dtype, visible)

    def table_columns(self, has: Callable[[str], bool]) -> list[str]:
        return ["edge", "along"] if has("edge") or has("along") else ["x", "y"]

    def table_places(self, names: list[str], values: Any) -> Any:
        if [name.casefold() for name in names] != ["edge", "along"]:
            return values
        spots = np.empty(len(values), SPOT)
        spots["edge"], spots["along"] = self.space.geometry.places(Place(*values.T))
        return spots

    def translation(self) -> Any:
        from swarmcore_maps.roads.translation import TRANSLATION

        return TRANSLATION

    # The picture

    def bounds(self) -> Bounds:
        left, bottom, right, top = self.space.bounds
        margin = MARGIN * max(right - left, top - bottom) or 1
        return left - margin, bottom - margin, right + margin, top + margin

    def points(self, columns: Any) -> Any:
        """Agents on a two-way road keep to its right, so that both directions show."""
        edges = columns["edge"]
        x, y, dx, dy = self.space.geometry.network.located(edges, columns["along"]).T
        aside = 0.3 * self.agent_size("disc") * (self.space["twin"][edges] >= 0)
        aside /= np.maximum(np.hypot(dx, dy), 1e-300)
        return x + aside * dy, y - aside * dx

    def agent_size(self, shape: Shape) -> float:
        left, bottom, right, top = self.bounds()
        count = 2 ** math.ceil(math.log2(max(sum(map(len, self.populations)), 1)))
        side = max(right - left, top - bottom)
        return min(side / 70, max(self.space.length / count / 3, side / 140))

    def paint(self, canvas: sc.Canvas) -> None:
        width = 1.5 if len(self.space.map.lengths) <= FEW_ROADS else 0.7
        canvas.lines(self.space.geometry.segments[0], "wall", width)
        atlas_of(self.context).paint_scale_bar(canvas, self)

    def painted_fields(self) -> list[EdgeField]:
        """The world's first field of its own, and over that the closed roads."""
        fields, columns = super().painted_fields(), self.space.traffic.columns
        own = [each for each in fields if each not in (columns["speed"], columns["closed"])]
        return own[:1] + [each for each in fields if each is columns["closed"]]

    def paint_field(self, canvas: sc.Canvas, field: EdgeField) -> None:
        name = field.name.rpartition(".")[2]
        if field.cls is bool:
            color = "bad" if name == "closed" else "warn"
            segments, roads = self.space.geometry.segments
            canvas.lines(segments[np.isin(roads, self.space.map.road[field.values])], color, 2)
            if field.values.any():
                canvas.legend("roads", {name: color})
        else:
            self.space.paint(canvas, field.values, label=name)

    def paint_range(self, canvas: sc.Canvas, member: sc.Member, limits: Mapping[str, Any]) -> None:
        """Its sight as the crow flies, and the rest of its route."""
        sight = limits.get("sight") or 0
        sight = getattr(member, sight) if isinstance(sight, str) else sight
        if 0 < sight < math.inf:
            turns = np.linspace(0, math.tau, 90)
            ring = np.add(member.position, sight * np.c_[np.cos(turns), np.sin(turns)])
            canvas.lines(ring, "accent", 1.5)
        try:
            route = self.space.route_of(member)
        except sc.StateError:  # a replay has no routes
            return
        if route is not None:
            segments, roads = self.space.geometry.segments
            canvas.lines(segments[np.isin(roads, self.space.map.road[route.edges])], "accent", 3)
