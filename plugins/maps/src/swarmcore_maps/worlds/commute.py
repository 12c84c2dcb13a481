"""People who travel between places by road."""

from typing import Literal

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.parameters import RoadFile
from swarmcore_maps.roads.actions import RoadActions, RoadState
from swarmcore_maps.roads.space import Roads
from swarmcore_maps.worlds import town
from swarmcore_maps.worlds.congestion import Congestion


class Trip(RoadState, readable=["goal"]):
    stage: Literal["waiting", "travelling", "done"] = sc.visible("waiting")
    goal: int = 0  # a node
    leaves_at: float = 0.0
    trips: int = 0  # that it has finished


class Commuting(RoadActions[Trip]):
    """An agent has turns while it is on a trip to its `goal`."""

    goal: int


class Commuter(sc.Agent[Commuting]):
    """Takes the route that is quickest as it sets out."""

    def update(self, actions: Commuting) -> None:
        if not actions.has_route or actions.is_blocked:
            actions.plan(actions.goal, by="time")
        actions.move()


class Commute(sc.World):
    """People travel between places on a road network, and slow each other down."""

    class Params(sc.Params):
        roads: RoadFile | None = sc.Field(None, description="A file of lines; else a made-up town")
        size: int = sc.Field(15, ge=3, le=2000, description="Junctions along that town's side")
        places: int = sc.Field(24, ge=2, description="Junctions between which people travel")
        trips: int = sc.Field(1, ge=1, description="That each person makes")
        rush: float = sc.Field(300, ge=0, description="Time within which people set out, s")
        speed: float = sc.Field(1.34, gt=0, description="Of a person on an empty road, m/s")
        spacing: float = sc.Field(0.5, gt=0, description="Road for each in a jam, m; cars need 7")

    params: Params
    dt: float = 5.0
    default_until = 3600
    default_agents = {"commuter": 2000}
    transient = ("congestion",)
    time_meaning = ("s", "")
    metric_meanings = {
        "arrived": ("trips", "Finished so far"),
        "travelling": ("people", "On their way"),
        "trip_time": ("s", "The mean of the finished trips"),
        "network_km": ("km", "The length of the roads, each counted once"),
    }

    def setup(self) -> None:
        source = self.params.roads or self.once("town", lambda: town.streets(self.params.size))
        self.roads = Roads(self, source)
        self.people = self.add_population("people", Commuting, self.roads, sight=50)
        self.congestion = Congestion(self.roads, self.params.speed, self.params.spacing)
        self.time_spent = 0.0  # on finished trips

    def populate(self) -> None:
        nodes = np.flatnonzero(self.roads.pieces.main_nodes).tolist()
        if len(nodes) < 2:
            raise sc.InputError(
                "the roads have no two ends or junctions with a way there and back; give more "
                "roads or, if they are one-way, --set roads.oneway=false"
            )
        count = min(self.params.places, len(nodes))
        self.places = np.sort(self.random.stream("places").sample(nodes, count))
        super().populate()
        self.people["goal"] = self.places[self.people.random.integer(0, count)]
        self.people.place(self.people.ids, self.roads.at_node(self.people["goal"]))
        self.give_trips(np.ones(len(self.people), bool))

    def give_trips(self, who: np.ndarray) -> None:
        """To any place but the one where they are."""
        people, count = self.people, len(self.places)
        here = np.searchsorted(self.places, people["goal"][who])
        there = (here + people.random.integer(1, count)[who]) % count
        people["goal"][who] = self.places[there]
        people["leaves_at"][who] = self.now + people.random.uniform(0, self.params.rush)[who]
        people["stage"][who] = "waiting"

    def step(self) -> None:
        people, roads = self.people, self.roads
        began = self.now - self.dt  # a step stands for the time since the last
        people["stage"][(people["stage"] == "waiting") & (people["leaves_at"] <= began)] = (
            "travelling"
        )
        travelling = people["stage"] == "travelling"
        load = roads.count(people, travelling)
        roads["speed"] = self.congestion.speeds(load)
        people.act(where=travelling)

        edges = np.asarray(people["edge"])
        arrived = travelling & (roads["end"][edges] == people["goal"])
        arrived &= people["along"] == roads["length"][edges]
        if arrived.any():
            self.time_spent += people.sum(self.now - people["leaves_at"], arrived)
            people["trips"] += arrived
            people["stage"][arrived] = "done"
            if (again := arrived & (people["trips"] < self.params.trips)).any():
                self.give_trips(again)
        if (people["stage"] == "done").all():
            self.finish()

    def metrics(self) -> dict[str, float]:
        arrived = self.people.sum("trips")
        return {
            "arrived": arrived,
            "travelling": self.people.count(self.people["stage"] == "travelling"),
            "trip_time": self.time_spent / arrived if arrived else np.nan,
            "network_km": self.roads.length / 1000,
        }

    def paint_space(self, canvas: sc.Canvas, space: object) -> None:
        super().paint_space(canvas, space)
        load = self.roads.count(self.people, self.people["stage"] == "travelling")
        share = self.congestion.shares(load)
        lost = np.where(share < 0.9, 100 * (1 - share), 0)
        self.roads.paint(canvas, lost, 10, range=(0, 100), colormap="heat", label="speed lost, %")
        places = np.unique(self.people["goal"])
        left, bottom, right, top = self.roads.bounds
        size = max(right - left, top - bottom) / 35
        canvas.markers(self.roads.map.nodes[places], size, "ink", "ring")

    def looks(self, population: sc.Population) -> sc.Look:
        colors = {"waiting": "faint", "travelling": "accent", "done": "good"}
        return sc.Look(color="stage", categories=colors)
