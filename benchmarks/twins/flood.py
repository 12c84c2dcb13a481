"""The `flood` of the maps plugin in Mesa, with NetworkX for routes and shapely for positions.

It is given the world's map and first state, so the two can be compared person by person. Everybody
shares one search, which is run again only when a road has closed.
"""

import math
from collections import Counter

import mesa
import networkx as nx
import numpy as np
import shapely

from swarmcore_maps.worlds.congestion import CRAWL, SHORTEST


class Person(mesa.Agent):
    def __init__(self, model, road, along, leaves_at):
        super().__init__(model)
        self.road, self.along, self.leaves_at = road, along, leaves_at
        self.stage, self.route = "waiting", None

    def plan(self):
        """To the nearest shelter, from either end of its road."""
        road, along, (lengths, paths) = self.road, self.along, self.model.ways()
        if along in (0, road["length"]):
            options = [(0, road["end" if along else "start"], road, along)]
        else:
            back, rest = self.model.graph.edges[road["end"], road["start"]], road["length"] - along
            options = [(rest, road["end"], road, along), (along, road["start"], back, rest)]
        options = [option for option in options if option[1] in lengths]
        self.route = None
        if options:
            _, node, self.road, self.along = min(options, key=lambda o: o[0] + lengths[o[1]])
            self.route = paths[node][:-1]  # the nodes to come, the next one last

    def next_road(self):
        return self.model.graph.edges[self.road["end"], self.route[-1]]

    def travel(self):
        is_at_end = self.along == self.road["length"]
        if self.route is None or (self.route and is_at_end and self.next_road()["closed"]):
            self.plan()
        time = self.model.dt
        while self.route is not None:
            speed, rest = self.road["speed"], self.road["length"] - self.along
            if rest > speed * time:
                self.along += speed * time
                return
            self.along, time = self.road["length"], time - rest / speed
            if not self.route or self.next_road()["closed"]:
                return
            self.road, self.along = self.next_road(), 0.0
            self.route.pop()

    def depth(self):
        if self.road["on_bridge"]:
            return self.model.level - self.road["lowest"]
        x, y = self.road["line"].interpolate(self.along).coords[0]
        ground = self.model.ground
        return self.model.water[
            int((x - ground.left) / ground.cell_size), int((y - ground.bottom) / ground.cell_size)
        ]

    def step(self):
        if self.stage in ("leaving", "cut_off"):
            self.travel()
        if self.route == [] and self.along == self.road["length"]:
            self.stage = "safe"
        elif self.depth() > self.model.params.danger:
            self.stage = "caught"
        elif self.stage != "waiting":
            self.stage = "cut_off" if self.route is None else "leaving"
        elif self.model.now >= self.leaves_at:
            self.stage = "leaving"
        if self.stage in ("safe", "caught"):
            self.model.at_risk.discard(self)


class Flood(mesa.Model):
    def __init__(self, world):
        super().__init__(seed=1)
        self.params, self.dt, self.ground = world.params, world.dt, world.ground.map
        self.level, self.now, self.graph = world.level, 0.0, nx.DiGraph()
        lines, columns, _ = world.roads.features()
        columns |= {"free": world.congestion.free_speed}
        for line, *values in zip(lines, *(each.tolist() for each in columns.values()), strict=True):
            road = dict(zip(columns, values, strict=True), line=shapely.LineString(line))
            self.graph.add_edge(road["start"], road["end"], **road)
        self.roads = sorted(
            (road for *_, road in self.graph.edges(data=True)), key=lambda r: r["id"]
        )
        self.shelters, self._ways = set(np.flatnonzero(world.is_shelter).tolist()), None
        people = world.people.table()
        for edge, along, leaves_at in zip(
            *(people[name].tolist() for name in ("edge", "along", "leaves_at")), strict=True
        ):
            Person(self, self.roads[edge], along, leaves_at)
        self.at_risk = self.agents.select()

    def ways(self):
        if self._ways is None:
            self._ways = nx.multi_source_dijkstra(
                self.graph.reverse(copy=False),
                self.shelters,
                weight=lambda start, end, road: None if road["closed"] else road["length"],
            )
        return self._ways

    def step(self):
        self.now += self.dt
        self.level += self.params.rise * self.dt / 3600
        self.water = np.maximum(self.level - np.nan_to_num(self.ground.values, nan=math.inf), 0)
        load = Counter(each.road["id"] for each in self.at_risk if each.stage == "leaving")
        for road in self.roads:
            if not road["closed"] and road["lowest"] < self.level - self.params.closing:
                road["closed"], self._ways = True, None
            others = max(load[road["id"]] - 1, 0)
            fullness = others * self.params.spacing / max(road["length"], SHORTEST)
            road["speed"] = road["free"] * max(1 - fullness, CRAWL)
        self.at_risk.do("step")
