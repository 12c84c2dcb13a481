"""What `swarmcore.adapters` offers to spaces that lie over one another."""

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.adapters import GridAdapter
from swarmcore.canvas import Image
from swarmcore.render.replay import Replay


class Ground(sc.Grid):
    def __init__(self, size):
        super().__init__(size)
        self.caption = "ground"


class GroundAdapter(GridAdapter):
    level = -1

    def field_class(self, base):
        return type("Peaks", (base,), {"highest": lambda self: self.values.max()})

    def painted_fields(self):
        return super().painted_fields()[-1:]

    def paint(self, canvas):
        canvas.widen((0, -2, 1, 0))
        canvas.text((0, -1), self.space.caption)


class Grazer(sc.State):
    eaten: float = 0


def graze(me):
    me.eaten = me.location.grass


class Fields(sc.World):
    def setup(self):
        self.top, self.ground, self.unused = sc.Grid((3, 3)), Ground((4, 4)), [sc.Grid((1, 1))]
        self.moss = self.add_field("top.grass", self.top, initial=1)
        self.add_field("stones", self.ground)
        self.grass = self.add_field("ground.grass", self.ground, initial=2)
        self.add_field("dust", self.unused[0], visible=False)
        for name in "top", "ground":
            self.add_population(name, Grazer, getattr(self, name), perception=sc.OwnCell())


@pytest.fixture
def registry():
    registry = sc.Registry()
    registry.add_space(Ground, GroundAdapter)
    registry.add_world("fields", Fields)
    return registry


@pytest.fixture
def sim(registry):
    with sc.Simulation("fields", seed=1, registry=registry) as sim:
        yield sim


def test_agents_read_a_field_without_its_prefix(sim):
    for population in sim.world.populations.values():
        population.add(1)
        population.ask(graze)
    assert [sim.table(name)["eaten"][0] for name in ("top", "ground")] == [1, 2]


def test_fields_that_differ_only_in_their_prefix_have_their_own_draws(sim):
    fields = sim.world.moss, sim.world.grass, sim.world.grass
    draws = np.concatenate([field.random.random().ravel() for field in fields])
    assert len(set(draws)) == 9 + 16 + 16


def test_a_space_has_one_field_of_a_name():
    class Twice(sc.World):
        def setup(self):
            grid = sc.Grid((2, 2))
            self.add_field("a.grass", grid)
            self.add_field("b.grass", grid)

    with pytest.raises(sc.InputError, match="'grass' cannot name a field"):
        sc.Simulation(Twice)


def test_an_adapter_chooses_its_level_its_painted_fields_and_their_class(sim):
    images = [each for each in sim.paint().layers if isinstance(each, Image)]
    assert [each.bounds for each in images] == [(0, 0, 4, 4), (0, 0, 3, 3)]
    assert sim.world.grass.highest() == 2


def test_a_view_that_is_widened_once_stays_so_unless_the_world_sets_another(sim, monkeypatch):
    assert sim.paint().bounds == sim.paint().bounds == (0, -2, 4, 4)
    monkeypatch.setattr(Fields, "paint_background", lambda self, canvas: canvas.view((1, 1, 2, 2)))
    assert sim.paint().bounds == (1, 1, 2, 2)


def test_a_state_refers_to_a_space_without_a_population(sim):
    with sim.fork() as other:
        assert other.world.unused[0] is not sim.world.unused[0]
        assert other.digest() == sim.digest()


def test_a_replay_lacks_nothing_of_a_space_or_a_field(sim, registry, tmp_path):
    with sim.record(tmp_path / "run"):
        sim.run(until=1)
    replay = Replay(tmp_path / "run", registry)
    assert replay.paint(0).legends == sim.paint().legends
    assert replay.note is None


def test_an_array_of_shapes_that_is_changed_in_place_is_painted_anew():
    shapes, canvas = np.array([shapely.box(0, 0, 1, 1)]), sc.Canvas()
    for right in 2, 2, 3, 4:
        canvas.cache.next_frame()
        shapes[0] = shapely.box(0, 0, right, 1)
        for _ in range(2):
            canvas.polygons(shapes)
            assert canvas.layers[-1].triangles[..., 0].max() == right
