"""Small road networks, and a world on them."""

import numpy as np
from hypothesis import strategies as st

import swarmcore as sc
import swarmcore_maps as maps


def road_map(nodes, roads, **columns):
    """Each road is (first node, last node, length, is two-way). Its shape has a bend."""
    nodes, ends = np.array(nodes, float), np.array([road[:2] for road in roads])
    edges = [(k, back) for k, road in enumerate(roads) for back in range(1 + road[3])]
    road, back = np.array(edges).T
    middles = nodes[ends].mean(axis=1) + columns.pop("bend", 0)
    return maps.RoadMap(
        nodes=nodes,
        points=np.stack([nodes[ends[:, 0]], middles, nodes[ends[:, 1]]], axis=1).reshape(-1, 2),
        offsets=3 * np.arange(len(roads) + 1),
        lengths=np.array([road[2] for road in roads], float),
        ends=ends,
        road=road,
        is_reversed=back == 1,
        speed=np.array(columns.pop("speed", [10] * len(edges)), float),
        columns={name: np.array(values) for name, values in columns.items()},
    )


def chain(count=3, two_way=True, **columns):
    """Roads of 100 m along the x axis. If two-way, edge 2k leads from node k to node k + 1."""
    nodes = [(100 * k, 0) for k in range(count + 1)]
    return road_map(nodes, [(k, k + 1, 100, two_way) for k in range(count)], **columns)


@st.composite
def road_maps(draw):
    """With loops, parallel roads, one-way roads, free and impassable edges, and many ties."""
    node = st.integers(0, draw(st.integers(1, 9)))
    length = st.integers(1, 4) | st.floats(0.5, 50) if draw(st.booleans()) else st.integers(1, 2)
    roads = draw(st.lists(st.tuples(node, node, length, st.booleans()), min_size=1, max_size=24))
    used, ends = np.unique([road[:2] for road in roads], return_inverse=True)
    roads = [(*pair, *road[2:]) for pair, road in zip(ends.reshape(-1, 2), roads, strict=True)]
    edges = sum(1 + road[3] for road in roads)

    def each(values):
        return draw(st.lists(st.sampled_from(values), min_size=edges, max_size=edges))

    nodes = [(k % 3 * 7, k // 3 * 5) for k in used]
    tolls = each([0, 0, 1, 2.5, 1e6, np.inf])
    return road_map(nodes, roads, bend=(1, 2), speed=each([1, 1, 2, 3.3, 0]), toll=tolls)


def places_on(layer):
    def place(edge, share):
        return maps.Place(edge, share * layer.lengths[layer.road[edge]].item())

    shares = st.sampled_from([0, 0.25, 0.5, 0.5, 0.875, 1])
    return st.builds(place, st.integers(0, len(layer.road) - 1), shares)


class Car(sc.State):
    result: float = 0.0
    pace: float = 3.0
    marked: bool = sc.visible(False)


def scene(layer, *groups, compile=False, threads=1, dt=1.0, more=None, **limits):
    """A simulation with a population for each group of places: `cars`, then `vans`."""

    class Scene(sc.World):
        def setup(self):
            self.dt, self.roads = dt, maps.Roads(self, layer)
            self.cars, self.vans = (
                self.add_population(name, Car, self.roads, **limits) for name in ("cars", "vans")
            )
            if more is not None:
                more(self)

        def populate(self):
            for population, places in zip((self.cars, self.vans), groups, strict=False):
                if len(places):
                    population.add(count=len(places), at=places)

        def step(self):
            pass

    return sc.Simulation(Scene, seed=1, compile=compile, threads=threads)


def ask(sim, question, **options):
    """What `question(me)` gives for each of the cars, in a new step."""
    answers = {}
    sim.step()

    def rule(me):
        answers[me.id] = question(me)

    sim.world.cars.ask(rule, **options)
    return [answers[id] for id in sorted(answers)]
