import gc
import math
import weakref

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.canvas import Lines, Markers
from swarmcore.model.painting.graph_layout import lay_out
from swarmcore.model.painting.picture import paint_range


class Body(sc.State):
    mass: float = 1.0
    reach: int = 2
    vx: float = 0.0
    vy: float = 1.0


class Rest(sc.Actions[Body]):
    pass


class Idler(sc.Agent[Rest]):
    def update(self, actions):
        pass


def simulation(space, at=None, count=12, limits=None, **methods):
    class Room(sc.World):
        def setup(self):
            self.all = self.add_population("all", Rest, space, **(limits or {}))
            self.ties = self.add_links("ties")
            if isinstance(space, sc.Grid | sc.Graph):
                self.add_field("food", space, float, 1.0)

        def populate(self):
            ids = self.all.add(Idler, count, at=at, mass=np.arange(count) + 1.0)
            self.ties.add(ids[:-1], ids[1:])
            self.all.shuffle_storage()

    return sc.Simulation(type("Room", (Room,), methods), seed=1)


def agents(canvas):
    return [
        layer for layer in canvas.layers if isinstance(layer, Markers) and layer.ids is not None
    ]


def by_id(layer, values):
    return np.asarray(values)[np.argsort(layer.ids)]


@pytest.mark.parametrize(
    "world", ["hello", "flock", "wander", "schelling", "wolfsheep", "virus", "crowd"]
)
def test_painting_changes_no_digest_and_reuses_layers(world):
    with sc.Simulation(world, seed=1) as watched, sc.Simulation(world, seed=1) as alone:
        for _ in range(4):
            paint_range(watched.world, int(agents(watched.paint())[0].ids[0]), sc.Canvas())
            watched.step()
        alone.run(4)
        first, second = watched.paint(), watched.paint()
        assert watched.digest() == alone.digest()
        assert sum(len(layer.ids) for layer in agents(first)) == watched.agent_count
        assert all(a is b for a, b in zip(first.layers, second.layers, strict=True))


SPACES = [
    None,
    sc.ContinuousSpace((9, 5), wrap=True, obstacles=[sc.Circle((0, 0), 1)]),
    sc.ContinuousSpace((9, 5), origin=(5e5, 6e6)),
    sc.ContinuousSpace((9, 5, 4)),
    sc.Grid((9, 5), blocked={(1, 2)}),
    sc.Grid((4, 5, 3), blocked={(1, 2, 0)}),
    sc.HexGrid((9, 6), wrap=True, blocked={(1, 2)}),
    sc.Graph.ring(30, blocked=[3]),
    sc.Graph(5, []),
    sc.Graph(3, [(0, 1)], positions=[(0, 0), (5, 0), (9, 0)]),
]


@pytest.mark.parametrize("count", [0, 1, 12])
@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_every_space_has_a_picture_with_its_agents_in_view(space, count):
    canvas = simulation(space, count=count).paint()
    assert sum(len(layer.ids) for layer in agents(canvas)) == count
    for layer in agents(canvas):
        assert ((layer.points >= canvas.bounds[:2]) & (layer.points <= canvas.bounds[2:])).all()
        assert layer.heading == pytest.approx(math.pi / 2, abs=1e-3)
        assert any(legend.names for legend in canvas.legends)


@pytest.mark.parametrize("space", [sc.Grid((9, 5)), sc.HexGrid((9, 6))], ids=repr)
def test_lone_agents_stand_in_the_middle_of_their_cells(space):
    sim = simulation(space, at=[(k % 9, k % 5) for k in range(12)])
    (layer,) = agents(sim.paint())
    assert by_id(layer, layer.points) == pytest.approx(space.centres()[sim.table()["location_id"]])


@pytest.mark.parametrize("size", ["mass", lambda all: all["mass"], np.arange(12) + 1])
def test_looks_line_up_with_agents(size):
    (layer,) = agents(simulation(None, looks=lambda *_: sc.Look("mass", size)).paint())
    assert by_id(layer, layer.size).tolist() == list(range(1, 13))
    assert (np.diff(by_id(layer, layer.colors.index).astype(int)) > 0).all()


def test_one_agent_can_look_different():
    def look(self, member):
        return sc.Look("bad", 3, "ring") if member.mass == 5 else None

    sim = simulation(None, look=look)
    others, one = agents(sim.paint())
    assert (len(others.ids), one.shape, one.colors.palette, *one.size) == (11, "ring", ("bad",), 3)
    assert sim.world.all.get(int(one.ids[0])).mass == 5


@pytest.mark.parametrize("look", [sc.Look("mas"), sc.Look(size="mas"), sc.Look(size=[1]), "red"])
def test_a_bad_look_is_refused_and_the_run_goes_on(look):
    sim = simulation(None, looks=lambda *_: look)
    with pytest.raises(sc.InputError):
        sim.paint()
    sim.run(1)


def test_a_link_takes_the_short_way_round():
    sim = simulation(sc.ContinuousSpace((10, 10), wrap=True), [(1, 5), (9, 5)], 2)
    (lines,) = [layer for layer in sim.paint().layers if isinstance(layer, Lines)]
    assert lines.segments.tolist() == [[[1, 5], [0, 5]], [[9, 5], [10, 5]]]


def test_a_link_does_not_cross_the_border_of_a_cylinder():
    sim = simulation(sc.ContinuousSpace((10, 10), wrap=(True, False)), [(1, 1), (9, 9)], 2)
    (lines,) = [layer for layer in sim.paint().layers if isinstance(layer, Lines)]
    assert lines.segments.tolist() == [[[1, 1], [0, 5]], [[9, 9], [10, 5]]]


def test_a_layout_follows_births_and_deaths():
    sim = simulation(None)
    sim.paint()
    people = sim.world.all
    people.remove(people.ids[:2])
    sim.world.ties.add(people.add(Idler, 2), people.ids[0])
    assert len(np.unique(agents(sim.paint())[0].points, axis=0)) == 12


def test_a_layout_repeats_and_keeps_neighbours_near():
    edges = sc.Graph.clustered(1000, 8, 1).edges
    places = lay_out(1000, edges)
    assert (places == lay_out(1000, edges)).all()
    assert np.abs(np.diff(places[edges])).mean() < 0.2 * np.abs(places - places[:, None]).mean()


def range_of(sim):
    canvas = sc.Canvas()
    paint_range(sim.world, int(sim.world.all.ids[0]), canvas)
    return canvas.layers[0]


@pytest.mark.parametrize(("wrap", "share"), [(True, 1), ((False, True), 0.5), (False, 0.25)])
def test_the_range_is_the_circle_of_sight(wrap, share):
    sim = simulation(sc.ContinuousSpace((9, 9), wrap=wrap), (0, 0), 1, {"sight": "reach"})
    area = shapely.area(shapely.polygons(range_of(sim).triangles)).sum()
    assert area == pytest.approx(share * 4 * math.pi, rel=0.01)
    with pytest.raises(sc.StateError, match="no agent 99"):
        paint_range(sim.world, 99, sc.Canvas())


def test_the_range_is_the_perceived_cells():
    sim = simulation(sc.Grid((9, 9)), (4, 4), 1, {"perception": sc.VonNeumann("reach")})
    assert len(range_of(sim).points) == 13


def test_another_thread_can_paint_a_running_world():
    with sc.Simulation("flock", seed=1) as sim:
        sim.start(until=math.inf)
        assert all(len(agents(sim.paint())[0].ids) == 400 for _ in range(10))


def test_a_painted_world_is_freed():
    sim = simulation(sc.Grid((4, 4)))
    sim.paint()
    world = weakref.ref(sim.world)
    del sim
    gc.collect()
    assert world() is None


def test_a_building_shows_its_stages():
    stages = {
        "out": {"kind": "exit", "area": "POLYGON ((8 0, 9 0, 9 2, 8 2, 8 0))"},
        "desk": {"kind": "queue", "slots": [(5, 5)]},
        "hall": {"kind": "waiting_set", "slots": [(2, 5), (3, 5)]},
        "sign": {"kind": "waypoint", "at": (2, 2)},
    }
    params = {"plan": "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))", "stages": stages}
    legends = sc.Simulation("crowd", seed=1, params=params).paint().legends
    assert ("exit", "queue", "waiting", "waypoint") in [legend.names for legend in legends]
