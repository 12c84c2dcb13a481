"""An evacuation by road, as water rises over a raster."""

import math
from typing import Literal

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.parameters import RasterFile, RoadFile
from swarmcore_maps.files.pieces import components
from swarmcore_maps.files.road_columns import bridges_of
from swarmcore_maps.layers import Floats
from swarmcore_maps.rasters import Raster
from swarmcore_maps.roads.actions import RoadActions, RoadState
from swarmcore_maps.roads.space import Roads
from swarmcore_maps.worlds import town
from swarmcore_maps.worlds.congestion import Congestion

BLUES = ("#9fd0f5", "#4d9be6", "#1d4fb0")
STAGES = {
    "waiting": "faint",
    "leaving": "ink",
    "cut_off": "warn",
    "safe": "good",
    "caught": "#a21caf",
}


class Resident(RoadState):
    stage: Literal["waiting", "leaving", "cut_off", "safe", "caught"] = sc.visible("waiting")
    leaves_at: float = 0.0


class Evacuating(RoadActions[Resident]):
    """An agent has turns from when it sets out until it is safe or caught."""

    @property
    @sc.action
    def shelters(self, me: Resident) -> int:
        """As a goal: whichever shelter is nearest."""
        goal: int = me.world.any_shelter
        return goal

    @property
    @sc.action
    def depth(self, me: Resident) -> float:
        """Of the water where it stands."""
        return depth_at(me)


class Evacuee(sc.Agent[Evacuating]):
    """Takes the shortest way to a shelter, and looks for another when it finds that closed."""

    def update(self, actions: Evacuating) -> None:
        if not actions.has_route or actions.is_blocked:
            actions.plan(actions.shelters, by="length")
        actions.move()


def depth_at(me: Resident) -> float:
    """On a bridge, above its deck."""
    if me.road.on_bridge:
        return float(max(me.world.level - me.road.lowest, 0.0))
    return float(me.world.water.at(me.position, 0.0))


def take_stock(me: Resident) -> None:
    """What has become of somebody who is not yet safe."""
    if me.has_arrived and me.world.is_shelter[me.road.end if me.along else me.road.start]:
        me.stage = "safe"
    elif depth_at(me) > me.world.params.danger:
        me.stage = "caught"
    elif me.stage != "waiting":
        me.stage = "leaving" if me.has_route else "cut_off"
    elif me.now >= me.leaves_at:
        me.stage = "leaving"


class Flood(sc.World):
    """People leave for high ground by road, while rising water closes one road after another."""

    class Params(sc.Params):
        roads: RoadFile | None = sc.Field(None, description="A file of lines; else a made-up town")
        elevation: RasterFile | None = sc.Field(None, description="In m; else a made-up valley")
        size: int = sc.Field(20, ge=3, le=2000, description="Junctions along that town's side")
        shelters: int = sc.Field(4, ge=1, le=1000, description="At high junctions, far apart")
        level: float | None = sc.Field(None, description="At first, m; else the lowest road's")
        rise: float = sc.Field(6, ge=0, description="Of the water, m an hour")
        closing: float = sc.Field(0.3, ge=0, description="The depth that closes a road, m")
        danger: float = sc.Field(0.6, ge=0, description="The depth that catches a person, m")
        delay: float = sc.Field(900, ge=0, description="Time within which people set out, s")
        speed: float = sc.Field(1.34, gt=0, description="Of a person on an empty road, m/s")
        spacing: float = sc.Field(0.5, gt=0, description="Road for each in a jam, m; cars need 7")

    params: Params
    dt: float = 5.0
    default_until = 3600
    default_agents = {"evacuee": 3000}
    transient = ("congestion", "is_shelter", "cells", "heights")
    time_meaning = ("s", "Since the warning")
    metric_meanings = {
        "waiting": ("people", "Who have not set out"),
        "leaving": ("people", "On their way to a shelter"),
        "cut_off": ("people", "With no open way to a shelter"),
        "safe": ("people", "In a shelter"),
        "caught": ("people", "By deep water"),
        "level": ("m", "Of the water"),
        "closed_km": ("km", "Of road under water"),
    }

    def setup(self) -> None:
        self.make_map()
        roads, params = self.roads, self.params
        self.water = self.add_field("water", self.ground)
        self.people = self.add_population("people", Evacuating, roads, sight=50)
        self.congestion = Congestion(roads, params.speed, params.spacing)
        heights = self.ground.map.values.ravel()
        self.cells = self.once("cells", heights.argsort)  # lowest first; NaN sorts last
        self.heights, self.flooded = heights[self.cells], 0
        is_bridge = bridges_of(roads.map.columns, roads.edge_count)
        lowest = self.once("lowest", lambda: self.lowest_points(is_bridge))
        self.add_field("roads.on_bridge", roads, bool, is_bridge)
        self.add_field("roads.lowest", roads, float, lowest)
        self.level = lowest.min().item() if params.level is None else params.level
        self.is_shelter = self.once("shelters", self.choose_shelters)
        self.any_shelter = roads.add_goal(np.flatnonzero(self.is_shelter))

    def make_map(self) -> None:
        """What is not given is made up to fit what is."""
        params, size = self.params, self.params.size
        if params.roads is None and params.elevation is not None:
            self.ground = ground = Raster(self, params.elevation, name="elevation")
            streets = self.once("town", lambda: town.streets(size, ground.bounds, ground.crs))
            self.roads = Roads(self, streets)
            return
        self.roads = roads = Roads(
            self, params.roads or self.once("town", lambda: town.streets(size))
        )
        if params.roads is not None and params.elevation is None:
            self.announce("the heights are made up; give real ones as `elevation`")
        heights = params.elevation or self.once(
            "valley", lambda: town.valley(roads.bounds, roads.crs)
        )
        self.ground = Raster(self, heights, name="elevation")

    def lowest_points(self, is_bridge: np.ndarray) -> Floats:
        """Of each edge; infinity where the raster has no data."""
        places = self.roads.samples(self.ground.cell_size / 2)
        heights = self.ground.at(self.roads.points(places), math.inf)
        lowest = np.full(self.roads.edge_count, math.inf)
        np.minimum.at(lowest, places.edge, heights)
        lowest[is_bridge] = self.deck_heights(is_bridge)
        if np.isinf(lowest).all():
            raise sc.InputError(
                "the elevation has no data under any road; give two files of one place"
            )
        if unknown := np.isinf(lowest).sum():
            self.announce(f"{unknown:,} edges have no elevation, and never flood")
        return lowest

    def deck_heights(self, is_bridge: np.ndarray) -> Floats:
        """Of the edges of bridges. One of any number of lines is as high as its lowest foot."""
        ends, count = np.c_[self.roads["start"], self.roads["end"]], self.roads.node_count
        spans = ends[is_bridge]
        bridge = components(spans, count)
        is_foot = np.bincount(self.roads.map.ends.ravel(), minlength=count) == 1
        is_foot[ends[~is_bridge]] = True
        decks = np.full(count, math.inf)
        np.minimum.at(decks, bridge[is_foot], self.ground.at(self.roads.nodes[is_foot], math.inf))
        return np.asarray(decks[bridge[spans[:, 0]]])

    def choose_shelters(self) -> np.ndarray:
        """The highest junction; then, of the highest tenth, each that is furthest from the rest."""
        points, heights = self.roads.nodes, self.ground.at(self.roads.nodes, -math.inf)
        nodes = np.flatnonzero(self.roads.pieces.main_nodes)
        nodes = nodes[np.argsort(-heights[nodes], kind="stable")]
        nodes = nodes[: max(len(nodes) // 10, self.params.shelters)]
        gaps, is_shelter = np.full(len(nodes), math.inf), np.zeros(len(points), bool)
        for _ in range(self.params.shelters):
            is_shelter[chosen := nodes[gaps.argmax()]] = True
            gaps = np.minimum(gaps, np.hypot(*(points[nodes] - points[chosen]).T))
        return is_shelter

    def populate(self) -> None:
        super().populate()
        self.people["leaves_at"] = self.people.random.uniform(0, self.params.delay)
        self.spread_water()

    def spread_water(self) -> None:
        """Only the cells below its level change, unless a what-if has lowered that."""
        before, self.flooded = self.flooded, int(self.heights.searchsorted(self.level))
        if self.flooded < before:
            self.water.values = 0.0
        depths = self.level - self.heights[: self.flooded]
        self.water.values.ravel()[self.cells[: self.flooded]] = depths
        self.roads["closed"] = self.roads["lowest"] < self.level - self.params.closing

    def step(self) -> None:
        people, roads = self.people, self.roads
        self.level += self.params.rise * self.dt / 3600
        self.spread_water()
        stage = people["stage"]
        moving = stage == "leaving"
        load = roads.count(people, moving)
        roads["speed"] = self.congestion.speeds(load)
        people.act(where=moving | (stage == "cut_off"))
        stage = people["stage"]
        at_risk = (stage != "safe") & (stage != "caught")
        people.ask(take_stock, where=at_risk)
        if not at_risk.any():
            self.finish()

    def metrics(self) -> dict[str, float]:
        closed = self.roads["closed"] / (1 + (self.roads["twin"] >= 0))
        return {
            **{stage: self.people.count(self.people["stage"] == stage) for stage in STAGES},
            "level": self.level,
            "closed_km": sc.exact_sum(closed * self.roads["length"]) / 1000,
        }

    def paint_background(self, canvas: sc.Canvas) -> None:
        """The view is of the roads, however large the raster is."""
        super().paint_background(canvas)
        left, bottom, right, top = self.roads.bounds
        margin = 0.04 * max(right - left, top - bottom)
        canvas.view((left - margin, bottom - margin, right + margin, top + margin))

    def paint_field(self, canvas: sc.Canvas, field: sc.CellField) -> None:
        if field is self.water:
            depths = np.where(field.values > 0, field.values, np.nan)
            deepest = max(field.values.max(), self.params.danger, 0.1)
            canvas.heatmap(depths, self.ground.bounds, (0, deepest), BLUES, "water, m")
        elif field.name not in ("roads.on_bridge", "roads.lowest"):
            super().paint_field(canvas, field)

    def paint_space(self, canvas: sc.Canvas, space: object) -> None:
        super().paint_space(canvas, space)
        if space is self.roads:
            left, bottom, right, top = self.roads.bounds
            size = max(right - left, top - bottom) / 25
            canvas.markers(self.roads.map.nodes[self.is_shelter], size, "ink", "ring")

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="stage", categories=STAGES)
